// Vectors: elements that do not fill their bytes, strided views, several dimensions, masks, slices and reductions.

// RUN: split-file %s %t
// RUN: rlinalg-opt run %t/flags.mlir | FileCheck %s --check-prefix FLAGS --match-full-lines
// RUN: rlinalg-opt run %t/views.mlir | FileCheck %s --check-prefix VIEWS --match-full-lines
// RUN: rlinalg-opt run %t/rows.mlir | FileCheck %s --check-prefix ROWS --match-full-lines
// RUN: rlinalg-opt run %t/joins.mlir | FileCheck %s --check-prefix JOINS --match-full-lines
// RUN: not rlinalg-opt run %t/outside.mlir 2>&1 | FileCheck %s --check-prefix OUTSIDE
// RUN: not rlinalg-opt run %t/scalable.mlir 2>&1 | FileCheck %s --check-prefix SCALABLE

//--- flags.mlir
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %no = arith.constant false
  %flags = arith.constant dense<[true, false, false, true]> : vector<4xi1>
  %m = memref.alloc() : memref<4xi1>
  vector.store %flags, %m[%c0] : memref<4xi1>, vector<4xi1>
  %last = memref.load %m[%c3] : memref<4xi1>
  // FLAGS: 1
  vector.print %last : i1
  %tail = vector.transfer_read %m[%c1], %no : memref<4xi1>, vector<4xi1>
  // FLAGS-NEXT: ( 0, 0, 1, 0 )
  vector.print %tail : vector<4xi1>
  %masked = vector.maskedload %m[%c0], %tail, %flags : memref<4xi1>, vector<4xi1>, vector<4xi1> into vector<4xi1>
  // FLAGS-NEXT: ( 1, 0, 0, 1 )
  vector.print %masked : vector<4xi1>

  %nibbles = arith.constant dense<[[1, -2], [7, -8]]> : tensor<2x2xi4>
  %zero = arith.constant 0 : i4
  %square = vector.transfer_read %nibbles[%c0, %c0], %zero : tensor<2x2xi4>, vector<2x2xi4>
  // FLAGS-NEXT: ( ( 1, -2 ), ( 7, -8 ) )
  vector.print %square : vector<2x2xi4>

  %triples = arith.constant dense<[1, -2, 3]> : tensor<3xi24>
  %none = arith.constant 0 : i24
  %odd = vector.transfer_read %triples[%c0], %none : tensor<3xi24>, vector<3xi24>
  // FLAGS-NEXT: ( 1, -2, 3 )
  vector.print %odd : vector<3xi24>

  %floats = arith.constant dense<[0.5, -6.0]> : tensor<2xf4E2M1FN>
  %pad = arith.constant 1.5 : f4E2M1FN
  %small = vector.transfer_read %floats[%c0], %pad : tensor<2xf4E2M1FN>, vector<3xf4E2M1FN>
  // FLAGS-NEXT: ( 0.5, -6, 1.5 )
  vector.print %small : vector<3xf4E2M1FN>
  return
}

