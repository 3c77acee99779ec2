//! Moves checks out of the way of fusion.

use super::arithmetic;
use crate::{
    lower::{
        arrays,
        int::Int,
        lowering::{FAIL, Lowering},
    },
    mlir::{
        builder::{Builder, Op, results},
        inspect, ir, symbols, types,
    },
};
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::FxHashMap;

/// Moves each check as early in its block as its operands allow. A call then fails before it writes
/// anything, and no check stands between two ops that could be fused.
pub fn early(lowering: &Lowering<'_>) {
    let blocks: Vec<_> =
        lowering.ops().into_iter().filter(|&op| !is_check(op)).flat_map(ir::blocks).collect();
    // Inner blocks come first, because an outer one may erase them.
    for block in blocks.into_iter().rev() {
        if let Some(failure) = ir::ops(block).find(|&op| is_failure(op)) {
            clear_after(lowering, failure);
        }
        if ir::ops(block).any(is_check) {
            hoist(block);
        }
    }
}

fn is_failure(op: Op) -> bool {
    symbols::callee(op).is_some_and(|name| name == FAIL)
}

fn is_check(op: Op) -> bool {
    let only_fails = |block| ir::ops(block).any(is_failure) && ir::ops(block).all(is_part_of_a_failure);
    ir::name(op) == "scf.if" && ir::blocks(op).all(only_fails)
}

fn is_part_of_a_failure(op: Op) -> bool {
    let calls_runtime = symbols::callee(op).is_some_and(|name| name.starts_with("rlinalg_"));
    calls_runtime || is_scalar_arithmetic(op) || ir::name(op) == "scf.yield"
}

pub fn is_scalar_arithmetic(op: Op) -> bool {
    let name = ir::name(op);
    (name.starts_with("arith.")
        || matches!(name, "affine.apply" | "affine.min" | "affine.max" | "tensor.dim" | "memref.dim"))
        && results(op).iter().all(|result| !result.r#type().is_shaped())
        && !arithmetic::may_trap(op)
}

fn hoist(block: ir::Block<'_>) {
    // Each op that stays opens a group. One that moves joins the last group that it depends on.
    let (mut groups, mut group_of) = (vec![Vec::new()], FxHashMap::default());
    for op in ir::ops(block) {
        let group = if is_check(op) || is_scalar_arithmetic(op) {
            let sources = ir::walk(op).into_iter().flat_map(ir::operands).filter_map(ir::defining_op);
            sources.filter_map(|source| group_of.get(&inspect::op_key(source)).copied()).max().unwrap_or(0)
        } else {
            groups.push(Vec::new());
            groups.len() - 1
        };
        groups[group].push(op);
        group_of.insert(inspect::op_key(op), group);
    }
    let mut ops = groups.concat();
    let terminator = ops.pop().expect("a block ends in a terminator");
    ops.into_iter().for_each(|op| inspect::move_before(op, terminator));
}

/// Empties the array ops after a check that is known to fail. They never run, and their sizes may be at odds.
fn clear_after<'c>(lowering: &Lowering<'c>, failure: Op<'c>) {
    let later = inspect::following(failure);
    for op in later.flat_map(ir::walk).collect::<Vec<_>>().into_iter().rev() {
        let types: Vec<_> = results(op).iter().map(ValueLike::r#type).collect();
        let makes_tensors = !types.is_empty() && types.iter().all(TypeLike::is_ranked_tensor);
        if ir::name(op) == "linalg.generic" || ir::name(op).starts_with("tensor.") && makes_tensors {
            let b = Builder::before(lowering.context, op);
            let empty = |&ty| {
                let dynamic = types::shape(ty).into_iter().flatten().filter(Option::is_none);
                arrays::create(&b, ty, &dynamic.map(|_| Int::ZERO.index(&b)).collect::<Vec<_>>())
            };
            ir::replace(op, &types.iter().map(empty).collect::<Vec<_>>());
        }
    }
}
