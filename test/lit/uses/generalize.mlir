// RUN: rlinalg-opt generalize %s --ops %S/Inputs/ops.py | mlir-opt --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: @attributes_fold_into_maps
// CHECK: indexing_maps = [affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, d1 * 2 + d3, d2 * 4 + d4 * 2, d5)>,
// CHECK-SAME: affine_map<(d0, d1, d2, d3, d4, d5) -> (d3, d4, d5)>,
// CHECK-SAME: affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, d1, d2, d5)>]
// CHECK-SAME: iterator_types = ["parallel", "parallel", "parallel", "reduction", "reduction", "parallel"]
// CHECK-COUNT-2: arith.fptosi
// CHECK-NEXT: arith.muli
// CHECK-NEXT: arith.addi
func.func @attributes_fold_into_maps(%i: memref<1x4x16x1xf64>, %k: memref<2x2x1xf64>, %o: memref<1x2x4x1xi32>) {
  linalg.depthwise_conv_2d_input_nhwc_filter_hwc_poly
    {strides = dense<[2, 4]> : tensor<2xi64>, dilations = dense<[1, 2]> : vector<2xi64>}
    ins(%i, %k : memref<1x4x16x1xf64>, memref<2x2x1xf64>) outs(%o : memref<1x2x4x1xi32>)
  return
}

// CHECK-LABEL: @defaults_and_function_attributes
// CHECK: affine_map<(d0, d1) -> (d0 + d1)>
// CHECK: arith.extui
// CHECK-NEXT: arith.maxsi %out
func.func @defaults_and_function_attributes(%i: tensor<?xi8>, %k: tensor<3xf32>, %o: tensor<?xi32>) -> tensor<?xi32> {
  %r = rlinalg.window_max {cast = #linalg.type_fn<cast_unsigned>}
         ins(%i, %k : tensor<?xi8>, tensor<3xf32>) outs(%o : tensor<?xi32>) -> tensor<?xi32>
  return %r : tensor<?xi32>
}

// CHECK-LABEL: @any_rank
// CHECK: [affine_map<() -> ()>, affine_map<() -> ()>]
// CHECK: [affine_map<(d0, d1, d2) -> ()>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>]
func.func @any_rank(%value: i32, %a: memref<f32>, %b: memref<2x3x?xf32>) {
  rlinalg.fill_tensor ins(%value : i32) outs(%a : memref<f32>)
  rlinalg.fill_tensor ins(%value : i32) outs(%b : memref<2x3x?xf32>)
  return
}

// CHECK-LABEL: @several_outputs
// CHECK: %[[R:.*]]:2 = linalg.generic
// CHECK: return %[[R]]#1, %[[R]]#0
func.func @several_outputs(%x: tensor<5xf32>, %o: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %s, %p = rlinalg.sum_and_product ins(%x : tensor<5xf32>) outs(%o, %o : tensor<f32>, tensor<f32>)
             -> (tensor<f32>, tensor<f32>)
  return %p, %s : tensor<f32>, tensor<f32>
}

// Linalg wants an operand under a bare index to be as long as the loop, so a stencil reads a slice.
// CHECK-LABEL: @stencil
// CHECK: %[[CUT:.*]] = tensor.extract_slice %arg0[0] [4] [1]
// CHECK: linalg.generic {{.*}}%[[CUT]]
func.func @stencil(%x: tensor<5xf32>, %o: tensor<4xf32>) -> tensor<4xf32> {
  %r = rlinalg.difference ins(%x : tensor<5xf32>) outs(%o : tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// CHECK-LABEL: @dynamic_stencil
// CHECK: %[[SIZE:.*]] = arith.minsi
// CHECK: memref.subview %arg0[0] [%[[SIZE]]] [1] : {{.*}} to memref<?xf32, strided<[2], offset: ?>>
func.func @dynamic_stencil(%x: memref<?xf32, strided<[2], offset: ?>>, %o: memref<?xf32>) {
  rlinalg.difference ins(%x : memref<?xf32, strided<[2], offset: ?>>) outs(%o : memref<?xf32>)
  return
}

// CHECK-LABEL: @output_longer_than_its_loop
// CHECK: %[[CUT:.*]] = tensor.extract_slice %arg1[0] [3] [1]
// CHECK: %[[PART:.*]] = linalg.generic {{.*}} outs(%[[CUT]]
// CHECK: tensor.insert_slice %[[PART]] into %arg1[0] [3] [1]
func.func @output_longer_than_its_loop(%x: tensor<3xf32>, %o: tensor<8xf32>) -> tensor<8xf32> {
  %r = rlinalg.spread ins(%x : tensor<3xf32>) outs(%o : tensor<8xf32>) -> tensor<8xf32>
  return %r : tensor<8xf32>
}

// CHECK-LABEL: @no_iterations
// CHECK-NEXT: return %arg2
func.func @no_iterations(%i: tensor<4xf32>, %k: tensor<1xf32>, %o: tensor<0xf32>) -> tensor<0xf32> {
  %r = rlinalg.window_max {strides = dense<2> : tensor<1xi64>}
         ins(%i, %k : tensor<4xf32>, tensor<1xf32>) outs(%o : tensor<0xf32>) -> tensor<0xf32>
  return %r : tensor<0xf32>
}
