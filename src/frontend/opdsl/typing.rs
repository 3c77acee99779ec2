//! Values as nodes of the body. Literals, dimensions and symbols take the type beside them.

use super::{
    evaluator::Evaluator,
    value::{AsTruth, Located, Untyped, Value},
};
use crate::{
    affine::{BinaryOp, Expr},
    diagnostic::{Result, Span},
    scalar::ElementType,
    spec::{Callee, Derivation, Function, FunctionKind, Literal, NodeId, NodeKind, Type},
};
use itertools::Itertools;
use std::rc::Rc;

impl<'a> Evaluator<'a> {
    /// Calls a function that is not a cast.
    pub fn apply(&mut self, callee: Callee, arguments: Vec<Located<'a>>, at: Span) -> Result<Value<'a>> {
        self.draft.check_arity(callee, arguments.len(), at)?;
        let arguments: Vec<_> = arguments.into_iter().map(|argument| self.settled(argument)).try_collect()?;
        let function = self.draft.spec.function(callee);
        let alike = function.alike(&arguments);
        let ty = alike.iter().find_map(|argument| match argument.value {
            Value::Scalar(node) => Some(self.draft.type_of(node).clone()).filter(|ty| *ty != Type::TRUTH),
            _ => None,
        });
        let any = |test: fn(&Value<'a>) -> bool| alike.iter().any(|argument| test(&argument.value));
        let has_truth = alike.iter().any(|argument| self.has_truth(&argument.value));
        let are_truths = alike.iter().all(|argument| self.is_truth(&argument.value));
        let are_bare = alike.iter().all(|it| it.value.is_bare() || self.is_truth(&it.value)) && !are_truths;
        let compares = function.kind() == FunctionKind::Comparison;
        if are_bare && !compares {
            let rounds =
                matches!(function, Function::Floor | Function::Ceil | Function::Round | Function::Trunc);
            let is_fractional = rounds
                || function.is_transcendental()
                || any(Value::is_fractional)
                || has_truth && function == Function::Div;
            let (has_index, as_truth) = (any(Value::has_index), self.call_as_truth(function, alike));
            let call = Untyped { callee, arguments, is_fractional, has_index, has_truth, as_truth };
            return Ok(Value::Untyped(Rc::new(call)));
        }
        let in_truths = are_truths || are_bare && has_truth && self.compares_truths(function, alike, at)?;
        self.typed_call(callee, &arguments, ty.or(in_truths.then_some(Type::TRUTH)).as_ref(), at)
            .map(Value::Scalar)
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
            Value::Reduction(..) if self.has_truth(&term.value) => self.counted(term),
            Value::Reduction(..) => Located { value: Value::Scalar(self.scalar(&term, None)?), ..term },
            _ => term,
        };
        let term = if callee == Callee::Fixed(Function::Add) { self.counted(term) } else { term };
        Ok(Value::Reduction(callee, dims, Rc::new(term)))
    }

    fn typed_call(
        &mut self,
        callee: Callee,
        arguments: &[Located<'a>],
        ty: Option<&Type>,
        at: Span,
    ) -> Result<NodeId> {
        let function = self.draft.spec.function(callee);
        let (condition, alike) = arguments.split_at(function.conditions());
        let float = alike.iter().any(|argument| argument.value.is_fractional()).then(|| Type::named("F64"));
        let count = alike.iter().any(|argument| self.has_truth(&argument.value)).then(|| Type::named("I64"));
        let ty = ty.cloned().or(float).or(count);
        let mut nodes = Vec::new();
        for condition in condition {
            let is_truth =
                self.has_truth(&condition.value) && self.as_truth(&condition.value) != AsTruth::Invalid;
            nodes.push(self.scalar(condition, is_truth.then_some(&Type::TRUTH))?);
        }
        for argument in alike {
            // A count must not wrap around because it is compared with a narrow integer.
            let is_count = matches!(argument.value, Value::Reduction(..)) && self.has_truth(&argument.value);
            let wide = ty.as_ref().filter(|_| is_count && function.kind() == FunctionKind::Comparison);
            let wide = wide.map(|ty| ty.derive(Derivation::Wide));
            nodes.push(self.promoted(argument, wide.as_ref().or(ty.as_ref()))?);
        }
        // The only cast that has no type of its own is that of a term of a count.
        if function.is_cast() { Ok(nodes[0]) } else { self.draft.call(callee, None, nodes, at) }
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
                let ty = match (beside, call.as_truth) {
                    (None, AsTruth::Zero | AsTruth::Same) if call.has_truth => Some(Type::TRUTH),
                    (None, AsTruth::Differs) if call.has_truth => return Err(self.count_or_truth(at).into()),
                    (None, _)
                        if call.callee == Callee::Fixed(Function::CastUnsigned) && !call.is_fractional =>
                    {
                        Some(Type::named("I64"))
                    }
                    (beside, _) => beside.or_else(|| call.is_fractional.then(|| Type::named("F64"))),
                };
                return self
                    .nested(at, |this| this.typed_call(call.callee, &call.arguments, ty.as_ref(), at));
            }
            Value::Index(_) => {
                let (index, ty) =
                    (self.index(value)?, ty.filter(|&ty| *ty != Type::TRUTH).unwrap_or(&Type::INDEX));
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
                self.draft.call(Callee::Fixed(Function::from(*op)), None, sides, at)
            }
            _ => self.draft.index_node(index, at).and_then(|node| self.cast_to(node, ty, at)),
        }
    }

    /// A bool is 0 or 1 of the type beside it. As an `i1` it is a comparison, which every format can write.
    fn bool_node(&mut self, truth: bool, ty: Option<&Type>, at: Span) -> Result<NodeId> {
        if let Some(ty) = ty.filter(|&ty| *ty != Type::TRUTH) {
            return self.draft.node(NodeKind::Const(Literal::Int(truth.into())), ty.clone(), at);
        }
        let zero = self.draft.node(NodeKind::Const(Literal::Int(0)), Type::Fixed(ElementType::I64), at)?;
        let comparison = if truth { Function::Eq } else { Function::Ne };
        self.draft.call(Callee::Fixed(comparison), None, vec![zero, zero], at)
    }
}
