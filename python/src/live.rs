//! Defining an op with the present values of the process's variables.

use crate::raise;
use pyo3::{
    exceptions::{PyAttributeError, PyLookupError},
    prelude::*,
    types::{PyBool, PyFloat, PyInt, PyList, PyRange, PyString, PyTuple},
};
use rlinalg::{LiveName, LiveValue, limits};
use std::cell::RefCell;

/// `look_up` is that of `_live.Names`.
pub fn define(name: &str, text: &str, line: usize, look_up: &Bound<'_, PyAny>) -> PyResult<rlinalg::Op> {
    let failure = RefCell::new(None);
    let live = |name: &LiveName| {
        present(look_up, name).unwrap_or_else(|error| {
            failure.borrow_mut().get_or_insert(error);
            None
        })
    };
    let op = rlinalg::Op::defined_live(name, text, line, &live);
    failure.into_inner().map_or_else(|| op.map_err(raise), Err)
}

fn present(look_up: &Bound<'_, PyAny>, name: &LiveName) -> PyResult<Option<LiveValue>> {
    let py = look_up.py();
    let value = match look_up.call1((&name.path, name.is_global)) {
        Err(error) if error.is_instance_of::<PyLookupError>(py) => return Ok(None),
        Err(error) if error.is_instance_of::<PyAttributeError>(py) => return Ok(None),
        value => value?,
    };
    if value.is_callable() {
        let text = |attribute| value.getattr(attribute).ok()?.extract::<String>().ok();
        return Ok(text("__module__")
            .zip(text("__name__"))
            .map(|(module, name)| LiveValue::Function(module, name)));
    }
    let mut reader = Reader { items_left: limits::EVALUATION_STEPS, is_too_large: false };
    let value = reader.read(&value, 0)?;
    Ok(if reader.is_too_large { Some(LiveValue::TooLarge) } else { value })
}

struct Reader {
    items_left: usize,
    is_too_large: bool,
}

impl Reader {
    fn read(&mut self, value: &Bound<'_, PyAny>, depth: usize) -> PyResult<Option<LiveValue>> {
        let is_numpy = |class| value.is_instance(&value.py().import("numpy")?.getattr(class)?);
        Ok(Some(if value.is_callable() {
            return Ok(None);
        } else if value.is_none() {
            LiveValue::None
        } else if value.is_instance_of::<PyBool>() || is_numpy("bool_")? {
            LiveValue::Bool(value.is_truthy()?)
        } else if value.is_instance_of::<PyInt>() || is_numpy("integer")? {
            LiveValue::Int(value.extract::<i64>().map_or(i128::MAX, i128::from))
        } else if value.is_instance_of::<PyFloat>() || is_numpy("floating")? {
            LiveValue::Float(value.extract()?)
        } else if let Ok(text) = value.cast::<PyString>() {
            LiveValue::Text(text.to_string_lossy().into())
        } else if value.is_instance_of::<PyList>() {
            return Ok(self.items(value, depth)?.map(LiveValue::List));
        } else if value.is_instance_of::<PyTuple>() || value.is_instance_of::<PyRange>() {
            return Ok(self.items(value, depth)?.map(LiveValue::Tuple));
        } else if !is_numpy("ndarray")? || depth > limits::OP_NESTING {
            return Ok(None);
        } else if value.getattr("ndim")?.eq(0)? {
            return self.read(&value.call_method0("item")?, depth + 1);
        } else {
            return Ok(self.items(value, depth)?.map(LiveValue::Array));
        }))
    }

    fn items(&mut self, list: &Bound<'_, PyAny>, depth: usize) -> PyResult<Option<Vec<LiveValue>>> {
        let Some(left) = self.items_left.checked_sub(list.len()?).filter(|_| depth < limits::OP_NESTING)
        else {
            self.is_too_large = true;
            return Ok(None);
        };
        self.items_left = left;
        list.try_iter()?.map(|item| self.read(&item?, depth + 1)).collect()
    }
}
