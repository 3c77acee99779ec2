// Gathers, borders and scatters that are written in plain MLIR run as kernels, and give what plain loops give.
// RUN: split-file %s %t

// RUN: rlinalg-opt run %t/rows.mlir --check | FileCheck %s --check-prefix=ROWS
// RUN: rlinalg-opt explain %t/rows.mlir | FileCheck %s --check-prefix=WHOLE --implicit-check-not="plain loops"
// ROWS: [4.0, 5.0],
// ROWS-NEXT: [0.0, 1.0],
// ROWS-NEXT: [4.0, 5.0]]
// WHOLE: gathers: whole rows

// RUN: sed 's/dense<\[2, 0, 2\]>/dense<[2, -7, 2]>/' %t/rows.mlir > %t/negative.mlir
// RUN: not rlinalg-opt run %t/negative.mlir 2>&1 | FileCheck %s --check-prefix=NEGATIVE
// NEGATIVE: negative.mlir:11:10: error: index -7 is outside dimension 0, which has size 3

//--- rows.mlir
func.func @main() -> tensor<3x2xf32> {
  %table = arith.constant dense<[[0.0, 1.0], [2.0, 3.0], [4.0, 5.0]]> : tensor<3x2xf32>
  %rows = arith.constant dense<[2, 0, 2]> : tensor<3xi32>
  %empty = tensor.empty() : tensor<3x2xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(i, k) -> (i)>, affine_map<(i, k) -> (i, k)>],
                       iterator_types = ["parallel", "parallel"]}
      ins(%rows : tensor<3xi32>) outs(%empty : tensor<3x2xf32>) {
  ^bb0(%row: i32, %unused: f32):
    %i = arith.index_cast %row : i32 to index
    %k = linalg.index 1 : index
    %x = tensor.extract %table[%i, %k] : tensor<3x2xf32>
    linalg.yield %x : f32
  } -> tensor<3x2xf32>
  return %r : tensor<3x2xf32>
}

// A periodic difference: one kernel for the interior, and one for the edge.
// RUN: rlinalg-opt run %t/wrap.mlir --input random:100x70 --check
// RUN: rlinalg-opt run %t/wrap.mlir --input random:100x70 --dynamic --check
// RUN: rlinalg-opt run %t/wrap.mlir --input random:5x1 --dynamic --check
// RUN: rlinalg-opt run %t/wrap.mlir --input random:5x0 --dynamic --check
// RUN: rlinalg-opt explain %t/wrap.mlir --input random:100x70 | FileCheck %s --check-prefix=WRAP --implicit-check-not=gathers
// WRAP: loops: p0=100{{$}}
// WRAP: loops: p0=100 p1=69

//--- wrap.mlir
func.func @main(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c1 : tensor<?x?xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
                       iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<?x?xf32>) outs(%x : tensor<?x?xf32>) {
  ^bb0(%here: f32, %unused: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %after = arith.addi %j, %c1 : index
    %wrapped = arith.remsi %after, %n : index
    %next = tensor.extract %x[%i, %wrapped] : tensor<?x?xf32>
    %difference = arith.subf %next, %here : f32
    linalg.yield %difference : f32
  } -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// Only the side of a branch that is taken can fail, even on an array with no elements.
// RUN: rlinalg-opt run %t/guarded.mlir --input random:9 --input random:40 --dynamic --check
// RUN: rlinalg-opt run %t/guarded.mlir --input random:0 --input random:40 --dynamic --check
// RUN: rlinalg-opt run %t/guarded.mlir --input random:0 --input random:40 --check

//--- guarded.mlir
func.func @main(%x: tensor<?xf32>, %at: tensor<?xi8>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %count = tensor.dim %at, %c0 : tensor<?xi8>
  %empty = tensor.empty(%count) : tensor<?xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%at : tensor<?xi8>) outs(%empty : tensor<?xf32>) {
  ^bb0(%byte: i8, %unused: f32):
    %i = arith.index_cast %byte : i8 to index
    %inside = arith.cmpi ult, %i, %n : index
    %value = scf.if %inside -> f32 {
      %element = tensor.extract %x[%i] : tensor<?xf32>
      scf.yield %element : f32
    } else {
      %outside = arith.constant 7.0 : f32
      scf.yield %outside : f32
    }
    linalg.yield %value : f32
  } -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// A histogram. Its lanes may hit one bin, and with many terms it counts in private copies.
// RUN: rlinalg-opt run %t/histogram.mlir --input random:37 --check
// RUN: rlinalg-opt run %t/histogram.mlir --input random:100003 --threads 2 --check
// RUN: rlinalg-opt run %t/histogram.mlir --input random:100003 --threads 2 --dynamic --check
// RUN: rlinalg-opt explain %t/histogram.mlir --input random:100003 --threads 2 | FileCheck %s --check-prefix=BINS
// BINS: loops: p0=16 p1=6250
// BINS: scatter: in order along p1

//--- histogram.mlir
func.func @main(%x: tensor<?xi8>) -> tensor<16xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %low = arith.constant 15 : i8
  %zeros = arith.constant dense<0> : tensor<16xi32>
  %n = tensor.dim %x, %c0 : tensor<?xi8>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%counts = %zeros) -> tensor<16xi32> {
    %byte = tensor.extract %x[%i] : tensor<?xi8>
    %digit = arith.andi %byte, %low : i8
    %bin = arith.index_cast %digit : i8 to index
    %before = tensor.extract %counts[%bin] : tensor<16xi32>
    %after = arith.addi %before, %one : i32
    %updated = tensor.insert %after into %counts[%bin] : tensor<16xi32>
    scf.yield %updated : tensor<16xi32>
  }
  return %r : tensor<16xi32>
}

// A subscript may be the output's own element, as the state of an automaton is.
// RUN: rlinalg-opt run %t/automaton.mlir --input random:16x4 --input random:70x300 --input random:70 --check
// RUN: rlinalg-opt run %t/automaton.mlir --input random:16x4 --input random:70x300 --input random:70 --dynamic --check
// RUN: rlinalg-opt run %t/automaton.mlir --input random:16x4 --input random:70x1 --input random:70 --check

//--- automaton.mlir
func.func @main(%next: tensor<16x4xi32>, %words: tensor<?x?xi32>, %starts: tensor<?xi32>) -> tensor<?xi32> {
  %r = linalg.generic {indexing_maps = [affine_map<(w, t) -> (w, t)>, affine_map<(w, t) -> (w)>],
                       iterator_types = ["parallel", "reduction"]}
      ins(%words : tensor<?x?xi32>) outs(%starts : tensor<?xi32>) {
  ^bb0(%letter: i32, %state: i32):
    %c3 = arith.constant 3 : i32
    %c15 = arith.constant 15 : i32
    %low = arith.andi %state, %c15 : i32
    %kind = arith.andi %letter, %c3 : i32
    %row = arith.index_cast %low : i32 to index
    %column = arith.index_cast %kind : i32 to index
    %after = tensor.extract %next[%row, %column] : tensor<16x4xi32>
    linalg.yield %after : i32
  } -> tensor<?xi32>
  return %r : tensor<?xi32>
}
