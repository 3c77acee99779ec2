//! Values as nodes of the body. Literals, dimensions and symbols take the type beside them.

use super::{
    evaluate::Evaluator,
    value::{Located, Untyped, Value},
};
use crate::{
    affine::{BinaryOp, Expr},
    diagnostic::{Result, Span},
    scalar::ElementType,
    spec::{Callee, Derivation, Function, FunctionKind, Literal, NodeId, NodeKind, Type},
};
use itertools::Itertools;
use std::rc::Rc;

const INDEX: Type = Type::Fixed(ElementType::Index);

impl<'a> Evaluator<'a> {
    /// Calls a function that is not a cast.
    pub fn apply(&mut self, callee: Callee, arguments: Vec<Located<'a>>, at: Span) -> Result<Value<'a>> {
        self.draft.check_arity(callee, arguments.len(), at)?;
        let arguments: Vec<_> = arguments.into_iter().map(|argument| self.settled(argument)).try_collect()?;
        let function = self.draft.spec.function(callee);
        let alike = &arguments[usize::from(function.kind() == FunctionKind::Ternary)..];
        let ty = alike.iter().find_map(|argument| match argument.value {
            Value::Scalar(node) => Some(self.draft.type_of(node).clone()),
            _ => None,
        });
        let any = |test: fn(&Value<'a>) -> bool| alike.iter().any(|argument| test(&argument.value));
        let ty = ty.or(any(|value| matches!(value, Value::Bool(_))).then_some(Type::Fixed(ElementType::I1)));
        if !any(|value| !value.is_bare()) && function.kind() != FunctionKind::Comparison {
            let rounds =
                matches!(function, Function::Floor | Function::Ceil | Function::Round | Function::Trunc);
            let is_fractional = rounds || function.is_transcendental() || any(Value::is_fractional);
            let has_index = any(Value::has_index);
            return Ok(Value::Untyped(Rc::new(Untyped { callee, arguments, is_fractional, has_index })));
        }
        self.typed_call(callee, &arguments, ty.as_ref(), at).map(Value::Scalar)
    }

    /// A reduction that has a type as a plain value, which no longer folds into an output. Anything else as it is.
    pub fn settled(&mut self, value: Located<'a>) -> Result<Located<'a>> {
        match value.value {
            Value::Reduction(..) if !value.value.is_bare() => {
                Ok(Located { value: Value::Scalar(self.scalar(&value, None)?), ..value })
            }
            _ => Ok(value),
        }
    }

    /// `ReduceFn.f[dims](term)`
    pub fn reduction(
        &mut self,
        callee: Callee,
        dims: Rc<[(usize, Span)]>,
        term: Located<'a>,
    ) -> Result<Value<'a>> {
        let term = match term.value {
            Value::Reduction(..) => Located { value: Value::Scalar(self.scalar(&term, None)?), ..term },
            _ => term,
        };
        Ok(Value::Reduction(callee, dims, Rc::new(term)))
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
        let float = alike.iter().any(|argument| argument.value.is_fractional()).then(|| Type::named("F64"));
        let condition = condition.iter().map(|condition| (condition, None));
        let all = condition.chain(alike.iter().map(|argument| (argument, ty.or(float.as_ref()))));
        let nodes = all.map(|(argument, ty)| self.scalar(argument, ty)).try_collect()?;
        self.draft.call(callee, None, nodes, at)
    }

    /// The node for a value. A bare one takes the type `ty`, or else that of `const` or `index`.
    pub fn scalar(&mut self, value: &Located<'a>, ty: Option<&Type>) -> Result<NodeId> {
        let at = value.span;
        let hint = match &value.value {
            Value::Scalar(node) => return Ok(*node),
            Value::Number(number) => return self.constant(*number, ty, at),
            Value::Bool(truth) => return self.bool_node(*truth, ty, at),
            Value::Untyped(call) => {
                let beside =
                    ty.map(|ty| if call.has_index { ty.derive(Derivation::Real) } else { ty.clone() });
                let ty = beside.or_else(|| call.is_fractional.then(|| Type::named("F64")));
                return self
                    .nested(at, |this| this.typed_call(call.callee, &call.arguments, ty.as_ref(), at));
            }
            Value::Index(_) => {
                let (index, ty) = (
                    self.index(value)?,
                    ty.filter(|&ty| *ty != Type::Fixed(ElementType::I1)).unwrap_or(&INDEX),
                );
                // A narrow integer beside a dimension is widened, so that their sum can be a subscript.
                let ty = ty.derive(if index.has_dims() { Derivation::Wide } else { Derivation::Real });
                return self.index_as(&index, &ty, at);
            }
            Value::Reduction(callee, dims, term) => {
                let term = self.scalar(term, ty.filter(|_| !callee.is_search()))?;
                dims.iter().for_each(|&(dim, at)| self.draft.reduce(dim, at));
                return self.draft.reduction(*callee, dims.iter().map(|&(dim, _)| dim).collect(), term, at);
            }
            Value::Tensor(operand) => {
                let name = &self.draft.spec.operands[*operand].name;
                format!("read an element with {name}[D.i], or with {name}[None] at any rank")
            }
            _ => "a value is a tensor's element, a scalar, a number, or a function of those".into(),
        };
        Err(self.expected("a value", value).hint(hint).into())
    }

    fn constant(&mut self, number: Literal, beside: Option<&Type>, at: Span) -> Result<NodeId> {
        let ty = match (beside, number) {
            (Some(ty), Literal::Complex(..)) => ty.derive(Derivation::Complex),
            (Some(ty), _) => ty.clone(),
            (None, _) => Type::Fixed(number.natural_type()),
        };
        self.draft.node(NodeKind::Const(number), ty, at)
    }

    pub fn cast_to(&mut self, node: NodeId, ty: &Type, at: Span) -> Result<NodeId> {
        if self.draft.type_of(node) == ty {
            return Ok(node);
        }
        self.draft.call(Callee::Fixed(Function::CastSigned), Some(ty.clone()), vec![node], at)
    }

    /// An index expression as a value of `ty`, in which `/` is the division of that type.
    fn index_as(&mut self, index: &Expr, ty: &Type, at: Span) -> Result<NodeId> {
        let divides = index.walk().any(|part| matches!(part, Expr::Binary(BinaryOp::CeilDiv, ..)));
        match index {
            Expr::Const(value) => self.constant(Literal::Int(*value), Some(ty), at),
            Expr::Binary(op, lhs, rhs) if divides => {
                let sides = vec![self.index_as(lhs, ty, at)?, self.index_as(rhs, ty, at)?];
                self.draft.call(Callee::Fixed(function_of(*op)), None, sides, at)
            }
            _ => self.index_node(index, at).and_then(|node| self.cast_to(node, ty, at)),
        }
    }

    /// An index expression as a value of type `index`, with the meaning that it has as a subscript.
    pub fn index_node(&mut self, index: &Expr, at: Span) -> Result<NodeId> {
        let (function, lhs, rhs) = match index {
            Expr::Dim(dim) => return self.draft.loop_counter(*dim, at),
            Expr::Symbol(symbol) => return self.draft.node(NodeKind::Symbol(*symbol), INDEX, at),
            Expr::Const(value) => return self.constant(Literal::Int(*value), Some(&INDEX), at),
            Expr::Binary(op, lhs, rhs) => match (op, &**rhs) {
                (BinaryOp::Add, &Expr::Const(value @ -0x7fff_ffff_ffff_ffff..0)) => {
                    (Function::Sub, lhs, Expr::Const(-value))
                }
                (BinaryOp::Add, Expr::Binary(BinaryOp::Mul, part, factor)) if **factor == Expr::Const(-1) => {
                    (Function::Sub, lhs, Expr::clone(part))
                }
                _ => (function_of(*op), lhs, Expr::clone(rhs)),
            },
        };
        let (lhs, rhs) = (self.index_node(lhs, at)?, self.index_node(&rhs, at)?);
        let mut call = |function, arguments| self.draft.call(Callee::Fixed(function), None, arguments, at);
        if function != Function::Div {
            return call(function, vec![lhs, rhs]);
        }
        let negated = call(Function::Neg, vec![lhs])?;
        let quotient = call(Function::FloorDiv, vec![negated, rhs])?;
        call(Function::Neg, vec![quotient])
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

fn function_of(op: BinaryOp) -> Function {
    match op {
        BinaryOp::Add => Function::Add,
        BinaryOp::Mul => Function::Mul,
        BinaryOp::Mod => Function::Mod,
        BinaryOp::FloorDiv => Function::FloorDiv,
        BinaryOp::CeilDiv => Function::Div,
    }
}
