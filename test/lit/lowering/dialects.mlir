// Whole programs run with no list of passes. Each function takes its numbers as arguments, so that they are
// not folded away.
// RUN: rlinalg-opt run %s --entry affine --input 5 | FileCheck %s --check-prefix=AFFINE
// RUN: rlinalg-opt run %s --entry control --input 27 | FileCheck %s --check-prefix=CONTROL
// RUN: rlinalg-opt run %s --entry parallel --input 4 | FileCheck %s --check-prefix=PARALLEL
// RUN: rlinalg-opt run %s --entry tensors --input 2 | FileCheck %s --check-prefix=TENSORS
// RUN: rlinalg-opt run %s --entry memrefs --input 3 | FileCheck %s --check-prefix=MEMREFS
// RUN: rlinalg-opt run %s --entry vectors --input 2 | FileCheck %s --check-prefix=VECTORS
// RUN: rlinalg-opt run %s --entry math --input 0.5 --input 3 | FileCheck %s --check-prefix=MATH
// RUN: rlinalg-opt run %s --entry complex --input 3 | FileCheck %s --check-prefix=COMPLEX
// RUN: rlinalg-opt run %s --entry halves --input 1.00390625 | FileCheck %s --check-prefix=HALVES
// RUN: rlinalg-opt run %s --entry calls --input 10 | FileCheck %s --check-prefix=CALLS

// AFFINE: 30
// AFFINE-NEXT: 1
// AFFINE-NEXT: 2
func.func @affine(%n: index) {
  %squares = memref.alloc(%n) : memref<?xindex>
  affine.parallel (%i) = (0) to (symbol(%n)) {
    %square = arith.muli %i, %i : index
    affine.store %square, %squares[%i] : memref<?xindex>
  }
  %c0 = arith.constant 0 : index
  %sum = affine.for %i = 0 to %n iter_args(%so_far = %c0) -> index {
    %square = affine.load %squares[symbol(%n) - 1 - %i] : memref<?xindex>
    %next = arith.addi %so_far, %square : index
    affine.yield %next : index
  }
  vector.print %sum : index
  %row, %column = affine.delinearize_index %n into (2, 3) : index, index
  vector.print %row : index
  vector.print %column : index
  memref.dealloc %squares : memref<?xindex>
  return
}

// CONTROL: 111
// CONTROL-NEXT: odd
// CONTROL-NEXT: 0
func.func @control(%start: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %c3 = arith.constant 3 : i32
  %end, %steps = scf.while (%n = %start, %count = %c0) : (i32, i32) -> (i32, i32) {
    %more = arith.cmpi ne, %n, %c1 : i32
    scf.condition(%more) %n, %count : i32, i32
  } do {
  ^bb0(%n: i32, %count: i32):
    %odd = arith.trunci %n : i32 to i1
    %next = scf.if %odd -> i32 {
      %triple = arith.muli %n, %c3 : i32
      %up = arith.addi %triple, %c1 : i32
      scf.yield %up : i32
    } else {
      %down = arith.floordivsi %n, %c2 : i32
      scf.yield %down : i32
    }
    %counted = arith.addi %count, %c1 : i32
    scf.yield %next, %counted : i32, i32
  }
  vector.print %steps : i32
  %parity = arith.remui %steps, %c2 : i32
  %case = arith.index_cast %parity : i32 to index
  scf.index_switch %case
  case 0 {
    vector.print str "even\n"
    scf.yield
  }
  default {
    vector.print str "odd\n"
  }
  cf.br ^loop(%start : i32)
^loop(%left: i32):
  %less = arith.subi %left, %c3 : i32
  %again = arith.cmpi sgt, %less, %c0 : i32
  cf.cond_br %again, ^loop(%less : i32), ^done
^done:
  vector.print %less : i32
  return
}

