//! NumPy's `.npy` files.

use super::{TYPES, byte_count, cannot_hold, ends_early, invalid, read_elements};
use crate::{array::Array, scalar::ElementType};
use itertools::Itertools;
use npyz::{Endianness, NpyHeader, Order, TypeStr, WriterBuilder};
use std::{
    fs::File,
    io::{self, Read, Write},
};

/// NumPy's own limit on a header, with the bytes before it.
const HEADER_BYTES: u64 = 10_012;
const HEADER_BRACKETS: usize = 8;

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

pub fn read(mut file: File) -> io::Result<Array> {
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

pub fn write(array: &Array, out: &mut dyn Write) -> io::Result<()> {
    let dtype = array.dtype().stored();
    if dtype.element == ElementType::BF16 {
        return Err(invalid("a .npy file cannot hold bf16; use a .safetensors file"));
    }
    let code =
        TYPES.iter().find(|row| row.0 == dtype).and_then(|row| row.1).ok_or_else(|| cannot_hold(dtype))?;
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
