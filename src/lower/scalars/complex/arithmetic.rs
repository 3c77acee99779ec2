//! Arithmetic on complex numbers that neither overflows nor underflows unless its result does.

use crate::lower::{number::Number, scalars::powers};

/// The real part and the imaginary one.
pub type Complex<'c> = [Number<'c>; 2];

pub fn add<'c>([a, b]: Complex<'c>, [c, d]: Complex<'c>) -> Complex<'c> {
    [a + c, b + d]
}

pub fn subtract<'c>([a, b]: Complex<'c>, [c, d]: Complex<'c>) -> Complex<'c> {
    [a - c, b - d]
}

/// By the plain formula, as in NumPy: an infinity that meets a zero part makes a NaN.
pub fn multiply<'c>([a, b]: Complex<'c>, [c, d]: Complex<'c>) -> Complex<'c> {
    [a * c - b * d, b * c + a * d]
}

pub fn select<'c>(condition: Number<'c>, then: Complex<'c>, otherwise: Complex<'c>) -> Complex<'c> {
    [0, 1].map(|part| condition.select(then[part], otherwise[part]))
}

pub fn real<'c>(like: Complex<'c>, value: f64) -> Complex<'c> {
    [like[0].literal(value), like[0].literal(0.0)]
}

pub fn is_zero<'c>([a, b]: Complex<'c>) -> Number<'c> {
    a.equals(0.0) & b.equals(0.0)
}

pub fn is_infinite<'c>([a, b]: Complex<'c>) -> Number<'c> {
    a.is_infinite() | b.is_infinite()
}

fn is_finite<'c>([a, b]: Complex<'c>) -> Number<'c> {
    a.is_finite() & b.is_finite()
}

/// The magnitude of the larger part.
pub fn size<'c>([a, b]: Complex<'c>) -> Number<'c> {
    a.abs().above(b.abs()).select(a.abs(), b.abs())
}

/// A factor of 2^-step for a size above 2^limit, of 2^step for one below 2^-limit, and else of one.
fn scale(size: Number, limit: i32, step: i32) -> Number {
    let power = |exponent| 2_f64.powi(exponent);
    let grows = size.below(power(-limit)).select(power(step), size.literal(1.0));
    size.above(power(limit)).select(power(-step), grows)
}

/// The logarithm of the factor that [`scale_for_squares`] gives for a tiny size.
pub const SQUARES_STEP: i32 = 600;

/// A power of two after which an `f64` of this size can be squared.
pub fn scale_for_squares(size: Number) -> Number {
    scale(size, 500, SQUARES_STEP)
}

fn plain_magnitude<'c>([a, b]: Complex<'c>) -> Number<'c> {
    (a * a + b * b).unary("math.sqrt")
}

pub fn magnitude<'c>(z: Complex<'c>) -> Number<'c> {
    let scale = scale_for_squares(size(z));
    is_infinite(z).select(f64::INFINITY, plain_magnitude(z.map(|part| part * scale)) / scale)
}

pub fn sign<'c>(z: Complex<'c>) -> Complex<'c> {
    let scale = scale_for_squares(size(z));
    let scaled = z.map(|part| part * scale);
    let magnitude = plain_magnitude(scaled);
    select(is_zero(z), z, scaled.map(|part| part / magnitude))
}

/// Smith's method, which divides by the larger part first, with C's results for zeros and infinities.
pub fn divide<'c>(dividend: Complex<'c>, divisor: Complex<'c>) -> Complex<'c> {
    let [above, below] = [dividend, divisor].map(|z| scale(size(z), 960, 60));
    let ([a, b], [c, d]) = (dividend.map(|part| part * above), divisor.map(|part| part * below));
    let is_steep = c.abs().below(d.abs());
    let ([large, small], [x, y]) = (select(is_steep, [d, c], [c, d]), select(is_steep, [b, a], [a, b]));
    let ratio = small / large;
    let (denominator, unscale) = (large + small * ratio, below / above);
    let numerator = [x + y * ratio, is_steep.select(x * ratio - y, y - x * ratio)];
    let quotient = numerator.map(|part| part / denominator * unscale);
    let failed = quotient[0].is_nan() & quotient[1].is_nan();
    select(failed, limit_of_quotient([a, b], [c, d], quotient), quotient)
}

/// What a zero divisor, an infinite dividend or an infinite divisor gives; `otherwise` for any other.
fn limit_of_quotient<'c>(dividend: Complex<'c>, divisor: Complex<'c>, otherwise: Complex<'c>) -> Complex<'c> {
    let direction =
        |z: Complex<'c>| z.map(|part| part.is_infinite().select(1.0, part.literal(0.0)).with_sign_of(part));
    let toward = |z, [c, d]: Complex<'c>, size: f64| multiply(z, [c, -d]).map(|part| part * size);
    let infinity = divisor[0].literal(f64::INFINITY).with_sign_of(divisor[0]);
    let cases = [
        (is_finite(dividend) & is_infinite(divisor), toward(dividend, direction(divisor), 0.0)),
        (is_infinite(dividend) & is_finite(divisor), toward(direction(dividend), divisor, f64::INFINITY)),
        (is_zero(divisor), dividend.map(|part| part * infinity)),
    ];
    cases.into_iter().fold(otherwise, |rest, (applies, limit)| select(applies, limit, rest))
}

/// One if the exponent is zero or the base is one, whatever the other is. Otherwise `power`.
pub fn one_if_trivial<'c>(base: Complex<'c>, exponent: Complex<'c>, power: Complex<'c>) -> Complex<'c> {
    select(is_zero(exponent) | is_zero([base[0] - 1.0, base[1]]), real(base, 1.0), power)
}

/// The reciprocal comes first, so that a tiny power is not lost to the overflow of a huge one.
pub fn power<'c>(base: Complex<'c>, exponent: Number<'c>) -> Complex<'c> {
    let one = real(base, 1.0);
    let base = match exponent.known() {
        Some(0..) => base,
        _ => select(exponent.below(0), divide(one, base), base),
    };
    powers::by_squaring(base, one, exponent, multiply)
}
