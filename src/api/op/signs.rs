//! Makes an op mean on unsigned arrays what it means on signed ones.
//!
//! MLIR's integers have no sign, so `cast_signed` would read the `u8` 200 as -56.

use crate::{
    array::DType,
    diagnostic::Result,
    library::Definition,
    scalar::ElementType,
    spec::{Callee, Function, Node, NodeKind, OpSpec, Type},
    verify::Attributes,
};

/// The op with the unsigned form of each function that meets an unsigned value. A function that the
/// caller chose through an attribute stays as it is.
pub fn respect_signs(
    op: &Definition,
    attributes: &Attributes,
    is_chosen: impl Fn(&str) -> bool,
    dtype: impl Fn(&Type) -> DType,
) -> Result<Definition> {
    if !op.body.iter().any(|node| dtype(&node.ty).unsigned) {
        return Ok(op.clone());
    }
    let mut body: Vec<Node> = Vec::new();
    let mut moved = Vec::new();
    for node in &op.body {
        let mut node = node.clone();
        if let NodeKind::Call(callee, arguments) = &mut node.kind {
            let source = dtype(&op.body[arguments[0]].ty);
            arguments.iter_mut().for_each(|argument| *argument = moved[*argument]);
            let chosen =
                matches!(*callee, Callee::Attribute(position) if is_chosen(&op.attributes[position].name));
            match attributes.function(*callee) {
                _ if chosen => {}
                Function::CastSigned
                    if source.unsigned || source.element.is_float() && dtype(&node.ty).unsigned =>
                {
                    *callee = Callee::Fixed(Function::CastUnsigned);
                }
                _ if !source.unsigned => {}
                Function::Div => *callee = Callee::Fixed(Function::DivUnsigned),
                Function::MaxSigned => *callee = Callee::Fixed(Function::MaxUnsigned),
                Function::MinSigned => *callee = Callee::Fixed(Function::MinUnsigned),
                // Order has no unsigned form, so the two sides are compared in a wider type.
                Function::Lt | Function::Le | Function::Gt | Function::Ge => {
                    for argument in arguments {
                        let kind = NodeKind::Call(Callee::Fixed(Function::CastUnsigned), vec![*argument]);
                        let ty = Type::Fixed(ElementType::Int(2 * source.element.bits()));
                        *argument = body.len();
                        body.push(Node { kind, ty, span: node.span });
                    }
                }
                _ => {}
            }
        }
        moved.push(body.len());
        body.push(node);
    }
    let mut spec = OpSpec { body, interfaces: Vec::new(), ..(**op).clone() };
    spec.assignments.iter_mut().for_each(|assignment| assignment.value = moved[assignment.value]);
    Definition::check(spec)
}
