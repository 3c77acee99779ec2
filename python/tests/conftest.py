"""The tests compile every kernel, and leave the user's caches alone."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

os.environ["RLINALG_CACHE_DIR"] = ""


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The environment of a user who has installed the package, with the entry points in `pyproject.toml`."""
    tomllib = pytest.importorskip("tomllib", reason="reading pyproject.toml needs Python 3.11")
    groups = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    lines = [
        line for name, group in groups.items() for line in (f"[{name}]", *map(" = ".join, group.items()))
    ]
    folder = tmp_path_factory.mktemp("installed")
    (info := folder / "rlinalg-0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: rlinalg\nVersion: 0\n")
    (info / "entry_points.txt").write_text("\n".join(lines))
    (command := folder / "rlinalg-opt").write_text(f'#!/bin/sh\nexec "{sys.executable}" -m rlinalg "$@"\n')
    command.chmod(0o755)
    programs = [folder, Path(sys.executable).parent, Path(mlir_prefix(), "bin"), os.environ["PATH"]]
    return os.environ | {
        "PATH": os.pathsep.join(map(str, programs)),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")])),
    }


def mlir_prefix():
    command = ["bash", "-c", "source scripts/common.sh && mlir_prefix"]
    return subprocess.check_output(command, cwd=ROOT, text=True).strip()


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if a test is left out")


def pytest_configure(config):
    folder = os.environ["TORCHINDUCTOR_CACHE_DIR"] = tempfile.mkdtemp(prefix="rlinalg-inductor-")
    config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))


def skipped(config):
    return config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")


def pytest_sessionfinish(session):
    if session.config.getoption("--no-skips") and skipped(session.config):
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter, config):
    if skipped(config) and config.getoption("--no-skips"):
        terminalreporter.write_line("Tests were left out, which --no-skips counts as a failure.", red=True)
    elif skipped(config):
        terminalreporter.write_line(
            "Tests were left out. `make test-all` installs what they need, and runs them."
        )
