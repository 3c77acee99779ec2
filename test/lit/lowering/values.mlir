// Tensors are values, through every loop, branch and call: in tuned code, and in plain loops.
// DEFINE: %{entry} = none
// DEFINE: %{both} = rlinalg-opt run %s --entry %{entry} --input 3 | FileCheck %s --check-prefix=%{entry} --match-full-lines \
// DEFINE:   && rlinalg-opt run %s --entry %{entry} --input 3 --plain-loops | FileCheck %s --check-prefix=%{entry} --match-full-lines

!open = tensor<?xi32>
!three = tensor<3xi32>

// REDEFINE: %{entry} = grows
// RUN: %{both}
// grows: [5, 5, 5, 5, 5, 5, 5, 5]
// grows: [5, 5, 5, 5]
func.func @grows(%trips: index) -> (!open, !open) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %seed = arith.constant dense<5> : tensor<1xi32>
  %first = tensor.cast %seed : tensor<1xi32> to !open
  // The second takes the size that the first had a trip earlier.
  %r:2 = scf.for %i = %c0 to %trips step %c1 iter_args(%new = %first, %old = %first) -> (!open, !open) {
    %doubled = tensor.concat dim(0) %new, %new : (!open, !open) -> !open
    scf.yield %doubled, %new : !open, !open
  }
  return %r#0, %r#1 : !open, !open
}

func.func private @twice(%x: !three) -> (!three, !three) attributes {no_inline} {
  %y = arith.addi %x, %x : !three
  return %y, %y : !three, !three
}

// REDEFINE: %{entry} = apart
// RUN: %{both}
// apart: [-1, 4, 6]
// apart: [2, 4, 6]
// apart: [-1, 16, 24]
// apart: {{\[\[}}8, 16, 24]]
func.func @apart(%trips: index) -> (!three, !three, !three, tensor<1x3xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %mark = arith.constant -1 : i32
  %x = arith.constant dense<[1, 2, 3]> : !three
  %row = arith.constant dense<0> : tensor<1x3xi32>
  %a, %b = call @twice(%x) : (!three) -> (!three, !three)
  %marked_a = tensor.insert %mark into %a[%c0] : !three
  %flat, %nested = scf.for %i = %c0 to %trips step %c1 iter_args(%t = %x, %unused = %row) -> (!three, tensor<1x3xi32>) {
    %u = arith.addi %t, %t : !three
    %v = tensor.expand_shape %u [[0, 1]] output_shape [1, 3] : !three into tensor<1x3xi32>
    scf.yield %u, %v : !three, tensor<1x3xi32>
  }
  %marked_flat = tensor.insert %mark into %flat[%c0] : !three
  return %marked_a, %b, %marked_flat, %nested : !three, !three, !three, tensor<1x3xi32>
}

func.func private @table() -> !three attributes {no_inline} {
  %table = arith.constant dense<[10, 20, 30]> : !three
  return %table : !three
}

// REDEFINE: %{entry} = constants
// RUN: %{both}
// constants: [10, 20, 31]
// constants: [10, 20, 30]
func.func @constants(%trips: index) -> (!three, !three) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %zeros = arith.constant dense<0> : !three
  %last = scf.for %i = %c0 to %trips step %c1 iter_args(%unused = %zeros) -> !three {
    %table = func.call @table() : () -> !three
    %old = tensor.extract %table[%i] : !three
    %new = arith.addi %old, %one : i32
    %changed = tensor.insert %new into %table[%i] : !three
    scf.yield %changed : !three
  }
  %table = call @table() : () -> !three
  return %last, %table : !three, !three
}

// Each slice is taken before the other is put in its place.
// REDEFINE: %{entry} = swaps
// RUN: %{both}
// swaps: {{\[\[}}3, 4],
// swaps-NEXT: [1, 2]]
func.func @swaps(%trips: index) -> tensor<2x2xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %start = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %end = scf.for %i = %c0 to %trips step %c1 iter_args(%m = %start) -> tensor<2x2xi32> {
    %top = tensor.extract_slice %m[0, 0] [1, 2] [1, 1] : tensor<2x2xi32> to tensor<2xi32>
    %bottom = tensor.extract_slice %m[1, 0] [1, 2] [1, 1] : tensor<2x2xi32> to tensor<2xi32>
    %half = tensor.insert_slice %top into %m[1, 0] [1, 2] [1, 1] : tensor<2xi32> into tensor<2x2xi32>
    %whole = tensor.insert_slice %bottom into %half[0, 0] [1, 2] [1, 1] : tensor<2xi32> into tensor<2x2xi32>
    scf.yield %whole : tensor<2x2xi32>
  }
  return %end : tensor<2x2xi32>
}

