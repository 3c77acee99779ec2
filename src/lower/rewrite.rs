//! Ways to change one op.

use super::number::Number;
use crate::mlir::{
    builder::{Builder, Op, results},
    inspect, ir,
};
use melior::{
    Context,
    ir::{Type, ValueLike},
};

/// Gives the uses of `op`'s results to `numbers`, and erases it.
pub fn replace<'c>(op: Op<'c>, numbers: &[Number<'c>]) {
    ir::replace(op, &numbers.iter().map(|number| number.value).collect::<Vec<_>>());
}

/// A `vector.mask` holds one op and no more, so what goes beside that op goes beside the mask.
fn outside_its_mask(op: Op) -> Op {
    inspect::parent(op).filter(|&parent| ir::name(parent) == "vector.mask").unwrap_or(op)
}

pub fn change_operand<'c>(
    context: &'c Context,
    op: Op<'c>,
    index: usize,
    change: impl FnOnce(Number<'c>) -> Number<'c>,
) {
    let old = Number { b: Builder::before(context, outside_its_mask(op)), value: ir::operands(op)[index] };
    ir::set_operand(op, index, change(old).value);
}

/// Makes a result of `op` a `ty`. Its users get what `restore` makes of it.
pub fn change_result<'c>(
    context: &'c Context,
    op: Op<'c>,
    index: usize,
    ty: Type<'c>,
    restore: impl FnOnce(Number<'c>) -> Number<'c>,
) {
    let outer = outside_its_mask(op);
    let value = results(outer)[index];
    let users = ir::uses(value);
    results(op)[index].set_type(ty);
    value.set_type(ty);
    let restored = restore(Number { b: Builder::after(context, outer), value });
    users.into_iter().for_each(|(user, operand)| ir::set_operand(user, operand, restored.value));
}
