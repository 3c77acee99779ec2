"""The jobs as loops under Numba with `fastmath`. Sizes are constants, and a change of layout is timed too."""

import math
from collections.abc import Iterator
from functools import partial

import numba
import numpy as np
from numba import prange
from numba.extending import intrinsic

from ..workloads.base import MAX, Array, Value
from ..workloads.jobs import layers, lookups, points
from ..workloads.jobs.base import Job
from ..workloads.programs import EPSILON
from . import Idiom, Setting
from .numba import Kernel

VERSION = numba.__version__
f32 = np.float32
# `fastmath` assumes that no value is infinite.
LARGEST = np.finfo(f32).max
EXP_SERIES = tuple(f32(1 / math.factorial(n)) for n in range(6, -1, -1))
jit: Value = partial(numba.njit, fastmath=True, error_model="numpy")


def idioms(job: Job, inputs: list[Array], setting: Setting) -> Iterator[Idiom]:
    if kernel := loops(job, setting.threads):
        out = setting.new_output()
        compiled = jit(kernel, parallel=setting.threads > 1, cache=True)
        yield Idiom("loops", partial(compiled, *inputs, np.atleast_1d(out)), lambda _: out)


def loops(job: Job, threads: int) -> Kernel | None:
    """Attention and a complex product are left out: Numba would call BLAS, as NumPy does."""
    match job:
        case points.GaussSum():
            return gauss_sum(job.targets, job.sources, job.width)
        case points.Gravity(width=3):
            return gravity(job.targets)
        case points.Points():
            return by_rows_of_distances(job)
        case layers.LayerNorm():
            return layer_norm(job.rows, job.columns)
        case layers.RmsNorm():
            return rms_norm(job.rows, job.columns)
        case layers.RowArgmin():
            return row_argmin(job.rows, job.columns)
        case layers.CosFeatures():
            return cos_features(job.m, job.k, job.n)
        case layers.Hamming():
            return hamming(job.m, job.k, job.n)
        case layers.Covariance():
            return covariance(job.batch, job.sensors, job.samples)
        case layers.L1Conv():
            return l1_conv(job.batch, job.size, job.channels, job.filters)
        case lookups.EmbeddingBag():
            return embedding_bag(job.bags, job.length, job.width)
        case lookups.EllMatvec():
            return ell_matvec(job.rows, job.length)
        case lookups.Segments():
            return segments(job.rows, job.width, job.groups, job.reducer == MAX, threads)
        case lookups.Grid():
            return {"heat": heat, "blur": blur, "warp": warp}[job.op](job.height, job.width)
    return None


def inlined(function: Value) -> Value:
    return jit(function, forceinline=True)


@inlined
def exp(x: Value) -> Value:
    """For arguments up to zero. Numba calls the C library's `exp` for one element at a time."""
    x = x if x > f32(-87) else f32(-87)
    n = np.rint(x * f32(1 / math.log(2)))
    rest, total = x - n * f32(math.log(2)), f32(0)
    for coefficient in EXP_SERIES:
        total = total * rest + coefficient
    return total * np.int32((np.int32(n) + 127) << 23).view(f32)


