//! An `.mlir` file in memory, from which a module can be read any number of times.

use super::{
    exporters,
    text::{Text, Weights},
};
use crate::{
    diagnostic::{Error, Result, Source, file_error, read_stream},
    limits,
};
use std::{
    io::{self, BufRead, Read},
    path::Path,
};

const BYTECODE: &[u8] = b"ML\xefR";

pub enum Input {
    Bytecode { name: String, bytes: Vec<u8> },
    Text(Text),
}

impl Input {
    /// `-` is standard input.
    pub fn open(path: &Path) -> Result<Self> {
        let (name, (bytes, weights)) = read_stream(path, limits::MODULE_BYTES, |stream| split(stream))?;
        Self::of(name, bytes, weights).map_err(|error| exporters::with_onnx_hint(error, path))
    }

    pub fn new(name: &str, bytes: &[u8]) -> Result<Self> {
        let (bytes, weights) = split(bytes).map_err(|error| file_error("read", Path::new(name), error))?;
        Self::of(name.into(), bytes, weights)
    }

    fn of(name: String, bytes: Vec<u8>, weights: Option<Weights>) -> Result<Self> {
        let Some(mut weights) = weights else { return Ok(Self::Bytecode { name, bytes }) };
        let mut gaps: Vec<_> = weights.gaps.iter().map(|gap| (gap.at, gap.digits)).collect();
        let source = Source::with_gaps(&name, &bytes, &mut gaps)?;
        weights.gaps.iter_mut().zip(gaps).for_each(|(gap, (at, _))| gap.at = at);
        Ok(Self::Text(Text { source, weights }))
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Bytecode { name, .. } => name,
            Self::Text(text) => &text.source.name,
        }
    }

    /// Shows the lines that `error` points at.
    pub fn with_excerpts(&self, error: Error) -> Error {
        match self {
            Self::Bytecode { .. } => error,
            Self::Text(text) => error.with_excerpts(&text.source),
        }
    }
}

/// All of bytecode, or text and its weights.
fn split(mut stream: impl BufRead) -> io::Result<(Vec<u8>, Option<Weights>)> {
    let mut start = Vec::new();
    (&mut stream).take(BYTECODE.len() as u64).read_to_end(&mut start)?;
    if start == BYTECODE {
        return stream.read_to_end(&mut start).map(|_| (start, None));
    }
    Weights::take_from(start.chain(stream)).map(|(text, weights)| (text, Some(weights)))
}
