"""`rlinalg.jax`, against the same formulas in JAX."""

import os
import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

jax = pytest.importorskip("jax", reason="these tests need JAX")

import jax.numpy as jnp
import layers
from catalog import EXAMPLE
from jax.test_util import check_grads

import rlinalg
from rlinalg import _native, ops
from rlinalg.jax import einsum, wrap

gauss_sum = wrap(layers.gauss_sum)
RNG = np.random.default_rng(0)


def plain_gauss_sum(x, y, w):
    return jnp.exp(-((x[:, None] - y) ** 2).sum(-1)) @ w


def random(*shape, dtype=np.float32):
    real, imaginary = RNG.standard_normal((2, *shape))
    return jnp.asarray(real + 1j * imaginary if np.dtype(dtype).kind == "c" else real, dtype)


def points():
    return random(5, 3), random(4, 3), random(4)


def assert_close(actual, expected):
    jax.tree.map(partial(assert_allclose, rtol=1e-4, atol=1e-5, strict=True), actual, expected)


def assert_same(function, reference, *inputs):
    def value_and_gradients(function):
        value, pull_back = jax.vjp(function, *inputs)
        return value, pull_back(value * 3), jax.jvp(function, inputs, inputs)

    assert_close(jax.jit(lambda: value_and_gradients(function))(), value_and_gradients(reference))


def test_the_handler_s_structures_are_those_of_the_header():
    lines = [f'_Static_assert(({it}) == {value}, "{it}");' for it, value in _native.xla_assumptions()]
    # Later versions only add to the interface, and XLA says when it drops one.
    lines = [line.replace("==", ">=") if "API_MINOR" in line else line for line in lines]
    program = "\n".join(['#include "xla/ffi/api/c_api.h"', *lines])
    command = ["cc", "-fsyntax-only", "-I", jax.ffi.include_dir(), "-x", "c", "-"]
    done = subprocess.run(command, input=program, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "offsetof(XLA_FFI_CallFrame, attrs)" in program


def test_it_runs_with_and_without_jit():
    x, y, w = points()
    assert_same(gauss_sum, plain_gauss_sum, x, y, w)
    assert_close(
        jax.grad(lambda w: gauss_sum(x, y, w).sum())(w), jax.grad(lambda w: plain_gauss_sum(x, y, w).sum())(w)
    )
    with jax.disable_jit():
        assert_close(gauss_sum(np.asarray(x), w=w.tolist(), Y=y), plain_gauss_sum(x, y, w))
    assert_close(pickle.loads(pickle.dumps(gauss_sum))(x, y, w), plain_gauss_sum(x, y, w))


def custom_calls(function, *inputs):
    text = jax.jit(function).lower(*inputs).as_text()
    return [line for line in text.splitlines() if "custom_call" in line]


def test_a_compiled_gradient_is_two_native_calls_for_what_was_asked():
    forward, backward = custom_calls(jax.value_and_grad(lambda *x: gauss_sum(*x).sum(), argnums=2), *points())
    assert "@rlinalg(" in forward and "@rlinalg(" in backward
    assert backward.endswith("-> tensor<4xf32>")


@pytest.mark.parametrize(
    "transform",
    [
        jax.hessian,
        lambda f: jax.jacrev(jax.jacrev(f)),
        lambda f: jax.jacrev(jax.jacfwd(f)),
        lambda f: jax.grad(jax.checkpoint(f)),
        lambda f: lambda x: jax.vmap(jax.grad(f))(jnp.stack([x, x + 1])),
        lambda f: jax.grad(lambda x: jax.vmap(f)(jnp.stack([x, x + 1])).sum()),
        lambda f: jax.grad(lambda x: jax.lax.scan(lambda x, _: (x * f(x) / 9, None), x, length=2)[0].sum()),
        lambda f: lambda x: jax.linear_transpose(jax.vmap(jax.linearize(f, x)[1]), x[None])(jnp.ones(1)),
    ],
)
def test_transforms_compose(transform):
    x, y, w = points()
    ours, plain = (transform(lambda x, f=f: (f(x, y, w) ** 2).sum()) for f in (gauss_sum, plain_gauss_sum))
    assert_close(jax.jit(ours)(x), plain(x))


@pytest.mark.parametrize("case", [it for it in EXAMPLE if it.is_differentiable()], ids=lambda case: case.id)
def test_the_examples_match_finite_differences(case):
    floats = {position: it for position, it in enumerate(case.inputs) if it.dtype.kind == "f"}

    def function(floats):
        inputs = (floats.get(position, it) for position, it in enumerate(case.inputs))
        outputs = jax.tree.leaves(wrap(case.op)(*inputs, **case.keywords))
        return [it for it in outputs if it.dtype.kind == "f"]

    with jax.enable_x64():
        assert_close(function(floats), [it for it in case.expected() if it.dtype.kind == "f"])
        check_grads(function, [floats], order=1)


@pytest.mark.parametrize("axes", [(0, None, None), (None, 2, 1), (1, 0, 0)])
def test_vmap_is_one_call(axes):
    inputs = [it if axis is None else jnp.stack([it, it * 2], axis) for it, axis in zip(points(), axes)]
    assert_same(jax.vmap(gauss_sum, axes), jax.vmap(plain_gauss_sum, axes), *inputs)
    assert len(custom_calls(jax.vmap(gauss_sum, axes), *inputs)) == 1


def test_the_keywords_reach_the_gradient():
    convolve = partial(wrap(ops.conv_1d_ncw_fcw), strides=[2], dilations=3, threads=1)
    plain = partial(jax.lax.conv_general_dilated, window_strides=[2], padding="VALID", rhs_dilation=[3])
    assert_same(convolve, plain, random(2, 3, 12), random(4, 3, 2))
    a, b = random(2, 3), random(3, 2)
    assert_same(partial(wrap(ops.matmul), dynamic=True), jnp.matmul, a, b)
    assert_close(wrap(ops.matmul)(a, b, init=2), a @ b + 2)
    a = jnp.full((2, 2), 100, jnp.int8)
    assert_close(wrap(ops.matmul)(a, a, dtype=jnp.int32), jnp.full((2, 2), 20_000, jnp.int32))


def test_a_python_number_takes_the_type_that_it_meets():
    mul, x = wrap(ops.mul), jnp.arange(3, dtype=jnp.float16)
    assert_close(mul(x, 0.5), x * 0.5)
    assert_close(jax.grad(lambda s: mul(x, s).sum())(2.0), np.float32(3))
    scales = jax.lax.broadcast(2.0, [2])
    assert_close(jax.vmap(mul, (None, 0))(x, scales), jax.vmap(jnp.multiply, (None, 0))(x, scales))
    assert_same(mul, jnp.multiply, random(2, 3), random())


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "uint64", "float16", "bfloat16", "complex128"])
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 1)])
def test_each_type_and_shape_comes_back(dtype, shape):
    with jax.enable_x64():
        x = jnp.full(shape, 3).astype(dtype)
        y = wrap(ops.copy)(x)
        assert (y.dtype, y.shape, y.tolist()) == (x.dtype, x.shape, x.tolist())


