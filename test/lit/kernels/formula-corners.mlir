// Corners of gathers, scatters, borders and nested reductions.
// RUN: split-file %s %t

//--- ops.py
from rlinalg.dsl import *

@linalg_structured_op
def place(I=TensorDef(I32, S.N), X=TensorDef(T, S.N), O=TensorDef(T, S.M, S.N, output=True)):
    O[I[D.n], D.n] = X[D.n]

@linalg_structured_op
def cycle(X=TensorDef(T, S.N, pad="wrap"), K=TensorDef(T, S.K, index_dims=[D.k]), O=TensorDef(T, output=True)):
    O[None] = ReduceFn.add[D.k](X[D.k]) + 1

@linalg_structured_op
def turn(X=TensorDef(F32, S.N, S.K), W=TensorDef(F32, S.L), O=TensorDef(T, S.N, output=True)):
    O[D.n] += (X[D.n, D.k] + W[D.n + D.k]) * 1j

//--- place.mlir
// The lanes past the end of a row store nothing.
// RUN: rlinalg-opt run %t/place.mlir --ops %t/ops.py --entry main | FileCheck %s --check-prefix=PLACE
// PLACE: [-1.0, -1.0, -1.0],
// PLACE-NEXT: [1.0, 2.0, 3.0]]
func.func private @place(%i: tensor<?xi32>, %x: tensor<?xf32>, %o: tensor<2x?xf32>) -> tensor<2x?xf32> attributes {no_inline} {
  %r = rlinalg.place ins(%i, %x : tensor<?xi32>, tensor<?xf32>) outs(%o : tensor<2x?xf32>) -> tensor<2x?xf32>
  return %r : tensor<2x?xf32>
}

func.func @main() -> tensor<2x?xf32> {
  %rows = arith.constant dense<1> : tensor<3xi32>
  %values = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %start = arith.constant dense<-1.0> : tensor<2x3xf32>
  %i = tensor.cast %rows : tensor<3xi32> to tensor<?xi32>
  %x = tensor.cast %values : tensor<3xf32> to tensor<?xf32>
  %o = tensor.cast %start : tensor<2x3xf32> to tensor<2x?xf32>
  %r = call @place(%i, %x, %o) : (tensor<?xi32>, tensor<?xf32>, tensor<2x?xf32>) -> tensor<2x?xf32>
  return %r : tensor<2x?xf32>
}

//--- cycle.mlir
// A size that is lent comes before that of an axis with a border.
// RUN: rlinalg-opt run %t/cycle.mlir --ops %t/ops.py | FileCheck %s --check-prefix=CYCLE
// CYCLE: 231
func.func @main() -> tensor<i32> {
  %x = arith.constant dense<[10, 100]> : tensor<2xi32>
  %k = tensor.empty() : tensor<5xi32>
  %o = tensor.empty() : tensor<i32>
  %r = rlinalg.cycle ins(%x, %k : tensor<2xi32>, tensor<5xi32>) outs(%o : tensor<i32>) -> tensor<i32>
  return %r : tensor<i32>
}

//--- turn.mlir
// The last complex number of a row of unknown length is not overwritten by the lanes past it.
// RUN: rlinalg-opt run %t/turn.mlir --ops %t/ops.py --dynamic --check --input random:7x3 --input random:9 --input random:7
func.func @main(%x: tensor<?x?xf32>, %w: tensor<?xf32>, %o: tensor<?xcomplex<f32>>) -> tensor<?xcomplex<f32>> {
  %r = rlinalg.turn ins(%x, %w : tensor<?x?xf32>, tensor<?xf32>) outs(%o : tensor<?xcomplex<f32>>) -> tensor<?xcomplex<f32>>
  return %r : tensor<?xcomplex<f32>>
}

//--- power.mlir
// RUN: rlinalg-opt run %t/power.mlir --strict-fp --check --input random:100
func.func @main(%z: tensor<100xcomplex<f32>>) -> tensor<100xcomplex<f32>> {
  %r = linalg.map { complex.exp } ins(%z : tensor<100xcomplex<f32>>) outs(%z : tensor<100xcomplex<f32>>)
  return %r : tensor<100xcomplex<f32>>
}
