//! Typed, strided arrays and the files that hold them.

mod dtype;
mod owned;
mod view;

pub use dtype::{DType, Element};
pub use owned::Array;
pub use view::{Dims, View};

use crate::diagnostic::{Diagnostic, Error};

/// A type and a shape as MLIR writes them: `4x8xf32`.
pub fn describe(dtype: DType, shape: &[usize]) -> String {
    shape.iter().map(|size| format!("{size}x")).chain([dtype.to_string()]).collect()
}

fn fault(message: impl Into<String>) -> Error {
    Diagnostic::error(message).into()
}