def test_64_bit_operands_are_as_narrow_as_jax_s_own():
    x, rows = random(4, 3), jnp.array([[0, 2, 2], [1, 0, 3]])
    assert_close(wrap(layers.extremes)(x), (x.min(1), x.argmax(1), x.max(1)))
    assert_same(lambda x: wrap(layers.extremes)(x)[2], lambda x: x.max(1), x)
    assert_same(lambda x: wrap(layers.bag)(x, rows), lambda x: x[rows].sum(1), x)
    assert_close(wrap(layers.count_up)(shape=3), jnp.arange(3))


def test_a_scatter_starts_from_zero_in_memory_that_xla_reuses():
    labels = jnp.array([[0, 2, 2, 0], [1, 1, 1, 0]])

    def twice(scatter, x):
        return jax.lax.map(lambda it: scatter(x, it), labels) + jax.vmap(scatter, (None, 0))(x, labels)

    ours, plain = partial(wrap(layers.group_sums), shape=(3, 2)), partial(jax.ops.segment_sum, num_segments=3)
    assert_same(partial(twice, ours), partial(twice, plain), random(4, 2))


def test_complex_gradients_follow_jax():
    z = random(2, 3, dtype=np.complex64)
    assert_same(wrap(ops.matmul), jnp.matmul, z, random(3, 2, dtype=np.complex64))
    assert_same(wrap(ops.mul), jnp.multiply, z, random(2, 3))
    assert_same(wrap(ops.abs), jnp.abs, z)


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ij,jk,kl->li", [(2, 3), (3, 4), (4, 2)]),
        ("...ij,...jk", [(2, 1, 2, 3), (4, 3, 2)]),
        ("iij->ji", [(3, 3, 2)]),
    ],
)
def test_einsum(subscripts, shapes):
    assert_same(partial(einsum, subscripts), partial(jnp.einsum, subscripts), *(random(*it) for it in shapes))


