// `explain` fails as `run` does.
// DEFINE: %{case} =
// DEFINE: %{same} = not rlinalg-opt run %s %{case} 2> %t.run \
// DEFINE:   && not rlinalg-opt explain %s %{case} > %t.plan 2> %t.error && diff %t.run %t.error && FileCheck %s < %t.error

// REDEFINE: %{case} = --entry column --input random:2x6
// RUN: %{same} --check-prefix=COLUMN
// RUN: count 0 < %t.plan
// REDEFINE: %{case} = --entry column --input random:2x6 --dynamic
// RUN: %{same} --check-prefix=COLUMN
// RUN: rlinalg-opt explain %s --entry column --input random:2x1 | grep -q kernel
// RUN: rlinalg-opt explain %s --entry column | grep -q kernel
// COLUMN: explain.mlir:[[@LINE+3]]:8: error: 'linalg.copy' op sizes disagree: {{.*}} size 6
func.func @column(%x: tensor<?x?xf32>) -> tensor<2x1xf32> {
  %empty = tensor.empty() : tensor<2x1xf32>
  %r = linalg.copy ins(%x : tensor<?x?xf32>) outs(%empty : tensor<2x1xf32>) -> tensor<2x1xf32>
  return %r : tensor<2x1xf32>
}

// REDEFINE: %{case} = --entry asserted --input random:3
// RUN: %{same} --check-prefix=ASSERTED
// ASSERTED: error: it needs four
func.func @asserted(%x: tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %is_four = arith.cmpi eq, %n, %c4 : index
  cf.assert %is_four, "it needs four"
  return
}

// The integers among the arguments count too, in a loop that runs but not in a branch that does not.
// REDEFINE: %{case} = --entry element --input random --input 9 --input true
// RUN: %{same} --check-prefix=ELEMENT
// RUN: rlinalg-opt explain %s --entry element --input random --input 9 --input false
// RUN: rlinalg-opt explain %s --entry element --input random --input 3 --input true
// ELEMENT: error: {{.*}}9{{.*}} size 4
// REDEFINE: %{case} = --entry element --input random --input 0.5 --input true
// RUN: %{same} --check-prefix=NUMBER
// NUMBER: error: argument 1 of '@element'
func.func @element(%x: memref<4xf32>, %at: index, %reads: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %at step %c1 {
    scf.if %reads {
      %y = memref.load %x[%at] : memref<4xf32>
      memref.store %y, %x[%c0] : memref<4xf32>
    }
  }
  return
}

// Here the plan is whole, and is printed too.
// REDEFINE: %{case} = --entry elided
// RUN: %{same} --check-prefix=ELIDED
// RUN: grep -q kernel %t.plan
// ELIDED: error: the file has no data for dense_resource<__elided__>
func.func @elided() -> tensor<8xf32> {
  %weights = arith.constant dense_resource<__elided__> : tensor<8xf32>
  %r = math.exp %weights : tensor<8xf32>
  return %r : tensor<8xf32>
}

// REDEFINE: %{case} = --entry undefined
// RUN: %{same} --check-prefix=UNDEFINED
// UNDEFINED: error: '@elsewhere' is declared, but nothing defines it
func.func private @elsewhere()
func.func @undefined() {
  call @elsewhere() : () -> ()
  return
}
