// The ops come back the same from their own syntax, from the generic form and from bytecode.
// RUN: dsp-opt %s -o %t.mlir
// RUN: FileCheck %s < %t.mlir
// RUN: dsp-opt %t.mlir | diff %t.mlir -
// RUN: dsp-opt %s --mlir-print-op-generic | dsp-opt | diff %t.mlir -
// RUN: dsp-opt %s --emit-bytecode | dsp-opt | diff %t.mlir -

// CHECK-LABEL: @tensors
func.func @tensors(%x: tensor<9xi8>, %w: tensor<3xi8>, %o: tensor<4xi32>) -> tensor<4xi32> {
  // CHECK: dsp.fir ins(%arg0, %arg1 : tensor<9xi8>, tensor<3xi8>) outs(%arg2 : tensor<4xi32>) -> tensor<4xi32>
  %a = dsp.fir ins(%x, %w : tensor<9xi8>, tensor<3xi8>) outs(%o : tensor<4xi32>) -> tensor<4xi32>
  // CHECK: dsp.fir {cast = #linalg.type_fn<cast_unsigned>, note = "kept", strides = dense<2> : vector<1xi64>} ins(
  %b = dsp.fir {strides = dense<2> : vector<1xi64>, cast = #linalg.type_fn<cast_unsigned>}
         ins(%x, %w : tensor<9xi8>, tensor<3xi8>) outs(%a : tensor<4xi32>) {note = "kept"} -> tensor<4xi32>
  return %b : tensor<4xi32>
}

// CHECK-LABEL: @buffers
func.func @buffers(%x: memref<?xf32>, %w: memref<3xf32>, %frames: memref<?x8xf32>, %factor: f32, %o: memref<?xf32>) {
  // CHECK: dsp.comb {delay = 1 : i64, spacing = dense<4> : tensor<1xi64>} ins({{.*}}) outs(%arg4 : memref<?xf32>){{$}}
  dsp.comb {spacing = dense<4> : tensor<1xi64>, delay = 1} ins(%x, %w : memref<?xf32>, memref<3xf32>) outs(%o : memref<?xf32>)
  // CHECK: dsp.energy ins(%arg2 : memref<?x8xf32>) outs(%arg4 : memref<?xf32>)
  dsp.energy ins(%frames : memref<?x8xf32>) outs(%o : memref<?xf32>)
  // CHECK: dsp.gain ins(%arg2, %arg3 : memref<?x8xf32>, f32) outs(%arg2 : memref<?x8xf32>)
  dsp.gain ins(%frames, %factor : memref<?x8xf32>, f32) outs(%frames : memref<?x8xf32>)
  return
}
