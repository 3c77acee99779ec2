//! Checks that views and copies stay inside their memrefs.
//!
//! A view touches no memory, so it can be made first and measured then.

use super::accesses::require_inside;
use crate::{
    lower::{
        aliases, footprint,
        int::{self, Flag, Int},
        module::Lowering,
        shapes::Sizes,
        slice::Slice,
        span::Span,
    },
    mlir::{
        builder::{Builder, Op, Value, results},
        inspect, ir, symbols, types,
    },
};
use itertools::Itertools;
use melior::ir::ValueLike;
use rustc_hash::FxHashSet;

pub fn insert(lowering: &mut Lowering<'_>) {
    let (mut sizes, referenced) = (Sizes::new(lowering.context), lowering.referenced());
    for op in lowering.ops() {
        match ir::name(op) {
            "memref.subview" => slice(lowering, &mut sizes, op),
            "memref.copy" => copy(lowering, &mut sizes, op),
            "memref.reshape" => reshape(lowering, &mut sizes, op),
            "memref.view" => view(lowering, &mut sizes, op),
            "memref.reinterpret_cast" => reinterpret(lowering, &referenced, op),
            _ => {}
        }
    }
}

fn slice<'c>(lowering: &mut Lowering<'c>, sizes: &mut Sizes<'c>, op: Op<'c>) {
    let b = &Builder::before(lowering.context, op);
    require_slice_inside(lowering, b, &Slice::of(op), &sizes.of(ir::operand(op, 0)));
}

pub fn require_slice_inside<'c>(
    lowering: &mut Lowering<'c>,
    b: &Builder<'c>,
    slice: &Slice<'c>,
    sizes: &[Int<'c>],
) {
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

pub fn copy<'c>(lowering: &mut Lowering<'c>, sizes: &mut Sizes<'c>, op: Op<'c>) {
    let [from, to] = [0, 1].map(|index| sizes.of(ir::operand(op, index)));
    require_same_sizes(lowering, &Builder::before(lowering.context, op), &from, &to);
}

pub fn require_same_sizes<'c>(
    lowering: &mut Lowering<'c>,
    b: &Builder<'c>,
    from: &[Int<'c>],
    to: &[Int<'c>],
) {
    for (axis, (&from, &to)) in from.iter().zip(to).enumerate() {
        let template = format!("cannot copy {{}} elements into {{}} in dimension {axis}");
        lowering.require(b, from.equals(b, to), &template, &[from, to]);
    }
}

pub fn require_not_negative<'c>(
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

/// The number of elements that `op` gives its view.
fn count<'c>(lowering: &mut Lowering<'c>, b: &Builder<'c>, op: Op<'c>, sizes: &[Int<'c>]) -> Int<'c> {
    require_not_negative(lowering, b, op, "size", sizes);
    Int::product(b, sizes)
}

fn reshape<'c>(lowering: &mut Lowering<'c>, sizes: &mut Sizes<'c>, op: Op<'c>) {
    let sides = [ir::operands(op)[0], results(op)[0]];
    if sides.iter().all(|side| types::shape(side.r#type()).is_some()) {
        let b = &Builder::after(lowering.context, op);
        let to = Span::of(b, sides[1]).map_or_else(Vec::new, |span| span.sizes);
        require_same_count(lowering, b, op, &sizes.of(sides[0]), &to);
    }
}

pub fn require_same_count<'c>(
    lowering: &mut Lowering<'c>,
    b: &Builder<'c>,
    op: Op<'c>,
    from: &[Int<'c>],
    to: &[Int<'c>],
) {
    let (from, to) = (Int::product(b, from), count(lowering, b, op, to));
    lowering.require(b, from.equals(b, to), "cannot reshape {} elements into {}", &[from, to]);
}

fn view<'c>(lowering: &mut Lowering<'c>, sizes: &mut Sizes<'c>, op: Op<'c>) {
    let (b, operands, view) = (&Builder::after(lowering.context, op), ir::operands(op), results(op)[0]);
    let element = Int::Const(footprint::element_bytes(types::element(view.r#type())).into());
    let shape =
        int::fill(types::shape(view.r#type()).unwrap_or_default(), &mut operands[2..].iter().copied());
    let bytes = count(lowering, b, op, &shape).times(b, element);
    let (first, room) = (Int::of(operands[1]), sizes.of(operands[0])[0]);
    let holds = Int::ZERO.at_most(b, first).and(b, first.plus(b, bytes).at_most(b, room));
    let template = "a view of {} bytes from byte {} is outside its memref, which has {}";
    lowering.require(b, holds, template, &[bytes, first, room]);
}

fn reinterpret<'c>(lowering: &mut Lowering<'c>, referenced: &FxHashSet<String>, op: Op<'c>) {
    let Some(whole) = whole_array(ir::operands(op)[0], referenced) else { return };
    let b = &Builder::after(lowering.context, op);
    let (Some(whole), Some(view)) = (Span::of(b, whole), Span::of(b, results(op)[0])) else { return };
    require_not_negative(lowering, b, op, "size", &view.sizes);
    require_inside(lowering, b, op, &whole, view.ends(b), view.is_empty(b));
}

/// The array that a memref is a view of. An internal function or a loop may be handed a part of any.
fn whole_array<'c>(mut memref: Value<'c>, referenced: &FxHashSet<String>) -> Option<Value<'c>> {
    while let Some(op) = ir::defining_op(memref) {
        memref = match ir::name(op) {
            "memref.alloc" | "memref.alloca" | "memref.get_global" | "memref.view" => return Some(memref),
            "memref.load" => return None,
            name if name.starts_with("memref.") => ir::operands(op).into_iter().find(aliases::is_memref)?,
            _ => return None,
        };
    }
    let function = inspect::parent(ir::ops(inspect::owner(memref)).next()?)?;
    (inspect::is_function_argument(memref) && !referenced.contains(&symbols::name(function)))
        .then_some(memref)
}
