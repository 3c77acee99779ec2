//! Elementary functions of complex numbers in terms of real ones, which kernels have in vector form. The C
//! library's take one number at a time. These have its branch cuts and limits, and round otherwise.

use super::arithmetic::{self, Complex, is_infinite, is_zero, magnitude, multiply, real, select, size};
use crate::lower::scalars::floats::arctangent;
use std::f64::consts::LN_2;

/// `e^x (cos y + i sin y)`, on parts of `f32` or `f64`. The other functions take only `f64`.
pub fn exp<'c>([x, y]: Complex<'c>) -> Complex<'c> {
    // `e^x` may overflow where its product with a sine does not. So part of it comes after the sine.
    let largest = if x.bits() == 32 { 80.0 } else { 700.0 };
    let is_large = x.above(largest);
    let early = is_large.select(x - largest, x).unary("math.exp");
    let late = is_large.select(f64::exp(largest), x.literal(1.0));
    let [re, im] = ["math.cos", "math.sin"].map(|name| y.unary(name) * late * early);
    let has_no_angle = !y.is_finite() & x.is_infinite();
    let limit = select(x.below(0.0), real([x, y], 0.0), [x, im]);
    select(has_no_angle, limit, [re, y.equals(0.0).select(y, im)])
}

/// Near the unit circle, `log |z|` is half of `log1p((large - 1) (large + 1) + small²)`, where fewer digits cancel.
pub fn log<'c>(z @ [x, y]: Complex<'c>) -> Complex<'c> {
    let (large, small) = (size(z), x.abs().min(y.abs()));
    let scale = arithmetic::scale_for_squares(large);
    let square = (x * scale) * (x * scale) + (y * scale) * (y * scale);
    let shift = LN_2 * f64::from(arithmetic::SQUARES_STEP);
    let unscale = scale.above(1.0).select(-shift, scale.below(1.0).select(shift, x.literal(0.0)));
    let far = square.unary("math.log") * 0.5 + unscale;
    let near = ((large - 1.0) * (large + 1.0) + small * small).unary("math.log1p") * 0.5;
    let re = (large.above(0.5) & large.below(2.0)).select(near, far);
    [is_infinite(z).select(f64::INFINITY, re), arctangent(y, x)]
}

/// The larger part is `sqrt((|x| + |z|) / 2)`, and the other is `|y|` over twice that.
pub fn sqrt<'c>(z @ [x, y]: Complex<'c>) -> Complex<'c> {
    let scale = arithmetic::scale_for_squares(size(z));
    let scaled = z.map(|part| part * scale);
    let large = ((scaled[0].abs() + magnitude(scaled)) * 0.5).unary("math.sqrt") / scale.unary("math.sqrt");
    let small = y.abs() / (large * 2.0);
    let [re, im] = select(x.below(0.0), [small, large], [large, small]);
    select(is_zero(z) | y.is_infinite(), [y.abs(), y], [re, im.with_sign_of(y)])
}

/// With `s = sinh x`, `t = tan y` and `b = 1 + t²`, it is `(b s sqrt(1 + s²) + i t) / (1 + b s²)`.
pub fn tanh<'c>([x, y]: Complex<'c>) -> Complex<'c> {
    /// From here on, `tanh x` rounds to one.
    const FLAT: f64 = 22.0;
    let (s, t) = (x.min(FLAT).max(-FLAT).unary("math.sinh"), y.unary("math.tan"));
    let b = t * t + 1.0;
    let denominator = b * s * s + 1.0;
    let re = b * s * (s * s + 1.0).unary("math.sqrt") / denominator;
    let im = x.abs().above(FLAT).select(t / b * 4.0 * (x.abs() * -2.0).unary("math.exp"), t / denominator);
    let limit = [x.literal(1.0).with_sign_of(x), x.literal(0.0).with_sign_of(y)];
    let on_axes = [x.equals(0.0).select(x, re), y.equals(0.0).select(y, im)];
    select(x.is_infinite() & !y.is_finite(), limit, on_axes)
}

pub fn pow<'c>(base: Complex<'c>, exponent: Complex<'c>) -> Complex<'c> {
    arithmetic::one_if_trivial(base, exponent, exp(multiply(exponent, log(base))))
}
