"""Ops as primitives of JAX, for `jit`, `grad`, `jvp` and `vmap`. Compiled programs call no Python.

>>> import jax, rlinalg.jax
>>> dot = rlinalg.jax.wrap(rlinalg.ops.dot)
>>> gradient = jax.jit(jax.grad(dot))(jax.numpy.ones(3), jax.numpy.ones(3))
"""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.core import ShapedArray
from jax.extend.core import Primitive
from jax.extend.mlir.dialects import stablehlo
from jax.interpreters import ad, batching, mlir, xla

from . import _frameworks, _native
from ._frameworks import Gradient, Shapes, Type, fault, one_or_tuple
from ._native import Op, Traced

__all__ = ["Wrapped", "einsum", "wrap"]

_TARGET = "rlinalg"
jax.ffi.register_ffi_target(_TARGET, _native.xla_handler(), platform="cpu")


class Wrapped(_frameworks.Wrapper):
    """An op on JAX's arrays."""

    def __call__(self, /, *inputs: Any, **keywords: Any) -> Any:
        op, inputs, shapes = _JAX.bind(self._traced, inputs, keywords)
        return _call(op, shapes, *map(_as_argument, inputs))


def wrap(op: Op) -> Wrapped:
    """The op as a function on arrays on the CPU. It takes the op's keywords, but for `out`."""
    return Wrapped(op)


def einsum(
    subscripts: Any,
    /,
    *operands: Any,
    dtype: jax.typing.DTypeLike | None = None,
    optimize: object = None,
    threads: int | None = None,
    strict_fp: bool = False,
    dynamic: bool = False,
) -> jax.Array:
    """`rlinalg.einsum` on JAX's arrays, in the type `dtype` or else the one that JAX promotes them to."""
    subscripts, operands = _frameworks.einsum_arguments(subscripts, operands)
    result: jax.Array = _einsum(
        subscripts, dtype, (threads, strict_fp, dynamic), *map(_as_argument, operands)
    )
    return result


def _as_argument(value: Any) -> Any:
    return jnp.asarray(value) if isinstance(value, list | tuple) else value


@functools.partial(jax.jit, static_argnums=(0, 1), inline=True)
def _call(op: Traced, shapes: Shapes, *inputs: jax.Array) -> Any:
    avals = map(jax.typeof, inputs)
    numbers = [position for position, aval in enumerate(avals) if aval.weak_type and not aval.shape]
    return one_or_tuple(_JAX.apply(op.with_numbers(numbers), inputs, shapes))


@functools.partial(jax.jit, static_argnums=(0, 1, 2), inline=True)
def _einsum(subscripts: str, dtype: Any, settings: Any, *operands: jax.Array) -> jax.Array:
    dtype = jnp.result_type(*operands) if dtype is None else jax.dtypes.canonicalize_dtype(dtype)
    return _JAX.einsum(subscripts, operands, tuple(map(jnp.shape, operands)), dtype, settings)


class _Jax(_frameworks.Framework[jax.Array]):
    plain_types = _frameworks.Framework.plain_types | {type, type(jnp.float32)}

    def apply(self, op: Traced, inputs: Sequence[jax.Array], shapes: Shapes = ()) -> Sequence[jax.Array]:
        # Under `shard_map`, all the operands must say that they differ between the same devices.
        varying = [jax.typeof(it).mat.varying for it in inputs]
        missing = [tuple(frozenset().union(*varying) - own) for own in varying]
        inputs = [jax.lax.pcast(it, axes, to="varying") for it, axes in zip(inputs, missing)]
        outputs: Sequence[jax.Array] = _call_p.bind(*inputs, op=op, shapes=shapes)
        return outputs

    def type_of(self, array: jax.Array) -> Type:
        aval = _aval(array)
        return aval.dtype, aval.shape

    def zeros(self, type: Type) -> jax.Array:
        return jnp.zeros(type[1], type[0])

    def convert(self, array: jax.Array, dtype: Any) -> jax.Array:
        return jnp.asarray(array if jnp.issubdtype(dtype, jnp.complexfloating) else jnp.real(array), dtype)

    def move_to_front(self, array: jax.Array, axis: int) -> jax.Array:
        return jnp.moveaxis(array, axis, 0)


