//! How each of MLIR's floats is laid out in bits.

use melior::ir::Type;

/// What a format has beside finite numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Specials {
    /// The greatest exponent is that of infinity and the NaNs.
    Ieee,
    /// No infinity. A NaN has all bits set, but for the sign.
    NanAtTop,
    /// No infinity. The one NaN has the bits that `-0` would have.
    NanForMinusZero,
    None,
}

/// From the top: a sign, an exponent and a fraction.
#[derive(Clone, Copy)]
pub struct Format {
    pub exponent_bits: i128,
    pub fraction_bits: i128,
    pub bias: i128,
    pub specials: Specials,
}

impl Format {
    pub const F32: Self = Self { exponent_bits: 8, fraction_bits: 23, bias: 127, specials: Specials::Ieee };

    /// `None` for `f80`, which stores its leading bit.
    pub fn of(ty: Type) -> Option<Self> {
        use Specials::{Ieee, NanAtTop, NanForMinusZero};
        let (exponent_bits, fraction_bits, bias, specials) = match &*ty.to_string() {
            "f128" => (15, 112, 16383, Ieee),
            "f64" => (11, 52, 1023, Ieee),
            "f32" => return Some(Self::F32),
            "tf32" => (8, 10, 127, Ieee),
            "bf16" => (8, 7, 127, Ieee),
            "f16" => (5, 10, 15, Ieee),
            "f8E8M0FNU" => (8, 0, 127, NanAtTop),
            "f8E5M2" => (5, 2, 15, Ieee),
            "f8E5M2FNUZ" => (5, 2, 16, NanForMinusZero),
            "f8E4M3" => (4, 3, 7, Ieee),
            "f8E4M3FN" => (4, 3, 7, NanAtTop),
            "f8E4M3FNUZ" => (4, 3, 8, NanForMinusZero),
            "f8E4M3B11FNUZ" => (4, 3, 11, NanForMinusZero),
            "f8E3M4" => (3, 4, 3, Ieee),
            "f6E3M2FN" => (3, 2, 3, Specials::None),
            "f6E2M3FN" => (2, 3, 1, Specials::None),
            "f4E2M1FN" => (2, 1, 1, Specials::None),
            _ => return None,
        };
        Some(Self { exponent_bits, fraction_bits, bias, specials })
    }

    /// Whether it holds only powers of two, and so has no sign, no zero and no subnormal numbers.
    pub fn is_exponent_only(self) -> bool {
        self.fraction_bits == 0
    }

    /// The position of the sign.
    pub fn magnitude_bits(self) -> i128 {
        self.exponent_bits + self.fraction_bits
    }

    pub fn magnitude_mask(self) -> i128 {
        i128::MAX >> (127 - self.magnitude_bits())
    }

    /// The bits of the greatest finite number.
    pub fn greatest(self) -> i128 {
        match self.specials {
            Specials::Ieee => self.magnitude_mask() - (1 << self.fraction_bits),
            Specials::NanAtTop => self.magnitude_mask() - 1,
            Specials::NanForMinusZero | Specials::None => self.magnitude_mask(),
        }
    }

    /// The bits of what is too large: infinity, or else NaN, or else the greatest number.
    pub fn overflow(self) -> i128 {
        self.greatest() + i128::from(self.specials != Specials::None)
    }

    /// The bits of a quiet NaN, or else of the greatest number.
    pub fn nan(self) -> i128 {
        match self.specials {
            Specials::Ieee => self.overflow() | 1 << (self.fraction_bits - 1),
            _ => self.overflow(),
        }
    }
}