// The condition passes its values on in another order, and one of them twice.
// REDEFINE: %{entry} = reorders
// RUN: %{both}
// reorders: [3, 5, 7]
// reorders: [5, 8, 11]
func.func @reorders(%trips: index) -> (!three, !three) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1> : !three
  %ramp = arith.constant dense<[1, 2, 3]> : !three
  %r:4 = scf.while (%i = %c0, %a = %ones, %b = %ramp) : (index, !three, !three) -> (!three, !three, index, !three) {
    %more = arith.cmpi ult, %i, %trips : index
    scf.condition(%more) %b, %a, %i, %b : !three, !three, index, !three
  } do {
  ^bb0(%b: !three, %a: !three, %i: index, %again: !three):
    %sum = arith.addi %a, %b : !three
    %next = arith.addi %i, %c1 : index
    scf.yield %next, %again, %sum : index, !three, !three
  }
  return %r#1, %r#3 : !three, !three
}

// REDEFINE: %{entry} = branches
// RUN: %{both}
// branches: [7, 7, 7]
// branches: [0, 0, 0]
func.func @branches(%count: index) -> (!three, !three) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %seven = arith.constant 7 : i32
  %zeros = tensor.splat %zero : !three
  cf.br ^test(%c0, %zeros : index, !three)
^done:
  return %so_far, %zeros : !three, !three
^test(%i: index, %so_far: !three):
  %which = arith.index_cast %i : index to i32
  cf.switch %which : i32, [default: ^step(%so_far : !three), 3: ^done]
^step(%t: !three):
  %set = tensor.insert %seven into %t[%i] : !three
  %next = arith.addi %i, %c1 : index
  cf.br ^test(%next, %set : index, !three)
}

// The selector has all of its 64 bits, and the tensors that a `select` picks from need not be of one size.
// REDEFINE: %{entry} = picks
// RUN: %{both}
// picks: [1, 1, 1]
func.func @picks(%size: index) -> !open {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1 : i32
  %large = arith.shli %size, %c32 : index
  %is_long = scf.index_switch %large -> i1
  case 0 {
    %false = arith.constant false
    scf.yield %false : i1
  }
  default {
    %true = arith.constant true
    scf.yield %true : i1
  }
  %long = tensor.splat %one[%size] : !open
  %short = tensor.splat %one[%c1] : !open
  %picked = arith.select %is_long, %long, %short : !open
  return %picked : !open
}

func.func private @same(%x: tensor<*xi32>) -> tensor<*xi32> attributes {no_inline} {
  return %x : tensor<*xi32>
}

// REDEFINE: %{entry} = unranked
// RUN: %{both}
// unranked: [1, 3, 9]
// unranked: [1, 3, 5]
func.func @unranked(%size: index) -> (!three, !three) {
  %c2 = arith.constant 2 : index
  %nine = arith.constant 9 : i32
  %ramp = arith.constant dense<[1, 2, 3, 4, 5, 6]> : tensor<6xi32>
  %odd = tensor.extract_slice %ramp[0] [3] [2] : tensor<6xi32> to !three
  %any = tensor.cast %odd : !three to tensor<*xi32>
  %function = func.constant @same : (tensor<*xi32>) -> tensor<*xi32>
  %back = func.call_indirect %function(%any) : (tensor<*xi32>) -> tensor<*xi32>
  %ranked = tensor.cast %back : tensor<*xi32> to !three
  %changed = tensor.insert %nine into %ranked[%c2] : !three
  return %changed, %odd : !three, !three
}

// Only 8 of the bits come back.
// REDEFINE: %{entry} = narrows
// RUN: %{both}
// narrows: 44
// narrows: 44
func.func @narrows(%three: index) -> (index, index) {
  %c100 = arith.constant 100 : index
  %c300 = arith.constant 300 : index
  %open = arith.muli %three, %c100 : index
  %open_byte = arith.index_cast %open : index to i8
  %open_back = arith.index_cast %open_byte : i8 to index
  %byte = arith.index_cast %c300 : index to i8
  %back = arith.index_cast %byte : i8 to index
  return %open_back, %back : index, index
}

