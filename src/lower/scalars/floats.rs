//! The ops on floats that stand for a few simpler ones, or for a call of the C library.

use super::{Expander, formats::Format, result_element};
use crate::{
    lower::{
        lowering::Lowering,
        number::{self, Number},
        rewrite,
    },
    mlir::{builder::Op, ir},
    scalar::ElementType,
};
use melior::ir::Type;

pub fn expand<'c>(expander: &mut Expander<'_, 'c>, op: Op<'c>) -> Option<()> {
    let name = ir::name(op);
    if !name.starts_with("math.") && !name.starts_with("arith.scaling_") {
        return None;
    }
    // Not every narrow float has an infinity to compare with.
    let wide = |x: Number<'c>| x.widened(ElementType::F32);
    let results = match (name, &expander.operands(op)[..]) {
        ("math.clampf", &[x, least, greatest]) => vec![x.max(least).min(greatest)],
        ("math.sincos", &[x]) => vec![x.unary("math.sin"), x.unary("math.cos")],
        ("math.isnan", &[x]) => vec![x.is_nan()],
        ("math.isinf", &[x]) => vec![wide(x).is_infinite()],
        ("math.isfinite", &[x]) => vec![wide(x).is_finite()],
        ("math.isnormal", &[x]) => vec![wide(x).is_finite() & wide(x).abs().at_least(least_normal(x)?)],
        ("arith.scaling_extf", &[x, scale]) => {
            vec![x.to_float(result_element(op)) * power_of_two(scale, result_element(op))]
        }
        ("arith.scaling_truncf", &[x, scale]) => {
            let quotient = x / power_of_two(scale, x.element());
            let rounded = quotient.to_float(result_element(op));
            if let Some(mode) = ir::attribute(op, "roundingmode") {
                ir::set_attribute(ir::defining_op(rounded.value)?, "roundingmode", mode);
            }
            vec![rounded]
        }
        _ => return None,
    };
    rewrite::replace(op, &results);
    Some(())
}

/// Makes each `math.atan2` safe from its folder.
pub fn settle_arctangents(lowering: &Lowering) {
    for op in lowering.ops_named("math.atan2") {
        let operands = number::operands(lowering.context, op);
        rewrite::replace(op, &[arctangent(operands[0], operands[1])]);
    }
}

/// For two zeros, the sign of `x` decides. So a zero `x` counts as a one of that sign where `y` is zero.
pub fn arctangent<'c>(y: Number<'c>, x: Number<'c>) -> Number<'c> {
    let are_zeros = x.equals(0.0) & y.equals(0.0);
    y.binary("math.atan2", are_zeros.select(x.literal(1.0).with_sign_of(x), x))
}

/// `None` for the floats beyond `f64`, which LLVM classifies itself.
fn least_normal(x: Number) -> Option<f64> {
    let format = Format::of(x.element()).filter(|_| x.bits() <= 64)?;
    Some(2_f64.powi(i32::from(!format.is_exponent_only()) - format.bias as i32))
}

/// A scale counts as the `f8E8M0FNU` that is nearest to it.
fn power_of_two<'c>(scale: Number<'c>, element: Type<'c>) -> Number<'c> {
    let exponent_only = Type::float8_e8m0fnu(scale.b.context);
    let wide = |x: Number<'c>| x.widened(ElementType::F32);
    let power = if scale.element() == exponent_only { scale } else { wide(scale).to_float(exponent_only) };
    wide(power).to_float(element)
}

/// LLVM has no intrinsic for these. MLIR would compute the last two as `exp(x) - 1` and `log(x + 1)`, which
/// loses every digit near zero.
pub fn call_for_math<'c>(expander: &mut Expander<'_, 'c>, op: Op<'c>) -> Option<()> {
    const FUNCTIONS: &[&str] = &["acosh", "asinh", "atanh", "cbrt", "erf", "erfc", "expm1", "log1p"];
    let function = ir::name(op).strip_prefix("math.").filter(|name| FUNCTIONS.contains(name))?;
    let x = expander.operands(op)[0];
    let suffix = match x.bits() {
        32 => "f",
        64 => "",
        80 => "l",
        _ => "f128",
    };
    let name = format!("{function}{suffix}");
    rewrite::replace(op, &[x.map_lanes(|lane| expander.call(&name, &[lane]))]);
    Some(())
}
