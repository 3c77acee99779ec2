//! Expressions as text.

use super::{BinaryOp, Expr};
use itertools::Itertools;
use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// MLIR's, which drops the parentheses of `a + (b + c)`.
    Mlir,
    /// OpDSL's, which reads back to the same tree.
    Python,
}

/// MLIR's syntax and names: `d0 * 2 + s1`.
impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_text(Syntax::Mlir, &|dim| format!("d{dim}"), &|symbol| format!("s{symbol}")))
    }
}

/// `affine_map<(d0, d1)[s0] -> (d0 * s0 + d1)>`
pub fn map_to_string(dims: usize, symbols: usize, results: &[Expr]) -> String {
    let dims = (0..dims).map(Expr::Dim).join(", ");
    let symbols = match symbols {
        0 => String::new(),
        count => format!("[{}]", (0..count).map(Expr::Symbol).join(", ")),
    };
    format!("affine_map<({dims}){symbols} -> ({})>", results.iter().join(", "))
}

impl Expr {
    pub fn to_text(
        &self,
        syntax: Syntax,
        dim: &dyn Fn(usize) -> String,
        symbol: &dyn Fn(usize) -> String,
    ) -> String {
        Printer { syntax, dim, symbol }.bare(self)
    }
}

struct Printer<'a> {
    syntax: Syntax,
    dim: &'a dyn Fn(usize) -> String,
    symbol: &'a dyn Fn(usize) -> String,
}

impl Printer<'_> {
    fn bare(&self, expr: &Expr) -> String {
        match expr {
            Expr::Dim(dim) => (self.dim)(*dim),
            Expr::Symbol(symbol) => (self.symbol)(*symbol),
            Expr::Const(value) => value.to_string(),
            Expr::Binary(BinaryOp::Add, lhs, rhs) => format!("{} {}", self.bare(lhs), self.addend(rhs)),
            Expr::Binary(BinaryOp::Mul, lhs, rhs) if **rhs == Expr::Const(-1) => {
                format!("-{}", self.factor(lhs))
            }
            Expr::Binary(op, lhs, rhs) => {
                format!("{} {} {}", self.factor(lhs), self.spelling(*op), self.factor(rhs))
            }
        }
    }

    /// The right side of a sum, with its sign.
    fn addend(&self, expr: &Expr) -> String {
        let is_sum = |expr: &Expr| matches!(expr, Expr::Binary(BinaryOp::Add, ..));
        match (expr, expr.split_constant(BinaryOp::Mul)) {
            (Expr::Const(value @ ..0), _) => format!("- {}", value.unsigned_abs()),
            (_, Some((inner, -1))) if is_sum(inner) => format!("- {}", self.factor(inner)),
            (_, Some((inner, -1))) => format!("- {}", self.bare(inner)),
            (_, Some((inner, factor @ ..0))) => {
                format!("- {} * {}", self.factor(inner), factor.unsigned_abs())
            }
            _ if is_sum(expr) && self.syntax == Syntax::Python => format!("+ {}", self.factor(expr)),
            _ => format!("+ {}", self.bare(expr)),
        }
    }

    fn factor(&self, expr: &Expr) -> String {
        match expr {
            Expr::Binary(..) => format!("({})", self.bare(expr)),
            leaf => self.bare(leaf),
        }
    }

    fn spelling(&self, op: BinaryOp) -> &'static str {
        let (mlir, python) = match op {
            BinaryOp::Add => ("+", "+"),
            BinaryOp::Mul => ("*", "*"),
            BinaryOp::Mod => ("mod", "%"),
            BinaryOp::FloorDiv => ("floordiv", "//"),
            BinaryOp::CeilDiv => ("ceildiv", "/"),
        };
        if self.syntax == Syntax::Mlir { mlir } else { python }
    }
}
