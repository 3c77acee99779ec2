// A loop may be shorter than a dimension that it indexes through a computed subscript, or have no trips at all.
// RUN: sed -E 's/ (dsp|probe)\./ rlinalg./' %s | sed '/^module/,$d' | %rlinalg-opt verify - %{specs}
// RUN: %probe-opt %s --convert-linalg-to-loops --canonicalize | FileCheck %s --check-prefix=LOOPS
// RUN: %probe-opt %s --transform-interpreter --canonicalize | FileCheck %s --check-prefix=TILED

// LOOPS-LABEL: @longer
// LOOPS:         scf.for %{{.*}} = %c0 to %c4
// TILED-LABEL: @longer
// TILED:         probe.repeat {{.*}} ins(%{{.*}} : memref<2xf32, {{.*}}>) outs(%{{.*}} : memref<2xf32,
func.func @longer(%x: memref<5xf32>, %out: memref<4xf32>) {
  probe.repeat {times = dense<1> : tensor<1xi64>} ins(%x : memref<5xf32>) outs(%out : memref<4xf32>)
  return
}

// LOOPS-LABEL: @maybe_longer
// LOOPS:         %[[SIZE:.*]] = memref.dim %arg1
// LOOPS:         scf.for %{{.*}} = %c0 to %[[SIZE]]
func.func @maybe_longer(%x: memref<?xf32>, %out: memref<?xf32>) {
  probe.repeat {times = dense<1> : tensor<1xi64>} ins(%x : memref<?xf32>) outs(%out : memref<?xf32>)
  return
}

// LOOPS-LABEL: @no_taps
// LOOPS-NEXT:    return
func.func @no_taps(%x: memref<4xf32>, %taps: memref<0xf32>, %out: memref<9xf32>) {
  dsp.fir ins(%x, %taps : memref<4xf32>, memref<0xf32>) outs(%out : memref<9xf32>)
  return
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %ops = transform.structured.match ops{["probe.repeat"]} in %root : (!transform.any_op) -> !transform.any_op
    %tiled:2 = transform.structured.tile_using_for %ops tile_sizes [2] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
