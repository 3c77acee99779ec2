//! Brings a program into the forms that the checks and the code generator know.

use super::{
    aliases, decompose, descriptor,
    module::{self, Lowering},
    shapes::Sizes,
};
use crate::{
    affine::Expr,
    diagnostic::Result,
    limits,
    mlir::{
        builder::{Builder, Op, Value, results},
        generic::Generic,
        inspect, ir, types,
    },
    scalar::ElementType,
};
use melior::ir::{TypeLike, ValueLike, attribute::DenseElementsAttribute};
use rustc_hash::FxHashSet;

/// The largest `memref.alloca` that stays on the stack, and the largest uniform constant that stays data.
const SMALL_BYTES: u64 = 4 << 10;

/// Rewrites what the later steps would otherwise each have to know.
pub fn normalize(lowering: &mut Lowering) -> Result<()> {
    // A file may carry the script with which `mlir-opt` would have lowered it.
    let is_script = |&op: &Op| {
        ir::name(op).starts_with("transform.") || ir::attribute(op, "transform.with_named_sequence").is_some()
    };
    ir::ops(module::body(lowering.root())).filter(is_script).for_each(ir::erase);
    if lowering.ops().into_iter().any(is_arithmetic_on_tensors) {
        lowering.run_all("convert-elementwise-to-linalg")?;
    }
    if lowering.ops().into_iter().any(allocates_with_a_layout) {
        lowering.run_all("normalize-memrefs")?;
    }
    for op in lowering.ops().into_iter().filter(|&op| may_overflow_the_stack(op)) {
        let b = Builder::before(lowering.context, op);
        ir::replace(op, &[decompose::create(&b, results(op)[0].r#type(), &ir::operands(op))]);
    }
    unprotect_written_globals(lowering);
    lowering.run(&[
        (&["affine."], "affine-expand-index-ops,lower-affine"),
        (&["memref.realloc"], "expand-realloc"),
    ])
}

/// A constant lies in read-only memory, where a store would end the process.
fn unprotect_written_globals(lowering: &Lowering) {
    let functions = module::functions_by_name(&lowering.module);
    let is_written =
        |&op: &Op| ir::name(op) == "memref.get_global" && aliases::is_written(results(op)[0], &functions);
    let written: FxHashSet<_> = lowering
        .ops()
        .into_iter()
        .filter(is_written)
        .filter_map(|op| module::reference(op, "name"))
        .collect();
    for global in ir::ops(module::body(lowering.root())).filter(|&op| written.contains(&module::symbol(op))) {
        ir::remove_attribute(global, "constant");
    }
}

fn is_arithmetic_on_tensors(op: Op) -> bool {
    ["arith.", "math.", "complex."].iter().any(|dialect| ir::name(op).starts_with(dialect))
        && ir::operands(op).iter().any(|operand| operand.r#type().is_tensor())
}

fn allocates_with_a_layout(op: Op) -> bool {
    ir::name(op) == "memref.alloc" && types::layout(results(op)[0].r#type()).is_none()
}

/// One in a loop would claim more of the stack on each turn.
fn may_overflow_the_stack(op: Op) -> bool {
    let is_top_level = || {
        inspect::parent(op).is_some_and(|parent| {
            ir::name(parent) == "func.func" && module::body(parent) == module::block_of(op)
        })
    };
    ir::name(op) == "memref.alloca"
        && inspect::has_identity_layout(results(op)[0].r#type())
        && !(is_small(results(op)[0]) && is_top_level())
}

fn is_small(array: Value) -> bool {
    let element = descriptor::element_bytes(types::element(array.r#type()));
    let mut sizes = types::shape(array.r#type()).into_iter().flatten();
    sizes
        .try_fold(element, |bytes, size| bytes.checked_mul(size? as u64))
        .is_some_and(|bytes| bytes <= SMALL_BYTES)
}

/// Lets sizes flow: through calls, through casts, and from results back to arguments.
pub fn simplify(lowering: &mut Lowering) -> Result<()> {
    if inlining_is_cheap(lowering) {
        lowering.run_all("inline{default-pipeline=cse max-iterations=1}")?;
    }
    let is_dynamic = |value: &Value| types::shape(value.r#type()).is_some_and(|shape| shape.contains(&None));
    if lowering.ops().into_iter().any(|op| ir::operands(op).iter().any(is_dynamic)) {
        lowering
            .ops()
            .into_iter()
            .filter_map(Generic::new)
            .for_each(|generic| state_result_sizes(lowering, &generic));
        lowering.run_all("resolve-shaped-type-result-dims,canonicalize")?;
    }
    lowering.ops().into_iter().for_each(|op| uniform_constant_to_fills(lowering, op));
    Ok(())
}

/// MLIR takes the size of a result from its index, which is wrong for `i + j` or `2 * i`: the result is as
/// large as its initial value. A slice of the whole says so.
fn state_result_sizes<'c>(lowering: &Lowering<'c>, generic: &Generic<'c>) {
    let outputs = generic.outputs.iter().zip(&generic.maps[generic.inputs.len()..]);
    for ((&init, map), result) in outputs.zip(results(generic.op)) {
        let shape = types::shape(init.r#type()).unwrap_or_default();
        if shape.iter().zip(map).all(|(size, index)| size.is_some() || matches!(index, Expr::Dim(_))) {
            continue;
        }
        let b = Builder::after(lowering.context, generic.op);
        let (sizes, users) = (Sizes::new(lowering.context).of(init), ir::uses(result));
        let whole = decompose::corner(&b, result, &sizes, result.r#type());
        users.into_iter().for_each(|(user, index)| ir::set_operand(user, index, whole));
    }
}

/// Whether there are calls to inline, and that would add few ops.
fn inlining_is_cheap(lowering: &Lowering) -> bool {
    let functions = module::functions_by_name(&lowering.module);
    let called = |op| functions.get(&module::callee(op)?).copied();
    let mut pending: Vec<_> = lowering.ops().into_iter().filter_map(called).collect();
    let mut added = 0;
    // Recursion uses the budget up too.
    while let Some(function) = pending.pop().filter(|_| added <= limits::INLINED_OPS) {
        let ops = ir::walk(function);
        added += ops.len();
        pending.extend(ops.into_iter().filter_map(called));
    }
    (1..=limits::INLINED_OPS).contains(&added)
}

/// LLVM would spell out every element. Each generic gets a fill of its own, which fuses with it.
fn uniform_constant_to_fills<'c>(lowering: &Lowering<'c>, op: Op<'c>) {
    let elements = (ir::name(op) == "arith.constant").then(|| ir::attribute(op, "value")).flatten();
    let Some(elements) = elements.and_then(|it| DenseElementsAttribute::try_from(it).ok()) else { return };
    let (tensor, ty) = (results(op)[0], results(op)[0].r#type());
    let element = types::element(ty);
    let is_number = types::scalar_type(element).is_some_and(|it| !matches!(it, ElementType::Complex(_)));
    if !(ty.is_tensor() && is_number && elements.is_splat()) || is_small(tensor) {
        return;
    }
    let all = decompose::identity(types::shape(ty).map_or(0, |shape| shape.len()));
    let fill = |before| {
        let b = Builder::before(lowering.context, before);
        decompose::compute(&b, all.len(), &[], (decompose::create(&b, ty, &[]), &all), |b, _| {
            b.op("arith.constant", &[]).attribute("value", elements.splat_value()).value(element)
        })
    };
    let mut shared = None;
    for (user, index) in ir::uses(tensor) {
        let is_generic = ir::name(user) == "linalg.generic";
        ir::set_operand(
            user,
            index,
            if is_generic { fill(user) } else { *shared.get_or_insert_with(|| fill(op)) },
        );
    }
    ir::erase(op);
}
