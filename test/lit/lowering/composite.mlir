// The linalg ops that are no single loop nest.
// RUN: rlinalg-opt run %s --entry softmax | FileCheck %s --check-prefix=SOFTMAX
// RUN: rlinalg-opt run %s --entry pack | FileCheck %s --check-prefix=PACK
// RUN: rlinalg-opt run %s --entry pack_dynamic --input 2 --input 2 | FileCheck %s --check-prefix=PACK
// RUN: not rlinalg-opt run %s --entry pack_dynamic --input 2 --input 1 2>&1 | FileCheck %s --check-prefix=SHORT

// SOFTMAX: ( ( 0.5, 0.119203 ), ( 0.5, 0.880797 ) )
// SOFTMAX-NEXT: ( ( 1, 0 ), ( 1, 0 ) )
func.func @softmax() {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0.0 : f32
  %x = arith.constant dense<[[900.0, -3.0], [900.0, -1.0]]> : tensor<2x2xf32>
  %empty = tensor.empty() : tensor<2x2xf32>
  %columns = linalg.softmax dimension(0) ins(%x : tensor<2x2xf32>) outs(%empty : tensor<2x2xf32>) -> tensor<2x2xf32>
  %v = vector.transfer_read %columns[%c0, %c0], %pad : tensor<2x2xf32>, vector<2x2xf32>
  vector.print %v : vector<2x2xf32>

  %buffer = memref.alloc() : memref<2x2xf32>
  bufferization.materialize_in_destination %x in writable %buffer : (tensor<2x2xf32>, memref<2x2xf32>) -> ()
  linalg.softmax dimension(1) ins(%buffer : memref<2x2xf32>) outs(%buffer : memref<2x2xf32>)
  %w = vector.transfer_read %buffer[%c0, %c0], %pad : memref<2x2xf32>, vector<2x2xf32>
  vector.print %w : vector<2x2xf32>
  return
}

func.func private @show(%packed: tensor<2x1x2x2xi32>, %plain: tensor<2x3xi32>) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0 : i32
  %flat = tensor.collapse_shape %packed [[0, 1, 2, 3]] : tensor<2x1x2x2xi32> into tensor<8xi32>
  %v = vector.transfer_read %flat[%c0], %pad : tensor<8xi32>, vector<8xi32>
  vector.print %v : vector<8xi32>
  %w = vector.transfer_read %plain[%c0, %c0], %pad : tensor<2x3xi32>, vector<2x3xi32>
  vector.print %w : vector<2x3xi32>
  return
}

// PACK: ( 1, 4, 2, 5, 3, 6, -1, -1 )
// PACK-NEXT: ( ( 1, 2, 3 ), ( 4, 5, 6 ) )
func.func @pack() {
  %x = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %fill = arith.constant -1 : i32
  %tiles = tensor.empty() : tensor<2x1x2x2xi32>
  %packed = linalg.pack %x padding_value(%fill : i32) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0]
            inner_tiles = [2, 2] into %tiles : tensor<2x3xi32> -> tensor<2x1x2x2xi32>
  %empty = tensor.empty() : tensor<2x3xi32>
  %plain = linalg.unpack %packed outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [2, 2]
           into %empty : tensor<2x1x2x2xi32> -> tensor<2x3xi32>
  call @show(%packed, %plain) : (tensor<2x1x2x2xi32>, tensor<2x3xi32>) -> ()
  return
}

func.func @pack_dynamic(%tile: index, %count: index) {
  %x = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %fill = arith.constant -1 : i32
  %tiles = tensor.empty(%count, %tile) : tensor<?x1x?x2xi32>
  // SHORT: composite.mlir:[[@LINE+1]]:13: error: 'linalg.pack' op has 3 elements in dimension 1, but 2 when packed
  %packed = linalg.pack %x padding_value(%fill : i32) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0]
            inner_tiles = [%tile, 2] into %tiles : tensor<2x3xi32> -> tensor<?x1x?x2xi32>
  %empty = tensor.empty() : tensor<2x3xi32>
  %plain = linalg.unpack %packed outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [%tile, 2]
           into %empty : tensor<?x1x?x2xi32> -> tensor<2x3xi32>
  %known = tensor.cast %packed : tensor<?x1x?x2xi32> to tensor<2x1x2x2xi32>
  call @show(%known, %plain) : (tensor<2x1x2x2xi32>, tensor<2x3xi32>) -> ()
  return
}

// RUN: rlinalg-opt run %s --entry pad_nothing | FileCheck %s --check-prefix=NOTHING
// NOTHING: ( 5, 5, 5 )
func.func @pad_nothing() -> tensor<4x0xi32> {
  %c0 = arith.constant 0 : index
  %five = arith.constant 5 : i32
  %none = tensor.empty() : tensor<2x0xi32>
  %wider = tensor.pad %none low[0, 3] high[0, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %five : i32
  } : tensor<2x0xi32> to tensor<2x3xi32>
  %v = vector.transfer_read %wider[%c0, %c0], %five : tensor<2x3xi32>, vector<3xi32>
  vector.print %v : vector<3xi32>
  %taller = tensor.pad %none low[1, 0] high[1, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %five : i32
  } : tensor<2x0xi32> to tensor<4x0xi32>
  return %taller : tensor<4x0xi32>
}