// PARALLEL: ( 0, 0, 4, 4, 8, 8 )
// PARALLEL-NEXT: 24
func.func @parallel(%step: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %zero = arith.constant 0 : i32
  %empty = tensor.empty() : tensor<6xi32>
  %pairs = scf.forall (%i) in (3) shared_outs(%out = %empty) -> tensor<6xi32> {
    %at = affine.apply affine_map<(i) -> (2 * i)>(%i)
    %number = arith.index_cast %i : index to i32
    %value = arith.muli %number, %step : i32
    %slice = tensor.extract_slice %out[%at] [2] [1] : tensor<6xi32> to tensor<2xi32>
    %pair = linalg.fill ins(%value : i32) outs(%slice : tensor<2xi32>) -> tensor<2xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %pair into %out[%at] [2] [1] : tensor<2xi32> into tensor<6xi32>
    }
  }
  %v = vector.transfer_read %pairs[%c0], %zero : tensor<6xi32>, vector<6xi32>
  vector.print %v : vector<6xi32>
  %sum = scf.parallel (%i) = (%c0) to (%c6) step (%c1) init (%zero) -> i32 {
    %x = tensor.extract %pairs[%i] : tensor<6xi32>
    scf.reduce(%x : i32) {
    ^bb0(%a: i32, %b: i32):
      %both = arith.addi %a, %b : i32
      scf.reduce.return %both : i32
    }
  }
  vector.print %sum : i32
  return
}

// TENSORS: ( ( 9, 0, 1, 9 ), ( 7, 7, 5, 2 ) )
// TENSORS-NEXT: ( 9, 1, 7, 5 )
func.func @tensors(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %five = arith.constant 5 : index
  %seven = arith.constant 7 : index
  %nine = arith.constant 9 : index
  %count = tensor.generate %n {
  ^bb0(%i: index):
    tensor.yield %i : index
  } : tensor<?xindex>
  %padded = tensor.pad %count low[1] high[%c1] {
  ^bb0(%i: index):
    tensor.yield %nine : index
  } : tensor<?xindex> to tensor<?xindex>
  %sevens = tensor.splat %seven[%n] : tensor<?xindex>
  %listed = tensor.from_elements %five, %n : tensor<2xindex>
  %all = tensor.concat dim(0) %padded, %sevens, %listed
       : (tensor<?xindex>, tensor<?xindex>, tensor<2xindex>) -> tensor<?xindex>
  %matrix = tensor.expand_shape %all [[0, 1]] output_shape [%n, 4] : tensor<?xindex> into tensor<?x4xindex>
  %v = vector.transfer_read %matrix[%c0, %c0], %c0 : tensor<?x4xindex>, vector<2x4xindex>
  vector.print %v : vector<2x4xindex>
  %columns = tensor.extract_slice %matrix[0, 0] [2, 2] [1, 2] : tensor<?x4xindex> to tensor<2x2xindex>
  %shape = arith.constant dense<4> : tensor<1xindex>
  %flat = tensor.reshape %columns(%shape) : (tensor<2x2xindex>, tensor<1xindex>) -> tensor<4xindex>
  %w = vector.transfer_read %flat[%c0], %c0 : tensor<4xindex>, vector<4xindex>
  vector.print %w : vector<4xindex>
  return
}

// MEMREFS: ( 3, 3, 3, 6 )
// MEMREFS-NEXT: ( ( 3, 3 ), ( 3, 6 ) )
// MEMREFS-NEXT: 2
func.func @memrefs(%x: f32) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %small = memref.alloc() : memref<2xf32>
  linalg.fill ins(%x : f32) outs(%small : memref<2xf32>)
  %large = memref.realloc %small : memref<2xf32> to memref<4xf32>
  %front = memref.subview %large[0] [2] [1] : memref<4xf32> to memref<2xf32, strided<[1]>>
  %back = memref.subview %large[2] [2] [1] : memref<4xf32> to memref<2xf32, strided<[1], offset: 2>>
  memref.copy %front, %back : memref<2xf32, strided<[1]>> to memref<2xf32, strided<[1], offset: 2>>
  %old = memref.atomic_rmw addf %x, %large[%c3] : (f32, memref<4xf32>) -> f32
  %v = vector.load %large[%c0] : memref<4xf32>, vector<4xf32>
  vector.print %v : vector<4xf32>
  %square = memref.expand_shape %large [[0, 1]] output_shape [2, 2] : memref<4xf32> into memref<2x2xf32>
  %turned = memref.transpose %square (i, j) -> (j, i) : memref<2x2xf32> to memref<2x2xf32, strided<[1, 2]>>
  %stack = memref.alloca() : memref<2x2xf32>
  %from = memref.cast %turned : memref<2x2xf32, strided<[1, 2]>> to memref<*xf32>
  %to = memref.cast %stack : memref<2x2xf32> to memref<*xf32>
  memref.copy %from, %to : memref<*xf32> to memref<*xf32>
  %w = vector.transfer_read %stack[%c0, %c0], %x : memref<2x2xf32>, vector<2x2xf32>
  vector.print %w : vector<2x2xf32>
  %rank = memref.rank %to : memref<*xf32>
  vector.print %rank : index
  memref.dealloc %large : memref<4xf32>
  return
}

