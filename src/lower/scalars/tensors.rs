//! Arithmetic on whole tensors, as generics that hold the same op on scalars.

use super::is_arithmetic;
use crate::{
    diagnostic::Result,
    lower::{
        arrays,
        flow::is_tensor,
        lowering::{self, Lowering},
        shapes,
    },
    mlir::{
        builder::{Builder, Op, results},
        edit,
        generic::{self, Loops},
        ir, types,
    },
};
use itertools::Itertools;
use melior::ir::ValueLike;

pub fn to_generics(lowering: &Lowering) -> Result<()> {
    let is_due = |&op: &Op| is_arithmetic(op) && ir::operands(op).iter().any(is_tensor);
    for op in lowering.ops().into_iter().filter(is_due) {
        to_generic(&Builder::before(lowering.context, op), op).ok_or_else(|| lowering::refuse(op))?;
    }
    Ok(())
}

/// `None` without a rank.
fn to_generic<'c>(b: &Builder<'c>, op: Op<'c>) -> Option<()> {
    let inputs = ir::operands(op).into_iter().filter(is_tensor).collect_vec();
    let rank = types::shape(inputs[0].r#type())?.len();
    let sizes = shapes::measure(b, inputs[0]);
    let outputs =
        results(op).iter().map(|result| arrays::create_sized(b, result.r#type(), &sizes)).collect_vec();
    let elements = inputs.iter().chain(&outputs).map(|array| types::element(array.r#type())).collect_vec();

    let (body, inside, arguments) = b.region(&elements);
    let mut arguments = arguments.into_iter();
    let scalar = |operand| is_tensor(&operand).then(|| arguments.next()).flatten().unwrap_or(operand);
    let operands = ir::operands(op).into_iter().map(scalar).collect_vec();
    let on_scalars = edit::like(&inside, op, &operands).build(&elements[inputs.len()..]);
    inside.op("linalg.yield", &results(on_scalars)).build(&[]);

    let loops = Loops::new(b.context, &vec![arrays::identity(rank); elements.len()], &vec![false; rank]);
    ir::replace(op, &results(generic::build(b, &inputs, &outputs, loops, body)));
    Some(())
}
