// DEFINE: %{summary} = rlinalg-opt explain %s --plan-for avx2 --threads 1

// RUN: %{summary} --entry twice | head -n 3 | FileCheck %s --match-full-lines
// CHECK:       summary: 2 kernels, 1 distinct; {{[0-9.]+}} KiB of temporaries
// CHECK-EMPTY:
// CHECK-NEXT:  kernel 0: {{.*}}
func.func @twice(%x: tensor<64x64xf32>, %w: tensor<64x64xf32>, %v: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %zero = arith.constant dense<0.0> : tensor<64x64xf32>
  %y = linalg.matmul ins(%x, %w : tensor<64x64xf32>, tensor<64x64xf32>) outs(%zero : tensor<64x64xf32>) -> tensor<64x64xf32>
  %z = linalg.matmul ins(%v, %y : tensor<64x64xf32>, tensor<64x64xf32>) outs(%zero : tensor<64x64xf32>) -> tensor<64x64xf32>
  return %z : tensor<64x64xf32>
}

// RUN: %{summary} --entry bands | head -n 1 | FileCheck %s --check-prefix BANDS --match-full-lines
// BANDS: summary: 4 kernels, 4 in bands; {{.*}} of temporaries
func.func @bands(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %r = linalg.softmax dimension(1) ins(%x : tensor<?x?xf32>) outs(%x : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// RUN: %{summary} --entry open | head -n 1 | FileCheck %s --check-prefix GROWING
// GROWING: temporaries that grow with the sizes
func.func @open(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %y = linalg.matmul ins(%x, %x : tensor<?x?xf32>, tensor<?x?xf32>) outs(%x : tensor<?x?xf32>) -> tensor<?x?xf32>
  %z = linalg.matmul ins(%y, %y : tensor<?x?xf32>, tensor<?x?xf32>) outs(%x : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %z : tensor<?x?xf32>
}

// RUN: %{summary} --entry printing | head -n 1 | FileCheck %s --check-prefix PLAIN --match-full-lines
// PLAIN: summary: 0 kernels; 1 op as plain loops
func.func @printing(%x: memref<4xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%x : memref<4xf32>) {
  ^bb0(%a: f32):
    vector.print %a : f32
    linalg.yield %a : f32
  }
  return
}
