// An allocation has the alignment and the layout that it asks for. Atomic updates work on every type.

// RUN: rlinalg-opt run %s | FileCheck %s --match-full-lines

!aligned = memref<?xi8>
func.func private @misalignment(%size: index) -> index attributes {no_inline} {
  %m = memref.alloc(%size) {alignment = 8192} : !aligned
  %on_stack = memref.alloca(%size) {alignment = 8192} : !aligned
  %p = memref.extract_aligned_pointer_as_index %m : !aligned -> index
  %q = memref.extract_aligned_pointer_as_index %on_stack : !aligned -> index
  %both = arith.ori %p, %q : index
  %page = arith.constant 8192 : index
  %rest = arith.remui %both, %page : index
  return %rest : index
}

!open = memref<?x3xi32, strided<[?, -2], offset: ?>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c100000 = arith.constant 100000 : index
  %small = call @misalignment(%c1) : (index) -> index
  %large = call @misalignment(%c100000) : (index) -> index
  // CHECK:      0
  // CHECK-NEXT: 0
  vector.print %small : index
  vector.print %large : index

  %m = memref.alloc(%c2)[%c1, %c100000] : !open
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]} outs(%m : !open) {
  ^bb0(%unused: i32):
    %j = linalg.index 1 : index
    %value = arith.index_cast %j : index to i32
    linalg.yield %value : i32
  }
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %m : !open -> memref<i32>, index, index, index, index, index
  %corner = memref.load %m[%c1, %c2] : !open
  // CHECK-NEXT: 1
  // CHECK-NEXT: 100000
  // CHECK-NEXT: 2
  vector.print %offset : index
  vector.print %strides#0 : index
  vector.print %corner : i32
  memref.dealloc %m : !open

  %cell = memref.alloc() : memref<bf16>
  %three = arith.constant 3.0 : bf16
  %nan = arith.constant 0x7FC0 : bf16
  memref.store %three, %cell[] : memref<bf16>
  %0 = memref.atomic_rmw mulf %three, %cell[] : (bf16, memref<bf16>) -> bf16
  %1 = memref.atomic_rmw maxnumf %nan, %cell[] : (bf16, memref<bf16>) -> bf16
  %old = memref.generic_atomic_rmw %cell[] : memref<bf16> {
  ^bb0(%x: bf16):
    %less = arith.subf %x, %three : bf16
    memref.atomic_yield %less : bf16
  }
  %new = memref.load %cell[] : memref<bf16>
  // CHECK-NEXT: 9
  // CHECK-NEXT: 6
  vector.print %old : bf16
  vector.print %new : bf16
  return
}
