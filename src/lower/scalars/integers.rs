//! The `index` dialect, TOSA's rescaling, and the ops on integers that stand for several, as plain `arith`.

use super::{Expander, result_element};
use crate::{
    lower::{
        number::{self, Number},
        rewrite,
    },
    mlir::{
        builder::{Builder, Op, Predicate},
        ir, types,
    },
    scalar::ElementType,
};
use melior::ir::{ValueLike, attribute::BoolAttribute};

pub fn early<'c>(expander: &mut Expander<'_, 'c>, op: Op<'c>) -> Option<()> {
    match ir::name(op).split_once('.')? {
        ("index", name) => index_as_arith(&Builder::before(expander.lowering.context, op), op, name),
        ("tosa", "apply_scale") => {
            let &[value, multiplier, shift] = &expander.operands(op)[..] else { return None };
            let rounds_twice = ir::attribute(op, "rounding_mode")?.to_string().contains("DOUBLE_ROUND");
            let scaled = apply_scale(value, multiplier, shift, rounds_twice);
            rewrite::replace(op, &[scaled.resize(result_element(op))]);
            Some(())
        }
        ("arith", name @ ("addui_extended" | "mului_extended" | "mulsi_extended")) => {
            let &[x, y] = &expander.operands(op)[..] else { return None };
            rewrite::replace(op, &extended(name, x, y));
            Some(())
        }
        _ => None,
    }
}

/// The low half and the high one. MLIR does not lower these on `index`, nor on vectors of all ranks.
fn extended<'c>(name: &str, x: Number<'c>, y: Number<'c>) -> [Number<'c>; 2] {
    if name == "addui_extended" {
        let sum = x + y;
        return [sum, sum.binary("arith.minui", x).differs(x)];
    }
    let wide = x.integer_type((2 * x.bits()).max(8));
    let extend =
        |x: Number<'c>| if name == "mulsi_extended" { x.resize(wide) } else { x.resize_unsigned(wide) };
    let product = extend(x) * extend(y);
    [product, product >> i128::from(x.bits())].map(|half| half.resize(x.element()))
}

fn index_as_arith<'c>(b: &Builder<'c>, op: Op<'c>, name: &str) -> Option<()> {
    let (operands, ty) = (ir::operands(op), result_element(op));
    // A cast may be from or to an integer with a sign, which `arith` does not take.
    if operands.iter().map(ValueLike::r#type).chain([ty]).any(|ty| types::scalar_type(ty).is_none()) {
        return None;
    }
    let value = match name {
        "constant" => b.op("arith.constant", &[]).attribute("value", ir::attribute(op, "value")?).value(ty),
        "bool.constant" => {
            b.int(BoolAttribute::try_from(ir::attribute(op, "value")?).ok()?.value().into(), ty)
        }
        "sizeof" => b.int(ElementType::Index.bits().into(), ty),
        "casts" => Number { b: *b, value: operands[0] }.resize(ty).value,
        "castu" => Number { b: *b, value: operands[0] }.resize_unsigned(ty).value,
        "cmp" => {
            let text = ir::attribute(op, "pred")?.to_string();
            b.compare(
                text.strip_suffix('>')?.rsplit(' ').next()?.parse::<Predicate>().ok()?,
                operands[0],
                operands[1],
            )
        }
        _ => b.op(&format!("arith.{name}i"), &operands).value(ty),
    };
    ir::replace(op, &[value]);
    Some(())
}

/// `value * multiplier / 2^shift` in 64 bits, with a half rounded up. That is also exact enough for the mode
/// `INEXACT_ROUND`.
fn apply_scale<'c>(
    value: Number<'c>,
    multiplier: Number<'c>,
    shift: Number<'c>,
    rounds_twice: bool,
) -> Number<'c> {
    let word = value.b.word_type();
    // TOSA allows shifts up to 62. One beyond the width would have no value at all.
    let (value, shift) = (value.resize(word), shift.resize_unsigned(word).min(63));
    let mut rounded = value * multiplier.resize(word) + (shift.literal(1) << shift >> 1);
    if rounds_twice {
        let away = value.below(0).select(-1 << 30, value.literal(1 << 30));
        rounded = shift.above(31).select(rounded + away, rounded);
    }
    rounded.binary("arith.shrsi", shift)
}

pub fn late<'c>(expander: &mut Expander<'_, 'c>, op: Op<'c>) -> Option<()> {
    match ir::name(op) {
        name @ ("arith.ceildivui" | "arith.ceildivsi" | "arith.floordivsi") => divide(expander, op, name),
        // MLIR lowers these on one dimension only.
        name @ ("math.absi" | "math.ctlz" | "math.cttz") => {
            let x = expander.operands(op)[0];
            let shape = Some(number::shape(x.ty())).filter(|shape| shape.len() > 1)?;
            rewrite::replace(op, &[x.flattened().unary(name).reshaped(&shape)]);
            Some(())
        }
        _ => None,
    }
}

/// Rounds the quotient up or down.
fn divide<'c>(expander: &Expander<'_, 'c>, op: Op<'c>, name: &str) -> Option<()> {
    let &[dividend, divisor] = &expander.operands(op)[..] else { return None };
    let quotient =
        dividend.binary(if name == "arith.ceildivui" { "arith.divui" } else { "arith.divsi" }, divisor);
    let is_inexact = (quotient * divisor).differs(dividend);
    let is_negative = || (dividend ^ divisor).below(0);
    let rounded = match name {
        "arith.floordivsi" => (is_inexact & is_negative()).select(quotient - 1, quotient),
        "arith.ceildivsi" => (is_inexact & !is_negative()).select(quotient + 1, quotient),
        _ => is_inexact.select(quotient + 1, quotient),
    };
    rewrite::replace(op, &[rounded]);
    Some(())
}
