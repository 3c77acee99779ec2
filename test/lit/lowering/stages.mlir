// RUN: rlinalg-opt lower %s --threads 1 --emit vector | FileCheck %s --check-prefix=VECTOR
// RUN: rlinalg-opt lower %s --emit llvm-dialect | mlir-opt | FileCheck %s --check-prefix=DIALECT
// RUN: rlinalg-opt lower %s --emit llvm | FileCheck %s --check-prefix=LLVM
// RUN: rlinalg-opt lower %s --emit asm | FileCheck %s --check-prefix=ASM

// The result is the only array that is made, and nothing is copied into it.
// VECTOR-LABEL: func.func public @product
// VECTOR-NOT: memref.copy
// VECTOR: %[[RESULT:.*]] = memref.alloc() {{.*}}: memref<8x24xf32>
// VECTOR-NOT: memref.copy
// VECTOR-NOT: memref.alloc() {{.*}}: memref<8x24xf32>
// VECTOR: return %[[RESULT]]

// DIALECT: llvm.func @product
// LLVM: define void @rlinalg_entry_0
// ASM: rlinalg_entry_0:
func.func @product(%a: tensor<8x16xf32>, %b: tensor<16x24xf32>) -> tensor<8x24xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<8x24xf32>
  %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<8x24xf32>) -> tensor<8x24xf32>
  %c = linalg.matmul ins(%a, %b : tensor<8x16xf32>, tensor<16x24xf32>) outs(%start : tensor<8x24xf32>) -> tensor<8x24xf32>
  return %c : tensor<8x24xf32>
}

// LLVM's listener for perf would leave a copy of the code in a folder of its own.
// RUN: rm -rf %t && mkdir %t
// RUN: env HOME=%t JITDUMPDIR=%t rlinalg-opt run %s --input random --input random
// RUN: rmdir %t
