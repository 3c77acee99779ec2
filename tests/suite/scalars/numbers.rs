//! Element types, their edge values, and rounding. It shares no method with the compiler: a float is rounded by
//! a search among all the numbers of its type.

use itertools::Itertools;
use num_complex::Complex64;
use std::{cmp::Ordering, fmt};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Int(u32),
    Index,
    Float(Float),
    Complex(Float),
}

/// By MLIR's name, which for the small ones spells out the layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Float(pub &'static str);

#[derive(Clone, Copy, Debug)]
pub enum Value {
    /// Read as signed.
    Int(i128),
    Float(f64),
    Complex(Complex64),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    NearestEven,
    Downward,
    Upward,
    TowardZero,
    NearestAway,
}

impl Float {
    /// The bits of the exponent and of the fraction.
    fn layout(self) -> (u32, u32) {
        let digit = |at| u32::from(self.0.as_bytes()[at] - b'0');
        match self.0 {
            "f64" => (11, 52),
            "f32" => (8, 23),
            "bf16" => (8, 7),
            "f16" => (5, 10),
            _ => (digit(3), digit(5)),
        }
    }

    fn is_unsigned(self) -> bool {
        self.0.ends_with("FNU")
    }

    fn has_one_zero(self) -> bool {
        self.0.ends_with("UZ")
    }

    fn has_infinity(self) -> bool {
        !self.0.contains("FN")
    }

    fn has_nan(self) -> bool {
        self.bits() >= 8
    }

    pub fn bits(self) -> u32 {
        self.layout().0 + self.layout().1 + u32::from(!self.is_unsigned())
    }

    fn sign(self) -> u64 {
        1 << (self.layout().0 + self.layout().1)
    }

    fn greatest_code(self) -> u64 {
        match () {
            () if self.has_infinity() => self.sign() - (1 << self.layout().1) - 1,
            () if self.has_nan() && !self.has_one_zero() => self.sign() - 2,
            () => self.sign() - 1,
        }
    }

    /// What a code without a sign stands for, as if none were infinite or NaN.
    fn magnitude(self, code: u64) -> f64 {
        let (exponent_bits, fraction_bits) = self.layout();
        let bias = match () {
            () if self.0.contains("B11") => 11,
            () => (1 << (exponent_bits - 1)) - i32::from(!self.has_one_zero()),
        };
        let (exponent, one) = ((code >> fraction_bits) as i32, 1 << fraction_bits);
        let fraction = (code % one) as f64 / one as f64;
        match exponent {
            0 if !self.is_unsigned() => fraction * 2_f64.powi(1 - bias),
            _ => (1.0 + fraction) * 2_f64.powi(exponent - bias),
        }
    }

    pub fn least_normal(self) -> f64 {
        self.magnitude(if self.is_unsigned() { 0 } else { 1 << self.layout().1 })
    }

    pub fn epsilon(self) -> f64 {
        0.5_f64.powi(self.layout().1 as i32)
    }

    fn decode(self, bits: u64) -> f64 {
        let code = bits % self.sign();
        let magnitude = match () {
            () if self.has_one_zero() && bits == self.sign() => f64::NAN,
            () if code <= self.greatest_code() => self.magnitude(code),
            () if code == self.greatest_code() + 1 && self.has_infinity() => f64::INFINITY,
            () => f64::NAN,
        };
        if bits == code { magnitude } else { -magnitude }
    }

    /// The greatest code whose magnitude is at most this one, up to one past the finite numbers.
    fn code_below(self, magnitude: f64) -> u64 {
        let bits = (0..self.bits()).rev().map(|bit| 1 << bit);
        bits.fold(0, |code, bit| {
            let fits = code | bit <= self.greatest_code() + 1 && self.magnitude(code | bit) <= magnitude;
            if fits { code | bit } else { code }
        })
    }

