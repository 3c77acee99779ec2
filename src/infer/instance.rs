//! Makes an op mean on arrays what it would in NumPy.
//!
//! MLIR's integers have no sign, so `cast_signed` would read the `u8` 200 as -56, and true as -1.

use super::{BodyBuilder, booleans, types::Types};
use crate::{
    array::{DType, Element, Kind, Number},
    diagnostic::{Diagnostic, Result, Span},
    scalar::ElementType,
    spec::{Assignment, Border, Callee, Function, FunctionKind, Literal, NodeId, NodeKind, Type, meaning},
    verify::{self, AttributeValue, Attributes, Definition, op_error},
};
use itertools::Itertools;

/// An op with the types and the attributes of one call.
pub struct Instance<'a> {
    pub op: &'a Definition,
    pub types: &'a Types<'a>,
    pub attributes: &'a Attributes,
    /// The attributes as the caller gave them.
    pub given: &'a [(String, AttributeValue)],
}

impl Instance<'_> {
    /// The op with fixed types, and with the conversions and functions that its arrays call for.
    pub fn definition(&self) -> Result<Definition> {
        let op = self.op;
        let (mut body, mut moved) = (BodyBuilder::default(), Vec::new());
        for (position, node) in op.body.iter().enumerate() {
            body.span = node.span;
            self.check_sum(position)?;
            let arguments = node.kind.arguments().iter().map(|&argument| moved[argument]).collect_vec();
            let value = self
                .node(&mut body, position, arguments)
                .map_err(|message| self.fault(message, node.span))?;
            moved.push(value);
        }
        self.check_borders()?;
        let assignments = op.assignments.iter().map(|assignment| {
            body.span = assignment.span;
            let computed =
                assignment.computed.iter().map(|&node| subscript(&mut body, moved[node])).collect();
            let value = self.stored(&mut body, moved[assignment.value], assignment);
            Assignment { computed, value, ..*assignment }
        });
        let assignments = assignments.collect_vec();
        let elements = (0..op.operands.len()).map(|operand| self.types.operand(operand).element);
        Ok(op.instance(elements, body.nodes, assignments))
    }

    fn stored(&self, body: &mut BodyBuilder, value: NodeId, assignment: &Assignment) -> NodeId {
        // Under a cast it would be another search, over all the terms.
        if self.op.searches_groups(assignment) {
            return value;
        }
        let output = self.op.accesses[assignment.access].operand;
        let dtype = self.types.operand(output);
        let is_a_position = body.dtype(value).element == ElementType::Index && dtype.kind() == Kind::Integer;
        let is_a_truth = body.dtype(value).kind() == Kind::Bool;
        let is_a_count = self.types.widened(assignment.value).is_some_and(|it| it.kind() == Kind::Integer);
        let converts = is_a_position || is_a_truth || is_a_count || dtype != self.types.element(output);
        if converts { body.convert(value, dtype) } else { value }
    }

    /// Refuses to add 0 or 1 to a boolean input. That is "or" by the op's types, and a count in NumPy.
    fn check_sum(&self, position: NodeId) -> Result<(), Diagnostic> {
        let (op, node) = (self.op, &self.op.body[position]);
        let arguments = || node.kind.arguments().iter().map(|&argument| &op.body[argument]);
        if self.types.function(node) == Some(Function::Add)
            && self.types.widened(position).unwrap_or(self.types.of(&node.ty)).kind() == Kind::Bool
            && arguments().any(|argument| booleans::variable_literal(argument).is_some())
            && !arguments()
                .any(|argument| argument.kind.access().is_some_and(|access| op.accesses_output(access)))
        {
            let error = self
                .fault("adds a number to a boolean, which could be a count or an \"or\"".into(), node.span);
            return Err(
                error.hint("to count, write sum([a, b]), or set an integer type with --type or dtype=; for \"or\", write a | b")
            );
        }
        Ok(())
    }

    fn check_borders(&self) -> Result<(), Diagnostic> {
        for (position, operand) in self.op.operands.iter().enumerate() {
            let dtype = self.types.operand(position);
            if let Some(Border::Constant(literal)) = operand.border
                && matches!(operand.element, Type::Variable(_))
                && !fits(literal, dtype)
            {
                return Err(self.fault(format!("cannot represent {literal} in {dtype}"), operand.span));
            }
        }
        Ok(())
    }

    /// The function that `callee` stands for on values of type `dtype`.
    pub fn function(&self, callee: Callee, dtype: DType) -> Function {
        use Function::*;
        let takes_unsigned_form = dtype.unsigned && !self.has_chosen_sign(callee);
        match self.attributes.function(callee) {
            MaxSigned | MaxUnsigned if dtype.kind() == Kind::Bool => Add,
            MinSigned | MinUnsigned if dtype.kind() == Kind::Bool => Mul,
            MaxSigned if takes_unsigned_form => MaxUnsigned,
            MinSigned if takes_unsigned_form => MinUnsigned,
            Div | FloorDiv if takes_unsigned_form => DivUnsigned,
            Mod if takes_unsigned_form => ModUnsigned,
            RightShift if takes_unsigned_form => RightShiftUnsigned,
            Argmin if takes_unsigned_form => ArgminUnsigned,
            Argmax if takes_unsigned_form => ArgmaxUnsigned,
            // To MLIR, true is -1.
            Argmin if dtype.kind() == Kind::Bool => Argmax,
            Argmax if dtype.kind() == Kind::Bool => Argmin,
            function => function,
        }
    }

    /// Whether the caller picked a function by a name that says it is signed.
    fn has_chosen_sign(&self, callee: Callee) -> bool {
        let Callee::Attribute(position) = callee else { return false };
        self.given.iter().any(|(name, value)| {
            *name == self.op.attributes[position].name
                && matches!(value, AttributeValue::Text(function) if function.ends_with("_signed"))
        })
    }

    fn node(
        &self,
        body: &mut BodyBuilder,
        position: NodeId,
        mut arguments: Vec<NodeId>,
    ) -> Result<NodeId, String> {
        let (node, widened) = (&self.op.body[position], self.types.widened(position));
        let dtype = widened.unwrap_or_else(|| self.types.of(&node.ty));
        if widened.is_some() {
            let conditions = self.types.function(node).map_or(0, Function::conditions);
            for argument in &mut arguments[conditions..] {
                *argument = match body.nodes[*argument].kind {
                    NodeKind::Const(literal) => constant(body, literal, dtype)?,
                    _ => body.convert(*argument, dtype),
                };
            }
        }
        match node.kind {
            NodeKind::Read(access, _) => {
                let operand = self.op.accesses[access].operand;
                let computed = arguments.iter().map(|&argument| subscript(body, argument)).collect();
                let read = body.push(NodeKind::Read(access, computed), self.types.operand(operand));
                Ok(body.convert(read, self.types.element(operand)))
            }
            NodeKind::Const(literal) if !matches!(node.ty, Type::Fixed(_)) => constant(body, literal, dtype),
            NodeKind::Const(_) | NodeKind::Index(_) | NodeKind::Symbol(_) => {
                Ok(body.push(node.kind.clone(), dtype))
            }
            NodeKind::Call(callee, _) if self.attributes.function(callee).is_cast() => {
                Ok(self.cast(body, callee, arguments[0], dtype))
            }
            NodeKind::Call(callee, _) => self.call(body, callee, arguments),
            NodeKind::Reduce(callee, ref loops, _) => {
                let from = body.dtype(arguments[0]);
                let function = self.function(callee, from);
                let kind = NodeKind::Reduce(Callee::Fixed(function), loops.clone(), arguments[0]);
                Ok(body.push(kind, result_type(function, from)))
            }
        }
    }

    fn cast(&self, body: &mut BodyBuilder, callee: Callee, value: NodeId, to: DType) -> NodeId {
        match self.attributes.function(callee) {
            // The sign of the cast says which sizes fit.
            _ if to.unsigned && matches!(body.nodes[value].kind, NodeKind::Symbol(_)) => {
                body.cast(Function::CastUnsigned, value, to)
            }
            Function::CastSigned if !self.has_chosen_sign(callee) => body.convert(value, to),
            cast => body.cast(cast, value, to),
        }
    }

    fn call(
        &self,
        body: &mut BodyBuilder,
        callee: Callee,
        mut arguments: Vec<NodeId>,
    ) -> Result<NodeId, String> {
        use Function::*;
        let alike = &mut arguments[self.attributes.function(callee).conditions()..];
        meet(body, alike);
        let (x, last) = (alike[0], alike[alike.len() - 1]);
        let (from, other) = (body.dtype(x), body.dtype(last));
        let function = self.function(callee, from);
        let to = result_type(function, if other.kind() == Kind::Complex { other } else { from });
        let is_whole = from.kind() <= Kind::Integer;
        let signs_differ = from.element == other.element && from.unsigned != other.unsigned;
        Ok(match function {
            Select => {
                let condition = body.convert(arguments[0], bool::DTYPE);
                body.call(Select, &[condition, x, last], to)
            }
            // Order has no unsigned form, so the two sides are compared in a wider type.
            _ if signs_differ && function.kind() == FunctionKind::Comparison
                || from.unsigned && from == other && matches!(function, Lt | Le | Gt | Ge) =>
            {
                let wide = ElementType::Int(2 * from.element.bits()).into();
                let sides = [x, last].map(|side| body.convert(side, wide));
                body.call(function, &sides, to)
            }
            _ if signs_differ && function != self.function(callee, other) => {
                let name = self.attributes.function(callee);
                return Err(format!("cannot apply '{name}' to {from} and {other}; they must have one type"));
            }
            // MLIR has these for floats alone.
            Ceil | Floor | Round | Trunc if is_whole => x,
            Abs if from.unsigned || from.kind() == Kind::Bool => x,
            Abs if is_whole => {
                let negated = body.call(Neg, &[x], to);
                body.call(MaxSigned, &[x, negated], to)
            }
            Negf if matches!(from.kind(), Kind::Integer | Kind::Complex) => body.call(Neg, &[x], to),
            Square => body.call(Mul, &[x, x], to),
            Sign if from.unsigned => {
                let one = body.push(NodeKind::Const(Literal::Int(1)), from);
                body.call(MinUnsigned, &[x, one], to)
            }
            Pow if from.kind() != Kind::Real
                && body.nodes[last].kind == NodeKind::Const(Literal::Int(2))
                && from == other =>
            {
                body.call(Mul, &[x, x], to)
            }
            // An exponent whose top bit is set would count as negative.
            Pow if other.unsigned
                && from == other
                && !matches!(body.nodes[last].kind, NodeKind::Const(Literal::Int(..128))) =>
            {
                let wide = ElementType::Int(2 * from.element.bits()).into();
                let sides = [x, last].map(|side| body.convert(side, wide));
                let power = body.call(Pow, &sides, wide);
                body.convert(power, to)
            }
            _ => body.call(function, &arguments, to),
        })
    }

    fn fault(&self, message: String, span: Span) -> Diagnostic {
        op_error(&self.op.name, message).note("in this part of its definition", self.op.place(span))
    }
}

