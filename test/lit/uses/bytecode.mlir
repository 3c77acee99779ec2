// Other tools carry our ops in generic form, through passes and through bytecode.
// RUN: mlir-opt %s --allow-unregistered-dialect --cse --emit-bytecode -o %t.mlirbc
// RUN: rlinalg-opt generalize %t.mlirbc --ops %S/Inputs/ops.py | FileCheck %s
// RUN: not rlinalg-opt verify %t.mlirbc 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// RUN: head -c 60 %t.mlirbc | not rlinalg-opt verify - 2>&1 | FileCheck %s --check-prefix=CUT

// CHECK: arith.mulf
// CHECK: weights: "0x400000000000803F00000040"
// UNKNOWN: bytecode.mlir:[[@LINE+4]]:8: error: unknown op 'rlinalg.halve'
// CUT: <stdin>: error: attempting to parse
func.func @f() -> tensor<2xf32> {
  %x = arith.constant dense_resource<weights> : tensor<2xf32>
  %r = "rlinalg.halve"(%x, %x) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %r : tensor<2xf32>
}

{-# dialect_resources: {builtin: {weights: "0x400000000000803F00000040"}} #-}
