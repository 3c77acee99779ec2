"""The `options` of `torch.compile`."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from .._frameworks import fault

_MOST_THREADS = 2**16 - 1


@dataclasses.dataclass(frozen=True)
class Settings:
    freeze: bool = False
    threads: int | None = None
    strict_fp: bool = False

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Settings":
        names = [field.name for field in dataclasses.fields(cls)]
        for unknown in (name for name in options if name not in names):
            raise fault(f"the backend has no option '{unknown}'; its options are: {', '.join(names)}")
        threads = options.get("threads")
        if threads is not None and not (isinstance(threads, int) and 0 < threads <= _MOST_THREADS):
            raise fault(f"threads must be from 1 to {_MOST_THREADS}")
        return cls(**options)
