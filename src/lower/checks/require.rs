//! The conditions that the checks of tensors, of views and of accesses have in common.

use crate::{
    lower::{
        int::{Flag, Int},
        lowering::Lowering,
        slice::Slice,
        span::Span,
    },
    mlir::{
        builder::{Builder, Op},
        ir,
    },
};
use itertools::Itertools;

pub fn slice_inside<'c>(lowering: &mut Lowering<'c>, b: &Builder<'c>, slice: &Slice<'c>, sizes: &[Int<'c>]) {
    for (axis, (&size, &first, &count, &step)) in
        itertools::izip!(sizes, &slice.offsets, &slice.sizes, &slice.steps).enumerate()
    {
        let last = first.plus(b, count.plus(b, Int::Const(-1)).times(b, step));
        let ends = [first, last].into_iter().dedup().map(|end| end.is_index_of(b, size));
        let inside = ends.fold(Flag::Known(true), |all, end| all.and(b, end));
        let holds = inside.and(b, Int::ZERO.at_most(b, count)).or(b, count.equals(b, Int::ZERO));
        let template = format!(
            "a slice of {{}} elements from {{}} in steps of {{}} is outside dimension {axis}, which has size {{}}"
        );
        lowering.require(b, holds, &template, &[count, first, step, size]);
    }
}

pub fn same_sizes<'c>(lowering: &mut Lowering<'c>, b: &Builder<'c>, from: &[Int<'c>], to: &[Int<'c>]) {
    for (axis, (&from, &to)) in from.iter().zip(to).enumerate() {
        let template = format!("cannot copy {{}} elements into {{}} in dimension {axis}");
        lowering.require(b, from.equals(b, to), &template, &[from, to]);
    }
}

pub fn not_negative<'c>(
    lowering: &mut Lowering<'c>,
    b: &Builder<'c>,
    op: Op<'c>,
    noun: &str,
    values: &[Int<'c>],
) {
    for (axis, &value) in values.iter().enumerate().filter(|(_, value)| !is_a_size(**value)) {
        let template = format!("'{}' op has the negative {noun} {{}} in dimension {axis}", ir::name(op));
        lowering.require(b, Int::ZERO.at_most(b, value), &template, &[value]);
    }
}

/// Whether `value` was read from a tensor or a memref, and so cannot be negative.
fn is_a_size(value: Int) -> bool {
    let Int::Dynamic(value) = value else { return false };
    ir::defining_op(value).is_some_and(|op| matches!(ir::name(op), "tensor.dim" | "memref.dim"))
}

pub fn same_count<'c>(
    lowering: &mut Lowering<'c>,
    b: &Builder<'c>,
    op: Op<'c>,
    from: &[Int<'c>],
    to: &[Int<'c>],
) {
    not_negative(lowering, b, op, "size", to);
    let (from, to) = (Int::product(b, from), Int::product(b, to));
    lowering.require(b, from.equals(b, to), "cannot reshape {} elements into {}", &[from, to]);
}

/// Requires that the positions which `op` reaches, if any, lie between the ends of `span`.
pub fn inside<'c>(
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
