//! Borrows other libraries' arrays through DLPack, and hands them ours. NumPy's own reader lacks `bf16`.

use crate::{dtype, fault};
use pyo3::{
    exceptions::PyTypeError,
    intern,
    prelude::*,
    types::{IntoPyDict, PyCapsule},
};
use rlinalg::{Array, DType, ElementType, View};
use std::{
    ffi::{CStr, c_void},
    fmt::Display,
    ptr, slice,
};

/// The major version that we read. Another may lay its structures out in any way.
const VERSION: u32 = 1;
const CPU: i32 = 1;
const PINNED_CPU: [i32; 2] = [3, 11];
const READ_ONLY: u64 = 1;
const COPIED: u64 = 2;
/// NumPy's letter for each code of a type.
const KINDS: &[u8] = b"iuf--cb";

/// `DLTensor`, which is also the start of `DLManagedTensor`.
#[repr(C)]
struct Tensor {
    data: *mut u8,
    device_type: i32,
    device_id: i32,
    rank: i32,
    type_code: u8,
    bits: u8,
    lanes: u16,
    shape: *const usize,
    /// Null for row-major.
    strides: *const isize,
    byte_offset: usize,
}

/// `DLManagedTensorVersioned`, in major version 1.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    manager: *mut c_void,
    deleter: *mut c_void,
    flags: u64,
    tensor: Tensor,
}

/// `DLManagedTensor`, and the array that it describes.
#[repr(C)]
struct Lent {
    tensor: Tensor,
    manager: *mut c_void,
    deleter: unsafe extern "C" fn(*mut Lent),
    array: Array,
}

/// The name of a capsule that nothing has taken the tensor from.
const UNUSED: &CStr = c"dltensor";

/// A capsule from which another library can take over the array's memory.
pub fn lend(py: Python<'_>, mut array: Array) -> PyResult<Bound<'_, PyCapsule>> {
    unsafe extern "C" fn delete(lent: *mut Lent) {
        // SAFETY: it came from a box, and DLPack deletes a tensor once.
        drop(unsafe { Box::from_raw(lent) });
    }
    unsafe extern "C" fn delete_if_unused(capsule: *mut pyo3::ffi::PyObject) {
        // SAFETY: whoever takes the tensor renames the capsule.
        unsafe {
            if pyo3::ffi::PyCapsule_IsValid(capsule, UNUSED.as_ptr()) == 1 {
                delete(pyo3::ffi::PyCapsule_GetPointer(capsule, UNUSED.as_ptr()).cast());
            }
        }
    }
    let dtype = array.dtype();
    let describe = |type_code| Tensor {
        data: ptr::null_mut(),
        device_type: CPU,
        device_id: 0,
        rank: array.shape().len() as i32,
        type_code,
        bits: 8 * dtype.bytes() as u8,
        lanes: 1,
        shape: ptr::null(),
        strides: ptr::null(),
        byte_offset: 0,
    };
    let tensor = (0..KINDS.len() as u8).map(describe).find(|tensor| tensor.dtype() == Some(dtype.stored()));
    let mut tensor =
        tensor.ok_or_else(|| fault(format_args!("DLPack has no type for a result of {dtype}")))?;
    tensor.data = array.bytes_mut().as_mut_ptr();
    let lent = Box::into_raw(Box::new(Lent { tensor, manager: ptr::null_mut(), deleter: delete, array }));
    // SAFETY: the box stays where it is, with the shape inside it, until the capsule or its taker deletes it.
    unsafe {
        (*lent).tensor.shape = (*lent).array.shape().as_ptr();
        let capsule = pyo3::ffi::PyCapsule_New(lent.cast(), UNUSED.as_ptr(), Some(delete_if_unused));
        Ok(Bound::from_owned_ptr_or_err(py, capsule).inspect_err(|_| delete(lent))?.cast_into()?)
    }
}

/// The view is valid while the capsule lives. Nothing consumes the capsule, so it frees the tensor itself.
pub fn borrow<'py>(array: &Bound<'py, PyAny>) -> PyResult<(View<'py>, Bound<'py, PyCapsule>)> {
    let refuse = |error| match is_tracer(array) {
        true => cannot_borrow(array, &TRACED),
        false => cannot_borrow(array, &error),
    };
    let capsule = export(array).map_err(refuse)?;
    Ok((view(array, &capsule, false)?, capsule))
}

