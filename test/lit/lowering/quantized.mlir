// Weights of 8-bit floats and TOSA's rescaling stay in kernels.

// RUN: rlinalg-opt run %s | FileCheck %s --match-full-lines
// RUN: rlinalg-opt run %s --plain-loops | FileCheck %s --match-full-lines
// RUN: rlinalg-opt explain %s | FileCheck %s --check-prefix PLAN --implicit-check-not 'plain loops:'
// PLAN: loops:

!weights = tensor<3x2xf8E4M3FN>
func.func @main() {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %x = arith.constant dense<[[1.0, 2.0], [512.0, -1.0]]> : tensor<2x2xf32>
  // The rows are (1, -2), (448, 0) and (2^-9, 0.5).
  %w = arith.constant dense_resource<weights> : !weights
  %wide = arith.extf %w : !weights to tensor<3x2xf32>
  %zeros = arith.constant dense<0.0> : tensor<3x2xf32>
  %y = linalg.matmul ins(%wide, %x : tensor<3x2xf32>, tensor<2x2xf32>) outs(%zeros : tensor<3x2xf32>) -> tensor<3x2xf32>
  %products = vector.transfer_read %y[%c0, %c0], %zero : tensor<3x2xf32>, vector<3x2xf32>
  // CHECK: ( ( -1023, 4 ), ( 448, 896 ), ( 256.002, -0.496094 ) )
  vector.print %products : vector<3x2xf32>

  %narrow = arith.truncf %y : tensor<3x2xf32> to tensor<3x2xf8E5M2>
  %halves = arith.constant dense<0.5> : tensor<3x2xf8E5M2>
  %halved = arith.mulf %narrow, %halves : tensor<3x2xf8E5M2>
  %pad = arith.constant 0.0 : f8E5M2
  %rounded = vector.transfer_read %halved[%c0, %c0], %pad : tensor<3x2xf8E5M2>, vector<3x2xf8E5M2>
  // CHECK-NEXT: ( ( -512, 2 ), ( 224, 448 ), ( 128, -0.25 ) )
  vector.print %rounded : vector<3x2xf8E5M2>

  %values = arith.constant dense<[5, -5, 1000]> : tensor<3xi32>
  %half = arith.constant dense<1073741824> : tensor<3xi32>
  %shifts = arith.constant dense<[31, 31, 34]> : tensor<3xi8>
  %scaled = tosa.apply_scale %values, %half, %shifts {rounding_mode = DOUBLE_ROUND} : (tensor<3xi32>, tensor<3xi32>, tensor<3xi8>) -> tensor<3xi32>
  %none = arith.constant 0 : i32
  %integers = vector.transfer_read %scaled[%c0], %none : tensor<3xi32>, vector<3xi32>
  // CHECK-NEXT: ( 3, -2, 63 )
  vector.print %integers : vector<3xi32>
  return
}

{-#
  dialect_resources: { builtin: { weights: "0x0100000038C07E000130" } }
#-}
