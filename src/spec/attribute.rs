//! The attributes that a use of an op may carry.

use super::{Function, FunctionKind};
use crate::{diagnostic::Span, scalar::ElementType};
use std::fmt;

#[derive(Clone, Debug, Hash)]
pub struct Attribute {
    pub name: String,
    pub kind: AttributeKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AttributeKind {
    /// Numbers, which subscripts reach through [`Symbol`](super::Symbol)s.
    Data(DataAttribute),
    /// A choice among the functions of one kind, such as `#linalg.type_fn<cast_unsigned>`.
    Function { kind: FunctionKind, default: Function },
}

/// An index attribute of OpDSL or YAML is a dense one of `i64`, of rank 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DataAttribute {
    /// `i32`, `i64` or `f32`.
    pub element: ElementType,
    pub form: DataForm,
    pub presence: Presence,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DataForm {
    /// `2 : i64`
    Scalar,
    /// `dense<[1, 2]> : tensor<2xi64>`, of this shape.
    Dense(Vec<usize>),
    /// `[1, 2]`, of any length that covers the elements that subscripts use.
    Array,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Presence {
    Required,
    /// May be absent. No subscript uses it.
    Optional,
    /// Has these elements when absent.
    Default(Vec<i64>),
}

/// One number of a data attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AttributeElement {
    pub attribute: usize,
    /// Its position in row-major order.
    pub element: usize,
}

impl DataForm {
    /// The number of elements, unless each use chooses it.
    pub fn count(&self) -> Option<usize> {
        match self {
            Self::Scalar => Some(1),
            Self::Dense(shape) => Some(shape.iter().product()),
            Self::Array => None,
        }
    }
}

/// The type as `.tc` spells it: `f32`, `2x3xi32`, `i64[]`.
impl fmt::Display for DataAttribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.form {
            DataForm::Scalar => write!(f, "{}", self.element),
            DataForm::Dense(shape) => write!(f, "{}x{}", itertools::join(shape, "x"), self.element),
            DataForm::Array => write!(f, "{}[]", self.element),
        }
    }
}
