// What goes wrong at run time is an error at its op, with status 1.
// DEFINE: %{fails} = not rlinalg-opt run %s 2>&1 --entry

// RUN: %{fails} lengths --input 4 --input 6 | FileCheck %s --check-prefix=LENGTHS --implicit-check-not=printed
// RUN: %{fails} known_lengths | FileCheck %s --check-prefix=KNOWN
func.func @lengths(%m: index, %n: index) -> tensor<?xf32> {
  vector.print str "printed\n"
  %one = arith.constant 1.0 : f32
  %x = tensor.splat %one[%m] : tensor<?xf32>
  %y = tensor.splat %one[%n] : tensor<?xf32>
  // LENGTHS: failures.mlir:[[@LINE+2]]:10: error: 'linalg.add' op {{.*}} has size 4 {{.*}} has size 6
  // KNOWN: failures.mlir:[[@LINE+1]]:10: error: 'linalg.add' op {{.*}} has size 2 {{.*}} has size 9
  %sum = linalg.add ins(%x, %y : tensor<?xf32>, tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
  return %sum : tensor<?xf32>
}

func.func @known_lengths() -> tensor<?xf32> {
  %m = arith.constant 2 : index
  %n = arith.constant 9 : index
  %sum = call @lengths(%m, %n) : (index, index) -> tensor<?xf32>
  return %sum : tensor<?xf32>
}

// RUN: rlinalg-opt run %s --entry window --input 7
// RUN: %{fails} window --input 6 | FileCheck %s --check-prefix=WINDOW
func.func @window(%n: index) -> tensor<3xf32> {
  %one = arith.constant 1.0 : f32
  %x = tensor.splat %one[%n] : tensor<?xf32>
  %w = tensor.splat %one : tensor<3xf32>
  // WINDOW: failures.mlir:[[@LINE+1]]:8: error: 'linalg.generic' op {{.*}} 0..6, {{.*}} has size 6
  %y = linalg.generic {
         indexing_maps = [affine_map<(i, k) -> (2 * i + k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>],
         iterator_types = ["parallel", "reduction"]}
       ins(%x, %w : tensor<?xf32>, tensor<3xf32>) outs(%w : tensor<3xf32>) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %next = arith.addf %sum, %a : f32
    linalg.yield %next : f32
  } -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// RUN: %{fails} asserts --input 0 | FileCheck %s --check-prefix=ASSERT
func.func @asserts(%holds: i1) {
  // ASSERT: failures.mlir:[[@LINE+1]]:3: error: 100% of {} "quoted"
  cf.assert %holds, "100% of {} \"quoted\""
  return
}

// RUN: rlinalg-opt run %s --entry divides --input -127 --input -1 | FileCheck %s --check-prefix=QUOTIENT
// RUN: %{fails} divides --input 5 --input 0 | FileCheck %s --check-prefix=ZERO
// RUN: %{fails} divides --input -128 --input -1 | FileCheck %s --check-prefix=MINIMUM
func.func @divides(%x: i8, %y: i8) -> i8 {
  // QUOTIENT: 127
  // ZERO: failures.mlir:[[@LINE+2]]:8: error: 'arith.divsi' op: integer division by zero
  // MINIMUM: failures.mlir:[[@LINE+1]]:8: error: 'arith.divsi' op: integer division of the minimum by -1
  %q = arith.divsi %x, %y : i8
  return %q : i8
}

// RUN: %{fails} divides_lanes --input 0 | FileCheck %s --check-prefix=LANE
func.func @divides_lanes(%y: i32) {
  %x = arith.constant dense<8> : vector<2x2xi32>
  %divisors = vector.insert %y, %x[1, 0] : i32 into vector<2x2xi32>
  // LANE: failures.mlir:[[@LINE+1]]:8: error: 'arith.remui' op: integer division by zero
  %r = arith.remui %x, %divisors : vector<2x2xi32>
  vector.print %r : vector<2x2xi32>
  return
}

// RUN: %{fails} divides_tensors --input 0 | FileCheck %s --check-prefix=ELEMENT
func.func @divides_tensors(%y: i32) -> tensor<1001xi32> {
  %x = arith.constant dense<8> : tensor<1001xi32>
  %at = arith.constant 777 : index
  %divisors = tensor.insert %y into %x[%at] : tensor<1001xi32>
  // ELEMENT: failures.mlir:[[@LINE+1]]:8: error: {{.*}}division
  %q = linalg.div ins(%x, %divisors : tensor<1001xi32>, tensor<1001xi32>) outs(%x : tensor<1001xi32>) -> tensor<1001xi32>
  return %q : tensor<1001xi32>
}

// RUN: %{fails} allocates --input 1000000000 --input 1000000 | FileCheck %s --check-prefix=HUGE
// RUN: %{fails} allocates --input 4294967296 --input 4294967296 | FileCheck %s --check-prefix=WRAPS
// RUN: %{fails} allocates --input -2 --input -2 | FileCheck %s --check-prefix=NEGATIVE
func.func @allocates(%m: index, %n: index) -> memref<?x?xf32> {
  // HUGE: failures.mlir:[[@LINE+3]]:8: error: not enough memory for an array of 1000000000x1000000xf32
  // WRAPS: failures.mlir:[[@LINE+2]]:8: error: not enough memory for an array of 4294967296x4294967296xf32
  // NEGATIVE: failures.mlir:[[@LINE+1]]:8: error: cannot allocate an array of -2x-2xf32: a size is negative
  %a = memref.alloc(%m, %n) : memref<?x?xf32>
  return %a : memref<?x?xf32>
}

// RUN: %{fails} indexes --input 5 | FileCheck %s --check-prefix=INDEX -DAT=5
// RUN: %{fails} indexes --input -1 | FileCheck %s --check-prefix=INDEX -DAT=-1
func.func @indexes(%i: index) -> i32 {
  %table = arith.constant dense<[2, 3, 5, 7, 11]> : tensor<5xi32>
  // INDEX: failures.mlir:[[@LINE+1]]:8: error: index [[AT]] is outside dimension 0, which has size 5
  %x = tensor.extract %table[%i] : tensor<5xi32>
  return %x : i32
}

// RUN: rlinalg-opt run %s --entry slices --input 0 --input 3
// RUN: rlinalg-opt run %s --entry slices --input 5 --input 0
// RUN: %{fails} slices --input 1 --input 3 | FileCheck %s --check-prefix=SLICE
func.func @slices(%first: index, %count: index) -> tensor<?xi32> {
  %table = arith.constant dense<[2, 3, 5, 7, 11]> : tensor<5xi32>
  // SLICE: failures.mlir:[[@LINE+1]]:8: error: a slice of 3 elements from 1 in steps of 2 is outside dimension 0, which has size 5
  %s = tensor.extract_slice %table[%first] [%count] [2] : tensor<5xi32> to tensor<?xi32>
  return %s : tensor<?xi32>
}

// RUN: %{fails} reshapes --input 7 --input 2 | FileCheck %s --check-prefix=SPLIT
// RUN: %{fails} reshapes --input 9 --input 3 | FileCheck %s --check-prefix=CAST
func.func @reshapes(%n: index, %rows: index) -> tensor<2x3xindex> {
  %x = tensor.splat %n[%n] : tensor<?xindex>
  // SPLIT: failures.mlir:[[@LINE+1]]:8: error: 'tensor.expand_shape' op cannot split dimension 0, of size 7, into 2x3
  %m = tensor.expand_shape %x [[0, 1]] output_shape [%rows, 3] : tensor<?xindex> into tensor<?x3xindex>
  // CAST: failures.mlir:[[@LINE+1]]:8: error: 'tensor.cast' op needs size 2 in dimension 0, but its source has 3
  %k = tensor.cast %m : tensor<?x3xindex> to tensor<2x3xindex>
  return %k : tensor<2x3xindex>
}

// RUN: rlinalg-opt run %s --dynamic --entry joins --input random:2x3 --input random:2x4
// RUN: %{fails} joins --dynamic --input random:2x3 --input random:5x4 | FileCheck %s --check-prefix=ROWS
// RUN: %{fails} joins --input random:2x3 --input random:2x5 | FileCheck %s --check-prefix=SUM
func.func @joins(%x: tensor<?x?xf32>, %y: tensor<?x?xf32>) -> tensor<?x7xf32> {
  // ROWS: failures.mlir:[[@LINE+2]]:8: error: 'tensor.concat' op needs size 2 in dimension 0, but its operands give 5
  // SUM: failures.mlir:[[@LINE+1]]:8: error: 'tensor.concat' op needs size 7 in dimension 1, but its operands give 8
  %r = tensor.concat dim(1) %x, %y : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x7xf32>
  return %r : tensor<?x7xf32>
}
