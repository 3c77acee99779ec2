//! Proves that a spec is sound and that a use fits it.

mod condition;

pub use condition::{Axis, Condition, Piece, Term};
