//! Checks that loads, stores, slices and copies stay inside their memrefs.
//!
//! They go in after bufferization, which has turned the same ops on tensors into these.

use super::sizes::Sizes;
use crate::{
    lower::{
        int::{self, Int},
        module::Lowering,
    },
    mlir::{
        builder::{Builder, Op},
        ir,
    },
};

pub fn insert(lowering: &mut Lowering<'_>) {
    let mut sizes = Sizes::new(lowering.context);
    for op in lowering.ops() {
        match ir::name(op) {
            "memref.load" | "memref.generic_atomic_rmw" => element(lowering, &mut sizes, op, 0),
            "memref.store" | "memref.atomic_rmw" => element(lowering, &mut sizes, op, 1),
            "memref.subview" => slice(lowering, &mut sizes, op),
            "memref.copy" => copy(lowering, &mut sizes, op),
            _ => {}
        }
    }
}

/// The indices follow operand `memref`.
fn element<'c>(lowering: &mut Lowering<'c>, sizes: &mut Sizes<'c>, op: Op<'c>, memref: usize) {
    let (b, operands) = (&Builder::before(lowering.context, op), ir::operands(op));
    for (axis, (size, &index)) in
        sizes.of(operands[memref]).into_iter().zip(&operands[memref + 1..]).enumerate()
    {
        let index = Int::of(index);
        let template = format!("index {{}} is outside dimension {axis}, which has size {{}}");
        lowering.require(b, index.is_index_of(b, size), &template, &[index, size]);
    }
}

fn slice<'c>(lowering: &mut Lowering<'c>, sizes: &mut Sizes<'c>, op: Op<'c>) {
    let (b, mut operands) = (&Builder::before(lowering.context, op), ir::operands(op).into_iter());
    let sizes = sizes.of(operands.next().expect("it has a source"));
    let [offsets, counts, steps] = ["static_offsets", "static_sizes", "static_strides"]
        .map(|list| int::read_list(op, list, &mut operands));
    for (axis, (size, first, count, step)) in itertools::izip!(sizes, offsets, counts, steps).enumerate() {
        let last = first.plus(b, count.plus(b, Int::Const(-1)).times(b, step));
        let inside = first.is_index_of(b, size).and(b, last.is_index_of(b, size));
        let holds = inside.and(b, Int::ZERO.at_most(b, count)).or(b, count.equals(b, Int::ZERO));
        let template = format!(
            "a slice of {{}} elements from {{}} in steps of {{}} is outside dimension {axis}, which has size {{}}"
        );
        lowering.require(b, holds, &template, &[count, first, step, size]);
    }
}

fn copy<'c>(lowering: &mut Lowering<'c>, sizes: &mut Sizes<'c>, op: Op<'c>) {
    let (b, operands) = (&Builder::before(lowering.context, op), ir::operands(op));
    for (axis, (from, to)) in sizes.of(operands[0]).into_iter().zip(sizes.of(operands[1])).enumerate() {
        let template = format!("cannot copy {{}} elements into {{}} in dimension {axis}");
        lowering.require(b, from.equals(b, to), &template, &[from, to]);
    }
}
