//! Standard output, standard error and output files.

use crate::diagnostic::{Diagnostic, Error, Result, file_error};
use std::{
    fs::{self, Permissions},
    io::{self, IsTerminal, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};
use tempfile::NamedTempFile;

/// Writes to standard output. When the reader has gone, as in `| head`, the command ends quietly.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes.as_ref()).and_then(|()| out.flush()) {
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
    match path {
        Some(path) if path != Path::new("-") => write_files(&[(path, bytes)]),
        _ => print(bytes),
    }
}

/// Writes several files. None is replaced until all have been written.
pub fn write_files(files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> Result<()> {
    let mut staged = Vec::new();
    for (path, bytes) in files {
        let path = path.as_ref();
        staged.push((path, stage(path, bytes.as_ref()).map_err(|error| file_error("write", path, error))?));
    }
    for (path, file) in staged {
        if let Some((temporary, target)) = file {
            temporary.persist(target).map_err(|error| file_error("write", path, error.error))?;
        }
    }
    Ok(())
}

/// Writes `bytes` beside the file that they will replace. A device or a pipe is written at once.
fn stage(path: &Path, bytes: &[u8]) -> io::Result<Option<(NamedTempFile, PathBuf)>> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|file| !file.is_file()) {
        return fs::write(path, bytes).map(|()| None);
    }
    // Replace what a symbolic link points to, and keep the link.
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = target.parent().ok_or(io::ErrorKind::InvalidFilename)?;
    fs::metadata(folder)?;
    let mut temporary = tempfile::Builder::new()
        .prefix(".rlinalg")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    temporary.as_file_mut().write_all(bytes)?;
    if let Some(existing) = existing {
        temporary.as_file().set_permissions(existing.permissions())?;
    }
    Ok(Some((temporary, target)))
}
