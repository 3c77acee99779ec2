//! The function that XLA's compiled programs call to run an op. It never enters Python.
//!
//! A program names its op by a key that is a hash of what the op computes. So a program that another process
//! compiled finds either the same op here, or none.

mod abi;

use crate::{signals, traced::Traced};
use abi::{Api, Buffer, CallFrame, Metadata, MetadataExtension, NewError, Version};
use pyo3::{prelude::*, types::PyCapsule};
use rlinalg::View;
use smallvec::SmallVec;
use std::{
    collections::BTreeMap,
    ffi::{CString, c_int, c_void},
    mem::offset_of,
    panic::{self, AssertUnwindSafe},
    ptr::{self, NonNull},
    slice,
    sync::{Arc, PoisonError, RwLock},
};

/// Nothing is removed, since nothing tells when the last program that uses an op is gone. Kernels are not in it.
static OPS: RwLock<BTreeMap<String, Arc<Traced>>> = RwLock::new(BTreeMap::new());

/// Lets programs call `op` by its key.
#[pyfunction]
pub fn xla_register(op: &Traced) {
    let mut ops = OPS.write().unwrap_or_else(PoisonError::into_inner);
    ops.entry(op.key.clone()).or_insert_with(|| Arc::new(op.clone()));
}

#[pyfunction]
pub fn xla_handler(py: Python<'_>) -> PyResult<Bound<'_, PyCapsule>> {
    // SAFETY: a function stays valid for ever. XLA wants a capsule without a name.
    unsafe {
        let capsule = pyo3::ffi::PyCapsule_New(handler as *mut c_void, ptr::null(), None);
        Ok(Bound::from_owned_ptr_or_err(py, capsule)?.cast_into()?)
    }
}

#[pyfunction]
pub fn xla_assumptions() -> Vec<abi::Assumption> {
    abi::assumptions()
}

/// Gives an error, or null.
unsafe extern "C" fn handler(frame: *const CallFrame) -> *mut c_void {
    // SAFETY: XLA passes a valid frame.
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| unsafe { answer(frame) }));
    match outcome.unwrap_or_else(|_| Err("rlinalg failed in a way that is a bug in it".into())) {
        Ok(()) => ptr::null_mut(),
        // SAFETY: every version of the frame starts with these fields.
        Err(message) => unsafe { new_error(&*(*frame).api, &message) },
    }
}

unsafe fn new_error(api: &Api, message: &str) -> *mut c_void {
    let message = CString::new(message.replace('\0', "")).expect("it has no null character");
    let mut error = NewError {
        struct_size: offset_of!(NewError, errc) + size_of::<c_int>(),
        extension_start: ptr::null_mut(),
        message: message.as_ptr(),
        errc: abi::INVALID_ARGUMENT,
    };
    // SAFETY: XLA copies the message.
    unsafe { (api.XLA_FFI_Error_Create)(&raw mut error) }
}

/// XLA first asks which version of the interface the handler was written for, and refuses one that it has dropped.
unsafe fn answer(frame: *const CallFrame) -> Result<(), String> {
    // SAFETY: each structure is read only as far as its first field says that it goes.
    unsafe {
        expect((*frame).struct_size >= size_of::<CallFrame>(), "size of a call frame")?;
        let frame = &*frame;
        if frame.extension_start.as_ref().is_some_and(|it| it.r#type == abi::METADATA_EXTENSION) {
            return describe(frame.extension_start.cast());
        }
        expect((*frame.api).api_version.major_version == abi::MAJOR_VERSION, "major version")?;
        expect(frame.stage == abi::EXECUTE, "stage of execution")?;
        let sizes = [frame.args.struct_size, frame.rets.struct_size, frame.attrs.struct_size];
        let known = [size_of_val(&frame.args), size_of_val(&frame.rets), size_of_val(&frame.attrs)];
        // They lie inside the frame, so one that has grown has moved the next.
        expect(sizes == known, "layout of a call frame")?;
        execute(frame)
    }
}

unsafe fn describe(extension: *const MetadataExtension) -> Result<(), String> {
    // SAFETY: as in `answer`.
    unsafe {
        expect(
            (*extension).extension_base.struct_size >= size_of::<MetadataExtension>(),
            "size of a request",
        )?;
        let metadata = (*extension).metadata;
        expect(
            (*metadata).struct_size >= offset_of!(Metadata, traits) + size_of::<u32>(),
            "size of metadata",
        )?;
        (*metadata).traits = 0;
        (*metadata).api_version = Version {
            struct_size: size_of::<Version>(),
            extension_start: ptr::null_mut(),
            major_version: abi::MAJOR_VERSION,
            minor_version: abi::MINOR_VERSION,
        };
    }
    Ok(())
}

unsafe fn execute(frame: &CallFrame) -> Result<(), String> {
    let CallFrame { args, rets, attrs, .. } = frame;
    // SAFETY: each list has `size` items, whose kinds are checked before they are read. They outlast the call.
    let (key, inputs, outputs) = unsafe {
        expect(items(attrs.types, attrs.size) == [abi::STRING_ATTRIBUTE], "list of attributes")?;
        expect(
            items(args.types, args.size).iter().all(|&it| it == abi::ARGUMENT_BUFFER),
            "kind of argument",
        )?;
        expect(items(rets.types, rets.size).iter().all(|&it| it == abi::RESULT_BUFFER), "kind of result")?;
        let views = |buffers, count, writable| {
            items(buffers, count)
                .iter()
                .map(|&it| view(it, writable))
                .collect::<Result<SmallVec<[_; 4]>, _>>()
        };
        let key = &**attrs.attrs;
        (items(key.ptr, key.len), views(args.args, args.size, false)?, views(rets.rets, rets.size, true)?)
    };
    let op = OPS.read().unwrap_or_else(PoisonError::into_inner).get(&*String::from_utf8_lossy(key)).cloned();
    let op = op.ok_or(
        "this program calls an op of rlinalg that this process has not compiled; \
         first run or lower the function that the program was made from",
    )?;
    signals::without_python(|| op.overwrite(inputs, outputs)).map_err(|error| error.to_string())
}

/// Lowering asks for row-major buffers.
unsafe fn view<'a>(buffer: *const Buffer, writable: bool) -> Result<View<'a>, String> {
    // SAFETY: XLA vouches for the elements that the buffer describes.
    unsafe {
        expect((*buffer).struct_size >= size_of::<Buffer>(), "size of a buffer")?;
        let Buffer { dtype, data, rank, dims, .. } = *buffer;
        let dtype =
            abi::dtype(dtype).ok_or_else(|| format!("XLA's element type {dtype} is not supported"))?;
        let shape = items(dims, rank);
        let data = if shape.contains(&0) { NonNull::<u128>::dangling().as_ptr().cast() } else { data };
        expect(data.addr().is_multiple_of(dtype.alignment()), "alignment of a buffer")?;
        Ok(View::from_raw_row_major(dtype, data, shape, writable))
    }
}

/// An empty list may have no address.
unsafe fn items<'a, T>(first: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller vouches for `count` items.
    if count == 0 { &[] } else { unsafe { slice::from_raw_parts(first, count) } }
}

fn expect(holds: bool, what: &str) -> Result<(), String> {
    let version = (abi::MAJOR_VERSION, abi::MINOR_VERSION);
    holds.then_some(()).ok_or_else(|| {
        format!(
            "rlinalg was written for version {}.{} of XLA's foreign function interface, and got an unknown {what}",
            version.0, version.1
        )
    })
}
