//! Converts floats and complex numbers alike between precisions.

use crate::{
    mlir::{
        builder::{Builder, Value},
        types,
    },
    scalar::{ElementType, FloatType},
};
use melior::ir::ValueLike;

/// The type of a float, or of the parts of a complex number.
pub fn precision(value: Value) -> Option<FloatType> {
    match types::scalar_type(value.r#type())? {
        ElementType::Float(float) | ElementType::Complex(float) => Some(float),
        _ => None,
    }
}

pub fn is_half(value: Value) -> bool {
    precision(value).is_some_and(|float| float.bits() == 16)
}

pub fn with_precision(element: ElementType, float: FloatType) -> ElementType {
    if matches!(element, ElementType::Complex(_)) {
        ElementType::Complex(float)
    } else {
        ElementType::Float(float)
    }
}

/// Through `f32`, from which a processor can round to a half.
pub fn rounded_like<'c>(b: &Builder<'c>, total: Value<'c>, like: Value<'c>) -> Value<'c> {
    converted(b, converted(b, total, FloatType::F32), precision(like).expect("it is a sum"))
}

pub fn converted<'c>(b: &Builder<'c>, value: Value<'c>, to: FloatType) -> Value<'c> {
    match types::scalar_type(value.r#type()) {
        Some(ElementType::Complex(from)) if from != to => {
            let part =
                |name| converted(b, b.op(name, &[value]).value(b.element_type(ElementType::Float(from))), to);
            b.op("complex.create", &["complex.re", "complex.im"].map(part))
                .value(b.element_type(ElementType::Complex(to)))
        }
        Some(ElementType::Float(from)) if from != to => {
            let name = if from.bits() < to.bits() { "arith.extf" } else { "arith.truncf" };
            b.op(name, &[value]).value(b.element_type(ElementType::Float(to)))
        }
        _ => value,
    }
}
