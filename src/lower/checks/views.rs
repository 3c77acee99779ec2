//! Checks that views and copies stay inside their memrefs.
//!
//! They go in after bufferization, which has turned the same ops on tensors into these. A view touches no
//! memory, so it can be made first and measured then.

use super::{accesses::require_inside, sizes::require_not_negative};
use crate::{
    lower::{
        aliases, descriptor,
        int::{self, Int},
        module::{self, Lowering},
        shapes::Sizes,
        span::Span,
    },
    mlir::{
        builder::{Builder, Op, Value, results},
        inspect, ir, types,
    },
};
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
        let (from, to) = (Int::product(b, &sizes.of(sides[0])), count(lowering, b, op, &to));
        lowering.require(b, from.equals(b, to), "cannot reshape {} elements into {}", &[from, to]);
    }
}

fn view<'c>(lowering: &mut Lowering<'c>, sizes: &mut Sizes<'c>, op: Op<'c>) {
    let (b, operands, view) = (&Builder::after(lowering.context, op), ir::operands(op), results(op)[0]);
    let element = Int::Const(descriptor::element_bytes(types::element(view.r#type())).into());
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
    (inspect::is_function_argument(memref) && !referenced.contains(&module::symbol(function)))
        .then_some(memref)
}
