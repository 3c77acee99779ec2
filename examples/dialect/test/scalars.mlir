// The functions that are not in Linalg's enums build the same body in C++ as in rlinalg-opt.
// RUN: %probe-opt %s --linalg-generalize-named-ops --mlir-print-local-scope -o %t.mlir
// RUN: FileCheck %s < %t.mlir
// RUN: %rlinalg-opt generalize %s %{specs} --dialect probe \
// RUN:   | mlir-opt --linalg-generalize-named-ops --mlir-print-local-scope | diff %t.mlir -

// CHECK-LABEL: @floats
// CHECK: math.sin
// CHECK: math.trunc
// CHECK: math.atan2
// CHECK: math.powf
// CHECK: math.absf
func.func @floats(%x: memref<4xf32>, %o: memref<4xf32>) {
  probe.waves ins(%x, %x : memref<4xf32>, memref<4xf32>) outs(%o : memref<4xf32>)
  probe.power ins(%x, %x : memref<4xf32>, memref<4xf32>) outs(%o : memref<4xf32>)
  probe.loudness ins(%x : memref<4xf32>) outs(%o : memref<4xf32>)
  return
}

// CHECK-LABEL: @integers
// CHECK: math.ctpop {{.*}} : i8
// CHECK: math.ipowi
// CHECK: math.absi
// CHECK: math.ctpop {{.*}} : i1
func.func @integers(%x: memref<4xi8>, %o: memref<4xi8>, %p: memref<4xi1>) {
  probe.bits ins(%x, %x : memref<4xi8>, memref<4xi8>) outs(%o : memref<4xi8>)
  probe.power ins(%x, %x : memref<4xi8>, memref<4xi8>) outs(%o : memref<4xi8>)
  probe.weigh ins(%x, %x : memref<4xi8>, memref<4xi8>) outs(%o : memref<4xi8>)
  probe.bits ins(%p, %p : memref<4xi1>, memref<4xi1>) outs(%p : memref<4xi1>)
  return
}

// CHECK-LABEL: @complex_numbers
// CHECK: complex.pow
func.func @complex_numbers(%z: memref<4xcomplex<f32>>) {
  probe.power ins(%z, %z : memref<4xcomplex<f32>>, memref<4xcomplex<f32>>) outs(%z : memref<4xcomplex<f32>>)
  return
}

// CHECK-LABEL: @counts
// CHECK: arith.extui {{.*}} : i1 to i32
// CHECK-NEXT: arith.addi
// CHECK: arith.ori
func.func @counts(%x: memref<4x8xf32>, %n: memref<4xi32>, %p: memref<4xi1>) {
  probe.count_within ins(%x : memref<4x8xf32>) outs(%n : memref<4xi32>)
  probe.count_within ins(%x : memref<4x8xf32>) outs(%p : memref<4xi1>)
  return
}
