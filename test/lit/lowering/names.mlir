// A program may name its functions and globals as the C library and the runtime name theirs.

// RUN: split-file %s %t
// RUN: rlinalg-opt run %t/own.mlir | FileCheck %s --match-full-lines
// RUN: rlinalg-opt run %t/own.mlir --plain-loops | FileCheck %s --match-full-lines
// RUN: rlinalg-opt run %t/own.mlir --entry erf --input 0.5 | FileCheck %s --check-prefix ENTRY
// RUN: rlinalg-opt run --op erf --input random:9xf64 --check
// RUN: not rlinalg-opt run %t/own.mlir --entry erg 2>&1 | FileCheck %s --check-prefix UNKNOWN
// RUN: not rlinalg-opt run %t/runtime.mlir 2>&1 | FileCheck %s --check-prefix RUNTIME
// RUN: not rlinalg-opt run %t/type.mlir 2>&1 | FileCheck %s --check-prefix TYPE

//--- own.mlir
// ENTRY: 0.5204
// UNKNOWN: the functions include '@erf', '@abs',
memref.global @expf : memref<f32> = dense<1.0>
func.func private @cbrt(f64) -> f64
func.func @erf(%x: f64) -> f64 attributes {no_inline} {
  %y = math.erf %x : f64
  return %y : f64
}
func.func @abs(%x: i32) -> i32 attributes {no_inline} {
  %y = arith.addi %x, %x : i32
  return %y : i32
}
func.func @abs.own(%x: i32) -> i32 attributes {no_inline} {
  return %x : i32
}
func.func @rlinalg_fail(%x: i32, %y: i32) -> i32 attributes {no_inline} {
  %z = arith.divsi %x, %y : i32
  return %z : i32
}
func.func @printF32(%x: f32) attributes {no_inline} {
  %y = math.exp %x : f32
  vector.print %y : f32
  return
}
func.func @main() {
  %nine = arith.constant -9 : i32
  %doubled = call @abs(%nine) : (i32) -> i32
  %same = call @abs.own(%nine) : (i32) -> i32
  %quotient = call @rlinalg_fail(%doubled, %same) : (i32, i32) -> i32
  // CHECK: 2
  vector.print %quotient : i32
  %cell = memref.get_global @expf : memref<f32>
  %one = memref.load %cell[] : memref<f32>
  // CHECK-NEXT: 2.71828
  call @printF32(%one) : (f32) -> ()
  %large = arith.constant 512.0 : f64
  %eight = call @cbrt(%large) : (f64) -> f64
  %two = math.cbrt %eight : f64
  %error = call @erf(%two) : (f64) -> f64
  // CHECK-NEXT: 0.995322
  vector.print %error : f64
  return
}

//--- runtime.mlir
// RUNTIME: runtime.mlir:2:1: error: '@rlinalg_release' cannot be declared: the runtime reserves that name
func.func private @rlinalg_release(i64)
func.func @main() {
  return
}

//--- type.mlir
// TYPE: type.mlir:2:1: error: '@cbrt' is needed from the C library, where it has another type
func.func private @cbrt(f32) -> f32
func.func @main() {
  %x = arith.constant 8.0 : f32
  %y = call @cbrt(%x) : (f32) -> f32
  %wide = arith.extf %y : f32 to f64
  %z = math.cbrt %wide : f64
  vector.print %z : f64
  return
}
