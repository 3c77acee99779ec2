//! One tensor of a `.safetensors` file. The crate's own reader wants the whole file in memory, and
//! refuses all of it for one type that it does not know.

use super::{TYPES, byte_count, cannot_hold, ends_early, invalid, read_elements};
use crate::{
    array::{Array, describe},
    limits,
};
use itertools::Itertools;
use safetensors::tensor::TensorView;
use serde::Deserialize;
use serde_json::{Map, Value};
use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Read, Seek, Write},
};

const SHOWN_NAMES: usize = 20;

/// What the header says of a tensor.
#[derive(Deserialize)]
struct Entry {
    dtype: String,
    shape: Vec<usize>,
    /// Its start and its end, in bytes from the end of the header.
    data_offsets: (u64, u64),
}

pub fn read(mut file: File, name: Option<&str>) -> io::Result<Array> {
    let Entry { dtype, shape, data_offsets: (start, end) } = find(&mut file, name)?;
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

pub fn write(array: &Array, name: &str, out: &mut dyn Write) -> io::Result<()> {
    let dtype = array.dtype().stored();
    let code =
        TYPES.iter().find(|row| row.0 == dtype).and_then(|row| row.2).ok_or_else(|| cannot_hold(dtype))?;
    let tensor = TensorView::new(code, array.shape().to_vec(), array.bytes()).map_err(invalid)?;
    out.write_all(&safetensors::serialize([(name, tensor)], None).map_err(invalid)?)
}

/// Moves `file` to the start of the tensor of this name, or of its only one.
fn find(file: &mut File, name: Option<&str>) -> io::Result<Entry> {
    let mut entries =
        read_header(file).map_err(|error| invalid(format!("not a safetensors file: {error}")))?;
    let data_bytes = entries.values().map(|entry| entry.data_offsets.1).max().unwrap_or(0);
    let entry = match name {
        Some(name) => entries.remove(name),
        None if entries.len() == 1 => entries.pop_first().map(|(_, entry)| entry),
        None => None,
    };
    let entry = entry.ok_or_else(|| {
        let more = if entries.len() > SHOWN_NAMES { ", ..." } else { "" };
        let names = entries.keys().take(SHOWN_NAMES).join(", ");
        invalid(format!("choose a tensor with FILE:NAME; the file has [{names}{more}]"))
    })?;

    let (start, metadata) = (entry.data_offsets.0.min(data_bytes), file.metadata()?);
    if !metadata.is_file() {
        io::copy(&mut file.take(start), &mut io::sink())?;
        return Ok(entry);
    }
    let held = metadata.len().saturating_sub(file.stream_position()?);
    if held != data_bytes {
        return Err(invalid(format!(
            "its header describes {data_bytes} bytes of tensors, but it has {held}"
        )));
    }
    file.seek_relative(start as i64)?;
    Ok(entry)
}

fn read_header(file: &mut File) -> io::Result<BTreeMap<String, Entry>> {
    let mut length = [0; 8];
    file.read_exact(&mut length).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => invalid("it is too short to have a header"),
        _ => error,
    })?;
    let length = u64::from_le_bytes(length);
    if length > limits::SAFETENSORS_HEADER_BYTES {
        return Err(invalid(format!("its header has more than {} bytes", limits::SAFETENSORS_HEADER_BYTES)));
    }
    let mut text = Vec::new();
    if file.take(length).read_to_end(&mut text)? as u64 != length {
        return Err(invalid("it ends before its header does"));
    }
    let mut header: Map<String, Value> = serde_json::from_slice(&text)?;
    header.remove("__metadata__");
    let entry = |(name, value)| match Entry::deserialize(value) {
        Ok(entry) => Ok((name, entry)),
        Err(error) => Err(invalid(format!("in the entry of '{name}': {error}"))),
    };
    header.into_iter().map(entry).collect()
}
