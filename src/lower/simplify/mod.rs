//! Lets sizes flow: through calls, casts and loops. Plain loops do without it.
//!
//! MLIR's `canonicalize` would do this too, but some of its patterns change values. This does little on purpose:
//! it finds equal values and constant integers, and states in types the sizes that follow.

mod facts;
mod integers;

use super::{
    arrays,
    checks::settle,
    flow, footprint,
    int::{Flag, Int},
    lowering::Lowering,
    shapes::{self, Sizes},
};
use crate::{
    diagnostic::Result,
    limits,
    mlir::{
        builder::{Builder, Op, Value, results},
        edit, inspect, ir, symbols, types,
    },
    scalar::ElementType,
};
use facts::Facts;
use melior::ir::{AttributeLike, TypeLike, ValueLike, attribute::DenseElementsAttribute};
use rustc_hash::FxHashMap;

/// The largest uniform constant that stays data.
const UNIFORM_BYTES: u64 = 4 << 10;

/// Inlines calls, if that adds few ops.
pub fn inline(lowering: &mut Lowering) -> Result<()> {
    let functions = symbols::functions_by_name(&lowering.module);
    let called = |op| functions.get(&symbols::callee(op)?).copied();
    let mut pending: Vec<_> = lowering.ops().into_iter().filter_map(called).collect();
    let mut added = 0;
    // Recursion uses the budget up too.
    while let Some(function) = pending.pop().filter(|_| added <= limits::INLINED_OPS) {
        let ops = ir::walk(function);
        added += ops.len();
        pending.extend(ops.into_iter().filter_map(called));
    }
    if !(1..=limits::INLINED_OPS).contains(&added) {
        return Ok(());
    }
    // Neither pass folds. The inliner's own default would be `canonicalize`.
    lowering.run_passes("inline{default-pipeline=cse max-iterations=1}")
}

/// Replaces each value by the constant or the earlier value that it equals, and gives the sizes that it found.
pub fn fold<'c>(lowering: &Lowering<'c>) -> Sizes<'c> {
    let Facts { equals, sizes, .. } = Facts::find(lowering);
    for (value, equal) in equals.into_values().filter(|(value, _)| !ir::is_unused(*value)) {
        let constant = |number| shapes::after_definition(lowering.context, value).int(number, value.r#type());
        ir::replace_all_uses(
            value,
            match equal {
                Int::Const(number) => constant(number as i64),
                Int::Dynamic(earlier) => earlier,
            },
        );
    }
    sizes
}

