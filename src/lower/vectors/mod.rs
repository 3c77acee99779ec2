//! Rewrites the ops of the `vector` dialect that MLIR would get wrong, or cannot lower.

mod gathers;
mod memory;
mod reductions;
mod rows;
mod slices;
mod transfers;

pub use memory::{Access, simplify_accesses, undo_type_casts};
pub use reductions::state_neutral_values;
pub use slices::expand_slices;
