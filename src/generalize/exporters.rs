//! Says what to do about files that exporters write, and that this MLIR cannot read.

use crate::diagnostic::{Diagnostic, Error, Place};
use std::path::Path;

const MLIR_VERSION: u32 = 22;

pub fn with_hints(mut error: Error) -> Error {
    // Every such op needs the same step, so the first stands for all.
    if let Some(first) = error.diagnostics.iter().position(is_about_tm_tensor) {
        let mut diagnostic = error.diagnostics[first].clone();
        diagnostic.notes.clear();
        error.diagnostics.retain(|other| !is_about_tm_tensor(other));
        error.diagnostics.insert(
            first,
            diagnostic.hint(
                "only torch-mlir knows tm_tensor ops; turn them into loops with \
                 `torch-mlir-opt --tm-tensor-bufferize --tm-tensor-to-loops`",
            ),
        );
    }
    error
}

fn is_about_tm_tensor(diagnostic: &Diagnostic) -> bool {
    diagnostic.message.contains("'tm_tensor.")
}

/// For a file that is not text.
pub fn with_onnx_hint(error: Error, path: &Path) -> Error {
    if path.extension().is_none_or(|extension| !extension.eq_ignore_ascii_case("onnx")) {
        return error;
    }
    Diagnostic::error("an ONNX model must first be converted to MLIR")
        .placed(Place::File(path.display().to_string()))
        .hint("in Python, `rlinalg.compile` takes its path and does so; see docs/models.md")
        .into()
}

/// For `bytecode` that could not be parsed.
pub fn with_version_hint(mut error: Error, bytecode: &[u8]) -> Error {
    let Some(version) = producer_version(bytecode).filter(|&version| version > MLIR_VERSION) else {
        return error;
    };
    if let Some(first) = error.diagnostics.first_mut() {
        first.notes.clear();
        first.hint = Some(format!(
            "this is bytecode of MLIR {version}, which is newer than our MLIR {MLIR_VERSION}; save the module as \
             text, with `str(module)` in Python or by passing it through the `-opt` tool of what wrote it"
        ));
    }
    error
}

/// The header has a string that names its writer, as in `MLIR24.0.0git`.
fn producer_version(bytecode: &[u8]) -> Option<u32> {
    let header = String::from_utf8_lossy(&bytecode[..bytecode.len().min(64)]);
    header.split_once("MLIR")?.1.split_once('.')?.0.parse().ok()
}
