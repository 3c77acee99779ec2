//! Rewrites the ops that make memrefs as plain allocations, and keeps writes out of read-only memory.

use crate::{
    diagnostic::Result,
    lower::{
        aliases, arrays, footprint,
        int::{self, Int},
        lowering::Lowering,
        shapes,
        slice::Slice,
    },
    mlir::{
        builder::{Builder, Op, Value, results},
        inspect, ir, symbols, types,
    },
};
use melior::ir::{Type, ValueLike};
use rustc_hash::FxHashSet;

/// The largest `memref.alloca` that stays on the stack.
const STACK_BYTES: u64 = 4 << 10;

pub fn rewrite(lowering: &mut Lowering) -> Result<()> {
    let has_other_layout =
        |op| ir::name(op) == "memref.alloc" && types::layout(results(op)[0].r#type()).is_none();
    if lowering.ops().into_iter().any(has_other_layout) {
        // It rewrites the indices of a memref whose layout is not strided, and folds nothing.
        lowering.run_passes("normalize-memrefs")?;
    }
    for op in lowering.ops() {
        match ir::name(op) {
            "memref.realloc" => reallocate(&Builder::before(lowering.context, op), op),
            "bufferization.clone" => duplicate(&Builder::before(lowering.context, op), op),
            _ => {}
        }
    }
    unprotect_written_globals(lowering);
    Ok(())
}

/// An allocation with the alignment that `op` asks for.
fn allocate_for<'c>(b: &Builder<'c>, op: Op<'c>, ty: Type<'c>, dynamic_sizes: &[Value<'c>]) -> Value<'c> {
    let memref = arrays::create(b, ty, dynamic_sizes);
    if let Some((allocation, alignment)) = ir::defining_op(memref).zip(ir::attribute(op, "alignment")) {
        ir::set_attribute(allocation, "alignment", alignment);
    }
    memref
}

fn reallocate<'c>(b: &Builder<'c>, op: Op<'c>) {
    let (operands, ty) = (ir::operands(op), results(op)[0].r#type());
    let (old, new) = (operands[0], allocate_for(b, op, ty, &operands[1..]));
    let wanted = int::fill(types::shape(ty).unwrap_or_default(), &mut operands[1..].iter().copied());
    let common = Slice::corner(&[shapes::measure(b, old)[0].clamp(b, Int::ZERO, wanted[0])]);
    b.op("memref.copy", &[common.extract(b, old), common.extract(b, new)]).build(&[]);
    b.op("memref.dealloc", &[old]).build(&[]);
    ir::replace(op, &[new]);
}

fn duplicate<'c>(b: &Builder<'c>, op: Op<'c>) {
    let source = ir::operand(op, 0);
    if types::shape(source.r#type()).is_some() {
        let copy = arrays::create_like(b, source, &shapes::measure(b, source));
        b.op("memref.copy", &[source, copy]).build(&[]);
        ir::replace(op, &[arrays::cast(b, copy, results(op)[0].r#type())]);
    }
}

/// A constant lies in read-only memory, where a store would end the process.
fn unprotect_written_globals(lowering: &Lowering) {
    let functions = symbols::functions_by_name(&lowering.module);
    let is_written =
        |&op: &Op| ir::name(op) == "memref.get_global" && aliases::is_written(results(op)[0], &functions);
    let written: FxHashSet<_> = lowering
        .ops()
        .into_iter()
        .filter(is_written)
        .filter_map(|op| symbols::reference(op, "name"))
        .collect();
    for global in lowering.top_level().filter(|&op| written.contains(&symbols::name(op))) {
        ir::remove_attribute(global, "constant");
    }
}

/// One in a loop counts as large, since it would claim more of the stack on each trip. Inlining can put it there.
pub fn large_allocas_to_the_heap(lowering: &Lowering) {
    for op in lowering.ops_named("memref.alloca") {
        let ty = results(op)[0].r#type();
        let is_top_level = inspect::parent(op).is_some_and(|parent| {
            ir::name(parent) == "func.func" && ir::body(parent) == inspect::block_of(op)
        });
        if inspect::has_identity_layout(ty) && !(is_top_level && footprint::fits_in(ty, STACK_BYTES)) {
            ir::replace(
                op,
                &[allocate_for(&Builder::before(lowering.context, op), op, ty, &ir::operands(op))],
            );
        }
    }
}
