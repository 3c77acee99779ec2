//! `pow`.

use super::{exponentials::exp, exponents::is_small, logarithms::log_of_normal, value::Value};
use crate::{
    nest::{
        Math, Opcode,
        predicate::{FLOAT_EQUAL, FLOAT_GREATER, FLOAT_LESS},
    },
    scalar::ElementType,
};

/// How many roundings a result may gather. Each costs at most one ulp.
const MOST_ROUNDINGS: f64 = 3.5;

/// Small constant powers that are whole or a half, and any power in `f32`.
pub fn pow<'a, 'body>(x: Value<'a, 'body>, y: Value<'a, 'body>) -> Option<Value<'a, 'body>> {
    match y.as_constant() {
        Some(y) if is_small(y) => Some(by_products(x, y)),
        _ => (x.ty() == ElementType::F32).then(|| through_f64(x, y)),
    }
}

/// A negative power starts from the reciprocal. So the products move steadily toward the result, and none
/// overflows or underflows before it does.
fn by_products<'a, 'body>(x: Value<'a, 'body>, y: f64) -> Value<'a, 'body> {
    let (count, has_half) = (y.abs() as u32, y.fract() != 0.0);
    if count == 0 {
        // The reciprocal of a subnormal overflows, though its root would not.
        let one = x.constant(1.0);
        return if y == 0.0 {
            one
        } else if y > 0.0 {
            root(x)
        } else {
            one / root(x)
        };
    }
    // A power that is not whole takes -0 for +0.
    let x = if has_half { x + 0.0 } else { x };
    let base = if y < 0.0 { x.constant(1.0) / x } else { x };

    let of_reciprocal = if y < 0.0 { y.abs() } else { 0.0 };
    let roundings = of_reciprocal + f64::from(count - 1) + if has_half { 2.0 } else { 0.0 };
    let whole = if roundings <= MOST_ROUNDINGS {
        by_squaring(base, count, |a, b| a * b)
    } else {
        let error = (y < 0.0).then(|| base * base.mul_add(-x, 1.0));
        by_squaring(Compensated { value: base, error }, count, Compensated::times).rounded()
    };
    match (has_half, y > 0.0) {
        (false, _) => whole,
        (true, true) => whole.math(Math::AbsF) * root(x),
        // The reciprocal of -∞ is -0, which is its own root.
        (true, false) if count % 2 == 1 => whole * base.math(Math::Sqrt),
        (true, false) => whole * base.math(Math::Sqrt).math(Math::AbsF),
    }
}

/// `pow(x, ½)`, which differs from the square root at -0 and at -∞.
fn root<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    x.math(Math::Sqrt).math(Math::AbsF).unless(x.with(FLOAT_EQUAL, f64::NEG_INFINITY), f64::INFINITY)
}

fn by_squaring<T: Copy>(base: T, count: u32, times: impl Fn(T, T) -> T) -> T {
    (0..count.ilog2()).rev().fold(base, |power, bit| {
        let square = times(power, power);
        if count >> bit & 1 == 1 { times(square, base) } else { square }
    })
}

/// A rounded value, and what its roundings have lost.
#[derive(Clone, Copy)]
struct Compensated<'a, 'body> {
    value: Value<'a, 'body>,
    error: Option<Value<'a, 'body>>,
}

impl<'a, 'body> Compensated<'a, 'body> {
    fn times(self, other: Self) -> Self {
        let value = self.value * other.value;
        let mut error = self.value.mul_add(other.value, -value);
        for (lost, factor) in [(self.error, other.value), (other.error, self.value)] {
            error = lost.map_or(error, |lost| lost.mul_add(factor, error));
        }
        Self { value, error: Some(error) }
    }

    /// A zero or an infinity has no error that means anything.
    fn rounded(self) -> Value<'a, 'body> {
        let Self { value, error: Some(error) } = self else { return self.value };
        value.unless(error.math(Math::AbsF).with(FLOAT_LESS, value.math(Math::AbsF)), value + error)
    }
}

/// `exp(y log|x|)` loses up to seven bits, which `f64` has to spare.
fn through_f64<'a, 'body>(x: Value<'a, 'body>, y: Value<'a, 'body>) -> Value<'a, 'body> {
    let a = x.math(Math::AbsF);
    let [base, exponent] = [a, y].map(|value| value.cast(Opcode::ExtF, ElementType::F64));
    let magnitude = exp(exponent * log_of_normal(base)).cast(Opcode::TruncF, ElementType::F32);
    let magnitude = magnitude.unless(y.with(FLOAT_EQUAL, 0.0) | a.with(FLOAT_EQUAL, 1.0), 1.0);

    let is_whole = |value: Value<'a, 'body>| value.with(FLOAT_EQUAL, value.math(Math::Trunc));
    let is_finite_negative = x.with(FLOAT_LESS, 0.0) & x.with(FLOAT_GREATER, f64::NEG_INFINITY);
    let whole_power = magnitude.signed_as(x).unless(is_whole(y * 0.5), magnitude);
    magnitude.unless(is_finite_negative, f64::NAN).unless(is_whole(y), whole_power)
}
