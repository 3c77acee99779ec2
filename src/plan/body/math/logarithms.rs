//! `log` and its relatives.

use super::{
    constants::{Tables, power_of_two},
    value::Value,
};
use crate::nest::predicate::{FLOAT_EQUAL, FLOAT_LESS};
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, LOG10_E};

/// The logarithm of `2ⁿ m`, where `√½ <= m < √2`.
struct Split<'a, 'body> {
    /// A zero here is positive, so that it becomes the zero that changes no sum.
    minus_n: Value<'a, 'body>,
    log_m: Value<'a, 'body>,
}

impl<'a, 'body> Split<'a, 'body> {
    fn of(x: Value<'a, 'body>) -> Self {
        let tables = Tables::of(x);
        let is_subnormal = x.with(FLOAT_LESS, power_of_two(1 - tables.exponent_bias));
        let normal = x.unless(is_subnormal, x * power_of_two(tables.mantissa_bits));
        let rounder = x.constant(tables.rounder(tables.exponent_bias));
        let scaled_rounder = tables.rounder(tables.exponent_bias + tables.mantissa_bits);
        Self::of_normal(normal, rounder.unless(is_subnormal, scaled_rounder))
    }

    /// The bias of `rounder` is taken off the exponent.
    fn of_normal(x: Value<'a, 'body>, rounder: Value<'a, 'body>) -> Self {
        let mantissa = shifted(x) & ((1 << Tables::of(x).mantissa_bits) - 1);
        let m = (mantissa + x.constant(FRAC_1_SQRT_2).bits()).float();
        let f = m - 1.0;
        let s = f / (m + 1.0);
        Self { minus_n: rounder - rounded_exponent(x), log_m: log_near_one(f, s, s * s) }
    }

    fn natural(self) -> Value<'a, 'body> {
        self.minus_n.mul_add(-LN_2, self.log_m)
    }
}

/// The bits of `x`, raised so that their exponent is `n`.
fn shifted<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    x.bits() + (x.constant(1.0).bits() - x.constant(FRAC_1_SQRT_2).bits())
}

/// `n` plus the rounder of the exponent's bias. AVX2 has no conversion from 64-bit integers.
fn rounded_exponent<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    let tables = Tables::of(x);
    (shifted(x) >> tables.mantissa_bits | x.constant(tables.rounder(0)).bits()).float()
}

/// `log(1 + f) = 2 atanh(s)`, where `s = f / (2 + f)`, and `z = s²`.
fn log_near_one<'a, 'body>(
    f: Value<'a, 'body>,
    s: Value<'a, 'body>,
    z: Value<'a, 'body>,
) -> Value<'a, 'body> {
    // `2s = f - s f`, which leaves the rounding of `s` to a small term.
    s.mul_add(z.mul_add(z.polynomial(Tables::of(f).log.series), -f), f)
}

/// Replaces `log` wherever `x` is not positive and finite.
fn with_limits<'a, 'body>(x: Value<'a, 'body>, log: Value<'a, 'body>) -> Value<'a, 'body> {
    x.unless(x.with(FLOAT_LESS, f64::INFINITY), log)
        .unless(x.with(FLOAT_EQUAL, 0.0), f64::NEG_INFINITY)
        .unless(x.with(FLOAT_LESS, 0.0), f64::NAN)
}

pub fn log<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    with_limits(x, Split::of(x).natural())
}

/// `log`, for an `x` that is not subnormal.
pub fn log_of_normal<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    let tables = Tables::of(x);
    with_limits(x, Split::of_normal(x, x.constant(tables.rounder(tables.exponent_bias))).natural())
}

pub fn log2<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    let Split { minus_n, log_m } = Split::of(x);
    with_limits(x, log_m.mul_add(LOG2_E, -minus_n))
}

/// Two parts of `log10(2)` make the logarithms of powers of ten whole.
pub fn log10<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    let (Split { minus_n, log_m }, parts) = (Split::of(x), Tables::of(x).log.log10_2);
    with_limits(x, minus_n.mul_add(-parts[0], log_m.mul_add(LOG10_E, minus_n * -parts[1])))
}

/// `1 + x` is rounded, so it only gives `n`. Then `m - 1 = x / 2ⁿ - (1 - 1 / 2ⁿ)`.
pub fn log1p<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    let (tables, sum) = (Tables::of(x), x + 1.0);
    let exponent = (shifted(sum) & (-1 << tables.mantissa_bits)) - x.constant(1.0).bits();
    let scaled = |value: Value<'a, 'body>| (value.bits() - exponent).float();
    // `4 / 2ⁿ` is normal for any `n`.
    let f = scaled(x) - scaled(x.constant(4.0)).mul_add(-0.25, 1.0);
    let s = f / (f + 2.0);
    let minus_n = x.constant(tables.rounder(tables.exponent_bias)) - rounded_exponent(sum);
    with_limits(sum, Split { minus_n, log_m: log_near_one(f, s, s.tiny_product(s)) }.natural())
}
