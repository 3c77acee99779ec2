//! What the fitted constants mean.

use super::{tables, value::Value};
use crate::scalar::ElementType;

/// A polynomial's constant term comes first.
pub type Polynomial = &'static [f64];
/// Positive floats that add up to a constant, the largest first.
pub type Parts = &'static [f64];

/// The constants for one float type.
pub struct Tables {
    pub mantissa_bits: i64,
    pub exponent_bias: i64,
    pub ln_2: Ln2,
    pub exp: Power,
    pub exp2: Power,
    /// `exp(r) - 1 = r + r² expm1(r)`, for `|r| <= ln 2 / 2`.
    pub expm1: Polynomial,
    pub hyperbolic: Hyperbolic,
    pub tanh: Tanh,
    pub log: Log,
    pub erf: Erf,
    pub erfc: Erfc,
    pub circular: Circular,
    /// The arctangent of `t` is `t + t³ atan(t²)`, for `|t| <= 1`.
    pub atan: Polynomial,
    /// The arcsine of `t` is `t + t³ asin(t²)`, for `|t| <= ½`.
    pub asin: Polynomial,
}

impl Tables {
    pub fn of(value: Value) -> &'static Self {
        if value.ty() == ElementType::F32 { &tables::F32 } else { &tables::F64 }
    }

    /// A constant whose sum with a small number is rounded to an integer `n`, and has `n + bias` in its
    /// low bits. Shifted over the mantissa, those are an exponent.
    pub fn rounder(&self, bias: i64) -> f64 {
        ((3 << (self.mantissa_bits - 1)) + bias) as f64
    }
}

pub fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + tables::F64.exponent_bias) << tables::F64.mantissa_bits) as u64)
}

/// The rounded `ln 2` is too large by `excess * unit`. The unit is a power of two, chosen so that in `f32` the
/// correction needs no multiplication.
pub struct Ln2 {
    pub unit: f64,
    pub excess: f64,
}

/// The powers of one base.
pub struct Power {
    /// The arguments from which the result is zero, and infinite.
    pub lowest: f64,
    pub highest: f64,
    /// Two factors of a power between `√½` and `√2`. They run side by side, which halves the latency.
    pub flat: Polynomial,
    pub steep: Polynomial,
}

pub struct Hyperbolic {
    /// Up to here, `exp(x) / 2` and `exp(-x) / 2` are normal.
    pub limit: f64,
    /// The functions are `1 + r² cosh(r²)` and `r + r³ sinh(r²)`, for `|r| <= ln 2 / 2`.
    pub cosh: Polynomial,
    pub sinh: Polynomial,
}

pub struct Log {
    /// `2 atanh(s) = 2s + s³ series(s²)`.
    pub series: Polynomial,
    pub log10_2: Parts,
}

pub struct Tanh {
    /// From here on the result is 1.
    pub limit: f64,
    /// `r coth(r) = 1 + r² series(r²)`, for `|r| <= ln 2 / 4`.
    pub series: Polynomial,
}

pub struct Erf {
    pub split: f64,
    /// From here on the result is 1.
    pub limit: f64,
    /// `erf(a) = a + a near(a²)` up to the split, and `1 - far(a - split)⁴` beyond it.
    pub near: Polynomial,
    pub far: Polynomial,
}

pub struct Erfc {
    pub centre: f64,
    /// From here on the result is 0.
    pub limit: f64,
    /// `erfc(a) exp(a²) (a + ½) = ½ + u series(u - ½)`, where `u = a / (a + centre)`.
    pub series: Polynomial,
}

pub struct Circular {
    /// The greatest angle that the parts of `pi` can reduce.
    pub limit: f64,
    pub pi: Parts,
    /// The sine is `r + r³ sin(r²)`, for `|r| <= π / 2`. Rounded, it reaches 1, and in `f32` never passes it.
    pub sin: Polynomial,
    /// `r / tan(r) = 1 + r² cot(r²)`, for `|r| <= π / 4`.
    pub cot: Polynomial,
}
