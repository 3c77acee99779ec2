//! Conversions between floats, in integer ops without branches.
//!
//! LLVM has no floats under 16 bits, ignores rounding modes, and on some processors rounds to `bf16` with an
//! instruction that flushes subnormal numbers.

use super::formats::{Format, Specials};
use crate::{
    lower::number::{self, Number},
    mlir::{builder::Op, inspect},
    scalar::ElementType,
};
use melior::ir::Type;

/// The rounding modes, numbered as in `arith`.
#[derive(Clone, Copy, PartialEq, strum::FromRepr)]
pub enum Mode {
    NearestEven,
    Downward,
    Upward,
    TowardZero,
    NearestAway,
}

impl Mode {
    pub fn of(op: Op) -> Option<Self> {
        Self::from_repr(inspect::integer(op, "roundingmode")? as usize)
    }

    /// Whether an inexact magnitude grows, unless that depends on which neighbour is nearer.
    fn grows(self, is_negative: Number) -> Option<Number> {
        match self {
            Self::NearestEven | Self::NearestAway => None,
            Self::Downward => Some(is_negative),
            Self::Upward => Some(!is_negative),
            Self::TowardZero => Some(is_negative.literal(0)),
        }
    }

    /// Shifts a magnitude right by at least one bit, and rounds.
    fn shift<'c>(self, magnitude: Number<'c>, count: Number<'c>, is_negative: Number<'c>) -> Number<'c> {
        let unit = count.literal(1) << count;
        let increment = match self.grows(is_negative) {
            Some(grows) => grows.select(unit - 1, unit.literal(0)),
            None if self == Self::NearestAway => unit >> 1,
            None => (unit >> 1) - 1 + (magnitude >> count & 1),
        };
        (magnitude + increment) >> count
    }
}

/// The exact `f32` of a narrower float.
pub fn widen(x: Number, from: Format) -> Number {
    let (single, wide) = (x.b.element_type(ElementType::F32), Format::F32);
    let code = x.to_bits().resize_unsigned(x.integer_type(32));
    let spare = wide.fraction_bits - from.fraction_bits;
    if from.bias == wide.bias && from.specials == Specials::Ieee {
        return (code << spare).cast("arith.bitcast", single);
    }
    let magnitude = code & from.magnitude_mask();
    let normal = (magnitude << spare) + ((wide.bias - from.bias) << wide.fraction_bits);
    let finite = if from.is_exponent_only() {
        // Its least number is subnormal in `f32`.
        normal.max(1 << (wide.fraction_bits - 1))
    } else {
        let least = 2_f64.powi((1 - from.bias - from.fraction_bits) as i32);
        let subnormal = (magnitude.cast("arith.sitofp", single) * least).to_bits();
        magnitude.below(1 << from.fraction_bits).select(subnormal, normal)
    };
    let unsigned = match from.specials {
        Specials::Ieee => magnitude.above(from.greatest()).select(finite | wide.overflow(), finite),
        Specials::NanAtTop => magnitude.equals(from.nan()).select(wide.nan(), finite),
        Specials::NanForMinusZero => code.equals(from.nan()).select(wide.nan(), finite),
        Specials::None => finite,
    };
    (unsigned | code >> from.magnitude_bits() << wide.magnitude_bits()).cast("arith.bitcast", single)
}

/// Rounds a float to a narrower one, once. `None` if that is an `f80`.
pub fn round<'c>(x: Number<'c>, element: Type<'c>, mode: Mode) -> Option<Number<'c>> {
    let to = Format::of(element)?;
    let x = if x.bits() == 80 { x.to_float(Type::parse(x.b.context, "f128")?) } else { x };
    // Each number of the narrow format that is normal must be so in the wide one.
    let x = x.widened(if to.is_exponent_only() { ElementType::F64 } else { ElementType::F32 });
    let from = Format::of(x.element())?;
    let (bits, magnitude) = (x.to_bits(), x.to_bits() & from.magnitude_mask());
    let is_negative = bits.below(0);
    let mut code = finite_code(magnitude, from, to, |value, count| mode.shift(value, count, is_negative));
    if let Some(grows) = mode.grows(is_negative) {
        code = (grows | magnitude.above(from.greatest())).select(code, code.min(to.greatest()));
    }
    let code = magnitude.above(from.overflow()).select(to.nan(), code.min(to.overflow()));
    let signed = code | bits >> from.magnitude_bits() << to.magnitude_bits();
    let code = match to.specials {
        Specials::NanForMinusZero => code.equals(0).select(code, signed),
        _ => signed,
    };
    Some(code.resize(x.integer_type(number::bits(element))).cast("arith.bitcast", element))
}

/// The bits of a magnitude in the format `to`, as if its exponent had no upper end.
fn finite_code<'c>(
    magnitude: Number<'c>,
    from: Format,
    to: Format,
    shift: impl Fn(Number<'c>, Number<'c>) -> Number<'c>,
) -> Number<'c> {
    let spare = magnitude.literal(from.fraction_bits - to.fraction_bits);
    if from.bias == to.bias {
        return shift(magnitude, spare);
    }
    // The exponent is counted without the leading bit. That bit, and any carry out of it, adds to it at the end.
    let exponent = (magnitude >> from.fraction_bits).max(1) - 1;
    let significand = magnitude - (exponent << from.fraction_bits);
    let exponent = exponent - (from.bias - to.bias);
    if to.is_exponent_only() {
        return (exponent + shift(significand, spare)).max(0);
    }
    // A subnormal result loses one more bit for each step below the least exponent.
    let count = (spare - exponent.min(0)).min(from.fraction_bits + 2);
    (exponent.max(0) << to.fraction_bits) + shift(significand, count)
}

/// `a * b + c` for floats of under 32 bits, as an `f64` that rounds to their type as the exact value does.
pub fn multiply_add([a, b, c]: [Number; 3]) -> Number {
    let [a, b, c] = [a, b, c].map(|x| x.widened(ElementType::F64));
    let product = a * b;
    let sum = product + c;
    let part = sum - product;
    let error = (product - (sum - part)) + (c - part);
    // Of the two neighbours of an inexact sum, the odd one is never a tie in a narrower type.
    let bits = sum.to_bits();
    let toward_zero = (bits ^ error.to_bits()).below(0).select(bits - 1, bits);
    error.differs(0.0).select(toward_zero | 1, bits).cast("arith.bitcast", sum.element())
}

/// Converts an integer with `arith.sitofp` or `uitofp` to a float that rounds to any float of under 32 bits as
/// the integer does.
pub fn integer_to_float<'c>(conversion: &str, mut x: Number<'c>) -> Number<'c> {
    if x.bits() <= f32::MANTISSA_DIGITS {
        return x.cast(conversion, x.b.element_type(ElementType::F32));
    }
    // The low bits of an integer that is too long for `f64` are gathered in one. From 2^128 on, all overflow.
    for length in (f64::MANTISSA_DIGITS..x.bits().min(128)).step_by(32).map(i128::from) {
        let low = (1 << (length - 21)) - 1;
        let magnitude = if conversion == "arith.sitofp" { x.unary("math.absi") } else { x };
        x = (magnitude >> length).equals(0).select(x, (x | ((x & low) + low)) & !low);
    }
    x.cast(conversion, x.b.element_type(ElementType::F64))
}
