//! Python's operators, on numbers, on indices and on values.

use super::{
    evaluate::Evaluator,
    span,
    value::{Located, Untyped, Value},
};
use crate::{
    affine::{BinaryOp, Expr},
    diagnostic::{Result, Span},
    limits,
    scalar::ElementType,
    spec::{Callee, Function, FunctionKind, Literal, NodeId, NodeKind, Type},
};
use itertools::Itertools;
use ruff_python_ast::{self as ast, Operator, UnaryOp};
use std::rc::Rc;

impl<'a> Evaluator<'a> {
    pub fn unary(&mut self, unary: &'a ast::ExprUnaryOp) -> Result<Value<'a>> {
        let (operand, at) = (self.evaluate(&unary.operand)?, span(unary));
        match (unary.op, &operand.value) {
            (UnaryOp::Not, _) => Ok(Value::Bool(!self.truth(&operand)?)),
            (UnaryOp::Invert, Value::Number(Literal::Int(value))) => Ok(Value::integer(!value)),
            // As on a value of `i1`.
            (UnaryOp::Invert, Value::Bool(value)) => Ok(Value::Bool(!value)),
            (UnaryOp::UAdd, _) => Ok(operand.value),
            (UnaryOp::USub, Value::Number(Literal::Float(value))) => {
                Ok(Value::Number(Literal::Float(-value)))
            }
            (UnaryOp::USub, Value::Bool(_) | Value::Number(_) | Value::Index(_)) => {
                self.binary(Operator::Mult, [operand, Value::Number(Literal::Int(-1)).at(unary)], at)
            }
            (UnaryOp::USub, _) => self.apply(Callee::Fixed(Function::Neg), vec![operand], at),
            _ => Err(self.unsupported(at, "operator").into()),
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
                Value::Index(_) | Value::Number(_) | Value::Bool(_),
                Value::Index(_) | Value::Number(_) | Value::Bool(_),
            ) => self.index_arithmetic(op, &operands, at),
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
            Operator::Pow => Function::Powf,
            _ => {
                let error = self.error(at, format!("'{op}' does not apply to values"));
                return Err(error
                    .hint("values have + - * / **, comparisons, and the functions of BinaryFn")
                    .into());
            }
        }))
    }

    fn index_arithmetic(&mut self, op: Operator, [lhs, rhs]: &[Located; 2], at: Span) -> Result<Value<'a>> {
        let (lhs, rhs) = (self.index(lhs)?, self.index(rhs)?);
        let expr = match op {
            Operator::Add => Expr::binary(BinaryOp::Add, lhs, rhs),
            Operator::Sub => Expr::binary(BinaryOp::Add, lhs, rhs.negated()),
            Operator::Mult => Expr::binary(BinaryOp::Mul, lhs, rhs),
            Operator::Mod => Expr::binary(BinaryOp::Mod, lhs, rhs),
            Operator::FloorDiv => Expr::binary(BinaryOp::FloorDiv, lhs, rhs),
            Operator::Div => Expr::binary(BinaryOp::CeilDiv, lhs, rhs),
            _ => {
                let error = self.error(at, format!("this index is not affine: it uses '{op}'"));
                return Err(error.hint("indices have + - * % //, and / which rounds up").into());
            }
        };
        self.draft.within(expr.walk().count(), limits::INDEX_NODES, "terms and operators in an index", at)?;
        expr.check().map_err(|fault| self.draft.index_fault(fault, at))?;
        Ok(Value::index(expr))
    }

    /// Python's arithmetic, within 64 bits.
    fn arithmetic(&self, op: Operator, lhs: Literal, rhs: Literal, at: Span) -> Result<Literal> {
        let (x, y) = (lhs.to_f64(), rhs.to_f64());
        let is_division = matches!(op, Operator::Div | Operator::FloorDiv | Operator::Mod);
        if (is_division && y == 0.0) || (op == Operator::Pow && x == 0.0 && y < 0.0) {
            return Err(self.error(at, "this divides by zero").hint("a divisor must not be zero").into());
        }
        let (Literal::Int(a), Literal::Int(b)) = (lhs, rhs) else {
            return self.float_arithmetic(op, x, y, at);
        };
        let (a, b) = (i128::from(a), i128::from(b));
        let floor_quotient = || (a * b.signum()).div_euclid(b.abs());
        let whole = match op {
            Operator::Add => Some(a + b),
            Operator::Sub => Some(a - b),
            Operator::Mult => Some(a * b),
            Operator::FloorDiv => Some(floor_quotient()),
            Operator::Mod => Some(a - b * floor_quotient()),
            Operator::Pow if b >= 0 => u32::try_from(b).ok().and_then(|b| a.checked_pow(b)),
            Operator::LShift if b >= 0 => Some(a << b.min(64)),
            Operator::RShift if b >= 0 => Some(a >> b.min(64)),
            Operator::BitAnd => Some(a & b),
            Operator::BitOr => Some(a | b),
            Operator::BitXor => Some(a ^ b),
            _ => return self.float_arithmetic(op, x, y, at),
        };
        Ok(Literal::Int(whole.and_then(|whole| whole.try_into().ok()).ok_or_else(|| self.overflow(at))?))
    }

    fn float_arithmetic(&self, op: Operator, x: f64, y: f64, at: Span) -> Result<Literal> {
        Ok(Literal::Float(match op {
            Operator::Add => x + y,
            Operator::Sub => x - y,
            Operator::Mult => x * y,
            Operator::Div => x / y,
            // Otherwise Python's result is complex.
            Operator::Pow if x >= 0.0 || y.fract() == 0.0 => x.powf(y),
            _ => return Err(self.unsupported(at, "arithmetic").into()),
        }))
    }

    /// Calls a function that is not a cast. Bare literals take the type of the other argument.
    pub fn apply(&mut self, callee: Callee, arguments: Vec<Located<'a>>, at: Span) -> Result<Value<'a>> {
        self.draft.check_arity(callee, arguments.len(), at)?;
        let kind = self.draft.spec.function(callee).kind();
        let alike = &arguments[usize::from(kind == FunctionKind::Ternary)..];
        let ty = alike.iter().find_map(|argument| match argument.value {
            Value::Scalar(node) => Some(self.draft.type_of(node).clone()),
            _ => None,
        });
        let has_bool = alike.iter().any(|argument| matches!(argument.value, Value::Bool(_)));
        let ty = ty.or(has_bool.then_some(Type::Fixed(ElementType::I1)));
        let all_bare =
            alike.iter().all(|argument| matches!(argument.value, Value::Number(_) | Value::Untyped(_)));
        if all_bare && kind != FunctionKind::Comparison {
            return Ok(Value::Untyped(Rc::new(Untyped { callee, arguments })));
        }
        self.typed_call(callee, &arguments, ty.as_ref(), at).map(Value::Scalar)
    }

    fn typed_call(
        &mut self,
        callee: Callee,
        arguments: &[Located<'a>],
        ty: Option<&Type>,
        at: Span,
    ) -> Result<NodeId> {
        let has_condition = self.draft.spec.function(callee).kind() == FunctionKind::Ternary;
        let (condition, alike) = arguments.split_at(usize::from(has_condition));
        let has_float =
            alike.iter().any(|argument| matches!(argument.value, Value::Number(Literal::Float(_))));
        let float = has_float.then(|| Type::named("F64"));
        let condition = condition.iter().map(|condition| (condition, None));
        let all = condition.chain(alike.iter().map(|argument| (argument, ty.or(float.as_ref()))));
        let nodes = all.map(|(argument, ty)| self.scalar(argument, ty)).try_collect()?;
        self.draft.call(callee, None, nodes, at)
    }

    /// The node for a value. A bare literal takes the type `ty`, or else that of `const`.
    pub fn scalar(&mut self, value: &Located<'a>, ty: Option<&Type>) -> Result<NodeId> {
        let hint = match &value.value {
            Value::Scalar(node) => return Ok(*node),
            Value::Number(number) => {
                let ty = ty.cloned().unwrap_or(Type::Fixed(number.natural_type()));
                return self.draft.node(NodeKind::Const(*number), ty, value.span);
            }
            Value::Bool(truth) => return self.bool_node(*truth, ty, value.span),
            Value::Untyped(call) => {
                return self.nested(value.span, |this| {
                    this.typed_call(call.callee, &call.arguments, ty, value.span)
                });
            }
            Value::Tensor(operand) => {
                let name = &self.draft.spec.operands[*operand].name;
                format!("read an element with {name}[D.i], or with {name}[None] at any rank")
            }
            Value::Index(_) => {
                "the counter of a loop is index(D.i); a symbol has no value in the body".into()
            }
            Value::Reduction(..) => "a reduction must be the whole right side of an '='".into(),
            _ => "a value is a tensor's element, a scalar, a number, or a function of those".into(),
        };
        Err(self.expected("a value", value).hint(hint).into())
    }

    /// A bool is 0 or 1 of the type beside it. As an `i1` it is a comparison, which every format can write.
    fn bool_node(&mut self, truth: bool, ty: Option<&Type>, at: Span) -> Result<NodeId> {
        if let Some(ty) = ty.filter(|&ty| *ty != Type::Fixed(ElementType::I1)) {
            return self.draft.node(NodeKind::Const(Literal::Int(truth.into())), ty.clone(), at);
        }
        let zero = self.draft.node(NodeKind::Const(Literal::Int(0)), Type::Fixed(ElementType::I64), at)?;
        let comparison = if truth { Function::Eq } else { Function::Ne };
        self.draft.call(Callee::Fixed(comparison), None, vec![zero, zero], at)
    }
}
