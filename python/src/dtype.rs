//! NumPy's element types and ours.

use crate::fault;
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::prelude::*;
use rlinalg::{DType, ElementType, FloatType};

/// The type of this kind, in NumPy's letters, and size in bytes.
pub fn of_kind(kind: u8, bytes: usize) -> Option<DType> {
    let element = match (kind, bytes) {
        (b'b', 1) => ElementType::I1,
        (b'i' | b'u', 1 | 2 | 4 | 8) => ElementType::Int(8 * bytes as u32),
        (b'f', 2) => ElementType::F16,
        (b'f', 4) => ElementType::F32,
        (b'f', 8) => ElementType::F64,
        (b'c', 8) => ElementType::Complex(FloatType::F32),
        (b'c', 16) => ElementType::Complex(FloatType::F64),
        _ => return None,
    };
    Some(DType { element, unsigned: kind == b'u' })
}

pub fn from_numpy(descr: &Bound<'_, PyArrayDescr>) -> PyResult<DType> {
    match of_kind(descr.kind(), descr.itemsize()) {
        Some(dtype) => Ok(dtype),
        None if descr.to_string() == "bfloat16" => Ok(ElementType::BF16.into()),
        None => Err(fault(format_args!("arrays of dtype {descr} are not supported"))),
    }
}

/// Anything that `numpy.dtype` takes, or one of PyTorch's types.
pub fn named(value: &Bound<'_, PyAny>) -> PyResult<DType> {
    let descr = match PyArrayDescr::new(value.py(), value) {
        Ok(descr) => descr,
        Err(error) => match value.str()?.to_str()? {
            // NumPy knows this name only once `ml_dtypes` is imported.
            "bfloat16" | "torch.bfloat16" => return Ok(ElementType::BF16.into()),
            name => PyArrayDescr::new(value.py(), name.strip_prefix("torch.").ok_or(error)?)?,
        },
    };
    from_numpy(&descr)
}

/// The type that NumPy gives a Python number of the same kind.
pub fn of_number(dtype: DType) -> DType {
    DType::from(match dtype.element {
        ElementType::I1 => ElementType::I1,
        ElementType::Int(_) | ElementType::Index => ElementType::I64,
        ElementType::Float(_) => ElementType::F64,
        ElementType::Complex(_) => ElementType::Complex(FloatType::F64),
    })
}

/// Its name in NumPy, PyTorch and JAX.
pub fn name(py: Python<'_>, dtype: DType) -> PyResult<String> {
    match dtype.element {
        ElementType::BF16 => Ok("bfloat16".into()),
        _ => to_numpy(py, dtype)?.getattr("name")?.extract(),
    }
}

pub fn to_numpy(py: Python<'_>, dtype: DType) -> PyResult<Bound<'_, PyArrayDescr>> {
    let name = match (dtype.stored().element, dtype.unsigned) {
        // The commonest types skip the parsing of a name.
        (ElementType::F32, _) => return Ok(numpy::dtype::<f32>(py)),
        (ElementType::F64, _) => return Ok(numpy::dtype::<f64>(py)),
        (ElementType::BF16, _) => {
            let missing = |_| fault("NumPy needs the package ml_dtypes to hold a bf16 result");
            return PyArrayDescr::new(py, py.import("ml_dtypes").map_err(missing)?.getattr("bfloat16")?);
        }
        (ElementType::I1, _) => "?",
        (ElementType::I8, false) => "b",
        (ElementType::I8, true) => "B",
        (ElementType::I16, false) => "h",
        (ElementType::I16, true) => "H",
        (ElementType::I32, false) => "i",
        (ElementType::I32, true) => "I",
        (ElementType::I64, false) => "l",
        (ElementType::I64, true) => "L",
        (ElementType::F16, _) => "e",
        (ElementType::Complex(FloatType::F32), _) => "F",
        (ElementType::Complex(FloatType::F64), _) => "D",
        _ => return Err(fault(format_args!("NumPy has no type for a result of {dtype}"))),
    };
    PyArrayDescr::new(py, name)
}
