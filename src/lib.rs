//! A tensor-op compiler on MLIR.

pub mod affine;
pub mod api;
pub mod array;
pub mod cli;
pub mod codegen;
pub mod diagnostic;
pub mod dialect;
pub mod driver;
pub mod emit;
pub mod frontend;
pub mod generalize;
pub mod library;
pub mod limits;
pub mod lower;
pub mod mlir;
mod native;
pub mod nest;
pub mod plan;
pub mod runtime;
pub mod scalar;
pub mod spec;
pub mod verify;

pub use api::*;
