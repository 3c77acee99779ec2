"""Functions of several ops."""

import math
from dataclasses import dataclass

from .base import Namespace, Value, Workload, joined
from .ir import Function, Tensor, indexing_maps
from .windows import Conv, Depthwise

EPSILON = 1e-5


class Program(Workload):
    @property
    def group(self) -> str:
        return "program"


def build_softmax(f: Function, x: Tensor) -> Tensor:
    """Over the last axis, as four ops."""
    whole = "bij"[-len(x.sizes) :]
    rows, row_sizes = whole[:-1], x.sizes[:-1]
    to_rows, with_rows = f"{whole}->{rows}", f"{whole},{rows}->{whole}"
    peak = f.generic(to_rows, [x], f.filled(row_sizes, -math.inf), "arith.maximumf %o, %a")
    powers = f.generic(with_rows, [x, peak], f.empty(x.sizes), "arith.subf %a, %b", "math.exp %v0")
    total = f.generic(to_rows, [powers], f.filled(row_sizes), "arith.addf %o, %a")
    return f.generic(with_rows, [powers, total], f.empty(x.sizes), "arith.divf %a, %b")


def softmax(xp: Namespace, x: Value) -> Value:
    powers = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return powers / xp.sum(powers, axis=-1, keepdims=True)


@dataclass(frozen=True)
class Softmax(Program):
    rows: int
    columns: int
    one_op: bool = False
    """Whether it is written as `linalg.softmax`."""

    @property
    def name(self) -> str:
        return f"softmax{'_op' * self.one_op}_{joined([self.rows, self.columns])}"

    @property
    def flops(self) -> int:
        return 5 * self.rows * self.columns

    def build(self, f: Function) -> Tensor:
        x = f.argument([self.rows, self.columns])
        if self.one_op:
            return f.named("linalg.softmax dimension(1)", [x], f.empty(x.sizes))
        return build_softmax(f, x)

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        return softmax(xp, inputs[0])


@dataclass(frozen=True)
class Norm(Program):
    """RMS norm of each row, with a gain. Layer norm subtracts the row's mean first."""

    rows: int
    columns: int
    centred: bool = False

    @property
    def name(self) -> str:
        return f"{'layer' if self.centred else 'rms'}_norm_{joined([self.rows, self.columns])}"

    @property
    def flops(self) -> int:
        return (6 if self.centred else 4) * self.rows * self.columns

    def build(self, f: Function) -> Tensor:
        x, gain = f.argument([self.rows, self.columns]), f.argument([self.columns])
        rows, count = x.sizes[:1], f.as_float(x.sizes[1])
        if self.centred:
            total = f.generic("ij->i", [x], f.filled(rows), "arith.addf %o, %a")
            mean = f.generic("i->i", [total], f.empty(rows), f"arith.divf %a, {count}")
            x = f.generic("ij,i->ij", [x, mean], f.empty(x.sizes), "arith.subf %a, %b")
        squares = f.generic("ij->i", [x], f.filled(rows), "arith.mulf %a, %a", "arith.addf %o, %v0")
        body = f"arith.divf %a, {count}", f"arith.addf %v0, {f.constant(EPSILON)}", "math.rsqrt %v1"
        inputs = [x, f.generic("i->i", [squares], f.empty(rows), *body), gain]
        return f.generic("ij,i,j->ij", inputs, f.empty(x.sizes), "arith.mulf %a, %b", "arith.mulf %v0, %c")

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        x, gain = inputs
        if self.centred:
            x = x - xp.mean(x, axis=1, keepdims=True)
        return x * (1 / xp.sqrt(xp.mean(x * x, axis=1, keepdims=True) + EPSILON)) * gain


@dataclass(frozen=True)
class Attention(Program):
    heads: int
    tokens: int
    width: int

    @property
    def name(self) -> str:
        return f"attention_{joined([self.heads, self.tokens, self.width])}"

    @property
    def flops(self) -> int:
        return self.heads * self.tokens**2 * (4 * self.width + 6)

    @property
    def scale(self) -> float:
        return 1 / math.sqrt(self.width)

    def build(self, f: Function) -> Tensor:
        q, k, v = (f.argument([self.heads, self.tokens, self.width]) for _ in range(3))
        contract = f"linalg.contract {indexing_maps('hid,hjd->hij')[0]}"
        scores = f.named(contract, [q, k], f.filled([*q.sizes[:2], k.sizes[1]]))
        scale = f"arith.mulf %a, {f.constant(self.scale)}"
        weights = build_softmax(f, f.generic("hij->hij", [scores], f.empty(scores.sizes), scale))
        return f.named("linalg.batch_matmul", [weights, v], f.filled(q.sizes))

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        q, k, v = inputs
        return softmax(xp, q @ xp.swapaxes(k, 1, 2) * self.scale) @ v


@dataclass(frozen=True)
class Separable(Program):
    """A pad, a 3x3 depthwise convolution, a ReLU and a 1x1 convolution, in NHWC."""

    size: int
    channels: int
    filters: int

    @property
    def depthwise(self) -> Depthwise:
        return Depthwise(self.size, self.channels, 3)

    @property
    def pointwise(self) -> Conv:
        return Conv(self.size, self.channels, 1, self.filters)

    @property
    def name(self) -> str:
        return f"separable_{self.size}x{self.size}x{self.channels}to{self.filters}"

    @property
    def flops(self) -> int:
        return self.depthwise.flops + self.pointwise.flops

    def build(self, f: Function) -> Tensor:
        x = self.pointwise.image(f)
        taps = f.argument([3, 3, self.channels], fixed=(0, 1))
        mix = f.argument([1, 1, self.channels, self.filters])
        (n, h, w, c), zero = x.sizes, f.constant(0)
        padded = Tensor("", (n, f.derived(h, 2), f.derived(w, 2), c), "f32")
        border = (
            f"{{\n  ^bb0(%n: index, %h: index, %w: index, %c: index):\n    tensor.yield {zero} : f32\n  }}"
        )
        pad = f"tensor.pad {x.name} low[0, 1, 1, 0] high[0, 1, 1, 0] {border} : {x.type} to {padded.type}"
        y = self.depthwise.slide(f, "depthwise_conv_2d_nhwc_hwc", f.like(padded, pad), taps)
        y = f.generic("nhwc->nhwc", [y], f.empty(y.sizes), f"arith.maximumf %a, {zero}")
        return self.pointwise.slide(f, "conv_2d_nhwc_hwcf", y, mix, mix.sizes[3])

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        x, taps, mix = inputs
        y = xp.maximum(self.depthwise.compute(xp, xp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0))), taps), 0)
        return (y.reshape(-1, self.channels) @ mix[0, 0]).reshape(1, self.size, self.size, self.filters)
