//! Proves that a spec is sound and that a use fits it.

mod attributes;
mod axes;
mod binding;
mod condition;
mod definition;
mod sizes;
mod types;

pub use attributes::{AttributeFault, AttributeValue, Attributes, TypedData, elements_used, misspellings};
pub use axes::{BoundAccess, Frame};
pub use binding::{Binding, Nests, OperandType, bind};
pub use condition::{Axis, Condition, Piece, Term};
pub use definition::Definition;
pub use sizes::{Accessed, Space};
pub use types::{can_store, check_call, check_cast, check_reduction, check_subscript};

use crate::diagnostic::Diagnostic;

/// "'`op`' op `message`", as MLIR words a fault of an op.
pub fn op_error(op: &str, message: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("'{op}' op {message}"))
}
