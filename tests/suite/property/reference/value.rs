//! One element, with the room that the numerics contract leaves around it.

use half::{bf16, f16};
use rlinalg::scalar::ElementType as Type;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// Sign-extended, so an `i1` is 0 or -1.
    Int(i64),
    /// What plain loops give, and how far from it other rounding may lead.
    Float { plain: f64, slack: f64 },
    /// Each part has the slack.
    Complex { plain: [f64; 2], slack: f64 },
    /// Anything is right: the element is undefined, or rounding decides a jump.
    Unknown,
}

impl Value {
    pub fn exact(plain: f64) -> Self {
        Self::Float { plain, slack: 0.0 }
    }

    pub fn wrapped(value: i64, ty: Type) -> Self {
        let unused = 64 - ty.bits();
        Self::Int(value << unused >> unused)
    }

    pub fn of(number: f64, ty: Type) -> Self {
        match ty {
            Type::Float(_) => Self::exact(round(number, ty)),
            Type::Complex(_) => Self::from_parts([Self::of(number, part_of(ty)), Self::exact(0.0)]),
            _ => Self::wrapped(number as i64, ty),
        }
    }

    pub fn from_parts(parts: [Self; 2]) -> Self {
        let [Self::Float { plain: re, slack }, Self::Float { plain: im, slack: other }] = parts else {
            return Self::Unknown;
        };
        Self::Complex { plain: [re, im], slack: slack.max(other) }
    }

    /// The real part and the imaginary one.
    pub fn parts(self) -> [Self; 2] {
        match self {
            Self::Complex { plain, slack } => plain.map(|plain| Self::Float { plain, slack }),
            Self::Unknown => [self; 2],
            _ => [self, Self::exact(0.0)],
        }
    }

    fn in_both_parts(self, other: Self, holds: fn(Self, Self) -> bool) -> bool {
        self.parts().into_iter().zip(other.parts()).all(|(a, b)| holds(a, b))
    }

    /// As it lies in memory.
    pub fn bits(self, ty: Type) -> u64 {
        match (self, ty) {
            (Self::Int(value), _) => unsigned(value, ty),
            (Self::Float { plain, .. }, Type::F16) => f16::from_f64(plain).to_bits().into(),
            (Self::Float { plain, .. }, Type::BF16) => bf16::from_f64(plain).to_bits().into(),
            (Self::Float { plain, .. }, Type::F32) => (plain as f32).to_bits().into(),
            (Self::Float { plain, .. }, _) => plain.to_bits(),
            _ => unreachable!("only real data is stored"),
        }
    }

    pub fn from_bits(bits: u64, ty: Type) -> Self {
        match ty {
            Type::F16 => Self::exact(f16::from_bits(bits as u16).into()),
            Type::BF16 => Self::exact(bf16::from_bits(bits as u16).into()),
            Type::F32 => Self::exact(f32::from_bits(bits as u32).into()),
            Type::F64 => Self::exact(f64::from_bits(bits)),
            // A byte that is neither 0 nor 1 must not pass for a truth value.
            Type::I1 => Self::Int(-(bits as i64)),
            _ => Self::wrapped(bits as i64, ty),
        }
    }

    /// Bit for bit, but any NaN is as good as another.
    pub fn is_identical(self, other: Self) -> bool {
        match (self, other) {
            (Self::Float { plain: a, .. }, Self::Float { plain: b, .. }) => {
                a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
            }
            (Self::Complex { .. }, _) => self.in_both_parts(other, Self::is_identical),
            _ => self == other,
        }
    }

    pub fn allows(self, actual: Self) -> bool {
        match (self, actual) {
            (Self::Float { plain, slack }, Self::Float { plain: other, .. }) if plain.is_finite() => {
                (plain - other).abs() <= slack
            }
            (Self::Complex { .. }, _) => self.in_both_parts(actual, Self::allows),
            _ => self.is_identical(actual),
        }
    }

    /// Without slack, a right result is the same however it was computed.
    pub fn has_slack(self) -> bool {
        matches!(self, Self::Float { slack, .. } | Self::Complex { slack, .. } if slack > 0.0)
    }

    /// Whether a result that is a percent off would be noticed.
    pub fn is_sharp(self) -> bool {
        match self {
            Self::Int(_) => true,
            Self::Float { plain, slack } => slack == 0.0 || slack < plain.abs() / 100.0,
            Self::Complex { .. } => self.parts().into_iter().any(Self::is_sharp),
            Self::Unknown => false,
        }
    }
}

/// The type of a complex number's parts. Any other type is its own.
pub fn part_of(ty: Type) -> Type {
    if let Type::Complex(part) = ty { Type::Float(part) } else { ty }
}

pub fn unsigned(value: i64, ty: Type) -> u64 {
    value as u64 & u64::MAX >> (64 - ty.bits())
}

pub fn round(value: f64, ty: Type) -> f64 {
    // The `half` crate ignores the low bits of an `f64`, so it gets one that needs no rounding.
    let to_gaps = || {
        let gap = ulp(f64::from_bits(value.to_bits() & f64::INFINITY.to_bits()), ty);
        if value.is_finite() { (value / gap).round_ties_even() * gap } else { value }
    };
    match ty {
        Type::F16 => f16::from_f64(to_gaps()).into(),
        Type::BF16 => bf16::from_f64(to_gaps()).into(),
        Type::F32 => (value as f32).into(),
        _ => value,
    }
}

/// The gap after 1, and the gap after 0.
pub fn gaps(ty: Type) -> (f64, f64) {
    match ty {
        Type::F16 => (f16::EPSILON.into(), f16::MIN_POSITIVE_SUBNORMAL.into()),
        Type::BF16 => (bf16::EPSILON.into(), bf16::MIN_POSITIVE_SUBNORMAL.into()),
        Type::F32 => (f32::EPSILON.into(), f32::from_bits(1).into()),
        _ => (f64::EPSILON, f64::from_bits(1)),
    }
}

/// At least one unit in the last place, and less than two.
pub fn ulp(magnitude: f64, ty: Type) -> f64 {
    let (relative, least) = gaps(ty);
    (magnitude * relative).max(least)
}
