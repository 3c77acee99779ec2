//! The scalar computation, as a graph in which shared values appear once.

use super::{Function, Type};
use crate::{diagnostic::Span, scalar::ElementType};
use std::fmt;

/// A position in [`OpSpec::body`](super::OpSpec::body).
pub type NodeId = usize;

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: NodeKind,
    /// The type of its value, which for a cast is the target. Nothing converts implicitly: a use must
    /// bind the arguments of a call to one type (but for `select`'s `i1`), and a stored value to its
    /// output's.
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum NodeKind {
    /// The element at this access, or the scalar.
    Read(usize),
    /// A number of the node's type: `i64` or `f64` for `const(x)`, its neighbour's for a bare literal.
    Const(Literal),
    /// The counter of this loop, of type `index`.
    Index(usize),
    Call(Callee, Vec<NodeId>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Fixed(Function),
    /// The function that this attribute selects.
    Attribute(usize),
}

/// Compared by its bits, so that `0.0` and `-0.0` stay apart.
#[derive(Clone, Copy, Debug)]
pub enum Literal {
    Int(i64),
    Float(f64),
}

impl NodeKind {
    pub fn arguments(&self) -> &[NodeId] {
        if let Self::Call(_, arguments) = self { arguments } else { &[] }
    }
}

impl Literal {
    /// The number as a value of `ty`: an `Int` for integers, a `Float` (not yet rounded) for floats and for
    /// the real part of a complex number. `None` if it is a fraction, or fits the integer type neither
    /// signed nor unsigned.
    pub fn of_type(self, ty: ElementType) -> Option<Literal> {
        let whole = match (self, ty) {
            (_, ElementType::Float(_) | ElementType::Complex(_)) => return Some(Self::Float(self.to_f64())),
            (Self::Int(value), _) => value,
            (Self::Float(value), _) if value.fract() == 0.0 => i64::try_from(value as i128).ok()?,
            (Self::Float(_), _) => return None,
        };
        let count = 1_i128 << ty.bits().min(64);
        (-count / 2..count).contains(&i128::from(whole)).then_some(Self::Int(whole))
    }

    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// The type of `const(x)`.
    pub fn natural_type(self) -> ElementType {
        match self {
            Self::Int(_) => ElementType::I64,
            Self::Float(_) => ElementType::F64,
        }
    }

    fn bits(self) -> (bool, u64) {
        match self {
            Self::Int(value) => (false, value.cast_unsigned()),
            Self::Float(value) => (true, value.to_bits()),
        }
    }
}

impl PartialEq for Literal {
    fn eq(&self, other: &Self) -> bool {
        self.bits() == other.bits()
    }
}

impl Eq for Literal {}

impl std::hash::Hash for Literal {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.bits().hash(state);
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}
