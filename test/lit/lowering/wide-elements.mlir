// A complex number takes the room of its two parts, also where those are no floats that an array can hold.
// RUN: rlinalg-opt run %s --entry fits | FileCheck %s --check-prefix=FITS
// RUN: not rlinalg-opt run %s --entry overflows 2>&1 | FileCheck %s --check-prefix=OVERFLOWS

// FITS: {{^}}7
func.func @fits() -> i32 {
  %zero = arith.constant 0 : index
  %seven = arith.constant 7 : i32
  %bytes = memref.alloc() : memref<8xi8>
  %view = memref.view %bytes[%zero][] : memref<8xi8> to memref<complex<i32>>
  %words = memref.view %bytes[%zero][] : memref<8xi8> to memref<i32>
  memref.store %seven, %words[] : memref<i32>
  %read = memref.load %words[] : memref<i32>
  return %read : i32
}

// OVERFLOWS: error: a view of 32 bytes from byte 0 is outside its memref, which has 24
func.func @overflows() {
  %zero = arith.constant 0 : index
  %bytes = memref.alloc() : memref<24xi8>
  %view = memref.view %bytes[%zero][] : memref<24xi8> to memref<complex<f128>>
  return
}
