"""Halide with the Adams2019 autoscheduler, for constant sizes and strides."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import halide as hl

from ..workloads.base import MAX, SUM, Array, Reducer, Value, Workload
from ..workloads.custom import Filter, KernelSum, Pairwise
from ..workloads.products import Contraction, DenseLayer, Reduction, Transpose
from ..workloads.programs import EPSILON, Attention, Norm, Separable, Softmax
from ..workloads.windows import Conv, Depthwise, Pool, Window
from . import Idiom, Setting

VERSION = version("halide")
MATH = SimpleNamespace(
    abs=hl.abs, exp=hl.exp, tanh=hl.tanh, minimum=hl.min, maximum=hl.max, add=lambda a, b: a + b
)
TYPES = {"float32": hl.Float(32), "float64": hl.Float(64), "int8": hl.Int(8), "int16": hl.Int(16)}
hl.load_plugin(str(next(Path(hl.install_dir()).glob("lib*/libautoschedule_adams2019.so"))))


class Stage:
    """A `Func` or an input, called with its indices in NumPy's order."""

    def __init__(self, source: Value) -> None:
        self.source = source

    def __call__(self, *indices: Value) -> Value:
        return hl.cast(self.source.type(), self.source[indices[::-1]])


def pure(rank: int, value: Callable[..., Value]) -> Stage:
    f, indices = hl.Func(), [hl.Var() for _ in range(rank)]
    f[indices[::-1]] = value(*indices)
    return Stage(f)


def fold(rank: int, extents: Sequence[int], term: Callable[..., Value], reducer: Reducer = SUM) -> Stage:
    """`term` takes the output's indices, then the reduced ones."""
    f, indices = hl.Func(), [hl.Var() for _ in range(rank)]
    domain = hl.RDom([(0, n) for n in reversed(extents)])
    value = term(*indices, *(domain[axis] for axis in reversed(range(len(extents)))))
    f[indices[::-1]] = hl.cast(value.type(), reducer.identity)
    f[indices[::-1]] = getattr(MATH, reducer.pairwise)(Stage(f)(*indices), value)
    return Stage(f)


def contraction(w: Contraction, a: Stage, b: Stage) -> Stage:
    left, right, output = w.terms
    reduced = [letter for letter in w.extents if letter not in output]

    def term(*indices: Value) -> Value:
        at = dict(zip([*output, *reduced], indices))
        x, y = a(*map(at.get, left)), b(*map(at.get, right))
        return hl.i32(x) * hl.i32(y) if w.is_integer else x * y

    return fold(len(output), [w.extents[letter] for letter in reduced], term)


def window(w: Window, x: Stage, weights: Stage | None = None) -> Stage:
    def term(*indices: Value) -> Value:
        n, h, v, c = (indices[axis] for axis in ((0, 2, 3, 1) if w.nchw else range(4)))
        i, j, *source = indices[4:]
        at = w.laid_out(n, h * w.stride + i * w.dilation, v * w.stride + j * w.dilation, (*source, c)[0])
        if weights is None:
            return x(*at)
        return x(*at) * (weights(c, *source, i, j) if w.nchw else weights(i, j, *source, c))

    extents = [w.taps, w.taps, *([w.channels] if isinstance(w, Conv) else [])]
    return fold(4, extents, term, w.reducer if isinstance(w, Pool) else SUM)


def softmax(rank: int, length: int, x: Stage) -> Stage:
    peak = fold(rank - 1, [length], x, MAX)
    powers = pure(rank, lambda *i: hl.exp(x(*i) - peak(*i[:-1])))
    total = fold(rank - 1, [length], powers)
    return pure(rank, lambda *i: powers(*i) / total(*i[:-1]))


def norm(w: Norm, x: Stage, gain: Stage) -> Stage:
    total = fold(1, [w.columns], x)
    y = pure(2, lambda i, j: x(i, j) - total(i) / w.columns) if w.centred else x
    squares = fold(1, [w.columns], lambda i, j: y(i, j) * y(i, j))
    scale = pure(1, lambda i: 1 / hl.sqrt(squares(i) / w.columns + hl.f32(EPSILON)))
    return pure(2, lambda i, j: y(i, j) * scale(i) * gain(j))


