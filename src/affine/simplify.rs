//! The local rewrites that MLIR applies whenever it builds an expression. Following them makes our maps
//! print as MLIR's do.

use super::{
    BinaryOp::{self, Add, CeilDiv, FloorDiv, Mod, Mul},
    Expr::{self, Binary, Const, Dim, Symbol},
};

impl Expr {
    /// An equal expression in MLIR's form. An operation that overflows or divides by zero stays as it is.
    pub fn simplified(&self) -> Self {
        match self {
            Binary(op, lhs, rhs) => build(*op, lhs.simplified(), rhs.simplified()),
            leaf => leaf.clone(),
        }
    }

    /// `x` and `c`, if this is `x op c` for a constant `c`.
    pub(super) fn split_constant(&self, wanted: BinaryOp) -> Option<(&Expr, i64)> {
        match self {
            Binary(op, lhs, rhs) if *op == wanted => Some((lhs, rhs.as_const()?)),
            _ => None,
        }
    }

    fn is_multiple_of(&self, divisor: i64) -> bool {
        match self {
            Const(value) => value % divisor == 0,
            Binary(Mul, lhs, rhs) => lhs.is_multiple_of(divisor) || rhs.is_multiple_of(divisor),
            Binary(Add | Mod, lhs, rhs) => lhs.is_multiple_of(divisor) && rhs.is_multiple_of(divisor),
            _ => divisor == 1,
        }
    }
}

fn build(op: BinaryOp, lhs: Expr, rhs: Expr) -> Expr {
    let simpler = match (op, &lhs, &rhs) {
        (_, Const(lhs), Const(rhs)) => op.apply(*lhs, *rhs).ok().map(Const),
        (Add | Mul, ..) if belongs_on_the_right(op, &lhs, &rhs) => return build(op, rhs, lhs),
        (Add, ..) => sum(&lhs, &rhs),
        (Mul, ..) => product(&lhs, &rhs),
        (Mod, _, &Const(divisor @ 1..)) => remainder(&lhs, divisor),
        (FloorDiv | CeilDiv, _, &Const(divisor @ 1..)) => quotient(op, &lhs, divisor),
        _ => None,
    };
    simpler.unwrap_or_else(|| Expr::binary(op, lhs, rhs))
}

/// Dimensions come first, then symbols, then constants.
fn belongs_on_the_right(op: BinaryOp, lhs: &Expr, rhs: &Expr) -> bool {
    match (lhs, rhs) {
        (Const(_), _) => true,
        (Dim(left), Dim(right)) | (Symbol(left), Symbol(right)) => op == Add && left > right,
        _ => !lhs.has_dims() && rhs.has_dims(),
    }
}

fn sum(lhs: &Expr, rhs: &Expr) -> Option<Expr> {
    if *rhs == Const(0) {
        return Some(lhs.clone());
    }
    let (left, left_factor) = lhs.split_constant(Mul).unwrap_or((lhs, 1));
    let (right, right_factor) = rhs.split_constant(Mul).unwrap_or((rhs, 1));
    if left == right {
        return Some(build(Mul, left.clone(), Const(left_factor.checked_add(right_factor)?)));
    }
    // x - (x floordiv c) * c
    if let Some((dividend, divisor @ 1..)) = right.split_constant(FloorDiv)
        && dividend == lhs
        && right_factor == -divisor
    {
        return Some(build(Mod, lhs.clone(), Const(divisor)));
    }
    gather_constants(Add, lhs, rhs)
}

fn product(lhs: &Expr, rhs: &Expr) -> Option<Expr> {
    match rhs {
        Const(0) => Some(Const(0)),
        Const(1) => Some(lhs.clone()),
        _ => gather_constants(Mul, lhs, rhs),
    }
}

/// Rewrites `(x op c) op y` so that the constant comes last.
fn gather_constants(op: BinaryOp, lhs: &Expr, rhs: &Expr) -> Option<Expr> {
    let (inner, constant) = lhs.split_constant(op).filter(|(inner, _)| inner.as_const().is_none())?;
    Some(match rhs {
        Const(other) => build(op, inner.clone(), Const(op.apply(constant, *other).ok()?)),
        _ => build(op, build(op, inner.clone(), rhs.clone()), Const(constant)),
    })
}

fn quotient(op: BinaryOp, dividend: &Expr, divisor: i64) -> Option<Expr> {
    let divide = |part: &Expr| build(op, part.clone(), Const(divisor));
    match dividend {
        _ if divisor == 1 => Some(dividend.clone()),
        Binary(Add, lhs, rhs)
            if op == FloorDiv && (lhs.is_multiple_of(divisor) || rhs.is_multiple_of(divisor)) =>
        {
            Some(build(Add, divide(lhs), divide(rhs)))
        }
        _ => {
            let (inner, factor) = dividend.split_constant(Mul)?;
            (factor % divisor == 0).then(|| build(Mul, inner.clone(), Const(factor / divisor)))
        }
    }
}

fn remainder(dividend: &Expr, divisor: i64) -> Option<Expr> {
    let rest = match dividend {
        _ if dividend.is_multiple_of(divisor) => return Some(Const(0)),
        Binary(Add, lhs, rhs) if lhs.is_multiple_of(divisor) => rhs,
        Binary(Add, lhs, rhs) if rhs.is_multiple_of(divisor) => lhs,
        Binary(Mod, lhs, rhs) if matches!(**rhs, Const(inner @ 1..) if inner % divisor == 0) => lhs,
        _ => return None,
    };
    Some(build(Mod, (**rest).clone(), Const(divisor)))
}
