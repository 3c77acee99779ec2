//! The public interface: load ops, compile once, call many times.

mod argument;
mod booleans;
mod cache;
mod compiling;
mod einsum;
mod error;
#[cfg(feature = "melior-api")]
mod generalize;
mod graph;
mod kernel;
mod library;
mod op;
mod options;
pub(crate) mod program;
mod recipe;

pub use crate::{
    array::{Array, ArrayError, Casting, DType, Element, Number, View},
    diagnostic::{Diagnostic, Place, Severity},
    gradient::Role,
    infer::{ArgumentType, ArrayType},
    library::{Language, Live, LiveName, LiveValue},
    scalar::{ElementType, FloatType},
};
pub use argument::Argument;
pub use einsum::{Einsum, einsum};
pub use error::{Error, ErrorKind, Result};
#[cfg(feature = "melior-api")]
pub use generalize::generalize;
pub use kernel::{Kernel, Module};
pub use library::Library;
pub use op::{Attribute, Op};
pub use options::Options;

/// Runs the examples in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../docs/rust.md")]
struct Manual;
