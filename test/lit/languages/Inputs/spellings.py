"""OpDSL as real files write it, among Python that is not evaluated."""

import math
import sys

try:
    import iree.compiler.dialects.linalg.opdsl.lang as lang
except ImportError:
    from air.dialects.linalg.opdsl import lang
from ..lang import *
from ..lang import TensorDef as Tensor, linalg_structured_op as op

T1: object = TV.T1
i, k = D.i, DimDef("k")
WIDTH = 1
WIDTH = WIDTH + 1
TABLE = {name: open(name).read() for name in sys.argv}


class Unrelated:
    @property
    def size(self):
        return [T1 for T1 in range(3)]


def scaled(x, by=WIDTH, *more):
    return x * by


# CHECK-LABEL: def aliased(
# CHECK: I=TensorDef(TV.T1, S.N, S.K),
# CHECK: """Indented with a tab, and accentué."""
# CHECK-NEXT: domain(D.i, D.k)
# CHECK-NEXT: O[D.i] += I[D.i, D.k] * 2 + I[D.i, D.k] * 3.141592653589793
@op()
def aliased(I=Tensor(T1, S.N, S.K), O=lang.TensorDef(T1, lang.S.N, output=True)):
	"""
	Indented with a tab, and accentué.
	"""
	O[i] += scaled(I[i, k]) + scaled(by=math.pi, x=I[i, k])


# CHECK-LABEL: @linalg_structured_op(op_class_name="Old")
# CHECK-NEXT: def of_2021(
# CHECK: strides=AttributeDef(S.SW),
# CHECK: domain(D.k, D.i)
# CHECK-NEXT: O[D.i] = ReduceFn.max_signed[D.k,](BinaryFn.min_signed(UnaryFn.exp(TypeFn.cast_signed(U, I[D.i * S.SW + D.k])), TypeFn.cast_signed(U, const(1))))
@lang.linalg_structured_op(op_name="of_2021", op_class_name="Old")
def renamed(
    I=TensorDef(T, S.W),
    K=TensorDef(T, S.K, index_dims=[D.k]),
    O=TensorDef(U, S.N, output=True),
    strides=AttributeDef(S.SW),
):
    domain(D.k)
    domain(D.i)
    O[D.i] = ReduceFn.max(D.k)(ArithFn.min(PrimFn.exp(cast(U, I[D.i * S.SW + D.k])), TypeFn.cast(U, const(1))))


def test_inside_a_function(context):
    with context:
        Wide = TV.Wide

        # CHECK-LABEL: def nested(
        # CHECK: fold=BinaryFnAttrDef(default=BinaryFn.mul),
        # CHECK: domain(D.a, D.z)
        # CHECK-NEXT: O[D.z] = fold[D.a,](I[D.z, D.a])
        @linalg_structured_op
        def nested(
            I=TensorDef(Wide, S.N, S.K),
            O=TensorDef(Wide, S.N, output=True),
            fold=BinaryFnAttrDef(default=BinaryFn.mul),
        ):
            O[D.z] = fold[[D.a]](I[D.z, D.a])


# CHECK-LABEL: def beyond(
# CHECK: t0 = I[D.i * 2, 0] + x
# CHECK-NEXT: O[D.i] = ReduceFn.mul[D.k,](TernaryFn.select(t0 < 0.5, -t0, t0) - I[D.i / 2, (D.k + 3) % 4] * K[D.k])
@linalg_structured_op
def beyond(I=TensorDef(T, S.M, S.L), K=TensorDef(T, S.K), x=ScalarDef(T), O=TensorDef(T, S.N, output=True)):
    t = I[2 * D.i, 0]
    t += x
    O[D.i] *= TernaryFn.select(t < 1 / 2, -t, t) - I[D.i / 2, (D.k + 3) % 4] * K[D.k]


if __name__ == "__main__":
    sys.exit(1)
