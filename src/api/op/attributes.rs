//! The attributes of a call.

use crate::{
    array::{Element, Number},
    verify::AttributeValue,
};
use itertools::Itertools;

/// The value of an op's attribute. Numbers, arrays and slices of them, and strings convert to it.
///
/// One number stands for all the elements. A string is read as on the command line: `"max_signed"`, `"2,2"`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Attribute(pub(super) AttributeValue);

/// The elements in row-major order.
impl FromIterator<Number> for Attribute {
    fn from_iter<I: IntoIterator<Item = Number>>(numbers: I) -> Self {
        let numbers: smallvec::SmallVec<[Number; 4]> = numbers.into_iter().collect();
        let integer = |number: &Number| match *number {
            Number::Bool(value) => Some(value.into()),
            Number::Int(value) => value.try_into().ok(),
            _ => None,
        };
        let text = || AttributeValue::Text(numbers.iter().map(|number| number.show(f64::DTYPE)).join(","));
        Self(numbers.iter().map(integer).collect::<Option<_>>().map_or_else(text, AttributeValue::Integers))
    }
}

impl<T: Element> From<T> for Attribute {
    fn from(number: T) -> Self {
        [number].into()
    }
}

impl<T: Element> From<&[T]> for Attribute {
    fn from(numbers: &[T]) -> Self {
        numbers.iter().map(|&number| Number::from(number)).collect()
    }
}

impl<T: Element, const N: usize> From<[T; N]> for Attribute {
    fn from(numbers: [T; N]) -> Self {
        numbers[..].into()
    }
}

impl From<&str> for Attribute {
    fn from(text: &str) -> Self {
        Self(AttributeValue::Text(text.into()))
    }
}