def test_einsum_promotes_as_jax_does_and_is_linear():
    a, b = random(2, 3), jnp.arange(12).reshape(3, 4)
    assert_close(einsum(a, [0, 1], b, [1, 2]), a @ b)
    assert_close(jax.vmap(lambda row: einsum("j,jk", row, b))(a), a @ b)
    assert_close(jax.linear_transpose(lambda a: einsum("ij,jk", a, b), a)(a @ b)[0], a @ b @ b.T)


def test_a_fault_in_a_compiled_call_has_its_message():
    with pytest.raises(Exception, match=r"subscript.* 9"):
        jax.jit(wrap(layers.bag))(random(4, 2), jnp.array([[9]])).block_until_ready()


def test_wrong_calls_fail_while_they_are_traced():
    x = jnp.ones(3)
    with pytest.raises(rlinalg.Error, match="sizes disagree"):
        jax.eval_shape(wrap(ops.mul), x, x[1:])
    with pytest.raises(rlinalg.Error, match="'running' has no gradient"):
        jax.jacrev(wrap(layers.running))(x)
    with pytest.raises(rlinalg.Error, match=r"compiled for cuda; move its inputs with jax\.device_put"):
        jax.jit(wrap(ops.exp)).trace(x).lower(lowering_platforms=("cuda",))


@pytest.mark.parametrize("transform", [jax.jit, jax.vmap, jax.jacrev])
def test_a_bare_op_says_to_wrap_it(transform):
    with pytest.raises(rlinalg.Error, match=r"call rlinalg\.jax\.wrap\(op\)"):
        transform(lambda x: ops.exp(x))(jnp.ones((2, 2)))


def run(script, directory, *arguments, **environment):
    (directory / "script.py").write_text(script)
    command = [sys.executable, directory / "script.py", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


SCALED = """
import sys, jax, rlinalg.jax
from rlinalg.dsl import *
jax.monitoring.register_event_listener(lambda event, **_: event.endswith("cache_hits") and print("hit"))
factor = float(sys.argv[1])

@linalg_structured_op
def scaled(X=TensorDef(T), O=TensorDef(T, output=True)):
    O[None] = X[None] * factor

print(rlinalg.jax.wrap(scaled)(10.0))
"""


def test_jax_s_cache_on_disk_never_mistakes_one_op_for_another(tmp_path):
    cache = {
        "JAX_COMPILATION_CACHE_DIR": str(tmp_path / "cache"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    printed = [run(SCALED, tmp_path, factor, **cache).stdout.split() for factor in (2, 3, 2)]
    assert printed == [["20.0"], ["30.0"], ["hit", "20.0"]]


FOREIGN = """
import jax, rlinalg.jax
jax.ffi.ffi_call("rlinalg", jax.ShapeDtypeStruct((), "float32"))(1.0, op="0" * 32).block_until_ready()
"""


def test_a_program_from_another_process_is_refused(tmp_path):
    assert "an op of rlinalg that this process has not compiled" in run(FOREIGN, tmp_path).stderr


SHARDED = """
import jax, numpy as np, rlinalg.jax
mesh = jax.make_mesh([2], ["rows"], axis_types=(jax.sharding.AxisType.Auto,))
a, b = np.arange(12.0).reshape(4, 3), np.arange(6.0).reshape(3, 2)

def gradients(matmul):
    loss = lambda a, b: jax.lax.psum((matmul(a, b) ** 2).sum(), "rows")
    loss = jax.shard_map(loss, mesh=mesh, in_specs=(jax.P("rows"), jax.P()), out_specs=jax.P())
    return jax.jit(jax.value_and_grad(loss, (0, 1)))(a, b)

ours = gradients(rlinalg.jax.wrap(rlinalg.ops.matmul))
jax.tree.map(np.testing.assert_allclose, ours, gradients(jax.numpy.matmul))
"""


def test_gradients_add_up_over_the_devices_of_a_shard_map(tmp_path):
    done = run(SHARDED, tmp_path, JAX_NUM_CPU_DEVICES="2")
    assert done.returncode == 0, done.stderr
