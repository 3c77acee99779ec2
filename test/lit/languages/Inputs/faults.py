from rlinalg.dsl import *
from elsewhere import weight

VECTOR, MATRIX = TensorDef(T, S.N), TensorDef(T, S.N, S.K)
OUT = TensorDef(T, S.N, output=True)
if weight:
    SCALE = 2
DIMS = [D.i]; ALIAS = DIMS
ALIAS.append(D.k)
GAIN = 1

def configure():
    global GAIN
    GAIN = 2

@linalg_structured_op
def lost_loop(I=MATRIX, O=OUT):
    # CHECK: [[@LINE+2]]:5: error: dimension 'k' is neither in the output O[i] nor reduced
    # CHECK: {{^}}hint: add 'k' to the output's subscripts
    O[D.i] = I[D.i, D.k]

@linalg_structured_op
def short_list(I=TensorDef(T, S.N, S.K, S.L), O=OUT):
    # CHECK: [[@LINE+1]]:5: error: dimension 'l' is neither in the output O[i] nor reduced
    O[D.i] = ReduceFn.add[D.k](I[D.i, D.k, D.l])

@linalg_structured_op
def local_sum_is_no_reduction(I=MATRIX, x=ScalarDef(T), O=OUT):
    t = I[D.i, D.k]
    t += x
    # CHECK: [[@LINE+1]]:5: error: dimension 'k' is neither in the output O[i] nor reduced
    O[D.i] = t

@linalg_structured_op
def unused_reduction(I=VECTOR, O=OUT):
    # CHECK: [[@LINE+2]]:27: error: reduction over unused dimension 'k'
    # CHECK: {{^}}hint: use it in a subscript
    O[D.i] = ReduceFn.add[D.k](I[D.i])

@linalg_structured_op
def repeated_sum(A=VECTOR, B=MATRIX, O=OUT, P=OUT):
    # CHECK: [[@LINE+1]]:5: error: reduction over unused dimension 'k': the value of O[i] does not depend on it
    O[D.i] += A[D.i]
    P[D.i] += B[D.i, D.k]

@linalg_structured_op
def reduced_and_kept(I=VECTOR, O=OUT):
    # CHECK: [[@LINE+1]]:27: error: dimension 'i' is reduced, but is a subscript of the output
    O[D.i] = ReduceFn.add[D.i](I[D.i])

@linalg_structured_op
def no_size(I=VECTOR, O=OUT):
    # CHECK: [[@LINE+1]]:15: error: no operand gives the size of dimension 'k'
    O[D.i] += I[D.i + D.k]

@linalg_structured_op
def float_subscript(I=VECTOR, J=TensorDef(F32, S.N), O=OUT):
    # CHECK: [[@LINE+2]]:16: error: this op cannot use f32 as a subscript
    # CHECK: {{^}}hint: round it and cast it
    O[D.i] = I[J[D.i]]

@linalg_structured_op
def by_zero(I=VECTOR, O=OUT):
    # CHECK: [[@LINE+2]]:16: error: this index divides by zero
    # CHECK: {{^}}hint: a divisor must be positive
    O[D.i] = I[D.i % (2 - 2)]