_JAX = _Jax()


def _aval(value: Any) -> Any:
    return value.aval if ad.is_undefined_primal(value) else jax.typeof(value)


def _result_aval(operands: Sequence[Any], dtype: Any, shape: Sequence[int]) -> Any:
    """The type of a result that is on the devices of these operands."""
    if not operands:
        return ShapedArray(tuple(shape), dtype)
    whole = operands[0].sharding.update(spec=jax.P())
    return operands[0].update(shape=tuple(shape), dtype=dtype, weak_type=False, sharding=whole)


def _primitive(name: str) -> Primitive:
    primitive = Primitive(name)
    primitive.multiple_results = True
    primitive.def_impl(functools.partial(xla.apply_primitive, primitive))
    return primitive


# One call of an op.
_call_p = _primitive("rlinalg")


def _exact_types(op: Traced, avals: Sequence[Any], shapes: Shapes) -> tuple[list[Any], list[Any]]:
    """The inputs and the outputs as the op has them, with the 64-bit types that JAX by default narrows."""
    inputs = [
        aval.update(dtype=jnp.dtype(declared))
        if declared and jax.dtypes.canonicalize_dtype(declared) == aval.dtype
        else aval
        for aval, declared in zip(avals, op.declared_types())
    ]
    outputs = op.infer([(aval.dtype, aval.shape) for aval in inputs], shapes)
    return inputs, [_result_aval(avals, jnp.dtype(dtype), shape) for dtype, shape in outputs]


@_call_p.def_abstract_eval
def _output_types(*avals: Any, op: Traced, shapes: Shapes) -> list[Any]:
    _, outputs = _exact_types(op, avals, shapes)
    return [aval.update(dtype=jax.dtypes.canonicalize_dtype(aval.dtype)) for aval in outputs]


def _lower(ctx: Any, *values: Any, op: Traced, shapes: Shapes) -> list[Any]:
    for platform in set(ctx.platforms or ctx.module_context.platforms) - {"cpu"}:
        raise fault(
            f"'{op.name}' runs on the CPU, but is being compiled for {platform}; "
            "move its inputs with jax.device_put(array, jax.devices('cpu')[0])"
        )

    def convert(value: Any, aval: Any) -> Any:
        wanted = mlir.aval_to_ir_type(ctx.module_context, aval)
        return value if value.type == wanted else stablehlo.convert(wanted, value)

    _native.xla_register(op)
    inputs, outputs = _exact_types(op, ctx.avals_in, shapes)
    exact = ctx.replace(avals_in=inputs, avals_out=outputs)
    results = jax.ffi.ffi_lowering(_TARGET)(exact, *map(convert, values, inputs), op=op.key)
    return list(map(convert, results, ctx.avals_out))


def _batch(inputs: Sequence[jax.Array], axes: Sequence[int | None], *, op: Traced, shapes: Shapes) -> Any:
    outputs = _JAX.apply(*_JAX.batched(op, inputs, axes, shapes))
    if any(axes[position] is not None for position in op.numbers):
        # A batch of numbers is an array, and so may widen the result as one number does not.
        each = [
            ShapedArray(tuple(size for own, size in enumerate(aval.shape) if own != axis), aval.dtype)
            for aval, axis in zip(map(jax.typeof, inputs), axes)
        ]
        types = _output_types(*each, op=op, shapes=shapes)
        outputs = [_JAX.convert(output, aval.dtype) for output, aval in zip(outputs, types)]
    return outputs, [0] * len(outputs)


def _jvp(inputs: Sequence[jax.Array], tangents: Sequence[Any], *, op: Traced, shapes: Shapes) -> Any:
    outputs = _JAX.apply(op, inputs, shapes)
    results: list[Any] = [ad.Zero(jax.typeof(output).to_tangent_aval()) for output in outputs]
    given = {position: it for position, it in enumerate(tangents) if not isinstance(it, ad.Zero)}
    if given and any(jnp.issubdtype(output.dtype, jnp.inexact) for output in outputs):
        gradient = _frameworks.gradient(op, tuple(given))
        varying = gradient.positions("cotangent")
        types = tuple(_JAX.type_of(outputs[position]) for position in varying)
        residuals = gradient.residuals(inputs, outputs)
        for position, tangent in zip(
            varying, _tangent_p.bind(*residuals, *given.values(), gradient=gradient, types=types)
        ):
            results[position] = tangent
    return outputs, results


