//! How wide the floats are that integers become, in an op that calls a function such as `exp`.

use super::types::Types;
use crate::spec::{FunctionKind, OpSpec, Type};
use rustc_hash::FxHashSet;

/// What a value is in NumPy, if the arrays hold integers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Value {
    Number,
    Element,
    Float,
}

/// The type variables whose integers need `f64`. NumPy takes the narrowest float only for the elements of an
/// array. Its counters, sums, quotients and functions of plain numbers have 64 bits.
pub fn in_double<'a>(op: &'a OpSpec, types: &Types) -> FxHashSet<&'a Type> {
    let (mut variables, mut values) = (FxHashSet::default(), Vec::new());
    for node in &op.body {
        let arguments = node.kind.arguments();
        let met = arguments.iter().map(|&argument| values[argument]).max().unwrap_or(Value::Number);
        let (value, is_double) = match (node.kind.access(), types.function(node)) {
            (Some(access), _) if types.array(op.accesses[access].operand).is_some() => {
                (Value::Element, false)
            }
            (Some(_), _) | (_, None) => (Value::Number, false),
            (_, Some(function)) if function.is_transcendental() => (Value::Float, met == Value::Number),
            (_, Some(function)) => match function.kind() {
                FunctionKind::Type => (met, op.body[arguments[0]].ty == Type::INDEX),
                FunctionKind::Binary => (met, met != Value::Float),
                _ => (met, false),
            },
        };
        variables.extend(is_double.then(|| node.ty.base()));
        values.push(value);
    }
    variables
}
