"""Products of vectors and matrices. Operands are cast to the output's type before they are multiplied."""

from rlinalg.dsl import *

T1, T2 = TV.T1, TV.T2
b, m, n, k, m0, n0, k0 = D.b, D.m, D.n, D.k, D.m0, D.n0, D.k0
CAST = TypeFnAttrDef(default=TypeFn.cast_signed)


def product(x, y, cast=TypeFn.cast_signed):
    return cast(U, x) * cast(U, y)


def centred(x, zero_point):
    return TypeFn.cast_signed(U, x) - TypeFn.cast_signed(U, zero_point)


@linalg_structured_op
def matmul(
    A=TensorDef(T1, S.M, S.K),
    B=TensorDef(T2, S.K, S.N),
    C=TensorDef(U, S.M, S.N, output=True),
    cast=CAST,
):
    """Adds the matrix product of A and B to C."""
    implements(ContractionOpInterface)
    domain(m, n, k)
    C[m, n] += product(A[m, k], B[k, n], cast)


@linalg_structured_op
def matmul_transpose_a(
    A=TensorDef(T1, S.K, S.M),
    B=TensorDef(T2, S.K, S.N),
    C=TensorDef(U, S.M, S.N, output=True),
    cast=CAST,
):
    """A matrix product whose left factor is stored transposed."""
    implements(ContractionOpInterface)
    domain(m, n, k)
    C[m, n] += product(A[k, m], B[k, n], cast)


@linalg_structured_op
def matmul_transpose_b(
    A=TensorDef(T1, S.M, S.K),
    B=TensorDef(T2, S.N, S.K),
    C=TensorDef(U, S.M, S.N, output=True),
    cast=CAST,
):
    """A matrix product whose right factor is stored transposed."""
    implements(ContractionOpInterface)
    domain(m, n, k)
    C[m, n] += product(A[m, k], B[n, k], cast)


@linalg_structured_op
def quantized_matmul(
    A=TensorDef(T1, S.M, S.K),
    B=TensorDef(T2, S.K, S.N),
    a_zero=ScalarDef(I32),
    b_zero=ScalarDef(I32),
    C=TensorDef(U, S.M, S.N, output=True),
):
    """A matrix product that first subtracts each factor's zero point."""
    domain(m, n, k)
    C[m, n] += centred(A[m, k], a_zero) * centred(B[k, n], b_zero)


@linalg_structured_op
def batch_matmul(
    A=TensorDef(T1, S.Batch, S.M, S.K),
    B=TensorDef(T2, S.Batch, S.K, S.N),
    C=TensorDef(U, S.Batch, S.M, S.N, output=True),
    cast=CAST,
):
    """One matrix product for each index of the first dimension."""
    implements(ContractionOpInterface)
    domain(b, m, n, k)
    C[b, m, n] += product(A[b, m, k], B[b, k, n], cast)


@linalg_structured_op
def batch_matmul_transpose_a(
    A=TensorDef(T1, S.Batch, S.K, S.M),
    B=TensorDef(T2, S.Batch, S.K, S.N),
    C=TensorDef(U, S.Batch, S.M, S.N, output=True),
    cast=CAST,
):
    """A batch of matrix products whose left factors are stored transposed."""
    implements(ContractionOpInterface)
    domain(b, m, n, k)
    C[b, m, n] += product(A[b, k, m], B[b, k, n], cast)


@linalg_structured_op
def batch_matmul_transpose_b(
    A=TensorDef(T1, S.Batch, S.M, S.K),
    B=TensorDef(T2, S.Batch, S.N, S.K),
    C=TensorDef(U, S.Batch, S.M, S.N, output=True),
    cast=CAST,
):
    """A batch of matrix products whose right factors are stored transposed."""
    implements(ContractionOpInterface)
    domain(b, m, n, k)
    C[b, m, n] += product(A[b, m, k], B[b, n, k], cast)


