//! The algorithms, each written once for `f32` and `f64`.

use super::{
    constants::{Polynomial, Tables},
    sign::Sign,
    tables,
    value::Value,
};
use crate::{
    nest::{
        Math, Opcode,
        predicate::{FLOAT_EQUAL, FLOAT_GREATER, FLOAT_LESS},
    },
    scalar::ElementType,
};
use itertools::Itertools;
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// A power of two that moves from one factor of `exp` to the other, to keep both of them normal.
const HEADROOM: i64 = 64;

impl Tables {
    fn of(value: Value) -> &'static Self {
        if value.ty() == ElementType::F32 { &tables::F32 } else { &tables::F64 }
    }

    /// A constant whose sum with a small number is rounded to an integer `n`, and has `n + bias` in its
    /// low bits. Shifted over the mantissa, those are an exponent.
    fn rounder(&self, bias: i64) -> f64 {
        ((3 << (self.mantissa_bits - 1)) + bias) as f64
    }
}

fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + tables::F64.exponent_bias) << tables::F64.mantissa_bits) as u64)
}

/// `exp(x) = 2ⁿ exp(r)`, where `r = x - n ln 2`. The range of `2ⁿ` is wider than that of normal floats, so
/// the two factors of `exp(r)` share it. Only their product overflows or underflows.
pub fn exp<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    let tables @ Tables { exp: table, .. } = Tables::of(x);
    let sign = Sign::of(x);
    // A negation goes into the constants; `x`, `n` and `r` below then have the opposite sign.
    let (x, direction, [raise, lower]) = match x.applied() {
        Some((Opcode::NegF, operands)) => (operands[0], -1.0, [Opcode::LowerTo, Opcode::RaiseTo]),
        _ => (x, 1.0, [Opcode::RaiseTo, Opcode::LowerTo]),
    };
    let x = if sign == Some(Sign::Positive) { x } else { x.with(raise, table.lowest * direction) };
    let x = if sign == Some(Sign::Negative) { x } else { x.with(lower, table.highest * direction) };
    let bias = if sign == Some(Sign::Positive) { -HEADROOM } else { HEADROOM };
    let rounder = tables.rounder(bias) * table.unit * direction;
    let rounded = x.mul_add(LOG2_E * table.unit, rounder);
    let n = rounded - rounder;
    let r = n.mul_add(table.ln_2_excess, n.mul_add(-LN_2 / table.unit, x));

    let factor = |terms: Polynomial, scale| {
        let scaled = |(term, power)| term * power_of_two(scale) * f64::powi(direction, power);
        r.polynomial(&terms.iter().zip(0..).map(scaled).collect_vec())
    };
    let (flat, exponent) = (factor(table.flat, 0), rounded.bits() << tables.mantissa_bits);
    // Adding to an exponent's bits loses a NaN, so it is done to one factor only.
    if sign.is_some() {
        return (flat.bits() + exponent).float() * factor(table.steep, -bias);
    }
    let least = 1 << tables.mantissa_bits;
    let (normal, rest) = (exponent.with(Opcode::MaxSI, least), exponent.with(Opcode::MinSI, least));
    let steep = factor(table.steep, tables.exponent_bias - bias - 1);
    flat * normal.float() * (steep.bits() + rest).float()
}

pub fn log<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    let tables = Tables::of(x);
    let is_subnormal = x.with(FLOAT_LESS, power_of_two(1 - tables.exponent_bias));
    let normal = x.unless(is_subnormal, x * power_of_two(tables.mantissa_bits));
    let rounder = x.constant(tables.rounder(tables.exponent_bias));
    let rounder = rounder.unless(is_subnormal, tables.rounder(tables.exponent_bias + tables.mantissa_bits));
    with_log_limits(x, log_of_normal(normal, rounder))
}

/// `log(x) = n ln 2 + 2 atanh(s)`, where `x = 2ⁿ m`, `√½ <= m < √2` and `s = (m - 1) / (m + 1)`. The bias
/// of `rounder` is taken off the exponent.
fn log_of_normal<'a, 'body>(x: Value<'a, 'body>, rounder: Value<'a, 'body>) -> Value<'a, 'body> {
    let tables = Tables::of(x);
    let (one, least) = (x.constant(1.0).bits(), x.constant(FRAC_1_SQRT_2).bits());
    let shifted = x.bits() + (one - least);
    let m = ((shifted & ((1 << tables.mantissa_bits) - 1)) + least).float();
    // AVX2 has no conversion from 64-bit integers.
    let n = (shifted >> tables.mantissa_bits | x.constant(tables.rounder(0)).bits()).float() - rounder;

    let f = m - 1.0;
    let s = f / (m + 1.0);
    let z = s * s;
    // `2s = f - s f`, which leaves the rounding of `s` to a small term.
    let correction = z.mul_add(z.polynomial(tables.log.series), -f);
    n.mul_add(LN_2, s.mul_add(correction, f))
}

/// Replaces `log` wherever `x` is not positive and finite.
fn with_log_limits<'a, 'body>(x: Value<'a, 'body>, log: Value<'a, 'body>) -> Value<'a, 'body> {
    x.unless(x.with(FLOAT_LESS, f64::INFINITY), log)
        .unless(x.with(FLOAT_EQUAL, 0.0), f64::NEG_INFINITY)
        .unless(x.with(FLOAT_LESS, 0.0), f64::NAN)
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

pub fn erf<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    let table = &Tables::of(x).erf;
    let a = x.math(Math::AbsF).with(Opcode::LowerTo, table.limit);
    let near = a.mul_add((a * a).polynomial(table.near), a);
    let root = (a - table.split).polynomial(table.far);
    let square = root * root;
    near.unless(a.with(FLOAT_GREATER, table.split), square.mul_add(-square, 1.0)).signed_as(x)
}

/// Small whole powers, and any power in `f32`.
pub fn pow<'a, 'body>(x: Value<'a, 'body>, y: Value<'a, 'body>) -> Option<Value<'a, 'body>> {
    match y.as_constant() {
        Some(2.0) => Some(x * x),
        Some(3.0) => Some(x * x * x),
        Some(4.0) => Some(x * x * (x * x)),
        _ => (x.ty() == ElementType::F32).then(|| pow_through_f64(x, y)),
    }
}

/// `exp(y log|x|)` loses up to seven bits, which `f64` has to spare.
fn pow_through_f64<'a, 'body>(x: Value<'a, 'body>, y: Value<'a, 'body>) -> Value<'a, 'body> {
    let a = x.math(Math::AbsF);
    let [base, exponent] = [a, y].map(|value| value.cast(Opcode::ExtF, ElementType::F64));
    let rounder = base.constant(tables::F64.rounder(tables::F64.exponent_bias));
    let log = with_log_limits(base, log_of_normal(base, rounder));
    let magnitude = exp(exponent * log).cast(Opcode::TruncF, ElementType::F32);
    let magnitude = magnitude.unless(y.with(FLOAT_EQUAL, 0.0) | a.with(FLOAT_EQUAL, 1.0), 1.0);

    let is_whole = |value: Value<'a, 'body>| value.with(FLOAT_EQUAL, value.math(Math::Trunc));
    let is_finite_negative = x.with(FLOAT_LESS, 0.0) & x.with(FLOAT_GREATER, f64::NEG_INFINITY);
    let whole_power = magnitude.signed_as(x).unless(is_whole(y * 0.5), magnitude);
    magnitude.unless(is_finite_negative, f64::NAN).unless(is_whole(y), whole_power)
}
