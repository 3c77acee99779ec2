// A result that MLIR leaves open is some number, so what is computed from it is stored and checked as ever.

// RUN: rlinalg-opt run %s --entry cast_index --input random | FileCheck %s --check-prefix INDEX
// RUN: rlinalg-opt run %s --entry shift_index --input random | FileCheck %s --check-prefix INDEX
// RUN: rlinalg-opt run %s --entry poison_index --input random | FileCheck %s --check-prefix INDEX
// INDEX: {{^}}7

func.func private @store_and_load(%x: memref<8xi32>, %any: i32) -> i32 {
  %seven = arith.constant 7 : i32
  %low = arith.andi %any, %seven : i32
  %i = arith.index_cast %low : i32 to index
  memref.store %seven, %x[%i] : memref<8xi32>
  %r = memref.load %x[%i] : memref<8xi32>
  return %r : i32
}

func.func @cast_index(%x: memref<8xi32>) -> i32 {
  %huge = arith.constant 1.0e30 : f32
  %any = arith.fptosi %huge : f32 to i32
  %r = call @store_and_load(%x, %any) : (memref<8xi32>, i32) -> i32
  return %r : i32
}

func.func @shift_index(%x: memref<8xi32>) -> i32 {
  %forty = arith.constant 40 : i32
  %any = arith.shli %forty, %forty : i32
  %r = call @store_and_load(%x, %any) : (memref<8xi32>, i32) -> i32
  return %r : i32
}

func.func @poison_index(%x: memref<8xi32>) -> i32 {
  %any = ub.poison : i32
  %r = call @store_and_load(%x, %any) : (memref<8xi32>, i32) -> i32
  return %r : i32
}

// RUN: rlinalg-opt run %s --entry kernel --input random | FileCheck %s --check-prefix KERNEL
// RUN: rlinalg-opt run %s --entry kernel --input random --plain-loops | FileCheck %s --check-prefix KERNEL
// KERNEL: [-1, -1, -1, -1, -1, -1, -1, -1]

func.func @kernel(%x: tensor<8xi32>) -> tensor<8xi32> {
  %r = linalg.map ins(%x : tensor<8xi32>) outs(%x : tensor<8xi32>) (%e: i32, %o: i32) {
    %huge = arith.constant 1.0e30 : f32
    %ones = arith.constant -1 : i32
    %any = arith.fptosi %huge : f32 to i32
    %sum = arith.addi %any, %e : i32
    %flipped = arith.xori %sum, %ones : i32
    %all = arith.ori %flipped, %sum : i32
    linalg.yield %all : i32
  }
  return %r : tensor<8xi32>
}
