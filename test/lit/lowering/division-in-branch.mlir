// Left to turn this branch into masks, LLVM 22's loop vectorizer divides only where lane 0 is active.

// RUN: rlinalg-opt lower %s --cpu x86-64-v4 --emit llvm | FileCheck %s

// CHECK-NOT: pred.urem
// CHECK: urem i64
// CHECK-NOT: pred.urem
func.func @repeat_from(%x: memref<?xi64>, %out: memref<?xi64>, %place: index, %from: index) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %count = memref.dim %out, %zero : memref<?xi64>
  %size = memref.dim %x, %zero : memref<?xi64>
  scf.for %i = %zero to %count step %one {
    %is_late = arith.cmpi uge, %i, %from : index
    %has_some = arith.cmpi ne, %size, %zero : index
    %is_written = arith.andi %is_late, %has_some : i1
    scf.if %is_written {
      %wrapped = arith.remui %place, %size : index
      %value = memref.load %x[%wrapped] : memref<?xi64>
      memref.store %value, %out[%i] : memref<?xi64>
    }
  }
  return
}