    /// `x` is one of this type's numbers.
    fn encode(self, x: f64) -> u64 {
        match () {
            () if x.is_nan() && self.has_one_zero() => self.sign(),
            () if x.is_nan() => self.sign() - 1,
            () => self.code_below(x.abs()) | if x.is_sign_negative() { self.sign() } else { 0 },
        }
    }

    /// Rounds a number that is `x`, or beside it by less than `f64` can tell. `None` if the type has no such thing.
    pub fn round(self, x: f64, beside: Ordering, mode: Rounding) -> Option<f64> {
        if x.is_nan() || self.bits() == 64 {
            return self.has_nan().then_some(x);
        }
        if self.is_unsigned() && x <= 0.0 {
            return None;
        }
        let is_negative = x.is_sign_negative();
        let (low, beside) = (self.code_below(x.abs()), if is_negative { beside.reverse() } else { beside });
        let middle = (self.magnitude(low) + self.magnitude(low + 1)) / 2.0;
        let grows = match (mode, x.abs().total_cmp(&middle).then(beside)) {
            _ if x.abs() <= self.magnitude(low) => false,
            (Rounding::Downward, _) => is_negative,
            (Rounding::Upward, _) => !is_negative,
            (Rounding::TowardZero, _) => false,
            // Without a fraction, the significand is 1, which is odd.
            (Rounding::NearestEven, Ordering::Equal) => low % 2 == 1 || self.is_unsigned(),
            (_, side) => side.is_ge(),
        };
        let inward = [Rounding::TowardZero, if is_negative { Rounding::Upward } else { Rounding::Downward }];
        let saturates = !self.has_nan() || x.is_finite() && inward.contains(&mode);
        let magnitude = match low + u64::from(grows) {
            code if code <= self.greatest_code() => self.magnitude(code),
            _ if saturates => self.magnitude(self.greatest_code()),
            _ if self.has_infinity() => f64::INFINITY,
            _ => f64::NAN,
        };
        Some(if magnitude == 0.0 && self.has_one_zero() { 0.0 } else { magnitude.copysign(x) })
    }

    pub fn nearest(self, x: f64) -> Option<f64> {
        self.round(x, Ordering::Equal, Rounding::NearestEven)
    }

    /// How many numbers of this type one must step from `x` to `y`.
    pub fn steps(self, x: f64, y: f64) -> u64 {
        self.encode(x).abs_diff(self.encode(y))
    }

    /// The ones that folders look for come first.
    fn edges(self) -> Vec<f64> {
        let (tiny, huge, step) = (self.magnitude(1), self.magnitude(self.greatest_code()), self.epsilon());
        let first = [0.0, -0.0, 1.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 2.0, -1.0, tiny, huge, -2.5];
        let near_one = [1.0 + step, 1.0 - step / 2.0, 0.5 - step / 4.0, 0.5, -0.5, 1.5, 3.0, 0.1, -7.3];
        let far =
            [-tiny, -huge, self.least_normal(), self.least_normal() - tiny, 1e-10, 1.0 / step + 1.0, 88.0];
        let all = first.into_iter().chain(near_one).chain(far).filter_map(|x| self.nearest(x));
        all.unique_by(|&x| self.encode(x)).collect()
    }

    /// The ties between some of this type's numbers, in the wider type `from`, and their neighbours there.
    pub fn ties(self, from: Self) -> Vec<f64> {
        let (one, top) = (self.code_below(1.0), self.greatest_code());
        let codes = [0, 1, 2, (1 << self.layout().1) - 1, one - 1, one, one + 1, top - 1, top];
        let ties = codes.map(|code| from.code_below((self.magnitude(code) + self.magnitude(code + 1)) / 2.0));
        let around = ties.into_iter().flat_map(|code| [code.saturating_sub(1), code, code + 1]);
        around.map(|code| from.decode(code)).flat_map(|x| [x, -x]).collect()
    }
}

