//! Gives each value of a body its type in one use.

use super::{attributes::Attributes, op_error};
use crate::{
    diagnostic::{Diagnostic, Error, Result},
    scalar::ElementType,
    spec::{Border, Derivation, Function, Node, NodeKind, OpSpec, Type, meaning},
};

pub(super) const CAST_A_SUBSCRIPT: &str = "round it and cast it, as in 'cast(I64, UnaryFn.floor(x))'";

/// The type of each node of the body, given the element type of each operand.
pub(super) fn bind(
    spec: &OpSpec,
    op: &str,
    elements: &[ElementType],
    attributes: &Attributes,
) -> Result<Vec<ElementType>> {
    check_operands(spec, op, elements)?;
    let located =
        |message, span| op_error(op, message).note("in this part of its definition", spec.place(span));
    let mut types = Vec::with_capacity(spec.body.len());
    // One wrong type spoils everything computed from it, so only the first is reported.
    for node in &spec.body {
        let base = binder(spec, node.ty.base()).map_or(ElementType::Index, |operand| elements[operand]);
        let ty = node_type(node, node.ty.resolve(base), &types, attributes);
        let hint = || advice(node, &types, attributes);
        types.push(ty.map_err(|message| located(message, node.span).hint_if_any(hint()))?);
    }
    for (operand, &element) in spec.operands.iter().zip(elements) {
        if let Some(Border::Constant(literal)) = operand.border
            && literal.of_type(element).is_none()
        {
            return Err(located(format!("cannot represent {literal} in {element}"), operand.span).into());
        }
    }
    for assignment in &spec.assignments {
        let output = spec.accesses[assignment.access].operand;
        let (value, element) = (types[assignment.value], elements[output]);
        let subscripts = assignment.computed.iter().try_for_each(|&node| check_subscript(types[node]));
        subscripts.map_err(|message| located(message, assignment.span).hint(CAST_A_SUBSCRIPT))?;
        if !can_store(value, element) {
            let message =
                format!("cannot store {value} in '{}', which holds {element}", spec.operands[output].name);
            let hint = "convert the value to the output's type, as in 'cast(T, x)'";
            return Err(located(message, assignment.span).hint(hint).into());
        }
    }
    Ok(types)
}

/// A real number may be stored as a complex one.
pub fn can_store(value: ElementType, output: ElementType) -> bool {
    value == output || Derivation::Complex.apply(value) == output
}

/// The first operand that is declared with `ty`.
fn binder(spec: &OpSpec, ty: &Type) -> Option<usize> {
    spec.operands.iter().position(|operand| operand.element == *ty)
}

fn check_operands(spec: &OpSpec, op: &str, elements: &[ElementType]) -> Result<()> {
    let mut faults = Vec::<Diagnostic>::new();
    for (operand, &element) in spec.operands.iter().zip(elements) {
        let name = &operand.name;
        let first = binder(spec, &operand.element).expect("this operand has the type");
        let message = match &operand.element {
            Type::Fixed(fixed) if *fixed != element => {
                format!("expects '{name}' to be of {fixed}, not of {element}")
            }
            Type::Variable(variable) if elements[first] != element => format!(
                "binds the type {variable} to {} for '{}' but to {element} for '{name}'",
                elements[first], spec.operands[first].name
            ),
            _ => continue,
        };
        faults
            .push(op_error(op, message).note(format!("'{name}' is declared here"), spec.place(operand.span)));
    }
    Error::check(faults)
}

/// The type of a node, whose own type is bound to `declared`.
fn node_type(
    node: &Node,
    declared: ElementType,
    types: &[ElementType],
    attributes: &Attributes,
) -> Result<ElementType, String> {
    let arguments: Vec<_> = node.kind.arguments().iter().map(|&argument| types[argument]).collect();
    match &node.kind {
        NodeKind::Const(literal) if literal.of_type(declared).is_none() => {
            Err(format!("cannot represent {literal} in {declared}"))
        }
        NodeKind::Read(..) => arguments.into_iter().try_for_each(check_subscript).map(|()| declared),
        NodeKind::Call(callee, _) => match attributes.function(*callee) {
            cast if cast.is_cast() => check_cast(arguments[0], declared).map(|()| declared),
            function => check_call(function, &arguments),
        },
        NodeKind::Reduce(callee, ..) => check_reduction(attributes.function(*callee), arguments[0]),
        _ => Ok(declared),
    }
}

/// What to write instead of a node that has no type.
fn advice(node: &Node, types: &[ElementType], attributes: &Attributes) -> Option<&'static str> {
    match &node.kind {
        NodeKind::Read(..) => Some(CAST_A_SUBSCRIPT),
        NodeKind::Call(callee, arguments) => match (attributes.function(*callee), &arguments[..]) {
            (Function::Select, &[condition, ..]) if types[condition] != ElementType::I1 => {
                Some("compare it with a value, as in 'x != 0'")
            }
            (_, &[.., first, second]) => meaning::common_type(types[first], types[second])
                .is_none()
                .then_some("convert one of them to the type of the other, as in 'cast(T, x)'"),
            _ => None,
        },
        _ => None,
    }
}

pub fn check_subscript(ty: ElementType) -> Result<(), String> {
    match ty {
        ElementType::Int(..=64) | ElementType::Index => Ok(()),
        _ => Err(format!("cannot use {ty} as a subscript, which must be an integer of up to 64 bits")),
    }
}

/// The type of a reduction, or why it does not take this term.
pub fn check_reduction(function: Function, term: ElementType) -> Result<ElementType, String> {
    let fold = function.extremum().unwrap_or(function);
    if fold.is_reduction() && meaning::of(fold, term.into()).is_some() {
        Ok(meaning::result_type(function, term))
    } else if fold.is_reduction() {
        Err(format!("cannot reduce {term} by '{}'", function.reduction_name()))
    } else {
        Err(format!("cannot use a reduction by '{function}' as a value, since it has no identity"))
    }
}

/// Says why there is no cast between two types.
pub fn check_cast(from: ElementType, to: ElementType) -> Result<(), String> {
    let method = meaning::cast_method(from.into(), to.into(), from.bits().cmp(&to.bits()));
    if from == to || method.is_some() { Ok(()) } else { Err(format!("cannot cast {from} to {to}")) }
}

/// The type of a call that is no cast, or why its function does not take these arguments.
pub fn check_call(function: Function, arguments: &[ElementType]) -> Result<ElementType, String> {
    let values = match arguments {
        [ElementType::I1, branches @ ..] if function == Function::Select => branches,
        [condition, ..] if function == Function::Select => {
            return Err(format!("cannot select by a condition of {condition}; it must be i1"));
        }
        _ => arguments,
    };
    let (first, second) = (values[0], values[values.len() - 1]);
    let common = meaning::common_type(first, second).ok_or_else(|| {
        format!("cannot apply '{function}' to {first} and {second}; they must have one type")
    })?;
    match meaning::of(function, common.into()) {
        Some(_) => Ok(meaning::result_type(function, common)),
        None => Err(format!("cannot apply '{function}' to {common}")),
    }
}
