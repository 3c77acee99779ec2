//! The sine, cosine and tangent. Each takes a multiple of π or of π / 2 off its angle, and leaves huge angles to
//! the C library.

use super::{
    constants::{Tables, power_of_two},
    value::Value,
};
use crate::{
    nest::{Math, Opcode},
    scalar::ElementType,
};
use itertools::Itertools;
use std::f64::consts::{FRAC_1_PI, FRAC_2_PI};

/// `sin(x) = ±sin(x - nπ)`.
pub fn sin<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    let rounder = Tables::of(x).rounder(0);
    let rounded = x.mul_add(FRAC_1_PI, rounder);
    let r = plus_multiple_of_pi(x, rounded - rounder, -1.0);
    for_any_angle(small_sine(r, parity(rounded)), Math::Sin, x)
}

/// `cos(x) = ±sin((n + ½)π - |x|)`.
pub fn cos<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    // Floats are whole from here on. Just below, there is one that holds the half.
    let whole = power_of_two(Tables::of(x).mantissa_bits);
    let a = x.math(Math::AbsF);
    let rounded = a.mul_add(FRAC_1_PI, whole - 0.5).with(Opcode::RaiseTo, whole);
    let r = plus_multiple_of_pi(-a, rounded - (whole - 0.5), 1.0);
    for_any_angle(small_sine(r, parity(rounded)), Math::Cos, a)
}

/// With `r = x - nπ / 2` and `u = r / tan(r)`, `tan(x)` is `r / u` for an even `n`, and `-u / r` for an odd one.
pub fn tan<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    let tables = Tables::of(x);
    let rounded = x.mul_add(FRAC_2_PI, tables.rounder(0));
    let r = plus_multiple_of_pi(x, rounded - tables.rounder(0), -0.5);
    let z = r * r;
    let u = z.mul_add(z.polynomial(tables.circular.cot), 1.0);
    let is_odd = parity(rounded).float().is_sign_negative();
    for_any_angle(r.unless(is_odd, -u) / u.unless(is_odd, r), Math::Tan, x)
}

/// `x + scale * n * π`. The first step is exact wherever much cancels.
fn plus_multiple_of_pi<'a, 'body>(x: Value<'a, 'body>, n: Value<'a, 'body>, scale: f64) -> Value<'a, 'body> {
    Tables::of(x).circular.pi.iter().fold(x, |sum, part| n.mul_add(scale * part, sum))
}

/// The lowest bit of a rounded number, as a sign bit.
fn parity<'a, 'body>(rounded: Value<'a, 'body>) -> Value<'a, 'body> {
    rounded.bits() << (i64::from(rounded.ty().bits()) - 1)
}

/// `sin(r)` for `|r| <= π / 2`, negated if `sign` is set.
fn small_sine<'a, 'body>(r: Value<'a, 'body>, sign: Value<'a, 'body>) -> Value<'a, 'body> {
    // The series is taken in `-r²`, which is +0 for either zero. That keeps the sign of a zero `r`.
    let negated = |(term, power)| term * f64::powi(-1.0, power);
    let series = Tables::of(r).circular.sin.iter().zip(1..).map(negated).collect_vec();
    let sine = (r.bits() ^ sign).float().odd_series(r.mul_add(-r, 0.0), &series);
    // In `f64`, a few of the many floats near the peak would round past it.
    if r.ty() == ElementType::F32 {
        sine
    } else {
        sine.with(Opcode::LowerTo, 1.0).with(Opcode::RaiseTo, -1.0)
    }
}

fn for_any_angle<'a, 'body>(near: Value<'a, 'body>, function: Math, x: Value<'a, 'body>) -> Value<'a, 'body> {
    // A comparison would take a turn on the multipliers, which are the busiest.
    let margin = x.constant(Tables::of(x).circular.limit) - x.math(Math::AbsF);
    near.amended(margin.is_sign_negative(), function, &[x])
}
