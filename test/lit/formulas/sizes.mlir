// RUN: split-file %s %t
// RUN: not rlinalg-opt verify %t/static.mlir --ops %S/Inputs/ops.py 2>&1 | FileCheck %t/static.mlir --implicit-check-not=error:
// RUN: not rlinalg-opt run %t/dynamic.mlir --ops %S/Inputs/ops.py --dynamic --input random:5 --input random:4 2>&1 | FileCheck %t/dynamic.mlir
// RUN: rlinalg-opt run %t/dynamic.mlir --ops %S/Inputs/ops.py --dynamic --check --input random:5 --input random:5

//--- static.mlir
func.func @f(%x: tensor<4xf32>, %l: tensor<5xi8>, %t: tensor<3xf32>, %p: tensor<2xi64>, %k: tensor<4xi32>, %s: tensor<f32>) {
  // CHECK: error: 'rlinalg.groups' op sizes disagree: dimension 0 of 'X' has size 4 but dimension 0 of 'L' has size 5, and loop n runs
  // CHECK: error: {{.*}} dimension 0 of 'total' has size 3 but dimension 0 of 'least' has size 2, and they are declared with one size
  %a:2 = rlinalg.groups ins(%x, %l : tensor<4xf32>, tensor<5xi8>) outs(%t, %p : tensor<3xf32>, tensor<2xi64>) -> (tensor<3xf32>, tensor<2xi64>)
  // CHECK: error: 'rlinalg.take' op cannot use f32 as a subscript
  %b = rlinalg.take ins(%x, %x : tensor<4xf32>, tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  // CHECK: error: 'rlinalg.borders' op cannot represent -inf in i32
  %c = rlinalg.borders ins(%k, %k, %k, %k, %k : tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>)
         outs(%k : tensor<4xi32>) -> tensor<4xi32>
  // CHECK: error: 'rlinalg.two_sums' op cannot use a reduction by 'sub' as a value, since it has no identity
  %d = rlinalg.two_sums {fold = #linalg.binary_fn<sub>} ins(%x, %t : tensor<4xf32>, tensor<3xf32>) outs(%s : tensor<f32>) -> tensor<f32>
  return
}

//--- dynamic.mlir
// No stage reads an axis with a border as an operand, so no stage would notice.
// CHECK: error: 'rlinalg.borders' op sizes disagree: dimension 0 of 'A' has size 5 but dimension 0 of 'C' has size 4
func.func @main(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %r = rlinalg.borders ins(%x, %x, %y, %x, %x : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>)
         outs(%x : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}