/// Folds, and makes the result plain to the planner. Every check must be in place, since casts go away.
///
/// A tensor's type may then state more sizes than its users' operands or signatures do, which MLIR's verifier
/// would refuse. Bufferization casts wherever a memref's type has to be exact.
pub fn run(lowering: &Lowering) {
    let mut sizes = fold(lowering);
    let ops = lowering.ops();
    ops.iter().for_each(|&op| state_sizes(lowering, &mut sizes, op));
    let mut sharpened = FxHashMap::default();
    for &op in ops.iter().filter(|&&op| ir::name(op) == "linalg.generic") {
        for (index, memref) in
            ir::operands(op).into_iter().enumerate().filter(|it| it.1.r#type().is_mem_ref())
        {
            let sharpen = || sharpen(lowering, &mut sizes, memref);
            ir::set_operand(op, index, *sharpened.entry(inspect::value_key(memref)).or_insert_with(sharpen));
        }
    }
    // Users go first, so that what only they used goes too.
    lowering.ops_backwards().for_each(|op| simplify_op(lowering, op));
    lowering.ops().into_iter().for_each(|op| uniform_constant_to_fills(lowering, op));
}

fn state_sizes<'c>(lowering: &Lowering<'c>, sizes: &mut Sizes<'c>, op: Op<'c>) {
    let is_open = |value: &Value| {
        value.r#type().is_ranked_tensor()
            && types::shape(value.r#type()).is_some_and(|shape| shape.contains(&None))
    };
    for tensor in flow::defined(op).filter(is_open) {
        let found = sizes.of(tensor);
        tensor.set_type(types::with_shape(tensor.r#type(), &arrays::shape(&found)));
        if ir::name(op) == "tensor.empty" {
            edit::set_operands(
                op,
                &arrays::left_open(&Builder::before(lowering.context, op), tensor.r#type(), &found),
            );
        }
    }
}

/// The same memref, under a type that states all that is known of it.
fn sharpen<'c>(lowering: &Lowering<'c>, sizes: &mut Sizes<'c>, memref: Value<'c>) -> Value<'c> {
    let is_exact = |source: &Value| types::shape(source.r#type()).is_some_and(|shape| !shape.contains(&None));
    let source = inspect::defined_by(memref, "memref.cast").map(|cast| ir::operand(cast, 0));
    source.filter(is_exact).unwrap_or_else(|| {
        let ty = types::with_shape(memref.r#type(), &arrays::shape(&sizes.of(memref)));
        arrays::cast(&shapes::after_definition(lowering.context, memref), memref, ty)
    })
}

fn simplify_op<'c>(lowering: &Lowering<'c>, op: Op<'c>) {
    let (name, results) = (ir::name(op), results(op));
    let has_no_effect = || {
        name.starts_with("tensor.")
            || matches!(name, "memref.cast" | "arith.constant")
            || settle::is_scalar_arithmetic(op)
    };
    if !results.is_empty() && results.iter().copied().all(ir::is_unused) && has_no_effect() {
        ir::erase(op);
    } else if name == "tensor.cast" && ir::operand(op, 0).r#type() == results[0].r#type() {
        ir::replace(op, &[ir::operand(op, 0)]);
    } else if name == "cf.assert"
        && inspect::integer_constant(ir::operand(op, 0)).is_some_and(|holds| holds != 0)
    {
        ir::erase(op);
    } else if let Some(float) = exact_conversion(op) {
        ir::replace(op, &[Builder::before(lowering.context, op).float(float, results[0].r#type())]);
    } else {
        stop_carrying_unused_tensors(lowering, op);
    }
}

/// The float that a constant becomes, if that needs no rounding. A mean divides by such a size.
fn exact_conversion(op: Op) -> Option<f64> {
    let is_conversion = matches!(ir::name(op), "arith.sitofp" | "arith.uitofp")
        && matches!(types::scalar_type(results(op)[0].r#type()), Some(ElementType::F32 | ElementType::F64));
    let number = inspect::integer_constant(is_conversion.then(|| ir::operand(op, 0))?)?;
    (0..=1 << f32::MANTISSA_DIGITS).contains(&number).then_some(number as f64)
}

/// A carried tensor needs memory of its own. A flag takes its place, which spares rebuilding the op.
fn stop_carrying_unused_tensors<'c>(lowering: &Lowering<'c>, op: Op<'c>) {
    let mut flag = None;
    for flow::Channel { sources, targets } in flow::channels(op) {
        if targets.iter().all(|target| flow::is_tensor(target) && ir::is_unused(*target)) {
            let flag =
                *flag.get_or_insert_with(|| Flag::Known(false).value(&Builder::before(lowering.context, op)));
            sources.into_iter().for_each(|(source, index)| ir::set_operand(source, index, flag));
            targets.into_iter().for_each(|target| target.set_type(flag.r#type()));
        }
    }
}

/// Each generic gets a fill of its own, which fuses with it.
fn uniform_constant_to_fills<'c>(lowering: &Lowering<'c>, op: Op<'c>) {
    let elements = (ir::name(op) == "arith.constant").then(|| ir::attribute(op, "value")).flatten();
    let Some(elements) = elements.and_then(|it| DenseElementsAttribute::try_from(it).ok()) else { return };
    let (tensor, ty) = (results(op)[0], elements.r#type());
    let is_number = types::element_type(ty).is_some_and(|it| !matches!(it, ElementType::Complex(_)));
    if !(ty.is_tensor() && is_number && elements.is_splat()) || footprint::fits_in(ty, UNIFORM_BYTES) {
        return;
    }
    // A memref may show the constant for as long as it likes.
    if ir::uses(tensor).iter().any(|&(user, _)| ir::name(user) == "bufferization.to_buffer") {
        return;
    }
    let fill = |before| {
        let b = Builder::before(lowering.context, before);
        arrays::fill(&b, arrays::create(&b, ty, &[]), |b| {
            b.op("arith.constant", &[]).attribute("value", elements.splat_value()).value(types::element(ty))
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
