//! Ways to change the operands, the results and the types of ops.

use super::{flow, lowering::Lowering, number::Number};
use crate::mlir::{
    builder::{Builder, Op, results},
    inspect, ir, symbols, types,
};
use melior::{
    Context,
    ir::{Type, ValueLike, r#type::FunctionType},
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

/// Changes the type of every value, and the types in every signature.
pub fn map_types<'c>(lowering: &Lowering<'c>, change: fn(Type<'c>) -> Type<'c>) {
    fn changed<'c>(context: &'c Context, ty: Type<'c>, change: fn(Type<'c>) -> Type<'c>) -> Type<'c> {
        let all =
            |types: Vec<_>| types.into_iter().map(|ty| changed(context, ty, change)).collect::<Vec<_>>();
        types::signature(ty)
            .map_or_else(|| change(ty), |(from, to)| FunctionType::new(context, &all(from), &all(to)).into())
    }
    let changed = |ty| changed(lowering.context, ty, change);
    for op in lowering.ops() {
        flow::defined(op).for_each(|value| value.set_type(changed(value.r#type())));
        if ir::name(op) == "func.func" {
            let [from, to] = <[_; 2]>::from(symbols::function_type(op))
                .map(|types| types.into_iter().map(changed).collect::<Vec<_>>());
            symbols::set_function_type(lowering.context, op, &from, &to);
        }
    }
}
