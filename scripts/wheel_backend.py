"""maturin's backend for pip, but its wheels are audited and get a manylinux tag, as with `maturin build`."""

from collections.abc import Mapping
from typing import Any

import maturin


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> Any:
    # Without this flag, maturin's backend turns the audit off. Alone, it asks for the oldest tag that fits.
    arguments = ["--compatibility", *maturin.get_maturin_pep517_args(config_settings)]
    return maturin.build_wheel(wheel_directory, {"maturin.build-args": arguments}, metadata_directory)


def __getattr__(hook: str) -> Any:
    return getattr(maturin, hook)
