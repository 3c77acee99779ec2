//! Python's operators, on numbers, on indices and on values.

use super::{
    evaluator::Evaluator,
    span,
    value::{Located, Value},
};
use crate::{
    affine::{BinaryOp, Expr, Fault},
    diagnostic::{Result, Span},
    limits,
    spec::{Callee, Function, Literal},
};
use ruff_python_ast::{self as ast, Operator, UnaryOp};

impl<'a> Evaluator<'a> {
    pub fn unary(&mut self, unary: &'a ast::ExprUnaryOp) -> Result<Value<'a>> {
        let (operand, at) = (self.evaluate(&unary.operand)?, span(unary));
        match (unary.op, &operand.value) {
            (UnaryOp::Not, _) => Ok(Value::Bool(!self.truth(&operand)?)),
            (UnaryOp::Invert, Value::Number(Literal::Int(value))) => Ok(Value::integer(!value)),
            // As on a value of `i1`.
            (UnaryOp::Invert, Value::Bool(value)) => Ok(Value::Bool(!value)),
            (UnaryOp::Invert, _) => self.apply(Callee::Fixed(Function::Invert), vec![operand], at),
            (UnaryOp::UAdd, _) => Ok(self.settled(operand)?.value),
            (UnaryOp::USub, Value::Number(Literal::Float(value))) => {
                Ok(Value::Number(Literal::Float(-value)))
            }
            (UnaryOp::USub, Value::Bool(_) | Value::Number(_) | Value::Index(_)) => {
                self.binary(Operator::Mult, [operand, Value::Number(Literal::Int(-1)).at(unary)], at)
            }
            (UnaryOp::USub, _) => self.apply(Callee::Fixed(Function::Neg), vec![operand], at),
        }
    }

    pub fn binary(&mut self, op: Operator, operands: [Located<'a>; 2], at: Span) -> Result<Value<'a>> {
        let [lhs, rhs] = &operands;
        if let (&Value::Bool(a), &Value::Bool(b)) = (&lhs.value, &rhs.value) {
            // Two bools combine as two values of `i1` do.
            match op {
                Operator::Mult | Operator::BitAnd => return Ok(Value::Bool(a & b)),
                Operator::Add | Operator::BitOr => return Ok(Value::Bool(a | b)),
                Operator::BitXor => return Ok(Value::Bool(a ^ b)),
                _ => {}
            }
        }
        if let (Some(lhs), Some(rhs)) = (lhs.value.as_number(), rhs.value.as_number()) {
            return self.arithmetic(op, lhs, rhs, at).map(Value::Number);
        }
        match (&lhs.value, &rhs.value) {
            (
                Value::Index(_) | Value::Number(Literal::Int(_)) | Value::Bool(_),
                Value::Index(_) | Value::Number(Literal::Int(_)) | Value::Bool(_),
            ) => self.index_arithmetic(op, operands, at),
            (Value::List(_), _) | (_, Value::List(_)) => self.list_arithmetic(op, &operands, at),
            _ => self.apply(self.operator_function(op, at)?, operands.into(), at),
        }
    }

    pub fn operator_function(&self, op: Operator, at: Span) -> Result<Callee> {
        Ok(Callee::Fixed(match op {
            Operator::Add => Function::Add,
            Operator::Sub => Function::Sub,
            Operator::Mult => Function::Mul,
            Operator::Div => Function::Div,
            Operator::Pow => Function::Pow,
            Operator::FloorDiv => Function::FloorDiv,
            Operator::Mod => Function::Mod,
            Operator::BitAnd => Function::BitwiseAnd,
            Operator::BitOr => Function::BitwiseOr,
            Operator::BitXor => Function::BitwiseXor,
            Operator::LShift => Function::LeftShift,
            Operator::RShift => Function::RightShift,
            Operator::MatMult => {
                let hint = "write the sum out: ReduceFn.add[D.k](A[D.i, D.k] * B[D.k, D.j])";
                return Err(self.error(at, "'@' does not apply to values").hint(hint).into());
            }
        }))
    }

    /// Dimensions, symbols and integers make an index expression. With anything else they are values.
    fn index_arithmetic(&mut self, op: Operator, operands: [Located<'a>; 2], at: Span) -> Result<Value<'a>> {
        let index_op = match op {
            Operator::Add | Operator::Sub => BinaryOp::Add,
            Operator::Mult => BinaryOp::Mul,
            Operator::Mod => BinaryOp::Mod,
            Operator::FloorDiv => BinaryOp::FloorDiv,
            Operator::Div => BinaryOp::CeilDiv,
            _ => return self.apply(self.operator_function(op, at)?, operands.into(), at),
        };
        let (lhs, rhs) = (self.index(&operands[0])?, self.index(&operands[1])?);
        let expr = Expr::binary(index_op, lhs, if op == Operator::Sub { rhs.negated() } else { rhs });
        self.draft.within(expr.walk().count(), limits::INDEX_NODES, "terms and operators in an index", at)?;
        match expr.check() {
            Ok(()) | Err(Fault::NotAffine) => Ok(Value::index(expr)),
            Err(fault) => Err(self.draft.index_fault(fault, at).into()),
        }
    }
}
