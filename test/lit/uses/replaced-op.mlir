// A user's op takes the place of the standard one, however the module spells it.
// RUN: rlinalg-opt generalize %s --ops %S/Inputs/subtracting_add.py | FileCheck %s
// RUN: mlir-opt %s --emit-bytecode | rlinalg-opt generalize - --ops %S/Inputs/subtracting_add.py | FileCheck %s
// RUN: mlir-opt %s --mlir-print-op-generic | rlinalg-opt generalize - --ops %S/Inputs/subtracting_add.py | FileCheck %s

// CHECK: arith.subf
func.func @f(%a: memref<4xf32>) {
  linalg.add ins(%a, %a : memref<4xf32>, memref<4xf32>) outs(%a : memref<4xf32>)
  return
}
