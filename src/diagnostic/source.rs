//! The user's text, and lines and columns in it.

use super::{Diagnostic, Place, Result, Span};
use crate::limits;
use std::{
    fs::File,
    io::{self, Read},
    ops::Range,
    path::Path,
    sync::{Arc, OnceLock},
};

/// A named text that diagnostics point into.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.text) == (&other.name, &other.text)
    }
}

impl Eq for Source {}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into(), line_starts: OnceLock::new() })
    }

    /// Decodes UTF-8, without its byte order mark and with every line end as LF.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Arc<Self>> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let text = str::from_utf8(bytes).map_err(|error| {
            let start = error.valid_up_to();
            Diagnostic::error(format!("the file is not UTF-8 text: it has the byte {:#04x}", bytes[start]))
                .at(&Self::new(name, String::from_utf8_lossy(bytes)), Span { start, end: start })
                .hint("save the file as UTF-8")
        })?;
        Ok(Self::new(
            name,
            if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into() },
        ))
    }

    /// Reads a text file of at most [`limits::TEXT_FILE_BYTES`]; `-` is standard input.
    pub fn read(path: &Path) -> Result<Arc<Self>> {
        let (name, bytes) = read_file(path, limits::TEXT_FILE_BYTES)?;
        Self::from_bytes(&name, &bytes)
    }

    /// The line and the column of a byte. Both start at 1, and columns count bytes, as MLIR's do.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let line = self.line_starts().partition_point(|&start| start <= offset);
        (line, offset - self.line_starts()[line - 1] + 1)
    }

    /// The inverse of [`Source::position`].
    pub fn offset(&self, line: usize, column: usize) -> Option<usize> {
        let line = self.line(line)?;
        Some(line.start + column.checked_sub(1)?).filter(|&offset| offset <= line.end)
    }

    /// The bytes of a line, without its end.
    pub fn line(&self, line: usize) -> Option<Range<usize>> {
        let start = *self.line_starts().get(line.checked_sub(1)?)?;
        Some(start..self.line_starts().get(line).map_or(self.text.len(), |next| next - 1))
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let ends = memchr::memchr_iter(b'\n', self.text.as_bytes());
            std::iter::once(0).chain(ends.map(|end| end + 1)).collect()
        })
    }
}

/// The name to show and the bytes of a file of at most `limit` bytes; `-` is standard input.
pub fn read_file(path: &Path, limit: u64) -> Result<(String, Vec<u8>)> {
    let is_stdin = path == Path::new("-");
    let shown = if is_stdin { Path::new("<stdin>") } else { path };
    let too_large = || io::Error::other(format!("it is larger than the limit of {} MiB", limit >> 20));
    let read = || {
        let mut bytes = Vec::new();
        if is_stdin {
            io::stdin().take(limit + 1).read_to_end(&mut bytes)?;
        } else {
            let file = File::open(path)?;
            if file.metadata()?.len() > limit {
                return Err(too_large());
            }
            file.take(limit + 1).read_to_end(&mut bytes)?;
        }
        if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
    };
    let bytes = read().map_err(|error| file_error("read", shown, error))?;
    Ok((shown.display().to_string(), bytes))
}

/// "`path`: error: cannot `verb` the file: `cause`".
pub fn file_error(verb: &str, path: &Path, cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("cannot {verb} the file: {cause}"))
        .placed(Place::File(path.display().to_string()))
}