impl Type {
    /// The width of one part.
    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::Index => 64,
            Self::Float(float) | Self::Complex(float) => float.bits(),
        }
    }

    /// A complex number has two.
    pub fn parts(self) -> Vec<Self> {
        match self {
            Self::Complex(part) => vec![Self::Float(part); 2],
            _ => vec![self],
        }
    }

    pub fn wrap(self, x: i128) -> i128 {
        x << (128 - self.bits()) >> (128 - self.bits())
    }

    pub fn unsigned(self, x: i128) -> i128 {
        x.rem_euclid(1 << self.bits())
    }

    /// The bits of each part.
    pub fn encode(self, value: Value) -> Vec<u64> {
        match (self, value) {
            (Self::Float(float), Value::Float(x)) => vec![float.encode(x)],
            (Self::Complex(part), Value::Complex(z)) => vec![part.encode(z.re), part.encode(z.im)],
            _ => vec![self.unsigned(value.int()) as u64],
        }
    }

    pub fn decode(self, parts: &[u64]) -> Value {
        match self {
            Self::Float(float) => Value::Float(float.decode(parts[0])),
            Self::Complex(part) => {
                Value::Complex(Complex64::new(part.decode(parts[0]), part.decode(parts[1])))
            }
            _ => Value::Int(self.wrap(parts[0].into())),
        }
    }

    /// A finite float is written in decimal, so MLIR's parser checks our idea of its bits.
    pub fn literal(self, value: Value) -> String {
        match value {
            Value::Int(x) if self == Self::Int(1) => (-x).to_string(),
            Value::Int(x) => x.to_string(),
            Value::Float(x) if x.is_finite() => format!("{x:.17e}"),
            _ => format!("{:#x}", self.encode(value)[0]),
        }
    }

    pub fn edges(self) -> Vec<Value> {
        match self {
            Self::Float(float) => float.edges().into_iter().map(Value::Float).collect(),
            Self::Complex(part) => {
                let plain = [(0.0, 0.0), (1.0, 0.0), (0.5, -2.0), (-1.5, 0.25), (0.0, 1.0), (-0.0, -0.0)];
                let more = [(-4.0, 0.0), (-4.0, -0.0), (0.125, 7.0), (3.0, 4.0), (-0.25, -0.125)];
                let special = [(f64::INFINITY, 1.0), (1.0, f64::NAN), (part.least_normal(), -0.0)];
                plain
                    .into_iter()
                    .chain(more)
                    .chain(special)
                    .map(|(re, im)| Value::Complex(Complex64::new(re, im)))
                    .collect()
            }
            _ => {
                let (bits, least) = (i128::from(self.bits()), 1 << (self.bits() - 1));
                let plain =
                    [0, 1, -1, least, least - 1, 2, -2, least + 1, 3, -7, 7, 100, -100, 256, bits - 1, bits];
                plain.into_iter().map(|x| self.wrap(x)).unique().map(Value::Int).collect()
            }
        }
    }

    /// Every value of a type of at most 8 bits, and the edges of any other.
    pub fn samples(self) -> Vec<Value> {
        let all = (self.bits() <= 8).then(|| (0..1 << self.bits()).map(|code| self.decode(&[code])));
        self.edges().into_iter().chain(all.into_iter().flatten()).collect()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Index => write!(f, "index"),
            Self::Float(float) => write!(f, "{}", float.0),
            Self::Complex(part) => write!(f, "complex<{}>", part.0),
        }
    }
}

impl Value {
    pub fn int(self) -> i128 {
        let Self::Int(x) = self else { panic!("{self:?} is no integer") };
        x
    }

    pub fn float(self) -> f64 {
        let Self::Float(x) = self else { panic!("{self:?} is no float") };
        x
    }

    pub fn complex(self) -> Complex64 {
        let Self::Complex(z) = self else { panic!("{self:?} is not complex") };
        z
    }

    pub fn parts(self) -> Vec<Self> {
        match self {
            Self::Complex(z) => vec![Self::Float(z.re), Self::Float(z.im)],
            _ => vec![self],
        }
    }
}

impl From<bool> for Value {
    fn from(holds: bool) -> Self {
        Self::Int(-i128::from(holds))
    }
}
