"""PyTorch's kernels (MKL and oneDNN). An NHWC image is a channels-last tensor."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch.nn import functional

from ..workloads.base import MAX, Array, Value, Workload
from ..workloads.custom import KernelSum, Pairwise
from ..workloads.products import Contraction, DenseLayer, Reduction, Transpose
from ..workloads.programs import EPSILON, Attention, Norm, Separable, Softmax
from ..workloads.windows import Conv, Depthwise, Pool, Window
from . import Idiom, Setting

VERSION = torch.__version__
Calls = dict[str, Callable[[], Value]]


def idioms(workload: Workload, inputs: list[Array], setting: Setting) -> Iterator[Idiom]:
    torch.set_num_threads(setting.threads)
    torch.set_grad_enabled(False)
    tensors = [torch.from_numpy(x) for x in inputs]
    out = torch.from_numpy(setting.new_output())
    if isinstance(workload, Separable) or (isinstance(workload, Window) and not workload.nchw):
        tensors[0] = tensors[0].permute(0, 3, 1, 2)
        axes = [0, 2, 3, 1]
    else:
        axes = list(range(out.ndim))
    calls = products(workload, tensors, out) or windows(workload, tensors) or others(workload, tensors, out)
    for label, call in calls.items():
        yield Idiom(label, call, lambda y: np.asarray(y.permute(axes) if out.ndim == 4 else y.view_as(out)))


def products(w: Workload, x: list[Value], out: Value) -> Calls:
    match w:
        case Contraction(element="i8"):
            return {"_int_mm": lambda: torch._int_mm(*x, out=out)}
        case Contraction(is_integer=True):
            return {"f64": lambda: torch.matmul(x[0].double(), x[1].double()).int()}
        case Contraction(subscripts="k,kn->n"):
            return {"matmul": lambda: torch.matmul(*x)}
        case Contraction(is_matmul=True):
            return {"matmul": lambda: torch.matmul(*x, out=out)}
        case Contraction(subscripts="mk,nk->mn"):
            return {"linear": lambda: functional.linear(*x)}
        case Contraction():
            return {"einsum": lambda: torch.einsum(w.subscripts, *x).contiguous()}
        case DenseLayer():
            return {"addmm": lambda: torch.addmm(x[2], x[0], x[1], out=out).relu_()}
        case Transpose():
            return {"copy_": lambda: out.copy_(x[0].permute(w.permutation))}
        case Reduction():
            reduce = torch.amax if w.reducer == MAX else torch.sum
            return {w.reducer.name: lambda: reduce(x[0], w.axis, out=out)}
    return {}


def filter_bank(w: Window, weights: Value) -> Value:
    """The weights in the layout that `conv2d` is fastest on."""
    if isinstance(w, Depthwise):
        weights = weights.unsqueeze(1 if w.nchw else 2)
    return weights if w.nchw else weights.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)


def windows(w: Workload, x: list[Value]) -> Calls:
    match w:
        case Conv() | Depthwise():
            bank, groups = filter_bank(w, x[1]), w.channels if isinstance(w, Depthwise) else 1
            return {"conv2d": lambda: functional.conv2d(x[0], bank, None, w.stride, 0, w.dilation, groups)}
        case Pool() if w.reducer == MAX:
            return {"max_pool2d": lambda: functional.max_pool2d(x[0], w.taps, w.stride)}
        case Pool():
            return {"avg_pool2d": lambda: functional.avg_pool2d(x[0], w.taps, w.stride, divisor_override=1)}
        case Separable():
            taps, mix = filter_bank(w.depthwise, x[1]), filter_bank(w.pointwise, x[2])
            conv = functional.conv2d
            return {"conv2d": lambda: conv(conv(x[0], taps, padding=1, groups=w.channels).relu_(), mix)}
    return {}


def others(w: Workload, x: list[Value], out: Value) -> Calls:
    match w:
        case Pairwise(op="l1_distance" | "chebyshev"):
            return {"cdist": lambda: torch.cdist(*x, p=1 if w.op == "l1_distance" else float("inf"))}
        case KernelSum():
            return {"broadcast": lambda: w.compute(torch, *x)}
        case Softmax():
            return {"softmax": lambda: torch.softmax(x[0], 1, out=out)}
        case Norm():
            norm = functional.layer_norm if w.centred else functional.rms_norm
            return {norm.__name__: lambda: norm(x[0], [w.columns], x[1], eps=EPSILON)}
        case Attention():
            q, k, v = x
            batched = [t[None] for t in x]
            return {
                "scaled_dot_product_attention": lambda: functional.scaled_dot_product_attention(*batched),
                "bmm": lambda: torch.bmm(torch.bmm(q, k.mT).mul_(w.scale).softmax(-1), v, out=out),
            }
    return {}
