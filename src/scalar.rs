//! Element types.

use std::fmt;

/// The element types that arrays can hold. Integers are signless, as in MLIR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ElementType {
    /// An integer of this many bits.
    Int(u32),
    Index,
    Float(FloatType),
    Complex(FloatType),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum FloatType {
    F16,
    BF16,
    F32,
    F64,
}

impl FloatType {
    pub fn bits(self) -> u32 {
        match self {
            Self::F16 | Self::BF16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
        }
    }
}

impl ElementType {
    pub const I1: Self = Self::Int(1);
    pub const I8: Self = Self::Int(8);
    pub const I16: Self = Self::Int(16);
    pub const I32: Self = Self::Int(32);
    pub const I64: Self = Self::Int(64);
    pub const F16: Self = Self::Float(FloatType::F16);
    pub const BF16: Self = Self::Float(FloatType::BF16);
    pub const F32: Self = Self::Float(FloatType::F32);
    pub const F64: Self = Self::Float(FloatType::F64);

    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::Index => 64,
            Self::Float(float) => float.bits(),
            Self::Complex(part) => 2 * part.bits(),
        }
    }

    /// The distance between neighbours in memory. An `i1` takes a byte.
    pub fn bytes(self) -> usize {
        self.bits().div_ceil(8).next_power_of_two() as usize
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Index => write!(f, "index"),
            Self::Float(float) => write!(f, "{float}"),
            Self::Complex(part) => write!(f, "complex<{part}>"),
        }
    }
}

impl std::str::FromStr for ElementType {
    type Err = String;

    /// Reads what [`Display`](fmt::Display) writes.
    fn from_str(text: &str) -> Result<Self, String> {
        let int =
            || text.strip_prefix('i')?.parse().ok().filter(|bits| (1..1 << 24).contains(bits)).map(Self::Int);
        let complex = || text.strip_prefix("complex<")?.strip_suffix('>')?.parse().ok().map(Self::Complex);
        let known = text.parse().ok().map(Self::Float).or_else(int).or_else(complex);
        known
            .or((text == "index").then_some(Self::Index))
            .ok_or_else(|| format!("'{text}' is not an element type"))
    }
}
