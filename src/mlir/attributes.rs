//! Reading MLIR's built-in attributes. Each function gives `None` for another kind.
//!
//! Each `unsafe` block calls an accessor on an attribute whose kind has just been tested.

use super::{ir, types};
use crate::scalar::ElementType;
use melior::ir::{Attribute, AttributeLike, Type};
use mlir_sys as sys;
use std::borrow::Cow;

pub fn array<'c>(attribute: Attribute<'c>) -> Option<Vec<Attribute<'c>>> {
    let raw = attribute.to_raw();
    attribute.is_array().then(|| unsafe {
        let elements = 0..sys::mlirArrayAttrGetNumElements(raw);
        elements.map(|index| Attribute::from_raw(sys::mlirArrayAttrGetElement(raw, index))).collect()
    })
}

pub fn string<'c>(attribute: Attribute<'c>) -> Option<Cow<'c, str>> {
    let bytes = || unsafe { ir::slice(sys::mlirStringAttrGetValue(attribute.to_raw())) };
    attribute.is_string().then(|| String::from_utf8_lossy(bytes()))
}

/// The elements of `array<i32: ...>`.
pub fn i32_array(attribute: Attribute) -> Option<Vec<i32>> {
    let raw = attribute.to_raw();
    attribute.is_dense_i32_array().then(|| unsafe {
        let elements = 0..sys::mlirDenseArrayGetNumElements(raw);
        elements.map(|index| sys::mlirDenseI32ArrayGetElement(raw, index)).collect()
    })
}

/// The value of an `i32` or `i64` attribute.
pub fn integer(attribute: Attribute) -> Option<i64> {
    let is_narrow =
        || matches!(types::scalar_type(attribute.r#type()), Some(ElementType::I32 | ElementType::I64));
    (attribute.is_integer() && is_narrow())
        .then(|| unsafe { sys::mlirIntegerAttrGetValueInt(attribute.to_raw()) })
}

/// The elements of `dense<...>` of `i32` or `i64`.
pub fn dense_integers(attribute: Attribute) -> Option<Vec<i64>> {
    let raw = attribute.to_raw();
    let element = dense_element_type(attribute)?;
    let positions = 0..unsafe { sys::mlirElementsAttrGetNumElements(raw) } as isize;
    match types::scalar_type(element)? {
        ElementType::I32 => Some(
            positions.map(|at| unsafe { sys::mlirDenseElementsAttrGetInt32Value(raw, at) }.into()).collect(),
        ),
        ElementType::I64 => {
            Some(positions.map(|at| unsafe { sys::mlirDenseElementsAttrGetInt64Value(raw, at) }).collect())
        }
        _ => None,
    }
}

/// One element of `dense<...>` of `i64` or `index`.
pub fn dense_integer(attribute: Attribute, position: usize) -> Option<i64> {
    let raw = attribute.to_raw();
    let is_word =
        matches!(types::scalar_type(dense_element_type(attribute)?)?, ElementType::I64 | ElementType::Index);
    let is_there = position < unsafe { sys::mlirElementsAttrGetNumElements(raw) } as usize;
    (is_word && is_there).then(|| unsafe { sys::mlirDenseElementsAttrGetInt64Value(raw, position as isize) })
}

/// The type of the elements of `dense<...>`, be it a tensor or a vector.
pub fn dense_element_type<'c>(attribute: Attribute<'c>) -> Option<Type<'c>> {
    attribute.is_dense_elements().then(|| types::shaped_element(attribute.r#type()))?
}
