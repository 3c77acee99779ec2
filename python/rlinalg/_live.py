"""The present values of the names that a definition uses but does not define."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from types import FunctionType
from typing import Any


class Names:
    """The variables around a function that is being decorated."""

    def __init__(self, function: FunctionType, opaque: type) -> None:
        """Instances of `opaque` have no attributes worth reading."""
        self._globals = function.__globals__
        self._opaque = opaque
        # The defaults of the parameters use variables that are not in the closure.
        self._locals = _defining_locals(function) | dict(_closure(function))
        self._add_helpers_variables(function.__qualname__)

    def _add_helpers_variables(self, qualified_name: str) -> None:
        """A helper further out can hold variables of the functions around it that nothing else does."""
        pending = list(self._locals.values())
        while pending:
            helper = pending.pop()
            if isinstance(helper, FunctionType) and helper.__globals__ is self._globals:
                scope = helper.__qualname__.rpartition(".")[0]
                if qualified_name.startswith(scope + "."):
                    new = {name: value for name, value in _closure(helper) if name not in self._locals}
                    self._locals |= new
                    pending += new.values()

    def look_up(self, path: str, is_global: bool) -> object:
        """The value of a dotted name. Raises `LookupError` or `AttributeError` if it has none."""
        name, *attributes = path.split(".")
        value = (self._globals if is_global else self._locals)[name]
        for attribute in attributes:
            if isinstance(value, self._opaque):
                raise LookupError(path)
            value = getattr(value, attribute)
        return value


def _closure(function: FunctionType) -> Iterator[tuple[str, Any]]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        # A variable that has not been set yet has an empty cell.
        with suppress(ValueError):
            yield name, cell.cell_contents


def _defining_locals(function: FunctionType) -> dict[str, Any]:
    frame = inspect.currentframe()
    while frame and not any(constant is function.__code__ for constant in frame.f_code.co_consts):
        frame = frame.f_back
    return dict(frame.f_locals) if frame and frame.f_locals is not frame.f_globals else {}