def ctpop(_: Value, word: Value) -> Value:
    return word(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


popcount = intrinsic(ctpop)


@inlined
def squared_distance(x: Array, i: int, columns: Array, j: int, width: int) -> Value:
    total = f32(0)
    for k in range(width):
        total += (x[i, k] - columns[k, j]) ** 2
    return total


@inlined
def ordered(x: Value) -> Value:
    """An integer that is ordered as the float is. Numba vectorizes a least integer, and no least float."""
    bits = f32(x).view(np.int32)
    return np.int32(bits ^ (bits >> 31 & 0x7FFFFFFF))


@inlined
def argmin(row: Array, length: int) -> Value:
    least, place = ordered(LARGEST), np.int32(length)
    for j in range(length):
        least = min(least, ordered(row[j]))
    for j in range(length):
        place = min(place, np.int32(j if ordered(row[j]) == least else length))
    return place


def gauss_sum(targets: int, sources: int, width: int) -> Kernel:
    def kernel(x: Array, y: Array, weights: Array, out: Array) -> None:
        columns = np.ascontiguousarray(y.T)
        for i in prange(targets):
            total = f32(0)
            for j in range(sources):
                total += exp(-squared_distance(x, i, columns, j, width)) * weights[j]
            out[i] = total

    return kernel


def gravity(bodies: int) -> Kernel:
    def kernel(x: Array, masses: Array, out: Array) -> None:
        columns = np.ascontiguousarray(x.T)
        for i in prange(bodies):
            a = b = c = f32(0)
            for j in range(bodies):
                u, v, w = columns[0, j] - x[i, 0], columns[1, j] - x[i, 1], columns[2, j] - x[i, 2]
                square = u * u + v * v + w * w + f32(points.SOFTENING)
                pull = masses[j] / (square * np.sqrt(square))
                a, b, c = a + pull * u, b + pull * v, c + pull * w
            out[i, 0], out[i, 1], out[i, 2] = a, b, c

    return kernel


@inlined
def fill_distances(row: Array, x: Array, i: int, columns: Array, sources: int, width: int) -> None:
    for j in range(sources):
        row[j] = squared_distance(x, i, columns, j, width)


def by_rows_of_distances(job: points.Points) -> Kernel | None:
    """The distances from one target are stored, and then read in passes that each vectorize."""
    targets, sources, width, block = job.targets, job.sources, job.width, 64
    blocks, is_cauchy = math.ceil(targets / block), isinstance(job, points.CauchySum)

    def nearest(x: Array, y: Array, out: Array) -> None:
        columns = np.ascontiguousarray(y.T)
        for b in prange(blocks):
            row = np.empty(sources, f32)
            for i in range(b * block, min(b * block + block, targets)):
                fill_distances(row, x, i, columns, sources, width)
                out[i] = argmin(row, sources)

    def hausdorff(x: Array, y: Array, out: Array) -> None:
        columns, least = np.ascontiguousarray(y.T), np.empty(targets, np.int32)
        for i in prange(targets):
            bits = ordered(LARGEST)
            for j in range(sources):
                bits = min(bits, f32(squared_distance(x, i, columns, j, width)).view(np.int32))
            least[i] = bits
        out[0] = np.sqrt(least.view(f32).max())

    def sinkhorn(x: Array, y: Array, potential: Array, out: Array) -> None:
        columns = np.ascontiguousarray(y.T)
        for i in prange(targets):
            row, total = np.empty(sources, f32), f32(0)
            for j in range(sources):
                row[j] = squared_distance(x, i, columns, j, width) - potential[j]
            least = row[argmin(row, sources)]
            for j in range(sources):
                total += exp(least - row[j])
            out[i] = np.log(total) - least

    def interpolate(x: Array, y: Array, vectors: Array, out: Array) -> None:
        columns, channels = np.ascontiguousarray(y.T), np.ascontiguousarray(vectors.T)
        for i in prange(targets):
            row, mass = np.empty(sources, f32), f32(0)
            fill_distances(row, x, i, columns, sources, width)
            least = f32(0) if is_cauchy else row[argmin(row, sources)]
            for j in range(sources):
                row[j] = f32(1) / (f32(1) + row[j]) if is_cauchy else exp(least - row[j])
                mass += row[j]
            for c in range(len(channels)):
                total = f32(0)
                for j in range(sources):
                    total += row[j] * channels[c, j]
                out[i, c] = total if is_cauchy else total / mass

    kernels: dict[str, Kernel] = {"nearest": nearest, "hausdorff": hausdorff, "sinkhorn": sinkhorn}
    return interpolate if isinstance(job, points.Interpolation) else kernels.get(job.op)


@inlined
def inverse_spread(row: Array, centre: Value, columns: int) -> Value:
    squares = f32(0)
    for j in range(columns):
        squares += (row[j] - centre) ** 2
    return f32(1) / np.sqrt(squares / f32(columns) + f32(EPSILON))


def layer_norm(rows: int, columns: int) -> Kernel:
    def kernel(x: Array, gain: Array, bias: Array, out: Array) -> None:
        for i in prange(rows):
            total = f32(0)
            for j in range(columns):
                total += x[i, j]
            mean = total / f32(columns)
            scale = inverse_spread(x[i], mean, columns)
            for j in range(columns):
                out[i, j] = (x[i, j] - mean) * scale * gain[j] + bias[j]

    return kernel


def rms_norm(rows: int, columns: int) -> Kernel:
    def kernel(x: Array, gain: Array, out: Array) -> None:
        for i in prange(rows):
            scale = inverse_spread(x[i], f32(0), columns)
            for j in range(columns):
                out[i, j] = x[i, j] * scale * gain[j]

    return kernel


def row_argmin(rows: int, columns: int) -> Kernel:
    def kernel(x: Array, out: Array) -> None:
        for i in prange(rows):
            out[i] = argmin(x[i], columns)

    return kernel


def cos_features(m: int, k: int, n: int) -> Kernel:
    def kernel(x: Array, w: Array, out: Array) -> None:
        for i in prange(m):
            for j in range(n):
                total = f32(0)
                for p in range(k):
                    total += x[i, p] * w[p, j]
                out[i, j] = np.cos(total)

    return kernel


def hamming(m: int, k: int, n: int) -> Kernel:
    def kernel(a: Array, b: Array, out: Array) -> None:
        words = np.ascontiguousarray(b.T)
        for i in prange(m):
            for j in range(n):
                total = np.uint64(0)
                for p in range(k):
                    total += popcount(a[i, p] ^ words[p, j])
                out[i, j] = total

    return kernel


def covariance(batch: int, sensors: int, samples: int) -> Kernel:
    """Splits the real parts from the imaginary ones, and computes half of each matrix."""

    def kernel(x: Array, out: Array) -> None:
        for b in prange(batch):
            re, im = np.empty((sensors, samples), f32), np.empty((sensors, samples), f32)
            for i in range(sensors):
                for t in range(samples):
                    re[i, t], im[i, t] = x[b, i, t].real, x[b, i, t].imag
                for j in range(i + 1):
                    real = imag = f32(0)
                    for t in range(samples):
                        real += re[i, t] * re[j, t] + im[i, t] * im[j, t]
                        imag += im[i, t] * re[j, t] - re[i, t] * im[j, t]
                    out[b, i, j], out[b, j, i] = complex(real, imag), complex(real, -imag)

    return kernel


def l1_conv(batch: int, size: int, channels: int, filters: int) -> Kernel:
    """The three taps of a row lie side by side, so they are one run."""
    run = 3 * channels

    def kernel(x: Array, weights: Array, out: Array) -> None:
        lines = x.reshape(batch, size + 2, -1)
        bank = np.ascontiguousarray(weights.reshape(-1, filters).T)
        for line in prange(batch * size):
            n, h, patch = line // size, line % size, np.empty(3 * run, f32)
            for v in range(size):
                for i in range(3):
                    for c in range(run):
                        patch[i * run + c] = lines[n, h + i, v * channels + c]
                for f in range(filters):
                    total = f32(0)
                    for c in range(3 * run):
                        total += abs(patch[c] - bank[f, c])
                    out[n, h, v, f] = total

    return kernel


def embedding_bag(bags: int, length: int, width: int) -> Kernel:
    def kernel(table: Array, indices: Array, out: Array) -> None:
        for b in prange(bags):
            out[b] = 0
            for n in range(length):
                row = np.uint64(indices[b, n])
                for k in range(width):
                    out[b, k] += table[row, k]

    return kernel


def ell_matvec(rows: int, length: int) -> Kernel:
    def kernel(values: Array, columns: Array, x: Array, out: Array) -> None:
        for i in prange(rows):
            total = f32(0)
            for n in range(length):
                # An unsigned index is not tested for being negative.
                total += values[i, n] * x[np.uint32(columns[i, n])]
            out[i] = total

    return kernel


def segments(rows: int, width: int, groups: int, is_max: bool, threads: int) -> Kernel:
    def kernel(x: Array, labels: Array, out: Array) -> None:
        parts = np.empty((threads, groups, width), f32)
        for t in prange(threads):
            parts[t] = -LARGEST if is_max else 0
            for i in range(rows * t // threads, rows * (t + 1) // threads):
                into, row = parts[t, np.uint64(labels[i])], x[i]
                for k in range(width):
                    into[k] = (row[k] if row[k] > into[k] else into[k]) if is_max else into[k] + row[k]
        for g in range(groups):
            for k in range(width):
                total = parts[0, g, k]
                for t in range(1, threads):
                    total = max(total, parts[t, g, k]) if is_max else total + parts[t, g, k]
                out[g, k] = total

    return kernel


def heat(height: int, width: int) -> Kernel:
    rate, kept = f32(lookups.DIFFUSION), f32(1 - 4 * lookups.DIFFUSION)

    def kernel(u: Array, out: Array) -> None:
        for h in prange(height):
            above, row, below = u[(h + height - 1) % height], u[h], u[(h + 1) % height]
            for v in range(1, width - 1):
                out[h, v] = kept * row[v] + rate * (above[v] + below[v] + row[v - 1] + row[v + 1])
            for v in (0, width - 1):
                out[h, v] = kept * row[v] + rate * (above[v] + below[v] + row[v - 1] + row[(v + 1) % width])

    return kernel


@inlined
def clamped(index: int, size: int) -> Value:
    return np.uint32(min(max(index, 0), size - 1))


def blur(height: int, width: int) -> Kernel:
    def kernel(x: Array, weights: Array, out: Array) -> None:
        for h in prange(height):
            top = np.int64(h) - 2
            for v in range(width - 4):
                total = f32(0)
                for i in range(5):
                    for j in range(5):
                        total += x[clamped(top + i, height), v + j] * weights[i, j]
                out[h, v + 2] = total
            for v in (0, 1, width - 2, width - 1):
                total = f32(0)
                for i in range(5):
                    for j in range(5):
                        total += x[clamped(top + i, height), clamped(v + j - 2, width)] * weights[i, j]
                out[h, v] = total

    return kernel


def warp(height: int, width: int) -> Kernel:
    def kernel(image: Array, y: Array, x: Array, out: Array) -> None:
        for h in prange(height):
            for v in range(width):
                top, left = np.floor(y[h, v]), np.floor(x[h, v])
                i, k = clamped(int(top), height), clamped(int(top) + 1, height)
                a, b = clamped(int(left), width), clamped(int(left) + 1, width)
                above = image[i, a] + (image[i, b] - image[i, a]) * (x[h, v] - left)
                below = image[k, a] + (image[k, b] - image[k, a]) * (x[h, v] - left)
                out[h, v] = above + (below - above) * (y[h, v] - top)

    return kernel
