//! Defining an op with the present values of the process's variables.

use crate::{
    op::{Origin, PyOp},
    raise,
};
use pyo3::{
    IntoPyObjectExt,
    exceptions::{PyAttributeError, PyLookupError},
    prelude::*,
    types::{PyBool, PyComplex, PyDict, PyFloat, PyInt, PyList, PyRange, PyString, PyTuple},
};
use rlinalg::{LiveName, LiveValue, limits};
use std::cell::RefCell;

/// `look_up` is that of `_live.Names`.
#[pyfunction]
pub fn define(file: &str, text: &str, line: usize, look_up: &Bound<'_, PyAny>) -> PyResult<PyOp> {
    define_with(look_up.py(), file, text, line, |name| present(look_up, name))
}

/// `values` are those of [`Origin::Script`].
#[pyfunction]
pub fn define_again(
    py: Python<'_>,
    file: &str,
    text: &str,
    line: usize,
    values: Vec<(String, bool, Bound<'_, PyAny>)>,
) -> PyResult<PyOp> {
    define_with(py, file, text, line, |name| {
        let found =
            values.iter().find(|(path, is_global, _)| (path, is_global) == (&name.path, &name.is_global));
        found.map(|(.., value)| decode(value)).transpose()
    })
}

fn define_with(
    py: Python<'_>,
    file: &str,
    text: &str,
    line: usize,
    value_of: impl Fn(&LiveName) -> PyResult<Option<LiveValue>>,
) -> PyResult<PyOp> {
    let answers = RefCell::new(Vec::new());
    let live = |name: &LiveName| {
        let answer = value_of(name).transpose()?;
        let value = answer.as_ref().ok().cloned();
        let record = answer.and_then(|value| Ok((name.path.clone(), name.is_global, encode(py, &value)?)));
        answers.borrow_mut().push(record);
        value
    };
    let op = rlinalg::Op::defined_live(file, text, line, &live);
    let values = PyTuple::new(py, answers.into_inner().into_iter().collect::<PyResult<Vec<_>>>()?)?.unbind();
    Ok(PyOp::new(op.map_err(raise)?, Origin::Script { line, values }))
}

/// A kind and its contents. Only values that mean the same give equal tuples, which 1 and 1.0 do not.
fn encode<'py>(py: Python<'py>, value: &LiveValue) -> PyResult<Bound<'py, PyAny>> {
    let all = |items: &[LiveValue]| {
        PyTuple::new(py, items.iter().map(|item| encode(py, item)).collect::<PyResult<Vec<_>>>()?)
    };
    match value {
        LiveValue::None => ("none", py.None()).into_bound_py_any(py),
        LiveValue::Bool(value) => ("bool", value).into_bound_py_any(py),
        LiveValue::Int(value) => ("int", value).into_bound_py_any(py),
        LiveValue::Float(value) => ("float", value.to_bits()).into_bound_py_any(py),
        LiveValue::Complex(real, imaginary) => {
            ("complex", (real.to_bits(), imaginary.to_bits())).into_bound_py_any(py)
        }
        LiveValue::Other(kind) => ("other", kind).into_bound_py_any(py),
        LiveValue::Text(text) => ("text", text).into_bound_py_any(py),
        LiveValue::List(items) => ("list", all(items)?).into_bound_py_any(py),
        LiveValue::Tuple(items) => ("tuple", all(items)?).into_bound_py_any(py),
        LiveValue::Array(items) => ("array", all(items)?).into_bound_py_any(py),
        LiveValue::Dictionary(entries) => {
            let flat: Vec<_> = entries.iter().cloned().flat_map(<[_; 2]>::from).collect();
            ("dictionary", all(&flat)?).into_bound_py_any(py)
        }
        LiveValue::TooLarge => ("too large", py.None()).into_bound_py_any(py),
        LiveValue::Function(module, name) => ("function", (module, name)).into_bound_py_any(py),
    }
}

