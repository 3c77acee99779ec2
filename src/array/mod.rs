//! Typed, strided arrays and the files that hold them.

pub mod compare;
mod dtype;
mod error;
pub mod file;
mod number;
mod owned;
mod print;
mod promotion;
mod random;
mod view;

pub use dtype::{DType, Element};
pub use error::ArrayError;
pub use number::Number;
pub use owned::Array;
pub use promotion::Casting;
pub(crate) use promotion::Kind;
pub(crate) use view::Twin;
pub use view::{Dims, View, count};

/// A type and a shape as MLIR writes them: `4x8xf32`.
pub fn describe(dtype: DType, shape: &[usize]) -> String {
    shape.iter().map(|size| format!("{size}x")).chain([dtype.to_string()]).collect()
}
