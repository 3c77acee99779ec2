//! Makes an op mean on arrays what it would in NumPy.
//!
//! MLIR's integers have no sign, so `cast_signed` would read the `u8` 200 as -56, and true as -1.

use super::{Body, types::Types};
use crate::{
    array::{DType, Element, Kind, Number},
    diagnostic::{Diagnostic, Result},
    scalar::ElementType,
    spec::{Callee, Function, FunctionKind, Literal, Node, NodeId, NodeKind, Type},
    verify::{AttributeValue, Attributes, Definition, op_error},
};
use itertools::Itertools;

/// An op with the types and the attributes of one call.
pub struct Meaning<'a> {
    pub op: &'a Definition,
    pub types: &'a Types<'a>,
    pub attributes: &'a Attributes,
    /// The attributes as the caller gave them.
    pub given: &'a [(String, AttributeValue)],
}

impl Meaning<'_> {
    /// The op with fixed types, and with the conversions and functions that its arrays call for.
    pub fn definition(&self) -> Result<Definition> {
        let op = self.op;
        let (mut body, mut moved) = (Body::default(), Vec::new());
        for node in &op.body {
            body.span = node.span;
            let arguments = node.kind.arguments().iter().map(|&argument| moved[argument]).collect_vec();
            let value =
                self.node(&mut body, node, &arguments).map_err(|message| self.fault(message, node))?;
            moved.push(value);
        }
        let stored = op.assignments.iter().map(|assignment| {
            let (output, value) = (op.accesses[assignment.access].operand, moved[assignment.value]);
            let is_as_declared = self.types.operand(output) == self.types.of(&op.operands[output].element);
            if is_as_declared { value } else { body.convert(value, self.types.operand(output)) }
        });
        let stored = stored.collect_vec();
        let elements = (0..op.operands.len()).map(|operand| self.types.operand(operand).element);
        Ok(op.instance(elements, body.nodes, stored))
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
            Div if takes_unsigned_form => DivUnsigned,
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

    fn node(&self, body: &mut Body, node: &Node, arguments: &[NodeId]) -> Result<NodeId, String> {
        let dtype = self.types.of(&node.ty);
        match node.kind {
            NodeKind::Read(access) => {
                let read = body.push(node.kind.clone(), self.types.operand(self.op.accesses[access].operand));
                Ok(body.convert(read, dtype))
            }
            NodeKind::Const(literal) if matches!(node.ty, Type::Variable(_)) && !fits(literal, dtype) => {
                Err(format!("cannot represent {literal} in {dtype}"))
            }
            NodeKind::Const(_) | NodeKind::Index(_) => Ok(body.push(node.kind.clone(), dtype)),
            NodeKind::Call(callee, _) => self.call(body, callee, arguments, dtype),
        }
    }

    fn call(
        &self,
        body: &mut Body,
        callee: Callee,
        arguments: &[NodeId],
        to: DType,
    ) -> Result<NodeId, String> {
        use Function::*;
        let (x, last) = (arguments[0], arguments[arguments.len() - 1]);
        let (from, other) = (body.dtype(x), body.dtype(last));
        let function = self.function(callee, from);
        let is_whole = from.kind() <= Kind::Integer;
        let signs_differ = from.element == other.element && from.unsigned != other.unsigned;
        Ok(match function {
            CastSigned if !self.has_chosen_sign(callee) => body.convert(x, to),
            CastSigned | CastUnsigned => body.cast(function, x, to),
            Select => {
                let condition = body.convert(x, bool::DTYPE);
                body.call(Select, &[condition, arguments[1], last], to)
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
            Ceil | Floor | Round if is_whole => x,
            Abs if from.unsigned || from.kind() == Kind::Bool => x,
            Abs if is_whole => {
                let negated = body.call(Neg, &[x], to);
                body.call(MaxSigned, &[x, negated], to)
            }
            Negf if matches!(from.kind(), Kind::Integer | Kind::Complex) => body.call(Neg, &[x], to),
            Square => body.call(Mul, &[x, x], to),
            _ => body.call(function, arguments, to),
        })
    }

    fn fault(&self, message: String, node: &Node) -> Diagnostic {
        op_error(&self.op.name, message).note("in this part of its definition", self.op.place(node.span))
    }
}

/// MLIR takes an integer that fits with either sign. Floats are rounded.
fn fits(literal: Literal, dtype: DType) -> bool {
    match literal.of_type(dtype.element) {
        Some(Literal::Int(value)) => Number::Int(value.into()).fits(dtype),
        other => other.is_some(),
    }
}
