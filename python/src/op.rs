//! Calling one op, with its settings as keywords.

use crate::{
    arrays::{self, Held},
    dtype, fault, options, raise,
};
use pyo3::{
    prelude::*,
    types::{PyDict, PyList, PyString, PyTuple},
};
use rlinalg::{Argument, Attribute, Number};
use std::borrow::Cow;

#[pyclass(frozen, name = "Op", module = "rlinalg")]
pub struct PyOp(pub rlinalg::Op);

#[pymethods]
impl PyOp {
    #[pyo3(signature = (*inputs, **keywords))]
    fn __call__<'py>(
        &self,
        inputs: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, held) = (inputs.py(), Held::all(inputs)?);
        let (op, out) = self.configured(keywords)?;
        let Some(out) = out else {
            let inputs = Held::arguments(&held);
            return arrays::results(py, py.detach(|| op.call(inputs)).map_err(raise)?);
        };
        let outputs = out.cast::<PyTuple>().cloned().or_else(|_| PyTuple::new(py, [&out]))?;
        let held_outputs = Held::all(&outputs)?;
        let outputs = held_outputs.iter().map(Held::output).collect::<PyResult<Vec<_>>>()?;
        let inputs = Held::arguments(&held);
        arrays::after_writing(&held_outputs, py.detach(|| op.call_into(inputs, outputs)))?;
        Ok(out)
    }

    #[pyo3(signature = (*inputs, **keywords))]
    fn explain(&self, inputs: &Bound<'_, PyTuple>, keywords: Option<&Bound<'_, PyDict>>) -> PyResult<String> {
        let (py, held) = (inputs.py(), Held::all(inputs)?);
        let (inputs, (op, out)) = (Held::arguments(&held), self.configured(keywords)?);
        if out.is_some() {
            return Err(fault("explain takes dtype= and shape= in place of out="));
        }
        py.detach(|| op.compile(inputs)?.explain()).map_err(raise)
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    #[getter]
    fn doc(&self) -> Option<&str> {
        self.0.doc()
    }

    fn _warnings(&self) -> Vec<String> {
        self.0.warnings().iter().map(ToString::to_string).collect()
    }

    fn __repr__(&self) -> String {
        let attributes = self.0.attributes().map(|name| format!("{name}=..."));
        let parameters: Vec<_> = self.0.inputs().map(String::from).chain(attributes).collect();
        let outputs: Vec<_> = self.0.outputs().collect();
        format!("<rlinalg.Op {}({}) -> {}>", self.0.name(), parameters.join(", "), outputs.join(", "))
    }
}

impl PyOp {
    /// The op with the keywords applied, and `out`. The op's own attributes come before the common keywords.
    fn configured<'py>(
        &self,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<(Cow<'_, rlinalg::Op>, Option<Bound<'py, PyAny>>)> {
        let Some(keywords) = keywords else { return Ok((Cow::Borrowed(&self.0), None)) };
        let (mut op, mut out, mut threads, mut strict_fp) = (self.0.clone(), None, None, false);
        for (name, value) in keywords.iter().filter(|(_, value)| !value.is_none()) {
            let name = name.cast::<PyString>()?.to_str()?;
            let wrong = |wanted| fault(format_args!("{name}= takes {wanted}, not {value:?}"));
            match if self.0.attributes().any(|attribute| attribute == name) { "" } else { name } {
                "out" => out = Some(value.clone()),
                "threads" => threads = Some(value.extract().map_err(|_| wrong("an integer"))?),
                "strict_fp" => strict_fp = value.is_truthy()?,
                "dtype" => {
                    for (output, value) in self.by_output(&value)? {
                        op = op.dtype(&output, dtype::named(&value).map_err(|_| wrong("a numeric type"))?);
                    }
                }
                "init" => {
                    for (output, value) in self.by_output(&value)? {
                        op = op.init(&output, number(&value)?.ok_or_else(|| wrong("a number"))?);
                    }
                }
                "shape" => {
                    for (output, value) in self.by_output(&value)? {
                        let shape = value.extract().or_else(|_| value.extract().map(|size| vec![size]));
                        op = op.shape(&output, &shape.map_err(|_: PyErr| wrong("a tuple of sizes"))?);
                    }
                }
                _ => {
                    op = op.attribute(
                        name,
                        attribute(&value).map_err(|_| wrong("numbers or a function's name"))?,
                    )
                }
            }
        }
        Ok((Cow::Owned(op.options(options(threads, strict_fp)?)), out))
    }

    /// A dictionary names what it sets. Any other value is for the first output.
    fn by_output<'py>(&self, value: &Bound<'py, PyAny>) -> PyResult<Vec<(String, Bound<'py, PyAny>)>> {
        match value.cast::<PyDict>() {
            Ok(values) => values.iter().map(|(name, value)| Ok((name.extract()?, value))).collect(),
            Err(_) => Ok(self.0.outputs().take(1).map(|name| (name.into(), value.clone())).collect()),
        }
    }
}

/// One of Python's numbers or NumPy's.
fn number(value: &Bound<'_, PyAny>) -> PyResult<Option<Number>> {
    Ok(match Held::new(value.clone())?.argument() {
        Argument::Number(number) => Some(number),
        Argument::Array(view) if view.shape().is_empty() => view.to_array().map_err(raise)?.numbers().next(),
        Argument::Array(_) => None,
    })
}

fn attribute(value: &Bound<'_, PyAny>) -> PyResult<Attribute> {
    if let Some(number) = arrays::plain_number(value)? {
        return Ok(Attribute::from_iter([number]));
    }
    if let Ok(function) = value.cast::<PyString>() {
        return Ok(function.to_str()?.into());
    }
    if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        let items = value.try_iter()?.map(|item| arrays::plain_number(&item?));
        if let Some(numbers) = items.collect::<PyResult<Option<Vec<Number>>>>()? {
            return Ok(Attribute::from_iter(numbers));
        }
    }
    match Held::new(value.clone())?.argument() {
        Argument::Number(number) => Ok(Attribute::from_iter([number])),
        Argument::Array(view) => Ok(view.to_array().map_err(raise)?.numbers().collect()),
    }
}
