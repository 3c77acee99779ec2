"""`Op.vjp`, which binds the inputs of a gradient for its caller."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import _native

# The other settings are about the outputs of the call itself.
_SHARED_SETTINGS = ("threads", "strict_fp", "dynamic")


def vjp(
    op: _native.Op,
    names: list[str],
    attributes: list[str],
    positional: tuple[Any, ...],
    given: dict[str, Any] | None,
) -> tuple[Any, Callable[..., tuple[Any, ...]]]:
    keywords = dict(given or {})
    is_own = {*names, *attributes}.__contains__
    wrt = None if is_own("wrt") else keywords.pop("wrt", None)
    for start in ("out", "init"):
        if keywords.get(start) is not None and not is_own(start):
            raise _native.Error(f"error: vjp differentiates a call with new outputs, so it takes no {start}=")
    result = op(*positional, **keywords)
    inputs = [*positional, *(keywords.pop(name) for name in names[len(positional) :])]
    outputs = result if isinstance(result, tuple) else (result,)
    shared = {name: value for name, value in keywords.items() if name in (*attributes, *_SHARED_SETTINGS)}

    listed = names if wrt is None else [wrt] if isinstance(wrt, str) else list(wrt)
    inexact = [
        name for name, value in zip(names, inputs, strict=True) if np.asarray(value).dtype.kind not in "biu"
    ]
    wanted = (inexact or None) if wrt is None else listed
    gradient = op.gradient(wanted)

    def pull_back(*cotangents: Any) -> tuple[Any, ...]:
        if len(cotangents) != len(outputs):
            count = f"{len(outputs)} in all, but got {len(cotangents)}"
            raise _native.Error(f"error: '{op.name}' takes a gradient or None for each output, {count}")
        seeds = [
            np.zeros_like(own) if seed is None else seed
            for seed, own in zip(cotangents, outputs, strict=True)
        ]
        sources: dict[str, Any] = {"input": inputs, "output": outputs, "cotangent": seeds}
        found = gradient(*(sources[kind][position] for kind, position in gradient.roles or ()), **shared)
        by_name = dict(zip(wanted or (), found if isinstance(found, tuple) else (found,), strict=True))
        return tuple(by_name.get(name) for name in listed)

    return result, pull_back