@linalg_structured_op
def quantized_batch_matmul(
    A=TensorDef(T1, S.Batch, S.M, S.K),
    B=TensorDef(T2, S.Batch, S.K, S.N),
    a_zero=ScalarDef(I32),
    b_zero=ScalarDef(I32),
    C=TensorDef(U, S.Batch, S.M, S.N, output=True),
):
    """A batch of matrix products that first subtract each factor's zero point."""
    domain(b, m, n, k)
    C[b, m, n] += centred(A[b, m, k], a_zero) * centred(B[b, k, n], b_zero)


@linalg_structured_op
def batch_reduce_matmul(
    A=TensorDef(T1, S.Batch, S.M, S.K),
    B=TensorDef(T2, S.Batch, S.K, S.N),
    C=TensorDef(U, S.M, S.N, output=True),
    cast=CAST,
):
    """Adds all the products of a batch of matrices to one matrix."""
    implements(ContractionOpInterface)
    domain(b, m, n, k)
    C[m, n] += product(A[b, m, k], B[b, k, n], cast)


@linalg_structured_op
def mmt4d(
    A=TensorDef(T1, S.M, S.K, S.M0, S.K0),
    B=TensorDef(T2, S.N, S.K, S.N0, S.K0),
    C=TensorDef(U, S.M, S.N, S.M0, S.N0, output=True),
):
    """The product of A and the transpose of B, with every matrix stored in tiles.

    The first two dimensions choose a tile, and the last two an element of it.
    """
    implements(ContractionOpInterface)
    domain(m, n, k, m0, n0, k0)
    C[m, n, m0, n0] += product(A[m, k, m0, k0], B[n, k, n0, k0])


@linalg_structured_op
def batch_mmt4d(
    A=TensorDef(T1, S.Batch, S.M, S.K, S.M0, S.K0),
    B=TensorDef(T2, S.Batch, S.N, S.K, S.N0, S.K0),
    C=TensorDef(U, S.Batch, S.M, S.N, S.M0, S.N0, output=True),
):
    """One `mmt4d` for each index of the first dimension."""
    implements(ContractionOpInterface)
    domain(b, m, n, k, m0, n0, k0)
    C[b, m, n, m0, n0] += product(A[b, m, k, m0, k0], B[b, n, k, n0, k0])


@linalg_structured_op
def matvec(A=TensorDef(T1, S.M, S.K), B=TensorDef(T2, S.K), C=TensorDef(U, S.M, output=True)):
    """A matrix times a column vector."""
    implements(ContractionOpInterface)
    domain(m, k)
    C[m] += product(A[m, k], B[k])


@linalg_structured_op
def vecmat(A=TensorDef(T1, S.K), B=TensorDef(T2, S.K, S.N), C=TensorDef(U, S.N, output=True)):
    """A row vector times a matrix."""
    implements(ContractionOpInterface)
    domain(n, k)
    C[n] += product(A[k], B[k, n])


@linalg_structured_op
def batch_matvec(
    A=TensorDef(T1, S.Batch, S.M, S.K),
    B=TensorDef(T2, S.Batch, S.K),
    C=TensorDef(U, S.Batch, S.M, output=True),
):
    """A matrix times a column vector, for each index of the first dimension."""
    implements(ContractionOpInterface)
    domain(b, m, k)
    C[b, m] += product(A[b, m, k], B[b, k])


@linalg_structured_op
def batch_vecmat(
    A=TensorDef(T1, S.Batch, S.K),
    B=TensorDef(T2, S.Batch, S.K, S.N),
    C=TensorDef(U, S.Batch, S.N, output=True),
):
    """A row vector times a matrix, for each index of the first dimension."""
    implements(ContractionOpInterface)
    domain(b, n, k)
    C[b, n] += product(A[b, k], B[b, k, n])


@linalg_structured_op
def dot(A=TensorDef(T1, S.K), B=TensorDef(T2, S.K), C=TensorDef(U, output=True)):
    """Adds the inner product of two vectors to a tensor of rank 0."""
    implements(ContractionOpInterface)
    domain(k)
    C[None] += product(A[k], B[k])
