// RUN: %probe-opt %s --inline --canonicalize --loop-invariant-code-motion | FileCheck %s

// CHECK-LABEL: @unit_gain
// CHECK-NEXT: return %arg0
func.func @unit_gain(%x: tensor<4xf32>, %o: tensor<4xf32>) -> tensor<4xf32> {
  %one = arith.constant 1.0 : f32
  %r = dsp.gain ins(%x, %one : tensor<4xf32>, f32) outs(%o : tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// CHECK-LABEL: @other_gain
// CHECK: dsp.gain
func.func @other_gain(%x: tensor<4xf32>, %o: tensor<4xf32>) -> tensor<4xf32> {
  %two = arith.constant 2.0 : f32
  %r = dsp.gain ins(%x, %two : tensor<4xf32>, f32) outs(%o : tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// The accessors give the defaults, and the builder passes them on.
// CHECK-LABEL: @builder
// CHECK: probe.pool {fold = #linalg.binary_fn<add>, strides = dense<3> : tensor<1xi64>} ins({{.*}}) -> tensor<3xf32>
func.func @builder(%x: tensor<9xf32>, %o: tensor<3xf32>) -> tensor<3xf32> {
  %r = probe.old_pool ins(%x, %o : tensor<9xf32>, tensor<3xf32>) outs(%o : tensor<3xf32>) -> tensor<3xf32>
  return %r : tensor<3xf32>
}

// CHECK-LABEL: @folds_casts
// CHECK-NOT: memref.cast
// CHECK: probe.halve ins(%arg0 : memref<4xf32>) outs(%arg1 : memref<?xf32>)
func.func @folds_casts(%x: memref<4xf32>, %o: memref<?xf32>) {
  %cast = memref.cast %x : memref<4xf32> to memref<?xf32>
  probe.halve ins(%cast : memref<?xf32>) outs(%o : memref<?xf32>)
  return
}

// An op on tensors has no effects. One on buffers stays, and stays in its loop.
// CHECK-LABEL: @effects
// CHECK-NOT: dsp.energy
// CHECK: scf.for
// CHECK-NEXT: probe.halve
func.func @effects(%frames: tensor<4x8xf32>, %o: tensor<4xf32>, %x: memref<4xf32>, %n: index) {
  %unused = dsp.energy ins(%frames : tensor<4x8xf32>) outs(%o : tensor<4xf32>) -> tensor<4xf32>
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  scf.for %i = %zero to %n step %one {
    func.call @halve(%x) : (memref<4xf32>) -> ()
  }
  return
}

func.func private @halve(%x: memref<4xf32>) {
  probe.halve ins(%x : memref<4xf32>) outs(%x : memref<4xf32>)
  return
}
