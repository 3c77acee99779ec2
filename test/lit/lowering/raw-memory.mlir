// Vector accesses, raw views and recursion work up to their bounds, and are an error at their op beyond.
// DEFINE: %{runs} = rlinalg-opt run %s --entry
// DEFINE: %{fails} = not rlinalg-opt run %s 2>&1 --entry

memref.global "private" constant @table : memref<2x5xi32> = dense<[[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]>

// RUN: %{runs} loads --input 0 --input 3 | FileCheck %s --check-prefix=ACROSS
// RUN: %{fails} loads --input 1 --input 2 | FileCheck %s --check-prefix=LOAD -DFROM=7 -DTO=10
// RUN: %{fails} loads --input 0 --input -1 | FileCheck %s --check-prefix=LOAD -DFROM=-1 -DTO=2
func.func @loads(%i: index, %j: index) {
  %table = memref.get_global @table : memref<2x5xi32>
  // ACROSS: ( 3, 4, 5, 6 )
  // LOAD: raw-memory.mlir:[[@LINE+1]]:8: error: 'vector.load' op reaches elements [[FROM]] to [[TO]] of an array that has 10
  %v = vector.load %table[%i, %j] : memref<2x5xi32>, vector<4xi32>
  vector.print %v : vector<4xi32>
  return
}

// RUN: %{runs} stores --input 4
// RUN: %{fails} stores --input 3 | FileCheck %s --check-prefix=STORE -DSIZE=3
// RUN: %{fails} stores --input 0 | FileCheck %s --check-prefix=STORE -DSIZE=0
func.func @stores(%n: index) -> memref<?xf32> {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1.0> : vector<4xf32>
  %a = memref.alloc(%n) : memref<?xf32>
  // STORE: raw-memory.mlir:[[@LINE+1]]:3: error: 'vector.store' op reaches elements 0 to 3 of an array that has [[SIZE]]
  vector.store %ones, %a[%c0] : memref<?xf32>, vector<4xf32>
  return %a : memref<?xf32>
}

// Only active lanes count.
// RUN: %{runs} masks --input 3 --input 2 | FileCheck %s --check-prefix=MASKED
// RUN: %{runs} masks --input 1000000 --input 0
// RUN: %{fails} masks --input 3 --input 3 | FileCheck %s --check-prefix=MASK
func.func @masks(%j: index, %active: index) {
  %c1 = arith.constant 1 : index
  %table = memref.get_global @table : memref<2x5xi32>
  %mask = vector.create_mask %active : vector<4xi1>
  %rest = arith.constant dense<-1> : vector<4xi32>
  // MASKED-COUNT-2: ( 8, 9, -1, -1 )
  // MASK: raw-memory.mlir:[[@LINE+1]]:8: error: 'vector.maskedload' op reaches elements 8 to 10 of an array that has 10
  %v = vector.maskedload %table[%c1, %j], %mask, %rest : memref<2x5xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  %w = vector.expandload %table[%c1, %j], %mask, %rest : memref<2x5xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  vector.print %v : vector<4xi32>
  vector.print %w : vector<4xi32>
  return
}

// RUN: %{runs} compresses --input 2
// RUN: %{fails} compresses --input 1 | FileCheck %s --check-prefix=COMPRESS
func.func @compresses(%n: index) -> memref<?xi32> {
  %c0 = arith.constant 0 : index
  %mask = arith.constant dense<[false, true, false, true]> : vector<4xi1>
  %v = arith.constant dense<7> : vector<4xi32>
  %a = memref.alloc(%n) : memref<?xi32>
  // COMPRESS: raw-memory.mlir:[[@LINE+1]]:3: error: 'vector.compressstore' op reaches elements 0 to 1 of an array that has 1
  vector.compressstore %a[%c0], %mask, %v : memref<?xi32>, vector<4xi1>, vector<4xi32>
  return %a : memref<?xi32>
}

// RUN: %{runs} gathers --input -5 | FileCheck %s --check-prefix=GATHERED
// RUN: %{fails} gathers --input -6 | FileCheck %s --check-prefix=GATHER
func.func @gathers(%at: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %table = memref.get_global @table : memref<2x5xi32>
  %known = arith.constant dense<[0, 4, 99]> : vector<3xi32>
  %offsets = vector.insert %at, %known[0] : i32 into vector<3xi32>
  %mask = arith.constant dense<[true, true, false]> : vector<3xi1>
  // GATHERED: ( 0, 9, 99 )
  // GATHER: raw-memory.mlir:[[@LINE+1]]:8: error: 'vector.gather' op reaches elements -1 to 9 of an array that has 10
  %v = vector.gather %table[%c1, %c0][%offsets], %mask, %known : memref<2x5xi32>, vector<3xi32>, vector<3xi1>, vector<3xi32> into vector<3xi32>
  vector.print %v : vector<3xi32>
  return
}

// RUN: %{runs} transfers --input 0 --input 3 | FileCheck %s --check-prefix=PADDED
// RUN: %{fails} transfers --input 1 --input 0 | FileCheck %s --check-prefix=ROWS
// RUN: %{fails} transfers --input 0 --input -2 | FileCheck %s --check-prefix=BEFORE
func.func @transfers(%i: index, %j: index) {
  %table = memref.get_global @table : memref<2x5xi32>
  %pad = arith.constant -1 : i32
  // PADDED: ( ( 3, 4, -1 ), ( 8, 9, -1 ) )
  // ROWS: raw-memory.mlir:[[@LINE+2]]:8: error: 'vector.transfer_read' op reaches elements 10 to 12 of an array that has 10
  // BEFORE: raw-memory.mlir:[[@LINE+1]]:8: error: 'vector.transfer_read' op reaches elements -2 to 0 of an array that has 10
  %v = vector.transfer_read %table[%i, %j], %pad {in_bounds = [true, false]} : memref<2x5xi32>, vector<2x3xi32>
  vector.print %v : vector<2x3xi32>
  return
}

// RUN: %{runs} transfers_a_column --input 0 | FileCheck %s --check-prefix=COLUMN
// RUN: %{fails} transfers_a_column --input 1 | FileCheck %s --check-prefix=BELOW
func.func @transfers_a_column(%i: index) {
  %table = memref.get_global @table : memref<2x5xi32>
  %pad = arith.constant -1 : i32
  // COLUMN: ( 0, 5 )
  // BELOW: raw-memory.mlir:[[@LINE+1]]:8: error: index 2 is outside dimension 0, which has size 2
  %v = vector.transfer_read %table[%i, %i], %pad {in_bounds = [true], permutation_map = affine_map<(i, j) -> (i)>} : memref<2x5xi32>, vector<2xi32>
  vector.print %v : vector<2xi32>
  return
}

// A view may leave the part that it is made from, but not the whole.
// RUN: %{runs} reinterprets --input 9 --input -3 | FileCheck %s --check-prefix=BACKWARDS
// RUN: %{fails} reinterprets --input 8 --input -3 | FileCheck %s --check-prefix=VIEW -DFROM=-1 -DTO=8
// RUN: %{fails} reinterprets --input 1 --input 3 | FileCheck %s --check-prefix=VIEW -DFROM=1 -DTO=10
func.func @reinterprets(%offset: index, %stride: index) -> memref<4xi32, strided<[?], offset: ?>> {
  %table = memref.get_global @table : memref<2x5xi32>
  %row = memref.subview %table[0, 0] [1, 5] [1, 1] : memref<2x5xi32> to memref<5xi32, strided<[1]>>
  // BACKWARDS: [9, 6, 3, 0]
  // VIEW: raw-memory.mlir:[[@LINE+1]]:8: error: 'memref.reinterpret_cast' op reaches elements [[FROM]] to [[TO]] of an array that has 10
  %v = memref.reinterpret_cast %row to offset: [%offset], sizes: [4], strides: [%stride] : memref<5xi32, strided<[1]>> to memref<4xi32, strided<[?], offset: ?>>
  return %v : memref<4xi32, strided<[?], offset: ?>>
}

// RUN: %{runs} views --input 8 --input 2
// RUN: %{fails} views --input 8 --input 3 | FileCheck %s --check-prefix=BYTES
func.func @views(%first: index, %n: index) -> memref<?xf32> {
  %bytes = memref.alloc() : memref<16xi8>
  // BYTES: raw-memory.mlir:[[@LINE+1]]:8: error: a view of 12 bytes from byte 8 is outside its memref, which has 16
  %v = memref.view %bytes[%first][%n] : memref<16xi8> to memref<?xf32>
  return %v : memref<?xf32>
}

// RUN: %{runs} reshapes --input 3 | FileCheck %s --check-prefix=RESHAPED
// RUN: %{fails} reshapes --input 4 | FileCheck %s --check-prefix=RESHAPE
func.func @reshapes(%rows: index) -> tensor<?x?xi32> {
  %c2 = arith.constant 2 : index
  %x = arith.constant dense<[1, 2, 3, 4, 5, 6]> : tensor<6xi32>
  %shape = tensor.from_elements %rows, %c2 : tensor<2xindex>
  // RESHAPED: [5, 6]
  // RESHAPE: raw-memory.mlir:[[@LINE+1]]:8: error: cannot reshape 6 elements into 8
  %y = tensor.reshape %x(%shape) : (tensor<6xi32>, tensor<2xindex>) -> tensor<?x?xi32>
  return %y : tensor<?x?xi32>
}

// RUN: %{runs} casts --input 0 --input 5
// RUN: %{fails} casts --input 0 --input 4 | FileCheck %s --check-prefix=STRIDE
// RUN: %{fails} casts --input 1 --input 4 | FileCheck %s --check-prefix=OFFSET
!part = memref<2x?xi32, strided<[5, 1], offset: ?>>
func.func @casts(%first: index, %width: index) -> memref<2x?xi32> {
  %table = memref.get_global @table : memref<2x5xi32>
  %part = memref.subview %table[0, %first] [2, %width] [1, 1] : memref<2x5xi32> to !part
  // STRIDE: raw-memory.mlir:[[@LINE+2]]:12: error: 'memref.cast' op needs stride 4 in dimension 0, but its source has 5
  // OFFSET: raw-memory.mlir:[[@LINE+1]]:12: error: 'memref.cast' op needs offset 0, but its source has 1
  %dense = memref.cast %part : !part to memref<2x?xi32>
  return %dense : memref<2x?xi32>
}

// RUN: %{runs} writes_a_constant --input 1 | FileCheck %s --check-prefix=WRITTEN
func.func @writes_a_constant(%i: index) -> memref<2x5xi32> {
  %table = memref.get_global @table : memref<2x5xi32>
  %value = arith.constant 77 : i32
  memref.store %value, %table[%i, %i] : memref<2x5xi32>
  // WRITTEN: [5, 77, 7, 8, 9]
  return %table : memref<2x5xi32>
}

// RUN: %{runs} frees_early --input 100000 | FileCheck %s --check-prefix=ALIVE
func.func @frees_early(%n: index) -> (i32, i32) {
  %c9 = arith.constant 9 : index
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %a = memref.alloc(%n) : memref<?xi32>
  linalg.fill ins(%one : i32) outs(%a : memref<?xi32>)
  memref.dealloc %a : memref<?xi32>
  %b = memref.alloc(%n) : memref<?xi32>
  linalg.fill ins(%two : i32) outs(%b : memref<?xi32>)
  // ALIVE: {{^1$}}
  // ALIVE: {{^2$}}
  %x = memref.load %a[%c9] : memref<?xi32>
  %y = memref.load %b[%c9] : memref<?xi32>
  return %x, %y : i32, i32
}

// RUN: %{runs} recurs --input 10000 | FileCheck %s --check-prefix=DEEP
// RUN: %{fails} recurs --input -1 | FileCheck %s --check-prefix=ENDLESS
func.func @recurs(%n: i64) -> f64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %unit = arith.constant 1.0 : f64
  %is_last = arith.cmpi eq, %n, %zero : i64
  %depth = scf.if %is_last -> f64 {
    scf.yield %unit : f64
  } else {
    %less = arith.subi %n, %one : i64
    // DEEP: 10001
    // ENDLESS: raw-memory.mlir:[[@LINE+1]]:14: error: the calls nest too deeply for this thread's stack
    %below = func.call @recurs(%less) : (i64) -> f64
    %sum = arith.addf %below, %unit : f64
    scf.yield %sum : f64
  }
  return %depth : f64
}
