//! Keeps the sums of plain loops in `f64`, where their own type would lose too much: every sum of `f16` or
//! `bf16`, and a long one of `f32`.
//!
//! The op gets one more output, which holds the totals. Each step also stores its total, rounded, in the
//! op's own output, so that whatever overlaps that output sees the partial sums that it would have seen.

mod precision;
mod sum;

use super::{arrays, int::Flag, lowering::Lowering, number::Number, shapes};
use crate::{
    codegen,
    mlir::{
        builder::{Builder, Op, Value},
        edit,
        generic::{self, Generic, Loops},
        inspect, ir, types,
    },
    scalar::{ElementType, FloatType},
};
use melior::ir::{BlockLike, TypeLike, ValueLike};
use precision::{converted, rounded_like, with_precision};
use sum::Sum;

/// Acts on the generics that no kernel has replaced. They are on memrefs.
pub fn widen(lowering: &Lowering<'_>) {
    for generic in lowering.ops().into_iter().rev().filter_map(Generic::new) {
        let b = &Builder::before(lowering.context, generic.op);
        let needs = Sum::all(&generic).into_iter().map(|sum| sum.needs_totals(b, &generic));
        match needs.fold(Flag::Known(false), |any, needs| any.or(b, needs)) {
            Flag::Known(false) => {}
            Flag::Known(true) => add_totals(b, &generic),
            Flag::Dynamic(is_long) => {
                keep_a_copy_unless(b, is_long, generic.op);
                add_totals(&Builder::before(lowering.context, generic.op), &generic);
            }
        }
    }
}

/// Moves `op` into a branch, whose other side runs a copy of it.
fn keep_a_copy_unless<'c>(b: &Builder<'c>, condition: Value<'c>, op: Op<'c>) {
    let copy = BlockLike::insert_operation_before(&inspect::block_of(op), op, (*op).clone());
    b.branch(condition, |_| Vec::new(), |_| Vec::new());
    let branch = inspect::next(copy).expect("it has just been built");
    for (side, op) in ir::blocks(branch).zip([op, copy]) {
        inspect::move_before(op, edit::terminator(side));
    }
}

/// `b` inserts before the generic, which is replaced.
fn add_totals<'c>(b: &Builder<'c>, generic: &Generic<'c>) {
    let (mut outputs, mut maps) = (generic.outputs.clone(), generic.maps.clone());
    let end = edit::terminator(generic.body);
    let (mut rounded, mut wide) = (Vec::new(), Vec::new());
    let (at_end, is_sole_writer) = (Builder::before(b.context, end), is_sole_writer(generic));
    for sum in Sum::all(generic) {
        let totals = wide_copy(b, generic.op, generic.outputs[sum.output]);
        outputs.push(totals);
        maps.push(generic.maps[generic.inputs.len() + sum.output].clone());
        let (uses, first) = (ir::uses(sum.start), ir::ops(generic.body).next().unwrap_or(end));
        let mut total = BlockLike::add_argument(&generic.body, types::element(totals.r#type()), b.location);
        if !is_sole_writer {
            total = unless_overwritten(&Builder::before(b.context, first), total, sum.start);
        }
        sum.carry(b, uses, total);
        wide.push(ir::operands(end)[sum.output]);
        rounded.push((sum.output, rounded_like(&at_end, wide[wide.len() - 1], sum.start)));
    }
    let mut yielded = [ir::operands(end), wide].concat();
    rounded.into_iter().for_each(|(output, value)| yielded[output] = value);
    at_end.op("linalg.yield", &yielded).build(&[]);
    ir::erase(end);

    let loops = Loops::new(b.context, &maps, &generic.reductions);
    let widened = generic::build(b, &generic.inputs, &outputs, loops, ir::take_region(generic.op));
    inherit_rarity(widened, generic.op);
    for &totals in &outputs[generic.outputs.len()..] {
        b.op("memref.dealloc", &[totals]).build(&[]);
    }
    ir::erase(generic.op);
}

/// A new memref with the elements of `output`, in `f64`.
fn wide_copy<'c>(b: &Builder<'c>, op: Op<'c>, output: Value<'c>) -> Value<'c> {
    let sizes = shapes::measure(b, output);
    let element = with_precision(types::element_type(output.r#type()).expect("it is a sum"), FloatType::F64);
    let copy = arrays::create_of(b, output, &sizes, b.element_type(element));
    let all = arrays::identity(sizes.len());
    arrays::compute(b, all.len(), &[(output, &all)], (copy, &all), |b, x| converted(b, x[0], FloatType::F64));
    ir::uses(copy).into_iter().for_each(|(user, _)| inherit_rarity(user, op));
    copy
}

/// What seldom runs is no reason to optimize the module harder.
fn inherit_rarity<'c>(new: Op<'c>, old: Op<'c>) {
    if let Some(mark) = ir::attribute(old, codegen::FALLBACK) {
        ir::set_attribute(new, codegen::FALLBACK, mark);
    }
}

/// Whether each element of an output is sure to be written through one index of that output alone.
fn is_sole_writer(generic: &Generic) -> bool {
    let only_reads =
        ["arith.", "math.", "complex.", "index.", "scf.", "linalg.", "memref.load", "memref.dim"];
    let mut ops = ir::ops(generic.body).flat_map(ir::walk).map(ir::name);
    matches!(generic.outputs[..], [output] if inspect::has_identity_layout(output.r#type()))
        && ops.all(|name| name != "linalg.generic" && only_reads.iter().any(|start| name.starts_with(start)))
}

/// The total, if the output still holds its rounding, and otherwise what was stored there since.
fn unless_overwritten<'c>(b: &Builder<'c>, total: Value<'c>, stored: Value<'c>) -> Value<'c> {
    let (stored_number, rounded) = (Number { b: *b, value: stored }, rounded_like(b, total, stored));
    let is_equal = match stored.r#type().is_complex() {
        true => b.op("complex.eq", &[rounded, stored]).value(b.element_type(ElementType::I1)),
        false => stored_number.with(rounded).equals(stored_number).value,
    };
    b.op("arith.select", &[is_equal, total, converted(b, stored, FloatType::F64)]).value(total.r#type())
}
