// One op in two languages gives one module.
// RUN: rlinalg-opt generalize %s --ops %S/Inputs/scale.py -o %t.from-python
// RUN: rlinalg-opt generalize %s --ops %S/Inputs/scale.yaml -o %t.from-yaml
// RUN: diff %t.from-python %t.from-yaml
// RUN: mlir-opt %t.from-python | FileCheck %s

// CHECK: affine_map<(d0) -> (d0 * 3)>
// CHECK: arith.sitofp
// CHECK: arith.sitofp
// CHECK: arith.mulf
func.func @f(%x: tensor<10xi8>, %gain: i8, %o: tensor<4xf32>) -> tensor<4xf32> {
  %r = rlinalg.decimate {step = dense<3> : tensor<1xi64>}
         ins(%x, %gain : tensor<10xi8>, i8) outs(%o : tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}
