"""From torch-mlir's own dialect to text that our MLIR reads."""

import io
import re
import resource
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from torch_mlir import _mlir_libs, ir
from torch_mlir.dialects import torch as torch_dialect

_TO_LINALG = (
    "torch-backend-to-linalg-on-tensors-backend-pipeline",
    # Scans, sorts and scatters are left as ops that only torch-mlir knows.
    "func.func(tm-tensor-bufferize,tm-tensor-to-loops)",
)
# The processor time that a conversion may take. One that ends takes far less.
_LEAST_SECONDS = 10
_BYTES_PER_SECOND = 10_000


class ConversionError(Exception):
    """torch-mlir cannot convert a module. The argument says why, in one line."""


def new_context() -> Any:
    context = ir.Context()
    torch_dialect.register_dialect(context)
    return context


def lower(module: Any, passes: Sequence[str], target: Path) -> None:
    """`passes` lead to torch-mlir's backend form."""
    run_passes(module, [*passes, *_TO_LINALG], target)


def run_passes(module: Any, passes: Sequence[str], target: Path) -> None:
    """They run in a child, since some abort or never end."""
    bytecode = io.BytesIO()
    module.write_bytecode(bytecode)
    tool = Path(_mlir_libs.__file__).with_name("torch-mlir-opt")
    command = [str(tool), f"--pass-pipeline=builtin.module({','.join(passes)})", f"-o={target}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            seconds = _LEAST_SECONDS + bytecode.tell() // _BYTES_PER_SECOND
            resource.prlimit(child.pid, resource.RLIMIT_CPU, (seconds, seconds))
            _, diagnostics = child.communicate(bytecode.getvalue())
        finally:
            child.kill()
    if child.returncode:
        error = re.search(r"error: (.{1,300})", diagnostics.decode(errors="replace"))
        raise ConversionError(error[1] if error else "it crashed, or did not come to an end")


def edit_main(path: Path, edit: Callable[[Any], None]) -> None:
    """`edit` may change the arguments and the results in the body of the function `main`."""
    with new_context(), ir.Location.unknown():
        module = ir.Module.parse(path.read_bytes())
        function = ir.SymbolTable(module.operation)["main"]
        body = function.entry_block
        edit(body)
        ty = ir.FunctionType.get(list(body.arguments.types), [it.type for it in last_op(body).operands])
        function.attributes["function_type"] = ir.TypeAttr.get(ty)
        with path.open("w") as file:
            module.operation.print(file=file)


def last_op(block: Any) -> Any:
    return block.operations[len(block.operations) - 1]
