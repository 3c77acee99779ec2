// A layer that is a few times as wide as the operands is stored, though its rows are dynamic and two ops read it.

// RUN: rlinalg-opt explain %s --dynamic --input random:50x32 --input random:32x128 --input random:128x32 \
// RUN:   | sed '/^instead/,$d' | FileCheck %s --implicit-check-not r0=32
// RUN: rlinalg-opt run %s --dynamic --input random:50x32 --input random:32x128 --input random:128x32 --check

// CHECK: loops: p0=? p1=128 r0=32
func.func @main(%x: tensor<?x32xf32>, %up: tensor<32x128xf32>, %down: tensor<128x32xf32>) -> tensor<?x32xf32> {
  %first = arith.constant 0 : index
  %rows = tensor.dim %x, %first : tensor<?x32xf32>
  %zero = arith.constant 0.0 : f32
  %wide_room = tensor.empty(%rows) : tensor<?x128xf32>
  %wide = linalg.fill ins(%zero : f32) outs(%wide_room : tensor<?x128xf32>) -> tensor<?x128xf32>
  %hidden = linalg.matmul ins(%x, %up : tensor<?x32xf32>, tensor<32x128xf32>)
      outs(%wide : tensor<?x128xf32>) -> tensor<?x128xf32>
  %one = arith.constant dense<1.0> : tensor<f32>
  %largest = linalg.reduce { arith.maximumf } ins(%hidden : tensor<?x128xf32>) outs(%one : tensor<f32>) dimensions = [0, 1]
  %scale = linalg.broadcast ins(%largest : tensor<f32>) outs(%wide : tensor<?x128xf32>) dimensions = [0, 1]
  %scaled = linalg.div ins(%hidden, %scale : tensor<?x128xf32>, tensor<?x128xf32>)
      outs(%wide : tensor<?x128xf32>) -> tensor<?x128xf32>
  %narrow_room = tensor.empty(%rows) : tensor<?x32xf32>
  %narrow = linalg.fill ins(%zero : f32) outs(%narrow_room : tensor<?x32xf32>) -> tensor<?x32xf32>
  %result = linalg.matmul ins(%scaled, %down : tensor<?x128xf32>, tensor<128x32xf32>)
      outs(%narrow : tensor<?x32xf32>) -> tensor<?x32xf32>
  return %result : tensor<?x32xf32>
}
