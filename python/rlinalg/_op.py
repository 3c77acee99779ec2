"""What makes an op pass for a Python function. Pickles name the functions that restore one."""

import functools
import keyword
from collections.abc import Callable
from inspect import Parameter, Signature

from . import _native

_SETTINGS = dict.fromkeys(["out", "dtype", "shape", "init", "threads"]) | {
    "strict_fp": False,
    "dynamic": False,
}


def signature(inputs: list[str], attributes: list[str]) -> Signature:
    """The default of an attribute is `None`, which leaves it to the op."""
    if all(map(_is_name, inputs)):
        parameters = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in inputs]
    else:
        parameters = [Parameter(f"_{position}", Parameter.POSITIONAL_ONLY) for position in range(len(inputs))]
    for name in dict.fromkeys([*attributes, *_SETTINGS]):
        if _is_name(name) and name not in inputs:
            default = None if name in attributes else _SETTINGS[name]
            parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default))
    return Signature(parameters)


def _is_name(name: str) -> bool:
    """YAML and `.tc` allow names that Python does not."""
    return name.isidentifier() and not keyword.iskeyword(name)


def standard(name: str) -> _native.Op:
    return _native.Library([], [], []).op(name)


# A pool sends its op again with each task, and each new copy would compile its own kernels.
@functools.lru_cache
def from_library(file: str, text: str, name: str) -> _native.Op:
    return _native.read_op(file, text, name)


@functools.lru_cache
def from_script(file: str, text: str, line: int, values: tuple[object, ...]) -> _native.Op:
    return _native.define_again(file, text, line, values)


def gradient(of: tuple[Callable[..., _native.Op], tuple[object, ...]], wrt: list[str]) -> _native.Op:
    restore, arguments = of
    return restore(*arguments).gradient(wrt)
