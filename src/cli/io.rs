//! Standard output, standard error and output files.

use crate::diagnostic::{Diagnostic, Error, Result, file_error};
use std::{
    fs::{self, Permissions},
    io::{self, BufWriter, IsTerminal, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};
use tempfile::NamedTempFile;

/// Writes to standard output. When the reader has gone, as in `| head`, the command ends quietly.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    write_output(None, bytes)
}

/// Writes the contents of a file, which need not all be in memory.
pub type Contents<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

fn pour(contents: Contents, out: impl Write) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    contents(&mut out).and_then(|()| out.flush())
}

fn stream_to_stdout(contents: Contents) -> Result<()> {
    match pour(contents, io::stdout().lock()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
        outcome => Ok(outcome.map_err(|error| file_error("write", Path::new("<stdout>"), error))?),
    }
}

/// Writes diagnostics to standard error, in colour if that is a terminal.
pub fn report(diagnostics: &[Diagnostic]) {
    let plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    if !diagnostics.is_empty() {
        let text = Error { diagnostics: diagnostics.to_vec() }.render(io::stderr().is_terminal() && !plain);
        // There is nowhere left to report a failure of this.
        let _ = writeln!(io::stderr(), "{text}");
    }
}

/// Writes to `path`, whole or not at all; to standard output if there is none or it is `-`.
pub fn write_output(path: Option<&Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
    stream_output(path, &|out| out.write_all(bytes.as_ref()))
}

/// As [`write_output`].
pub fn stream_output(path: Option<&Path>, contents: Contents) -> Result<()> {
    match path {
        Some(path) if path != Path::new("-") => replace_all(vec![(path, stage(path, contents)?)]),
        _ => stream_to_stdout(contents),
    }
}

/// Writes several files. None is replaced until all have been written.
pub fn write_files(files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> Result<()> {
    let mut staged = Vec::new();
    for (path, bytes) in files {
        staged.push((path.as_ref(), stage(path.as_ref(), &|out| out.write_all(bytes.as_ref()))?));
    }
    replace_all(staged)
}

/// A new file, and the one that it will replace.
type Staged = Option<(NamedTempFile, PathBuf)>;

fn replace_all(staged: Vec<(&Path, Staged)>) -> Result<()> {
    for (path, file) in staged {
        if let Some((temporary, target)) = file {
            temporary.persist(target).map_err(|error| file_error("write", path, error.error))?;
        }
    }
    Ok(())
}

fn stage(path: &Path, contents: Contents) -> Result<Staged> {
    Ok(write_beside(path, contents).map_err(|error| file_error("write", path, error))?)
}

/// Writes `contents` beside the file that they will replace. A device or a pipe is written at once.
fn write_beside(path: &Path, contents: Contents) -> io::Result<Staged> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|file| !file.is_file()) {
        return pour(contents, fs::File::create(path)?).map(|()| None);
    }
    // Replace what a symbolic link points to, and keep the link.
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = target.parent().ok_or(io::ErrorKind::InvalidFilename)?;
    fs::metadata(folder)?;
    let temporary = tempfile::Builder::new()
        .prefix(".rlinalg")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    pour(contents, temporary.as_file())?;
    if let Some(existing) = existing {
        temporary.as_file().set_permissions(existing.permissions())?;
    }
    Ok(Some((temporary, target)))
}
