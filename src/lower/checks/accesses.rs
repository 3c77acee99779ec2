//! Checks that loads and stores stay inside their memrefs.
//!
//! They go in once each vector transfer has one dimension and a stride of one, or has become scalar ops.

use super::lanes::Lanes;
use crate::{
    lower::{
        int::{Flag, Int},
        module::{self, Lowering},
        shapes::Sizes,
        span::Span,
    },
    mlir::{
        attributes,
        builder::{Builder, Op, Predicate, Value, results},
        ir, types,
    },
};
use melior::ir::{Type, TypeLike, ValueLike};

pub fn insert(lowering: &mut Lowering<'_>) {
    let mut sizes = Sizes::new(lowering.context);
    for op in lowering.ops() {
        match ir::name(op).split_once('.').unwrap_or_default() {
            ("memref", "load" | "generic_atomic_rmw") => element(lowering, &mut sizes, op, 0),
            ("memref", "store" | "atomic_rmw") => element(lowering, &mut sizes, op, 1),
            ("vector", "store" | "transfer_write") => vector(lowering, op, 1),
            ("vector", "load" | "transfer_read" | "maskedload" | "maskedstore") => vector(lowering, op, 0),
            ("vector", "gather" | "scatter" | "expandload" | "compressstore") => vector(lowering, op, 0),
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
fn vector<'c>(lowering: &mut Lowering<'c>, op: Op<'c>, memref: usize) {
    let (b, operands) = (&Builder::before(lowering.context, op), ir::operands(op));
    let Some(span) = Span::of(b, operands[memref]) else { return };
    let (indices, rest) = operands[memref + 1..].split_at(span.sizes.len());
    let moved = results(op)
        .first()
        .copied()
        .unwrap_or_else(|| if memref == 1 { operands[0] } else { rest[rest.len() - 1] });
    let lanes = Lanes::new(b, moved.r#type());
    let indices: Vec<_> = indices.iter().copied().map(Int::of).collect();
    let [first, last] = match types::element(operands[memref].r#type()).is_vector() {
        true => [Int::ZERO; 2],
        false => {
            let room = indices.last().zip(span.sizes.last()).map(|(&index, size)| size.minus(b, index));
            active_lanes(b, op, &lanes, rest, room)
        }
    };
    let start = span.position(b, indices);
    let is_empty = first.at_most(b, last).not(b);
    require_inside(lowering, b, op, &span, [start.plus(b, first), start.plus(b, last)], is_empty);
}

/// The least and the greatest offset that `op` touches; without any, the least is the greater. `rest` are the
/// operands after the indices, and `room` is what is left of the row.
fn active_lanes<'c>(
    b: &Builder<'c>,
    op: Op<'c>,
    lanes: &Lanes<'_, 'c>,
    rest: &[Value<'c>],
    room: Option<Int<'c>>,
) -> [Int<'c>; 2] {
    let (index, mut all) = (Type::index(b.context), Int::Const(lanes.count().into()));
    let promises = ir::attribute(op, "in_bounds").and_then(attributes::array).unwrap_or_default();
    if let (Some(room), [in_bounds]) = (room, &promises[..])
        && in_bounds.to_string() == "false"
    {
        all = room.at_most(b, all).select(b, room, all);
    }
    let (offsets, mask) = match ir::name(op) {
        "vector.gather" | "vector.scatter" => (Some(rest[0]), rest.get(1)),
        "vector.transfer_read" => (None, rest.get(1)),
        _ => (None, rest.first()),
    };
    let Some(mut mask) = mask.map(|&mask| lanes.flatten(mask)) else {
        return [Int::ZERO, all.plus(b, Int::Const(-1))];
    };
    let as_index = |name, value: Value<'c>| match module::vector_element(value.r#type()).is_index() {
        true => value,
        false => b.op(name, &[value]).value(lanes.of(index)),
    };
    if matches!(ir::name(op), "vector.expandload" | "vector.compressstore") {
        let count = Int::Dynamic(lanes.reduce("add", as_index("arith.index_castui", mask)));
        return [Int::ZERO, count.plus(b, Int::Const(-1))];
    }
    let offsets =
        offsets.map(|offsets| as_index("arith.index_cast", lanes.flatten(offsets))).unwrap_or_else(|| {
            let steps = b.op("vector.step", &[]).value(lanes.of(index));
            let in_row =
                b.compare(Predicate::AtMost, steps, lanes.splat(all.plus(b, Int::Const(-1)).index(b)));
            mask = b.op("arith.andi", &[mask, in_row]).value(mask.r#type());
            steps
        });
    [("minsi", i64::MAX), ("maxsi", i64::MIN)].map(|(kind, neutral)| {
        let neutral = lanes.splat(b.int(neutral, index));
        Int::Dynamic(
            lanes.reduce(kind, b.op("arith.select", &[mask, offsets, neutral]).value(offsets.r#type())),
        )
    })
}

/// Requires that the positions which `op` reaches, if any, lie between the ends of `span`.
pub fn require_inside<'c>(
    lowering: &mut Lowering<'c>,
    b: &Builder<'c>,
    op: Op<'c>,
    span: &Span<'c>,
    [first, last]: [Int<'c>; 2],
    is_empty: Flag<'c>,
) {
    let [low, high] = span.ends(b);
    let holds = low.at_most(b, first).and(b, last.at_most(b, high)).or(b, is_empty);
    let template = format!("'{}' op reaches elements {{}} to {{}} of an array that has {{}}", ir::name(op));
    let values = [first, last, high.plus(b, Int::Const(1))].map(|position| position.minus(b, low));
    lowering.require(b, holds, &template, &values);
}
