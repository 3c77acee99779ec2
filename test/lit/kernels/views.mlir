// RUN: rlinalg-opt run %s --input 2.0 | FileCheck %s

// One result is returned. The next is read only through a reshape, so its op must vanish into the kernel.
// CHECK: [2.0, 2.0, 2.0, 2.0]
// CHECK: [16.0, 16.0]
// CHECK-NEXT: [16.0, 16.0]
func.func @main(%x: f32) -> (tensor<4xf32>, tensor<2x2xf32>) {
  %flat = tensor.empty() : tensor<4xf32>
  %a = linalg.fill ins(%x : f32) outs(%flat : tensor<4xf32>) -> tensor<4xf32>
  %b = linalg.square ins(%a : tensor<4xf32>) outs(%flat : tensor<4xf32>) -> tensor<4xf32>
  %view = tensor.expand_shape %b [[0, 1]] output_shape [2, 2] : tensor<4xf32> into tensor<2x2xf32>
  %square = tensor.empty() : tensor<2x2xf32>
  %c = linalg.square ins(%view : tensor<2x2xf32>) outs(%square : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %a, %c : tensor<4xf32>, tensor<2x2xf32>
}
