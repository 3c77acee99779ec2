//! Gives each value of a body its type in one use.

use super::{attributes::Attributes, op_error};
use crate::{
    diagnostic::{Diagnostic, Error, Result},
    scalar::ElementType,
    spec::{Function, FunctionKind, Node, NodeKind, OpSpec, Type, meaning},
};

/// The type of each node of the body, given the element type of each operand.
pub(super) fn bind(
    spec: &OpSpec,
    op: &str,
    elements: &[ElementType],
    attributes: &Attributes,
) -> Result<Vec<ElementType>> {
    check_operands(spec, op, elements)?;
    let resolve = |ty: &Type| match ty {
        Type::Fixed(element) => *element,
        Type::Variable(_) => elements[binder(spec, ty).expect("a definition binds each of its variables")],
    };
    let types: Vec<_> = spec.body.iter().map(|node| resolve(&node.ty)).collect();
    let located =
        |message, span| op_error(op, message).note("in this part of its definition", spec.place(span));
    // One wrong type spoils everything computed from it, so only the first is reported.
    for (node, &ty) in spec.body.iter().zip(&types) {
        check_node(node, ty, &types, attributes).map_err(|message| located(message, node.span))?;
    }
    for assignment in &spec.assignments {
        let output = spec.accesses[assignment.access].operand;
        let (value, element) = (types[assignment.value], elements[output]);
        if value != element {
            let message =
                format!("cannot store {value} in '{}', which holds {element}", spec.operands[output].name);
            return Err(located(message, assignment.span).into());
        }
    }
    Ok(types)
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

fn check_node(
    node: &Node,
    ty: ElementType,
    types: &[ElementType],
    attributes: &Attributes,
) -> Result<(), String> {
    match &node.kind {
        NodeKind::Const(literal) if literal.of_type(ty).is_none() => {
            Err(format!("cannot represent {literal} in {ty}"))
        }
        NodeKind::Call(callee, arguments) => {
            let arguments: Vec<_> = arguments.iter().map(|&argument| types[argument]).collect();
            match attributes.function(*callee) {
                function if function.kind() == FunctionKind::Type => check_cast(arguments[0], ty),
                function => check_call(function, &arguments),
            }
        }
        _ => Ok(()),
    }
}

/// Says why there is no cast between two types.
pub fn check_cast(from: ElementType, to: ElementType) -> Result<(), String> {
    let method = meaning::cast_method(from.into(), to.into(), from.bits().cmp(&to.bits()));
    if from == to || method.is_some() { Ok(()) } else { Err(format!("cannot cast {from} to {to}")) }
}

/// Says why a function that is no cast does not take these arguments.
pub fn check_call(function: Function, arguments: &[ElementType]) -> Result<(), String> {
    let values = match arguments {
        [ElementType::I1, branches @ ..] if function == Function::Select => branches,
        [condition, ..] if function == Function::Select => {
            return Err(format!("cannot select by a condition of {condition}; it must be i1"));
        }
        _ => arguments,
    };
    match values {
        [first, second] if first != second => {
            Err(format!("cannot apply '{function}' to {first} and {second}; they must have one type"))
        }
        [ty, ..] if meaning::instruction(function, (*ty).into()).is_none() => {
            Err(format!("cannot apply '{function}' to {ty}"))
        }
        _ => Ok(()),
    }
}
