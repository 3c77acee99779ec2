// The ops that no spec describes come out as MLIR's own pass makes them, from text, generic form and bytecode.
// RUN: mlir-opt %s --linalg-generalize-named-ops --mlir-print-local-scope -o %t.expected
// RUN: rlinalg-opt generalize %s -o %t.ours
// RUN: FileCheck %s < %t.ours
// RUN: mlir-opt %t.ours --mlir-print-local-scope | sed 's/ attrs =  {kept}//' | diff - %t.expected
// RUN: mlir-opt %s --mlir-print-op-generic | rlinalg-opt generalize - | diff - %t.ours
// RUN: mlir-opt %s --emit-bytecode | rlinalg-opt generalize - | diff - %t.ours

// CHECK-COUNT-2: attrs = {kept}
func.func @f(%a: memref<4x4xf32>, %v: memref<4xf32>, %i: memref<1x9x1xf32>, %k: memref<3x1x1xf32>, %o: memref<1x4x1xf32>) {
  linalg.map {arith.addf} ins(%a, %a : memref<4x4xf32>, memref<4x4xf32>) outs(%a : memref<4x4xf32>)
  linalg.reduce {arith.addf} ins(%a : memref<4x4xf32>) outs(%v : memref<4xf32>) dimensions = [0] {kept}
  linalg.transpose ins(%a : memref<4x4xf32>) outs(%a : memref<4x4xf32>) permutation = [1, 0]
  linalg.broadcast ins(%v : memref<4xf32>) outs(%a : memref<4x4xf32>) dimensions = [0]
  linalg.elementwise kind = #linalg.elementwise_kind<exp> ins(%v : memref<4xf32>) outs(%v : memref<4xf32>)
  linalg.contract indexing_maps = [affine_map<(i, k) -> (k, i)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>]
    ins(%a, %v : memref<4x4xf32>, memref<4xf32>) outs(%v : memref<4xf32>)
  linalg.matmul
    indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k)>, affine_map<(m, n, k) -> (m, n)>]
    ins(%a, %v : memref<4x4xf32>, memref<4xf32>) outs(%a : memref<4x4xf32>)
  linalg.conv_1d_nwc_wcf {strides = dense<2> : tensor<1xi64>, kept}
    ins(%i, %k : memref<1x9x1xf32>, memref<3x1x1xf32>) outs(%o : memref<1x4x1xf32>)
  linalg.softmax dimension(1) ins(%a : memref<4x4xf32>) outs(%a : memref<4x4xf32>)
  return
}
