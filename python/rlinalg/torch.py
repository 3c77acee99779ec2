"""Ops as custom ops of PyTorch, for autograd, `torch.compile`, `torch.vmap` and `torch.func`.

>>> import torch, rlinalg.torch
>>> a = torch.ones(2, 2, requires_grad=True)
>>> rlinalg.torch.wrap(rlinalg.ops.matmul)(a, a).sum().backward()
"""

import functools
import threading
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._library.custom_ops import CustomOpDef
from torch.autograd import forward_ad
from torch.fx.experimental import symbolic_shapes

from . import _frameworks
from ._frameworks import Shapes, Type, fault, one_or_tuple
from ._native import Error, Op, Traced

__all__ = ["Wrapped", "einsum", "wrap"]

_NUMBER_TYPES = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}
_NUMBER_TYPES |= {torch.SymBool: torch.bool, torch.SymInt: torch.int64, torch.SymFloat: torch.float64}

# Stands for a size that depends on data, while the rest of a shape is worked out.
_TYPICAL_SIZE = 1024


class Wrapped(_frameworks.Wrapper, CustomOpDef):
    """An op on tensors. To `torch.library.opcheck`, it is the custom op that a call without keywords runs."""

    def __init__(self, op: Op) -> None:
        _frameworks.Wrapper.__init__(self, op)
        self.__dict__.update(vars(_custom_op(self._traced)))
        self._key = self._traced.key

    def __call__(self, /, *inputs: Any, **keywords: Any) -> Any:
        return _call(self._key, *inputs, **keywords)


def wrap(op: Op) -> Wrapped:
    """The op as a function on tensors on the CPU. It takes the op's keywords, but for `out`."""
    return Wrapped(op)


# The tracer of `torch.compile` cannot follow native code. It records this call whole, and a later stage runs
# it on fake tensors. That stage also registers each custom op that the compiled program will use.
@torch.compiler.allow_in_graph
def _call(key: str, /, *inputs: Any, **keywords: Any) -> Any:
    op, count = _OPS[key]
    shapes: Shapes = ()
    if keywords or len(inputs) != count:
        op, inputs, shapes = _TORCH.bind(op, inputs, keywords)
    if not all(isinstance(it, Tensor) for it in inputs):
        op = op.with_numbers([position for position, it in enumerate(inputs) if type(it) in _NUMBER_TYPES])
        inputs = tuple(map(_as_tensor, inputs))
    return one_or_tuple(_TORCH.apply(op, inputs, shapes))


@torch.compiler.allow_in_graph
def einsum(
    subscripts: Any,
    /,
    *operands: Any,
    dtype: torch.dtype | None = None,
    optimize: object = None,
    threads: int | None = None,
    strict_fp: bool = False,
    dynamic: bool = False,
) -> Tensor:
    """`rlinalg.einsum` on tensors, in the type `dtype` or else the one that PyTorch promotes them to."""
    if len(operands) == 1 and isinstance(subscripts, str) and _holds_tensors(operands[0]):
        operands = tuple(operands[0])
    subscripts, operands = _frameworks.einsum_arguments(subscripts, operands)
    tensors = [torch.as_tensor(it) if not isinstance(it, Tensor) else it for it in operands]
    dtype = dtype or functools.reduce(torch.promote_types, {tensor.dtype for tensor in tensors})
    shapes = tuple([_example(tensor.shape) for tensor in tensors])
    return _TORCH.einsum(subscripts, tensors, shapes, dtype, (_fixed(threads), strict_fp, dynamic))


def _holds_tensors(value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(it, Tensor) for it in value)


def _as_tensor(value: Any) -> Tensor:
    if type(value) in _NUMBER_TYPES:
        return torch.scalar_tensor(value, dtype=_NUMBER_TYPES[type(value)], device="cpu")
    return value if isinstance(value, Tensor) else torch.as_tensor(value, device="cpu")


def _fixed(setting: Any) -> Any:
    """Ties the compiled program to the present values of the symbols in a setting."""
    if setting is None:
        return None
    if isinstance(setting, list | tuple):
        return list(map(_fixed, setting))
    if isinstance(setting, dict):
        return {name: _fixed(value) for name, value in setting.items()}
    is_symbolic = isinstance(setting, torch.SymInt | torch.SymFloat | torch.SymBool)
    return symbolic_shapes.guard_scalar(setting) if is_symbolic else setting


def _example(shape: Sequence[Any]) -> tuple[int, ...]:
    """The present sizes, without tying the compiled program to them."""
    if torch.SymInt not in map(type, shape):
        return tuple(shape)
    return tuple(symbolic_shapes.optimization_hint(size, _TYPICAL_SIZE) for size in shape)


