// What an older MLIR wrote is refused, with the present spelling.
// RUN: not rlinalg-opt verify %s -split-input-file 2>&1 | FileCheck %s --implicit-check-not='{{^}}hint:'

// CHECK: {{^}}hint: 'func' is an older spelling; MLIR 22 has 'func.func'
func @f() { return }

// -----
// CHECK: {{^}}hint: 'mulf' is an older spelling; MLIR 22 has 'arith.mulf'
func.func @f(%x: f32) {
  %0 = mulf %x, %x : f32
  return
}

// -----
// CHECK: {{^}}hint: 'std.dim' is an older spelling; MLIR 22 has 'memref.dim' and 'tensor.dim'
func.func @f(%i: index, %m: memref<4xf32>) {
  %0 = "std.dim"(%m, %i) : (memref<4xf32>, index) -> index
  return
}

// -----
// CHECK: {{^}}hint: a constant other than a function is now 'arith.constant'
func.func @f() {
  %0 = constant 1.0 : f32
  return
}

// -----
// CHECK: {{^}}hint: 'tensor.pack' is an older spelling; MLIR 22 has 'linalg.pack'
func.func @f(%t: tensor<4xf32>) {
  %0 = tensor.pack %t inner_dims_pos = [0] inner_tiles = [2] into %t : tensor<4xf32> -> tensor<2x2xf32>
  return
}

// -----
// CHECK: {{^}}hint: {{.*}} has 'linalg.unpack'
func.func @f(%t: tensor<4xf32>) {
  %0 = "tensor.unpack"(%t, %t) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----
// CHECK: {{^}}hint: {{.*}} has 'bufferization.to_buffer'
func.func @f(%t: tensor<4xf32>) {
  %0 = bufferization.to_memref %t : memref<4xf32>
  return
}

// -----
// CHECK: {{^}}hint: it now states both types, as in ': tensor<4xf32> to memref<4xf32>'
func.func @f(%t: tensor<4xf32>) {
  %0 = bufferization.to_buffer %t : memref<4xf32>
  return
}

// -----
// CHECK: {{^}}hint: it now states both types, as in ': memref<4xf32> to tensor<4xf32>'
func.func @f(%m: memref<4xf32>) {
  %0 = bufferization.to_tensor %m : memref<4xf32>
  return
}

// -----
// CHECK: {{^}}hint: {{.*}} has 'tensor.empty'
func.func @f() {
  %0 = linalg.init_tensor [4] : tensor<4xf32>
  return
}

// -----
// CHECK: {{^}}hint: 'linalg.fill' no longer casts its value: {{.*}} 'rlinalg.fill_tensor'
func.func @f(%i: index, %m: memref<4xf32>) {
  linalg.fill ins(%i : index) outs(%m : memref<4xf32>)
  return
}

// -----
// CHECK: {{^}}hint: 'linalg.fill' no longer casts
func.func @f(%x: f32, %b: memref<4xf8E5M2>) {
  linalg.fill ins(%x : f32) outs(%b : memref<4xf8E5M2>)
  return
}

// -----
// CHECK: {{^}}hint: the operands now stand in two groups
func.func @f(%x: f32, %m: memref<4xf32>) {
  linalg.fill(%x, %m) : f32, memref<4xf32>
  return
}

// -----
// CHECK: {{^}}hint: it now states the result's sizes
func.func @f(%t: tensor<4xf32>) {
  %0 = tensor.expand_shape %t [[0, 1]] : tensor<4xf32> into tensor<2x2xf32>
  return
}

// -----
// CHECK: {{^}}hint: a layout is now written as in
func.func @f(%m: memref<4xf32>) {
  %0 = memref.cast %m : memref<4xf32> to memref<4xf32, offset: ?, strides: [1]>
  return
}

// -----
// CHECK: {{^}}hint: it now states both types, as in ': f32 from
func.func @f(%v: vector<4xf32>) {
  %0 = vector.extract %v[0] : vector<4xf32>
  return
}

// -----
// CHECK: {{^}}hint: 'maxf' and 'minf' are now
func.func @f(%v: vector<4xf32>) {
  %0 = vector.reduction <maxf>, %v : vector<4xf32> into f32
  return
}

// -----
// CHECK: {{^}}hint: the kind is now written
func.func @f(%v: vector<4xf32>) {
  %0 = vector.reduction "add", %v : vector<4xf32> into f32
  return
}

// -----
// CHECK: {{^}}hint: a pointer no longer has an element type
func.func @f() {
  %0 = llvm.mlir.zero : !llvm.ptr<f32>
  return
}

// -----
// CHECK: {{^}}hint: the attribute 'value' is now 'values'
func.func @f() {
  %0 = "tosa.const"() {value = dense<1.0> : tensor<4xf32>} : () -> tensor<4xf32>
  return
}

// -----
// CHECK: {{^}}hint: since TOSA 1.0
func.func @f(%t: tensor<4xf32>) {
  %0 = tosa.mul %t, %t {shift = 0 : i8} : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----
// An op that MLIR never had gets no such hint.
// CHECK: custom op 'arith.frobnicate' is unknown
arith.frobnicate
