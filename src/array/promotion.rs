//! NumPy's rules for the type in which two arrays meet, and for which conversions lose nothing.

use super::DType;
use crate::scalar::{ElementType, FloatType};
use itertools::Itertools;
use std::cmp::Reverse;

/// A family of types. Each holds the values of those before it, more or less exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Bool,
    Integer,
    Real,
    Complex,
}

/// Which conversions are allowed, by NumPy's names for the rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Casting {
    /// None.
    #[strum(to_string = "no", serialize = "equiv")]
    No,
    /// Those to the type that the two [promote](DType::promote) to.
    #[default]
    Safe,
    /// Also those to a narrower type of the same family, such as `f64` to `f32`, but not signed to unsigned.
    SameKind,
    /// All.
    Unsafe,
}

impl Casting {
    /// Whether a value of type `from` may be converted to `to`.
    pub fn allows(self, from: DType, to: DType) -> bool {
        let rank = |dtype: DType| (dtype.kind(), !dtype.unsigned);
        match self {
            Self::No => from.stored() == to.stored(),
            Self::Safe => from.promote(to) == to.stored(),
            Self::SameKind => rank(from) <= rank(to),
            Self::Unsafe => true,
        }
    }
}

impl DType {
    pub(crate) fn kind(self) -> Kind {
        match self.element {
            ElementType::I1 => Kind::Bool,
            ElementType::Int(_) | ElementType::Index => Kind::Integer,
            ElementType::Float(_) => Kind::Real,
            ElementType::Complex(_) => Kind::Complex,
        }
    }

    /// The narrowest type that holds the values of both, as `numpy.promote_types` gives it. Where none
    /// does, as for `u64` and `i64`, it is `f64`.
    #[must_use]
    pub fn promote(self, other: Self) -> Self {
        let (low, high) = if self.kind() <= other.kind() { (self, other) } else { (other, self) };
        let (low, high) = (low.stored(), high.stored());
        match high.element {
            _ if low == high || low.kind() == Kind::Bool => high,
            ElementType::Float(float) => ElementType::Float(low.widen(float)).into(),
            ElementType::Complex(part) => ElementType::Complex(low.widen(part)).into(),
            _ if low.unsigned == high.unsigned => std::cmp::max_by_key(low, high, |it| it.element.bits()),
            _ => {
                let signed_bits = |dtype: Self| dtype.element.bits() << u32::from(dtype.unsigned);
                let bits = signed_bits(low).max(signed_bits(high));
                if bits > 64 { ElementType::F64 } else { ElementType::Int(bits) }.into()
            }
        }
    }

    /// The type in which all of `dtypes` meet, as `numpy.result_type` gives it.
    pub(crate) fn promote_all(dtypes: impl IntoIterator<Item = Self>) -> Option<Self> {
        // `i8` and `u8` each fit `f16`, and the `i16` that they promote to does not.
        let highest_first = dtypes.into_iter().sorted_by_key(|it| Reverse(it.kind()));
        highest_first.reduce(Self::promote).map(Self::stored)
    }

    /// `float`, or a wider one if that cannot hold this type's numbers.
    fn widen(self, float: FloatType) -> FloatType {
        let own = match self.element {
            ElementType::Float(own) | ElementType::Complex(own) => own,
            ElementType::Int(..=8) => float,
            ElementType::Int(..=16) => FloatType::F32,
            _ => FloatType::F64,
        };
        if own == float { float } else { own.max(float).max(FloatType::F32) }
    }
}
