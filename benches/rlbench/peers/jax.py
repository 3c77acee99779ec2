"""JAX under `jit`: XLA's own convolutions and windows, and array notation that it can fuse."""

from collections.abc import Callable, Iterator
from functools import partial

import jax
import jax.numpy as jnp
from jax import lax

from ..workloads.base import MAX, Array, Value, Workload
from ..workloads.custom import KernelSum, Pairwise
from ..workloads.products import Contraction
from ..workloads.programs import Attention, Softmax
from ..workloads.windows import Conv, Pool
from . import Idiom, Setting

VERSION = jax.__version__
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)


def idioms(workload: Workload, inputs: list[Array], _: Setting) -> Iterator[Idiom]:
    arrays = [jax.device_put(x) for x in inputs]
    for label, function in functions(workload).items():
        yield Idiom(label, partial(finish, jax.jit(function), arrays))


def finish(function: Callable[..., Value], arrays: list[Value]) -> Value:
    return function(*arrays).block_until_ready()


def functions(w: Workload) -> dict[str, Callable[..., Value]]:
    notation: dict[str, Callable[..., Value]] = {"array notation": partial(w.compute, jnp)}
    match w:
        case Contraction(is_integer=True):
            return {"matmul": partial(jnp.matmul, preferred_element_type=jnp.int32)}
        case Conv():
            layout = ("NCHW", "OIHW", "NCHW") if w.nchw else ("NHWC", "HWIO", "NHWC")
            steps = (w.stride,) * 2, "VALID", None, (w.dilation,) * 2, layout
            return {"conv": lambda x, weights: lax.conv_general_dilated(x, weights, *steps)}
        case Pool():
            combine = lax.max if w.reducer == MAX else lax.add
            window = *(w.laid_out(1, n, n, 1) for n in (w.taps, w.stride)), "VALID"
            start = jnp.float32(w.reducer.identity).item()
            return notation | {"reduce_window": lambda x: lax.reduce_window(x, start, combine, *window)}
        case Pairwise():
            return {"broadcast": partial(w.rows, jnp)}
        case KernelSum():
            return notation | {"sum": lambda x, y, weights: jnp.sum(w.term(jnp)(x[:, None], y) * weights, 1)}
        case Softmax():
            return {"softmax": jax.nn.softmax}
        case Attention():
            return {"softmax": lambda q, k, v: jax.nn.softmax(q @ k.mT * w.scale) @ v}
    return notation