@linalg_structured_op
def by_hidden_zero(I=VECTOR, O=OUT, s=AttributeDef(S.SW)):
    # CHECK: [[@LINE+1]]:14: error: this index divides by zero
    O[D.i] = I[D.i // (S.SW - S.SW)]

@linalg_structured_op
def integer_by_zero(I=TensorDef(I32, S.N), O=TensorDef(I32, S.N, output=True)):
    # CHECK: [[@LINE+1]]:14: error: this divides an integer by zero
    O[D.i] = I[D.i] / 0

@linalg_structured_op
def unknown_size(I=VECTOR, O=OUT):
    # CHECK: [[@LINE+1]]:16: error: nothing gives symbol 'Q' a value
    O[D.i] = I[S.Q - 1 - D.i]

@linalg_structured_op
def writes_input(I=VECTOR, O=OUT):
    O[D.i] = I[D.i]
    # CHECK: [[@LINE+2]]:5: error: cannot assign to input 'I'
    # CHECK: {{^}}hint: only an output can be assigned
    I[D.i] = O[D.i]

@linalg_structured_op
def writes_twice(I=VECTOR, O=OUT):
    O[D.i] = I[D.i]
    # CHECK: [[@LINE+2]]:5: error: output 'O' is assigned twice
    # CHECK: {{^}}hint: combine the two values
    O[D.i] += I[D.i]

@linalg_structured_op
# CHECK: [[@LINE+1]]:28: error: output 'O' is never assigned
def never_writes(I=VECTOR, O=OUT):
    domain(D.i)

@linalg_structured_op
def scan(I=VECTOR, O=OUT):
    # CHECK: [[@LINE+1]]:14: error: output 'O' is read at O[i - 1], but written at O[i]
    O[D.i] = O[D.i - 1] + I[D.i]

@linalg_structured_op
def two_ranks(I=VECTOR, O=OUT):
    # CHECK: [[@LINE+1]]:23: error: I[i, i] and I[i] disagree on the rank of 'I'
    O[D.i] = I[D.i] + I[D.i, D.i]

@linalg_structured_op
# CHECK: [[@LINE+3]]:22: error: operand 'K' is unused
# CHECK: {{^}}hint: read it or remove it
# CHECK: [[@LINE+1]]:32: error: operand 'x' is unused
def unused(I=VECTOR, K=VECTOR, x=ScalarDef(T), O=OUT):
    dead = K[D.i] * x
    O[D.i] = I[D.i]

@linalg_structured_op
def unbound_type(I=VECTOR, O=OUT):
    # CHECK: [[@LINE+2]]:22: error: unbound type variable 'V'
    # CHECK: {{^}}hint: the operands' types are T
    O[D.i] = cast(T, cast(V, I[D.i]))

@linalg_structured_op
def mixed_types(I=TensorDef(F32, S.N), O=TensorDef(F32, S.N, output=True)):
    # CHECK: [[@LINE+1]]:14: error: 'mul' is given both f32 and f64
    O[D.i] = I[D.i] * const(2.0)

@linalg_structured_op
def half_of_integer(I=TensorDef(I32, S.N), O=TensorDef(I32, S.N, output=True)):
    # CHECK: [[@LINE+1]]:23: error: 0.5 is not a value of type i32
    O[D.i] = I[D.i] * 0.5

@linalg_structured_op
def unknown_function(I=VECTOR, O=OUT):
    # CHECK: [[@LINE+2]]:14: error: unknown function 'UnaryFn.sqr'
    # CHECK: {{^}}hint: did you mean 'sqrt'?
    O[D.i] = UnaryFn.sqr(I[D.i])

@linalg_structured_op
def bare_function(I=VECTOR, O=OUT):
    # CHECK: [[@LINE+2]]:14: error: name 'exp' is not defined
    # CHECK: {{^}}hint: write UnaryFn.exp
    O[D.i] = exp(I[D.i])

@linalg_structured_op
def wrong_arity(I=VECTOR, O=OUT):
    # CHECK: [[@LINE+2]]:14: error: 'add' takes 2 values, but is given 1
    # CHECK: {{^}}hint: write add(a, b)
    O[D.i] = BinaryFn.add(I[D.i])

@linalg_structured_op
def inner_reduction(I=MATRIX, O=OUT):
    # CHECK: [[@LINE+2]]:14: error: 'sub' has no identity for a reduction to start from
    # CHECK: {{^}}hint: use a member of ReduceFn
    O[D.i] = BinaryFn.sub[D.k](I[D.i, D.k]) * 2

@linalg_structured_op
# CHECK: [[@LINE+3]]:5: error: the op name 'generic' is reserved
# CHECK: {{^}}hint: choose another name
# CHECK: [[@LINE+1]]:30: error: the attribute name 'indexing_maps' is reserved
def generic(I=VECTOR, O=OUT, indexing_maps=AttributeDef(S.A)):
    O[D.i] = I[D.i]

# CHECK: [[@LINE+1]]:31: error: "a b" is not a valid name
@linalg_structured_op(op_name="a b", op_class_name="AB")
def renamed(I=VECTOR, O=OUT):
    O[D.i] = I[D.i]

@linalg_structured_op
# CHECK: [[@LINE+1]]:57: error: symbol 'A' already takes its value from 'a'
def shared_symbol(I=VECTOR, O=OUT, a=AttributeDef(S.A), b=AttributeDef(S.A)):
    O[D.i] = I[D.i]

@linalg_structured_op
# CHECK: [[@LINE+1]]:25: error: operand 'I' is out of order
def output_first(O=OUT, I=VECTOR):
    O[D.i] = I[D.i]

@linalg_structured_op
# CHECK: [[@LINE+2]]:44: error: unexpected keyword argument 'ouput'
# CHECK: {{^}}hint: did you mean 'output'?
def misspelt(I=VECTOR, O=TensorDef(T, S.N, ouput=True)):
    O[D.i] = I[D.i]

@linalg_structured_op
def wrong_domain(I=MATRIX, O=OUT):
    # CHECK: [[@LINE+2]]:5: error: the domain (i, j) differs from the dimensions in use (i, k)
    # CHECK: {{^}}hint: list each dimension once
    domain(D.i, D.j)
    O[D.i] += I[D.i, D.k]

@linalg_structured_op
# CHECK: [[@LINE+1]]:27: error: the index_dims (q) of 'K' are not all among the dimensions in use (i)
def idle_window(I=VECTOR, K=TensorDef(T, S.Q, index_dims=[D.q]), O=OUT):
    O[D.i] = I[D.i]

@linalg_structured_op
# CHECK: [[@LINE+4]]:5: error: op 'claims' does not satisfy LinalgContractionOpInterface, which needs a body that adds the product
# CHECK: {{^}}hint: remove the interface
# CHECK: [[@LINE+2]]:5: error: op 'claims' does not satisfy LinalgConvolutionOpInterface, which needs a window
# CHECK: [[@LINE+1]]:5: error: op 'claims' does not satisfy LinalgFillOpInterface, which needs one scalar input
def claims(A=MATRIX, B=TensorDef(T, S.K), O=OUT):
    implements(ContractionOpInterface, ConvolutionOpInterface, FillOpInterface)
    O[D.i] += A[D.i, D.k] + B[D.k]

@linalg_structured_op
def imports_inside(I=VECTOR, O=OUT):
    # CHECK: [[@LINE+1]]:5: error: the op depends on this kind of statement, which is not evaluated
    import os
    O[D.i] = I[D.i]

@linalg_structured_op
def calls_python(I=VECTOR, O=OUT):
    # CHECK: [[@LINE+1]]:23: error: the op depends on this call of imported Python
    O[D.i] = I[D.i] * weight()

@linalg_structured_op
def conditional_setting(I=VECTOR, O=OUT):
    # CHECK: faults.py:7:5: error: the op depends on this setting of 'SCALE'
    # CHECK: [[@LINE+1]]:23: note: 'SCALE' is used here
    O[D.i] = I[D.i] * SCALE

@linalg_structured_op
def changed_list(I=MATRIX, O=OUT):
    # CHECK: faults.py:9:1: error: the op depends on this setting of 'DIMS'
    domain(*DIMS)
    O[D.i] += I[D.i, D.k]

@linalg_structured_op
def set_by_a_call(I=VECTOR, O=OUT):
    # CHECK: faults.py:13:12: error: the op depends on this setting of 'GAIN'
    O[D.i] = I[D.i] * GAIN

@linalg_structured_op
def too_early(I=VECTOR, O=OUT):
    # CHECK: [[@LINE+1]]:23: error: name 'LATER' is not defined
    O[D.i] = I[D.i] * LATER

LATER = 3
