"""PyTorch's tensors as arguments."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rlinalg
from rlinalg import ops

torch = pytest.importorskip("torch", reason="these tests need PyTorch")


def test_a_tensor_is_read_and_written_in_place():
    a, out = torch.arange(12.0).reshape(3, 4), torch.zeros(4, 4)
    assert ops.matmul(a.T, a, out=out) is out
    assert torch.equal(out, a.T @ a)
    assert_array_equal(ops.copy(torch.nn.Parameter(a, requires_grad=False)[1:, ::2]), a[1:, ::2])
    assert ops.copy(torch.empty(0, 3)).shape == (0, 3)
    with torch.inference_mode():
        assert ops.add(a, a, out=torch.empty(3, 4))[2, 3] == 22


def resized(size):
    tensor = torch.ones(1000)[500:]
    tensor.untyped_storage().resize_(size)
    return tensor


def fake():
    from torch._subclasses.fake_tensor import FakeTensorMode

    return FakeTensorMode().from_tensor(torch.ones(2))


def wrapper():
    class Wrapper(torch.Tensor):
        @classmethod
        def __torch_dispatch__(cls, *arguments):
            raise NotImplementedError

    return torch.Tensor._make_wrapper_subclass(Wrapper, (2,))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: torch.ones(2, device="meta"), "no memory"),
        (lambda: resized(0), "no memory"),
        (lambda: resized(2400), "no memory"),
        (lambda: torch._efficientzerotensor(2), "no memory"),
        (lambda: torch._to_functional_tensor(torch.ones(2)), "no memory"),
        (fake, "its class decides"),
        (wrapper, "its class decides"),
        (lambda: torch.masked.masked_tensor(torch.ones(2), torch.tensor([True, False])), "its class decides"),
        (lambda: torch.eye(2).to_sparse(), "sparse or nested"),
        (lambda: torch.nested.nested_tensor([torch.ones(1), torch.ones(2)]), "sparse or nested"),
        (lambda: torch.ones(2, requires_grad=True), "requires a gradient"),
        (lambda: torch.ones(2).to(torch.float8_e5m2), "float8_e5m2 are not supported"),
    ],
)
def test_a_tensor_that_is_not_its_memory_is_refused(make, message):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tensor = make()
    with pytest.raises(rlinalg.Error, match=message):
        ops.copy(tensor)
    with pytest.raises(rlinalg.Error, match=message):
        ops.fill(1, out=tensor)


def test_a_tensor_under_vmap_is_refused():
    with pytest.raises(rlinalg.Error, match="no memory"):
        torch.vmap(ops.copy)(torch.ones(2, 3))


def test_a_lazy_view_is_read_as_what_it_stands_for():
    z = torch.tensor([1 + 2j, 3 - 4j])
    assert_array_equal(ops.copy(z.conj()), [1 - 2j, 3 + 4j])
    assert_array_equal(ops.copy(z.conj().imag), [-2, 4])
    with pytest.raises(rlinalg.Error, match="not lazy views"):
        ops.copy(z, out=z.conj())


MODULE = """
  func.func @double(%from: memref<2xf32>, %to: memref<2xf32>) {
    linalg.add ins(%from, %from : memref<2xf32>, memref<2xf32>) outs(%to : memref<2xf32>)
    return
  }"""


@pytest.mark.parametrize(
    "write",
    [
        lambda a: ops.add(a, a, out=a),
        lambda a: ops.fill(0, out=a[1:]),
        lambda a: ops.fill(0, out=a.numpy()[1:]),
        lambda a: rlinalg.einsum("i,i->i", a, a, out=a),
        lambda a: rlinalg.compile(MODULE).double(torch.ones(2), a),
    ],
)
def test_autograd_learns_of_a_write(write):
    weight, a = torch.ones(2, requires_grad=True), torch.tensor([3.0, 5.0])
    loss = (weight * a).sum()
    write(a)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_read_or_a_refused_write_leaves_a_gradient_valid():
    weight, a = torch.ones(2, requires_grad=True), torch.tensor([3.0, 5.0])
    loss = (weight * a).sum()
    rlinalg.compile(MODULE).double(a, torch.empty(2))
    with pytest.raises(rlinalg.Error, match="sizes disagree"):
        ops.copy(torch.ones(3), out=a)
    loss.backward()
    assert torch.equal(weight.grad, a)


def test_its_types_name_a_result_s():
    a = torch.tensor([0.0, 2.5])
    assert_array_equal(ops.copy(a, dtype=torch.bool), np.array([False, True]), strict=True)
    assert_array_equal(rlinalg.einsum("i->", a, dtype=torch.double), np.float64(2.5), strict=True)
    assert ops.copy(a, dtype=torch.bfloat16, out=torch.empty(2, dtype=torch.bfloat16))[1] == 2.5
