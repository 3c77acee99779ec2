// MLIR's transforms tile, fuse and bufferize the ops, and the result computes the right values.
// RUN: %probe-opt %s --transform-interpreter --canonicalize --cse -o %t.tiled.mlir
// RUN: FileCheck %s --check-prefix=TILED < %t.tiled.mlir
// RUN: %probe-opt %t.tiled.mlir --one-shot-bufferize=bufferize-function-boundaries -o %t.buffers.mlir
// RUN: FileCheck %s --check-prefix=BUFFERS < %t.buffers.mlir
// RUN: %probe-opt %t.buffers.mlir --symbol-dce --convert-linalg-to-loops --expand-strided-metadata --lower-affine \
// RUN:   --convert-scf-to-cf --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-runner --entry-point-result=void --shared-libs=%{llvm}/lib/libmlir_runner_utils.so,%{llvm}/lib/libmlir_c_runner_utils.so \
// RUN:   | FileCheck %s --check-prefix=VALUES

func.func private @printMemrefF32(tensor<*xf32>)

func.func @print(%values: tensor<6xf32>) {
  %unranked = tensor.cast %values : tensor<6xf32> to tensor<*xf32>
  call @printMemrefF32(%unranked) : (tensor<*xf32>) -> ()
  return
}

// TILED-LABEL: @main
// BUFFERS-LABEL: @main
func.func @main() {
  %x = arith.constant dense<[0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12.]> : tensor<13xf32>
  %w = arith.constant dense<[1., 10., 100.]> : tensor<3xf32>
  %zeros = arith.constant dense<0.> : tensor<6xf32>
  %factor = arith.constant 2. : f32

  // TILED: scf.for
  // TILED: dsp.fir {strides = dense<2> : tensor<1xi64>} ins(%{{.*}} : tensor<5xf32>, tensor<3xf32>) outs(%{{.*}} : tensor<2xf32>)
  // TILED-NOT: scf.for
  // TILED: dsp.gain ins(%{{.*}} : tensor<2xf32>, f32)
  // BUFFERS: dsp.fir {{.*}} outs(%{{.*}} : memref<2xf32{{.*}}>){{$}}
  // VALUES: [420, 864, 1308, 1752, 2196, 2640]
  %filtered = dsp.fir {strides = dense<2> : tensor<1xi64>}
    ins(%x, %w : tensor<13xf32>, tensor<3xf32>) outs(%zeros : tensor<6xf32>) -> tensor<6xf32>
  %louder = dsp.gain ins(%filtered, %factor : tensor<6xf32>, f32) outs(%zeros : tensor<6xf32>) -> tensor<6xf32>
  call @print(%louder) : (tensor<6xf32>) -> ()

  // A constant in a subscript counts once, and the last tiles are partial.
  // TILED: dsp.comb {{.*}} outs(%{{.*}} : tensor<?xf32>)
  // VALUES: [741, 852, 963, 1074, 1185, 1296]
  %combed = dsp.comb {spacing = dense<3> : tensor<1xi64>, delay = 1}
    ins(%x, %w : tensor<13xf32>, tensor<3xf32>) outs(%zeros : tensor<6xf32>) -> tensor<6xf32>
  call @print(%combed) : (tensor<6xf32>) -> ()

  // VALUES: [12, 123, 234, 345, 456, 567]
  %flipped = probe.flipped ins(%x, %w : tensor<13xf32>, tensor<3xf32>) outs(%zeros : tensor<6xf32>) -> tensor<6xf32>
  call @print(%flipped) : (tensor<6xf32>) -> ()

  // A tile's loop counters start where the tile does.
  // TILED: linalg.generic
  // VALUES: [0, 200, 400, 600, 800, 1000]
  %ramp:2 = probe.ramp ins(%zeros : tensor<6xf32>) outs(%zeros, %zeros : tensor<6xf32>, tensor<6xf32>) -> (tensor<6xf32>, tensor<6xf32>)
  call @print(%ramp#0) : (tensor<6xf32>) -> ()

  // A tile need not have a size that the op declares.
  // TILED: linalg.generic {{.*}}ins(%{{.*}} : tensor<2x1xf32>)
  // VALUES: [6, 6, 6, 6, 6, 6]
  %twos = arith.constant dense<2.> : tensor<6x3xf32>
  %sums = probe.sum_of_three ins(%twos : tensor<6x3xf32>) outs(%zeros : tensor<6xf32>) -> tensor<6xf32>
  call @print(%sums) : (tensor<6xf32>) -> ()
  return
}

module @schedule attributes {transform.with_named_sequence, sym_visibility = "private"} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %gain = transform.structured.match ops{["dsp.gain"]} in %root : (!transform.any_op) -> !transform.any_op
    %fused:2 = transform.structured.fuse %gain tile_sizes [2] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %comb = transform.structured.match ops{["dsp.comb"]} in %root : (!transform.any_op) -> !transform.any_op
    %both:3 = transform.structured.tile_using_for %comb tile_sizes [4, 2]
      : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    %others = transform.structured.match ops{["probe.flipped", "probe.ramp"]} in %root : (!transform.any_op) -> !transform.any_op
    %first:2 = transform.structured.tile_using_for %others tile_sizes [4] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %sums = transform.structured.match ops{["probe.sum_of_three"]} in %root : (!transform.any_op) -> !transform.any_op
    %parts:3 = transform.structured.tile_using_for %sums tile_sizes [2, 1]
      : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    transform.yield
  }
}
