//! How values pass through an op: along the edges of a loop or a branch, or from a destination to a result.

use crate::mlir::{
    builder::{Op, Value, results},
    edit, inspect, ir,
};
use melior::ir::{TypeLike, ValueLike};

/// Operands that become block arguments or results.
pub struct Channel<'c> {
    /// Each is an op and the index of its operand. The first runs before any target has a value.
    pub sources: Vec<(Op<'c>, usize)>,
    pub targets: Vec<Value<'c>>,
}

impl<'c> Channel<'c> {
    pub fn values(&self) -> impl Iterator<Item = Value<'c>> {
        self.sources.iter().map(|&(op, index)| ir::operand(op, index))
    }
}

/// Whether `op` runs at most one of its regions, once.
pub fn is_branch(op: Op) -> bool {
    matches!(ir::name(op), "scf.if" | "scf.index_switch" | "scf.execute_region" | "affine.if")
}

pub fn is_loop(op: Op) -> bool {
    matches!(ir::name(op), "scf.for" | "scf.while" | "affine.for")
}

/// The channels of a loop or a branch. Other ops have none.
pub fn channels<'c>(op: Op<'c>) -> Vec<Channel<'c>> {
    if !is_loop(op) && !is_branch(op) {
        return Vec::new();
    }
    let (blocks, results): (Vec<_>, _) = (ir::blocks(op).collect(), results(op));
    let ends: Vec<_> = blocks.iter().map(|&block| edit::terminator(block)).collect();
    let numbered = results.iter().copied().enumerate();
    if is_branch(op) {
        let exits: Vec<_> = ends.into_iter().filter(|&end| edit::successors(end).is_empty()).collect();
        let sources = |index| exits.iter().map(|&exit| (exit, index)).collect();
        return numbered
            .map(|(index, result)| Channel { sources: sources(index), targets: vec![result] })
            .collect();
    }
    let arguments: Vec<_> = blocks.into_iter().map(ir::arguments).collect();
    if ir::name(op) == "scf.while" {
        let inward = arguments[0].iter().enumerate().map(|(index, &argument)| Channel {
            sources: vec![(op, index), (ends[1], index)],
            targets: vec![argument],
        });
        let onward = numbered.map(|(index, result)| Channel {
            sources: vec![(ends[0], 1 + index)],
            targets: vec![arguments[1][index], result],
        });
        return inward.chain(onward).collect();
    }
    let bounds = ir::operands(op).len() - results.len();
    let carried = |(index, result)| Channel {
        sources: vec![(op, bounds + index), (ends[0], index)],
        targets: vec![arguments[0][1 + index], result],
    };
    numbered.map(carried).collect()
}

/// For each result of `op`, the index of the tensor operand that it is a changed version of.
pub fn destinations(op: Op) -> std::ops::Range<usize> {
    let results = results(op);
    let first = match ir::name(op) {
        "linalg.generic" => ir::operands(op).len() - results.len(),
        "tensor.insert" | "tensor.insert_slice" | "vector.transfer_write" => 1,
        "linalg.softmax" | "linalg.pack" | "linalg.unpack" => 1,
        "vector.scatter" => 0,
        _ => return 0..0,
    };
    first..first + results.len()
}

/// The op whose block defines `value`.
pub fn scope<'c>(value: Value<'c>) -> Option<Op<'c>> {
    inspect::parent(ir::defining_op(value).unwrap_or_else(|| edit::terminator(inspect::owner(value))))
}

/// Whether `value` is defined in a region of `op`, at any depth.
pub fn is_inside<'c>(value: Value<'c>, op: Op<'c>) -> bool {
    scope(value)
        .into_iter()
        .flat_map(inspect::ancestors)
        .any(|outer| inspect::op_key(outer) == inspect::op_key(op))
}

/// The results of `op`, and the arguments of its blocks.
pub fn defined<'c>(op: Op<'c>) -> impl Iterator<Item = Value<'c>> {
    results(op).into_iter().chain(ir::blocks(op).flat_map(ir::arguments))
}

pub fn is_tensor(value: &Value) -> bool {
    value.r#type().is_tensor()
}
