// RUN: not rlinalg-opt verify %s --ops %S/Inputs/ops.py 2>&1 | FileCheck %s --strict-whitespace --match-full-lines

func.func @f(%i: memref<4xi32>, %k: memref<1xi32>) {
  //      CHECK:{{.*}}rendering.mlir:[[@LINE+6]]:3: error: 'rlinalg.window_max' op has no attribute 'stride'
  // CHECK-NEXT:   |
  // CHECK-NEXT:10 |   rlinalg.window_max {stride = dense<1> : tensor<1xi64>}
  // CHECK-NEXT:   |   ^^^^^^^^^^^^^^^^^^
  // CHECK-NEXT:hint: did you mean 'strides'?
  //
  rlinalg.window_max {stride = dense<1> : tensor<1xi64>}
    ins(%i, %k : memref<4xi32>, memref<1xi32>) outs(%i : memref<4xi32>)
  // CHECK-NEXT:{{.*}}rendering.mlir:[[@LINE+2]]:3: error: 'rlinalg.halve' op cannot represent 0.5 in i32
  //      CHECK:{{.*}}ops.py:{{[0-9]+:[0-9]+}}: note: in this part of its definition
  rlinalg.halve ins(%i : memref<4xi32>) outs(%i : memref<4xi32>)
  //      CHECK:{{.*}}: error: unknown op 'linalg.matmull'
  //      CHECK:hint: did you mean 'matmul'?
  linalg.matmull ins(%i : memref<4xi32>) outs(%i : memref<4xi32>)
  return
}
