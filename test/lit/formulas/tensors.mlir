// RUN: rlinalg-opt generalize %s --ops %S/Inputs/ops.py -o %t.mlir
// RUN: mlir-opt %t.mlir --mlir-print-local-scope | FileCheck %s
// RUN: mlir-opt %t.mlir %{to_llvm} | mlir-translate --mlir-to-llvmir -o %t.ll

// The exponentials are computed once, and each temporary has only the dimensions that it needs.
// CHECK-LABEL: @softmax
// CHECK: %[[M:.*]] = tensor.dim
// CHECK: tensor.empty(%[[M]]) : tensor<?xf32>
// CHECK: arith.constant 0xFF800000
// CHECK: ["parallel", "reduction"]
// CHECK: arith.maximumf
// CHECK: tensor.empty(%[[M]]) : tensor<?x5xf32>
// CHECK: math.exp
// CHECK-NOT: math.exp
// CHECK: ["parallel", "reduction"]
// CHECK-NOT: math.exp
// CHECK: arith.divf
func.func @softmax(%x: tensor<?x5xf32>, %o: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %r = rlinalg.softmax ins(%x : tensor<?x5xf32>) outs(%o : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// CHECK-LABEL: @soft_peak
// CHECK: arith.cmpf ugt
// CHECK-NEXT: arith.cmpf oeq
// CHECK-NEXT: arith.andi
// CHECK: note = "kept"
func.func @soft_peak(%x: tensor<?x?xf64>, %o: tensor<?xf64>, %p: tensor<?xi64>) -> (tensor<?xf64>, tensor<?xi64>) {
  %r:2 = rlinalg.soft_peak {note = "kept"} ins(%x : tensor<?x?xf64>) outs(%o, %p : tensor<?xf64>, tensor<?xi64>)
           -> (tensor<?xf64>, tensor<?xi64>)
  return %r#0, %r#1 : tensor<?xf64>, tensor<?xi64>
}

// The integers of a subscript are signed, and their sum with a dimension is an index.
// CHECK-LABEL: @take
// CHECK: linalg.generic
// CHECK: tensor.extract %{{.*}} : tensor<4xi8>
// CHECK-NEXT: arith.index_cast %{{.*}} : i8 to index
// CHECK: arith.minsi %{{.*}} : index
// CHECK-NOT: linalg.generic
func.func @take(%e: tensor<?xf32>, %i: tensor<4xi8>, %o: tensor<4xf32>) -> tensor<4xf32> {
  %r = rlinalg.take ins(%e, %i : tensor<?xf32>, tensor<4xi8>) outs(%o : tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// CHECK-LABEL: @groups
// CHECK: scf.for {{.*}} -> (tensor<3xf32>)
// CHECK: tensor.insert
// CHECK: scf.for {{.*}} -> (tensor<3xi64>, tensor<3xf32>)
func.func @groups(%x: tensor<?xf32>, %l: tensor<?xi32>, %t: tensor<3xf32>, %p: tensor<3xi64>) -> (tensor<3xf32>, tensor<3xi64>) {
  %r:2 = rlinalg.groups ins(%x, %l : tensor<?xf32>, tensor<?xi32>) outs(%t, %p : tensor<3xf32>, tensor<3xi64>)
           -> (tensor<3xf32>, tensor<3xi64>)
  return %r#0, %r#1 : tensor<3xf32>, tensor<3xi64>
}

// A border makes no copy, and a read that cannot reach it is an input of the generic.
// CHECK-LABEL: @borders
// CHECK-NOT: tensor.empty
// CHECK: linalg.generic {{.*}} ins(%arg0 : tensor<?xf32>)
// CHECK: arith.cmpi ult
// CHECK-NEXT: scf.if
// CHECK-NOT: linalg.generic
func.func @borders(%x: tensor<?xf32>, %o: tensor<?xf32>) -> tensor<?xf32> {
  %r = rlinalg.borders ins(%x, %x, %x, %x, %x : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>)
         outs(%o : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// New functions and sizes leave an op one generic, on memrefs too.
// CHECK-LABEL: @scalars
// CHECK: memref.dim
// CHECK-NEXT: linalg.generic
// CHECK: complex.exp
// CHECK: math.ctpop
// CHECK-NOT: linalg.generic
func.func @scalars(%x: memref<?xf32>, %k: memref<?xi32>, %z: memref<?xcomplex<f32>>, %w: memref<?xi32>) {
  rlinalg.scalars ins(%x, %k : memref<?xf32>, memref<?xi32>) outs(%z, %w : memref<?xcomplex<f32>>, memref<?xi32>)
  return
}
