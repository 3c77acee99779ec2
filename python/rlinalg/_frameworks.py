"""What `rlinalg.torch` and `rlinalg.jax` share: keywords, derivatives, batches and einsum.

Each of those reduces to calls of `Traced` ops, which take arrays and give arrays. A framework says how to
make such a call, and gets the rest from here.
"""

import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Generic, TypeVar

from . import _native
from ._native import Error, Op, Traced

Array = TypeVar("Array")

Shapes = tuple[tuple[Any, ...] | None, ...]
"""For each output, the shape that the caller asks for. It is empty if there is none at all."""

Type = tuple[Any, tuple[Any, ...]]
"""The dtype and the shape of an array."""


def fault(message: str) -> Error:
    return Error(f"error: {message}")


class Wrapper:
    """Passes for the op that it wraps."""

    def __init__(self, op: Op) -> None:
        if not isinstance(op, Op):
            raise fault(f"wrap takes an op, such as rlinalg.ops.matmul, not {op!r}")
        self.op = op
        self.__name__, self.__doc__ = op.name, op.doc
        self._traced = Traced(op)

    @property
    def __signature__(self) -> inspect.Signature:
        signature, own = inspect.signature(self.op), self._traced.inputs + self._traced.attributes
        kept = [it for it in signature.parameters.values() if it.name != "out" or "out" in own]
        return signature.replace(parameters=kept)

    def __reduce__(self) -> tuple[type, tuple[Op]]:
        return type(self), (self.op,)

    def __repr__(self) -> str:
        return f"{type(self).__module__}.wrap({self.op!r})"


