//! One element, whatever its type.

use super::{Array, ArrayError, DType, Element};
use crate::{
    native,
    scalar::{ElementType, FloatType},
};
use half::{bf16, f16};
use std::{
    hash::{Hash, Hasher},
    str::FromStr,
};

/// A value of any element type, or a literal that has none yet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// A literal `true` or `false`, which counts as 1 or 0.
    Bool(bool),
    /// An integer, or an element of a boolean array as 0 or 1.
    Int(i128),
    /// A real number.
    Float(f64),
    /// A real and an imaginary part.
    Complex(f64, f64),
}

impl Number {
    /// The real and imaginary parts.
    pub fn parts(self) -> (f64, f64) {
        match self {
            Self::Bool(value) => (value.into(), 0.0),
            Self::Int(value) => (value as f64, 0.0),
            Self::Float(value) => (value, 0.0),
            Self::Complex(re, im) => (re, im),
        }
    }

    /// The number, if it is whole.
    pub(crate) fn integer(self) -> Option<i128> {
        match self {
            Self::Bool(value) => Some(value.into()),
            Self::Int(value) => Some(value),
            Self::Float(value) if value.fract() == 0.0 && value.abs() < i128::MAX as f64 => {
                Some(value as i128)
            }
            Self::Float(_) | Self::Complex(..) => None,
        }
    }

    /// Whether `dtype` holds it: exactly for an integer type, and short of overflow for any other.
    pub(crate) fn fits(self, dtype: DType) -> bool {
        let (re, im) = self.parts();
        let bits = dtype.element.bits().clamp(1, 128);
        match dtype.element {
            ElementType::Complex(part) => !overflows(re, part) && !overflows(im, part),
            ElementType::Float(float) => !matches!(self, Self::Complex(..)) && !overflows(re, float),
            _ if dtype.unsigned || bits == 1 => self.integer().is_some_and(|it| it >> bits.min(127) == 0),
            _ => self.integer().is_some_and(|it| matches!(it >> (bits - 1), -1 | 0)),
        }
    }

    /// An array of rank 0 that holds this number. A float is rounded, though not to infinity; a number for
    /// an integer type must be whole and in range.
    pub fn to_scalar(self, dtype: DType) -> Result<Array, ArrayError> {
        if !self.fits(dtype) {
            return Err(ArrayError::Range { number: self.show(f64::DTYPE), dtype });
        }
        let mut scalar = Array::zeros(dtype, &[])?;
        self.store(dtype, scalar.bytes_mut());
        Ok(scalar)
    }

    /// The shortest text that reads back as the same value of `dtype`.
    pub fn show(self, dtype: DType) -> String {
        let real = |value: f64| match dtype.element {
            _ if value.is_nan() => "nan".into(),
            ElementType::Float(float) | ElementType::Complex(float) if float != FloatType::F64 => {
                format!("{:?}", value as f32)
            }
            _ => format!("{value:?}"),
        };
        match self {
            Self::Bool(value) => value.to_string(),
            Self::Int(value @ (0 | 1)) if dtype.element == ElementType::I1 => (value == 1).to_string(),
            Self::Int(value) => value.to_string(),
            Self::Float(value) => real(value),
            Self::Complex(re, im) => {
                format!("{}{}{}j", real(re), if im.is_sign_negative() { '-' } else { '+' }, real(im.abs()))
            }
        }
    }

    fn load(dtype: DType, bytes: &[u8]) -> Self {
        match dtype.element {
            ElementType::Float(float) => Self::Float(load_float(float, bytes)),
            ElementType::Complex(part) => {
                let (re, im) = bytes.split_at(bytes.len() / 2);
                Self::Complex(load_float(part, re), load_float(part, im))
            }
            ElementType::I1 => Self::Int((bytes[0] != 0).into()),
            element => {
                let raw = bytes.iter().take(16).rev().fold(0u128, |raw, &byte| raw << 8 | u128::from(byte));
                let spare = 128u32.saturating_sub(element.bits());
                Self::Int(if !dtype.unsigned {
                    (raw << spare) as i128 >> spare
                } else {
                    (raw << spare >> spare) as i128
                })
            }
        }
    }

