//! Arithmetic on index expressions.

use crate::affine::{BinaryOp, Expr, LoopSet};

pub fn loops_in(index: &Expr) -> LoopSet {
    index.walk().filter_map(Expr::as_dim).collect()
}

/// What an index grows by with each step of a loop, if that is always the same.
pub fn step(index: &Expr, dim: usize) -> Option<Expr> {
    let step = match index {
        _ if !loops_in(index).contains(dim) => Expr::Const(0),
        Expr::Binary(BinaryOp::Add, a, b) => Expr::binary(BinaryOp::Add, step(a, dim)?, step(b, dim)?),
        Expr::Binary(BinaryOp::Mul, a, b) if !b.has_dims() => {
            Expr::binary(BinaryOp::Mul, step(a, dim)?, *b.clone())
        }
        Expr::Binary(BinaryOp::Mul, a, b) if !a.has_dims() => {
            Expr::binary(BinaryOp::Mul, step(b, dim)?, *a.clone())
        }
        Expr::Binary(..) => return None,
        _ => Expr::Const(1),
    };
    Some(step.simplified())
}

pub fn minus(a: Expr, b: Expr) -> Expr {
    match b {
        Expr::Binary(BinaryOp::Add, first, second) => minus(minus(a, *first), *second),
        _ => Expr::binary(BinaryOp::Add, a, b.negated()).simplified(),
    }
}

/// `index` with an expression in place of each of these loops.
pub fn substituted(index: &Expr, values: &[(usize, Expr)]) -> Expr {
    let value =
        |leaf: &Expr| values.iter().find(|(dim, _)| leaf.as_dim() == Some(*dim)).map(|it| it.1.clone());
    index.substitute(&value).simplified()
}
