"""PyTorch's own checks, on every op of the standard library and of the examples."""

import pytest

torch = pytest.importorskip("torch", reason="these tests need PyTorch")

from catalog import EXAMPLE, STANDARD
from torch.utils._python_dispatch import TorchDispatchMode

import rlinalg.torch

CASES = STANDARD + EXAMPLE


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.id)


def function(case):
    wrapped = rlinalg.torch.wrap(case.op)

    def call(*inputs):
        outputs = wrapped(*inputs, **case.keywords)
        return outputs if isinstance(outputs, tuple) else (outputs,)

    return call


def tensors(case):
    return [torch.tensor(it, requires_grad=it.dtype.kind == "f") for it in case.inputs]


class Calls(TorchDispatchMode):
    """Records each call of one of our custom ops."""

    def __init__(self):
        super().__init__()
        self.made = []

    def __torch_dispatch__(self, op, types, arguments=(), keywords=None):
        if op.namespace == "rlinalg":
            self.made.append((op, arguments))
        return op(*arguments, **keywords or {})


@each(CASES)
def test_a_call_gives_the_op_s_values_and_passes_opcheck(case):
    with Calls() as calls:
        outputs = function(case)(*tensors(case))
    torch.testing.assert_close(outputs, tuple(map(torch.tensor, case.expected())))
    [(op, arguments)] = calls.made
    if outputs[0].is_floating_point() or not case.is_differentiable():
        torch.library.opcheck(op, arguments)
    else:
        # The check of a compiled gradient adds all the outputs onto the first, which fails for an integer.
        torch.library.opcheck(op, arguments, test_utils=["test_schema", "test_autograd_registration"])
        torch.library.opcheck(op, [it.detach() for it in arguments])


@pytest.mark.filterwarnings("ignore:.*not a double precision")
@each([case for case in CASES if case.is_differentiable()])
def test_first_and_second_derivatives_match_finite_differences(case):
    # An op that is declared in `f32` needs a longer step.
    in_single = any(it.dtype == "float32" for it in case.inputs)
    options = {"eps": 1e-2, "atol": 1e-3} if in_single else {}
    call = function(case)

    def floats(*inputs):
        return tuple(output for output in call(*inputs) if output.is_floating_point())

    assert torch.autograd.gradcheck(floats, tensors(case), **options)
    assert torch.autograd.gradgradcheck(floats, tensors(case), fast_mode=True, **options)


@each(CASES)
def test_a_batch_gives_what_a_loop_does(case):
    inputs = list(map(torch.tensor, case.inputs))
    # The cases take turns, so that each kind of operand is batched in some.
    chosen = CASES.index(case) % len(inputs)
    other = inputs[chosen].flip(-1) if inputs[chosen].ndim else inputs[chosen] + 1
    calls = [inputs, [*inputs[:chosen], other, *inputs[chosen + 1 :]]]
    batch = [*inputs[:chosen], torch.stack([inputs[chosen], other], -1), *inputs[chosen + 1 :]]
    axes = tuple(-1 if position == chosen else None for position in range(len(inputs)))
    expected = [torch.stack(list(map(torch.tensor, it))) for it in zip(*map(case.expected, calls))]
    torch.testing.assert_close(list(torch.vmap(function(case), axes)(*batch)), expected)