// Only the compiler's own placeholders are taken for such.
// REDEFINE: %{entry} = marked
// RUN: %{both}
// marked: [0, 1, 2]
// marked: [0, 2, 4]
func.func @marked(%size: index) -> (memref<3xindex>, tensor<3xindex>) {
  %m = memref.alloc() : memref<3xindex>
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%m : memref<3xindex>) attrs = {rlinalg.kernel = 0} {
  ^bb0(%unused: index):
    %i = linalg.index 0 : index
    linalg.yield %i : index
  }
  %t = bufferization.to_tensor %m : memref<3xindex> to tensor<3xindex>
  %doubled = arith.addi %t, %t : tensor<3xindex>
  return %m, %doubled : memref<3xindex>, tensor<3xindex>
}

// A slice that a kernel reads through is checked like any other.
// RUN: not rlinalg-opt run %s --entry outside --input 2 2>&1 | FileCheck %s --check-prefix=OUTSIDE
func.func @outside(%first: index) -> tensor<2xi32> {
  %ramp = arith.constant dense<[1, 2, 3]> : !three
  // OUTSIDE: values.mlir:[[@LINE+1]]:11: error: a slice of 2 elements from 2 in steps of 1 is outside dimension 0
  %part = tensor.extract_slice %ramp[%first] [2] [1] : !three to tensor<2xi32>
  %doubled = arith.addi %part, %part : tensor<2xi32>
  return %doubled : tensor<2xi32>
}

func.func private @use_up(%m: memref<3xi32>) -> !three attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %first = memref.load %m[%c0] : memref<3xi32>
  memref.dealloc %m : memref<3xi32>
  %all = tensor.splat %first : !three
  return %all : !three
}

// The result may lie where the memref was, and must not be freed in its place.
// REDEFINE: %{entry} = hands_over
// RUN: %{both}
// hands_over: [3, 3, 3]
// hands_over: [9, 9, 9]
func.func @hands_over(%x: i32) -> (!three, !three) {
  %m = memref.alloc() : memref<3xi32>
  linalg.fill ins(%x : i32) outs(%m : memref<3xi32>)
  %all = call @use_up(%m) : (memref<3xi32>) -> !three
  %squares = arith.muli %all, %all : !three
  return %all, %squares : !three, !three
}

// REDEFINE: %{entry} = regions
// RUN: %{both}
// regions: [0, 0, 2]
// regions: [3, 3, 5]
func.func @regions(%trips: index) -> (!three, !three) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zeros = arith.constant dense<0> : !three
  %last = affine.for %i = 0 to 3 iter_args(%t = %zeros) -> !three {
    %number = arith.index_cast %i : index to i32
    %next = affine.if affine_set<(i) : (i - 2 >= 0)>(%i) -> !three {
      %set = tensor.insert %number into %t[%i] : !three
      affine.yield %set : !three
    } else {
      affine.yield %t : !three
    }
    affine.yield %next : !three
  }
  %sum = scf.parallel (%i) = (%c0) to (%trips) step (%c1) init (%last) -> !three {
    %number = arith.index_cast %i : index to i32
    %term = memref.alloca_scope -> !three {
      %m = memref.alloca() : memref<3xi32>
      linalg.fill ins(%number : i32) outs(%m : memref<3xi32>)
      %t = bufferization.to_tensor %m restrict : memref<3xi32> to !three
      memref.alloca_scope.return %t : !three
    }
    scf.reduce(%term : !three) {
    ^bb0(%a: !three, %b: !three):
      %both = arith.addi %a, %b : !three
      scf.reduce.return %both : !three
    }
  }
  return %last, %sum : !three, !three
}

// A store to a tensor's memref does not reach the caller's array.
// RUN: rlinalg-opt run %s --entry keeps_its_argument --input 3 | FileCheck %s --check-prefix=KEPT --match-full-lines
// KEPT: 3
// KEPT: 0
func.func @keeps_its_argument(%x: tensor<i32>) -> (i32, i32) {
  %zero = arith.constant 0 : i32
  %m = bufferization.to_buffer %x read_only : tensor<i32> to memref<i32>
  memref.store %zero, %m[] : memref<i32>
  %old = tensor.extract %x[] : tensor<i32>
  %new = memref.load %m[] : memref<i32>
  return %old, %new : i32, i32
}
