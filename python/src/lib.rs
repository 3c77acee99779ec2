//! `rlinalg._native`: the Rust API for Python. `rlinalg/_native.pyi` documents it.

mod arrays;
mod call;
mod dlpack;
mod dtype;
mod einsum;
mod library;
mod live;
mod op;
mod signals;
mod torch;
mod traced;
mod xla;

use arrays::Held;
use library::Library;
use pyo3::{
    exceptions::PyException,
    prelude::*,
    types::{PyCapsule, PyTuple},
};
use rlinalg::{Diagnostic, Options};
use std::{ffi::OsString, fmt::Display, path::PathBuf};

// Only LLVM calls these, and a crate that is never named is not linked.
#[cfg(feature = "self-contained")]
use {libz_sys as _, zstd_sys as _};

pyo3::create_exception!(
    rlinalg,
    Error,
    PyException,
    "A fault in an op, a module or the arguments of a call."
);

fn raise(error: impl Into<rlinalg::Error>) -> PyErr {
    signals::take_exception().unwrap_or_else(|| Error::new_err(error.into().to_string()))
}

/// A fault that only Python's values can have.
fn fault(message: impl Display) -> PyErr {
    Error::new_err(Diagnostic::error(message.to_string()).to_string())
}

fn options(threads: Option<i64>, strict_fp: bool) -> PyResult<Options> {
    let count = threads.map_or(Some(0), |threads| u16::try_from(threads).ok().filter(|&threads| threads > 0));
    let count = count.ok_or_else(|| fault(format_args!("threads must be from 1 to {}", u16::MAX)))?;
    Ok(Options::default().threads(count.into()).strict_fp(strict_fp))
}

#[pyclass(frozen, module = "rlinalg")]
struct Kernel(rlinalg::Kernel);

#[pymethods]
impl Kernel {
    #[pyo3(signature = (*arguments))]
    fn __call__<'py>(&self, arguments: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        let (py, held) = (arguments.py(), Held::all(arguments)?);
        let arguments = Held::arguments(&held);
        let written = held.iter().enumerate().filter(|(position, _)| self.0.writes(*position));
        let outcome = py.detach(|| self.0.call(arguments));
        arrays::results(py, arrays::after_writing(written.map(|(_, held)| held), outcome)?)
    }

    /// Runs it from below PyTorch's autograd, on tensors and sizes. Gives each result as a capsule of DLPack.
    fn _run_on_tensors<'py>(&self, arguments: &Bound<'py, PyTuple>) -> PyResult<Vec<Bound<'py, PyCapsule>>> {
        let py = arguments.py();
        let held = arguments.iter().map(Held::dispatched).collect::<PyResult<Vec<_>>>()?;
        let arguments = Held::arguments(&held);
        let results = py.detach(|| self.0.call(arguments)).map_err(raise)?;
        results.into_iter().map(|array| dlpack::lend(py, array)).collect()
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    #[pyo3(signature = (*arguments))]
    fn explain(&self, arguments: &Bound<'_, PyTuple>) -> PyResult<String> {
        let (py, held) = (arguments.py(), Held::all(arguments)?);
        let arguments = Held::arguments(&held);
        py.detach(|| if arguments.is_empty() { self.0.explain() } else { self.0.explain_call(arguments) })
            .map_err(raise)
    }

    fn __repr__(&self) -> String {
        format!("<rlinalg.Kernel {:?}>", self.0)
    }
}

#[derive(FromPyObject)]
enum Source {
    Bytes(pyo3::pybacked::PyBackedBytes),
    Path(PathBuf),
}

#[pyfunction]
fn compile(
    library: &Bound<'_, Library>,
    source: Source,
    threads: Option<i64>,
    strict_fp: bool,
    shared_libs: Vec<PathBuf>,
    allow_unregistered_dialect: bool,
) -> PyResult<Vec<Kernel>> {
    let options = shared_libs.into_iter().fold(options(threads, strict_fp)?, Options::shared_lib);
    let options = options.allow_unregistered_dialect(allow_unregistered_dialect);
    let ops = &library.get().ops;
    let module = library.py().detach(|| match &source {
        Source::Bytes(bytes) => rlinalg::Module::compile(&bytes[..], ops, &options),
        Source::Path(path) => rlinalg::Module::load(path, ops, &options),
    });
    Ok(module.map_err(raise)?.kernels().map(Kernel).collect())
}

#[pyfunction]
#[pyo3(name = "main")]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| rlinalg::cli::main(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        Error, Kernel, Library, command, compile,
        einsum::einsum,
        library::read_op,
        live::{define, define_again},
        op::PyOp,
        traced::{Traced, einsum_spelled, einsum_steps},
        xla::{xla_assumptions, xla_handler, xla_register},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn initialize(_module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        rlinalg::progress::attend(super::signals::interrupt);
        Ok(())
    }
}