def _pull_back(
    gradient: Gradient, residuals: Sequence[Any], cotangents: Sequence[Any], of: Sequence[Any]
) -> list[Any]:
    """JAX's cotangent of a complex number is the conjugate of PyTorch's, which the gradient op follows."""
    conjugates = [jnp.conj(ad.instantiate_zeros(cotangent)) for cotangent in cotangents]
    return list(
        map(jnp.conj, _JAX.pull_back(gradient, residuals, conjugates, [_aval(it).dtype for it in of]))
    )


def _transpose(cotangents: Sequence[Any], *inputs: Any, op: Traced, shapes: Shapes) -> list[Any]:
    """JAX asks this of an op that is linear in some inputs, whose gradient is then the same as at zero."""
    linear = {position: it for position, it in enumerate(inputs) if ad.is_undefined_primal(it)}
    at_zero = [_JAX.zeros(_JAX.type_of(it)) if ad.is_undefined_primal(it) else it for it in inputs]
    outputs = _JAX.apply(op, at_zero, shapes)
    gradient = _frameworks.gradient(op, tuple(linear))
    taken = [cotangents[position] for position in gradient.positions("cotangent")]
    results = _pull_back(gradient, gradient.residuals(at_zero, outputs), taken, list(linear.values()))
    return list(map(dict(zip(linear, results)).get, range(len(inputs))))


mlir.register_lowering(_call_p, _lower)
batching.primitive_batchers[_call_p] = _batch
ad.primitive_jvps[_call_p] = _jvp
ad.primitive_transposes[_call_p] = _transpose

# The tangents of an op's outputs, from the residuals of its gradient and then the tangents of its inputs.
# Reverse mode only transposes this, which is one call of the gradient op. Other rules expand it into calls.
_tangent_p = _primitive("rlinalg_tangent")


def _split(arguments: Sequence[Any], gradient: Gradient) -> tuple[Sequence[Any], Sequence[Any]]:
    count = len(gradient.residual_roles)
    return arguments[:count], arguments[count:]


def _tangents(*arguments: jax.Array, gradient: Gradient, types: tuple[Type, ...]) -> list[jax.Array]:
    return _JAX.push_forward(gradient, *_split(arguments, gradient), types)


@_tangent_p.def_abstract_eval
def _tangent_types(*avals: Any, gradient: Gradient, types: tuple[Type, ...]) -> list[Any]:
    return [_result_aval(avals, dtype, shape) for dtype, shape in types]


def _batch_tangents(arguments: Sequence[jax.Array], axes: Sequence[int | None], **parameters: Any) -> Any:
    outputs = jax.vmap(functools.partial(_tangents, **parameters), tuple(axes))(*arguments)
    return outputs, [0] * len(outputs)


def _jvp_of_tangents(arguments: Sequence[jax.Array], tangents: Sequence[Any], **parameters: Any) -> Any:
    given = {position: it for position, it in enumerate(tangents) if not isinstance(it, ad.Zero)}

    def of_varying(varying: dict[int, jax.Array]) -> list[jax.Array]:
        return _tangents(*(varying.get(position, it) for position, it in enumerate(arguments)), **parameters)

    return jax.jvp(of_varying, [{position: arguments[position] for position in given}], [given])


def _transpose_tangents(
    cotangents: Sequence[Any], *arguments: Any, gradient: Gradient, types: object
) -> list[Any]:
    residuals, tangents = _split(arguments, gradient)
    results = zip(tangents, _pull_back(gradient, residuals, cotangents, tangents))
    return [None] * len(residuals) + [
        result if ad.is_undefined_primal(it) else None for it, result in results
    ]


mlir.register_lowering(_tangent_p, mlir.lower_fun(_tangents))
batching.primitive_batchers[_tangent_p] = _batch_tangents
ad.primitive_jvps[_tangent_p] = _jvp_of_tangents
ad.primitive_transposes[_tangent_p] = _transpose_tangents
