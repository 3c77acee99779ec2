// Small programs of the kinds that tiling and vectorizing compilers get wrong.
// RUN: rlinalg-opt run %s --entry reversed_taps | FileCheck %s --check-prefix=REVERSED
// RUN: rlinalg-opt run %s --entry remainder_tail | FileCheck %s --check-prefix=REMAINDER
// RUN: rlinalg-opt run %s --entry negative_maximum | FileCheck %s --check-prefix=MAXIMUM
// RUN: rlinalg-opt run %s --entry nan_in_a_pool | FileCheck %s --check-prefix=POOL
// RUN: rlinalg-opt run %s --entry backwards --input 2 | FileCheck %s --check-prefix=BACKWARDS
// RUN: rlinalg-opt run %s --entry accumulate | FileCheck %s --check-prefix=ACCUMULATE
// RUN: rlinalg-opt run %s --entry scalar_operands | FileCheck %s --check-prefix=SCALARS
// RUN: rlinalg-opt run %s --entry zero_extension | FileCheck %s --check-prefix=UNSIGNED
// RUN: rlinalg-opt run %s --entry between_halves | FileCheck %s --check-prefix=HALVES

func.func private @print3(%t: tensor<3xi32>) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0 : i32
  %v = vector.transfer_read %t[%c0], %pad : tensor<3xi32>, vector<3xi32>
  vector.print %v : vector<3xi32>
  return
}

func.func private @print3f(%t: tensor<3xf32>) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0.0 : f32
  %v = vector.transfer_read %t[%c0], %pad : tensor<3xf32>, vector<3xf32>
  vector.print %v : vector<3xf32>
  return
}

// REVERSED: ( 79, 92, 24 )
func.func @reversed_taps() {
  %x = arith.constant dense<[7, 9, 2, 4]> : tensor<4xi32>
  %w = arith.constant dense<[1, 10]> : tensor<2xi32>
  %zero = arith.constant dense<0> : tensor<3xi32>
  %y = linalg.generic {
         indexing_maps = [affine_map<(i, k) -> (i + 1 - k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>],
         iterator_types = ["parallel", "reduction"]}
       ins(%x, %w : tensor<4xi32>, tensor<2xi32>) outs(%zero : tensor<3xi32>) {
  ^bb0(%a: i32, %b: i32, %sum: i32):
    %product = arith.muli %a, %b : i32
    %next = arith.addi %sum, %product : i32
    linalg.yield %next : i32
  } -> tensor<3xi32>
  call @print3(%y) : (tensor<3xi32>) -> ()
  return
}

// The lanes past the end hold no divisor.
// REMAINDER: ( 2, -3, 0 )
func.func @remainder_tail() {
  %x = arith.constant dense<[30, -19, 12]> : tensor<3xi32>
  %y = arith.constant dense<[7, 8, -1]> : tensor<3xi32>
  %r = arith.remsi %x, %y : tensor<3xi32>
  call @print3(%r) : (tensor<3xi32>) -> ()
  return
}

// MAXIMUM: -2.5
func.func @negative_maximum() {
  %x = arith.constant dense<[-7.0, -2.5, -11.0, -6.0, -4.0, -30.0, -3.0]> : tensor<7xf32>
  %lowest = arith.constant dense<0xFF800000> : tensor<f32>
  %m = linalg.reduce { arith.maximumf } ins(%x : tensor<7xf32>) outs(%lowest : tensor<f32>) dimensions = [0]
  %v = tensor.extract %m[] : tensor<f32>
  vector.print %v : f32
  return
}

// POOL: ( nan, 8, nan )
func.func @nan_in_a_pool() {
  %x = arith.constant dense<[[[0x7FC00000, 1.0, 4.0], [2.0, 8.0, 6.0], [3.0, -1.0, 0x7FC00000]]]> : tensor<1x3x3xf32>
  %window = tensor.empty() : tensor<3xf32>
  %lowest = arith.constant dense<0xFF800000> : tensor<1x1x3xf32>
  %p = linalg.pooling_nwc_max ins(%x, %window : tensor<1x3x3xf32>, tensor<3xf32>)
                              outs(%lowest : tensor<1x1x3xf32>) -> tensor<1x1x3xf32>
  %flat = tensor.collapse_shape %p [[0, 1, 2]] : tensor<1x1x3xf32> into tensor<3xf32>
  call @print3f(%flat) : (tensor<3xf32>) -> ()
  return
}

memref.global @digits : memref<6xi32> = dense<[1, 2, 3, 4, 5, 6]>

// Once through a structured op, and once through a scalar load.
// BACKWARDS: ( 6, 4, 2 )
// BACKWARDS-NEXT: 2
// An address that goes down wraps as an unsigned number, so LLVM must not be told otherwise.
// RUN: rlinalg-opt lower %s --entry backwards --emit llvm-dialect | not grep nuw
func.func @backwards(%i: index) {
  %digits = memref.get_global @digits : memref<6xi32>
  %even = memref.reinterpret_cast %digits to offset: [5], sizes: [3], strides: [-2]
        : memref<6xi32> to memref<3xi32, strided<[-2], offset: 5>>
  %copy = memref.alloc() : memref<3xi32>
  linalg.copy ins(%even : memref<3xi32, strided<[-2], offset: 5>>) outs(%copy : memref<3xi32>)
  %t = bufferization.to_tensor %copy restrict : memref<3xi32> to tensor<3xi32>
  call @print3(%t) : (tensor<3xi32>) -> ()
  %last = memref.load %even[%i] : memref<3xi32, strided<[-2], offset: 5>>
  vector.print %last : i32
  return
}

// ACCUMULATE: ( 1021, 2043, 3065 )
func.func @accumulate() {
  %a = arith.constant dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]> : tensor<3x2xf32>
  %x = arith.constant dense<[1.0, 10.0]> : tensor<2xf32>
  %start = arith.constant dense<[1000.0, 2000.0, 3000.0]> : tensor<3xf32>
  %y = linalg.matvec ins(%a, %x : tensor<3x2xf32>, tensor<2xf32>) outs(%start : tensor<3xf32>) -> tensor<3xf32>
  call @print3f(%y) : (tensor<3xf32>) -> ()
  return
}

