//! Exact arithmetic: integers wrap, and floats are whole numbers too small to be rounded.

use super::{Result, require};
use crate::property::programs::model::{Binary, Element, Predicate};

/// A sum of this many floats is exact in any order.
pub const MOST_TERMS: usize = 1 << 7;

/// `number` as an element of this type.
pub fn fit(number: i128, element: Element) -> Result<i64> {
    let exact = |digits: u32| {
        require(number.abs() * (MOST_TERMS as i128) < 1 << digits, "a float may be rounded")
            .map(|()| number as i64)
    };
    match element {
        Element::I1 => Ok(number as i64 & 1),
        Element::I8 => Ok((number as i8).into()),
        Element::I32 => Ok((number as i32).into()),
        Element::I64 | Element::Index => Ok(number as i64),
        Element::F32 => exact(f32::MANTISSA_DIGITS),
        Element::F64 => exact(f64::MANTISSA_DIGITS),
    }
}

fn unsigned(number: i64, element: Element) -> i128 {
    i128::from(number).rem_euclid(1 << (8 * element.bytes()))
}

pub fn binary(function: Binary, left: i64, right: i64, element: Element) -> Result<i64> {
    const BY_ZERO: &str = "a division by zero";
    let (x, y) = (i128::from(left), i128::from(right));
    let number = match function {
        Binary::Add => x + y,
        Binary::Sub => x - y,
        Binary::Mul => x * y,
        Binary::Min => x.min(y),
        Binary::Max => x.max(y),
        Binary::Xor => x ^ y,
        Binary::And => x & y,
        Binary::UnsignedDiv => {
            unsigned(left, element).checked_div(unsigned(right, element)).ok_or(BY_ZERO)?
        }
        Binary::UnsignedRem => {
            unsigned(left, element).checked_rem(unsigned(right, element)).ok_or(BY_ZERO)?
        }
    };
    fit(number, element)
}

pub fn compare(predicate: Predicate, left: i64, right: i64) -> i64 {
    i64::from(match predicate {
        Predicate::Less => left < right,
        Predicate::Equal => left == right,
        Predicate::AtLeast => left >= right,
    })
}

pub fn convert(number: i64, from: Element, to: Element, is_unsigned: bool) -> Result<i64> {
    fit(if is_unsigned { unsigned(number, from) } else { number.into() }, to)
}
