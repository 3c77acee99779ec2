// An op joins the parallel loop of its consumer, and ops on buffers are tiled too.
// RUN: dsp-opt %s --transform-interpreter --canonicalize --cse | FileCheck %s

// CHECK-LABEL: @producer
// CHECK: scf.forall
// CHECK: %[[ENERGY:.*]] = dsp.energy ins(%{{.*}} : tensor<2x8xf32>) outs(%{{.*}} : tensor<2xf32>)
// CHECK: dsp.gain ins(%[[ENERGY]], %arg1 : tensor<2xf32>, tensor<f32>)
// CHECK: scf.forall.in_parallel
// CHECK-NOT: dsp.gain
func.func @producer(%frames: tensor<6x8xf32>, %factor: tensor<f32>, %sums: tensor<6xf32>, %o: tensor<6xf32>) -> tensor<6xf32> {
  %energy = dsp.energy ins(%frames : tensor<6x8xf32>) outs(%sums : tensor<6xf32>) -> tensor<6xf32>
  %scaled = dsp.gain ins(%energy, %factor : tensor<6xf32>, tensor<f32>) outs(%o : tensor<6xf32>) -> tensor<6xf32>
  return %scaled : tensor<6xf32>
}

// CHECK-LABEL: @buffers
// CHECK: scf.for
// CHECK: memref.subview %arg0[%{{.*}}] [12] [1]
// CHECK: dsp.fir {{.*}} outs(%{{.*}} : memref<4xf32, strided<[1], offset: ?>>)
func.func @buffers(%x: memref<?xf32>, %w: memref<3xf32>, %o: memref<8xf32>) {
  dsp.fir {strides = dense<3> : tensor<1xi64>} ins(%x, %w : memref<?xf32>, memref<3xf32>) outs(%o : memref<8xf32>)
  return
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %gain = transform.structured.match ops{["dsp.gain"]} in %root : (!transform.any_op) -> !transform.any_op
    %energy = transform.structured.match ops{["dsp.energy"]} in %root : (!transform.any_op) -> !transform.any_op
    %scaled:2 = transform.structured.tile_using_forall %gain tile_sizes [2] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %fused:2 = transform.structured.fuse_into_containing_op %energy into %scaled#1
      : (!transform.any_op, !transform.any_op) -> (!transform.any_op, !transform.any_op)
    %fir = transform.structured.match ops{["dsp.fir"]} in %root : (!transform.any_op) -> !transform.any_op
    %tiled:2 = transform.structured.tile_using_for %fir tile_sizes [4] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
