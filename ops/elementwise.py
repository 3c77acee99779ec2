"""Ops that compute each element alone. All but `fill_rng_2d` take any rank, and broadcast scalars."""

from rlinalg.dsl import *

T1, T2 = TV.T1, TV.T2
CAST = TypeFnAttrDef(default=TypeFn.cast_signed)


@linalg_structured_op
def copy(I=TensorDef(T), O=TensorDef(U, output=True), cast=CAST):
    """Copies each element, cast to the output's type."""
    defines(Canonicalizer)
    O[None] = cast(U, I[None])


@linalg_structured_op
def fill(value=ScalarDef(T), O=TensorDef(T, output=True)):
    """Sets every element to a value of the output's own type."""
    implements(FillOpInterface)
    defines(Canonicalizer)
    O[None] = value


@linalg_structured_op
def fill_tensor(value=ScalarDef(T), O=TensorDef(U, output=True)):
    """Sets every element to a value, cast to the output's type."""
    implements(FillOpInterface)
    defines(Canonicalizer)
    O[None] = TypeFn.cast_signed(U, value)


@linalg_structured_op
def fill_rng_2d(
    min=ScalarDef(F64),
    max=ScalarDef(F64),
    seed=ScalarDef(I32),
    O=TensorDef(T, S.M, S.N, output=True),
):
    """Fills a matrix with pseudo-random numbers between `min` and `max`.

    An element depends only on the seed and its position, through two steps of a linear congruential
    generator.
    """
    domain(D.m, D.n)

    def step(dim, state):
        return (TypeFn.cast_signed(I32, index(dim)) + state) * 1103515245 + 12345

    bits = step(D.n, step(D.m, seed))
    # Moves the 32 signed bits up to zero, and scales them by about 2 ** -32.
    offset = (TypeFn.cast_signed(F64, bits) + 2147483647.0) * ((max - min) * 2.3283064e-10)
    O[D.m, D.n] = TypeFn.cast_signed(T, offset + min)


@linalg_structured_op
def elemwise_unary(
    I=TensorDef(T),
    O=TensorDef(U, output=True),
    fun=UnaryFnAttrDef(default=UnaryFn.exp),
    cast=CAST,
):
    """Casts each element to the output's type, and applies `fun` to it."""
    O[None] = fun(cast(U, I[None]))


@linalg_structured_op
def elemwise_binary(
    lhs=TensorDef(T1),
    rhs=TensorDef(T2),
    O=TensorDef(U, output=True),
    fun=BinaryFnAttrDef(default=BinaryFn.add),
    cast=CAST,
):
    """Casts each pair of elements to the output's type, and applies `fun` to it."""
    O[None] = fun(cast(U, lhs[None]), cast(U, rhs[None]))


@linalg_structured_op
def exp(I=TensorDef(T), O=TensorDef(T, output=True)):
    """The exponential of each float."""
    O[None] = UnaryFn.exp(I[None])


@linalg_structured_op
def log(I=TensorDef(T), O=TensorDef(T, output=True)):
    """The natural logarithm of each float."""
    O[None] = UnaryFn.log(I[None])


@linalg_structured_op
def abs(I=TensorDef(T), O=TensorDef(T, output=True)):
    """The magnitude of each float."""
    O[None] = UnaryFn.abs(I[None])


@linalg_structured_op
def ceil(I=TensorDef(T), O=TensorDef(T, output=True)):
    """Rounds each float up."""
    O[None] = UnaryFn.ceil(I[None])


@linalg_structured_op
def floor(I=TensorDef(T), O=TensorDef(T, output=True)):
    """Rounds each float down."""
    O[None] = UnaryFn.floor(I[None])


@linalg_structured_op
def negf(I=TensorDef(T), O=TensorDef(T, output=True)):
    """Flips the sign of each float."""
    O[None] = UnaryFn.negf(I[None])


@linalg_structured_op
def reciprocal(I=TensorDef(T), O=TensorDef(T, output=True)):
    """Divides one by each float."""
    O[None] = UnaryFn.reciprocal(I[None])


@linalg_structured_op
def round(I=TensorDef(T), O=TensorDef(T, output=True)):
    """Rounds each float to the nearest whole number, with ties away from zero."""
    O[None] = UnaryFn.round(I[None])


@linalg_structured_op
def sqrt(I=TensorDef(T), O=TensorDef(T, output=True)):
    """The square root of each float."""
    O[None] = UnaryFn.sqrt(I[None])


@linalg_structured_op
def rsqrt(I=TensorDef(T), O=TensorDef(T, output=True)):
    """Divides one by the square root of each float."""
    O[None] = UnaryFn.rsqrt(I[None])


@linalg_structured_op
def square(I=TensorDef(T), O=TensorDef(T, output=True)):
    """Multiplies each float by itself."""
    O[None] = UnaryFn.square(I[None])


@linalg_structured_op
def tanh(I=TensorDef(T), O=TensorDef(T, output=True)):
    """The hyperbolic tangent of each float."""
    O[None] = UnaryFn.tanh(I[None])


@linalg_structured_op
def erf(I=TensorDef(T), O=TensorDef(T, output=True)):
    """The error function of each float."""
    O[None] = UnaryFn.erf(I[None])


@linalg_structured_op
def add(lhs=TensorDef(T), rhs=TensorDef(T), O=TensorDef(T, output=True)):
    """The sum of each pair. Integers wrap around, and for `i1` it is "or"."""
    O[None] = lhs[None] + rhs[None]


@linalg_structured_op
def sub(lhs=TensorDef(T), rhs=TensorDef(T), O=TensorDef(T, output=True)):
    """The difference of each pair. Integers wrap around."""
    O[None] = lhs[None] - rhs[None]


@linalg_structured_op
def mul(lhs=TensorDef(T), rhs=TensorDef(T), O=TensorDef(T, output=True)):
    """The product of each pair. Integers wrap around, and for `i1` it is "and"."""
    O[None] = lhs[None] * rhs[None]


@linalg_structured_op
def div(lhs=TensorDef(T), rhs=TensorDef(T), O=TensorDef(T, output=True)):
    """The quotient of each pair. Integers are signed, and round toward zero."""
    O[None] = lhs[None] / rhs[None]


@linalg_structured_op
def div_unsigned(lhs=TensorDef(T), rhs=TensorDef(T), O=TensorDef(T, output=True)):
    """The quotient of each pair of unsigned integers."""
    O[None] = BinaryFn.div_unsigned(lhs[None], rhs[None])


@linalg_structured_op
def max(lhs=TensorDef(T), rhs=TensorDef(T), O=TensorDef(T, output=True)):
    """The greater of each pair. Integers are signed, and NaN wins."""
    O[None] = BinaryFn.max_signed(lhs[None], rhs[None])


@linalg_structured_op
def min(lhs=TensorDef(T), rhs=TensorDef(T), O=TensorDef(T, output=True)):
    """The lesser of each pair. Integers are signed, and NaN wins."""
    O[None] = BinaryFn.min_signed(lhs[None], rhs[None])


@linalg_structured_op
def powf(lhs=TensorDef(T), rhs=TensorDef(T), O=TensorDef(T, output=True)):
    """Raises each float of `lhs` to the power in `rhs`."""
    O[None] = BinaryFn.powf(lhs[None], rhs[None])


@linalg_structured_op
def select(cond=TensorDef(U), lhs=TensorDef(T), rhs=TensorDef(T), O=TensorDef(T, output=True)):
    """Takes `lhs` where `cond`, of type `i1`, is true, and `rhs` elsewhere."""
    O[None] = TernaryFn.select(cond[None], lhs[None], rhs[None])