class _Torch(_frameworks.Framework[Tensor]):
    plain_types = _frameworks.Framework.plain_types | {torch.dtype}

    def apply(self, op: Traced, inputs: Sequence[Tensor], shapes: Shapes = ()) -> Sequence[Tensor]:
        # A custom op has no rule for `torch.func.grad`, and forward mode would take it for a constant.
        if torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0:
            return _as_tuple(_Transformable.apply(op, shapes, *inputs))
        # The custom op's own layer of autograd would do the same as these, at more cost.
        if torch.is_grad_enabled() and torch._C._any_requires_grad(*inputs):
            return _as_tuple(_Recorded.apply(op, shapes, *inputs))
        return _call_unrecorded(op, inputs, shapes)

    def type_of(self, array: Tensor) -> Type:
        return array.dtype, array.shape

    def zeros(self, type: Type) -> Tensor:
        return torch.zeros((), dtype=type[0], device="cpu").expand(type[1])

    def convert(self, array: Tensor, dtype: torch.dtype) -> Tensor:
        if array.dtype == dtype:
            return array
        return (array.real if array.is_complex() and not dtype.is_complex else array).to(dtype)

    def move_to_front(self, array: Tensor, axis: int) -> Tensor:
        return array.movedim(axis, 0)

    def fixed(self, setting: Any) -> Any:
        return _fixed(setting)

    def is_size(self, value: object) -> bool:
        return isinstance(value, torch.SymInt) or super().is_size(value)


_TORCH = _Torch()


def _as_tuple(outputs: Tensor | Sequence[Tensor]) -> Sequence[Tensor]:
    return (outputs,) if isinstance(outputs, Tensor) else outputs


_OPS: dict[str, tuple[Traced, int]] = {}
"""Each op that has a custom op, by its key, and the number of its inputs."""

_CUSTOM_OPS: dict[Traced, CustomOpDef] = {}
_REGISTERING = threading.Lock()


def _custom_op(op: Traced) -> CustomOpDef:
    if (known := _CUSTOM_OPS.get(op)) is not None:
        return known
    with _REGISTERING:
        if op not in _CUSTOM_OPS:
            _OPS[op.key] = op, len(op.inputs)
            _CUSTOM_OPS[op] = _register(op)
    return _CUSTOM_OPS[op]


def _call_unrecorded(op: Traced, inputs: Sequence[Tensor], shapes: Shapes) -> Sequence[Tensor]:
    with torch._C._AutoDispatchBelowAutograd():
        return _as_tuple(_custom_op(op)._opoverload(*inputs, *shapes))


