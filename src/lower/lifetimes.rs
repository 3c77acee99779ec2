//! Frees the memrefs that the program allocates itself. What is not freed here is freed when the call ends.
//!
//! The program's own `dealloc` is dropped wherever one of ours takes its place, so it cannot come too early.

use super::{
    Calls,
    aliases::{self, is_memref},
    allocation, flow,
    int::{Flag, Int},
    lowering::Lowering,
};
use crate::mlir::{
    builder::{Builder, Op, Value, results},
    edit, inspect,
    ir::{self, Block},
    symbols, types,
};
use itertools::{Either, Itertools};
use melior::ir::Type;
use rustc_hash::{FxHashMap, FxHashSet};

enum Lifetime<'c> {
    /// It ends after this op, which is in the allocation's block.
    Until(Op<'c>),
    /// Later blocks use it. It ends when it is allocated anew, or when its region is left.
    AcrossBlocks,
    /// It is a result of the call.
    Returned,
    /// A loop, a branch or a function passes it on.
    Travels,
}

/// Without the runtime, only a memref that stays in its block is ours to free.
pub fn free_memrefs(lowering: &mut Lowering<'_>, calls: &Calls) {
    let (ops, referenced) = (lowering.ops(), lowering.referenced());
    let order: FxHashMap<_, _> =
        ops.iter().enumerate().map(|(index, &op)| (inspect::op_key(op), index)).collect();
    let named = |name| ops.iter().copied().filter(move |&op| ir::name(op) == name).collect_vec();
    let [allocations, frees] = ["memref.alloc", "memref.dealloc"].map(named);
    let with_uses = allocations.into_iter().map(|op| (op, aliases::uses(results(op)[0])));
    let (staying, travelling): (Vec<_>, FxHashSet<_>) =
        with_uses.partition_map(|(op, uses)| match lifetime(op, &uses, &order, &referenced) {
            Lifetime::Travels => Either::Right(inspect::op_key(op)),
            lifetime => Either::Left((op, uses, lifetime)),
        });
    let is_tracked = !calls.bypass_the_runtime && can_track(&ops, &travelling);
    if is_tracked && !travelling.is_empty() {
        ops.iter()
            .flat_map(|&op| ir::blocks(op))
            .for_each(|block| free_at_the_end(lowering, block, &travelling));
    }
    // For the users of each allocation that stays: whether its frees are ours.
    let mut is_ours = FxHashMap::default();
    for (allocation, uses, lifetime) in staying {
        // Without tracking, a callee's own `dealloc` stays.
        let is_lost = |&(op, index): &(Op, usize)| {
            takes_address(op, index) || !is_tracked && ir::name(op).starts_with("func.call")
        };
        let needs_runtime = matches!(lifetime, Lifetime::AcrossBlocks | Lifetime::Returned);
        let is_followed = !(uses.iter().any(is_lost) || needs_runtime && calls.bypass_the_runtime);
        is_ours.extend(uses.iter().map(|it| (inspect::op_key(it.0), is_followed)));
        match lifetime {
            Lifetime::Until(last) if is_followed => {
                Builder::after(lowering.context, last).op("memref.dealloc", &results(allocation)).build(&[]);
            }
            Lifetime::AcrossBlocks if is_followed => free_through_a_slot(lowering, allocation),
            _ => {}
        }
    }
    frees
        .into_iter()
        .filter(|&op| *is_ours.get(&inspect::op_key(op)).unwrap_or(&is_tracked))
        .for_each(ir::erase);
}

/// Its uses can then no longer be followed.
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
    uses: &[(Op<'c>, usize)],
    order: &FxHashMap<usize, usize>,
    referenced: &FxHashSet<String>,
) -> Lifetime<'c> {
    let is_final_return = |op| {
        ir::name(op) == "func.return"
            && inspect::parent(op).is_some_and(|f| !referenced.contains(&symbols::name(f)))
    };
    if uses.iter().any(|&(op, _)| passes_memrefs_on(op) || inspect::is_terminator(op) && !is_final_return(op))
    {
        return Lifetime::Travels;
    }
    if uses.iter().any(|&(op, _)| is_final_return(op)) {
        return Lifetime::Returned;
    }
    let users = uses.iter().map(|&(op, _)| inspect::ancestor_in(inspect::block_of(allocation), op));
    match users.chain([Some(allocation)]).collect::<Option<Vec<_>>>() {
        Some(users) => Lifetime::Until(
            users.into_iter().max_by_key(|&op| order[&inspect::op_key(op)]).unwrap_or(allocation),
        ),
        None => Lifetime::AcrossBlocks,
    }
}

