//! Sets of ops.

use crate::{
    op::{Origin, PyOp},
    raise,
};
use pyo3::prelude::*;
use rlinalg::Language;
use std::path::{Path, PathBuf};

#[pyclass(frozen, module = "rlinalg._native")]
pub struct Library {
    pub ops: rlinalg::Library,
    /// Each knows where it came from, which it needs to be pickled.
    user_ops: Vec<Py<PyOp>>,
}

#[pymethods]
impl Library {
    #[new]
    fn new(
        py: Python<'_>,
        paths: Vec<PathBuf>,
        added: Vec<Py<PyOp>>,
        dialects: Vec<String>,
    ) -> PyResult<Self> {
        let ops = py.detach(|| rlinalg::Library::load(paths)).map_err(raise)?;
        let mut ops = dialects.iter().try_fold(ops, |ops, name| ops.dialect(name)).map_err(raise)?;
        let loaded = ops.user_ops().map(|op| Py::new(py, PyOp::new(op, Origin::File)));
        let mut user_ops = loaded.collect::<PyResult<Vec<_>>>()?;
        added.iter().try_for_each(|op| ops.add(&op.get().op)).map_err(raise)?;
        user_ops.extend(added);
        Ok(Self { ops, user_ops })
    }

    fn op(&self, py: Python<'_>, name: &str) -> PyResult<Py<PyOp>> {
        let op = self.ops.op(name).map_err(raise)?;
        match self.user_ops.iter().find(|user| user.get().op.name() == op.name()) {
            Some(user) => Ok(user.clone_ref(py)),
            None => Py::new(py, PyOp::new(op, Origin::Standard)),
        }
    }

    fn names(&self) -> Vec<&str> {
        self.ops.names().collect()
    }

    fn dialects(&self) -> Vec<&str> {
        self.ops.dialects().collect()
    }

    fn user_ops(&self) -> &[Py<PyOp>] {
        &self.user_ops
    }
}

/// One op of a library file that has this text.
#[pyfunction]
pub fn read_op(file: &str, text: &str, name: &str) -> PyResult<PyOp> {
    let language = Language::of(Path::new(file)).map_err(crate::fault)?;
    let mut library = rlinalg::Library::standard();
    library.define(file, language, text).map_err(raise)?;
    Ok(PyOp::new(library.op(name).map_err(raise)?, Origin::File))
}
