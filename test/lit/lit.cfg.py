"""Configures lit. `cargo test lit` runs it; by hand: `lit -v test/lit`, after `cargo build`."""

import os
from pathlib import Path
from typing import Any

import lit.formats

# lit runs this file with these two in scope.
config: Any = globals()["config"]
parameters: dict[str, str] = globals()["lit_config"].params

here = Path(__file__).resolve().parent
repository = here.parent.parent
command = Path(parameters.get("rlinalg_opt", repository / "target/debug/rlinalg-opt")).resolve()
llvm_tools = parameters.get("llvm_tools", "/usr/lib/llvm-22/bin")

config.name = "rlinalg"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(here)
config.test_exec_root = parameters.get("scratch", str(repository / "target/lit"))
config.substitutions.append(("%{repository}", str(repository)))
# MLIR's own way from tensors to the LLVM dialect, and the library that its runner prints with.
to_llvm = """--one-shot-bufferize=bufferize-function-boundaries --convert-linalg-to-loops
    --convert-math-to-funcs --convert-complex-to-standard --arith-expand --expand-strided-metadata
    --lower-affine --convert-vector-to-scf --convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm
    --reconcile-unrealized-casts"""
config.substitutions.append(("%{to_llvm}", " ".join(to_llvm.split())))
runner_utils = sorted(Path(llvm_tools).parent.glob("lib/libmlir_c_runner_utils.*"))
config.substitutions.append(("%{runner_utils}", str(runner_utils[0]) if runner_utils else ""))
config.environment["RLINALG_CACHE_DIR"] = ""
config.environment["PATH"] = os.pathsep.join(
    filter(None, [str(command.parent), llvm_tools, os.environ["PATH"]])
)
