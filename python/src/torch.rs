//! PyTorch's tensors, which have properties that DLPack drops. Nothing here imports PyTorch.

use crate::{dlpack, fault};
use pyo3::{
    intern,
    prelude::*,
    sync::PyOnceLock,
    types::{PyCapsule, PyDict, PyType},
};
use rlinalg::View;

pub struct Torch {
    tensor: Py<PyType>,
    plain_dispatch: Py<PyAny>,
    strided: Py<PyAny>,
    to_dlpack: Py<PyAny>,
    module: Py<PyAny>,
}

impl Torch {
    /// PyTorch, if `value` is one of its tensors.
    pub fn of(value: &Bound<'_, PyAny>) -> PyResult<Option<&'static Self>> {
        static TORCH: PyOnceLock<Torch> = PyOnceLock::new();
        static MODULES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
        let py = value.py();
        let torch = match TORCH.get(py) {
            Some(torch) => torch,
            None => match MODULES.import(py, "sys", "modules")?.get_item(intern!(py, "torch"))? {
                Some(module) if module.hasattr("Tensor")? => {
                    TORCH.get_or_try_init(py, || Self::new(module))?
                }
                _ => return Ok(None),
            },
        };
        Ok(value.get_type().is_subclass(torch.tensor.bind(py))?.then_some(torch))
    }

    fn new(module: Bound<'_, PyAny>) -> PyResult<Self> {
        let tensor = module.getattr("Tensor")?;
        Ok(Self {
            plain_dispatch: tensor.getattr("__torch_dispatch__")?.unbind(),
            tensor: tensor.cast_into::<PyType>()?.unbind(),
            strided: module.getattr("strided")?.unbind(),
            to_dlpack: module.py().import("torch.utils.dlpack")?.getattr("to_dlpack")?.unbind(),
            module: module.unbind(),
        })
    }

    /// The view is valid while the capsule lives. It is of a copy, and read-only, where PyTorch keeps a
    /// negation or a conjugation as a flag.
    pub fn borrow<'py>(&self, tensor: &Bound<'py, PyAny>) -> PyResult<(View<'py>, Bound<'py, PyCapsule>)> {
        let py = tensor.py();
        let refuse = |reason: &dyn std::fmt::Display| dlpack::cannot_borrow(tensor, reason);
        if let Some(reason) = self.obstacle(tensor).map_err(|error| refuse(&error))? {
            return Err(refuse(&reason));
        }
        let export = |tensor: &Bound<'py, PyAny>, writable| {
            let capsule =
                self.to_dlpack.bind(py).call1((tensor,)).map_err(|error| refuse(&error))?.cast_into()?;
            Ok::<_, PyErr>((dlpack::view(tensor, &capsule, writable)?, capsule))
        };
        let memory = storage(tensor).map_err(|_| refuse(&NO_MEMORY))?;
        let (view, capsule) = export(tensor, true)?;
        let extent = view.extent();
        if !extent.is_empty() && (memory.start == 0 || extent.start < memory.start || extent.end > memory.end)
        {
            return Err(refuse(&NO_MEMORY));
        }
        let is_set = |flag| tensor.call_method0(flag)?.is_truthy();
        if is_set(intern!(py, "is_neg"))? || is_set(intern!(py, "is_conj"))? {
            return export(&tensor.call_method0("resolve_conj")?.call_method0("resolve_neg")?, false);
        }
        Ok((view, capsule))
    }

    /// Why the tensor's memory does not stand for it.
    fn obstacle(&self, tensor: &Bound<'_, PyAny>) -> PyResult<Option<&'static str>> {
        let (py, class) = (tensor.py(), tensor.get_type());
        let is = |property| tensor.getattr(property)?.is_truthy();
        Ok(
            if !class.is(&self.tensor)
                && !class.getattr(intern!(py, "__torch_dispatch__"))?.is(&self.plain_dispatch)
            {
                Some(
                    "its class decides what its elements are, as a masked or a fake tensor's does; pass a plain tensor",
                )
            } else if !tensor.getattr(intern!(py, "layout"))?.is(&self.strided)
                || is(intern!(py, "is_nested"))?
            {
                Some("it is sparse or nested; pass a dense tensor")
            } else if !is(intern!(py, "is_cpu"))? {
                Some(if is(intern!(py, "is_meta"))? { NO_MEMORY } else { "it is not in the CPU's memory" })
            } else if is(intern!(py, "requires_grad"))? {
                Some("it requires a gradient, which a call would lose; pass tensor.detach()")
            } else {
                None
            },
        )
    }

    /// Makes `backward` fail if it needs the values that the tensor had, as after PyTorch's own `out=`.
    pub fn note_write(&self, tensor: &Bound<'_, PyAny>) -> PyResult<()> {
        let py = tensor.py();
        let graph = self.module.bind(py).getattr(intern!(py, "autograd"))?.getattr(intern!(py, "graph"))?;
        let noted = graph.call_method1(intern!(py, "increment_version"), (tensor,));
        noted.map(drop).map_err(|error| fault(format_args!("cannot tell autograd of a write: {error}")))
    }
}

const NO_MEMORY: &str = "it has no memory for its elements";

/// The addresses that a tensor's storage has now. It can be resized while its tensors live on.
fn storage(tensor: &Bound<'_, PyAny>) -> PyResult<std::ops::Range<usize>> {
    let py = tensor.py();
    let storage = tensor.call_method0(intern!(py, "untyped_storage"))?;
    let start: usize = storage.call_method0(intern!(py, "data_ptr"))?.extract()?;
    Ok(start..start + storage.call_method0(intern!(py, "nbytes"))?.extract::<usize>()?)
}
