// Tuned code copies and allocates no more than it has to. Plain loops decide for themselves.
// RUN: rlinalg-opt lower %s --threads 1 | FileCheck %s --implicit-check-not=memref.alloc --implicit-check-not=memref.copy \
// RUN:   --implicit-check-not=memref.dealloc

!t = tensor<64x64xf32>
!row = tensor<64xf32>

// An argument is never written, so it is copied: once.
// CHECK-LABEL: @some_elements
// CHECK: memref.alloc
// CHECK: memref.copy
// CHECK: scf.for
func.func @some_elements(%x: !row, %n: index, %really: i1) -> !row {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x) -> !row {
    %next = scf.if %really -> !row {
      %set = func.call @clear(%t, %i) : (!row, index) -> !row
      scf.yield %set : !row
    } else {
      scf.yield %t : !row
    }
    scf.yield %next : !row
  }
  return %r : !row
}

func.func private @clear(%t: !row, %i: index) -> !row attributes {no_inline} {
  %zero = arith.constant 0.0 : f32
  %set = tensor.insert %zero into %t[%i] : !row
  return %set : !row
}

// Each row is computed where it belongs.
// CHECK-LABEL: @rows
// CHECK: memref.alloc() {{.*}}: memref<64x64xf32>
// CHECK: scf.for
// CHECK-NOT: linalg.generic
// CHECK: return
func.func @rows(%x: !t) -> !t {
  %empty = tensor.empty() : !t
  %r = scf.forall (%i) in (64) shared_outs(%out = %empty) -> !t {
    %row = tensor.extract_slice %x[%i, 0] [1, 64] [1, 1] : !t to !row
    %squares = arith.mulf %row, %row : !row
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %squares into %out[%i, 0] [1, 64] [1, 1] : !row into !t
    }
  }
  return %r : !t
}

// What a loop only hands on, and what a branch only picks, is not copied.
// CHECK-LABEL: @only_reads
func.func @only_reads(%x: !row, %y: !row, %n: index, %first: i1) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %r:3 = scf.while (%i = %c0, %weights = %x, %sum = %zero) : (index, !row, f32) -> (index, !row, f32) {
    %more = arith.cmpi ult, %i, %n : index
    scf.condition(%more) %i, %weights, %sum : index, !row, f32
  } do {
  ^bb0(%i: index, %weights: !row, %sum: f32):
    %picked = arith.select %first, %weights, %y : !row
    %element = tensor.extract %picked[%i] : !row
    %total = arith.addf %sum, %element : f32
    %next = arith.addi %i, %c1 : index
    scf.yield %next, %weights, %total : index, !row, f32
  }
  return %r#2 : f32
}

// CHECK-LABEL: @into_memref
func.func @into_memref(%a: memref<64x64xf32>, %c: memref<64x64xf32>) {
  %x = bufferization.to_tensor %a restrict : memref<64x64xf32> to !t
  %z = bufferization.to_tensor %c restrict writable : memref<64x64xf32> to !t
  %r = linalg.matmul ins(%x, %x : !t, !t) outs(%z : !t) -> !t
  bufferization.materialize_in_destination %r in writable %c : (!t, memref<64x64xf32>) -> ()
  return
}

// Each trip frees the buffer of the trip before. A size that no trip changes stays known.
// CHECK-LABEL: @powers
// CHECK: memref.alloc() {{.*}}: memref<64xf32>
// CHECK: memref.copy
// CHECK: scf.for {{.*}} iter_args(%[[OLD:.*]] = {{.*}}) -> (memref<64xf32>)
// CHECK: memref.alloc() {{.*}}: memref<64xf32>
// CHECK: memref.dealloc %[[OLD]]
// CHECK: scf.yield
func.func @powers(%x: !row, %n: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %open = tensor.cast %x : !row to tensor<?xf32>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%t = %open) -> tensor<?xf32> {
    %next = arith.mulf %t, %t : tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

// RUN: rlinalg-opt run %s --entry powers --input random --input 3 --check 2>&1 | FileCheck %s --check-prefix=CHECKED
// RUN: rlinalg-opt run %s --entry rows --input random --check 2>&1 | FileCheck %s --check-prefix=CHECKED
// RUN: rlinalg-opt run %s --entry into_memref --input random --input random --check 2>&1 | FileCheck %s --check-prefix=CHECKED
// CHECKED: check passed
