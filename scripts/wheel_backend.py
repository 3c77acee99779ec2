"""maturin's backend for pip. Its wheels are audited, get a manylinux tag, and carry their parts' licences."""

from collections.abc import Mapping
from typing import Any

import maturin
import wheel_licenses


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Mapping[str, Any] | None = None
) -> Any:
    with wheel_licenses.gathered():
        return maturin.prepare_metadata_for_build_wheel(metadata_directory, config_settings)


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> Any:
    # Without this flag, maturin's backend turns the audit off. Alone, it asks for the oldest tag that fits.
    arguments = ["--compatibility", *maturin.get_maturin_pep517_args(config_settings)]
    with wheel_licenses.gathered():
        return maturin.build_wheel(wheel_directory, {"maturin.build-args": arguments}, metadata_directory)


def __getattr__(hook: str) -> Any:
    return getattr(maturin, hook)
