//! The elements of `dense<...>` and `dense_resource<...>`, as bytes.
//!
//! Each `unsafe` block calls an accessor on an attribute or a type whose kind has just been tested.

use super::{ir, types};
use crate::pages::Pages;
use melior::{
    StringRef,
    ir::{Attribute, AttributeLike, Type, TypeLike},
};
use mlir_sys as sys;
use std::{borrow::Cow, ffi::c_void, sync::Arc};

unsafe extern "C" {
    /// `DenseResourceElementsAttr::getData`, whose `ArrayRef` is a pointer and a length. The C API reads
    /// only some types of resource, and cannot tell that one is missing or too short.
    #[link_name = "_ZN4mlir25DenseResourceElementsAttr7getDataEv"]
    fn resource_data(this: *const sys::MlirAttribute) -> sys::MlirStringRef;
}

/// The numbers that an element is made of. A complex element has two, and any other has one.
#[derive(Clone, Copy)]
pub struct Encoding {
    pub bits: usize,
    pub numbers: usize,
}

impl Encoding {
    /// `None` unless `element` is a number.
    pub fn of(element: Type) -> Option<Self> {
        let raw = element.to_raw();
        let bits = unsafe {
            if element.is_complex() {
                let part = Self::of(types::part(element))?;
                return Some(Self { numbers: 2, ..part });
            } else if element.is_integer() {
                sys::mlirIntegerTypeGetWidth(raw)
            } else if sys::mlirTypeIsAFloat(raw) {
                sys::mlirFloatTypeGetWidth(raw)
            } else {
                element.is_index().then_some(64)?
            }
        };
        Some(Self { bits: bits as usize, numbers: 1 })
    }

    /// What one number takes in [`Elements::bytes`].
    pub fn number_bytes(self) -> usize {
        self.bits.div_ceil(8)
    }

    /// LLVM pads a number to its alignment, and expects the bits above its width to be clear.
    pub fn as_in_memory(self, bytes: Cow<[u8]>) -> Cow<[u8]> {
        const WIDEST_ALIGNMENT: usize = 16;
        let stored = self.number_bytes();
        let padded = stored.next_multiple_of(stored.next_power_of_two().min(WIDEST_ALIGNMENT));
        if self.bits == 8 * padded {
            return bytes;
        }
        let mut memory = Vec::new();
        for number in bytes.chunks_exact(stored) {
            let top = match self.bits {
                1 => (number[0] != 0).into(),
                bits => number[stored - 1] & (u8::MAX >> (8 * stored - bits)),
            };
            memory.extend(&number[..stored - 1]);
            memory.push(top);
            memory.resize(memory.len() + padded - stored, 0);
        }
        memory.into()
    }
}

pub struct Elements<'c> {
    pub encoding: Encoding,
    pub count: usize,
    /// Each number in whole bytes, the least significant first. A resource may have any length.
    pub bytes: Cow<'c, [u8]>,
    /// Whether `bytes` is one element, which stands for all.
    pub is_splat: bool,
}

impl<'c> Elements<'c> {
    /// `None` for another kind of attribute, and for elements that are no numbers.
    pub fn of(attribute: Attribute<'c>) -> Option<Self> {
        let raw = attribute.to_raw();
        let ty = (is_resource(attribute) || attribute.is_dense_elements()).then(|| attribute.r#type())?;
        let encoding = Encoding::of(types::shaped_element(ty)?)?;
        let mut sizes = types::shape(ty)?.into_iter();
        let count = sizes.try_fold(1_usize, |count, size| Some(count.saturating_mul(size? as usize)))?;
        if is_resource(attribute) {
            let bytes = unsafe { ir::slice(resource_data(&raw const raw)) }.into();
            return Some(Self { encoding, count, bytes, is_splat: false });
        }
        let is_splat = count > 0 && unsafe { sys::mlirDenseElementsAttrIsSplat(raw) };
        let stored = if is_splat { 1 } else { count };
        let bytes = if (encoding.bits, encoding.numbers) == (1, 1) {
            // MLIR packs these eight to a byte.
            let bit = |at| unsafe { sys::mlirDenseElementsAttrGetBoolValue(raw, at) };
            (0..stored as isize).map(bit).map(u8::from).collect()
        } else {
            let length = stored * encoding.numbers * encoding.number_bytes();
            let data = unsafe { sys::mlirDenseElementsAttrGetRawData(raw) }.cast();
            unsafe { ir::slice(sys::MlirStringRef { data, length }) }.into()
        };
        Some(Self { encoding, count, bytes, is_splat })
    }

    /// The length that `bytes` should have.
    pub fn needed_bytes(&self) -> usize {
        let stored = if self.is_splat { 1 } else { self.count };
        stored.saturating_mul(self.encoding.numbers * self.encoding.number_bytes())
    }
}

/// Booleans, of which each has a byte, as a literal holds them: eight to a byte.
pub fn packed_booleans(bytes: &[u8]) -> Vec<u8> {
    let pack = |eight: &[u8]| eight.iter().rev().fold(0, |bits, &byte| bits << 1 | u8::from(byte != 0));
    bytes.chunks(8).map(pack).collect()
}

pub fn is_resource(attribute: Attribute) -> bool {
    unsafe { sys::mlirAttributeIsADenseResourceElements(attribute.to_raw()) }
}

/// `dense<...>` of the shaped type `ty`, from the bytes that its hexadecimal form spells. `None` if they
/// have the wrong length.
pub fn dense<'c>(ty: Type<'c>, bytes: &[u8]) -> Option<Attribute<'c>> {
    Encoding::of(types::shaped_element(ty)?)?;
    types::shape(ty).filter(|shape| !shape.contains(&None))?;
    unsafe {
        let raw = sys::mlirDenseElementsAttrRawBufferGet(ty.to_raw(), bytes.len(), bytes.as_ptr().cast());
        Attribute::from_option_raw(raw)
    }
}

/// `dense_resource<name>` of the shaped type `ty`. The context shares `bytes`, and copies nothing.
pub fn resource<'c>(ty: Type<'c>, name: &str, bytes: Arc<Pages>, alignment: usize) -> Attribute<'c> {
    unsafe extern "C" fn release(owner: *mut c_void, _: *const c_void, _: usize, _: usize) {
        // SAFETY: MLIR calls this once, with the pointer from below.
        drop(unsafe { Arc::from_raw(owner.cast::<Pages>()) });
    }
    assert!(ty.is_shaped());
    let (name, data, length) = (StringRef::new(name).to_raw(), bytes.as_ptr().cast_mut().cast(), bytes.len());
    let (is_mutable, owner) = (false, Arc::into_raw(bytes).cast_mut().cast());
    unsafe {
        let get = sys::mlirUnmanagedDenseResourceElementsAttrGet;
        Attribute::from_raw(get(ty.to_raw(), name, data, length, alignment, is_mutable, Some(release), owner))
    }
}
