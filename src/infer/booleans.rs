//! Where a type variable stands for booleans, the values that NumPy would make numbers.
//!
//! A boolean beside a number becomes one. A sum of booleans counts them if it is a reduction, or if it is
//! Python's `sum`.

use super::types::{Origin, Typed, Types};
use crate::{
    array::{DType, Element, Kind},
    scalar::ElementType,
    spec::{Derivation, Function, Literal, Node, NodeKind, OpSpec, Type, meaning},
};

/// For each node, the numeric type that it works in, if its definition has it work on a boolean. That is the
/// type of its value too, unless it compares.
pub fn widen(op: &OpSpec, types: &Types) -> Vec<Option<DType>> {
    let (mut widened, mut values) = (Vec::new(), Vec::<Typed>::new());
    let is_boolean = |node: &Node| types.of(&node.ty).kind() == Kind::Bool;
    let number = |element: ElementType| Typed { dtype: element.into(), origin: Origin::Number };
    for node in &op.body {
        let function = types.function(node);
        let alike = &node.kind.arguments()[function.map_or(0, Function::conditions)..];
        let literals = || alike.iter().filter_map(|&it| variable_literal(&op.body[it]));
        let met = alike.iter().map(|&argument| values[argument]).reduce(Typed::promote);
        let count = met.map(|met| Typed { dtype: i64::DTYPE, ..met });
        let wide = match (&node.kind, function, met) {
            (NodeKind::Const(_), ..) => variable_literal(node)
                .filter(|&literal| is_boolean(node) && !is_truth(literal))
                .map(|literal| number(literal.natural_type())),
            // A size beside a boolean.
            (_, Some(cast), Some(met)) if cast.is_cast() => {
                let is_size = met.dtype.element == ElementType::Index
                    && matches!(node.ty, Type::Derived(Derivation::Real, _));
                (is_size && is_boolean(node)).then(|| number(ElementType::I64))
            }
            _ if !alike.iter().any(|&argument| is_boolean(&op.body[argument])) => None,
            (_, Some(_), _) if alike.iter().any(|&it| values[it].dtype.element == ElementType::Index) => {
                Some(Typed { dtype: ElementType::Index.into(), origin: Origin::Array })
            }
            (_, Some(_), Some(met)) if met.dtype.kind() != Kind::Bool => Some(met),
            (NodeKind::Reduce(..), Some(Function::Add), _) => count,
            (_, Some(Function::Add), _) if alike.iter().any(|&it| starts_count(op, types, &op.body[it])) => {
                count
            }
            (NodeKind::Call(..), Some(function), _) if literals().next().is_some() => {
                count.filter(|_| meaning::of(function, ElementType::I1.into()).is_none())
            }
            _ => None,
        };
        let origin = if node.kind.arguments().is_empty() && node.kind.access().is_none() {
            Origin::Number
        } else {
            Origin::Array
        };
        let declared = Typed { dtype: types.of(&node.ty), origin };
        let value = wide.map(|wide| match function {
            Some(function) => Typed { dtype: super::instance::result_type(function, wide.dtype), ..wide },
            None => wide,
        });
        values.push(value.unwrap_or(declared));
        widened.push(wide.map(|wide| wide.dtype));
    }
    widened
}

/// YAML has no literal without a type, so there the start of a count is a cast.
fn starts_count(op: &OpSpec, types: &Types, node: &Node) -> bool {
    match types.function(node) {
        Some(cast) if cast.is_cast() => {
            matches!(op.body[node.kind.arguments()[0]].kind, NodeKind::Const(literal) if literal == Literal::START_OF_COUNT)
        }
        _ => variable_literal(node) == Some(Literal::START_OF_COUNT),
    }
}

/// A literal that has no type but the one beside it.
pub fn variable_literal(node: &Node) -> Option<Literal> {
    match (&node.kind, &node.ty) {
        (NodeKind::Const(literal), Type::Variable(_) | Type::Derived(..)) => Some(*literal),
        _ => None,
    }
}

fn is_truth(literal: Literal) -> bool {
    matches!(literal.of_type(ElementType::I1), Some(Literal::Int(0 | 1)))
}
