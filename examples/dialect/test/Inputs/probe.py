from rlinalg.dsl import *


@linalg_structured_op
def apply(
    x=TensorDef(T),
    out=TensorDef(U, output=True),
    fun=UnaryFnAttrDef(default=UnaryFn.exp),
    cast=TypeFnAttrDef(default=TypeFn.cast_signed),
):
    """Ends }] and */ with "quotes", $cppClass, {0} and a backslash \\

    static_assert(false); // \\n ??/
    #error "this is text" \\
    """
    out[None] = fun(cast(U, x[None]))


@linalg_structured_op
def combine(
    x=TensorDef(T), y=TensorDef(T), out=TensorDef(T, output=True), fun=BinaryFnAttrDef(default=BinaryFn.add)
):
    out[None] = fun(x[None], y[None])


@linalg_structured_op
def splat(value=ScalarDef(T), out=TensorDef(U, output=True), cast=TypeFnAttrDef(default=TypeFn.cast_signed)):
    implements(FillOpInterface)
    out[None] = cast(U, value)


@linalg_structured_op
def product(a=TensorDef(T, S.M, S.K), b=TensorDef(T, S.K, S.N), c=TensorDef(T, S.M, S.N, output=True)):
    implements(ContractionOpInterface)
    c[D.m, D.n] += a[D.m, D.k] * b[D.k, D.n]


@linalg_structured_op
def ramp(x=TensorDef(T, S.N), out=TensorDef(T, S.N, output=True), signs=TensorDef(T, S.N, output=True)):
    out[D.i] = x[D.i] + TypeFn.cast_signed(T, index(D.i)) * 200
    signs[D.i] = TernaryFn.select(x[D.i] < 0, -x[D.i], TypeFn.cast_signed(T, const(2.5)))


@linalg_structured_op
def halve(x=TensorDef(T, S.N), out=TensorDef(T, S.N, output=True)):
    out[D.i] = x[D.i] * 0.5


@linalg_structured_op
def repeat(x=TensorDef(T, S.M), out=TensorDef(T, S.N, output=True), times=AttributeDef(S.R)):
    out[D.i] = x[D.i // S.R]


@linalg_structured_op
def flipped(x=TensorDef(T, S.L), w=TensorDef(T, S.K), out=TensorDef(T, S.N, output=True)):
    out[D.i] += x[D.i - D.k + 2] * w[D.k]


@linalg_structured_op
def pool(
    x=TensorDef(T, S.L),
    window=TensorDef(T, S.K, index_dims=[D.k]),
    out=TensorDef(T, S.N, output=True),
    strides=IndexAttrDef(S.STRIDE, default=[2]),
    fold=BinaryFnAttrDef(default=BinaryFn.max_signed),
):
    domain(D.i, D.k)
    out[D.i] = fold[D.k](x[D.i * S.STRIDE + D.k])


@linalg_structured_op
def old_pool(
    x=TensorDef(T, S.L),
    window=TensorDef(T, S.K, index_dims=[D.k]),
    out=TensorDef(T, S.N, output=True),
    steps=IndexAttrDef(S.STEP, default=[3]),
    fold=BinaryFnAttrDef(default=BinaryFn.add),
):
    """Canonicalizes to `pool`, through the accessors and the builder that takes attributes."""
    defines(Canonicalizer)
    domain(D.i, D.k)
    out[D.i] = fold[D.k](x[D.i * S.STEP + D.k])


@linalg_structured_op
def sum_of_three(x=TensorDef(T, S.N, 3), out=TensorDef(T, S.N, output=True)):
    out[D.i] += x[D.i, D.k]


@linalg_structured_op
def wrapped(
    x=TensorDef(T, S.L),
    w=TensorDef(T, S.K),
    out=TensorDef(T, S.N, output=True),
    steps=IndexAttrDef(S.A, S.B, S.PERIOD, S.Q, S.R, default=[1, 1, 4, 2, 2]),
):
    out[D.i] += x[(D.i * S.A + D.k * S.B) % S.PERIOD + D.i // S.Q - D.k % S.R] * w[D.k]


@linalg_structured_op
def waves(x=TensorDef(T), y=TensorDef(T), out=TensorDef(T, output=True)):
    functions = [
        UnaryFn.sin,
        UnaryFn.cos,
        UnaryFn.tan,
        UnaryFn.asin,
        UnaryFn.acos,
        UnaryFn.atan,
        UnaryFn.sinh,
    ]
    functions += [UnaryFn.cosh, UnaryFn.asinh, UnaryFn.acosh, UnaryFn.atanh, UnaryFn.log1p, UnaryFn.expm1]
    functions += [UnaryFn.log2, UnaryFn.log10, UnaryFn.exp2, UnaryFn.erfc, UnaryFn.trunc]
    out[None] = sum(function(x[None]) for function in functions) * BinaryFn.atan2(x[None], y[None])


@linalg_structured_op
def bits(x=TensorDef(T), y=TensorDef(T), out=TensorDef(T, output=True)):
    out[None] = UnaryFn.popcount(~x[None] & y[None] | x[None] ^ y[None])


@linalg_structured_op
def power(x=TensorDef(T), y=TensorDef(T), out=TensorDef(T, output=True)):
    out[None] = x[None] ** y[None]


@linalg_structured_op
def loudness(x=TensorDef(T), out=TensorDef(U, output=True)):
    out[None] = 2 * abs(UnaryFn.exp(UnaryFn.sin(x[None])))


@linalg_structured_op
def weigh(x=TensorDef(T), y=TensorDef(U), out=TensorDef(T, output=True)):
    out[None] = abs(x[None]) * x[None] * y[None]


@linalg_structured_op
def count_within(x=TensorDef(T, S.M, S.N), out=TensorDef(U, S.M, output=True)):
    out[D.m] += 2 <= x[D.m, D.n] <= 3
