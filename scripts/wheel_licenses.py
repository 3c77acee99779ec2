"""Gathers the licences of what the wheel is linked with, from where that code is installed."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

# `license-files` in pyproject.toml names it.
FOLDER = Path("build/third-party")
DEBIAN_LLVM_LICENSE = "/usr/share/doc/llvm-22-dev/copyright"
# zlib and zstd lie inside the crates that build them, each with a licence of its own.
PATTERNS = ["**/LICEN[CS]E*", "COPYING*", "COPYRIGHT*", "NOTICE*"]


@contextlib.contextmanager
def gathered() -> Iterator[None]:
    FOLDER.mkdir(parents=True, exist_ok=True)
    try:
        copy_llvm_license()
        copy_crate_licenses()
        yield
    finally:
        shutil.rmtree(FOLDER)


def copy_llvm_license() -> None:
    """MLIR has the same one. An installation from source has no copy, and is still good for a local build."""
    text = Path(os.environ.get("LLVM_LICENSE", DEBIAN_LLVM_LICENSE))
    if text.is_file():
        shutil.copyfile(text, FOLDER / "LLVM.txt")
    else:
        advice = "before you pass the wheel on, build it with LLVM_LICENSE set to LLVM's LICENSE.TXT"
        print(f"warning: there is no {text}; {advice}", file=sys.stderr)


def copy_crate_licenses() -> None:
    crates = sorted(linked_crates())
    # Some crates only name their licence.
    (FOLDER / "crates.txt").write_text("".join(f"{name}: {terms}\n" for name, terms, _ in crates))
    for name, _, source in crates:
        for text in (it for pattern in PATTERNS for it in source.glob(pattern) if it.is_file()):
            copy = FOLDER / name / text.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(text, copy)


def linked_crates() -> Iterator[tuple[str, str, Path]]:
    """The name with the version, the licence's name and the folder of each crate of someone else's."""
    tree = cargo("tree", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    for crate in json.loads(cargo("metadata", "--format-version=1", "--filter-platform=host-tuple"))[
        "packages"
    ]:
        name, version = crate["name"], crate["version"]
        if crate["source"] and (name, f"v{version}") in linked:
            yield (
                f"{name}-{version}",
                crate["license"] or "see its folder",
                Path(crate["manifest_path"]).parent,
            )


def cargo(*arguments: str) -> str:
    common = ["--locked", "--manifest-path=python/Cargo.toml", "--features=self-contained"]
    return subprocess.run(
        ["cargo", *arguments, *common], check=True, stdout=subprocess.PIPE, text=True
    ).stdout