def _register(op: Traced) -> CustomOpDef:
    """The custom op takes the inputs, and then the shape of each output, if that is asked for."""
    count, outputs = len(op.inputs), range(len(op.outputs))
    parameters = [f"Tensor input{it}" for it in range(count)] + [
        f"SymInt[]? shape{it}=None" for it in outputs
    ]
    results = ", ".join("Tensor" for _ in outputs)
    schema = f"({', '.join(parameters)}) -> {results if len(outputs) == 1 else f'({results})'}"

    def run(*arguments: Any) -> Any:
        capsules = op.run_on_tensors(arguments[:count], arguments[count:], torch.get_num_threads())
        return one_or_tuple(list(map(torch._C._from_dlpack, capsules)))

    def fake(*arguments: Any) -> Any:
        return one_or_tuple(_fake_outputs(op, arguments[:count], arguments[count:]))

    def save(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        _save_for_backward(ctx, op, inputs[:count], _as_tuple(output), ctx.needs_input_grad[:count])

    def backward(ctx: Any, *cotangents: Tensor | None) -> tuple[Tensor | None, ...]:
        return *_backward(ctx, cotangents), *[None] * (len(ctx.needs_input_grad) - count)

    def vmap(_: object, axes: Sequence[Any], *arguments: Any) -> tuple[Any, int]:
        batched, inputs, shapes = _TORCH.batched(op, arguments[:count], axes[:count], arguments[count:])
        return _custom_op(batched)(*inputs, *shapes), 0

    custom_op = torch.library.custom_op(f"rlinalg::{op.name}_{op.key}", run, mutates_args=(), schema=schema)
    custom_op.register_fake(fake)
    custom_op.register_autograd(backward, setup_context=save)
    custom_op.register_vmap(vmap)
    return custom_op


def _fake_outputs(op: Traced, inputs: Sequence[Tensor], shapes: Shapes) -> list[Tensor]:
    devices = {tensor.device for tensor in inputs} - {torch.device("cpu")}
    for device in devices - {torch.device("meta")}:
        raise fault(f"'{op.name}' runs on the CPU, but got a tensor on {device}; pass tensor.cpu()")
    types = [(tensor.dtype, _example(tensor.shape)) for tensor in inputs]
    asked = [None if shape is None else _example(shape) for shape in shapes]
    outputs = op.infer(types, asked)
    sizes = [size for shape in (*(tensor.shape for tensor in inputs), *shapes) for size in shape or ()]
    symbolic = op.infer_symbolic(types, asked, sizes, torch.sym_min)
    if symbolic is None:
        _fixed(sizes)
    return [
        torch.empty(shape, dtype=getattr(torch, dtype), device="meta" if devices else "cpu")
        for (dtype, _), shape in zip(outputs, symbolic or [shape for _, shape in outputs])
    ]


def _save_for_backward(
    ctx: Any, op: Traced, inputs: Sequence[Tensor], outputs: Sequence[Tensor], is_needed: tuple[bool, ...]
) -> None:
    """Keeps only the tensors that the gradient takes."""
    ctx.set_materialize_grads(False)
    ctx.op, (ctx.wrt, gradient) = op, _wanted(op, is_needed)
    ctx.output_types = list(map(_TORCH.type_of, outputs))
    if gradient:
        ctx.save_for_backward(*gradient.residuals(inputs, outputs))


@functools.cache
def _wanted(op: Traced, is_needed: tuple[bool, ...]) -> tuple[tuple[int, ...], _frameworks.Gradient | None]:
    """The positions of the inputs that need a gradient, and that gradient if there is one."""
    wrt = tuple(position for position, needed in enumerate(is_needed) if needed)
    try:
        return wrt, _frameworks.gradient(op, wrt)
    except Error:
        # The op's value is still of use. A backward pass raises the error again.
        return wrt, None


def _backward(ctx: Any, cotangents: Sequence[Tensor | None]) -> list[Tensor | None]:
    wrt, gradient, residuals = ctx.wrt, _frameworks.gradient(ctx.op, ctx.wrt), ctx.saved_tensors
    if len(wrt) > 1 and (fewer := _asked_for(ctx)) and fewer != wrt:
        saved, smaller = dict(zip(gradient.residual_roles, residuals)), _frameworks.gradient(ctx.op, fewer)
        if saved.keys() >= set(smaller.residual_roles):
            wrt, gradient, residuals = fewer, smaller, [saved[role] for role in smaller.residual_roles]
    taken = [
        _TORCH.zeros(ctx.output_types[position]) if (given := cotangents[position]) is None else given
        for position in gradient.positions("cotangent")
    ]
    # The residuals start with all the inputs.
    results = _TORCH.pull_back(gradient, residuals, taken, [residuals[position].dtype for position in wrt])
    return list(map(dict(zip(wrt, results)).get, range(len(ctx.op.inputs))))


def _asked_for(ctx: Any) -> tuple[int, ...]:
    """The inputs whose gradients this backward pass uses. `torch.autograd.grad` may name only some."""

    def is_used(node: Any) -> bool:
        try:
            return bool(torch._C._will_engine_execute_node(node))
        except RuntimeError:
            # It will not say for a leaf that `torch.autograd.grad` names.
            return True

    edges = ctx.next_functions
    return tuple(position for position in ctx.wrt if is_used(edges[position][0]))


class _Recorded(torch.autograd.Function):
    """A custom op in the graph of autograd."""

    @staticmethod
    def forward(ctx: Any, op: Traced, shapes: Shapes, *inputs: Tensor) -> Sequence[Tensor]:
        outputs = _call_unrecorded(op, inputs, shapes)
        _save_for_backward(ctx, op, inputs, outputs, ctx.needs_input_grad[2:])
        return outputs

    @staticmethod
    def backward(ctx: Any, *cotangents: Tensor | None) -> tuple[Tensor | None, ...]:
        return None, None, *_backward(ctx, cotangents)


class _Transformable(torch.autograd.Function):
    """A custom op with the rules that `torch.func` and forward mode need. It takes longer to call."""

    @staticmethod
    def forward(op: Traced, shapes: Shapes, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(_as_tuple(_custom_op(op)(*inputs, *shapes)))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
        op, _, *tensors = inputs
        _save_for_backward(ctx, op, tensors, output, ctx.needs_input_grad[2:])
        ctx.save_for_forward(*tensors, *output)

    backward = staticmethod(_Recorded.backward)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> tuple[Tensor | None, ...]:
        given = {position: it for position, it in enumerate(tangents[2:]) if it is not None}
        count = len(ctx.op.inputs)
        inputs, outputs = ctx.saved_tensors[:count], ctx.saved_tensors[count:]
        results = [
            torch.zeros_like(it) if it.is_floating_point() or it.is_complex() else None for it in outputs
        ]
        if given and any(it is not None for it in results):
            gradient = _frameworks.gradient(ctx.op, tuple(given))
            varying = gradient.positions("cotangent")
            types = [ctx.output_types[position] for position in varying]
            pushed = _TORCH.push_forward(
                gradient, gradient.residuals(inputs, outputs), list(given.values()), types
            )
            for position, tangent in zip(varying, pushed):
                results[position] = tangent
        return tuple(results)

    @staticmethod
    def vmap(_: object, axes: Sequence[Any], *arguments: Any) -> tuple[tuple[Tensor, ...], int]:
        op, shapes, *inputs = arguments
        return tuple(_TORCH.apply(*_TORCH.batched(op, inputs, axes[2:], shapes))), 0
