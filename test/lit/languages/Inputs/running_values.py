from rlinalg.dsl import *

X, TOTAL, VECTOR = TensorDef(T, S.N), TensorDef(T, output=True), TensorDef(T, S.N, output=True)
select, greatest = TernaryFn.select, BinaryFn.max_signed


@linalg_structured_op
def shares(I=X, total=TOTAL, O=VECTOR):
    total[None] += I[D.i]
    # CHECK: [[@LINE+2]]:5: error: output 'O' reads 'total' while that is still being reduced
    # CHECK: hint: {{.*}}for all of it, use the reduction as a value
    O[D.i] = I[D.i] / total[None]


@linalg_structured_op
def divisor(I=X, peak=TOTAL, total=TOTAL):
    peak[None] = ReduceFn.max_signed[D.i](I[D.i])
    # CHECK: [[@LINE+1]]:5: error: output 'total' reads 'peak' while
    total[None] += UnaryFn.exp(I[D.i] - peak[None])


@linalg_structured_op
def above_the_sum(I=X, total=TOTAL, last=TOTAL):
    total[None] += I[D.i]
    # CHECK: [[@LINE+1]]:5: error: output 'last' reads 'total' while
    last[None] = select(I[D.i] > total[None], I[D.i], last[None])


@linalg_structured_op
def ties(I=X, peak=TOTAL, count=TOTAL):
    peak[None] = ReduceFn.max_signed[D.i](I[D.i])
    # CHECK: [[@LINE+1]]:5: error: output 'count' reads 'peak' while
    count[None] = select(I[D.i] >= peak[None], count[None] + 1, count[None])


@linalg_structured_op
def rows_then_all(I=TensorDef(T, S.M, S.N), rows=TensorDef(T, S.M, output=True), O=TOTAL):
    rows[D.m] += I[D.m, D.n]
    # CHECK: [[@LINE+1]]:5: error: output 'O' reads 'rows' while
    O[None] = ReduceFn.max_signed[D.m, D.n](rows[D.m] + I[D.m, D.n])


@linalg_structured_op
def halves(I=X, K=TensorDef(T, S.N), pairs=TensorDef(T, S.H, output=True), O=VECTOR):
    pairs[D.i // 2] += I[D.i]
    # CHECK: [[@LINE+1]]:5: error: output 'O' reads 'pairs' while
    O[D.i] = K[D.i] / pairs[D.i // 2]


# The rest are sound.


@linalg_structured_op
def argmin(I=X, least=TOTAL, where=TensorDef(I64, output=True)):
    position = cast(I64, index(D.i))
    better = (I[D.i] < least[None]) + (I[D.i] == least[None]) * (position > where[None])
    least[None] = select(better, I[D.i], least[None])
    where[None] = select(better, position, where[None])


@linalg_structured_op
def two_greatest(I=X, first=TOTAL, second=TOTAL):
    first[None] = ReduceFn.max_signed[D.i](I[D.i])
    second[None] = select(I[D.i] > first[None], first[None], greatest(second[None], I[D.i]))


@linalg_structured_op
def one_pass_divisor(I=X, peak=TOTAL, total=TOTAL):
    peak[None] = ReduceFn.max_signed[D.i](I[D.i])
    higher = greatest(I[D.i], peak[None])
    total[None] = total[None] * UnaryFn.exp(peak[None] - higher) + UnaryFn.exp(I[D.i] - higher)


@linalg_structured_op
def step(force=X, speed=VECTOR, place=VECTOR):
    speed[D.i] += force[D.i]
    place[D.i] += speed[D.i]
