//! Checks that views and copies stay inside their memrefs.
//!
//! A view touches no memory, so it can be made first and measured then.

use super::require;
use crate::{
    lower::{
        aliases, footprint,
        int::{self, Int},
        lowering::Lowering,
        shapes::Sizes,
        slice::Slice,
        span::Span,
    },
    mlir::{
        builder::{Builder, Op, Value, results},
        inspect, ir, symbols, types,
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
    let b = &Builder::before(lowering.context, op);
    require::slice_inside(lowering, b, &Slice::of(op), &sizes.of(ir::operand(op, 0)));
}

pub fn copy<'c>(lowering: &mut Lowering<'c>, sizes: &mut Sizes<'c>, op: Op<'c>) {
    let [from, to] = [0, 1].map(|index| sizes.of(ir::operand(op, index)));
    require::same_sizes(lowering, &Builder::before(lowering.context, op), &from, &to);
}

fn reshape<'c>(lowering: &mut Lowering<'c>, sizes: &mut Sizes<'c>, op: Op<'c>) {
    let sides = [ir::operands(op)[0], results(op)[0]];
    if sides.iter().all(|side| types::shape(side.r#type()).is_some()) {
        let b = &Builder::after(lowering.context, op);
        let to = Span::of(b, sides[1]).map_or_else(Vec::new, |span| span.sizes);
        require::same_count(lowering, b, op, &sizes.of(sides[0]), &to);
    }
}

fn view<'c>(lowering: &mut Lowering<'c>, sizes: &mut Sizes<'c>, op: Op<'c>) {
    let (b, operands, view) = (&Builder::after(lowering.context, op), ir::operands(op), results(op)[0]);
    let element = Int::Const(footprint::element_bytes(types::element(view.r#type())).into());
    let shape =
        int::fill(types::shape(view.r#type()).unwrap_or_default(), &mut operands[2..].iter().copied());
    require::not_negative(lowering, b, op, "size", &shape);
    let bytes = Int::product(b, &shape).times(b, element);
    let (first, room) = (Int::of(operands[1]), sizes.of(operands[0])[0]);
    let holds = Int::ZERO.at_most(b, first).and(b, first.plus(b, bytes).at_most(b, room));
    let template = "a view of {} bytes from byte {} is outside its memref, which has {}";
    lowering.require(b, holds, template, &[bytes, first, room]);
}

fn reinterpret<'c>(lowering: &mut Lowering<'c>, referenced: &FxHashSet<String>, op: Op<'c>) {
    let Some(whole) = whole_array(ir::operands(op)[0], referenced) else { return };
    let b = &Builder::after(lowering.context, op);
    let (Some(whole), Some(view)) = (Span::of(b, whole), Span::of(b, results(op)[0])) else { return };
    require::not_negative(lowering, b, op, "size", &view.sizes);
    require::inside(lowering, b, op, &whole, view.ends(b), view.is_empty(b));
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
