// Sizes are checked from the maps: for our ops, for the named ops of MLIR and for plain generics.
// RUN: rlinalg-opt verify %s --ops %S/Inputs/ops.py -split-input-file -verify-diagnostics

func.func @loops(%a: memref<2x3xf32>, %b: memref<4x?xf32>, %c: memref<5x?xf32>, %s: memref<f32>) {
  // expected-error @below {{sizes disagree: dimension 1 of 'A' has size 3 but dimension 0 of 'B' has size 4, and loop k runs over both}}
  // expected-error @below {{dimension 0 of 'A' has size 2 but dimension 0 of 'C' has size 5}}
  linalg.matmul ins(%a, %b : memref<2x3xf32>, memref<4x?xf32>) outs(%c : memref<5x?xf32>)
  // expected-error @below {{dimension 0 of 'A' has size 2 but dimension 1 of 'A' has size 3, and they are declared with one size}}
  rlinalg.square_sum ins(%a : memref<2x3xf32>) outs(%s : memref<f32>)
  return
}

// -----

func.func @windows(%i: memref<9xf32>, %short: memref<2xf32>, %k: memref<3xf32>, %o: memref<4xf32>, %any: memref<?xf32>) {
  rlinalg.window_max {strides = dense<2> : tensor<1xi64>}
    ins(%i, %k : memref<9xf32>, memref<3xf32>) outs(%o : memref<4xf32>)
  // expected-error @below {{index ow * 3 + kw ranges over 0..11, but dimension 0 of 'I' has size 9}}
  rlinalg.window_max {strides = dense<3> : tensor<1xi64>}
    ins(%i, %k : memref<9xf32>, memref<3xf32>) outs(%o : memref<4xf32>)
  // expected-error @below {{ranges over -3..2, but dimension 0 of 'I' has size ?}}
  rlinalg.window_max {strides = dense<-1> : tensor<1xi64>}
    ins(%any, %k : memref<?xf32>, memref<3xf32>) outs(%o : memref<4xf32>)
  // expected-error @below {{overflows 64 bits}}
  rlinalg.window_max {strides = dense<4611686018427387904> : tensor<1xi64>}
    ins(%i, %k : memref<9xf32>, memref<3xf32>) outs(%o : memref<4xf32>)
  // expected-error @below {{index ow + kw ranges over at least 0..2, but dimension 0 of 'I' has size 2}}
  rlinalg.window_max ins(%short, %k : memref<2xf32>, memref<3xf32>) outs(%any : memref<?xf32>)
  // expected-error @below {{index i + 1 ranges over 1..4, but dimension 0 of 'I' has size 4}}
  rlinalg.difference ins(%o : memref<4xf32>) outs(%o : memref<4xf32>)
  rlinalg.repeat ins(%short : memref<2xf32>) outs(%o : memref<4xf32>)
  // expected-error @below {{index i floordiv 2 ranges over 0..4, but dimension 0 of 'I' has size 4}}
  rlinalg.repeat ins(%o : memref<4xf32>) outs(%i : memref<9xf32>)
  return
}

// -----

// MLIR's verifier looks only at the first and the last iteration.
func.func @generics(%i: memref<4xf32>, %k: memref<3xf32>, %o: memref<4xf32>) {
  // expected-error @below {{index d0 - d1 + 1 ranges over -1..4, but dimension 0 of input #0 has size 4}}
  linalg.generic {
    indexing_maps = [affine_map<(o, t) -> (o - t + 1)>, affine_map<(o, t) -> (t)>, affine_map<(o, t) -> (o)>],
    iterator_types = ["parallel", "reduction"]
  } ins(%i, %k : memref<4xf32>, memref<3xf32>) outs(%o : memref<4xf32>) {
  ^bb0(%x: f32, %y: f32, %z: f32):
    linalg.yield %x : f32
  }
  // expected-error @below {{index (d0 + 2) mod 4 ranges over 0..3, but dimension 0 of input #0 has size 3}}
  linalg.generic {
    indexing_maps = [affine_map<(i) -> ((i + 2) mod 4)>, affine_map<(i) -> (i)>],
    iterator_types = ["parallel"]
  } ins(%k : memref<3xf32>) outs(%o : memref<4xf32>) {
  ^bb0(%x: f32, %z: f32):
    linalg.yield %x : f32
  }
  linalg.generic {
    indexing_maps = [affine_map<(i) -> ((i * 2) mod 4)>, affine_map<(i) -> (i)>],
    iterator_types = ["parallel"]
  } ins(%k : memref<3xf32>) outs(%o : memref<4xf32>) {
  ^bb0(%x: f32, %z: f32):
    linalg.yield %x : f32
  }
  return
}

// -----

// MLIR's verifier would stop at the first of these.
func.func @every_fault_in_one_run(%k: memref<3xf32>, %o: memref<4xf32>, %a: memref<3x3xf32>) {
  // expected-error @below {{dimension 0 of input #0 has size 3 but dimension 0 of output #0 has size 4}}
  linalg.generic {
    indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
    iterator_types = ["parallel"]
  } ins(%k : memref<3xf32>) outs(%o : memref<4xf32>) {
  ^bb0(%x: f32, %z: f32):
    linalg.yield %x : f32
  }
  // expected-error @below {{index d0 floordiv 0 in dimension 0 of input #0 divides by zero}}
  linalg.generic {
    indexing_maps = [affine_map<(i) -> (i floordiv 0)>, affine_map<(i) -> (i)>],
    iterator_types = ["parallel"]
  } ins(%k : memref<3xf32>) outs(%o : memref<4xf32>) {
  ^bb0(%x: f32, %z: f32):
    linalg.yield %x : f32
  }
  // expected-error @below {{dimension 1 of input #0 has size 3 but dimension 0 of input #1 has size 4}}
  linalg.contract indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>]
    ins(%a, %o : memref<3x3xf32>, memref<4xf32>) outs(%k : memref<3xf32>)
  // expected-error @below {{dimension 0 of 'I' has size 3 but dimension 0 of 'O' has size 4}}
  rlinalg.halve ins(%k : memref<3xf32>) outs(%o : memref<4xf32>)
  return
}
