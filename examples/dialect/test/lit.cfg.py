"""Configures lit for the example. The `check` target runs it."""

import os
import sys
from pathlib import Path
from typing import Any

import lit.formats

# lit runs this file with these two in scope.
config: Any = globals()["config"]
parameters: dict[str, str] = globals()["lit_config"].params

here = Path(__file__).resolve().parent
tools = Path(parameters["llvm_tools"])
specs = [here.parent / name for name in ("ops.py", "filters.tc", "energy.yaml")]
specs += [here / "Inputs" / name for name in ("probe.py", "probe.tc")]

config.name = "dsp"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(here)
config.test_exec_root = str(Path(parameters["build"]) / "test")
config.substitutions += [
    ("%probe-opt", f"dsp-opt '--load-dialect-plugin={parameters['probe']}'"),
    ("%rlinalg-opt", f"'{parameters['rlinalg_opt']}'"),
    ("%python", f"'{sys.executable}'"),
    ("%{specs}", " ".join(f"--ops '{spec}'" for spec in specs)),
    ("%{build}", parameters["build"]),
    ("%{llvm}", str(tools.parent)),
]
config.environment["PATH"] = os.pathsep.join([parameters["build"], str(tools), os.environ["PATH"]])
