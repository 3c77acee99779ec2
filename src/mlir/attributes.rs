//! Reading MLIR's built-in attributes. Each function gives `None` for another kind.
//!
//! Each `unsafe` block calls an accessor on an attribute whose kind has just been tested.

use super::ir;
use melior::ir::{Attribute, AttributeLike};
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
