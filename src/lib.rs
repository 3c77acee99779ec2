//! A tensor-op compiler on MLIR. Define a Linalg op in five lines, and run it as vectorized, threaded
//! machine code.
//!
//! ```
//! use ndarray::array;
//! use rlinalg::{Language, Library};
//!
//! let mut library = Library::standard();
//! library.define("ops.py", Language::OpDsl, "
//! @linalg_structured_op
//! def row_max(X=TensorDef(T, S.M, S.N), O=TensorDef(T, S.M, output=True)):
//!     O[D.m] = ReduceFn.max_signed[D.n](X[D.m, D.n])
//! ")?;
//! let results = library.op("row_max")?.call([array![[3, 9], [-4, -1]].view().into()])?;
//! assert_eq!(results[0].as_ndarray::<i32>()?, array![9, -1].into_dyn());
//! # Ok::<(), rlinalg::Error>(())
//! ```
//!
//! Start from [`Library`] for single ops, and from [`Module`] for functions in `.mlir`.

mod api;
mod codegen;
mod dialect;
mod digest;
mod frontend;
mod gradient;
mod infer;
mod lower;
mod native;
mod nest;
mod pages;

pub use api::*;

// The command and the tests reach these stages. They are no part of the interface, and change freely.
#[doc(hidden)]
pub mod affine;
#[doc(hidden)]
pub mod array;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod diagnostic;
#[doc(hidden)]
pub mod dump;
#[doc(hidden)]
pub mod library;
#[doc(hidden)]
pub mod limits;
#[doc(hidden)]
pub mod plan;
#[doc(hidden)]
pub mod progress;
#[doc(hidden)]
pub mod scalar;
#[doc(hidden)]
pub mod spec;
#[doc(hidden)]
pub mod target;
#[doc(hidden)]
pub mod verify;

// Safe code can misuse these, which hand out raw handles of MLIR and run any code. Only the tests see them.
#[cfg(not(feature = "unsound-internals"))]
#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
mod driver;
#[cfg(feature = "unsound-internals")]
#[doc(hidden)]
pub mod driver;
#[cfg(not(feature = "unsound-internals"))]
#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
mod generalize;
#[cfg(feature = "unsound-internals")]
#[doc(hidden)]
pub mod generalize;
#[cfg(not(feature = "unsound-internals"))]
#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
mod mlir;
#[cfg(feature = "unsound-internals")]
#[doc(hidden)]
pub mod mlir;
#[cfg(not(feature = "unsound-internals"))]
#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
mod runtime;
#[cfg(feature = "unsound-internals")]
#[doc(hidden)]
pub mod runtime;
