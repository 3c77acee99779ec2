//! The type of an array's elements.

use crate::scalar::{ElementType, FloatType};
use half::{bf16, f16};
use num_complex::Complex;
use std::{fmt, str::FromStr};

/// The type of an array's elements: an MLIR type, and the sign that MLIR's integers lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DType {
    /// The type that compiled code sees.
    pub element: ElementType,
    /// Whether an integer's top bit is a digit.
    pub unsigned: bool,
}

impl DType {
    /// The size of one element.
    pub fn bytes(self) -> usize {
        self.element.bytes()
    }

    /// The size of one number: half of a complex element.
    pub fn alignment(self) -> usize {
        match self.element {
            ElementType::Complex(part) => ElementType::Float(part).bytes(),
            element => element.bytes(),
        }
    }

    /// Whether calls can compute in it. The fields also spell types that mean nothing, such as `u1`.
    pub(crate) fn is_valid(self) -> bool {
        match self.element {
            ElementType::Int(bits) => (if self.unsigned { 2 } else { 1 }..=128).contains(&bits),
            _ => !self.unsigned,
        }
    }

    /// The type with `index` replaced by the integer that holds it.
    pub fn stored(self) -> Self {
        if self.element == ElementType::Index { i64::DTYPE } else { self }
    }
}

impl From<ElementType> for DType {
    fn from(element: ElementType) -> Self {
        Self { element, unsigned: false }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.element {
            ElementType::Int(bits) if self.unsigned => write!(f, "u{bits}"),
            element => element.fmt(f),
        }
    }
}

/// Reads what [`fmt::Display`] writes: `f32`, `i8`, `u8`, `index`, `complex<f64>`.
impl FromStr for DType {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let signed = text.strip_prefix('u').map(|bits| format!("i{bits}"));
        let element =
            signed.as_deref().unwrap_or(text).parse().ok().filter(|e: &ElementType| e.bytes() <= 16);
        let element = element
            .ok_or_else(|| format!("'{text}' is not a type such as f32, bf16, i8, u8 or complex<f32>"))?;
        Ok(Self { element, unsigned: signed.is_some() && element != ElementType::Index })
    }
}

/// A Rust type that arrays can hold: `bool`, the integers up to 64 bits, [`half::f16`], [`half::bf16`],
/// `f32`, `f64`, and [`num_complex::Complex`] of the last two.
pub trait Element: bytemuck::NoUninit + bytemuck::CheckedBitPattern + Send + Sync + sealed::Sealed {
    /// This type, as data.
    const DTYPE: DType;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! elements {
    ($($rust:ty => $element:expr, $unsigned:literal;)*) => {
        $(
            impl sealed::Sealed for $rust {}

            impl Element for $rust {
                const DTYPE: DType = DType { element: $element, unsigned: $unsigned };
            }
        )*
    };
}

elements! {
    bool => ElementType::I1, false;
    i8 => ElementType::I8, false;
    i16 => ElementType::I16, false;
    i32 => ElementType::I32, false;
    i64 => ElementType::I64, false;
    u8 => ElementType::I8, true;
    u16 => ElementType::I16, true;
    u32 => ElementType::I32, true;
    u64 => ElementType::I64, true;
    f16 => ElementType::F16, false;
    bf16 => ElementType::BF16, false;
    f32 => ElementType::F32, false;
    f64 => ElementType::F64, false;
    Complex<f32> => ElementType::Complex(FloatType::F32), false;
    Complex<f64> => ElementType::Complex(FloatType::F64), false;
}