//--- views.mlir
!column = memref<3xi32, strided<[4], offset: 1>>
!block = memref<2x2xi32, strided<[4, 1], offset: 5>>
memref.global @numbers : memref<3x4xi32> = dense<[[0, 1, 2, 3], [10, 11, 12, 13], [20, 21, 22, 23]]>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.get_global @numbers : memref<3x4xi32>
  %column = memref.subview %m[0, 1] [3, 1] [1, 1] : memref<3x4xi32> to !column
  %block = memref.subview %m[1, 1] [2, 2] [1, 1] : memref<3x4xi32> to !block
  %all = arith.constant dense<true> : vector<3xi1>
  %ends = arith.constant dense<[true, false, true]> : vector<3xi1>
  %rest = arith.constant dense<[-1, -2, -3]> : vector<3xi32>
  %at = arith.constant dense<[1, -1, 0]> : vector<3xi8>

  %a = vector.gather %column[%c1] [%at], %all, %rest : !column, vector<3xi8>, vector<3xi1>, vector<3xi32> into vector<3xi32>
  // VIEWS: ( 21, 1, 11 )
  vector.print %a : vector<3xi32>
  // An offset that leaves its row stays in the view.
  %b = vector.gather %block[%c1, %c0] [%at], %all, %rest : !block, vector<3xi8>, vector<3xi1>, vector<3xi32> into vector<3xi32>
  // VIEWS-NEXT: ( 22, 12, 21 )
  vector.print %b : vector<3xi32>
  %c = vector.maskedload %column[%c0], %ends, %rest : !column, vector<3xi1>, vector<3xi32> into vector<3xi32>
  // VIEWS-NEXT: ( 1, -2, 21 )
  vector.print %c : vector<3xi32>
  %d = vector.expandload %column[%c0], %ends, %rest : !column, vector<3xi1>, vector<3xi32> into vector<3xi32>
  // VIEWS-NEXT: ( 1, -2, 11 )
  vector.print %d : vector<3xi32>

  vector.scatter %column[%c1] [%at], %ends, %rest : !column, vector<3xi8>, vector<3xi1>, vector<3xi32>
  %whole = vector.load %m[%c0, %c0] : memref<3x4xi32>, vector<3x4xi32>
  // VIEWS-NEXT: ( ( 0, 1, 2, 3 ), ( 10, -3, 12, 13 ), ( 20, -1, 22, 23 ) )
  vector.print %whole : vector<3x4xi32>
  return
}

//--- rows.mlir
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.alloc() : memref<2x2x3xf32>
  %zeros = arith.constant dense<0.0> : vector<2x2x3xf32>
  vector.store %zeros, %m[%c0, %c0, %c0] : memref<2x2x3xf32>, vector<2x2x3xf32>
  %square = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : vector<2x2xf32>
  vector.store %square, %m[%c1, %c0, %c1] : memref<2x2x3xf32>, vector<2x2xf32>
  %diagonal = arith.constant dense<[[true, false], [false, true]]> : vector<2x2xi1>
  vector.maskedstore %m[%c0, %c0, %c0], %diagonal, %square : memref<2x2x3xf32>, vector<2x2xi1>, vector<2x2xf32>
  %at = arith.constant dense<[[0, 1], [2, 0]]> : vector<2x2xi32>
  vector.scatter %m[%c0, %c0, %c0] [%at], %diagonal, %square : memref<2x2x3xf32>, vector<2x2xi32>, vector<2x2xi1>, vector<2x2xf32>
  %whole = vector.load %m[%c0, %c0, %c0] : memref<2x2x3xf32>, vector<2x2x3xf32>
  // ROWS: ( ( ( 4, 0, 0 ), ( 0, 4, 0 ) ), ( ( 0, 1, 2 ), ( 0, 3, 4 ) ) )
  vector.print %whole : vector<2x2x3xf32>
  %one = vector.load %m[%c1, %c1, %c1] : memref<2x2x3xf32>, vector<f32>
  %root = math.log1p %one : vector<f32>
  // ROWS-NEXT: ( 1.38629 )
  vector.print %root : vector<f32>

  // A mask has the memref's order of dimensions. The second column lies outside.
  %pad = arith.constant -1.0 : f32
  %some = arith.constant dense<[[false, true], [true, true]]> : vector<2x2xi1>
  %turned = vector.transfer_read %m[%c0, %c1, %c1], %pad, %some {permutation_map = affine_map<(i, j, k) -> (j, i)>}
    : memref<2x2x3xf32>, vector<2x2xf32>
  // ROWS-NEXT: ( ( -1, 3 ), ( -1, -1 ) )
  vector.print %turned : vector<2x2xf32>
  vector.transfer_write %square, %m[%c1, %c1, %c1], %some {permutation_map = affine_map<(i, j, k) -> (i, k)>}
    : vector<2x2xf32>, memref<2x2x3xf32>
  %as_one = vector.type_cast %m : memref<2x2x3xf32> to memref<vector<2x2x3xf32>>
  %after = memref.load %as_one[] : memref<vector<2x2x3xf32>>
  // ROWS-NEXT: ( ( ( 4, 0, 0 ), ( 0, 4, 0 ) ), ( ( 0, 1, 2 ), ( 0, 3, 2 ) ) )
  vector.print %after : vector<2x2x3xf32>
  return
}

