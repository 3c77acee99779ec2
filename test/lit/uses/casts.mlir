// RUN: rlinalg-opt generalize %s | mlir-opt | FileCheck %s

// MLIR 22 fails on this one.
// CHECK-LABEL: @floats_of_one_width
// CHECK: arith.extf %{{.*}} : bf16 to f32
// CHECK-NEXT: arith.truncf %{{.*}} : f32 to f16
func.func @floats_of_one_width(%a: memref<4xbf16>, %b: memref<4xf16>) {
  linalg.copy ins(%a : memref<4xbf16>) outs(%b : memref<4xf16>)
  return
}

// MLIR 22 fails on this one too.
// CHECK-LABEL: @index_to_float
// CHECK: arith.index_cast %{{.*}} : index to i64
// CHECK-NEXT: arith.sitofp
func.func @index_to_float(%a: memref<4xindex>, %b: memref<4xf32>) {
  linalg.copy ins(%a : memref<4xindex>) outs(%b : memref<4xf32>)
  return
}

// MLIR 22 ignores the `cast` of this op, with its default maps and with others.
// CHECK-LABEL: @unsigned_batch_reduce
// CHECK-COUNT-4: arith.extui
// CHECK-NOT: arith.extsi
func.func @unsigned_batch_reduce(%a: memref<2x2x2xi8>, %c: memref<2x2xi32>) {
  linalg.batch_reduce_matmul {cast = #linalg.type_fn<cast_unsigned>}
    ins(%a, %a : memref<2x2x2xi8>, memref<2x2x2xi8>) outs(%c : memref<2x2xi32>)
  linalg.batch_reduce_matmul
    indexing_maps = [affine_map<(b, m, n, k) -> (b, k, m)>, affine_map<(b, m, n, k) -> (b, k, n)>,
                     affine_map<(b, m, n, k) -> (m, n)>]
    {cast = #linalg.type_fn<cast_unsigned>}
    ins(%a, %a : memref<2x2x2xi8>, memref<2x2x2xi8>) outs(%c : memref<2x2xi32>)
  return
}

// CHECK-LABEL: @complex
// CHECK: arith.sitofp
// CHECK: complex.create
// CHECK: complex.re
// CHECK: arith.extf
func.func @complex(%a: memref<4xi8>, %b: memref<4xcomplex<f32>>, %c: memref<4xcomplex<f64>>) {
  linalg.copy ins(%a : memref<4xi8>) outs(%b : memref<4xcomplex<f32>>)
  linalg.copy ins(%b : memref<4xcomplex<f32>>) outs(%c : memref<4xcomplex<f64>>)
  return
}

// CHECK-LABEL: @types_that_only_mlir_knows
// CHECK: arith.extf %{{.*}} : f8E4M3FN to f32
func.func @types_that_only_mlir_knows(%a: memref<4xf8E4M3FN>, %c: memref<f32>) {
  linalg.dot ins(%a, %a : memref<4xf8E4M3FN>, memref<4xf8E4M3FN>) outs(%c : memref<f32>)
  return
}