    /// Writes one element. An integer wraps.
    pub(super) fn store(self, dtype: DType, bytes: &mut [u8]) {
        let (re, im) = self.parts();
        match dtype.element {
            ElementType::Float(float) => store_float(float, re, bytes),
            ElementType::Complex(part) => {
                let (re_bytes, im_bytes) = bytes.split_at_mut(bytes.len() / 2);
                store_float(part, re, re_bytes);
                store_float(part, im, im_bytes);
            }
            element => {
                let value = if let Self::Int(value) = self { value } else { re as i128 };
                let value = if element == ElementType::I1 { value & 1 } else { value };
                for (i, byte) in bytes.iter_mut().enumerate() {
                    *byte = (value >> (8 * i).min(127)) as u8;
                }
            }
        }
    }
}

/// Whether a finite number would be rounded to infinity.
fn overflows(value: f64, float: FloatType) -> bool {
    let bytes = &mut [0; 8][..ElementType::Float(float).bytes()];
    store_float(float, value, bytes);
    value.is_finite() && load_float(float, bytes).is_infinite()
}

fn load_float(float: FloatType, bytes: &[u8]) -> f64 {
    match float {
        FloatType::F16 => bytemuck::pod_read_unaligned::<f16>(bytes).into(),
        FloatType::BF16 => bytemuck::pod_read_unaligned::<bf16>(bytes).into(),
        FloatType::F32 => bytemuck::pod_read_unaligned::<f32>(bytes).into(),
        FloatType::F64 => bytemuck::pod_read_unaligned(bytes),
    }
}

fn store_float(float: FloatType, value: f64, bytes: &mut [u8]) {
    match float {
        // The `half` crate ignores the low bits of an `f64`, and so takes some values for ties.
        FloatType::F16 => {
            bytes.copy_from_slice(&(native::half::f64_to_f16(value).to_bits() as u16).to_ne_bytes())
        }
        FloatType::BF16 => {
            bytes.copy_from_slice(&(native::half::f64_to_bf16(value).to_bits() as u16).to_ne_bytes())
        }
        FloatType::F32 => bytes.copy_from_slice(&(value as f32).to_ne_bytes()),
        FloatType::F64 => bytes.copy_from_slice(&value.to_ne_bytes()),
    }
}

/// Hashes the bits, so `0.0` and `-0.0` stay apart.
impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match *self {
            Self::Bool(value) => (3u8, value).hash(state),
            Self::Int(value) => (0u8, value).hash(state),
            Self::Float(value) => (1u8, value.to_bits()).hash(state),
            Self::Complex(re, im) => (2u8, re.to_bits(), im.to_bits()).hash(state),
        }
    }
}

impl<T: Element> From<T> for Number {
    fn from(value: T) -> Self {
        match Self::load(T::DTYPE, bytemuck::bytes_of(&value)) {
            Self::Int(value) if T::DTYPE == bool::DTYPE => Self::Bool(value != 0),
            number => number,
        }
    }
}

/// Reads `3`, `-0.5`, `1e-3`, `inf`, `nan`, `true` or `1+2j`.
impl FromStr for Number {
    type Err = num_complex::ParseComplexError<std::num::ParseFloatError>;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let int = text.parse().map(Self::Int).or(text.parse().map(Self::Bool));
        int.or(text.parse().map(Self::Float)).or_else(|_| {
            // A bare `i` or `j` is likelier a file than the imaginary unit.
            let text = if text.contains(|c: char| c.is_ascii_digit()) { text } else { "?" };
            text.parse().map(|z: num_complex::Complex64| Self::Complex(z.re, z.im))
        })
    }
}

impl Array {
    /// The elements in row-major order.
    pub fn numbers(&self) -> impl ExactSizeIterator<Item = Number> {
        self.bytes().chunks_exact(self.dtype().bytes()).map(|bytes| Number::load(self.dtype(), bytes))
    }

    /// The element at a position in row-major order.
    pub(super) fn number(&self, position: usize) -> Number {
        let size = self.dtype().bytes();
        Number::load(self.dtype(), &self.bytes()[position * size..][..size])
    }
}
