"""Our side of the jobs: one plain call of one op, in a process like a peer's."""

import ast
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import rlinalg

from ..workloads.base import Array, Value
from ..workloads.jobs.base import Job
from . import Idiom, Setting

VERSION = rlinalg.__version__
OPS = Path(__file__).parents[2] / "job_ops.py"


def idioms(job: Job, inputs: list[Array], setting: Setting) -> Iterator[Idiom]:
    yield Idiom(job.op, partial(defined(job.op), *inputs, threads=setting.threads, **job.keywords))


def defined(name: str) -> Value:
    """Runs the file without its other ops, so that one which does not load fails only its own job."""

    def is_other_op(node: ast.stmt) -> bool:
        return isinstance(node, ast.FunctionDef) and bool(node.decorator_list) and node.name != name

    module = ast.parse(OPS.read_text())
    module.body = [node for node in module.body if not is_other_op(node)]
    names: dict[str, Value] = {"__name__": OPS.stem}
    exec(compile(module, OPS, "exec"), names)
    return names[name]
