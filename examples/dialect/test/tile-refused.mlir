// A slice of `x[i // 3]` would not start on a multiple of 3, so tiling says no.
// RUN: not %probe-opt %s --transform-interpreter 2>&1 | FileCheck %s

func.func @f(%x: tensor<2xf32>, %o: tensor<6xf32>) -> tensor<6xf32> {
  // CHECK: :[[@LINE+1]]:8: error: 'probe.repeat' op cannot be tiled along loop 0, because subscript 0 of operand 0
  %r = probe.repeat {times = dense<3> : tensor<1xi64>} ins(%x : tensor<2xf32>) outs(%o : tensor<6xf32>) -> tensor<6xf32>
  return %r : tensor<6xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["probe.repeat"]} in %root : (!transform.any_op) -> !transform.any_op
    %tiled:2 = transform.structured.tile_using_for %op tile_sizes [4] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
