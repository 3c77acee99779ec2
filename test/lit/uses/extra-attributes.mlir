// A name near a declared one is a misspelling only if the declared attribute could take its value.
// RUN: rlinalg-opt generalize %s --ops %S/Inputs/ops.py -split-input-file -verify-diagnostics | FileCheck %s

// CHECK-LABEL: @values_of_other_kinds
// CHECK: linalg.generic {{.*}} {cost = 7 : i64}
// CHECK: linalg.generic {{.*}} {case = "upper", last}
// CHECK: linalg.generic {{.*}} {cost = #linalg.unary_fn<exp>}
// CHECK: linalg.generic {{.*}} {cost = 7 : i64}
// CHECK: linalg.generic {{.*}} {indexing_map = 0 : i64}
#same = affine_map<(i, j) -> (i, j)>
func.func @values_of_other_kinds(%m: memref<2x2xf32>, %b: memref<2x2xf8E5M2>) {
  linalg.matmul {cost = 7} ins(%m, %m : memref<2x2xf32>, memref<2x2xf32>) outs(%m : memref<2x2xf32>)
  linalg.copy {last, case = "upper"} ins(%m : memref<2x2xf32>) outs(%m : memref<2x2xf32>)
  linalg.copy {cost = #linalg.unary_fn<exp>} ins(%m : memref<2x2xf32>) outs(%m : memref<2x2xf32>)
  linalg.matmul {cost = 7} ins(%b, %b : memref<2x2xf8E5M2>, memref<2x2xf8E5M2>) outs(%m : memref<2x2xf32>)
  linalg.generic {indexing_maps = [#same], iterator_types = ["parallel", "parallel"], indexing_map = 0}
      outs(%m : memref<2x2xf32>) {
  ^bb0(%x: f32):
    linalg.yield %x : f32
  }
  return
}

// -----

// CHECK-LABEL: @other_shapes_and_prefixes
// CHECK: linalg.generic {{.*}} {stride = 2 : i64}
// CHECK: linalg.generic {{.*}} {stride = dense<2> : tensor<3xi64>}
// CHECK: linalg.generic {{.*}} {stride = dense<2> : tensor<1xi32>}
// CHECK: linalg.generic {{.*}} {x.strides = dense<2> : tensor<1xi64>}
// CHECK: linalg.generic {{.*}} {stride = dense<2> : tensor<1xi64>}
!in = memref<9xf32>
!window = memref<3xf32>
func.func @other_shapes_and_prefixes(%i: !in, %k: !window, %o: memref<4xf32>, %b: memref<1x1x1xf8E5M2>) {
  rlinalg.window_max {stride = 2} ins(%i, %k : !in, !window) outs(%o : memref<4xf32>)
  rlinalg.window_max {stride = dense<2> : tensor<3xi64>} ins(%i, %k : !in, !window) outs(%o : memref<4xf32>)
  rlinalg.window_max {stride = dense<2> : tensor<1xi32>} ins(%i, %k : !in, !window) outs(%o : memref<4xf32>)
  rlinalg.window_max {x.strides = dense<2> : tensor<1xi64>} ins(%i, %k : !in, !window) outs(%o : memref<4xf32>)
  // The attribute that it resembles is there too.
  linalg.conv_1d_nwc_wcf {strides = dense<1> : tensor<1xi64>, stride = dense<2> : tensor<1xi64>}
    ins(%b, %b : memref<1x1x1xf8E5M2>, memref<1x1x1xf8E5M2>) outs(%b : memref<1x1x1xf8E5M2>)
  return
}

// -----

#rows = affine_map<(i, j, k) -> (i, k)>
#columns = affine_map<(i, j, k) -> (k, j)>
#both = affine_map<(i, j, k) -> (i, j)>
func.func @values_that_fit(%a: memref<2x2xi8>, %o: memref<2x2xi32>) {
  // expected-error @below {{has no attribute 'cost'}}
  linalg.matmul {cost = #linalg.type_fn<cast_unsigned>}
    ins(%a, %a : memref<2x2xi8>, memref<2x2xi8>) outs(%o : memref<2x2xi32>)
  // expected-error @below {{has no attribute 'casts'}}
  linalg.contract indexing_maps = [#rows, #columns, #both] {casts = #linalg.type_fn<cast_unsigned>}
    ins(%a, %a : memref<2x2xi8>, memref<2x2xi8>) outs(%o : memref<2x2xi32>)
  return
}
