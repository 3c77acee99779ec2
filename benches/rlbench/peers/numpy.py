"""NumPy on OpenBLAS, writing into an existing output where it can."""

from collections.abc import Iterator

import numpy as np

from ..workloads.base import Array, Workload
from ..workloads.products import Contraction, DenseLayer, Transpose
from . import Idiom, Setting

VERSION = np.__version__


def idioms(workload: Workload, inputs: list[Array], setting: Setting) -> Iterator[Idiom]:
    out = setting.new_output()

    def dense_layer() -> Array:
        np.add(np.matmul(inputs[0], inputs[1], out=out), inputs[2], out=out)
        np.maximum(out, 0, out=out)
        return out

    def materialized() -> Array:
        return np.ascontiguousarray(workload.compute(np, *inputs))

    match workload:
        case Contraction(is_integer=True):
            # BLAS has no integer product. In f64 it is exact, and far faster than NumPy's own loops.
            yield Idiom("f64", lambda: workload.compute(np, *(x.astype(float) for x in inputs)).astype("i4"))
        case Contraction(is_matmul=True):
            yield Idiom("matmul", lambda: np.matmul(inputs[0], inputs[1], out=out))
        case Contraction(subscripts="mk,nk->mn"):
            yield Idiom("matmul", lambda: np.matmul(inputs[0], inputs[1].T, out=out))
        case Contraction():
            yield Idiom("einsum", materialized)
        case DenseLayer():
            yield Idiom("matmul in place", dense_layer)
        case Transpose():
            source = inputs[0].transpose(workload.permutation)
            yield Idiom("copyto", lambda: np.copyto(out, source), lambda _: out)
        case _:
            yield Idiom("array notation", materialized)