// VECTORS: ( ( 10, 14 ), ( 10, 14 ) )
// VECTORS-NEXT: ( 24, 24 )
// VECTORS-NEXT: ( ( 1, 3 ), ( 2, 4 ) )
// VECTORS-NEXT: 3
// VECTORS-NEXT: ( 0, 1, 2, 3 )
func.func @vectors(%x: f32) {
  %a = vector.broadcast %x : f32 to vector<2x2xf32>
  %b = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : vector<2x2xf32>
  %c = vector.contract {
         indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
         iterator_types = ["parallel", "parallel", "reduction"]}
       %a, %b, %a : vector<2x2xf32>, vector<2x2xf32> into vector<2x2xf32>
  vector.print %c : vector<2x2xf32>
  %zero = arith.constant dense<0.0> : vector<2xf32>
  %rows = vector.multi_reduction <add>, %c, %zero [1] : vector<2x2xf32> to vector<2xf32>
  vector.print %rows : vector<2xf32>
  %turned = vector.transpose %b, [1, 0] : vector<2x2xf32> to vector<2x2xf32>
  vector.print %turned : vector<2x2xf32>
  %whole = arith.fptosi %x : f32 to i32
  %n = arith.index_cast %whole : i32 to index
  %mask = vector.create_mask %n : vector<4xi1>
  %flat = vector.shape_cast %b : vector<2x2xf32> to vector<4xf32>
  %sum = vector.mask %mask { vector.reduction <add>, %flat : vector<4xf32> into f32 } : vector<4xi1> -> f32
  vector.print %sum : f32
  %steps = vector.step : vector<4xindex>
  vector.print %steps : vector<4xindex>
  return
}

// MATH: 0.5205
// MATH-NEXT: 0.4795
// MATH-NEXT: 0.793701
// MATH-NEXT: 0.462117
// MATH-NEXT: 0.785398
// MATH-NEXT: 1.41421
// MATH-NEXT: 0.125
// MATH-NEXT: 27
// MATH-NEXT: 30
// MATH-NEXT: 5e-13
// MATH-NEXT: 5e-13
// MATH-NEXT: ( 0.549306, 0.549306 )
// MATH-NEXT: 0.520508
func.func @math(%x: f32, %n: i32) {
  %erf = math.erf %x : f32
  vector.print %erf : f32
  %erfc = math.erfc %x : f32
  vector.print %erfc : f32
  %cbrt = math.cbrt %x : f32
  vector.print %cbrt : f32
  %tanh = math.tanh %x : f32
  vector.print %tanh : f32
  %atan2 = math.atan2 %x, %x : f32
  vector.print %atan2 : f32
  %rsqrt = math.rsqrt %x : f32
  vector.print %rsqrt : f32
  %fpowi = math.fpowi %x, %n : f32, i32
  vector.print %fpowi : f32
  %ipowi = math.ipowi %n, %n : i32
  vector.print %ipowi : i32
  %ctlz = math.ctlz %n : i32
  vector.print %ctlz : i32
  %scale = arith.constant 1.0e-12 : f32
  %tiny = arith.mulf %x, %scale : f32
  %expm1 = math.expm1 %tiny : f32
  vector.print %expm1 : f32
  %log1p = math.log1p %tiny : f32
  vector.print %log1p : f32
  %pair = vector.broadcast %x : f32 to vector<2xf32>
  %atanh = math.atanh %pair : vector<2xf32>
  vector.print %atanh : vector<2xf32>
  %half = arith.truncf %x : f32 to f16
  %half_erf = math.erf %half : f16
  vector.print %half_erf : f16
  return
}

// COMPLEX: 5
// COMPLEX-NEXT: -14
// COMPLEX-NEXT: 48
// COMPLEX-NEXT: 2
func.func @complex(%x: f64) {
  %four = arith.constant 4.0 : f64
  %z = complex.create %x, %four : complex<f64>
  %abs = complex.abs %z : complex<f64>
  vector.print %abs : f64
  %pair = tensor.splat %z : tensor<2xcomplex<f64>>
  %zero = complex.constant [0.0, 0.0] : complex<f64>
  %start = tensor.from_elements %zero : tensor<complex<f64>>
  %dot = linalg.dot ins(%pair, %pair : tensor<2xcomplex<f64>>, tensor<2xcomplex<f64>>)
                    outs(%start : tensor<complex<f64>>) -> tensor<complex<f64>>
  %sum = tensor.extract %dot[] : tensor<complex<f64>>
  %re = complex.re %sum : complex<f64>
  %im = complex.im %sum : complex<f64>
  vector.print %re : f64
  vector.print %im : f64
  %root = complex.sqrt %z : complex<f64>
  %root_re = complex.re %root : complex<f64>
  vector.print %root_re : f64
  return
}

