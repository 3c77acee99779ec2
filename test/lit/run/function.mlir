// Arguments are numbers, random data or files. Results come first, then the memrefs that were written.

// RUN: rlinalg-opt run --op fill_tensor --input 3 --shape O=2x3 --type O=f32 --output %t.npy
// RUN: rlinalg-opt run %s --input %t.npy --input -0.5 --input %t.npy | FileCheck %s
// CHECK:      result 0: f32
// CHECK-NEXT: -0.5
// CHECK-NEXT: argument 2: 2x3xf32
// CHECK-NEXT: {{\[\[}}-1.5, -1.5, -1.5],
// CHECK-NEXT:  [-1.5, -1.5, -1.5]]

// RUN: rlinalg-opt run - --input random:2x3 --input 1 --input random < %s > %t.first
// RUN: rlinalg-opt run %s --input random:2x3xf32 --input 1 --input random --dynamic | diff - %t.first

// RUN: rlinalg-opt bench %s --input %t.npy --input 2 --input random --seconds 0.01 --json | FileCheck %s --check-prefix JSON
// JSON: {"function":"main","median_seconds":{{[0-9.e-]+}},"min_seconds":{{[0-9.e-]+}},"compile_seconds":{{[0-9.e-]+}},"calls":

// RUN: not rlinalg-opt run %s --input %t.npy 2>&1 | FileCheck %s --check-prefix COUNT
// COUNT: function.mlir:{{[0-9:]+}} error: '@main' takes (memref<?x3xf32>, f32, memref<2x3xf32>), but got 1 --input

// RUN: not rlinalg-opt run %s --input %t.npy --input %t.npy --input %t.npy 2>&1 | FileCheck %s --check-prefix SHAPE
// SHAPE: .npy: error: argument 1 of '@main' is f32, but got 2x3xf32

// RUN: not rlinalg-opt run %s --input random:2x3xi8 --input 1 --input random 2>&1 | FileCheck %s --check-prefix TYPE
// TYPE: error: argument 0 of '@main' is memref<?x3xf32>, but got 2x3xi8

// RUN: not rlinalg-opt run %s --input random --input 1 --input random 2>&1 | FileCheck %s --check-prefix DYNAMIC
// DYNAMIC: error: argument 0: its shape is not known
// DYNAMIC: random:128x64

// RUN: not rlinalg-opt run %s --input absent.npy --input 1 --input random 2>&1 | FileCheck %s --check-prefix ABSENT
// ABSENT: absent.npy: error: cannot read the file

// RUN: not rlinalg-opt run %s --entry other --input 1 -o %t.a -o %t.b 2>&1 | FileCheck %s --check-prefix OUTPUTS
// OUTPUTS: error: '@other' has 1 output(s), but got 2 --output

func.func @main(%x: memref<?x3xf32>, %by: f32, %y: memref<2x3xf32>) -> f32 {
  linalg.elemwise_binary {fun = #linalg.binary_fn<mul>} ins(%x, %by : memref<?x3xf32>, f32) outs(%y : memref<2x3xf32>)
  return %by : f32
}

func.func @other(%x: i1) -> i1 {
  return %x : i1
}