@dataclass(frozen=True)
class Gradient:
    """The gradient op for some inputs of an op, and where its own inputs come from."""

    op: Traced
    roles: tuple[tuple[str, int], ...]

    def positions(self, kind: str) -> list[int]:
        """The inputs, outputs or cotangents that it takes."""
        return [position for own, position in self.roles if own == kind]

    @functools.cached_property
    def residual_roles(self) -> list[tuple[str, int]]:
        """What it needs from the call of the op."""
        return [role for role in self.roles if role[0] != "cotangent"]

    def residuals(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> list[Array]:
        return [(inputs if kind == "input" else outputs)[position] for kind, position in self.residual_roles]

    def arguments(self, residuals: Iterable[Array], cotangents: Iterable[Array]) -> list[Array]:
        residuals, cotangents = iter(residuals), iter(cotangents)
        return [next(cotangents if kind == "cotangent" else residuals) for kind, _ in self.roles]


@functools.cache
def gradient(op: Traced, wrt: tuple[int, ...]) -> Gradient:
    """`wrt` are positions of inputs."""
    derived, roles = op.gradient(wrt)
    return Gradient(derived, tuple(roles))


_batched = functools.cache(Traced.batched)
_einsum_steps = functools.lru_cache(1024)(_native.einsum_steps)


class Framework(ABC, Generic[Array]):
    plain_types: frozenset[type] = frozenset([bool, int, str, type(None)])
    """Two values of one of these types mean the same if they are equal."""

    @abstractmethod
    def apply(self, op: Traced, inputs: Sequence[Array], shapes: Shapes = ()) -> Sequence[Array]:
        """One call, which the framework can differentiate and batch."""

    @abstractmethod
    def type_of(self, array: Array) -> Type: ...

    @abstractmethod
    def zeros(self, type: Type) -> Array: ...

    @abstractmethod
    def convert(self, array: Array, dtype: Any) -> Array:
        """A real type takes the real part."""

    @abstractmethod
    def move_to_front(self, array: Array, axis: int) -> Array: ...

    def fixed(self, setting: Any) -> Any:
        """A setting with a value in place of each of the framework's symbols."""
        return setting

    def is_size(self, value: object) -> bool:
        return isinstance(value, Integral) and int(value) >= 0

    def bind(
        self, op: Traced, inputs: tuple[Any, ...], keywords: dict[str, Any]
    ) -> tuple[Traced, tuple[Any, ...], Shapes]:
        """The op with the settings among `keywords`, its inputs in order, and the shapes asked for."""
        names = op.inputs
        if len(inputs) == len(names) and (plain := _hashable(keywords, self.plain_types)) is not None:
            op, shapes = _known_settings(self, op, **plain)
            return op, inputs, shapes
        keywords = dict(keywords)
        if any(name in keywords for name in names[len(inputs) :]):
            for name in names[len(inputs) :]:
                if name not in keywords:
                    raise fault(f"'{op.name}' got nothing for its input '{name}'")
                inputs += (keywords.pop(name),)
        if len(inputs) != len(names):
            count = f"{len(names)} input{'' if len(names) == 1 else 's'}"
            raise fault(f"'{op.name}' takes {count} ({', '.join(names)}), but got {len(inputs)}")
        op, shapes = self.settings(op, **keywords)
        return op, inputs, shapes

    def settings(self, op: Traced, /, **keywords: Any) -> tuple[Traced, Shapes]:
        is_setting = "shape" not in op.inputs + op.attributes
        shapes = self._shapes(op, keywords.pop("shape", None) if is_setting else None)
        fixed = {name: self.fixed(value) for name, value in keywords.items()}
        return (op.with_keywords(fixed) if fixed else op), shapes

    def _shapes(self, op: Traced, asked: Any) -> Shapes:
        if asked is None:
            return ()
        by_output: dict[str, tuple[Any, ...]] = {}
        for name, shape in asked.items() if isinstance(asked, Mapping) else [(op.outputs[0], asked)]:
            if name not in op.outputs:
                raise fault(f"'{op.name}' has no output '{name}'; it has: {', '.join(op.outputs)}")
            by_output[name] = tuple(shape) if isinstance(shape, Iterable) else (shape,)
            if not all(map(self.is_size, by_output[name])):
                raise fault(f"shape= takes a tuple of sizes, not {asked!r}")
        return tuple(map(by_output.get, op.outputs))

    def pull_back(
        self,
        gradient: Gradient,
        residuals: Sequence[Array],
        cotangents: Sequence[Array],
        dtypes: Sequence[Any],
    ) -> list[Array]:
        """The gradients, of these types. `cotangents` are those that `gradient` takes."""
        results = self.apply(gradient.op, gradient.arguments(residuals, cotangents))
        return list(map(self.convert, results, dtypes))

    def push_forward(
        self, of: Gradient, residuals: Sequence[Array], tangents: Sequence[Array], types: Sequence[Type]
    ) -> list[Array]:
        """The tangents of the outputs whose cotangents `of` takes, which have `types`.

        The gradient op is linear in the cotangents. So its own gradient by them is the derivative of the
        first op, and is the same wherever it is taken: here, at zero.
        """
        arguments = of.arguments(residuals, map(self.zeros, types))
        second = gradient(of.op, tuple(at for at, (kind, _) in enumerate(of.roles) if kind == "cotangent"))
        outputs = [self.zeros(self.type_of(tangent)) for tangent in tangents]
        taken = [tangents[position] for position in second.positions("cotangent")]
        return self.pull_back(second, second.residuals(arguments, outputs), taken, [it[0] for it in types])

    def batched(
        self, op: Traced, inputs: Sequence[Array], axes: Sequence[int | None], shapes: Shapes
    ) -> tuple[Traced, Sequence[Array], Shapes]:
        """One call in place of one at each position along `axes`. Its outputs have that axis first."""
        inputs = [it if axis is None else self.move_to_front(it, axis) for it, axis in zip(inputs, axes)]
        marks = tuple(axis is not None for axis in axes)
        size = self.type_of(inputs[marks.index(True)])[1][0]
        shapes = tuple(None if shape is None else (size, *shape) for shape in shapes)
        return _batched(op, marks), inputs, shapes

    def einsum(
        self,
        subscripts: str,
        operands: Iterable[Array],
        shapes: tuple[tuple[int, ...], ...],
        dtype: Any,
        settings: tuple[int | None, bool, bool],
    ) -> Array:
        """`shapes` choose the order of contraction. `settings` are `threads`, `strict_fp` and `dynamic`."""
        values = [self.convert(operand, dtype) for operand in operands]
        for op, inputs in _einsum_steps(subscripts, dtype, shapes, *settings):
            values += self.apply(op, [values[position] for position in inputs])
        return values[-1]


_known_settings = functools.lru_cache(1024, typed=True)(Framework.settings)


def _hashable(keywords: dict[str, Any], plain_types: frozenset[type]) -> dict[str, Any] | None:
    """The keywords with tuples for lists, unless one is neither plain nor a list of integers."""
    for name, value in keywords.items():
        if type(value) in plain_types:
            continue
        if type(value) not in (list, tuple) or set(map(type, value)) != {int}:
            return None
        keywords = keywords | {name: tuple(value)}
    return keywords


def einsum_arguments(first: Any, rest: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]]:
    """The subscripts as text, and the operands."""
    subscripts, operands = (first, rest) if isinstance(first, str) else _native.einsum_spelled(first, rest)
    if not operands:
        raise fault(f"einsum '{subscripts}': it has no operands")
    return subscripts, operands


def one_or_tuple(outputs: Sequence[Array]) -> Array | tuple[Array, ...]:
    return outputs[0] if len(outputs) == 1 else tuple(outputs)