/// The memrefs of a block that may be allocations which travel.
fn made_in<'c>(block: Block<'c>, travelling: &FxHashSet<usize>) -> impl Iterator<Item = Value<'c>> {
    let makers =
        ir::ops(block).filter(|&op| passes_memrefs_on(op) || travelling.contains(&inspect::op_key(op)));
    makers.flat_map(results).filter(is_memref)
}

/// Whether each memref that is still needed at the end of a block can be found there.
fn can_track<'c>(ops: &[Op<'c>], travelling: &FxHashSet<usize>) -> bool {
    let may_travel = |memref: Value<'c>| match ir::defining_op(aliases::origin(memref)) {
        Some(op) => passes_memrefs_on(op) || travelling.contains(&inspect::op_key(op)),
        None => !inspect::is_function_argument(aliases::origin(memref)),
    };
    let hides = |&op: &Op<'c>| {
        let mut memrefs = ir::operands(op).into_iter().enumerate().filter(|it| is_memref(&it.1));
        memrefs.any(|(index, memref)| {
            takes_address(op, index) && (ir::name(op).ends_with(".store") || may_travel(memref))
        })
    };
    let is_unstructured = |blocks: Vec<Block>| {
        blocks.len() > 1 && blocks.into_iter().any(|it| made_in(it, travelling).next().is_some())
    };
    !ops.iter().any(hides) && !ops.iter().flat_map(|&op| edit::regions(op)).any(is_unstructured)
}

/// Frees each memref that reached the block, unless it is one that the block passes on or that is from outside
/// the block's op. The runtime ignores an address that it did not give out, or that it has just taken back.
fn free_at_the_end<'c>(lowering: &mut Lowering<'c>, block: Block<'c>, travelling: &FxHashSet<usize>) {
    let Some(parent) = ir::ops(block).next().and_then(inspect::parent) else { return };
    let carried = ir::arguments(block).into_iter().filter(|_| flow::is_loop(parent));
    let reached = carried.filter(is_memref).chain(made_in(block, travelling)).collect_vec();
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
    let kept = kept.collect_vec().into_iter().map(|memref| address(b, memref)).collect_vec();
    for memref in reached {
        free_unless_among(lowering, b, address(b, memref), &kept);
    }
}

/// The slot has the address of the allocation that is in use, or zero.
fn free_through_a_slot<'c>(lowering: &mut Lowering<'c>, allocation: Op<'c>) {
    let context = lowering.context;
    let at_start = |block| Builder::at_start(context, block);
    let around = inspect::ancestors(allocation).skip(1).collect_vec();
    let function =
        around.iter().copied().find(|&op| ir::name(op) == "func.func").expect("it is in a function");
    let blocks = edit::regions(around[0])
        .find(|blocks| blocks.contains(&inspect::block_of(allocation)))
        .unwrap_or_default();
    let (top, entry, index) = (at_start(ir::body(function)), at_start(blocks[0]), Type::index(context));
    let slot = top.op("memref.alloca", &[]).segments(&[0, 0]).value(types::memref(index, &[]));
    entry.op("memref.store", &[entry.int(0, index), slot]).build(&[]);
    let exits = blocks.into_iter().map(edit::terminator).filter(|&end| edit::successors(end).is_empty());
    for b in exits.chain([allocation]).map(|op| Builder::before(context, op)) {
        free_unless_among(
            lowering,
            &b,
            Int::Dynamic(b.op("memref.load", &[slot]).value(index)),
            &[Int::ZERO],
        );
    }
    let b = &Builder::after(context, allocation);
    b.op("memref.store", &[address(b, results(allocation)[0]).index(b), slot]).build(&[]);
}

fn address<'c>(b: &Builder<'c>, memref: Value<'c>) -> Int<'c> {
    let word = b.op("llvm.ptrtoint", &[allocation::address(b, memref)]).value(b.word_type());
    Int::Dynamic(b.op("arith.index_cast", &[word]).value(Type::index(b.context)))
}

fn free_unless_among<'c>(lowering: &mut Lowering<'c>, b: &Builder<'c>, address: Int<'c>, kept: &[Int<'c>]) {
    let is_kept = kept.iter().fold(Flag::Known(false), |any, &other| any.or(b, address.equals(b, other)));
    b.when(is_kept.not(b).value(b), |b| {
        let word = b.op("arith.index_cast", &[address.index(b)]).value(b.word_type());
        allocation::release(lowering, b, b.op("llvm.inttoptr", &[word]).value(b.pointer_type()));
    });
}
