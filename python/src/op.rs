//! An op as a Python function.

use crate::{
    arrays::{self, Held},
    call::Call,
    fault, raise,
};
use pyo3::{
    prelude::*,
    types::{PyDict, PyString, PyTuple},
};
use rlinalg::Role;
use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
};

#[pyclass(frozen, name = "Op", module = "rlinalg")]
pub struct PyOp {
    pub op: rlinalg::Op,
    pub origin: Origin,
    /// By the names of their inputs. Each keeps its kernels.
    gradients: Mutex<HashMap<Vec<String>, Py<PyOp>>>,
}

impl PyOp {
    pub fn new(op: rlinalg::Op, origin: Origin) -> Self {
        Self { op, origin, gradients: Mutex::default() }
    }
}

/// How another process can read the op again.
pub enum Origin {
    Standard,
    File,
    /// Under the decorator, with the values that it took from the process, as `live` has recorded them.
    Script {
        line: usize,
        values: Py<PyTuple>,
    },
    /// From the op that this call restores. Holding the op itself would make a cycle.
    Gradient {
        of: Py<PyTuple>,
        wrt: Vec<String>,
    },
}

#[pymethods]
impl PyOp {
    #[pyo3(signature = (*inputs, **keywords))]
    fn __call__<'py>(
        &self,
        inputs: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, Call { op, inputs, out }) = (inputs.py(), Call::new(&self.op, inputs, keywords)?);
        let Some(out) = out else {
            let inputs = Held::arguments(&inputs);
            return arrays::results(py, py.detach(|| op.call(inputs)).map_err(raise)?);
        };
        let held = Held::each_of(&out)?;
        let (inputs, outputs) = (Held::arguments(&inputs), Held::outputs(&held)?);
        arrays::after_writing(&held, py.detach(|| op.call_into(inputs, outputs)))?;
        Ok(out)
    }

    #[pyo3(signature = (*inputs, **keywords))]
    fn explain(&self, inputs: &Bound<'_, PyTuple>, keywords: Option<&Bound<'_, PyDict>>) -> PyResult<String> {
        let (py, Call { op, inputs, out }) = (inputs.py(), Call::new(&self.op, inputs, keywords)?);
        let Some(out) = out else {
            let inputs = Held::arguments(&inputs);
            return py.detach(|| op.explain(inputs)).map_err(raise);
        };
        let held = Held::each_of(&out)?;
        let (inputs, outputs) = (Held::arguments(&inputs), Held::outputs(&held)?);
        py.detach(|| op.explain_into(inputs, outputs)).map_err(raise)
    }

    #[pyo3(signature = (wrt = None))]
    fn gradient(&self, py: Python<'_>, wrt: Option<&Bound<'_, PyAny>>) -> PyResult<Py<Self>> {
        let names = |wrt: &Bound<PyAny>| match wrt.cast::<PyString>() {
            Ok(name) => Ok(vec![name.to_string()]),
            Err(_) => {
                wrt.extract().map_err(|_| fault(format_args!("wrt= takes names of inputs, not {wrt:?}")))
            }
        };
        let all =
            || Ok(self.op.differentiable_inputs().map_err(raise)?.into_iter().map(String::from).collect());
        let wrt: Vec<String> = wrt.map_or_else(all, names)?;
        let known = || self.gradients.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(gradient) = known().get(&wrt) {
            return Ok(gradient.clone_ref(py));
        }
        let op = self.op.gradient(&wrt).map_err(raise)?;
        let origin =
            Origin::Gradient { of: self.__reduce__(py)?.into_pyobject(py)?.unbind(), wrt: wrt.clone() };
        let gradient = Py::new(py, Self::new(op, origin))?;
        Ok(known().entry(wrt).or_insert(gradient).clone_ref(py))
    }

    #[getter]
    fn roles<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyTuple>>> {
        self.op.roles().map(|roles| PyTuple::new(py, roles.iter().copied().map(role))).transpose()
    }

    #[pyo3(signature = (*inputs, **keywords))]
    fn vjp<'py>(
        this: &Bound<'py, Self>,
        inputs: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let names: Vec<_> = this.get().op.inputs().collect();
        let attributes: Vec<_> = this.get().op.attributes().collect();
        this.py()
            .import("rlinalg._gradient")?
            .call_method1("vjp", (this, names, attributes, inputs, keywords))
    }

    #[getter(__name__)]
    fn function_name(&self) -> &str {
        self.op.name()
    }

    #[getter(__doc__)]
    fn function_doc(&self) -> Option<&str> {
        self.op.doc()
    }

    #[getter(__signature__)]
    fn signature<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let names: (Vec<_>, Vec<_>) = (self.op.inputs().collect(), self.op.attributes().collect());
        py.import("rlinalg._op")?.call_method1("signature", names)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyTuple>)> {
        let (file, text) = self.op.source();
        let (restore, arguments) = match &self.origin {
            Origin::Standard => ("standard", (self.op.name(),).into_pyobject(py)?),
            Origin::File => ("from_library", (file, text, self.op.name()).into_pyobject(py)?),
            Origin::Script { line, values } => ("from_script", (file, text, line, values).into_pyobject(py)?),
            Origin::Gradient { of, wrt } => ("gradient", (of, wrt).into_pyobject(py)?),
        };
        Ok((py.import("rlinalg._op")?.getattr(restore)?, arguments))
    }

    /// An op never changes, and a copy would compile its kernels again.
    fn __copy__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __deepcopy__<'py>(this: Bound<'py, Self>, _memo: &Bound<'py, PyAny>) -> Bound<'py, Self> {
        this
    }

    #[getter]
    fn name(&self) -> &str {
        self.op.name()
    }

    #[getter]
    fn doc(&self) -> Option<&str> {
        self.op.doc()
    }

    fn _warnings(&self) -> Vec<String> {
        self.op.warnings().iter().map(ToString::to_string).collect()
    }

    fn __repr__(&self) -> String {
        let attributes = self.op.attributes().map(|name| format!("{name}=..."));
        let parameters: Vec<_> = self.op.inputs().map(String::from).chain(attributes).collect();
        let outputs: Vec<_> = self.op.outputs().collect();
        format!("<rlinalg.Op {}({}) -> {}>", self.op.name(), parameters.join(", "), outputs.join(", "))
    }
}

pub fn role(role: Role) -> (&'static str, usize) {
    match role {
        Role::Input(position) => ("input", position),
        Role::Output(position) => ("output", position),
        Role::Cotangent(position) => ("cotangent", position),
    }
}