//--- joins.mlir
func.func private @far() -> index attributes {no_inline} {
  %far = arith.constant 4294967297 : index
  return %far : index
}
func.func @main() {
  %far = call @far() : () -> index
  %mask = vector.create_mask %far : vector<3xi1>
  // JOINS: ( 1, 1, 1 )
  vector.print %mask : vector<3xi1>

  %tiny = arith.constant dense<[1.0e-40, 1.0e-40, 1.0]> : vector<3xbf16>
  %two = vector.constant_mask [2] : vector<3xi1>
  %sum = vector.mask %two { vector.reduction <add>, %tiny : vector<3xbf16> into bf16 } : vector<3xi1> -> bf16
  // JOINS-NEXT: 1.83671e-40
  vector.print %sum : bf16

  %negative = arith.constant dense<[-3.0, -2.0, -1.0]> : vector<3xf32>
  %greatest = vector.mask %two { vector.reduction <maximumf>, %negative : vector<3xf32> into f32 } : vector<3xi1> -> f32
  // JOINS-NEXT: -2
  vector.print %greatest : f32

  %row = vector.broadcast %far : index to vector<3xindex>
  %steps = vector.step : vector<3xindex>
  %one = vector.extract_strided_slice %steps {offsets = [2], sizes = [1], strides = [1]} : vector<3xindex> to vector<1xindex>
  %first = vector.insert_strided_slice %row, %steps {offsets = [0], strides = [1]} : vector<3xindex> into vector<3xindex>
  %square = vector.broadcast %steps : vector<3xindex> to vector<2x3xindex>
  %second = vector.insert_strided_slice %first, %square {offsets = [0, 0], strides = [1]} : vector<3xindex> into vector<2x3xindex>
  %corner = vector.shape_cast %one : vector<1xindex> to vector<1x1xindex>
  %third = vector.insert_strided_slice %corner, %second {offsets = [0, 0], strides = [1, 1]} : vector<1x1xindex> into vector<2x3xindex>
  %top = vector.extract_strided_slice %third {offsets = [0], sizes = [1], strides = [1]} : vector<2x3xindex> to vector<1x3xindex>
  // JOINS-NEXT: ( ( 2, 4294967297, 4294967297 ) )
  vector.print %top : vector<1x3xindex>

  %bytes = arith.constant dense<[100, -100, 50]> : vector<3xi8>
  %zero = arith.constant 0 : i32
  %dot = vector.contract {
    indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>], iterator_types = ["reduction"]
  } %bytes, %bytes, %zero : vector<3xi8>, vector<3xi8> into i32
  // JOINS-NEXT: 22500
  vector.print %dot : i32
  return
}

//--- outside.mlir
!column = memref<3xi32, strided<[4]>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %m = memref.alloc() : memref<4x4xi32>
  %column = memref.subview %m[0, 0] [3, 1] [1, 1] : memref<4x4xi32> to !column
  %all = arith.constant dense<true> : vector<2xi1>
  %at = arith.constant dense<[0, 3]> : vector<2xi32>
  // OUTSIDE: outside.mlir:9:3: error: 'vector.scatter' op reaches elements 0 to 12 of an array that has 9
  vector.scatter %column[%c0] [%at], %all, %at : !column, vector<2xi32>, vector<2xi1>, vector<2xi32>
  return
}

//--- scalable.mlir
func.func @main() {
  // SCALABLE: scalable.mlir:3:8: error: 'arith.constant' op has a scalable vector, which cannot be compiled
  %v = arith.constant dense<1> : vector<[4]xi32>
  vector.print %v : vector<[4]xi32>
  return
}