/// Converts an integer beside an `index` to one, by its own sign.
fn meet(body: &mut BodyBuilder, values: &mut [NodeId]) {
    if values.iter().any(|&value| body.dtype(value).element == ElementType::Index) {
        values.iter_mut().for_each(|value| *value = subscript(body, *value));
    }
}

pub fn result_type(function: Function, from: DType) -> DType {
    let keeps_sign = !matches!(function.kind(), FunctionKind::Comparison | FunctionKind::Search);
    DType { element: meaning::result_type(function, from.element), unsigned: from.unsigned && keeps_sign }
}

/// An integer as an `index`. Anything else is left for the verifier to refuse.
fn subscript(body: &mut BodyBuilder, value: NodeId) -> NodeId {
    match verify::check_subscript(body.dtype(value).element) {
        Ok(()) => body.convert(value, ElementType::Index.into()),
        Err(_) => value,
    }
}

fn constant(body: &mut BodyBuilder, literal: Literal, dtype: DType) -> Result<NodeId, String> {
    let node = fits(literal, dtype).then(|| body.push(NodeKind::Const(literal), dtype));
    node.ok_or_else(|| format!("cannot represent {literal} in {dtype}"))
}

/// MLIR takes an integer that fits with either sign. Floats are rounded.
fn fits(literal: Literal, dtype: DType) -> bool {
    match literal.of_type(dtype.element) {
        Some(Literal::Int(value)) => Number::Int(value.into()).fits(dtype),
        other => other.is_some(),
    }
}
