import numpy

VECTOR, MATRIX = TensorDef(T, S.N), TensorDef(T, S.N, S.K)
OUT = TensorDef(T, S.N, output=True)

@linalg_structured_op
def no_import(X=VECTOR, O=OUT):
    # CHECK: [[@LINE+2]]:23: error: name 'np' is not defined
    # CHECK: {{^}}hint: add 'import numpy as np' to the file, for numbers such as math.pi
    O[D.i] = X[D.i] * np.pi

@linalg_structured_op
def root(X=VECTOR, O=OUT):
    # CHECK: [[@LINE+2]]:34: error: the op depends on this call of imported Python
    # CHECK: {{^}}hint: write UnaryFn.sqrt, which takes plain numbers too
    O[D.i] = X[D.i] * numpy.pi / numpy.sqrt(X[D.i])

@linalg_structured_op
def numpys_where(X=VECTOR, O=OUT):
    # CHECK: [[@LINE+2]]:14: error: the op depends on this call of imported Python
    # CHECK: {{^}}hint: write TernaryFn.select
    O[D.i] = numpy.where(X[D.i] > 0, X[D.i], 0)

@linalg_structured_op
def numpys_sum(X=MATRIX, O=OUT):
    # CHECK: [[@LINE+2]]:14: error: the op depends on this call of imported Python
    # CHECK: {{^}}hint: to reduce over a dimension, write ReduceFn.add[D.k]
    O[D.i] = numpy.sum(X[D.i, D.k], axis=1)

@linalg_structured_op
def sum_of_value(X=MATRIX, O=OUT):
    # CHECK: [[@LINE+2]]:18: error: Python's 'sum' takes a list, but is given a value
    # CHECK: {{^}}hint: to reduce over a dimension, write ReduceFn.add[D.k]
    O[D.i] = sum(X[D.i, D.k], D.k)

@linalg_structured_op
def max_of_value(X=MATRIX, O=OUT):
    # CHECK: [[@LINE+2]]:18: error: Python's 'max' takes a list, but is given a value
    # CHECK: {{^}}hint: to reduce over a dimension, write ReduceFn.max[D.k]
    O[D.i] = max(X[D.i, D.k])

@linalg_structured_op
def sum_over_range(X=MATRIX, O=OUT):
    # CHECK: [[@LINE+2]]:43: error: expected an integer, found a symbol
    # CHECK: {{^}}hint: {{.*}} write ReduceFn.add[D.k]
    O[D.i] = sum(X[D.i, k] for k in range(S.K))

@linalg_structured_op
def sum_over_dimension(X=MATRIX, O=OUT):
    # CHECK: [[@LINE+2]]:37: error: expected a list, found a dimension
    # CHECK: {{^}}hint: {{.*}} write ReduceFn.add[D.k]
    O[D.i] = sum(X[D.i, k] for k in D.k)

@linalg_structured_op
def method(X=MATRIX, O=OUT):
    # CHECK: [[@LINE+2]]:14: error: the op depends on this attribute
    # CHECK: {{^}}hint: to reduce over a dimension, write ReduceFn.add[D.k](X[D.i, D.k]) / S.K
    O[D.i] = X[D.i, D.k].mean()

@linalg_structured_op
def no_dimensions(X=MATRIX, O=OUT):
    # CHECK: [[@LINE+2]]:27: error: expected a dimension such as D.i, found a value
    # CHECK: {{^}}hint: name the dimensions first
    O[D.i] = ReduceFn.add(X[D.i, D.k])

@linalg_structured_op
def calls_an_op(X=VECTOR, O=OUT):
    # CHECK: [[@LINE+2]]:14: error: 'method' is an op
    # CHECK: {{^}}hint: move the formula into a plain 'def'
    O[D.i] = method(X)[D.i]

@linalg_structured_op
def reads_a_result(X=MATRIX, mean=OUT, O=TensorDef(T, S.N, S.K, output=True)):
    mean[D.i] = ReduceFn.add[D.k](X[D.i, D.k]) / S.K
    # CHECK: [[@LINE+2]]:5: error: output 'O' reads 'mean', which does not hold its result yet
    # CHECK: {{^}}hint: give the value a name
    O[D.i, D.k] = X[D.i, D.k] - mean[D.i]

@linalg_structured_op
def reduces_its_running_value(X=MATRIX, O=OUT):
    # CHECK: [[@LINE+1]]:5: error: a reduction inside this value reads 'O' while that is still being reduced
    O[D.i] += X[D.i, D.k] * ReduceFn.add[D.i](O[D.i])

@linalg_structured_op
def free_dimension(X=MATRIX, O=OUT):
    # CHECK: [[@LINE+1]]:5: error: dimension 'k' is neither in the output O[i] nor reduced
    O[D.i] = X[D.i, D.k] / ReduceFn.add[D.k](X[D.i, D.k])

@linalg_structured_op
def misspelt_dimension(X=VECTOR, O=OUT):
    # CHECK: [[@LINE+1]]:36: error: reduction over unused dimension 'j'
    O[D.i] = X[D.i] / ReduceFn.add[D.j](X[D.i])

@linalg_structured_op
def scatter_reads_elsewhere(L=VECTOR, O=OUT):
    # CHECK: [[@LINE+1]]:17: error: output 'O' is read at other subscripts than it is written at
    O[L[D.i]] = O[L[D.i] + 1]

@linalg_structured_op
# CHECK: [[@LINE+2]]:42: error: unknown border 'warp'
# CHECK: {{^}}hint: {{.*}}wrap
def wrong_border(X=TensorDef(T, S.N, pad="warp"), O=OUT):
    O[D.i] = X[D.i]

@linalg_structured_op
# CHECK: [[@LINE+1]]:66: error: an output has no border
def output_border(X=VECTOR, O=TensorDef(T, S.N, output=True, pad=0)):
    O[D.i] = X[D.i]

@linalg_structured_op
# CHECK: [[@LINE+1]]:21: error: 0.5 is not a value of type i32
def fraction_border(X=TensorDef(I32, S.N, pad=0.5), O=OUT):
    O[D.i] = X[D.i - 1]

@linalg_structured_op
# CHECK: [[@LINE+2]]:60: error: an attribute cannot choose 'sin'
# CHECK: {{^}}hint: it chooses among MLIR's: exp, log
def chooses_sine(X=VECTOR, O=OUT, f=UnaryFnAttrDef(default=UnaryFn.sin)):
    O[D.i] = f(X[D.i])

@linalg_structured_op
# CHECK: [[@LINE+1]]:14: error: op 'any_rank' has no dimensions, but 'X' has a border
def any_rank(X=TensorDef(T, pad=0), O=TensorDef(T, output=True)):
    O[None] = X[None]

@linalg_structured_op
def many_reductions(X=VECTOR, O=OUT):
    t = X[D.i]
    for _ in range(257):
        # CHECK: [[@LINE+1]]:17: error: this is past the limit of 256 reductions in an op
        t = t - ReduceFn.add[D.i](t)
    O[D.i] = t
