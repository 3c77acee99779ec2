// What `lower` prints means the same when MLIR's own tools finish it.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: rlinalg-opt runtime -o runtime.so
// RUN: rlinalg-opt lower %s --threads 2 | mlir-opt -o llvm.mlir --convert-vector-to-llvm --convert-scf-to-cf \
// RUN:   --convert-to-llvm --reconcile-unrealized-casts
// DEFINE: %{run} = mlir-runner llvm.mlir --entry-point-result=void --shared-libs=./runtime.so -e
// RUN: %{run} values | FileCheck %s
// RUN: not %{run} wrong_sizes 2>&1 | FileCheck %s --check-prefix=SIZES
// RUN: not %{run} wrong_index 2>&1 | FileCheck %s --check-prefix=INDEX

func.func @values() {
  call @weights() : () -> ()
  call @scalars() : () -> ()
  call @memrefs() : () -> ()
  return
}

// Resources of types that MLIR does not translate, and a line end that its printer would lose.
// CHECK:      ( 1, -2, 0 )
// CHECK-NEXT: ( 2, 0, 2 )
func.func private @weights() {
  %c0 = arith.constant 0 : index
  %none = arith.constant 0 : i8
  %mask = arith.constant dense_resource<mask> : tensor<3xi1>
  %nibbles = arith.constant dense_resource<nibbles> : tensor<3xi4>
  %wide = arith.extsi %nibbles : tensor<3xi4> to tensor<3xi8>
  %first = vector.transfer_read %wide[%c0], %none : tensor<3xi8>, vector<3xi8>
  vector.print %first : vector<3xi8>
  %ones = arith.extui %mask : tensor<3xi1> to tensor<3xi8>
  %twos = arith.addi %ones, %ones : tensor<3xi8>
  %second = vector.transfer_read %twos[%c0], %none : tensor<3xi8>, vector<3xi8>
  vector.print %second : vector<3xi8>
  return
}

// MLIR's conversion has no `erf`, and would give 0 for this `expm1`. The recursion is no longer checked.
// CHECK-NEXT: 0.842701
// CHECK-NEXT: 1e-10
// CHECK-NEXT: 120
func.func private @scalars() {
  %one = arith.constant 1.0 : f32
  %tiny = arith.constant 1.0e-10 : f32
  call @functions(%one, %tiny) : (f32, f32) -> ()
  %five = arith.constant 5 : i32
  %product = call @factorial(%five) : (i32) -> i32
  vector.print %product : i32
  return
}

func.func private @functions(%x: f32, %y: f32) {
  %erf = math.erf %x : f32
  vector.print %erf : f32
  %small = math.expm1 %y : f32
  vector.print %small : f32
  return
}

func.func private @factorial(%n: i32) -> i32 {
  %one = arith.constant 1 : i32
  %is_last = arith.cmpi sle, %n, %one : i32
  %r = scf.if %is_last -> i32 {
    scf.yield %one : i32
  } else {
    %less = arith.subi %n, %one : i32
    %rest = func.call @factorial(%less) : (i32) -> i32
    %product = arith.muli %n, %rest : i32
    scf.yield %product : i32
  }
  return %r : i32
}

// A loop hands its memref on, and the program frees each one itself. MLIR could not allocate the one with gaps.
// CHECK-NEXT: 8
!gaps = memref<4xi32, strided<[3], offset: 2>>
func.func private @memrefs() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %one = arith.constant 1 : i32
  %first = memref.alloc() : !gaps
  linalg.fill ins(%one : i32) outs(%first : !gaps)
  %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%old = %first) -> !gaps {
    %new = memref.alloc() : !gaps
    linalg.add ins(%old, %old : !gaps, !gaps) outs(%new : !gaps)
    memref.dealloc %old : !gaps
    scf.yield %new : !gaps
  }
  %element = memref.load %last[%c3] : !gaps
  vector.print %element : i32
  memref.dealloc %last : !gaps
  return
}

// SIZES:      {{^}}3
// SIZES-NEXT: finish.mlir:[[@LINE+3]]:10: error: 'linalg.add' op sizes disagree: {{.*}} size 3 {{.*}} size 5
// SIZES-NEXT: note: the op comes from residual
func.func @sum(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> attributes {no_inline} {
  %sum = linalg.add ins(%a, %b : tensor<?xf32>, tensor<?xf32>) outs(%a : tensor<?xf32>) -> tensor<?xf32> loc("residual")
  return %sum : tensor<?xf32>
}

func.func @wrong_sizes() {
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %one = arith.constant 1.0 : f32
  %short = tensor.splat %one[%c3] : tensor<?xf32>
  %long = tensor.splat %one[%c5] : tensor<?xf32>
  vector.print %c3 : index
  %sum = call @sum(%short, %long) : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return
}

// INDEX: finish.mlir:[[@LINE+4]]:8: error: {{.*}}7{{.*}} size 4
func.func @wrong_index() {
  %c7 = arith.constant 7 : index
  %table = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %x = tensor.extract %table[%c7] : tensor<4xi32>
  vector.print %x : i32
  return
}

{-# dialect_resources: {builtin: {mask: "0x01000000010001", nibbles: "0x01000000010E00"}} #-}
