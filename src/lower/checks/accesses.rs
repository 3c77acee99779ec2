//! Checks that loads and stores stay inside their memrefs.
//!
//! They go in once each vector transfer has one dimension and a stride of one, or has become scalar ops.

use super::require;
use crate::{
    lower::{int::Int, lowering::Lowering, number, shapes::Sizes, span::Span, vectors::Access},
    mlir::{
        attributes,
        builder::{Builder, Op},
        ir,
    },
};
use melior::ir::{Type, TypeLike};

pub fn insert(lowering: &mut Lowering<'_>) {
    let mut sizes = Sizes::new(lowering.context);
    for op in lowering.ops() {
        match ir::name(op).split_once('.').unwrap_or_default() {
            ("memref", "load" | "generic_atomic_rmw") => element(lowering, &mut sizes, op, 0),
            ("memref", "store" | "atomic_rmw") => element(lowering, &mut sizes, op, 1),
            ("vector", _) if let Some(access) = Access::of(lowering.context, op) => vector(lowering, &access),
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

/// A vector may run on from one row into the next, so only the ends of the memref bound it.
fn vector<'c>(lowering: &mut Lowering<'c>, access: &Access<'c>) {
    let b = &Builder::before(lowering.context, access.op);
    let Some(span) = Span::of(b, access.memref) else { return };
    let indices: Vec<_> = access.indices.iter().copied().map(Int::of).collect();
    let [first, last] = match access.element().is_vector() {
        true => [Int::ZERO; 2],
        false => {
            let room = indices.last().zip(span.sizes.last()).map(|(&index, size)| size.minus(b, index));
            active_lanes(b, access, room)
        }
    };
    let start = span.position(b, indices);
    let is_empty = first.at_most(b, last).not(b);
    require::inside(lowering, b, access.op, &span, [start.plus(b, first), start.plus(b, last)], is_empty);
}

/// The least and the greatest offset that `access` touches; without any, the least is the greater. `room` is
/// what is left of the row.
fn active_lanes<'c>(b: &Builder<'c>, access: &Access<'c>, room: Option<Int<'c>>) -> [Int<'c>; 2] {
    let index = Type::index(b.context);
    let mut all = Int::Const(number::shape(access.moved()).into_iter().product::<u64>().into());
    let promises = ir::attribute(access.op, "in_bounds").and_then(attributes::array).unwrap_or_default();
    if let (Some(room), [in_bounds]) = (room, &promises[..])
        && in_bounds.to_string() == "false"
    {
        all = room.at_most(b, all).select(b, room, all);
    }
    let Some(mut mask) = access.mask else {
        return [Int::ZERO, all.plus(b, Int::Const(-1))];
    };
    if matches!(access.name, "expandload" | "compressstore") {
        let count = Int::Dynamic(mask.resize_unsigned(index).reduce("add").value);
        return [Int::ZERO, count.plus(b, Int::Const(-1))];
    }
    let offsets = access.offsets.map(|offsets| offsets.resize(index)).unwrap_or_else(|| {
        let steps = mask.lane_numbers();
        mask = mask & steps.below(steps.with(all.index(b)).spread_like(steps));
        steps
    });
    [("minsi", i64::MAX), ("maxsi", i64::MIN)].map(|(kind, neutral)| {
        Int::Dynamic(mask.select(offsets, offsets.literal(i128::from(neutral))).reduce(kind).value)
    })
}
