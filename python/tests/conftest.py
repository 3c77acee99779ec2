"""The tests compile every kernel, and leave the user's caches alone."""

import os
import shutil
import tempfile

import pytest

os.environ["RLINALG_CACHE_DIR"] = ""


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
