//! The policy of plain loops, against which `--check` sets the tuned one. It shares no reasoning with that.
//!
//! No two tensors show the same buffer: each view is copied at once, and each structured op writes into a copy.
//! So that a loop over elements takes linear time, the last op of a block to mention a tensor of that block,
//! if it does so once, may have its buffer.

use super::roles::{self, Need, Origin, Roles};
use crate::{
    lower::{flow, shapes},
    mlir::{
        builder::{Builder, Op, Value, results},
        edit, inspect,
        inspect::value_key,
        ir::{self, Block},
    },
};
use melior::Context;
use rustc_hash::FxHashMap;

pub fn decide<'c>(context: &'c Context, roles: &Roles<'c>, function: Op<'c>) {
    let blocks: Vec<_> = ir::walk(function).into_iter().flat_map(ir::blocks).collect();
    for block in blocks {
        ir::ops(block).collect::<Vec<_>>().into_iter().for_each(|op| copy_views(context, roles, op));
        in_block(context, roles, block);
    }
}

fn copy_views<'c>(context: &'c Context, roles: &Roles<'c>, op: Op<'c>) {
    for view in results(op).into_iter().filter(flow::is_tensor).filter(|_| roles.origin(op) != Origin::New) {
        if roles.origin(op) != Origin::Lasting || !roles.is_row_major(view) {
            copy_at_once(context, view);
        }
    }
}

fn copy_at_once<'c>(context: &'c Context, view: Value<'c>) {
    let (users, copy) = (ir::uses(view), roles::copy(&shapes::after_definition(context, view), view));
    users.into_iter().for_each(|(user, index)| ir::set_operand(user, index, copy));
}

fn in_block<'c>(context: &'c Context, roles: &Roles<'c>, block: Block<'c>) {
    let ops: Vec<_> = ir::ops(block).collect();
    let arguments = ir::arguments(block).into_iter().enumerate().filter(|it| flow::is_tensor(&it.1));
    let arguments =
        arguments.filter(|&(position, argument)| roles.owns(argument, position)).map(|it| (it.1, 0));
    let new = ops.iter().enumerate().filter(|it| roles.origin(*it.1) == Origin::New);
    let new = new.flat_map(|(position, &op)| results(op).into_iter().map(move |result| (result, position)));
    let owners: Vec<_> = arguments.chain(new.filter(|it| flow::is_tensor(&it.0))).collect();

    // For each owner: the position of the last op to mention it, and how often that op does.
    let mut last: FxHashMap<_, _> = owners.iter().map(|&(owner, at)| (value_key(owner), (at, 0))).collect();
    for (position, &op) in ops.iter().enumerate() {
        for (_, tensor) in ir::walk(op).into_iter().flat_map(roles::tensor_operands) {
            last.entry(value_key(tensor))
                .and_modify(|it| *it = (position, if it.0 == position { it.1 + 1 } else { 1 }));
        }
    }
    for (position, &op) in ops.iter().enumerate() {
        for (index, tensor) in roles::tensor_operands(op) {
            let (b, need) = (Builder::before(context, op), roles.need(op, index));
            let is_free =
                last.get(&value_key(tensor)) == Some(&(position, 1)) && ir::name(op) != "linalg.generic";
            match need {
                Need::Elements => {}
                Need::RowMajor if roles.is_row_major(tensor) => continue,
                Need::Writable(Some(_)) | Need::Ownership if is_free => drop(last.remove(&value_key(tensor))),
                _ => ir::set_operand(op, index, roles::copy(&b, tensor)),
            }
            if matches!(need, Need::RowMajor | Need::Writable(None)) {
                roles::free(&once_done(context, roles, block, op), ir::operand(op, index));
            }
        }
    }
    for (owner, _) in owners {
        if let Some(&(position, _)) = last.get(&value_key(owner)) {
            roles::free(&once_done(context, roles, block, ops[position]), owner);
        }
    }
}

/// Where the operands of `op` are no longer needed: after it, and after the copies of the views that it gives.
fn once_done<'c>(context: &'c Context, roles: &Roles<'c>, block: Block<'c>, op: Op<'c>) -> Builder<'c> {
    if inspect::is_terminator(op) {
        return Builder::before(context, edit::terminator(block));
    }
    // The copy of the first view is the one furthest from the op.
    let view: Option<Value> =
        results(op).into_iter().find(flow::is_tensor).filter(|_| roles.origin(op) != Origin::New);
    let copy = view.into_iter().flat_map(ir::uses).map(|it| it.0).find(|&user| ir::name(user) == roles::COPY);
    Builder::after(context, copy.filter(|_| roles.origin(op) != Origin::Lasting).unwrap_or(op))
}
