// DEFINE: %{entry} =
// DEFINE: %{inputs} = --input random
// DEFINE: %{job} = %s --entry %{entry} %{inputs} --plan-for avx2 --threads 2
// DEFINE: %{plan} = rlinalg-opt run %{job} --check -o %t.npy && rlinalg-opt explain %{job} | FileCheck %s --check-prefix

// REDEFINE: %{entry} = softmax
// RUN: %{plan} SOFTMAX
// SOFTMAX:         fused in {{[0-9]+}} bands
// SOFTMAX-COUNT-4: kernel {{[0-9]}}
// SOFTMAX-NOT:     kernel {{[0-9]}}
func.func @softmax(%x: tensor<203x517xf32>) -> tensor<203x517xf32> {
  %e = tensor.empty() : tensor<203x517xf32>
  %r = linalg.softmax dimension(1) ins(%x : tensor<203x517xf32>) outs(%e : tensor<203x517xf32>) -> tensor<203x517xf32>
  return %r : tensor<203x517xf32>
}

// REDEFINE: %{inputs} = --input random --input random
// REDEFINE: %{entry} = layer
// RUN: %{plan} LAYER
// LAYER:      kernel 0: linalg.tanh
// LAYER-DAG:  fuses: linalg.transpose
// LAYER-DAG:  fuses: linalg.matmul
// LAYER:      loops: p0=66 p1=35 r0=40
// LAYER-NOT:  kernel {{[0-9]}}
func.func @layer(%x: tensor<6x11x40xf32>, %w: tensor<35x40xf32>) -> tensor<6x11x35xf32> {
  %rows = tensor.collapse_shape %x [[0, 1], [2]] : tensor<6x11x40xf32> into tensor<66x40xf32>
  %e = tensor.empty() : tensor<40x35xf32>
  %columns = linalg.transpose ins(%w : tensor<35x40xf32>) outs(%e : tensor<40x35xf32>) permutation = [1, 0]
  %bias = arith.constant dense<0.5> : tensor<66x35xf32>
  %y = linalg.matmul ins(%rows, %columns : tensor<66x40xf32>, tensor<40x35xf32>) outs(%bias : tensor<66x35xf32>) -> tensor<66x35xf32>
  %tokens = tensor.expand_shape %y [[0, 1], [2]] output_shape [6, 11, 35] : tensor<66x35xf32> into tensor<6x11x35xf32>
  %o = tensor.empty() : tensor<6x11x35xf32>
  %r = linalg.tanh ins(%tokens : tensor<6x11x35xf32>) outs(%o : tensor<6x11x35xf32>) -> tensor<6x11x35xf32>
  return %r : tensor<6x11x35xf32>
}

// In bands the copy's sizes would be dynamic, and its tiles would lose more than the cache gains.
// REDEFINE: %{entry} = padded
// RUN: %{plan} PADDED --implicit-check-not bands
// PADDED: tensor.pad
// PADDED: depthwise_conv_2d_nhwc_hwc
func.func @padded(%x: tensor<1x61x59x40xf32>, %w: tensor<3x3x40xf32>) -> tensor<1x62x59x40xf32> {
  %one = arith.constant 1.0 : f32
  %wide = tensor.pad %x low[0, 2, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%n: index, %h: index, %v: index, %c: index):
    tensor.yield %one : f32
  } : tensor<1x61x59x40xf32> to tensor<1x64x61x40xf32>
  %zeros = arith.constant dense<0.0> : tensor<1x62x59x40xf32>
  %r = linalg.depthwise_conv_2d_nhwc_hwc ins(%wide, %w : tensor<1x64x61x40xf32>, tensor<3x3x40xf32>)
         outs(%zeros : tensor<1x62x59x40xf32>) -> tensor<1x62x59x40xf32>
  return %r : tensor<1x62x59x40xf32>
}

// REDEFINE: %{entry} = repeated
// RUN: %{plan} REPEATED
// REPEATED-COUNT-3: kernel 0: linalg.matmul
func.func @repeated(%x: tensor<5x5xf32>, %w: tensor<5x5xf32>) -> tensor<5x5xf32> {
  %zeros = arith.constant dense<0.0> : tensor<5x5xf32>
  %a = linalg.matmul ins(%w, %x : tensor<5x5xf32>, tensor<5x5xf32>) outs(%zeros : tensor<5x5xf32>) -> tensor<5x5xf32>
  %b = linalg.matmul ins(%w, %a : tensor<5x5xf32>, tensor<5x5xf32>) outs(%zeros : tensor<5x5xf32>) -> tensor<5x5xf32>
  %c = linalg.matmul ins(%w, %b : tensor<5x5xf32>, tensor<5x5xf32>) outs(%zeros : tensor<5x5xf32>) -> tensor<5x5xf32>
  return %c : tensor<5x5xf32>
}

// REDEFINE: %{entry} = buffers
// RUN: %{plan} BUFFERS
// BUFFERS:      kernel 0: linalg.matmul
// BUFFERS-NEXT: fuses: linalg.fill
// BUFFERS:      unless its operands overlap
func.func @buffers(%x: memref<19x19xf32>, %o: memref<19x19xf32>) {
  %two = arith.constant 2.0 : f32
  linalg.fill ins(%two : f32) outs(%o : memref<19x19xf32>)
  linalg.matmul ins(%x, %x : memref<19x19xf32>, memref<19x19xf32>) outs(%o : memref<19x19xf32>)
  return
}

// REDEFINE: %{inputs} = --input random --input random
// REDEFINE: %{entry} = joined
// RUN: %{plan} JOINED
// JOINED:      kernel 0: tensor.concat
// JOINED-NEXT: fuses: linalg.exp
// JOINED:      kernel 1: tensor.concat
// JOINED-NOT:  kernel {{[0-9]}}
func.func @joined(%x: tensor<203x37xf32>, %y: tensor<203x11xf32>) -> tensor<203x48xf32> {
  %powers = linalg.exp ins(%x : tensor<203x37xf32>) outs(%x : tensor<203x37xf32>) -> tensor<203x37xf32>
  %r = tensor.concat dim(1) %powers, %y : (tensor<203x37xf32>, tensor<203x11xf32>) -> tensor<203x48xf32>
  return %r : tensor<203x48xf32>
}
