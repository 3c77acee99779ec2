//! Index expressions: [`Expr`] as they were written, [`Poly`] in canonical form, and their ranges.

mod loop_set;
mod poly;
mod print;
mod range;
mod simplify;

pub use loop_set::LoopSet;
pub use poly::{Atom, Poly};
pub use print::{Syntax, map_to_string};
pub use range::{Bound, Counter, Range};

use std::collections::BTreeSet;

/// An index expression as it was written. Symbols may multiply dimensions until a use binds them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Expr {
    Dim(usize),
    Symbol(usize),
    Const(i64),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
}

/// As in MLIR, `a - b` is `a + b * -1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum BinaryOp {
    Add,
    Mul,
    Mod,
    FloorDiv,
    CeilDiv,
}

/// Why an expression has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Fault {
    #[strum(to_string = "overflows 64 bits")]
    Overflow,
    #[strum(to_string = "divides by zero")]
    DivisionByZero,
    /// MLIR defines affine division and `mod` for positive divisors only.
    #[strum(to_string = "divides by a negative number")]
    NegativeDivisor,
    #[strum(to_string = "is not affine")]
    NotAffine,
}

impl BinaryOp {
    pub fn apply(self, lhs: i64, rhs: i64) -> Result<i64, Fault> {
        match self {
            Self::Add => lhs.checked_add(rhs).ok_or(Fault::Overflow),
            Self::Mul => lhs.checked_mul(rhs).ok_or(Fault::Overflow),
            _ if rhs == 0 => Err(Fault::DivisionByZero),
            _ if rhs < 0 => Err(Fault::NegativeDivisor),
            Self::Mod => Ok(lhs.rem_euclid(rhs)),
            Self::FloorDiv => Ok(lhs.div_euclid(rhs)),
            Self::CeilDiv => Ok(lhs.div_euclid(rhs) + i64::from(lhs % rhs != 0)),
        }
    }
}

impl Expr {
    pub fn binary(op: BinaryOp, lhs: Expr, rhs: Expr) -> Self {
        Self::Binary(op, Box::new(lhs), Box::new(rhs))
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Const(value) if value != i64::MIN => Self::Const(-value),
            _ => Self::binary(BinaryOp::Mul, self, Self::Const(-1)),
        }
    }

    pub fn as_dim(&self) -> Option<usize> {
        if let Self::Dim(dim) = self { Some(*dim) } else { None }
    }

    pub fn as_symbol(&self) -> Option<usize> {
        if let Self::Symbol(symbol) = self { Some(*symbol) } else { None }
    }

    pub fn as_const(&self) -> Option<i64> {
        if let Self::Const(value) = self { Some(*value) } else { None }
    }

    /// Every subexpression: parents before children, left before right.
    pub fn walk(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            if let Self::Binary(_, lhs, rhs) = next {
                pending.extend([&**rhs, &**lhs]);
            }
            Some(next)
        })
    }

    pub fn dims(&self) -> BTreeSet<usize> {
        self.walk().filter_map(Self::as_dim).collect()
    }

    pub fn symbols(&self) -> BTreeSet<usize> {
        self.walk().filter_map(Self::as_symbol).collect()
    }

    pub fn has_dims(&self) -> bool {
        match self {
            Self::Dim(_) => true,
            Self::Symbol(_) | Self::Const(_) => false,
            Self::Binary(_, lhs, rhs) => lhs.has_dims() || rhs.has_dims(),
        }
    }

    /// Replaces each dimension, symbol and constant for which `replace` has an answer.
    pub fn substitute(&self, replace: &impl Fn(&Expr) -> Option<Expr>) -> Self {
        match self {
            Self::Binary(op, lhs, rhs) => Self::binary(*op, lhs.substitute(replace), rhs.substitute(replace)),
            leaf => replace(leaf).unwrap_or_else(|| leaf.clone()),
        }
    }

    /// Puts values in for the symbols that have one, and simplifies.
    pub fn bind_symbols(&self, value: impl Fn(usize) -> Option<i64>) -> Result<Self, Fault> {
        let bound = self.substitute(&|leaf| leaf.as_symbol().and_then(&value).map(Self::Const));
        bound.check()?;
        Ok(bound.simplified())
    }

    /// Finds the faults that show without values for dimensions and symbols.
    pub fn check(&self) -> Result<(), Fault> {
        self.checked_constant().map(drop)
    }

    fn checked_constant(&self) -> Result<Option<i64>, Fault> {
        let Self::Binary(op, lhs, rhs) = self else { return Ok(self.as_const()) };
        match (op, lhs.checked_constant()?, rhs.checked_constant()?) {
            (_, Some(lhs), Some(rhs)) => op.apply(lhs, rhs).map(Some),
            (BinaryOp::Add, ..) => Ok(None),
            (_, _, Some(rhs)) => op.apply(0, rhs).map(|_| None),
            (BinaryOp::Mul, ..) if !lhs.has_dims() => Ok(None),
            _ if rhs.has_dims() => Err(Fault::NotAffine),
            _ => Ok(None),
        }
    }

    /// The value at one point. The slices must cover the dimensions and symbols in use.
    pub fn evaluate(&self, dims: &[i64], symbols: &[i64]) -> Result<i64, Fault> {
        match self {
            Self::Dim(dim) => Ok(dims[*dim]),
            Self::Symbol(symbol) => Ok(symbols[*symbol]),
            Self::Const(value) => Ok(*value),
            Self::Binary(op, lhs, rhs) => {
                op.apply(lhs.evaluate(dims, symbols)?, rhs.evaluate(dims, symbols)?)
            }
        }
    }
}
