//! Ops on floats of under 32 bits: each is computed in a wider type, and rounded once.

use super::{
    Expander,
    formats::Format,
    is_arithmetic, result_element,
    rounding::{self, Mode},
};
use crate::{
    lower::{
        lowering,
        number::{self, Number},
        rewrite,
    },
    mlir::{
        builder::{Op, results},
        ir, types,
    },
    scalar::ElementType,
};
use melior::{
    Context,
    ir::{Type, TypeLike, ValueLike},
};

fn is_narrow(element: Type) -> bool {
    element.is_float() && element.float_width() < 32
}

/// Whether neither the planner nor LLVM knows this float.
fn is_foreign(element: Type) -> bool {
    is_narrow(element) && element.float_width() != 16
}

fn has(op: Op, test: fn(Type) -> bool) -> bool {
    ir::operands(op).into_iter().chain(results(op)).any(|value| test(types::lane(value.r#type())))
}

/// Leaves ops on `f16` and `bf16` to the planner, which keeps sums of them wide.
pub fn early<'c>(expander: &mut Expander<'_, 'c>, op: Op<'c>) -> Option<()> {
    // A reciprocal root is two ops further down, and both would round.
    let is_due = match ir::name(op) {
        "math.rsqrt" => has(op, is_narrow),
        "arith.truncf" if Mode::of(op).is_some() => true,
        name => (is_arithmetic(op) || matches!(name, "vector.fma" | "vector.print")) && has(op, is_foreign),
    };
    is_due.then(|| expand(expander, op))?
}

pub fn late<'c>(expander: &mut Expander<'_, 'c>, op: Op<'c>) -> Option<()> {
    ((is_arithmetic(op) || ir::name(op) == "vector.fma") && has(op, is_narrow))
        .then(|| expand(expander, op))?
}

fn expand<'c>(expander: &mut Expander<'_, 'c>, op: Op<'c>) -> Option<()> {
    let operands = expander.operands(op);
    let result = match (ir::name(op), &operands[..]) {
        ("arith.constant" | "arith.select" | "arith.bitcast", _) => return None,
        ("arith.extf", &[x]) if x.element().is_f16() => return None,
        ("arith.extf", &[x]) => rounding::widen(x, Format::of(x.element())?),
        ("arith.truncf", &[x]) => return truncate(expander, op, x),
        (name @ ("arith.sitofp" | "arith.uitofp"), &[x]) => rounding::integer_to_float(name, x),
        ("math.fma" | "vector.fma", &[a, b, c]) => rounding::multiply_add([a, b, c]),
        _ => return in_f32(expander.lowering.context, op),
    };
    rewrite::replace(op, &[result.to_float(result_element(op))]);
    Some(())
}

fn truncate<'c>(expander: &mut Expander<'_, 'c>, op: Op<'c>, x: Number<'c>) -> Option<()> {
    let (to, mode) = (result_element(op), Mode::of(op).unwrap_or(Mode::NearestEven));
    let is_native = !is_narrow(to) || to.is_f16() && x.element().is_f32();
    if mode == Mode::NearestEven && is_native {
        Mode::of(op)?;
        ir::remove_attribute(op, "roundingmode");
        return Some(());
    }
    let Some(rounded) = rounding::round(x, to, mode) else {
        expander.faults.push(lowering::refuse(op));
        return None;
    };
    rewrite::replace(op, &[rounded]);
    Some(())
}

/// `f32` has over twice the digits, so rounding a sum, a product, a quotient or a root twice does no harm.
fn in_f32<'c>(context: &'c Context, op: Op<'c>) -> Option<()> {
    let single = Type::float32(context);
    for index in 0..ir::operands(op).len() {
        let widen = |x: Number<'c>| if x.is_float() { x.widened(ElementType::F32) } else { x };
        rewrite::change_operand(context, op, index, widen);
    }
    for (index, ty) in results(op).iter().map(ValueLike::r#type).enumerate() {
        if is_narrow(types::lane(ty)) {
            let wide = number::shaped(ty, single);
            rewrite::change_result(context, op, index, wide, |x| x.to_float(types::lane(ty)));
        }
    }
    Some(())
}

/// The ops that join many lanes. MLIR lowers those on narrow floats to intrinsics that LLVM lacks or gets wrong,
/// and does not lower a contraction into a wider type.
pub fn in_vector_op<'c>(expander: &mut Expander<'_, 'c>, op: Op<'c>) -> Option<()> {
    const JOINS: &[&str] = &["contract", "multi_reduction", "outerproduct", "reduction", "scan"];
    let name = ir::name(op).strip_prefix("vector.").filter(|name| JOINS.contains(name))?;
    let (context, to) = (expander.lowering.context, result_element(op));
    if has(op, is_narrow) {
        return in_f32(context, op);
    }
    let is_narrower = |x: &Number| x.is_float() == to.is_float() && x.bits() < number::bits(to);
    let factor = expander.operands(op).iter().position(is_narrower).filter(|_| name == "contract")?;
    rewrite::change_operand(
        context,
        op,
        factor,
        |x| if x.is_float() { x.to_float(to) } else { x.resize(to) },
    );
    Some(())
}
