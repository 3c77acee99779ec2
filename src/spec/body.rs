//! The scalar computation, as a graph in which shared values appear once.

use super::{Function, Type};
use crate::{
    affine::LoopSet,
    diagnostic::Span,
    scalar::{ElementType, FloatType},
};
use std::fmt;

/// A position in [`OpSpec::body`](super::OpSpec::body).
pub type NodeId = usize;

#[derive(Clone, Debug, Hash)]
pub struct Node {
    pub kind: NodeKind,
    /// The type of its value, which for a cast is the target. A use must bind the arguments of a call to
    /// types that [meet](super::meaning::common_type). Where those are two variables, this is the first.
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum NodeKind {
    /// The element at this access, or the scalar. It has one argument for each computed subscript.
    Read(usize, Vec<NodeId>),
    /// A number of the node's type: `i64` or `f64` for `const(x)`, its neighbour's for a bare literal.
    Const(Literal),
    /// The counter of this loop, of type `index`.
    Index(usize),
    /// The value of this symbol, of type `index`.
    Symbol(usize),
    Call(Callee, Vec<NodeId>),
    /// Folds or searches a term over these loops, from the function's identity. Its value does not depend on
    /// them. A search numbers the terms in row-major order of the loops as they are listed.
    Reduce(Callee, Vec<usize>, NodeId),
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
    Complex(f64, f64),
}

impl Callee {
    /// Whether it is `argmin` or one of its kin, which no attribute chooses.
    pub fn is_search(self) -> bool {
        matches!(self, Self::Fixed(function) if function.extremum().is_some())
    }
}

impl NodeKind {
    pub fn arguments(&self) -> &[NodeId] {
        match self {
            Self::Read(_, arguments) | Self::Call(_, arguments) => arguments,
            Self::Reduce(.., term) => std::slice::from_ref(term),
            Self::Const(_) | Self::Index(_) | Self::Symbol(_) => &[],
        }
    }

    pub fn arguments_mut(&mut self) -> &mut [NodeId] {
        match self {
            Self::Read(_, arguments) | Self::Call(_, arguments) => arguments,
            Self::Reduce(.., term) => std::slice::from_mut(term),
            Self::Const(_) | Self::Index(_) | Self::Symbol(_) => &mut [],
        }
    }

    /// The access that it reads.
    pub fn access(&self) -> Option<usize> {
        if let Self::Read(access, _) = self { Some(*access) } else { None }
    }

    /// The function that it calls, or reduces by.
    pub fn callee(&self) -> Option<Callee> {
        if let Self::Call(callee, _) | Self::Reduce(callee, ..) = self { Some(*callee) } else { None }
    }

    /// The loops that its value depends on, given those of each access and of each argument.
    pub fn loops(
        &self,
        of_access: impl Fn(usize) -> LoopSet,
        of_node: impl Fn(NodeId) -> LoopSet,
    ) -> LoopSet {
        let inherited = LoopSet::union(self.arguments().iter().map(|&argument| of_node(argument)));
        match self {
            Self::Read(access, _) => inherited | of_access(*access),
            Self::Index(dim) => LoopSet::of(*dim),
            Self::Reduce(_, loops, _) => inherited.without(loops.iter().copied().collect()),
            _ => inherited,
        }
    }
}

impl Literal {
    /// Adding it changes no number. A call on arrays takes a sum of booleans that starts from it as a count.
    pub const START_OF_COUNT: Self = Self::Float(-0.0);

    /// The number as a value of `ty`: an `Int` for integers, a `Float` (not yet rounded) for floats and for
    /// the real part of a complex number. `None` if it is a fraction, fits the integer type neither signed
    /// nor unsigned, or is complex when the type is not.
    pub fn of_type(self, ty: ElementType) -> Option<Literal> {
        let whole = match (self, ty) {
            (Self::Complex(..), _) => return matches!(ty, ElementType::Complex(_)).then_some(self),
            (_, ElementType::Float(_) | ElementType::Complex(_)) => return Some(Self::Float(self.to_f64())),
            (Self::Int(value), _) => value,
            (Self::Float(value), _) if value.fract() == 0.0 => i64::try_from(value as i128).ok()?,
            (Self::Float(_), _) => return None,
        };
        let count = 1_i128 << ty.bits().min(64);
        (-count / 2..count).contains(&i128::from(whole)).then_some(Self::Int(whole))
    }

    /// The real part.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) | Self::Complex(value, _) => value,
        }
    }

    /// The type of `const(x)`.
    pub fn natural_type(self) -> ElementType {
        match self {
            Self::Int(_) => ElementType::I64,
            Self::Float(_) => ElementType::F64,
            Self::Complex(..) => ElementType::Complex(FloatType::F64),
        }
    }

    fn bits(self) -> (bool, u64, Option<u64>) {
        match self {
            Self::Int(value) => (false, value.cast_unsigned(), None),
            Self::Float(value) => (true, value.to_bits(), None),
            Self::Complex(re, im) => (true, re.to_bits(), Some(im.to_bits())),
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
            Self::Complex(0.0, im) => write!(f, "{im:?}j"),
            Self::Complex(re, im) => write!(f, "({re:?}{im:+?}j)"),
        }
    }
}
