//! Conditions on sizes, as data. Those that static sizes do not decide are checked at run time.

use crate::affine::{BinaryOp, Bound, Fault};

/// One dimension of one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Axis {
    pub operand: usize,
    pub dim: usize,
}

/// An integer that depends on sizes. It may not fit 64 bits; compute it in 128.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Term {
    Const(i128),
    Size(Axis),
    /// The right side of all but `Add` is a constant, and a divisor is positive.
    Binary(BinaryOp, Box<Term>, Box<Term>),
    /// `[a, b, then, otherwise]`
    IfEqual(Box<[Term; 4]>),
}

/// A part of a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Text(String),
    Value(Term),
}

/// Holds if one of `unless_empty` has size zero, or `left <= right` for each pair of `ordered`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    pub unless_empty: Vec<Axis>,
    pub ordered: Vec<(Term, Term)>,
    /// What to say when it does not hold. It starts with the op's name.
    pub message: Vec<Piece>,
}

impl From<i64> for Term {
    fn from(value: i64) -> Self {
        Self::Const(value.into())
    }
}

impl Term {
    pub(super) fn minus_one(self) -> Self {
        Self::Binary(BinaryOp::Add, Box::new(self), Box::new(Self::Const(-1)))
    }
}

impl Bound for Term {
    fn apply(self, op: BinaryOp, other: Self) -> Result<Self, Fault> {
        Ok(Self::Binary(op, Box::new(self), Box::new(other)))
    }

    fn if_equal([left, right]: [Self; 2], then: Self, otherwise: Self) -> Self {
        Self::IfEqual(Box::new([left, right, then, otherwise]))
    }
}
