//! Python's arrays as views, and results as NumPy arrays, with no copy either way.

use crate::{dlpack, dtype, fault, raise, torch::Torch};
use numpy::{
    PY_ARRAY_API, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods,
    npyffi::{self, NPY_ARRAY_WRITEABLE, NpyTypes},
};
use pyo3::{
    intern,
    prelude::*,
    types::{PyBool, PyComplex, PyFloat, PyInt, PyList, PyTuple},
};
use rlinalg::{Argument, Array, ErrorKind, Number, View};
use smallvec::SmallVec;
use std::ptr;

/// An argument, with the object that keeps its memory alive.
pub enum Held<'py> {
    Number(Number),
    Array {
        view: View<'py>,
        _owner: Bound<'py, PyAny>,
        /// The caller's object, unless the view is of a copy.
        original: Option<Bound<'py, PyAny>>,
    },
}

impl<'py> Held<'py> {
    pub fn all(values: &Bound<'py, PyTuple>) -> PyResult<SmallVec<[Self; 3]>> {
        let mut all = SmallVec::new();
        for value in values {
            all.push(Self::new(value)?);
        }
        Ok(all)
    }

    /// The arrays of `out=`: a tuple of them, or one alone.
    pub fn each_of(out: &Bound<'py, PyAny>) -> PyResult<SmallVec<[Self; 3]>> {
        out.cast::<PyTuple>().map_or_else(|_| Ok(SmallVec::from_iter([Self::new(out.clone())?])), Self::all)
    }

    pub fn new(value: Bound<'py, PyAny>) -> PyResult<Self> {
        let py = value.py();
        if let Ok(array) = value.cast::<PyUntypedArray>() {
            refuse_masks(&value, 0)?;
            if let Some(view) = view(array, true)? {
                return Ok(Self::Array { view, _owner: value.clone(), original: Some(value) });
            }
        } else if let Some(number) = plain_number(&value)? {
            return Ok(Self::Number(number));
        } else if let Some(torch) = Torch::of(&value)? {
            let (view, capsule) = torch.borrow(&value)?;
            let original = view.is_writable().then_some(value);
            return Ok(Self::Array { view, _owner: capsule.into_any(), original });
        } else if value.hasattr(intern!(py, "__dlpack__"))? {
            let (view, capsule) = dlpack::borrow(&value)?;
            return Ok(Self::Array { view, _owner: capsule.into_any(), original: Some(value) });
        }
        // Lists, NumPy's scalars, and arrays that are misaligned or in the other byte order.
        let unusable = |error| fault(format_args!("cannot make an array of {}: {error}", value.get_type()));
        let array = py.import("numpy")?.call_method1("asanyarray", (&value,)).map_err(unusable)?;
        refuse_masks(&array, 0)?;
        refuse_masks(&value, array.cast::<PyUntypedArray>()?.ndim())?;
        let native = array.getattr("dtype")?.call_method1("newbyteorder", ("=",))?;
        let copy = array.call_method1("astype", (native,))?;
        let view = view(copy.cast()?, false)?.expect("a new array is aligned");
        Ok(Self::Array { view, _owner: copy, original: None })
    }

    /// As [`Self::new`], for a value that is only read, where PyTorch has already dealt with gradients.
    pub fn dispatched(value: Bound<'py, PyAny>) -> PyResult<Self> {
        let Some(torch) = Torch::of(&value)? else { return Self::new(value) };
        let (view, capsule) = torch.borrow_dispatched(&value)?;
        Ok(Self::Array { view, _owner: capsule.into_any(), original: None })
    }

    /// The array, unless a write would miss the caller's object.
    pub fn output(&self) -> PyResult<View<'_>> {
        match (self, self.argument()) {
            (Self::Array { original: Some(_), .. }, Argument::Array(view)) => Ok(view),
            _ => Err(fault(
                "out= takes arrays that are aligned, in the machine's byte order, and not lazy views",
            )),
        }
    }

    pub fn outputs(all: &[Self]) -> PyResult<SmallVec<[View<'_>; 2]>> {
        all.iter().map(Self::output).collect()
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

    /// Tells autograd, if the memory is a tensor's. `tensor.numpy()` has its tensor as its base.
    fn note_write(&self) -> PyResult<()> {
        let Self::Array { original: Some(original), .. } = self else { return Ok(()) };
        let mut owner = original.clone();
        while owner.is_instance_of::<PyUntypedArray>() {
            owner = owner.getattr(intern!(owner.py(), "base"))?;
        }
        let torch = if owner.is_none() { None } else { Torch::of(&owner)? };
        torch.map_or(Ok(()), |torch| torch.note_write(&owner))
    }
}

/// The outcome of a call that writes `written`. One that fails as it runs may have written a part.
pub fn after_writing<'a, 'py: 'a, T>(
    written: impl IntoIterator<Item = &'a Held<'py>>,
    outcome: rlinalg::Result<T>,
) -> PyResult<T> {
    if outcome.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::Run) {
        written.into_iter().try_for_each(Held::note_write)?;
    }
    outcome.map_err(raise)
}

/// The memory of a masked array holds values that are no part of it. It may be in lists nested `depth` deep.
fn refuse_masks(value: &Bound<'_, PyAny>, depth: usize) -> PyResult<()> {
    if value.is_exact_instance_of::<PyUntypedArray>() {
        Ok(())
    } else if value.is_instance_of::<PyUntypedArray>() && value.hasattr(intern!(value.py(), "mask"))? {
        Err(fault(
            "a masked array would lose its mask; pass array.filled(value), or array.data for all of it",
        ))
    } else if depth > 0 && (value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>()) {
        value.try_iter()?.try_for_each(|item| refuse_masks(&item?, depth - 1))
    } else {
        Ok(())
    }
}

/// The value of one of Python's own numbers. NumPy's scalars have a type of their own, and are not among them.
pub fn plain_number(value: &Bound<'_, PyAny>) -> PyResult<Option<Number>> {
    Ok(if value.is_exact_instance_of::<PyFloat>() {
        Some(Number::Float(value.extract()?))
    } else if let Ok(truth) = value.cast::<PyBool>() {
        Some(Number::Bool(truth.is_true()))
    } else if value.is_instance_of::<PyInt>() {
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
