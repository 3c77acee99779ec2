//! The inverses of the sine, cosine and tangent.

use super::{constants::Tables, value::Value};
use crate::nest::{
    Math, Opcode,
    predicate::{FLOAT_GREATER, UNORDERED},
};
use std::f64::consts::{FRAC_PI_2, PI};

pub fn atan<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    let a = x.math(Math::AbsF);
    let ratio = a.with(Opcode::LowerTo, 1.0) / a.with(Opcode::RaiseTo, 1.0);
    first_quadrant(ratio, a.with(FLOAT_GREATER, 1.0)).signed_as(x)
}

pub fn atan2<'a, 'body>(y: Value<'a, 'body>, x: Value<'a, 'body>) -> Value<'a, 'body> {
    let (rise, run) = (y.math(Math::AbsF), x.math(Math::AbsF));
    // Each keeps a NaN in its first operand.
    let ratio = rise.with(Opcode::LowerTo, run) / run.with(Opcode::RaiseTo, rise);
    let angle = first_quadrant(ratio, rise.with(FLOAT_GREATER, run));
    let angle = angle.unless(x.is_sign_negative(), x.constant(PI) - angle).signed_as(y);
    // Two zeros or two infinities have no ratio.
    angle.amended(ratio.with(UNORDERED, ratio), Math::Atan2, &[y, x])
}

/// An angle of a right triangle, from the ratio of its shorter leg to its longer one.
fn first_quadrant<'a, 'body>(ratio: Value<'a, 'body>, is_steep: Value<'a, 'body>) -> Value<'a, 'body> {
    let angle = ratio.odd_series(ratio * ratio, Tables::of(ratio).atan);
    angle.unless(is_steep, ratio.constant(FRAC_PI_2) - angle)
}

pub fn asin<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    let (angle, is_far) = small_arcsine(x);
    angle.unless(is_far, angle.mul_add(-2.0, FRAC_PI_2)).signed_as(x)
}

pub fn acos<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    let (angle, is_far) = small_arcsine(x);
    let (angle, end) = (angle.signed_as(x), x.constant(0.0).unless(x.is_sign_negative(), PI));
    (x.constant(FRAC_PI_2) - angle).unless(is_far, angle.mul_add(2.0, end))
}

/// `asin|x|` up to ½, and `acos|x| / 2 = asin(√((1 - |x|) / 2))` beyond; and whether it is the latter.
fn small_arcsine<'a, 'body>(x: Value<'a, 'body>) -> (Value<'a, 'body>, Value<'a, 'body>) {
    let a = x.math(Math::AbsF);
    let far_square = a.mul_add(-0.5, 0.5);
    let sine = far_square.math(Math::Sqrt).with(Opcode::LowerTo, a);
    let square = far_square.with(Opcode::LowerTo, a * a);
    (sine.odd_series(square, Tables::of(x).asin), a.with(FLOAT_GREATER, 0.5))
}