def attention(w: Attention, q: Stage, k: Stage, v: Stage) -> Stage:
    scores = fold(3, [w.width], lambda h, i, j, d: q(h, i, d) * k(h, j, d))
    weights = softmax(3, w.tokens, pure(3, lambda *i: scores(*i) * hl.f32(w.scale)))
    return fold(3, [w.tokens], lambda h, i, d, j: weights(h, i, j) * v(h, j, d))


def separable(w: Separable, x: Stage, taps: Stage, mix: Stage) -> Stage:
    bounds = [(0, n) for n in (w.channels, w.size, w.size, 1)]
    outside = Stage(hl.BoundaryConditions.constant_exterior(pure(4, x).source, 0, bounds))
    y = window(w.depthwise, pure(4, lambda n, h, v, c: outside(n, h - 1, v - 1, c)), taps)
    return window(w.pointwise, pure(4, lambda *i: hl.max(y(*i), 0)), mix)


def algorithm(w: Workload, x: list[Stage]) -> Stage:
    a, b, c = (*x, *x, *x)[:3]
    match w:
        case Contraction():
            return contraction(w, a, b)
        case DenseLayer():
            product = fold(2, [w.k], lambda i, j, k: a(i, k) * b(k, j))
            return pure(2, lambda i, j: hl.max(product(i, j) + c(j), 0))
        case Transpose():
            return pure(len(w.shape), lambda *i: a(*(index for _, index in sorted(zip(w.permutation, i)))))
        case Reduction():
            return fold(1, [w.shape[w.axis]], lambda i, r: a(i, r) if w.axis else a(r, i), w.reducer)
        case Conv() | Depthwise() | Pool():
            return window(w, *x)
        case Pairwise():
            term = w.term(MATH)
            return fold(2, [w.k], lambda i, j, k: term(a(i, k), b(j, k) if w.by_rows else b(k, j)), w.reducer)
        case KernelSum():
            return fold(1, [w.sources], lambda i, j: w.term(MATH)(a(i), b(j)) * c(j))
        case Filter():
            return fold(2, [w.taps] * 2, lambda h, v, i, j: w.term(MATH)(a(h + i, v + j), b(i, j)), w.reducer)
        case Softmax():
            return softmax(2, w.columns, a)
        case Norm():
            return norm(w, a, b)
        case Attention():
            return attention(w, a, b, c)
        case Separable():
            return separable(w, a, b, c)
    raise NotImplementedError(w.name)


def fix_layout(image: Value, shape: Sequence[int]) -> None:
    image.set_host_alignment(64)
    for axis, n in enumerate(reversed(shape)):
        stride = math.prod(shape[len(shape) - axis :])
        image.dim(axis).set_bounds(0, n).set_stride(stride).set_estimate(0, n)


def idioms(workload: Workload, inputs: list[Array], setting: Setting) -> Iterator[Idiom]:
    out, target = setting.new_output(), hl.get_host_target().with_feature(hl.TargetFeature.NoAsserts)
    images = [hl.ImageParam(TYPES[x.dtype.name], x.ndim, f"input{n}") for n, x in enumerate(inputs)]
    for image, x in zip(images, inputs):
        fix_layout(image, x.shape)
    saved = setting.folder / f"halide-{VERSION}-{setting.threads}.hlpipe"
    if not saved.exists():
        # Behind a pure stage, the autoscheduler can keep a reduction's accumulators in registers.
        result = pure(out.ndim, algorithm(workload, [Stage(image) for image in images])).source
        result.set_estimates([(0, n) for n in reversed(out.shape)])
        pipeline = hl.Pipeline(result)
        search = hl.AutoschedulerParams("Adams2019", {"parallelism": str(setting.threads)})
        pipeline.apply_autoscheduler(target, search)
        saved.write_bytes(hl.serialize_pipeline(pipeline))
    pipeline = hl.deserialize_pipeline(
        saved.read_bytes(), {image.name(): image.parameter() for image in images}
    )
    fix_layout(pipeline.outputs()[0].output_buffer(), out.shape)
    buffers = [hl.Buffer(x) for x in [*inputs, out]]
    yield Idiom("Adams2019", partial(pipeline.compile_to_callable(images, target), *buffers), lambda _: out)
