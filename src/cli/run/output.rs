//! What a call gives back, and where it goes.

use crate::{
    api::{Argument, Array, Kernel},
    array::{
        describe,
        file::{self, Format},
    },
    cli::io,
    diagnostic::{Diagnostic, Result, file_error},
    runtime::Signature,
};
use itertools::Itertools;
use std::path::PathBuf;

/// A result, or a memref argument after the call.
pub struct Output {
    /// `result 0` or `argument 2`.
    pub name: String,
    pub array: Array,
}

/// Calls `kernel`, and leaves `arguments` as they were.
pub fn of_call(kernel: &Kernel, arguments: &[Array]) -> Result<Vec<Output>> {
    let pairs = kernel.signature().parameters.iter().zip(arguments);
    let copies =
        pairs.map(|(parameter, array)| parameter.written.then(|| array.view().to_array()).transpose());
    let mut copies: Vec<_> = copies.try_collect()?;
    let passed = copies
        .iter_mut()
        .zip(arguments)
        .map(|(copy, array)| copy.as_mut().map_or(array.into(), Argument::from));
    let results = kernel.call(passed)?;

    let output = |what, position: usize, array| Output { name: format!("{what} {position}"), array };
    let results = results.into_iter().enumerate().map(|(i, array)| output("result", i, array));
    let written = copies.into_iter().enumerate().filter_map(|(i, array)| Some(output("argument", i, array?)));
    Ok(results.chain(written).collect())
}

/// Fails before the work if a file would get nothing.
pub fn check_count(signature: &Signature, files: &[PathBuf]) -> Result<()> {
    let count = signature.results.len() + signature.parameters.iter().filter(|p| p.written).count();
    if files.len() <= count {
        return Ok(());
    }
    let message = format!("'@{}' has {count} output(s), but got {} --output", signature.name, files.len());
    Err(Diagnostic::error(message)
        .hint("its outputs are its results, then the memrefs that it writes")
        .into())
}

/// Writes the first outputs to `files`, and prints the rest.
pub fn deliver(outputs: &[Output], files: &[PathBuf]) -> Result<()> {
    write(outputs, files)?;
    let show = |Output { name, array }: &Output| {
        format!("{name}: {}\n{array}\n", describe(array.dtype(), array.shape()))
    };
    io::print(outputs[files.len()..].iter().map(show).join(""))
}

/// Writes all of `files`, or none.
pub fn write(outputs: &[Output], files: &[PathBuf]) -> Result<()> {
    if let Some(path) = files.iter().duplicates().find(|path| !path.starts_with("/dev")) {
        return Err(file_error("write", path, "it is named for two outputs").into());
    }
    let mut contents = Vec::new();
    for (path, Output { array, .. }) in files.iter().zip(outputs) {
        let mut bytes = Vec::new();
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        file::write(array, Format::of(path), &name, &mut bytes)
            .map_err(|error| file_error("write", path, error))?;
        contents.push((path, bytes));
    }
    io::write_files(&contents)
}