// The input lies halfway between two bf16 values.
// HALVES: 1{{$}}
// HALVES-NEXT: 1.00391
// HALVES-NEXT: 2{{$}}
func.func @halves(%x: f64) {
  %brain = arith.truncf %x : f64 to bf16
  vector.print %brain : bf16
  %half = arith.truncf %x : f64 to f16
  vector.print %half : f16
  %twice = arith.addf %brain, %brain : bf16
  vector.print %twice : bf16
  return
}

func.func private @fibonacci(%n: i64) -> i64 {
  %c1 = arith.constant 1 : i64
  %is_small = arith.cmpi sle, %n, %c1 : i64
  %value = scf.if %is_small -> i64 {
    scf.yield %n : i64
  } else {
    %n1 = arith.subi %n, %c1 : i64
    %n2 = arith.subi %n1, %c1 : i64
    %a = func.call @fibonacci(%n1) : (i64) -> i64
    %b = func.call @fibonacci(%n2) : (i64) -> i64
    %sum = arith.addi %a, %b : i64
    scf.yield %sum : i64
  }
  return %value : i64
}

// A function of the program does not stand in for the C library's.
func.func @exp(%x: f64) -> f64 attributes {no_inline} {
  %y = math.exp %x : f64
  %negated = arith.negf %y : f64
  return %negated : f64
}

func.func private @labs(i64) -> i64

// CALLS: 55
// CALLS-NEXT: -22026.5
// CALLS-NEXT: 45
func.func @calls(%n: i64) {
  %function = func.constant @fibonacci : (i64) -> i64
  %value = func.call_indirect %function(%n) : (i64) -> i64
  vector.print %value : i64
  %x = arith.sitofp %n : i64 to f64
  %y = call @exp(%x) : (f64) -> f64
  vector.print %y : f64
  %difference = arith.subi %n, %value : i64
  %distance = call @labs(%difference) : (i64) -> i64
  vector.print %distance : i64
  return
}

// RUN: rlinalg-opt run %s --entry rarities --input 3 | FileCheck %s --check-prefix=RARITIES
// RARITIES: ( 3, 6, 9, 12 )
// RARITIES-NEXT: ( 27, 216, 729, 1728 )
// RARITIES-NEXT: 3
func.func @rarities(%x: f32) {
  %v = vector.broadcast %x : f32 to vector<4xf32>
  %zero = arith.constant dense<0.0> : vector<f32>
  %sums, %last = vector.scan <add>, %v, %zero {inclusive = true, reduction_dim = 0} : vector<4xf32>, vector<f32>
  vector.print %sums : vector<4xf32>
  %exponents = arith.fptosi %v : vector<4xf32> to vector<4xi32>
  %cubes = math.fpowi %sums, %exponents : vector<4xf32>, vector<4xi32>
  vector.print %cubes : vector<4xf32>
  %tiled = memref.alloc() : memref<8xf32, affine_map<(i) -> (i floordiv 4, i mod 4)>>
  affine.store %x, %tiled[5] : memref<8xf32, affine_map<(i) -> (i floordiv 4, i mod 4)>>
  %y = affine.load %tiled[5] : memref<8xf32, affine_map<(i) -> (i floordiv 4, i mod 4)>>
  vector.print %y : f32
  return
}

// Neither the stack nor the compiled code has to hold these arrays.
// RUN: rlinalg-opt run %s --entry large --input 2999 | FileCheck %s --check-prefix=LARGE
// RUN: rlinalg-opt lower %s --entry large | not grep 'memref.global\|memref.alloca'
// LARGE: 7
func.func @large(%i: index) {
  %sevens = arith.constant dense<7> : tensor<3000x3000xi64>
  %stack = memref.alloca() : memref<3000x3000xi64>
  bufferization.materialize_in_destination %sevens in writable %stack : (tensor<3000x3000xi64>, memref<3000x3000xi64>) -> ()
  %x = memref.load %stack[%i, %i] : memref<3000x3000xi64>
  vector.print %x : i64
  return
}

// A script for mlir-opt is ignored.
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    transform.yield
  }
}
