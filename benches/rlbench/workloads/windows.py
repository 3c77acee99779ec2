"""Convolutions and pooling of one square image."""

import itertools
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import reduce
from typing import ClassVar, TypeVar

from .base import SUM, Namespace, Reducer, Value, Workload
from .ir import Function, Size, Tensor

T = TypeVar("T")


@dataclass(frozen=True)
class Window(Workload):
    size: int
    """The height and width of the output."""
    channels: int
    """Of the input."""
    taps: int
    """The height and width of the window."""
    _: KW_ONLY
    stride: int = 1
    dilation: int = 1
    nchw: bool = False

    @property
    def group(self) -> str:
        return "structured"

    @property
    def span(self) -> int:
        return (self.taps - 1) * self.dilation + 1

    @property
    def points(self) -> int:
        return self.size**2 * self.channels * self.taps**2

    def named(self, kind: str, channels: str) -> str:
        stride = f"_s{self.stride}" * (self.stride > 1)
        dilation = f"_d{self.dilation}" * (self.dilation > 1)
        layout = "_nchw" * self.nchw
        return f"{kind}{layout}_{self.size}x{self.size}x{channels}_k{self.taps}{stride}{dilation}"

    def laid_out(self, n: T, h: T, w: T, c: T) -> tuple[T, T, T, T]:
        return (n, c, h, w) if self.nchw else (n, h, w, c)

    def image(self, f: Function) -> Tensor:
        side = (self.size - 1) * self.stride + self.span
        return f.argument(self.laid_out(1, side, side, self.channels))

    def slide(
        self, f: Function, op: str, x: Tensor, window: Tensor, channels: Size | None = None, start: float = 0
    ) -> Tensor:
        """Applies a named op. The output has the image's channels, unless others are given."""
        n, h, w, c = (x.sizes[axis] for axis in ((0, 2, 3, 1) if self.nchw else range(4)))
        h, w = (f.derived(side, self.stride - self.span, self.stride) for side in (h, w))
        steps = {"strides": self.stride, "dilations": self.dilation}
        attributes = ", ".join(f"{key} = dense<{value}> : tensor<2xi64>" for key, value in steps.items())
        out = f.filled(self.laid_out(n, h, w, channels or c), start)
        return f.named(f"linalg.{op} {{{attributes}}}", [x, window], out)

    def shifts(self, x: Value) -> Iterator[tuple[int, int, Value]]:
        """For each tap of the window, its position and the part of the image that it meets."""
        length = (self.size - 1) * self.stride + 1
        for i, j in itertools.product(range(self.taps), repeat=2):
            h, w = (slice(t * self.dilation, t * self.dilation + length, self.stride) for t in (i, j))
            yield i, j, x[self.laid_out(slice(None), h, w, slice(None))]


@dataclass(frozen=True)
class Conv(Window):
    filters: int

    @property
    def name(self) -> str:
        return self.named("conv", f"{self.channels}to{self.filters}")

    @property
    def group(self) -> str:
        return "dense"

    @property
    def flops(self) -> int:
        return 2 * self.points * self.filters

    def build(self, f: Function) -> Tensor:
        x, k = self.image(f), self.taps
        if self.nchw:
            weights = f.argument([self.filters, self.channels, k, k], fixed=(2, 3))
            return self.slide(f, "conv_2d_nchw_fchw", x, weights, weights.sizes[0])
        weights = f.argument([k, k, self.channels, self.filters], fixed=(0, 1))
        return self.slide(f, "conv_2d_nhwc_hwcf", x, weights, weights.sizes[3])

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        x, weights = inputs
        columns = xp.stack([part for _, _, part in self.shifts(x)], axis=2 if self.nchw else 3)
        if self.nchw:
            product = weights.reshape(self.filters, -1) @ columns.reshape(-1, self.size**2)
        else:
            product = columns.reshape(self.size**2, -1) @ weights.reshape(-1, self.filters)
        return product.reshape(self.laid_out(1, self.size, self.size, self.filters))


@dataclass(frozen=True)
class Depthwise(Window):
    reducer: ClassVar[Reducer] = SUM

    @property
    def name(self) -> str:
        return self.named("depthwise", str(self.channels))

    @property
    def flops(self) -> int:
        return 2 * self.points

    def build(self, f: Function) -> Tensor:
        x, k = self.image(f), self.taps
        if self.nchw:
            weights = f.argument([self.channels, k, k], fixed=(1, 2))
            return self.slide(f, "depthwise_conv_2d_nchw_chw", x, weights)
        weights = f.argument([k, k, self.channels], fixed=(0, 1))
        return self.slide(f, "depthwise_conv_2d_nhwc_hwc", x, weights)

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        x, w = inputs
        terms = (part * (w[:, i, j, None, None] if self.nchw else w[i, j]) for i, j, part in self.shifts(x))
        return reduce(xp.add, terms)


@dataclass(frozen=True)
class Pool(Window):
    reducer: Reducer

    @property
    def name(self) -> str:
        return self.named(f"{self.reducer.name}_pool", str(self.channels))

    @property
    def flops(self) -> int:
        return self.points

    def build(self, f: Function) -> Tensor:
        op = f"pooling_{'nchw' if self.nchw else 'nhwc'}_{self.reducer.name}"
        return self.slide(f, op, self.image(f), f.empty([Size(self.taps)] * 2), start=self.reducer.identity)

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        return reduce(getattr(xp, self.reducer.pairwise), (part for _, _, part in self.shifts(inputs[0])))
