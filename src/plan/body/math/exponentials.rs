//! `exp` and its relatives.

use super::{
    constants::{Polynomial, Power, Tables, power_of_two},
    sign::Sign,
    value::Value,
};
use crate::nest::{
    Math, Opcode,
    predicate::{FLOAT_EQUAL, FLOAT_GREATER},
};
use itertools::Itertools;
use std::f64::consts::{LN_2, LOG2_E};

/// A power of two that moves from one factor of a result to another, to keep both of them normal.
pub const HEADROOM: i64 = 64;

/// A power as `2ⁿ` times the power of a small `r`.
pub struct Reduced<'a, 'body> {
    /// `n` plus a bias, in the place of a float's exponent.
    pub exponent: Value<'a, 'body>,
    pub r: Value<'a, 'body>,
}

/// Reduces `direction * x`, and gives `r` the same `direction`, which is 1 or -1.
type Reduction = for<'a, 'body> fn(x: Value<'a, 'body>, direction: f64, bias: i64) -> Reduced<'a, 'body>;

/// `r = x - n ln 2`.
pub fn in_base_e<'a, 'body>(x: Value<'a, 'body>, direction: f64, bias: i64) -> Reduced<'a, 'body> {
    let tables @ Tables { ln_2, .. } = Tables::of(x);
    let rounder = tables.rounder(bias) * ln_2.unit * direction;
    let rounded = x.mul_add(LOG2_E * ln_2.unit, rounder);
    let n = rounded - rounder;
    let r = n.mul_add(ln_2.excess, n.mul_add(-LN_2 / ln_2.unit, x));
    Reduced { exponent: rounded.bits() << tables.mantissa_bits, r }
}

/// `r = x - n`.
fn in_base_2<'a, 'body>(x: Value<'a, 'body>, direction: f64, bias: i64) -> Reduced<'a, 'body> {
    let tables = Tables::of(x);
    let rounder = tables.rounder(bias) * direction;
    let rounded = x + rounder;
    Reduced { exponent: rounded.bits() << tables.mantissa_bits, r: x - (rounded - rounder) }
}

pub fn exp<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    power(x, &Tables::of(x).exp, in_base_e)
}

pub fn exp2<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    power(x, &Tables::of(x).exp2, in_base_2)
}

/// The range of `2ⁿ` is wider than that of normal floats, so the two factors of the power of `r` share it.
/// Only their product overflows or underflows.
fn power<'a, 'body>(x: Value<'a, 'body>, table: &Power, reduce: Reduction) -> Value<'a, 'body> {
    let (tables, sign) = (Tables::of(x), Sign::of(x));
    // A negation goes into the constants.
    let (x, direction, [raise, lower]) = match x.applied() {
        Some((Opcode::NegF, operands)) => (operands[0], -1.0, [Opcode::LowerTo, Opcode::RaiseTo]),
        _ => (x, 1.0, [Opcode::RaiseTo, Opcode::LowerTo]),
    };
    let x = if sign == Some(Sign::Positive) { x } else { x.with(raise, table.lowest * direction) };
    let x = if sign == Some(Sign::Negative) { x } else { x.with(lower, table.highest * direction) };
    let bias = if sign == Some(Sign::Positive) { -HEADROOM } else { HEADROOM };
    let Reduced { exponent, r } = reduce(x, direction, bias);

    let factor = |terms: Polynomial, scale| {
        let scaled = |(term, power)| term * power_of_two(scale) * f64::powi(direction, power);
        r.polynomial(&terms.iter().zip(0..).map(scaled).collect_vec())
    };
    let flat = factor(table.flat, 0);
    // Adding to an exponent's bits loses a NaN, so it is done to one factor only.
    if sign.is_some() {
        return (flat.bits() + exponent).float().tiny_product(factor(table.steep, -bias));
    }
    let least = 1 << tables.mantissa_bits;
    let (normal, rest) = (exponent.with(Opcode::MaxSI, least), exponent.with(Opcode::MinSI, least));
    let steep = factor(table.steep, tables.exponent_bias - bias - 1);
    (flat * normal.float()).tiny_product((steep.bits() + rest).float())
}

/// `exp(r) - 1`, for `|r| <= ln 2 / 2`.
pub fn small_expm1<'a, 'body>(r: Value<'a, 'body>) -> Value<'a, 'body> {
    r.tiny_product(r).mul_add(r.polynomial(Tables::of(r).expm1), r)
}

/// `exp(x) - 1 = 2ⁿ (exp(r) - 1) + 2ⁿ - 1`. Half of that is computed, since `2ⁿ` may overflow before it does.
pub fn expm1<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    let tables = Tables::of(x);
    let clamped = x.with(Opcode::RaiseTo, -2.0 * tables.tanh.limit).with(Opcode::LowerTo, tables.exp.highest);
    let Reduced { exponent, r } = in_base_e(clamped, 1.0, tables.exponent_bias - 1);
    let half_power = exponent.float();
    let half = half_power.mul_add(small_expm1(r), half_power - 0.5);
    // Halving would lose the last bit of a subnormal, and the sum the sign of a zero.
    (half + half).unless(r.tiny_product(r).with(FLOAT_EQUAL, 0.0), x)
}

pub fn sinh<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    hyperbolic(x, Math::Sinh)
}

pub fn cosh<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    hyperbolic(x, Math::Cosh)
}

/// With `|x| = n ln 2 + r`, either function is its own value at `n ln 2` times `cosh(r)`, plus the other's
/// times `sinh(r)`.
fn hyperbolic<'a, 'body>(x: Value<'a, 'body>, function: Math) -> Value<'a, 'body> {
    let tables @ Tables { hyperbolic: table, .. } = Tables::of(x);
    let a = x.math(Math::AbsF);
    let Reduced { exponent, r } = in_base_e(a, 1.0, tables.exponent_bias - 1);
    let half = x.constant(0.5).bits();
    let (rising, falling) = (exponent.float(), (half + half - exponent).float());
    let (sinh, cosh, z) = (rising - falling, rising + falling, r * r);
    let sum = |own: Value<'a, 'body>, other: Value<'a, 'body>| {
        own + other.mul_add(r.odd_series(z, table.sinh), own * z * z.polynomial(table.cosh))
    };
    let near = if function == Math::Sinh { sum(sinh, cosh).signed_as(x) } else { sum(cosh, sinh) };
    near.amended(a.with(FLOAT_GREATER, table.limit), function, &[x])
}

/// With `2|x| = n ln 2 + 2r` and `u = r coth(r) + r`, `tanh|x| = ((2ⁿ - 1) u + 2r) / ((2ⁿ + 1) u - 2r)`.
/// Nothing cancels near zero, where `n` is 0.
pub fn tanh<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    let tables @ Tables { tanh: table, .. } = Tables::of(x);
    let a = x.math(Math::AbsF).with(Opcode::LowerTo, table.limit);
    let rounder = tables.rounder(tables.exponent_bias - 1);
    let rounded = a.mul_add(2.0 * LOG2_E, rounder);
    let r = (rounded - rounder).mul_add(-LN_2 / 2.0, a);
    let half_power = (rounded.bits() << tables.mantissa_bits).float();

    let z = r * r;
    let u = z.mul_add(z.polynomial(table.series), r) + 1.0;
    ((half_power - 0.5).mul_add(u, r) / (half_power + 0.5).mul_add(u, -r)).signed_as(x)
}
