// MLIR's pass and rlinalg-opt give the same generic. The pass also folds constants and moves them out of
// bodies, so rlinalg-opt's output goes through it too.
// RUN: %probe-opt %s --linalg-generalize-named-ops --mlir-print-local-scope -o %t.mlir
// RUN: FileCheck %s < %t.mlir
// RUN: %probe-opt %s --mlir-print-op-generic | %rlinalg-opt generalize %{specs} --dialect dsp --dialect probe \
// RUN:   | mlir-opt --linalg-generalize-named-ops --mlir-print-local-scope | diff %t.mlir -

// CHECK-LABEL: @fir
// CHECK: [affine_map<(d0, d1) -> (d0 * 2 + d1)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d0)>]
// CHECK-SAME: ["parallel", "reduction"]
// CHECK: arith.extui
// CHECK: affine_map<(d0, d1) -> (d0 + d1)>
// CHECK: arith.extsi
func.func @fir(%x: tensor<9xi8>, %w: tensor<3xi8>, %o: tensor<4xi32>) -> tensor<4xi32> {
  %a = dsp.fir {strides = dense<2> : tensor<1xi64>, cast = #linalg.type_fn<cast_unsigned>}
         ins(%x, %w : tensor<9xi8>, tensor<3xi8>) outs(%o : tensor<4xi32>) -> tensor<4xi32>
  %b = dsp.fir ins(%x, %w : tensor<9xi8>, tensor<3xi8>) outs(%a : tensor<4xi32>) -> tensor<4xi32>
  return %b : tensor<4xi32>
}

// CHECK-LABEL: @attribute_kinds
// CHECK: affine_map<(d0, d1) -> (d0 + d1 * 4 + 1)>
// CHECK: affine_map<(d0) -> (2, d0 * 3 + 6)>
// CHECK: affine_map<(d0) -> (d0 floordiv 3)>
// CHECK: arith.minimumf
func.func @attribute_kinds(%x: memref<?xf32>, %w: memref<3xf32>, %m: memref<?x?xf32>, %o: memref<?xf32>) {
  dsp.comb {spacing = dense<4> : tensor<1xi64>, delay = 1} ins(%x, %w : memref<?xf32>, memref<3xf32>) outs(%o : memref<?xf32>)
  probe.pick {table = dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>, row = 2 : i32, offsets = [5, 6, 7], scale = 1.0 : f32}
    ins(%m : memref<?x?xf32>) outs(%o : memref<?xf32>)
  probe.repeat {times = dense<3> : tensor<1xi64>} ins(%x : memref<?xf32>) outs(%o : memref<?xf32>)
  probe.pool {fold = #linalg.binary_fn<min_signed>} ins(%x, %w : memref<?xf32>, memref<3xf32>) outs(%o : memref<?xf32>)
  probe.flipped ins(%x, %w : memref<?xf32>, memref<3xf32>) outs(%o : memref<?xf32>)
  dsp.energy ins(%m : memref<?x?xf32>) outs(%o : memref<?xf32>)
  return
}

// CHECK-LABEL: @any_rank
// CHECK: [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> ()>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>]
// CHECK: [affine_map<(d0, d1, d2) -> ()>, affine_map<(d0, d1, d2) -> ()>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>]
// CHECK: iterator_types = []
func.func @any_rank(%cube: memref<2x3x4xf32>, %point: memref<f32>, %factor: f32) {
  dsp.gain ins(%cube, %factor : memref<2x3x4xf32>, f32) outs(%cube : memref<2x3x4xf32>)
  dsp.gain ins(%point, %factor : memref<f32>, f32) outs(%cube : memref<2x3x4xf32>)
  dsp.gain ins(%point, %factor : memref<f32>, f32) outs(%point : memref<f32>)
  return
}

// CHECK-LABEL: @casts
// CHECK: arith.extf %{{.*}} : bf16 to f32
// CHECK-NEXT: arith.truncf %{{.*}} : f32 to f16
func.func @casts(%b: bf16, %i: index, %t: i1, %z: complex<f32>, %h: memref<4xf16>, %n: memref<4xi8>, %c: memref<4xcomplex<f64>>) {
  probe.splat ins(%b : bf16) outs(%h : memref<4xf16>)
  probe.splat ins(%i : index) outs(%h : memref<4xf16>)
  probe.splat ins(%i : index) outs(%n : memref<4xi8>)
  probe.splat ins(%t : i1) outs(%n : memref<4xi8>)
  probe.splat {cast = #linalg.type_fn<cast_unsigned>} ins(%b : bf16) outs(%n : memref<4xi8>)
  probe.splat {cast = #linalg.type_fn<cast_unsigned>} ins(%t : i1) outs(%c : memref<4xcomplex<f64>>)
  probe.splat ins(%z : complex<f32>) outs(%c : memref<4xcomplex<f64>>)
  return
}

// CHECK-LABEL: @functions
// CHECK: math.exp
// CHECK: arith.ori
// CHECK: complex.div
// CHECK: arith.cmpi slt
// CHECK: arith.cmpf olt
func.func @functions(%f: memref<4xf32>, %n: memref<4xi8>, %t: memref<4xi1>, %c: memref<4xcomplex<f32>>, %m: memref<4x4xi1>) {
  probe.apply ins(%n : memref<4xi8>) outs(%f : memref<4xf32>)
  probe.apply {fun = #linalg.unary_fn<reciprocal>} ins(%f : memref<4xf32>) outs(%f : memref<4xf32>)
  probe.apply {fun = #linalg.unary_fn<square>} ins(%f : memref<4xf32>) outs(%f : memref<4xf32>)
  probe.product ins(%m, %m : memref<4x4xi1>, memref<4x4xi1>) outs(%m : memref<4x4xi1>)
  probe.combine {fun = #linalg.binary_fn<div>} ins(%c, %c : memref<4xcomplex<f32>>, memref<4xcomplex<f32>>) outs(%c : memref<4xcomplex<f32>>)
  probe.combine {fun = #linalg.binary_fn<max_unsigned>} ins(%n, %n : memref<4xi8>, memref<4xi8>) outs(%n : memref<4xi8>)
  probe.halve ins(%c : memref<4xcomplex<f32>>) outs(%c : memref<4xcomplex<f32>>)
  probe.ramp ins(%n : memref<4xi8>) outs(%n, %n : memref<4xi8>, memref<4xi8>)
  probe.ramp ins(%f : memref<4xf32>) outs(%f, %f : memref<4xf32>, memref<4xf32>)
  return
}
