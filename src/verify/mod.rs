//! Proves that a spec is sound and that a use fits it.

mod condition;
mod definition;

pub use condition::{Axis, Condition, Piece, Term};
pub use definition::Definition;
