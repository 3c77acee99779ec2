//! What the other stages need of MLIR, through melior and the C API.
//!
//! No lifetime keeps a handle from outliving its op, so this module is private to the crate.

pub mod affine;
pub mod attributes;
pub mod builder;
mod context;
mod diagnostics;
pub mod edit;
pub mod elements;
pub mod generic;
pub mod inspect;
pub mod ir;
mod locations;
mod parse;
mod print;
pub mod resources;
pub mod symbols;
pub mod types;

pub use context::{context, has_dialect, load_dialects, on_deep_stack, run_passes, run_transform, verify};
pub use diagnostics::{capture, error_at};
pub use locations::{describe, location, place};
pub use parse::{parse, parse_in_place, verify_input};
pub use print::PrintOptions;
