"""Loops under Numba with `fastmath`: sizes are constants."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numba
import numpy as np
from numba import prange

from ..workloads.base import MAX, MIN, Array, Reducer, Value, Workload
from ..workloads.custom import Filter, KernelSum, Pairwise, Term
from ..workloads.products import Contraction, Transpose
from ..workloads.programs import EPSILON, Norm
from ..workloads.windows import Depthwise, Pool
from . import Idiom, Setting

VERSION = numba.__version__
Kernel = Callable[..., None]
"""Takes the inputs, then the output."""


def idioms(workload: Workload, inputs: list[Array], setting: Setting) -> Iterator[Idiom]:
    out = setting.new_output()
    if isinstance(workload, Pool):
        inputs = [*inputs, np.empty((0, 0, 0), np.float32)]
    if kernel := loops(workload):
        compiled = numba.njit(kernel, fastmath=True, parallel=setting.threads > 1, error_model="numpy")
        yield Idiom("loops", partial(compiled, *inputs, out), lambda _: out)


def loops(w: Workload) -> Kernel | None:
    match w:
        case Pairwise():
            return distances(w) if w.by_rows else semiring(w)
        case KernelSum():
            return kernel_sum(w)
        case Filter():
            return image_filter(w)
        case Contraction(subscripts="bmk,bkn->bmn"):
            return batch_matmul(*w.sizes)
        case Depthwise() | Pool():
            return window_nchw(w) if w.nchw else window_nhwc(w)
        case Transpose(permutation=(1, 0)):
            return transpose(*w.shape)
        case Norm():
            return norm(w)
    return None


def inlined(function: Term) -> Term:
    compiled: Term = numba.njit(function, fastmath=True, inline="always")
    return compiled


def folding(reducer: Reducer) -> tuple[Value, Term]:
    """The identity and the step. `fastmath` assumes that no value is infinite."""
    start = np.nan_to_num(np.float32(reducer.identity))
    steps: dict[Reducer, Term] = {MAX: lambda a, b: b if b > a else a, MIN: lambda a, b: b if b < a else a}
    return start, inlined(steps.get(reducer, lambda a, b: a + b))


def semiring(w: Pairwise) -> Kernel:
    """Numba vectorizes a min or max only across outputs, and only with several steps between stores."""
    (start, fold), term, m, k, n = folding(w.reducer), inlined(w.term(np)), w.m, w.k, w.n

    def kernel(a: Array, b: Array, out: Array) -> None:
        for i in prange(m):
            out[i] = start
            for first in range(0, k, 4):
                for j in range(n):
                    total = out[i, j]
                    for step in range(4):
                        p = min(first + step, k - 1)
                        total = fold(total, term(a[i, p], b[p, j]))
                    out[i, j] = total

    return kernel


def distances(w: Pairwise) -> Kernel:
    (start, fold), term, m, k, n = folding(w.reducer), inlined(w.term(np)), w.m, w.k, w.n

    def kernel(a: Array, b: Array, out: Array) -> None:
        for i in prange(m):
            for j in range(n):
                total = start
                for p in range(k):
                    total = fold(total, term(a[i, p], b[j, p]))
                out[i, j] = total

    return kernel


def kernel_sum(w: KernelSum) -> Kernel:
    term, targets, sources = inlined(w.term(np)), w.targets, w.sources

    def kernel(x: Array, y: Array, weights: Array, out: Array) -> None:
        for i in prange(targets):
            total = np.float32(0)
            for j in range(sources):
                total += term(x[i], y[j]) * weights[j]
            out[i] = total

    return kernel


def image_filter(w: Filter) -> Kernel:
    (start, fold), term, size, taps = folding(w.reducer), inlined(w.term(np)), w.size, w.taps

    def kernel(x: Array, window: Array, out: Array) -> None:
        for h in prange(size):
            for v in range(size):
                total = start
                for i in range(taps):
                    for j in range(taps):
                        total = fold(total, term(x[h + i, v + j], window[i, j]))
                out[h, v] = total

    return kernel


def batch_matmul(batch: int, m: int, k: int, n: int) -> Kernel:
    def kernel(a: Array, b: Array, out: Array) -> None:
        for s in prange(batch):
            for i in range(m):
                for j in range(n):
                    total = np.float32(0)
                    for p in range(k):
                        total += a[s, i, p] * b[s, p, j]
                    out[s, i, j] = total

    return kernel


def window_nhwc(w: Depthwise | Pool) -> Kernel:
    (start, fold), weighted = folding(w.reducer), isinstance(w, Depthwise)
    size, channels, taps, stride, dilation = w.size, w.channels, w.taps, w.stride, w.dilation

    def kernel(x: Array, weights: Array, out: Array) -> None:
        for h in prange(size):
            for v in range(size):
                for c in range(channels):
                    total = start
                    for i in range(taps):
                        for j in range(taps):
                            value = x[0, h * stride + i * dilation, v * stride + j * dilation, c]
                            total = fold(total, value * weights[i, j, c] if weighted else value)
                    out[0, h, v, c] = total

    return kernel


def window_nchw(w: Depthwise | Pool) -> Kernel:
    (start, fold), weighted = folding(w.reducer), isinstance(w, Depthwise)
    size, channels, taps, stride, dilation = w.size, w.channels, w.taps, w.stride, w.dilation

    def kernel(x: Array, weights: Array, out: Array) -> None:
        for c in prange(channels):
            for h in range(size):
                for v in range(size):
                    total = start
                    for i in range(taps):
                        for j in range(taps):
                            value = x[0, c, h * stride + i * dilation, v * stride + j * dilation]
                            total = fold(total, value * weights[c, i, j] if weighted else value)
                    out[0, c, h, v] = total

    return kernel


def transpose(rows: int, columns: int) -> Kernel:
    block = 8

    def kernel(x: Array, out: Array) -> None:
        for band in prange(math.ceil(columns / block)):
            for top in range(0, rows, block):
                for j in range(band * block, min(band * block + block, columns)):
                    for i in range(top, min(top + block, rows)):
                        out[j, i] = x[i, j]

    return kernel


def norm(w: Norm) -> Kernel:
    rows, columns, centred = w.rows, w.columns, w.centred

    def kernel(x: Array, gain: Array, out: Array) -> None:
        for i in prange(rows):
            total = squares = np.float32(0)
            if centred:
                for j in range(columns):
                    total += x[i, j]
            mean = total / np.float32(columns)
            for j in range(columns):
                squares += (x[i, j] - mean) * (x[i, j] - mean)
            scale = np.float32(1 / math.sqrt(squares / columns + EPSILON))
            for j in range(columns):
                out[i, j] = (x[i, j] - mean) * scale * gain[j]

    return kernel
