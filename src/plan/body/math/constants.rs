//! What the fitted constants mean.

/// A polynomial's constant term comes first.
pub type Polynomial = &'static [f64];

/// The constants for one float type.
pub struct Tables {
    pub mantissa_bits: i64,
    pub exponent_bias: i64,
    pub exp: Exp,
    pub log: Log,
    pub tanh: Tanh,
    pub erf: Erf,
}

pub struct Exp {
    /// The arguments from which the result is zero, and infinite.
    pub lowest: f64,
    pub highest: f64,
    /// The rounded `ln 2` is too large by `ln_2_excess * unit`. The unit is a power of two, chosen so that
    /// in `f32` the correction needs no multiplication.
    pub unit: f64,
    pub ln_2_excess: f64,
    /// Two factors of `exp(r)`, for `|r| <= ln 2 / 2`. They run side by side, which halves the latency.
    pub flat: Polynomial,
    pub steep: Polynomial,
}

pub struct Log {
    /// `2 atanh(s) = 2s + s³ series(s²)`.
    pub series: Polynomial,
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
