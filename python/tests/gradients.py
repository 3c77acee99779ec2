"""Checks gradients against finite differences of the op itself."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import rlinalg

Arrays = Sequence[Any]


def as_tuple(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def is_inexact(array: Any) -> bool:
    return np.asarray(array).dtype.kind in "fc"


def like(array: Any, rng: np.random.Generator) -> Any:
    """A random direction. An integer has none."""
    array = np.asarray(array)
    real, imaginary = rng.standard_normal((2, *array.shape))
    direction = real + 1j * imaginary if array.dtype.kind == "c" else real * is_inexact(array)
    return np.asarray(direction, array.dtype)


def inner(first: Arrays, second: Arrays) -> float:
    """An element on which no term lands may be infinite, and does not count."""
    pairs = [(a, b) for a, b in zip(first, second, strict=True) if a is not None and is_inexact(a)]
    return sum(np.vdot(np.where(np.isinf(a), 0, a), b).real for a, b in pairs)


def assert_slopes(
    loss: Callable[[Arrays], float], at: Arrays, gradients: Arrays, rng: np.random.Generator, step: float
) -> None:
    """Each gradient gives the slope of `loss` in a random direction of its argument."""
    for position, (value, gradient) in enumerate(zip(at, gradients, strict=True)):
        if not is_inexact(value):
            continue
        assert (gradient.shape, gradient.dtype) == (np.shape(value), np.asarray(value).dtype)
        direction = like(value, rng)
        above, below = (
            loss([*at[:position], np.asarray(value + signed * direction), *at[position + 1 :]])
            for signed in (step, -step)
        )
        expected = (above - below) / (2 * step)
        assert np.isfinite(expected)
        np.testing.assert_allclose(
            inner([gradient], [direction]), expected, 2e-5, 2e-6, err_msg=f"by {position}"
        )


def check(op: rlinalg.Op, inputs: Arrays, *, orders: int = 2, step: float = 1e-6, **keywords: Any) -> None:
    rng = np.random.default_rng(0)
    result, pull_back = op.vjp(*inputs, **keywords)
    outputs = as_tuple(result)
    seeds = [like(output, rng) for output in outputs]
    first = pull_back(*seeds)
    assert_slopes(lambda at: inner(as_tuple(op(*at, **keywords)), seeds), inputs, first, rng, step)
    if orders == 1:
        return

    # The gradient as a function of the inputs and the seeds, through the outputs that it reads too.
    count, weights = len(inputs), [None if it is None else like(it, rng) for it in first]
    names = list(op.__signature__.parameters)[:count]
    gradient = op.gradient([name for name, it in zip(names, first, strict=True) if it is not None])
    sources = {"input": inputs, "output": outputs, "cotangent": seeds}
    attributes = {name: value for name, value in keywords.items() if name not in ("shape", "dtype")}
    _, again = gradient.vjp(*(sources[kind][position] for kind, position in gradient.roles), **attributes)
    by_role = dict(zip(gradient.roles, again(*(it for it in weights if it is not None)), strict=True))
    indirect = pull_back(*(by_role.get(("output", position)) for position in range(len(outputs))))
    second = [None if it is None else it + by_role["input", position] for position, it in enumerate(indirect)]
    second += [by_role.get(("cotangent", position), np.zeros_like(it)) for position, it in enumerate(seeds)]

    def loss(at: Arrays) -> float:
        return inner(op.vjp(*at[:count], **keywords)[1](*at[count:]), weights)

    assert_slopes(loss, [*inputs, *seeds], second, rng, step)


def assert_printed_agrees(printed: rlinalg.Op, op: rlinalg.Op, inputs: Arrays, **keywords: Any) -> None:
    """A gradient that was loaded from text takes some of the same inputs, and gives the same."""
    gradient, rng = op.gradient(), np.random.default_rng(0)
    outputs = as_tuple(op(*inputs, **keywords))
    sources = {"input": inputs, "output": outputs, "cotangent": [like(output, rng) for output in outputs]}
    values = [sources[kind][position] for kind, position in gradient.roles]
    known = dict(zip(gradient.__signature__.parameters, values, strict=False))
    keywords.pop("shape", None)
    found = printed(
        **{name: known[name] for name in printed.__signature__.parameters if name in known}, **keywords
    )
    for own, expected in zip(as_tuple(found), as_tuple(gradient(*values, **keywords)), strict=True):
        np.testing.assert_allclose(own, expected, atol=1e-12, strict=True)
