//! The values of a body that are index expressions, as `S.N - 1 - D.i` is.

use super::{Callee, Function, Literal, Node, NodeKind, OpSpec, Type};
use crate::affine::{BinaryOp, Expr};

impl OpSpec {
    /// For each node, the index expression that it is, if it is a short one. It need not be affine.
    pub fn index_expressions(&self) -> Vec<Option<Expr>> {
        let mut found = Vec::with_capacity(self.body.len());
        for node in &self.body {
            found.push(self.as_index(node, &found));
        }
        found
    }

    fn as_index(&self, node: &Node, earlier: &[Option<Expr>]) -> Option<Expr> {
        const LONGEST: usize = 32;
        let is_size = |index: &Expr| index.as_symbol().is_some_and(|it| self.symbols[it].attribute.is_none());
        let (function, lhs, rhs) = match &node.kind {
            _ if node.ty != Type::INDEX => return None,
            NodeKind::Index(dim) => return Some(Expr::Dim(*dim)),
            NodeKind::Symbol(symbol) => return Some(Expr::Symbol(*symbol)),
            NodeKind::Const(Literal::Int(value)) => return Some(Expr::Const(*value)),
            NodeKind::Call(Callee::Fixed(function), sides) if sides.len() == 2 => {
                (function, earlier[sides[0]].clone()?, earlier[sides[1]].clone()?)
            }
            _ => return None,
        };
        let index = match function {
            _ if lhs.as_const().is_some() && rhs.as_const().is_some() => return None,
            Function::Add => Expr::binary(BinaryOp::Add, lhs, rhs),
            Function::Sub => Expr::binary(BinaryOp::Add, lhs, rhs.negated()),
            Function::Mul => Expr::binary(BinaryOp::Mul, lhs, rhs),
            // An index has only positive divisors.
            _ if !is_size(&rhs) && rhs.as_const() <= Some(0) => return None,
            Function::FloorDiv => Expr::binary(BinaryOp::FloorDiv, lhs, rhs),
            Function::Mod => Expr::binary(BinaryOp::Mod, lhs, rhs),
            _ => return None,
        };
        (index.walk().count() <= LONGEST).then_some(index)
    }
}

/// `/` rounds up in a subscript, but divides in the type of a value.
impl From<BinaryOp> for Function {
    fn from(op: BinaryOp) -> Self {
        match op {
            BinaryOp::Add => Self::Add,
            BinaryOp::Mul => Self::Mul,
            BinaryOp::Mod => Self::Mod,
            BinaryOp::FloorDiv => Self::FloorDiv,
            BinaryOp::CeilDiv => Self::Div,
        }
    }
}
