//! Frees the memrefs that the program allocates itself. What is not freed here is freed when the call ends.
//!
//! The program's own `dealloc` is dropped wherever one of ours takes its place, so it cannot come too early.

use super::{
    aliases::{self, is_memref},
    flow,
    int::{Flag, Int},
    module::{self, Lowering},
};
use crate::mlir::{
    builder::{Builder, Op, Value, results},
    edit, inspect,
    ir::{self, Block},
};
use itertools::Itertools;
use melior::ir::{Region, Type};
use rustc_hash::{FxHashMap, FxHashSet};

enum Lifetime<'c> {
    /// It ends after this op, which is in the allocation's block.
    Until(Op<'c>),
    /// It is a result of the call.
    Returned,
    /// A loop, a branch or a function passes it on.
    Travels,
    /// Its address is taken, so that its uses cannot be followed.
    Unknown,
}

pub fn free_memrefs(lowering: &Lowering<'_>) {
    let (ops, referenced) = (lowering.ops(), lowering.referenced());
    let order: FxHashMap<_, _> =
        ops.iter().enumerate().map(|(index, &op)| (inspect::op_key(op), index)).collect();
    let allocations = ops.iter().copied().filter(|&op| ir::name(op) == "memref.alloc");
    let lifetimes: Vec<_> = allocations.map(|op| (op, lifetime(op, &order, &referenced))).collect();
    let travelling: FxHashSet<_> = lifetimes
        .iter()
        .filter(|it| matches!(it.1, Lifetime::Travels))
        .map(|it| inspect::op_key(it.0))
        .collect();
    let tracks = !travelling.is_empty() && can_track(&ops);
    let mut dropped = Vec::new();
    for (allocation, lifetime) in lifetimes {
        if matches!(lifetime, Lifetime::Until(_) | Lifetime::Returned) {
            dropped.extend(aliases::uses(results(allocation)[0]).into_iter().map(|it| it.0));
        }
        if let Lifetime::Until(last) = lifetime {
            Builder::after(lowering.context, last).op("memref.dealloc", &results(allocation)).build(&[]);
        }
    }
    if tracks {
        ops.iter()
            .flat_map(|&op| ir::blocks(op))
            .for_each(|block| free_at_the_end(lowering, block, &travelling));
    }
    let dropped =
        if tracks { ops } else { dropped }.into_iter().filter(|&op| ir::name(op) == "memref.dealloc");
    dropped.unique_by(|&op| inspect::op_key(op)).collect_vec().into_iter().for_each(ir::erase);
}

fn takes_address(op: Op, index: usize) -> bool {
    match ir::name(op) {
        "memref.extract_aligned_pointer_as_index" | "builtin.unrealized_conversion_cast" => true,
        name => matches!(name, "memref.store" | "affine.store") && index == 0,
    }
}

/// Whether the memrefs that `op` gives may be any that it was given or that it allocated.
fn passes_memrefs_on(op: Op) -> bool {
    (ir::name(op).starts_with("func.call") || ir::blocks(op).next().is_some())
        && flow::defined(op).any(|it| is_memref(&it))
}

fn lifetime<'c>(
    allocation: Op<'c>,
    order: &FxHashMap<usize, usize>,
    referenced: &FxHashSet<String>,
) -> Lifetime<'c> {
    let uses = aliases::uses(results(allocation)[0]);
    let is_final_return = |op| {
        ir::name(op) == "func.return"
            && inspect::parent(op).is_some_and(|f| !referenced.contains(&module::symbol(f)))
    };
    if uses.iter().any(|&(op, index)| takes_address(op, index)) {
        return Lifetime::Unknown;
    }
    if uses.iter().any(|&(op, _)| passes_memrefs_on(op) || aliases::is_terminator(op) && !is_final_return(op))
    {
        return Lifetime::Travels;
    }
    if uses.iter().any(|&(op, _)| is_final_return(op)) {
        return Lifetime::Returned;
    }
    let users = uses.iter().map(|&(op, _)| module::ancestor_in(module::block_of(allocation), op));
    match users.chain([Some(allocation)]).collect::<Option<Vec<_>>>() {
        Some(users) => Lifetime::Until(
            users.into_iter().max_by_key(|&op| order[&inspect::op_key(op)]).unwrap_or(allocation),
        ),
        None => Lifetime::Travels,
    }
}

/// Whether each memref that is still needed at the end of a block can be found there.
fn can_track(ops: &[Op]) -> bool {
    let hides = |&op: &Op| {
        ir::operands(op).iter().enumerate().any(|(index, it)| is_memref(it) && takes_address(op, index))
    };
    let crosses_blocks = |blocks: Vec<Block>| {
        let values = blocks.iter().skip(1).flat_map(|&block| ir::arguments(block));
        let ops = blocks.iter().flat_map(|&block| ir::ops(block));
        let made =
            ops.filter(|&op| ir::name(op) == "memref.alloc" || passes_memrefs_on(op)).flat_map(results);
        blocks.len() > 1 && values.chain(made).any(|value| is_memref(&value))
    };
    !ops.iter().any(hides) && !ops.iter().flat_map(|&op| edit::regions(op)).any(crosses_blocks)
}

/// Frees each memref that reached the block, unless it is one that the block passes on or that is from outside
/// the block's op. The runtime ignores an address that it did not give out, or that it has just taken back.
fn free_at_the_end<'c>(lowering: &Lowering<'c>, block: Block<'c>, travelling: &FxHashSet<usize>) {
    let Some(parent) = ir::ops(block).next().and_then(inspect::parent) else { return };
    let carried = ir::arguments(block).into_iter().filter(|_| flow::is_loop(parent));
    let made =
        ir::ops(block).filter(|&op| passes_memrefs_on(op) || travelling.contains(&inspect::op_key(op)));
    let reached = carried.chain(made.flat_map(results)).filter(is_memref).collect_vec();
    if reached.is_empty() {
        return;
    }
    let end = edit::terminator(block);
    let given = if flow::is_loop(parent) { Vec::new() } else { ir::arguments(block) };
    let is_outer = |memref: &Value<'c>| !flow::is_inside(*memref, parent) || given.contains(memref);
    let outer =
        ir::walk(parent).into_iter().flat_map(ir::operands).filter(|it| is_memref(it) && is_outer(it));
    let kept =
        outer.chain(ir::operands(end).into_iter().filter(is_memref)).unique_by(|&it| inspect::value_key(it));
    let b = &Builder::before(lowering.context, end);
    let address = |memref| {
        Int::Dynamic(b.op("memref.extract_aligned_pointer_as_index", &[memref]).value(Type::index(b.context)))
    };
    let kept = kept.collect_vec().into_iter().map(address).collect_vec();
    for memref in reached {
        let own = address(memref);
        let is_kept = kept.iter().fold(Flag::Known(false), |any, &other| any.or(b, own.equals(b, other)));
        let (region, inside, _) = b.region(&[]);
        inside.op("memref.dealloc", &[memref]).build(&[]);
        inside.op("scf.yield", &[]).build(&[]);
        b.op("scf.if", &[is_kept.not(b).value(b)]).region(region).region(Region::new()).build(&[]);
    }
}