fn decode(encoded: &Bound<'_, PyAny>) -> PyResult<LiveValue> {
    let (kind, contents): (String, Bound<'_, PyAny>) = encoded.extract()?;
    let items = || contents.try_iter()?.map(|item| decode(&item?)).collect::<PyResult<Vec<_>>>();
    Ok(match &*kind {
        "none" => LiveValue::None,
        "bool" => LiveValue::Bool(contents.extract()?),
        "int" => LiveValue::Int(contents.extract()?),
        "float" => LiveValue::Float(f64::from_bits(contents.extract()?)),
        "complex" => contents
            .extract()
            .map(|(real, imaginary)| LiveValue::Complex(f64::from_bits(real), f64::from_bits(imaginary)))?,
        "other" => LiveValue::Other(contents.extract()?),
        "text" => LiveValue::Text(contents.extract()?),
        "list" => LiveValue::List(items()?),
        "tuple" => LiveValue::Tuple(items()?),
        "array" => LiveValue::Array(items()?),
        "dictionary" => {
            let flat = items()?;
            LiveValue::Dictionary(flat.as_chunks().0.iter().cloned().map(<(_, _)>::from).collect())
        }
        "too large" => LiveValue::TooLarge,
        "function" => contents.extract().map(|(module, name)| LiveValue::Function(module, name))?,
        _ => return Err(crate::fault(format_args!("an op cannot use a pickled value of the kind '{kind}'"))),
    })
}

fn present(look_up: &Bound<'_, PyAny>, name: &LiveName) -> PyResult<Option<LiveValue>> {
    let py = look_up.py();
    let value = match look_up.call1((&name.path, name.is_global)) {
        Err(error) if error.is_instance_of::<PyLookupError>(py) => return Ok(None),
        Err(error) if error.is_instance_of::<PyAttributeError>(py) => return Ok(None),
        value => value?,
    };
    Reader { items_left: limits::EVALUATION_STEPS, is_too_large: false }.read_whole(&value, 0).map(Some)
}

struct Reader {
    items_left: usize,
    is_too_large: bool,
}

impl Reader {
    /// A value, unless any part of it is too large.
    fn read_whole(&mut self, value: &Bound<'_, PyAny>, depth: usize) -> PyResult<LiveValue> {
        let value = self.read(value, depth)?;
        Ok(if std::mem::take(&mut self.is_too_large) { LiveValue::TooLarge } else { value })
    }

    fn read(&mut self, value: &Bound<'_, PyAny>, depth: usize) -> PyResult<LiveValue> {
        let numpy = value.py().import("numpy")?;
        let is_numpy = |class| value.is_instance(&numpy.getattr(class)?);
        let text = |attribute| value.getattr(attribute).ok()?.extract::<String>().ok();
        Ok(
            if value.is_callable()
                && let Some((module, name)) = text("__module__").zip(text("__name__"))
            {
                LiveValue::Function(module, name)
            } else if value.is_none() {
                LiveValue::None
            } else if value.is_instance_of::<PyBool>() || is_numpy("bool_")? {
                LiveValue::Bool(value.is_truthy()?)
            } else if value.is_instance_of::<PyInt>() || is_numpy("integer")? {
                LiveValue::Int(value.extract::<i64>().map_or(i128::MAX, i128::from))
            } else if value.is_instance_of::<PyFloat>() || is_numpy("floating")? {
                LiveValue::Float(value.extract()?)
            } else if value.is_instance_of::<PyComplex>() || is_numpy("complexfloating")? {
                LiveValue::Complex(value.getattr("real")?.extract()?, value.getattr("imag")?.extract()?)
            } else if let Ok(text) = value.cast::<PyString>() {
                LiveValue::Text(text.to_string_lossy().into())
            } else if value.is_instance_of::<PyList>() {
                LiveValue::List(self.items(value, depth)?)
            } else if value.is_instance_of::<PyTuple>() || value.is_instance_of::<PyRange>() {
                LiveValue::Tuple(self.items(value, depth)?)
            } else if let Ok(dictionary) = value.cast::<PyDict>() {
                LiveValue::Dictionary(self.entries(dictionary, depth)?)
            } else if !is_numpy("ndarray")? || depth > limits::OP_NESTING {
                LiveValue::Other(value.get_type().name()?.to_string())
            } else if value.getattr("ndim")?.eq(0)? {
                self.read(&value.call_method0("item")?, depth + 1)?
            } else {
                LiveValue::Array(self.items(value, depth)?)
            },
        )
    }

    /// Takes `count` items from those that are left, if there are that many.
    fn has_room(&mut self, count: usize, depth: usize) -> bool {
        self.is_too_large |= count > self.items_left || depth >= limits::OP_NESTING;
        if !self.is_too_large {
            self.items_left -= count;
        }
        !self.is_too_large
    }

    fn entries(
        &mut self,
        dictionary: &Bound<'_, PyDict>,
        depth: usize,
    ) -> PyResult<Vec<(LiveValue, LiveValue)>> {
        if !self.has_room(dictionary.len(), depth) {
            return Ok(Vec::new());
        }
        // Reading a value runs Python, which could change the dictionary.
        let copy = dictionary.copy()?;
        let entry =
            |(key, value)| Ok((self.read_whole(&key, depth + 1)?, self.read_whole(&value, depth + 1)?));
        copy.iter().map(entry).collect()
    }

    fn items(&mut self, list: &Bound<'_, PyAny>, depth: usize) -> PyResult<Vec<LiveValue>> {
        if !self.has_room(list.len()?, depth) {
            return Ok(Vec::new());
        }
        list.try_iter()?.map(|item| self.read(&item?, depth + 1)).collect()
    }
}
