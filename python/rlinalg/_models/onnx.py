"""From an ONNX file to Linalg."""

import re
from pathlib import Path
from typing import Any

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError
from torch_mlir import ir
from torch_mlir.extras import onnx_importer

from .._frameworks import fault
from . import lowering
from .onnx_faults import misconverted
from .onnx_repairs import repaired

_PASSES = ["torch-onnx-to-torch-backend-pipeline"]
_OLDEST_OPSET = 17
"""torch-mlir lacks the older forms of many operators."""


def convert(source: Path, target: Path) -> None:
    """Writes the model as the function `main`."""
    model = _read(source)
    try:
        if wrong := sorted(set(misconverted(model.graph))):
            raise lowering.ConversionError(f"it would compute wrong results for {'; '.join(wrong)}")
        _lower(_imported(model), target)
    except lowering.ConversionError as error:
        raise fault(f"torch-mlir cannot convert '{source}': {error}") from None
    unsigned = [_is_unsigned(output) for output in model.graph.output]
    if any(unsigned):
        lowering.edit_main(target, lambda body: _restore_signs(body, unsigned))


def _read(source: Path) -> Any:
    """Data in other files is read last, since a model that is checked or converted must be under 2 GB."""
    try:
        model = onnx.load(source, format="protobuf", load_external_data=False)
        onnx.checker.check_model(source)
        _load_small_tensors(model, source.parent)
        # The standard operators' domain has two names, and torch-mlir knows only the empty one.
        for opset in (it for it in model.opset_import if it.domain == "ai.onnx"):
            opset.domain = ""
        if any(not it.domain and it.version < _OLDEST_OPSET for it in model.opset_import):
            model = onnx.version_converter.convert_version(model, _OLDEST_OPSET)
        model = repaired(onnx.inliner.inline_local_functions(model))
        model = onnx.shape_inference.infer_shapes(model, data_prop=True)
        onnx.load_external_data_for_model(model, str(source.parent))
    except OSError as error:
        raise fault(f"cannot read '{error.filename or source}': {error.strerror}") from None
    except (DecodeError, RuntimeError, ValueError, onnx.checker.ValidationError) as error:
        raise fault(f"'{source}' is not a valid ONNX model: {str(error).strip()}") from None
    model.graph.name = "main"
    return model


def _load_small_tensors(model: Any, folder: Path) -> None:
    """Shapes may be inferred from those."""
    helper = onnx.external_data_helper
    for tensor in filter(helper.uses_external_data, model.graph.initializer):
        if len(tensor.dims) <= 1:
            helper.load_external_data_for_tensor(tensor, str(folder))
            tensor.data_location = onnx.TensorProto.DEFAULT
            del tensor.external_data[:]


def _imported(model: Any) -> Any:
    try:
        info = onnx_importer.ModelInfo(model)
        module = info.create_module(context=lowering.new_context()).operation
        onnx_importer.NodeImporter.define_function(info.main_graph, module).import_all()
    except Exception as error:  # noqa: BLE001 - It raises many kinds for what it cannot import.
        raise lowering.ConversionError(str(error).partition("\n")[0]) from None
    return module


def _lower(module: Any, target: Path) -> None:
    try:
        lowering.lower(module, _PASSES, target)
    except lowering.ConversionError:
        # Its own error is often about some constant. The operators that its first pass leaves say more.
        lowering.run_passes(module, ["func.func(convert-torch-onnx-to-torch)"], target)
        with target.open() as lines:
            left = {name for line in lines for name in re.findall(r'torch\.operator "onnx\.(\w+)"', line)}
        if not left:
            raise
        raise lowering.ConversionError(
            f"it has no conversion for this use of {', '.join(sorted(left))}"
        ) from None


def _is_unsigned(value: Any) -> bool:
    return str(onnx.TensorProto.DataType.Name(value.type.tensor_type.elem_type)).startswith("UINT")


def _restore_signs(body: Any, unsigned: list[bool]) -> None:
    """torch-mlir's integers have no sign, and would come back as signed arrays."""
    end = lowering.last_op(body)
    for position, result in enumerate(list(end.operands)):
        if unsigned[position]:
            element = ir.IntegerType.get_unsigned(result.type.element_type.width)
            types = [ir.RankedTensorType.get(result.type.shape, element)]
            with ir.InsertionPoint(end):
                cast = ir.Operation.create("builtin.unrealized_conversion_cast", types, [result])
            end.operands[position] = cast.result
