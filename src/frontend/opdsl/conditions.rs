//! Comparisons, and the truth of what is known when the op is read.

use super::{
    evaluator::Evaluator,
    numbers::complex,
    span,
    value::{ListKind, Located, Value},
};
use crate::{
    diagnostic::{Result, Span},
    spec::{Callee, Function, Literal},
};
use ruff_python_ast::{self as ast, BoolOp, CmpOp};
use std::cmp::Ordering;

impl<'a> Evaluator<'a> {
    pub fn holds(&mut self, test: &'a ast::Expr) -> Result<bool> {
        self.evaluate(test).and_then(|value| self.truth(&value))
    }

    pub fn truth(&self, test: &Located) -> Result<bool> {
        match &test.value {
            Value::None => Ok(false),
            Value::Bool(value) => Ok(*value),
            Value::Number(number) => Ok(complex(*number) != 0.0.into()),
            Value::Text(text) => Ok(!text.is_empty()),
            Value::List(list) if self.list(*list).kind != ListKind::Array => {
                Ok(!self.list(*list).items.is_empty())
            }
            Value::Helper(_) | Value::Function(_) | Value::Type(_) => Ok(true),
            Value::Scalar(_) | Value::Untyped(_) | Value::Index(_) | Value::Reduction(..) => {
                let error = self.error(test.span, "this condition is not known when the op is read");
                Err(error
                    .hint(
                        "choose between two values with TernaryFn.select(condition, a, b); \
                         write '&' for 'and', '|' for 'or' and '~' for 'not', with each comparison in parentheses",
                    )
                    .into())
            }
            _ => Err(self.expected("a condition", test).into()),
        }
    }

    /// `and` and `or`, which give the operand that decides.
    pub fn junction(&mut self, junction: &'a ast::ExprBoolOp) -> Result<Value<'a>> {
        let mut value = self.evaluate(&junction.values[0])?;
        for next in &junction.values[1..] {
            if self.truth(&value)? == (junction.op == BoolOp::Or) {
                break;
            }
            value = self.evaluate(next)?;
        }
        Ok(value.value)
    }

    pub fn compare(&mut self, chain: &'a ast::ExprCompare) -> Result<Value<'a>> {
        let (mut lhs, mut outcome) = (self.evaluate(&chain.left)?, Value::Bool(true).at(chain));
        for (op, rhs) in chain.ops.iter().zip(&chain.comparators) {
            if let Value::Bool(false) = outcome.value {
                break;
            }
            let rhs = self.evaluate(rhs)?;
            let link = self.compare_pair(*op, lhs, rhs.clone(), span(chain))?;
            outcome.value = match outcome.value {
                Value::Bool(_) => link,
                _ => {
                    let links = vec![outcome.clone(), link.at(chain)];
                    self.apply(Callee::Fixed(Function::BitwiseAnd), links, span(chain))?
                }
            };
            lhs = rhs;
        }
        Ok(outcome.value)
    }

    fn compare_pair(&mut self, op: CmpOp, lhs: Located<'a>, rhs: Located<'a>, at: Span) -> Result<Value<'a>> {
        let (function, accepts): (_, fn(Ordering) -> bool) = match op {
            CmpOp::Eq => (Function::Eq, Ordering::is_eq),
            CmpOp::NotEq => (Function::Ne, Ordering::is_ne),
            CmpOp::Lt => (Function::Lt, Ordering::is_lt),
            CmpOp::LtE => (Function::Le, Ordering::is_le),
            CmpOp::Gt => (Function::Gt, Ordering::is_gt),
            CmpOp::GtE => (Function::Ge, Ordering::is_ge),
            CmpOp::Is | CmpOp::IsNot => {
                return Ok(Value::Bool(self.is_same(&lhs.value, &rhs.value, at)? == (op == CmpOp::Is)));
            }
            CmpOp::In | CmpOp::NotIn => {
                return Ok(Value::Bool(self.contains(&rhs, &lhs)? == (op == CmpOp::In)));
            }
        };
        if !(lhs.value.is_known() && rhs.value.is_known()) {
            return self.apply(Callee::Fixed(function), vec![lhs, rhs], at);
        }
        let is_equality = matches!(op, CmpOp::Eq | CmpOp::NotEq);
        Ok(Value::Bool(self.order(&lhs, &rhs, is_equality)?.map_or(op == CmpOp::NotEq, accepts)))
    }

    fn is_same(&self, lhs: &Value, rhs: &Value, at: Span) -> Result<bool> {
        match (lhs, rhs) {
            (Value::None, Value::None) => Ok(true),
            (Value::Bool(lhs), Value::Bool(rhs)) => Ok(lhs == rhs),
            (Value::Import(_), _) | (_, Value::Import(_)) => {
                Err(self.unsupported(at, "imported name").into())
            }
            (Value::None, _) | (_, Value::None) => Ok(false),
            (Value::Bool(_), other) | (other, Value::Bool(_)) if other.is_known() => Ok(false),
            _ => Err(self.error(at, "'is' compares only with None, True or False").hint("write '=='").into()),
        }
    }

    fn contains(&mut self, whole: &Located<'a>, part: &Located<'a>) -> Result<bool> {
        if let (Value::Text(text), Value::Text(piece)) = (&whole.value, &part.value) {
            return self.spend_on_text(text, whole.span).map(|()| text.contains(&**piece));
        }
        for item in self.items(whole)? {
            if self.order(part, &item, true)? == Some(Ordering::Equal) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Python's order of two known values. NaN has none, and neither have values of different kinds, which
    /// can only be tested for equality.
    pub fn order(
        &mut self,
        lhs: &Located<'a>,
        rhs: &Located<'a>,
        is_equality: bool,
    ) -> Result<Option<Ordering>> {
        for side in [lhs, rhs] {
            let is_array = matches!(side.value, Value::List(list) if self.list(list).kind == ListKind::Array);
            if is_array || !side.value.is_known() {
                return Err(self.expected("a number, a string or a list of them", side).into());
            }
        }
        match (lhs.value.as_number(), rhs.value.as_number()) {
            (Some(Literal::Int(lhs)), Some(Literal::Int(rhs))) => return Ok(Some(lhs.cmp(&rhs))),
            (Some(a @ Literal::Complex(..)), Some(b)) | (Some(a), Some(b @ Literal::Complex(..)))
                if is_equality =>
            {
                return Ok((complex(a) == complex(b)).then_some(Ordering::Equal));
            }
            (Some(Literal::Complex(..)), _) | (_, Some(Literal::Complex(..))) => {}
            (Some(lhs), Some(rhs)) => return Ok(lhs.to_f64().partial_cmp(&rhs.to_f64())),
            _ => {}
        }
        match (&lhs.value, &rhs.value) {
            (Value::Text(a), Value::Text(b)) => self.spend_on_text(a, lhs.span).map(|()| Some(a.cmp(b))),
            (Value::List(a), Value::List(b)) if self.list(*a).kind == self.list(*b).kind => {
                let (left, right) = (self.items(lhs)?, self.items(rhs)?);
                for (a, b) in left.iter().zip(&right) {
                    let order = self.nested(lhs.span, |this| this.order(a, b, is_equality))?;
                    if order != Some(Ordering::Equal) {
                        return Ok(order);
                    }
                }
                Ok(Some(left.len().cmp(&right.len())))
            }
            (Value::None, Value::None) if is_equality => Ok(Some(Ordering::Equal)),
            _ if is_equality => Ok(None),
            (a, b) => {
                let message = format!("{} and {} have no order", a.describe(), b.describe());
                Err(self.error(lhs.span, message).into())
            }
        }
    }
}
