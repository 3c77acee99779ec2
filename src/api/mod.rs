//! The public interface: load ops, compile once, call many times.

pub use crate::array::{Array, DType, Element, View};
pub use crate::diagnostic::{Error, Result};
