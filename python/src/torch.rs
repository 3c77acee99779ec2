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
        let (view, capsule) = self.borrow_memory(tensor)?;
        let is_set = |flag| tensor.call_method0(flag)?.is_truthy();
        if is_set(intern!(py, "is_neg"))? || is_set(intern!(py, "is_conj"))? {
            return self.export(&tensor.call_method0("resolve_conj")?.call_method0("resolve_neg")?, false);
        }
        Ok((view, capsule))
    }

    /// As [`Self::borrow`], inside a custom op. PyTorch has then dealt with gradients, subclasses and lazy views.
    pub fn borrow_dispatched<'py>(
        &self,
        tensor: &Bound<'py, PyAny>,
    ) -> PyResult<(View<'py>, Bound<'py, PyCapsule>)> {
        if !tensor.getattr(intern!(tensor.py(), "is_cpu"))?.is_truthy()? {
            return Err(dlpack::cannot_borrow(tensor, &ON_ANOTHER_DEVICE));
        }
        self.borrow_memory(tensor).map_err(|error| match self.obstacle(tensor) {
            Ok(Some(NOT_DENSE)) => dlpack::cannot_borrow(tensor, &NOT_DENSE),
            _ => error,
        })
    }

    fn export<'py>(
        &self,
        tensor: &Bound<'py, PyAny>,
        writable: bool,
    ) -> PyResult<(View<'py>, Bound<'py, PyCapsule>)> {
        let capsule = self.to_dlpack.bind(tensor.py()).call1((tensor,));
        let capsule = capsule.map_err(|error| dlpack::cannot_borrow(tensor, &error))?.cast_into()?;
        Ok((dlpack::view(tensor, &capsule, writable)?, capsule))
    }

    fn borrow_memory<'py>(&self, tensor: &Bound<'py, PyAny>) -> PyResult<(View<'py>, Bound<'py, PyCapsule>)> {
        let refuse = |reason| dlpack::cannot_borrow(tensor, reason);
        let memory = storage(tensor).map_err(|_| refuse(&TRANSFORMED))?;
        let (view, capsule) = self.export(tensor, true)?;
        let extent = view.extent();
        if !extent.is_empty() && (memory.start == 0 || extent.start < memory.start || extent.end > memory.end)
        {
            return Err(refuse(&NO_MEMORY));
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
                    "its class decides what its elements are, as a masked or a fake tensor's does; pass a plain tensor, \
                     or under torch.compile call rlinalg.torch.wrap(op) or rlinalg.torch.einsum",
                )
            } else if !tensor.getattr(intern!(py, "layout"))?.is(&self.strided)
                || is(intern!(py, "is_nested"))?
            {
                Some(NOT_DENSE)
            } else if !is(intern!(py, "is_cpu"))? {
                Some(if is(intern!(py, "is_meta"))? { NO_MEMORY } else { ON_ANOTHER_DEVICE })
            } else if is(intern!(py, "requires_grad"))? {
                Some(
                    "it requires a gradient, which a call would lose; call rlinalg.torch.wrap(op) or \
                      rlinalg.torch.einsum to keep it, or pass tensor.detach()",
                )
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
const TRANSFORMED: &str = "it has no memory for its elements; under torch.vmap or torch.func, \
                           call rlinalg.torch.wrap(op) or rlinalg.torch.einsum";
const NOT_DENSE: &str = "it is sparse or nested; pass a dense tensor";
const ON_ANOTHER_DEVICE: &str = "it is not in the CPU's memory, where ops run; pass tensor.cpu()";

/// The addresses that a tensor's storage has now. It can be resized while its tensors live on.
fn storage(tensor: &Bound<'_, PyAny>) -> PyResult<std::ops::Range<usize>> {
    let py = tensor.py();
    let storage = tensor.call_method0(intern!(py, "untyped_storage"))?;
    let start: usize = storage.call_method0(intern!(py, "data_ptr"))?.extract()?;
    Ok(start..start + storage.call_method0(intern!(py, "nbytes"))?.extract::<usize>()?)
}
