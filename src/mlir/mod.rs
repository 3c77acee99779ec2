//! MLIR through melior, made safe once.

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
mod print;
pub mod types;

pub use context::{
    context, has_dialect, load_dialects, on_deep_stack, parse, parse_in_place, run_passes, verify,
};
pub use diagnostics::{capture, error_at};
pub use locations::{describe, location, place};
pub use print::PrintOptions;
