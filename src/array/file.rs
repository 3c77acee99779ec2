//! `.npy` and `.safetensors` files.

use super::{Array, DType, Element, describe, safetensors::Entry, view::count};
use crate::{
    diagnostic::{Result, file_error},
    scalar::{ElementType, FloatType},
};
use half::{bf16, f16};
use itertools::Itertools;
use npyz::{Endianness, NpyHeader, Order, TypeStr, WriterBuilder};
use num_complex::Complex;
use safetensors::{Dtype, tensor::TensorView};
use std::{
    fs::File,
    io::{self, Read, Write},
    path::Path,
};

/// NumPy's own limit on a header, with the bytes before it.
const HEADER_BYTES: u64 = 10_012;
const HEADER_BRACKETS: usize = 8;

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
        if path.extension().is_some_and(|e| e == "safetensors") { Self::Safetensors } else { Self::Npy }
    }
}

/// Reads a file. `name` chooses among the tensors of a `.safetensors` file that has several.
pub fn read(path: &Path, name: Option<&str>) -> Result<Array> {
    let array = match Format::of(path) {
        Format::Npy if path.extension().is_some_and(|e| e == "npz") => {
            Err(invalid("it is an archive of .npy files; unzip it"))
        }
        Format::Npy => File::open(path).and_then(read_npy),
        Format::Safetensors => File::open(path).and_then(|file| read_safetensors(file, name)),
    };
    let mut array = array.map_err(|error| file_error("read", path, error))?;
    array.view_mut().normalize_booleans();
    Ok(array)
}

pub(super) fn invalid(message: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message.to_string())
}

/// Takes the header off the front of `start`.
fn read_header(start: &mut &[u8]) -> io::Result<NpyHeader> {
    // The library's parser recurses, and backtracks, at each bracket.
    let brackets =
        start.iter().skip(10).take_while(|&&byte| byte != b'}').filter(|byte| b"([{".contains(byte));
    if start.starts_with(b"\x93NUMPY") && brackets.count() > HEADER_BRACKETS {
        return Err(invalid("its header does not describe a plain array of numbers"));
    }
    NpyHeader::from_reader(start).map_err(|error| {
        invalid(format!("not a .npy file: {}", error.to_string().lines().next().unwrap_or_default()))
    })
}

fn read_npy(mut file: File) -> io::Result<Array> {
    let mut start = Vec::new();
    (&mut file).take(HEADER_BYTES).read_to_end(&mut start)?;
    let mut rest = &start[..];
    let header = read_header(&mut rest)?;
    let unknown = || invalid(format!("the type {} is not a supported number", header.dtype().descr()));
    let npyz::DType::Plain(ty) = header.dtype() else { return Err(unknown()) };
    let code = format!("{}{}", ty.type_char(), ty.size_field());
    let &(dtype, ..) = TYPES.iter().find(|row| row.1 == Some(&code)).ok_or_else(unknown)?;

    let mut shape: Vec<_> = header.shape().iter().map(|&size| size as usize).collect();
    let (short, metadata) = (ends_early(dtype, &shape), file.metadata()?);
    if metadata.is_file() && byte_count(dtype, &shape).is_none_or(|bytes| bytes > metadata.len()) {
        return Err(short);
    }
    if header.order() == Order::Fortran {
        shape.reverse();
    }
    let mut array = read_elements(rest.chain(file), dtype, &shape, short)?;
    if ty.endianness() == Endianness::Big {
        array.bytes_mut().chunks_exact_mut(dtype.alignment()).for_each(<[u8]>::reverse);
    }
    match header.order() {
        Order::C => Ok(array),
        Order::Fortran => array.view().transposed().to_array().map_err(invalid),
    }
}

fn read_safetensors(mut file: File, name: Option<&str>) -> io::Result<Array> {
    let Entry { dtype, shape, data_offsets: (start, end) } = super::safetensors::find(&mut file, name)?;
    let row = TYPES.iter().find(|row| row.2.is_some_and(|code| code.to_string() == dtype));
    let &(dtype, ..) = row.ok_or_else(|| invalid(format!("the type {dtype} is not supported")))?;
    if byte_count(dtype, &shape).is_none_or(|bytes| end.checked_sub(start) != Some(bytes)) {
        return Err(invalid(format!(
            "bytes {start} to {end} are not an array of {}",
            describe(dtype, &shape)
        )));
    }
    read_elements(file, dtype, &shape, ends_early(dtype, &shape))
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
    let dtype = array.dtype().stored();
    let row = TYPES.iter().find(|row| row.0 == dtype);
    match (format, row) {
        (Format::Npy, Some((_, Some(code), _))) => write_npy(array, code, out),
        (Format::Safetensors, Some(&(_, _, Some(code)))) => {
            let tensor = TensorView::new(code, array.shape().to_vec(), array.bytes()).map_err(invalid)?;
            out.write_all(&safetensors::serialize([(name, tensor)], None).map_err(invalid)?)
        }
        (Format::Npy, _) if dtype.element == ElementType::Float(FloatType::BF16) => {
            Err(invalid("a .npy file cannot hold bf16; use a .safetensors file"))
        }
        _ => Err(invalid(format!("this format cannot hold {dtype}"))),
    }
}

fn write_npy(array: &Array, code: &str, out: &mut dyn Write) -> io::Result<()> {
    let order = if array.dtype().bytes() == 1 { '|' } else { '<' };
    let ty: TypeStr = format!("{order}{code}").parse().map_err(invalid)?;
    let shape = array.shape().iter().map(|&size| size as u64).collect_vec();
    // The library writes one element at a time, so it is asked only for the header.
    let options = npyz::WriteOptions::<Untyped>::new().dtype(npyz::DType::Plain(ty)).shape(&shape);
    drop(options.writer(&mut *out).begin_nd()?);
    out.write_all(array.bytes())
}

/// An element that suits any header, and is never written.
struct Untyped;

impl npyz::Serialize for Untyped {
    type TypeWriter = Self;

    fn writer(_: &npyz::DType) -> Result<Self, npyz::DTypeError> {
        Ok(Self)
    }
}

impl npyz::TypeWrite for Untyped {
    type Value = Self;

    fn write_one<W: Write>(&self, _: W, _: &Self) -> io::Result<()> {
        Ok(())
    }
}
