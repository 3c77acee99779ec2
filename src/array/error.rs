//! What can go wrong with an array.

use super::DType;
use crate::diagnostic::{self, Diagnostic};

/// A fault in making or reading an array. Each string shows an array's type, such as `4x8xf32`.
#[derive(Clone, Debug, PartialEq, Eq, strum::Display)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum ArrayError {
    #[strum(to_string = "not enough memory for an array of {array}")]
    OutOfMemory { array: String },
    #[strum(to_string = "{given} elements do not make an array of {array}")]
    Count { given: usize, array: String },
    #[strum(to_string = "an array of {found} cannot be read as {wanted}")]
    Mismatch { found: String, wanted: String },
    #[strum(to_string = "the array of {array} is read-only")]
    ReadOnly { array: String },
    #[strum(to_string = "{number} is not a value of type {dtype}")]
    Range { number: String, dtype: DType },
}

pub(super) type Result<T> = std::result::Result<T, ArrayError>;

impl std::error::Error for ArrayError {}

impl From<ArrayError> for diagnostic::Error {
    fn from(error: ArrayError) -> Self {
        Diagnostic::error(error.to_string()).into()
    }
}
