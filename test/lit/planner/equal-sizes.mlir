// Exporters compute a size anew after each reshape. It is seen to be the same, so the ops around it fuse.

// RUN: rlinalg-opt explain %s --dynamic --input random:12x5x5 --input 3 | FileCheck %s
// RUN: rlinalg-opt run %s --dynamic --input random:12x5x5 --input 3 --check
// RUN: rlinalg-opt run %s --dynamic --entry wraps --input random:3 | FileCheck %s --check-prefix WRAPS

// CHECK: summary: 1 kernel
!flat = tensor<?x5x5xf32>
!split = tensor<?x4x5x5xf32>
func.func @main(%x: !flat, %batch: index) -> !flat {
  %heads = arith.constant 4 : index
  %zero = arith.constant 0.0 : f32
  %split = tensor.expand_shape %x [[0, 1], [2], [3]] output_shape [%batch, 4, 5, 5] : !flat into !split
  %room = tensor.empty(%batch) : !split
  %turned = linalg.transpose ins(%split : !split) outs(%room : !split) permutation = [0, 1, 3, 2]
  %joined = tensor.collapse_shape %turned [[0, 1], [2], [3]] : !split into !flat
  %rows = arith.muli %batch, %heads : index
  %flat_room = tensor.empty(%rows) : !flat
  %zeros = linalg.fill ins(%zero : f32) outs(%flat_room : !flat) -> !flat
  %product = linalg.batch_matmul ins(%joined, %joined : !flat, !flat) outs(%zeros : !flat) -> !flat
  %quotient = arith.divsi %rows, %heads : index
  %again = arith.maxui %quotient, %batch : index
  %scores = tensor.expand_shape %product [[0, 1], [2], [3]] output_shape [%again, 4, 5, 5] : !flat into !split
  %last_room = tensor.empty(%again) : !split
  %sizes = linalg.abs ins(%scores : !split) outs(%last_room : !split) -> !split
  // The loops of the sum get their sizes from %again, and its result from %rows. It fuses only if those agree.
  %flat_sizes = tensor.collapse_shape %sizes [[0, 1], [2], [3]] : !split into !flat
  %sum = linalg.add ins(%flat_sizes, %joined : !flat, !flat) outs(%flat_room : !flat) -> !flat
  %result = linalg.negf ins(%sum : !flat) outs(%flat_room : !flat) -> !flat
  return %result : !flat
}

// Three times 2^62 wraps to -2^62.
// WRAPS: [-1.0, -1.0, -1.0]
func.func @wraps(%x: tensor<?xf32>) -> tensor<?xf32> {
  %first = arith.constant 0 : index
  %huge = arith.constant 0x4000000000000000 : index
  %size = tensor.dim %x, %first : tensor<?xf32>
  %product = arith.muli %size, %huge : index
  %quotient = arith.divsi %product, %huge : index
  %wide = arith.index_cast %quotient : index to i64
  %result = linalg.map ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) (%element: f32, %old: f32) {
    %float = arith.sitofp %wide : i64 to f32
    linalg.yield %float : f32
  }
  return %result : tensor<?xf32>
}
