//! Makes each block of unstructured control flow take its tensors as arguments, so that it can be seen alone.

use crate::{
    lower::{flow, lowering::Lowering},
    mlir::{
        builder::{Builder, Op, Value, results},
        edit::{self, block_key},
        inspect::{self, value_key},
        ir::{self, Block},
    },
};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Tensors by their keys.
type Tensors<'c> = IndexMap<usize, Value<'c>, FxBuildHasher>;

/// Gives the forks: the terminators with several successors. Each then has its flag and one list of tensors,
/// which all of its successors take, until [`pass_to_every_successor`] repeats that list.
pub fn close<'c>(lowering: &Lowering<'c>) -> Vec<Op<'c>> {
    let regions = lowering.ops().into_iter().flat_map(edit::regions);
    let holds_tensors = |blocks: &Vec<Block<'c>>| blocks.iter().any(|&block| !own_tensors(block).is_empty());
    let regions: Vec<_> = regions.filter(|blocks| blocks.len() > 1 && holds_tensors(blocks)).collect();
    regions.into_iter().flat_map(|blocks| close_region(lowering, blocks)).collect()
}

fn close_region<'c>(lowering: &Lowering<'c>, mut blocks: Vec<Block<'c>>) -> Vec<Op<'c>> {
    let ends = blocks.iter().map(|&block| edit::terminator(block));
    let forks: Vec<_> = ends.filter(|&end| matches!(ir::name(end), "cf.cond_br" | "cf.switch")).collect();
    for &fork in &forks {
        blocks.extend(split_edges(&Builder::before(lowering.context, fork), fork));
    }
    let mut needed = needed_tensors(&blocks);
    for &fork in &forks {
        let keys: Vec<_> = edit::successors(fork).into_iter().map(block_key).collect();
        let all: Tensors = keys.iter().flat_map(|key| needed[key].clone()).collect();
        needed.extend(keys.into_iter().map(|key| (key, all.clone())));
    }
    for &block in &blocks {
        let end = edit::terminator(block);
        if let Some(&next) = edit::successors(end).first() {
            let passed = needed[&block_key(next)].values().copied();
            edit::set_operands(end, &ir::operands(end).into_iter().chain(passed).collect::<Vec<_>>());
        }
    }
    for &block in &blocks {
        let arguments =
            needed[&block_key(block)].iter().map(|(&key, &it)| (key, edit::add_argument(block, it)));
        let arguments: Tensors = arguments.collect();
        for op in ir::ops(block).flat_map(ir::walk) {
            for (index, operand) in ir::operands(op).into_iter().enumerate() {
                arguments
                    .get(&value_key(operand))
                    .into_iter()
                    .for_each(|&new| ir::set_operand(op, index, new));
            }
        }
    }
    forks
}

/// Moves the operands of each edge to a block of its own, where tensors that only other edges need are freed.
fn split_edges<'c>(b: &Builder<'c>, fork: Op<'c>) -> Vec<Block<'c>> {
    let mut operands = ir::operands(fork).into_iter();
    let flag = operands.next().expect("a fork has a flag");
    let split = |(index, successor)| {
        let passed: Vec<_> = operands.by_ref().take(ir::arguments(successor).len()).collect();
        edit::split_edge(b, fork, index, &passed)
    };
    let between = edit::successors(fork).into_iter().enumerate().map(split).collect();
    edit::set_operands(fork, &[flag]);
    between
}

/// The tensors that a block defines, but for those whose memory lasts and is never written.
fn own_tensors(block: Block<'_>) -> Vec<Value<'_>> {
    let is_first =
        || ir::blocks(inspect::parent(edit::terminator(block)).expect("it has one")).next() == Some(block);
    let lasts = |&value: &Value| {
        inspect::is_function_argument(value)
            || inspect::defined_by(value, "arith.constant").is_some() && is_first()
    };
    let values = ir::arguments(block).into_iter().chain(ir::ops(block).flat_map(results));
    values.filter(|value| flow::is_tensor(value) && !lasts(value)).collect()
}

/// By each block's key, the tensors of other blocks that it or a block after it uses.
fn needed_tensors<'c>(blocks: &[Block<'c>]) -> FxHashMap<usize, Tensors<'c>> {
    let mut needed: FxHashMap<_, _> =
        blocks.iter().map(|&block| (block_key(block), Tensors::default())).collect();
    let mut predecessors = FxHashMap::<usize, Vec<usize>>::default();
    for &block in blocks {
        for next in edit::successors(edit::terminator(block)) {
            predecessors.entry(block_key(next)).or_default().push(block_key(block));
        }
    }
    for (home, tensor) in
        blocks.iter().flat_map(|&block| own_tensors(block).into_iter().map(move |it| (block, it)))
    {
        let block_here = |(user, _)| {
            let around = inspect::ancestors(user);
            around.map(|op| block_key(inspect::block_of(op))).find(|key| needed.contains_key(key))
        };
        let mut pending: Vec<_> = ir::uses(tensor).into_iter().filter_map(block_here).collect();
        while let Some(key) = pending.pop() {
            let tensors = needed.entry(key).or_default();
            if key != block_key(home) && tensors.insert(value_key(tensor), tensor).is_none() {
                pending.extend(predecessors.get(&key).into_iter().flatten());
            }
        }
    }
    needed
}

pub fn pass_to_every_successor<'c>(lowering: &Lowering<'c>, fork: Op<'c>) {
    let (b, operands) = (&Builder::before(lowering.context, fork), ir::operands(fork));
    let (count, others) = (operands.len() - 1, edit::successors(fork).len() - 1);
    edit::set_operands(fork, &[&operands[..], &operands[1..].repeat(others)].concat());
    edit::set_groups(b, fork, inspect::SEGMENTS, &[1, count, count * others]);
    if ir::name(fork) == "cf.switch" {
        edit::set_groups(b, fork, "case_operand_segments", &vec![count; others]);
    }
}
