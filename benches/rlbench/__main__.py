"""The benchmark's command line."""

import argparse
from pathlib import Path

from .workloads.suites import suite

parser = argparse.ArgumentParser()
parser.add_argument("command", choices=["write"])
parser.add_argument("folder", type=Path)
parser.add_argument("--suite", default="table")
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()
args.folder.mkdir(parents=True, exist_ok=True)
for workload in suite(args.suite, args.seed):
    (args.folder / f"{workload.name}.mlir").write_text(workload.mlir())
    (args.folder / f"{workload.name}.dynamic.mlir").write_text(workload.mlir(dynamic=True))