// SCALARS: ( 21, 14, 7 )
func.func @scalar_operands() {
  %x = arith.constant dense<[5, 4, 3]> : tensor<3xi32>
  %shift = arith.constant dense<2> : tensor<i32>
  %scale = arith.constant 7 : i32
  %empty = tensor.empty() : tensor<3xi32>
  %y = linalg.generic {
         indexing_maps = [affine_map<(i) -> ()>, affine_map<(i) -> ()>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
         iterator_types = ["parallel"]}
       ins(%scale, %shift, %x : i32, tensor<i32>, tensor<3xi32>) outs(%empty : tensor<3xi32>) {
  ^bb0(%s: i32, %d: i32, %a: i32, %unused: i32):
    %moved = arith.subi %a, %d : i32
    %scaled = arith.muli %moved, %s : i32
    linalg.yield %scaled : i32
  } -> tensor<3xi32>
  call @print3(%y) : (tensor<3xi32>) -> ()
  return
}

// UNSIGNED: ( 378, 63750, 32000 )
func.func @zero_extension() {
  %a = arith.constant dense<[[250, 128]]> : tensor<1x2xi8>
  %b = arith.constant dense<[[1, 255, 0], [1, 0, 250]]> : tensor<2x3xi8>
  %zero = arith.constant dense<0> : tensor<1x3xi32>
  %c = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%a, %b : tensor<1x2xi8>, tensor<2x3xi8>)
                     outs(%zero : tensor<1x3xi32>) -> tensor<1x3xi32>
  %flat = tensor.collapse_shape %c [[0, 1]] : tensor<1x3xi32> into tensor<3xi32>
  call @print3(%flat) : (tensor<3xi32>) -> ()
  return
}

// HALVES: ( 0.375, -inf, 96 )
func.func @between_halves() {
  %x = arith.constant dense<[0.375, -1.0e6, 96.0]> : tensor<3xbf16>
  %half = tensor.empty() : tensor<3xf16>
  %h = linalg.copy ins(%x : tensor<3xbf16>) outs(%half : tensor<3xf16>) -> tensor<3xf16>
  %wide = arith.extf %h : tensor<3xf16> to tensor<3xf32>
  call @print3f(%wide) : (tensor<3xf32>) -> ()
  return
}
