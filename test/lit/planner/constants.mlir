// RUN: rlinalg-opt explain %s --plan-for avx2 | FileCheck %s --check-prefix PLAN
// RUN: rlinalg-opt run %s | FileCheck %s

// PLAN:      linalg.square
// PLAN:      runs: once for all calls
// PLAN:      linalg.matmul
// PLAN:      packs: the operand along (p1, r0), once for all calls

// Later passes through the loop find the weights squared and packed.
// CHECK:      5
// CHECK-NEXT: 25
// CHECK-NEXT: 10
// CHECK-NEXT: 50
// CHECK-NEXT: 15
// CHECK-NEXT: 75
func.func @main() {
  %weights = arith.constant dense<[[1, 2], [0, 0], [0, 0], [0, 0], [0, 0], [0, 0], [0, 0], [0, 0], [0, 0], [3, 4]]> : tensor<10x2xi32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c9 = arith.constant 9 : index
  scf.for %i = %c1 to %c4 step %c1 {
    %scale = arith.index_cast %i : index to i32
    %x = tensor.splat %scale : tensor<2x2xi32>
    %floats = tensor.empty() : tensor<10x2xf32>
    %converted = linalg.copy ins(%weights : tensor<10x2xi32>) outs(%floats : tensor<10x2xf32>) -> tensor<10x2xf32>
    %squared = linalg.square ins(%converted : tensor<10x2xf32>) outs(%floats : tensor<10x2xf32>) -> tensor<10x2xf32>
    %zeros = arith.constant dense<0.0> : tensor<2x10xf32>
    %y = linalg.matmul_transpose_b ins(%x, %squared : tensor<2x2xi32>, tensor<10x2xf32>) outs(%zeros : tensor<2x10xf32>) -> tensor<2x10xf32>
    %first = tensor.extract %y[%c0, %c0] : tensor<2x10xf32>
    %last = tensor.extract %y[%c1, %c9] : tensor<2x10xf32>
    vector.print %first : f32
    vector.print %last : f32
  }
  return
}
