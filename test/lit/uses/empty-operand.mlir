// A stride of 0 leaves the window's loop alone in the subscript, so the input is cut to that loop, even if it is empty.
// RUN: rlinalg-opt generalize %s --ops %S/Inputs/ops.py | mlir-opt
// RUN: rlinalg-opt run %s --ops %S/Inputs/ops.py --entry tensors --input random --input random:0 --check | FileCheck %s
// RUN: not rlinalg-opt run %s --ops %S/Inputs/ops.py --entry tensors --input random --input random:3 2>&1 \
// RUN:   | FileCheck %s --check-prefix SHORT

// CHECK: [7.0, 7.0]
// SHORT: dimension 0 of 'I' has size 0 but dimension 0 of 'K' has size 3
func.func @tensors(%i: tensor<0xf32>, %k: tensor<?xf32>) -> tensor<2xf32> {
  %o = arith.constant dense<7.0> : tensor<2xf32>
  %r = rlinalg.window_max {strides = dense<0> : tensor<1xi64>}
         ins(%i, %k : tensor<0xf32>, tensor<?xf32>) outs(%o : tensor<2xf32>) -> tensor<2xf32>
  return %r : tensor<2xf32>
}

func.func @memrefs(%i: memref<0xf32>, %k: memref<?xf32>, %o: memref<2xf32>) {
  rlinalg.window_max {strides = dense<0> : tensor<1xi64>} ins(%i, %k : memref<0xf32>, memref<?xf32>) outs(%o : memref<2xf32>)
  return
}

func.func @output(%x: tensor<?xf32>, %o: tensor<0xf32>) -> tensor<0xf32> {
  %r = rlinalg.spread ins(%x : tensor<?xf32>) outs(%o : tensor<0xf32>) -> tensor<0xf32>
  return %r : tensor<0xf32>
}
