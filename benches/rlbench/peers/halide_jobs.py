"""The jobs in Halide, scheduled by hand for constant sizes. Indices are in Halide's order, innermost first.

`exp` and `cos` are Halide's fast ones, which vectorize and pass the check.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from importlib.metadata import version
from operator import add

import halide as hl
import numpy as np

from ..workloads.base import MAX, SUM, Array, Reducer, Value
from ..workloads.jobs import layers, lookups, points
from ..workloads.jobs.base import Job
from ..workloads.programs import EPSILON
from . import Idiom, Setting
from .halide import MATH, fix_layout

VERSION = version("halide")
TARGET = hl.get_host_target().with_feature(hl.TargetFeature.NoAsserts)
LANES = TARGET.natural_vector_size(hl.Float(32))
STRIP = 2 * LANES
"""Six rows of this many sums fill the registers."""
x, y, z, n, xi, yi, strip, task = map(hl.Var, ["x", "y", "z", "n", "xi", "yi", "strip", "task"])
Term = Callable[..., Value]


def idioms(job: Job, inputs: list[Array], setting: Setting) -> Iterator[Idiom]:
    out = setting.new_output()
    # Halide takes neither of these types from NumPy.
    stand_ins = {"complex64": "float32", "uint64": "int64"}
    arrays = [a.view(stand_ins.get(a.dtype.name, a.dtype)) for a in [*inputs, np.atleast_1d(out)]]
    buffers = [hl.Buffer(array) for array in arrays]
    images = [hl.ImageParam(b.type(), b.dimensions(), f"input{k}") for k, b in enumerate(buffers[:-1])]
    result = pipeline(job, setting.threads, *images)
    for image, array in zip([*images, result.output_buffer()], arrays):
        fix_layout(image, array.shape)
    yield Idiom("by hand", partial(result.compile_to_callable(images, TARGET), *buffers), lambda _: out)


def pipeline(job: Job, threads: int, *inputs: Value) -> Value:
    match job:
        case points.Points():
            return over_points(job, threads, *job.sides(*inputs))
        case layers.LayerNorm() | layers.RmsNorm():
            return norm(job, threads, *inputs)
        case layers.RowArgmin():
            return row_argmin(job, threads, *inputs)
        case layers.SelfAttention():
            return attention(job, threads, *inputs)
        case layers.Covariance() | layers.ComplexMatmul():
            return complex_product(job, threads, *inputs)
        case lookups.Segments():
            return segments(job, threads, *inputs)
        case lookups.Grid():
            return over_grid(job, threads, *inputs)
    return one_sum(job, threads, *inputs)


def func(indices: Sequence[Value], value: Value) -> Value:
    f = hl.Func()
    f[list(indices)] = value
    return f


def spread(stage: Value, loop: Value, extent: float, threads: int) -> Value:
    """Makes few tasks of a loop, since each task takes a lock."""
    if threads > 1:
        stage.split(loop, task, loop, math.ceil(extent / (8 * threads)), hl.TailStrategy.GuardWithIf)
        stage.parallel(task)
    return stage


def summed(
    indices: Sequence[Value],
    extents: Sequence[int],
    term: Term,
    tile: tuple[int, int],
    finish: Term = lambda s: s,
) -> Value:
    """Sums a term of the reduced indices, for a tile of `x` and `y` that stays in registers."""
    domain = hl.RDom([(0, extent) for extent in extents])
    reduced = [domain[axis] for axis in range(len(extents))]
    value = term(*reduced)
    total = func(indices, hl.cast(value.type(), 0))
    total[list(indices)] += value
    result = func(indices, finish(total[list(indices)]))
    result.tile(x, y, xi, yi, *tile).vectorize(xi).unroll(yi)
    total.compute_at(result, x).vectorize(x).unroll(y)
    total.update().reorder(x, y, *reduced).vectorize(x).unroll(y)
    if extents[0] <= 16:
        total.update().unroll(reduced[0])
    return result


def down_columns(indices: Sequence[Value], extent: int, term: Term, reducer: Reducer = SUM) -> Value:
    """Reduces a term of one index, for each `x` of a strip."""
    r, f = hl.RDom([(0, extent)]), func(indices, hl.f32(reducer.identity))
    f[list(indices)] = getattr(MATH, reducer.pairwise)(f[list(indices)], term(r.x))
    f.vectorize(x).update().reorder(x, r.x).vectorize(x)
    return f


def over_points(
    job: points.Points, threads: int, targets: Value, sources: Value, carried: Value = None
) -> Value:
    """Each lane has a target. A strip of them meets every source."""
    columns, coordinates = func([x, y], targets[y, x]), range(job.width)
    local, lanes = [columns], STRIP
    if job.width <= 4:
        scores = func([x, y], -reduce(add, (square(columns[x, k] - sources[k, y]) for k in coordinates)))
    else:
        theirs = func([y], reduce(add, (square(sources[k, y]) for k in coordinates))).compute_root()
        ours = func([x], reduce(add, (square(columns[x, k]) for k in coordinates)))
        product = lambda k: columns[x, k] * sources[k, y]  # noqa: E731
        scores = summed([x, y], [job.width], product, (STRIP, 4), lambda s: 2 * s - theirs[y] - ours[x])
        local += [ours.vectorize(x), scores]
    over_sources = partial(down_columns, [x], job.sources)
    peak = over_sources(lambda j: scores[x, j] + carried[j] if job.op == "sinkhorn" else scores[x, j], MAX)
    match job:
        case points.GaussSum():
            local.append(total := over_sources(lambda j: hl.fast_exp(scores[x, j]) * carried[j]))
            result = func([x], total[x])
        case points.Sinkhorn():
            total = over_sources(lambda j: hl.fast_exp(scores[x, j] + carried[j] - peak[x]))
            local += [peak, total]
            result = func([x], hl.log(total[x]) + peak[x])
        case points.Nearest():
            # An integer's maximum is quicker than a chain of comparisons and selections.
            place = func([x], 0)
            r = hl.RDom([(0, job.sources)])
            place[x] = hl.max(place[x], hl.select(scores[x, r.x] == peak[x], r.x, 0))
            place.vectorize(x).update().reorder(x, r.x).vectorize(x)
            local += [peak, place]
            if job.width <= 4:
                local.append(scores.vectorize(x))
            result, lanes = func([x], hl.i64(place[x])), 2 * STRIP
        case points.Hausdorff():
            local.append(peak)
            result, lanes = func([x], peak[x]), 2 * STRIP
        case points.Gravity():
            r = hl.RDom([(0, job.sources)])
            softened = hl.f32(points.SOFTENING) - scores[x, r.x]
            rough = hl.fast_inverse_sqrt(softened)
            # The cube of the estimate, after a step of Newton's method.
            pull = carried[r.x] * rough * square(rough) * (2.5 - 1.5 * softened * square(rough))
            total = func([x], tuple(hl.f32(0) for _ in coordinates))
            total[x] = tuple(total[x][k] + pull * (sources[k, r.x] - columns[x, k]) for k in coordinates)
            total.vectorize(x).update().reorder(x, r.x).vectorize(x)
            local.append(total)
            result, lanes = func([y, x], hl.mux(y, [total[x][k] for k in coordinates])).unroll(y), LANES
        case points.Interpolation():
            is_mean = isinstance(job, points.Regression)
            weights = func([x, y], hl.fast_exp(scores[x, y] - peak[x]) if is_mean else 1 / (1 - scores[x, y]))
            mass = over_sources(lambda j: weights[x, j])
            total = summed(
                [x, y], [job.sources], lambda j: weights[x, j] * carried[y, j], (STRIP, min(6, job.channels))
            )
            local += [weights.vectorize(x), total, *[peak, mass] * is_mean]
            result = func([y, x], total[x, y] / mass[x] if is_mean else total[x, y])
    result.split(x, strip, xi, lanes).vectorize(xi)
    for stage in local:
        stage.compute_at(result, strip)
    spread(result, strip, job.targets / lanes, threads)
    if isinstance(job, points.Hausdorff):
        result.compute_root()
        return func([x], hl.sqrt(-hl.minimum(result[hl.RDom([(0, job.targets)]).x])))
    return result


def square(value: Value) -> Value:
    return value * value


def attention(job: layers.SelfAttention, threads: int, q: Value, k: Value, v: Value) -> Value:
    """Each lane has a query. The scores of a strip of them stay in the cache."""
    queries, tile = func([x, y, z], q[y, x, z] * hl.f32(job.scale)), (STRIP, 6)
    scores = summed([x, y, z], [job.width], lambda d: queries[x, d, z] * k[d, y, z], tile)
    peak = down_columns([x, z], job.tokens, lambda j: scores[x, j, z], MAX)
    powers = func([x, y, z], hl.fast_exp(scores[x, y, z] - peak[x, z])).vectorize(x)
    mass = down_columns([x, z], job.tokens, lambda j: powers[x, j, z])
    mixed = summed(
        [x, y, z], [job.tokens], lambda j: powers[x, j, z] * v[y, j, z], tile, lambda s: s / mass[x, z]
    )
    result = func([y, x, z], mixed[x, y, z]).split(x, strip, xi, STRIP).fuse(strip, z, strip)
    for stage in (queries, scores, peak, powers, mass, mixed):
        stage.compute_at(result, strip)
    return spread(result, strip, job.heads * job.tokens / STRIP, threads)


def norm(job: layers.Rows, threads: int, rows: Value, gain: Value, bias: Value = None) -> Value:
    result, lanes = hl.Func(), 4 * LANES

    def mean(term: Term) -> Value:
        whole, rest = divmod(job.columns, lanes)
        parts = down_columns([x, y], whole, lambda r: term(r * lanes + x))
        total = hl.sum(term(hl.RDom([(whole * lanes, rest)]).x)) if rest else 0
        r, folded = hl.RDom([(0, lanes)]), func([y], hl.f32(0))
        folded[y] += parts[r.x, y]
        folded.update().atomic().vectorize(r.x)
        average = func([y], (folded[y] + total) / job.columns)
        for stage in (parts, folded, average):
            stage.compute_at(result, y)
        return average[y]

    centre = 0 if bias is None else mean(lambda j: rows[j, y])
    scale = func([y], 1 / hl.sqrt(mean(lambda j: square(rows[j, y] - centre)) + hl.f32(EPSILON)))
    result[x, y] = (rows[x, y] - centre) * scale[y] * gain[x] + (0 if bias is None else bias[x])
    scale.compute_at(result, y)
    return spread(result.vectorize(x, STRIP), y, job.rows, threads)


def row_argmin(job: layers.Rows, threads: int, rows: Value) -> Value:
    lanes = 4 * LANES
    r, lane = hl.RDom([(0, math.ceil(job.columns / lanes))]), hl.RDom([(0, lanes)])
    at = hl.min(r.x * lanes, job.columns - lanes) + x
    best = func([x, y], (hl.f32(math.inf), hl.i32(0)))
    best[x, y] = hl.min(best[x, y][0], rows[at, y]), hl.select(rows[at, y] < best[x, y][0], at, best[x, y][1])
    winner = hl.clamp(hl.argmin(best[lane.x, y][0])[0], 0, lanes - 1)
    result = func([y], hl.i64(best[winner, y][1]))
    best.compute_at(result, y).vectorize(x).update().reorder(x, r.x).vectorize(x)
    return spread(result, y, job.rows, threads)


def complex_product(
    job: layers.Covariance | layers.ComplexMatmul, threads: int, a: Value, b: Value = None
) -> Value:
    """A real product, with each number of the right side as a matrix of two by two."""
    part, is_crossed = (x + y) % 2, x % 2 != y % 2
    if isinstance(job, layers.Covariance):
        value = a[y // 2 * 2 + part, x // 2, z]
        right = func([x, y, z], hl.select(is_crossed & (x % 2 == 1), -value, value))
        result = summed([x, y, z], [2 * job.samples], lambda k: a[k, y, z] * right[x, k, z], (STRIP, 4))
        right.compute_at(result, z)
        spread(result, z, job.batch, threads)
    else:
        value = b[x // 2 * 2 + part, y // 2]
        right = func([x, y], hl.select(is_crossed & (x % 2 == 0), -value, value))
        sums = summed([x, y], [2 * job.k], lambda k: a[k, y] * right[x, k], (STRIP, 6))
        result = func([x, y], sums[x, y]).split(x, strip, xi, STRIP).reorder(xi, y, strip).vectorize(xi)
        for stage in (right, sums):
            stage.compute_at(result, strip)
        spread(result, strip, 2 * job.n / STRIP, threads)
    right.align_bounds(x, 2).align_bounds(y, 2).tile(x, y, xi, yi, 2, 2).unroll(xi).unroll(yi).vectorize(x, 4)
    return result


def place(index: Value, size: int) -> Value:
    return hl.unsafe_promise_clamped(hl.i32(index), 0, size - 1)


def one_sum(job: Job, threads: int, a: Value, b: Value, c: Value = None) -> Value:
    match job:
        case layers.CosFeatures():
            result = summed([x, y], [job.k], lambda k: a[k, y] * b[x, k], (STRIP, 2), hl.fast_cos)
            return spread(result, y, job.m / 2, threads)
        case layers.Hamming():
            words = func([x, y], b[y, x]).compute_root()
            result = summed([x, y], [job.k], lambda k: hl.popcount(a[k, y] ^ words[x, k]), (LANES, 2), hl.i32)
            return spread(result, y, job.m / 2, threads)
        case layers.L1Conv():
            term = lambda k, j, i: hl.abs(a[k, y + j, z + i, n] - b[x, k, j, i])  # noqa: E731
            result = summed([x, y, z, n], [job.channels, 3, 3], term, (min(STRIP, job.filters), 4))
            return spread(result.fuse(z, n, z), z, job.batch * job.size, threads)
        case lookups.EmbeddingBag():
            tile = min(job.width, 8 * LANES), 1
            result = summed([x, y], [job.length], lambda k: a[x, place(b[k, y], job.rows)], tile)
            return spread(result, y, job.bags, threads)
        case lookups.EllMatvec():
            terms = (a[k, y] * c[place(b[k, y], job.rows)] for k in range(job.length))
            return spread(func([y], reduce(add, terms)), y, job.rows, threads)
    raise NotImplementedError(job.name)


def segments(job: lookups.Segments, threads: int, rows: Value, labels: Value) -> Value:
    """Each thread `z` reduces a share of the rows."""
    fold, share = getattr(MATH, job.reducer.pairwise), math.ceil(job.rows / threads)
    r, parts = hl.RDom([(0, share)]), func([x, y, z], hl.f32(job.reducer.identity))
    r.where(z * share + r.x < job.rows)
    row = place(z * share + r.x, job.rows)
    at = [x, place(labels[row], job.groups), z]
    parts[at] = fold(parts[at], rows[x, row])
    parts.compute_root().update().reorder(x, r.x, z).vectorize(x, job.width)
    spread(parts.update(), z, threads, threads)
    return func([x, y], reduce(fold, (parts[x, y, t] for t in range(threads))))


def over_grid(job: lookups.Grid, threads: int, image: Value, *others: Value) -> Value:
    edges = hl.BoundaryConditions.repeat_edge(image)
    match job:
        case lookups.Heat():
            u = hl.BoundaryConditions.repeat_image(image)
            around = u[x - 1, y] + u[x + 1, y] + u[x, y - 1] + u[x, y + 1]
            value = hl.f32(1 - 4 * lookups.DIFFUSION) * u[x, y] + hl.f32(lookups.DIFFUSION) * around
        case lookups.Blur():
            value = reduce(add, (edges[x + j - 2, y + i - 2] * others[0][j, i] for i, j in np.ndindex(5, 5)))
        case _:
            down, across = (places[x, y] for places in others)
            i, j = hl.i32(hl.floor(down)), hl.i32(hl.floor(across))
            above, below = (hl.lerp(edges[j, i + k], edges[j + 1, i + k], across - j) for k in (0, 1))
            value = hl.lerp(above, below, down - i)
    return spread(func([x, y], value).vectorize(x, STRIP), y, job.height, threads)
