//! `vector.print`, on C's standard output and in `mlir-runner`'s format.
//!
//! In each `unsafe` block, the format names the type of the one argument.

use super::{half, sys::printf};
use core::ffi::{CStr, c_char};

pub extern "C" fn signed(value: i64) {
    unsafe { printf(c"%lld".as_ptr(), value) };
}

pub extern "C" fn unsigned(value: u64) {
    unsafe { printf(c"%llu".as_ptr(), value) };
}

pub extern "C" fn f64(value: f64) {
    // The sign of a NaN differs between CPUs and between orders of operands, and means nothing.
    unsafe { printf(c"%g".as_ptr(), if value.is_nan() { f64::NAN } else { value }) };
}

pub extern "C" fn f32(value: f32) {
    f64(value.into());
}

pub extern "C" fn f16(bits: u16) {
    f32(half::f16_to_f32(f32::from_bits(bits.into())));
}

pub extern "C" fn bf16(bits: u16) {
    f32(f32::from_bits(u32::from(bits) << 16));
}

/// # Safety
/// `text` ends in NUL.
pub unsafe extern "C" fn string(text: *const c_char) {
    unsafe { printf(c"%s".as_ptr(), text) };
}

fn literal(text: &CStr) {
    unsafe { printf(c"%s".as_ptr(), text.as_ptr()) };
}

pub extern "C" fn open() {
    literal(c"( ");
}

pub extern "C" fn close() {
    literal(c" )");
}

pub extern "C" fn comma() {
    literal(c", ");
}

pub extern "C" fn newline() {
    literal(c"\n");
}
