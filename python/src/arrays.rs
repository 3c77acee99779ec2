//! Python's arrays as views, and results as NumPy arrays, with no copy either way.

use crate::{dlpack, dtype, fault};
use numpy::{
    PY_ARRAY_API, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods,
    npyffi::{self, NPY_ARRAY_WRITEABLE, NpyTypes},
};
use pyo3::{
    intern,
    prelude::*,
    types::{PyBool, PyComplex, PyFloat, PyInt, PyTuple},
};
use rlinalg::{Argument, Array, Number, View};
use smallvec::SmallVec;
use std::ptr;

/// An argument, with the object that keeps its memory alive.
pub enum Held<'py> {
    Number(Number),
    Array { view: View<'py>, _owner: Bound<'py, PyAny>, is_copy: bool },
}

impl<'py> Held<'py> {
    pub fn all(values: &Bound<'py, PyTuple>) -> PyResult<SmallVec<[Self; 3]>> {
        let mut all = SmallVec::new();
        for value in values {
            all.push(Self::new(value)?);
        }
        Ok(all)
    }

    pub fn new(value: Bound<'py, PyAny>) -> PyResult<Self> {
        if let Ok(array) = value.cast::<PyUntypedArray>()
            && let Some(view) = view(array, true)?
        {
            return Ok(Self::Array { view, _owner: value, is_copy: false });
        }
        if let Some(number) = plain_number(&value)? {
            return Ok(Self::Number(number));
        }
        let py = value.py();
        if !value.is_instance_of::<PyUntypedArray>() && value.hasattr(intern!(py, "__dlpack__"))? {
            let (view, capsule) = dlpack::borrow(&value)?;
            return Ok(Self::Array { view, _owner: capsule.into_any(), is_copy: false });
        }
        // Lists, NumPy's scalars, and arrays that are misaligned or in the other byte order.
        let unusable = |error| fault(format_args!("cannot make an array of {}: {error}", value.get_type()));
        let array = py.import("numpy")?.call_method1("asarray", (&value,)).map_err(unusable)?;
        let native = array.getattr("dtype")?.call_method1("newbyteorder", ("=",))?;
        let copy = array.call_method1("astype", (native,))?;
        let view = view(copy.cast()?, false)?.expect("a new array is aligned");
        Ok(Self::Array { view, _owner: copy, is_copy: true })
    }

    /// The array, unless a write would miss the caller's object.
    pub fn output(&self) -> PyResult<View<'_>> {
        match (self, self.argument()) {
            (Self::Array { is_copy: false, .. }, Argument::Array(view)) => Ok(view),
            _ => Err(fault("out= takes arrays that are aligned and in the machine's byte order")),
        }
    }

    pub fn argument(&self) -> Argument<'_> {
        match self {
            Self::Number(number) => Argument::Number(*number),
            // SAFETY: the same elements as `view`. Python's arrays may alias, which calls allow for.
            Self::Array { view, .. } => Argument::Array(unsafe {
                View::from_raw(view.dtype(), view.data(), view.shape(), view.strides(), view.is_writable())
            }),
        }
    }

    pub fn arguments(all: &[Self]) -> SmallVec<[Argument<'_>; 3]> {
        all.iter().map(Self::argument).collect()
    }
}

/// The value of one of Python's own numbers. NumPy's scalars have a type of their own, and are not among them.
pub fn plain_number(value: &Bound<'_, PyAny>) -> PyResult<Option<Number>> {
    Ok(if value.is_exact_instance_of::<PyFloat>() {
        Some(Number::Float(value.extract()?))
    } else if value.is_instance_of::<PyInt>() || value.is_instance_of::<PyBool>() {
        Some(Number::Int(value.extract().map_err(|_| fault("an integer is too large for any type"))?))
    } else {
        value.cast_exact::<PyComplex>().ok().map(|z| Number::Complex(z.real(), z.imag()))
    })
}

/// `None` if compiled code cannot address the elements where they lie.
fn view<'py>(array: &Bound<'py, PyUntypedArray>, may_write: bool) -> PyResult<Option<View<'py>>> {
    let descr = array.dtype();
    let dtype = dtype::from_numpy(&descr)?;
    // Every size is a power of two.
    let shift = dtype.bytes().trailing_zeros();
    let strides: SmallVec<[isize; 6]> = array.strides().iter().map(|bytes| bytes >> shift).collect();
    let whole = strides.iter().zip(array.strides()).all(|(stride, &bytes)| stride << shift == bytes);
    if !whole || !array.is_aligned() || descr.is_native_byteorder() == Some(false) {
        return Ok(None);
    }
    // SAFETY: the object is an array, whose holder keeps its memory alive, and whose layout was just checked.
    unsafe {
        let fields = &(*array.as_array_ptr()).fields;
        let writable = may_write && fields.flags & NPY_ARRAY_WRITEABLE != 0;
        Ok(Some(View::from_raw(dtype, fields.data.cast(), array.shape(), &strides, writable)))
    }
}

/// Owns the memory of a result.
#[pyclass(frozen, module = "rlinalg._native")]
struct Buffer {
    _array: Array,
}

/// A NumPy array, or one of NumPy's scalars for rank 0.
pub fn result(py: Python<'_>, mut array: Array) -> PyResult<Bound<'_, PyAny>> {
    let descr = dtype::to_numpy(py, array.dtype())?;
    let mut shape: SmallVec<[isize; 6]> = array.shape().iter().map(|&size| size as isize).collect();
    let data = array.bytes_mut().as_mut_ptr();
    let owner = Bound::new(py, Buffer { _array: array })?;
    // SAFETY: `data` holds a row-major array of this type and shape for as long as `owner`, which becomes
    // the new array's base. Each call takes over the reference that it is given.
    unsafe {
        let raw = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            npyffi::get_type_object(py, NpyTypes::PyArray_Type),
            descr.into_dtype_ptr(),
            shape.len() as i32,
            shape.as_mut_ptr(),
            ptr::null_mut(),
            data.cast(),
            NPY_ARRAY_WRITEABLE,
            ptr::null_mut(),
        );
        let array = Bound::from_owned_ptr_or_err(py, raw)?;
        if PY_ARRAY_API.PyArray_SetBaseObject(py, raw.cast(), owner.into_ptr()) < 0 {
            return Err(PyErr::fetch(py));
        }
        Bound::from_owned_ptr_or_err(py, PY_ARRAY_API.PyArray_Return(py, array.into_ptr().cast()))
    }
}

/// `None`, the one result, or a tuple.
pub fn results(py: Python<'_>, mut arrays: Vec<Array>) -> PyResult<Bound<'_, PyAny>> {
    if arrays.len() <= 1 {
        return arrays.pop().map_or_else(|| Ok(py.None().into_bound(py)), |array| result(py, array));
    }
    let all = arrays.into_iter().map(|array| result(py, array)).collect::<PyResult<Vec<_>>>()?;
    Ok(PyTuple::new(py, all)?.into_any())
}
