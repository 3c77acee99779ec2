// A reshape writes its index twice. A chain of them is stored every few steps, so that no index grows without bound.
// RUN: rlinalg-opt run %s --input random --check 2>&1 | FileCheck %s
// RUN: rlinalg-opt explain %s | FileCheck %s --check-prefix PLAN

// CHECK: check passed: result 0 equals that of plain loops
// PLAN-COUNT-4: {{^}}kernel

!wide = tensor<6x35xf32>
!tall = tensor<35x6xf32>

func.func private @shuffle(%x: !wide) -> !wide {
  %empty = tensor.empty() : !tall
  %turned = linalg.transpose ins(%x : !wide) outs(%empty : !tall) permutation = [1, 0]
  %flat = tensor.collapse_shape %turned [[0, 1]] : !tall into tensor<210xf32>
  %y = tensor.expand_shape %flat [[0, 1]] output_shape [6, 35] : tensor<210xf32> into !wide
  return %y : !wide
}

func.func private @six_shuffles(%x0: !wide) -> !wide {
  %x1 = call @shuffle(%x0) : (!wide) -> !wide
  %x2 = call @shuffle(%x1) : (!wide) -> !wide
  %x3 = call @shuffle(%x2) : (!wide) -> !wide
  %x4 = call @shuffle(%x3) : (!wide) -> !wide
  %x5 = call @shuffle(%x4) : (!wide) -> !wide
  %x6 = call @shuffle(%x5) : (!wide) -> !wide
  return %x6 : !wide
}

func.func @main(%x0: !wide) -> !wide {
  %x1 = call @six_shuffles(%x0) : (!wide) -> !wide
  %x2 = call @six_shuffles(%x1) : (!wide) -> !wide
  %x3 = call @six_shuffles(%x2) : (!wide) -> !wide
  %x4 = call @six_shuffles(%x3) : (!wide) -> !wide
  %x5 = call @six_shuffles(%x4) : (!wide) -> !wide
  %x6 = call @six_shuffles(%x5) : (!wide) -> !wide
  return %x6 : !wide
}
