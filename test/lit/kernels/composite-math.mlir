// Functions that MLIR builds from several steps give the bits of plain loops in a kernel too.
// RUN: rlinalg-opt run --op rsqrt --input random:999xbf16 --strict-fp --check -o %t.safetensors
// RUN: rlinalg-opt run --op rsqrt --input random:999xf16 --strict-fp --check -o %t.npy
// RUN: rlinalg-opt run %s --input 1e-20 | FileCheck %s

// CHECK-COUNT-2: ( 1e-20, 1e-20, 1e-20, 1e-20 )
func.func @main(%tiny: f32) {
  %c0 = arith.constant 0 : index
  %x = tensor.splat %tiny : tensor<4xf32>
  %grown = math.expm1 %x : tensor<4xf32>
  %shrunk = math.log1p %x : tensor<4xf32>
  %first = vector.transfer_read %grown[%c0], %tiny : tensor<4xf32>, vector<4xf32>
  %second = vector.transfer_read %shrunk[%c0], %tiny : tensor<4xf32>, vector<4xf32>
  vector.print %first : vector<4xf32>
  vector.print %second : vector<4xf32>
  return
}
