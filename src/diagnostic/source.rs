//! The user's text, and lines and columns in it.

use super::{Diagnostic, Place, Result, Span};
use crate::limits;
use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    ops::Range,
    path::Path,
    sync::{Arc, OnceLock},
};

/// A named text that diagnostics point into.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
    /// Where parts of a line are left out of `text`, each with all the bytes that are missing up to there.
    gaps: Vec<(usize, usize)>,
    line_starts: OnceLock<Vec<usize>>,
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.text) == (&other.name, &other.text)
    }
}

impl Eq for Source {}

/// By its name alone, since a library's text is long.
impl std::hash::Hash for Source {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self {
            name: name.into(),
            text: text.into(),
            gaps: Vec::new(),
            line_starts: OnceLock::new(),
        })
    }

    /// Decodes UTF-8, without its byte order mark and with every line end as LF.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Arc<Self>> {
        Self::with_gaps(name, bytes, &mut [])
    }

    /// As [`Source::from_bytes`], for a file of which some ASCII within lines was left out. Columns still count it.
    /// A gap is an offset and a length. Its offset becomes one into the text.
    pub fn with_gaps(name: &str, file: &[u8], gaps: &mut [(usize, usize)]) -> Result<Arc<Self>> {
        let bytes = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file);
        let text = str::from_utf8(bytes).map_err(|error| {
            let start = error.valid_up_to();
            Diagnostic::error(format!("the file is not UTF-8 text: it has the byte {:#04x}", bytes[start]))
                .at(&Self::new(name, String::from_utf8_lossy(bytes)), Span { start, end: start })
                .hint("save the file as UTF-8")
        })?;
        let mut source =
            Self { name: name.into(), text: String::new(), gaps: Vec::new(), line_starts: OnceLock::new() };
        let (mut copied, mut missing) = (0, 0);
        for (offset, length) in gaps {
            let end = *offset - (file.len() - bytes.len());
            source.append(&text[copied..end]);
            (copied, missing, *offset) = (end, missing + *length, source.text.len());
            source.gaps.push((*offset, missing));
        }
        source.append(&text[copied..]);
        Ok(Arc::new(source))
    }

    fn append(&mut self, text: &str) {
        match text.contains('\r') {
            true => self.text += &text.replace("\r\n", "\n").replace('\r', "\n"),
            false => self.text += text,
        }
    }

    /// Reads a text file of at most [`limits::TEXT_FILE_BYTES`]; `-` is standard input.
    pub fn read(path: &Path) -> Result<Arc<Self>> {
        let (name, bytes) = read_file(path, limits::TEXT_FILE_BYTES)?;
        Self::from_bytes(&name, &bytes)
    }

    /// The line and the column of a byte. Both start at 1, and columns count bytes, as MLIR's do.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let line = self.line_starts().partition_point(|&start| start <= offset);
        (line, self.counting_gaps(offset) - self.counting_gaps(self.line_starts()[line - 1]) + 1)
    }

    /// The inverse of [`Source::position`].
    pub fn offset(&self, line: usize, column: usize) -> Option<usize> {
        let line = self.line(line)?;
        let counted = self.counting_gaps(line.start) + column.checked_sub(1)?;
        let passed = self.gaps.partition_point(|(offset, missing)| offset + missing <= counted);
        let offset = counted - self.gaps[..passed].last().map_or(0, |gap| gap.1);
        let next_gap = self.gaps.get(passed).map_or(usize::MAX, |gap| gap.0);
        Some(offset.min(next_gap)).filter(|&offset| offset <= line.end)
    }

    /// The offset that a byte would have if nothing were left out.
    fn counting_gaps(&self, offset: usize) -> usize {
        let passed = self.gaps.partition_point(|gap| gap.0 <= offset);
        offset + self.gaps[..passed].last().map_or(0, |gap| gap.1)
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
    read_stream(path, limit, |stream| {
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes).map(|_| bytes)
    })
}

/// As [`read_file`], but `consume` reads all of the file.
pub fn read_stream<T>(
    path: &Path,
    limit: u64,
    consume: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
) -> Result<(String, T)> {
    const BUFFER_BYTES: usize = 128 << 10;
    let is_stdin = path == Path::new("-");
    let shown = if is_stdin { Path::new("<stdin>") } else { path };
    let too_large = || io::Error::other(format!("it is larger than the limit of {} MiB", limit >> 20));
    let read = || {
        let stream: Box<dyn Read> = if is_stdin {
            Box::new(io::stdin())
        } else {
            let file = File::open(path)?;
            if file.metadata()?.len() > limit {
                return Err(too_large());
            }
            Box::new(file)
        };
        let mut stream = stream.take(limit + 1);
        let contents = consume(&mut BufReader::with_capacity(BUFFER_BYTES, &mut stream))?;
        if stream.limit() == 0 { Err(too_large()) } else { Ok(contents) }
    };
    let contents = read().map_err(|error| file_error("read", shown, error))?;
    Ok((shown.display().to_string(), contents))
}

/// "`path`: error: cannot `verb` the file: `cause`".
pub fn file_error(verb: &str, path: &Path, cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("cannot {verb} the file: {cause}"))
        .placed(Place::File(path.display().to_string()))
}
