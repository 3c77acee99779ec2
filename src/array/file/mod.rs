//! `.npy` and `.safetensors` files.

mod npy;
mod safetensors;

use super::{Array, DType, Element, describe, view::count};
use crate::diagnostic::{Result, file_error};
use ::safetensors::Dtype;
use half::{bf16, f16};
use num_complex::Complex;
use std::{
    fs::File,
    io::{self, Read, Write},
    path::Path,
};

/// Each type with its name in the two formats.
const TYPES: [(DType, Option<&str>, Option<Dtype>); 15] = [
    (bool::DTYPE, Some("b1"), Some(Dtype::BOOL)),
    (i8::DTYPE, Some("i1"), Some(Dtype::I8)),
    (i16::DTYPE, Some("i2"), Some(Dtype::I16)),
    (i32::DTYPE, Some("i4"), Some(Dtype::I32)),
    (i64::DTYPE, Some("i8"), Some(Dtype::I64)),
    (u8::DTYPE, Some("u1"), Some(Dtype::U8)),
    (u16::DTYPE, Some("u2"), Some(Dtype::U16)),
    (u32::DTYPE, Some("u4"), Some(Dtype::U32)),
    (u64::DTYPE, Some("u8"), Some(Dtype::U64)),
    (f16::DTYPE, Some("f2"), Some(Dtype::F16)),
    (bf16::DTYPE, None, Some(Dtype::BF16)),
    (f32::DTYPE, Some("f4"), Some(Dtype::F32)),
    (f64::DTYPE, Some("f8"), Some(Dtype::F64)),
    (Complex::<f32>::DTYPE, Some("c8"), Some(Dtype::C64)),
    (Complex::<f64>::DTYPE, Some("c16"), None),
];

/// A format, which a file's extension chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Npy,
    Safetensors,
}

impl Format {
    pub fn of(path: &Path) -> Self {
        if has_extension(path, "safetensors") { Self::Safetensors } else { Self::Npy }
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own == extension)
}

/// Reads a file. `name` chooses among the tensors of a `.safetensors` file that has several.
pub fn read(path: &Path, name: Option<&str>) -> Result<Array> {
    let array = match Format::of(path) {
        Format::Npy if has_extension(path, "npz") => Err(invalid("it is an archive of .npy files; unzip it")),
        Format::Npy => File::open(path).and_then(npy::read),
        Format::Safetensors => File::open(path).and_then(|file| safetensors::read(file, name)),
    };
    let mut array = array.map_err(|error| file_error("read", path, error))?;
    array.view_mut().normalize_booleans();
    Ok(array)
}

fn invalid(message: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message.to_string())
}

fn byte_count(dtype: DType, shape: &[usize]) -> Option<u64> {
    Some(count(shape)?.checked_mul(dtype.bytes())? as u64)
}

fn ends_early(dtype: DType, shape: &[usize]) -> io::Error {
    invalid(format!("the file ends before its array of {} does", describe(dtype, shape)))
}

fn read_elements(mut file: impl Read, dtype: DType, shape: &[usize], short: io::Error) -> io::Result<Array> {
    let mut array = Array::zeros(dtype, shape).map_err(invalid)?;
    let read = file.read_exact(array.bytes_mut());
    read.map_err(|error| if error.kind() == io::ErrorKind::UnexpectedEof { short } else { error })?;
    Ok(array)
}

/// Writes `array`. In a `.safetensors` file, it is the one tensor, and `name` is its name.
pub fn write(array: &Array, format: Format, name: &str, out: &mut dyn Write) -> io::Result<()> {
    match format {
        Format::Npy => npy::write(array, out),
        Format::Safetensors => safetensors::write(array, name, out),
    }
}

fn cannot_hold(dtype: DType) -> io::Error {
    invalid(format!("this format cannot hold {dtype}"))
}