const TRACED: &str = "JAX is tracing it, so it has no elements yet; under jit, grad or vmap, \
                      call rlinalg.jax.wrap(op) or rlinalg.jax.einsum";

fn is_tracer(array: &Bound<'_, PyAny>) -> bool {
    let modules = array.py().import("sys").and_then(|sys| sys.getattr("modules"));
    let tracer = modules.and_then(|modules| modules.get_item("jax")?.getattr("core")?.getattr("Tracer"));
    tracer.and_then(|tracer| array.is_instance(&tracer)).unwrap_or(false)
}

pub fn cannot_borrow(array: &Bound<'_, PyAny>, reason: &dyn Display) -> PyErr {
    fault(format_args!("cannot borrow {}: {reason}", array.get_type()))
}

/// The elements of `array`, which `capsule` holds. `writable` answers for a capsule too old to say.
pub fn view<'py>(
    array: &Bound<'py, PyAny>,
    capsule: &Bound<'py, PyCapsule>,
    writable: bool,
) -> PyResult<View<'py>> {
    // SAFETY: a capsule's name tells which structure it holds, and every version starts with its number.
    let (tensor, writable) = unsafe {
        match capsule.is_valid_checked(Some(c"dltensor_versioned")) {
            true => {
                let pointer = capsule.pointer_checked(Some(c"dltensor_versioned"))?;
                let [major, minor] = pointer.cast::<[u32; 2]>().read();
                if major != VERSION {
                    let reason =
                        format!("it uses DLPack {major}.{minor}, and rlinalg reads version {VERSION}");
                    return Err(cannot_borrow(array, &reason));
                }
                let managed = pointer.cast::<Versioned>().as_ref();
                (&managed.tensor, managed.flags & (READ_ONLY | COPIED) == 0)
            }
            false => (capsule.pointer_checked(Some(UNUSED))?.cast::<Tensor>().as_ref(), writable),
        }
    };
    if tensor.device_type != CPU && !PINNED_CPU.contains(&tensor.device_type) {
        return Err(fault(
            "the array is not in the CPU's memory, where ops run; copy it there first, \
             in JAX with jax.device_put(array, jax.devices('cpu')[0])",
        ));
    }
    let dtype = tensor.dtype().ok_or_else(|| {
        let name = array.getattr("dtype").map_or("this dtype".into(), |dtype| format!("dtype {dtype}"));
        fault(format_args!("arrays of {name} are not supported"))
    })?;
    let data = tensor.data.wrapping_add(tensor.byte_offset);
    if !data.addr().is_multiple_of(dtype.alignment()) {
        return Err(fault(format_args!("the array's elements are not aligned for {dtype}")));
    }
    let rank = tensor.rank as usize;
    // SAFETY: the producer vouches for `rank` sizes and strides, and for the elements that they describe.
    let view = unsafe {
        let shape = if rank == 0 { &[] } else { slice::from_raw_parts(tensor.shape, rank) };
        match rank == 0 || tensor.strides.is_null() {
            true => View::from_raw_row_major(dtype, data, shape, writable),
            false => {
                View::from_raw(dtype, data, shape, slice::from_raw_parts(tensor.strides, rank), writable)
            }
        }
    };
    if tensor.data.is_null() && !view.shape().contains(&0) {
        return Err(cannot_borrow(array, &"it has no memory for its elements"));
    }
    Ok(view)
}

fn export<'py>(array: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyCapsule>> {
    let py = array.py();
    let (method, newest) = (intern!(py, "__dlpack__"), [("max_version", (VERSION, 0))].into_py_dict(py)?);
    let capsule = match array.call_method(method, (), Some(&newest)) {
        Err(error) if error.is_instance_of::<PyTypeError>(py) => array.call_method0(method),
        outcome => outcome,
    };
    Ok(capsule?.cast_into()?)
}

impl Tensor {
    fn dtype(&self) -> Option<DType> {
        let kind = match (self.type_code, self.bits, self.lanes) {
            (4, 16, 1) => return Some(ElementType::BF16.into()),
            (code, bits, 1) if bits % 8 == 0 => *KINDS.get(usize::from(code))?,
            _ => return None,
        };
        dtype::of_kind(kind, usize::from(self.bits / 8))
    }
}
