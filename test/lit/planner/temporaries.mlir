// A temporary that is gathered from has to be stored whole, and is refused when its size overflows.

// RUN: rlinalg-opt run %s --input 3 | FileCheck %s
// RUN: not rlinalg-opt run %s --input 4294967296 2>&1 | FileCheck %s --check-prefix REFUSED
// RUN: rlinalg-opt explain %s --input 3 | FileCheck %s --check-prefix WHY

// WHY:      kept in memory: {{.*}}xi64 from linalg.generic
// WHY-NEXT: because it is read at subscripts that are computed
// CHECK: 45
// REFUSED: temporaries.mlir:{{.*}} error: the size of an intermediate tensor is too large
#same = affine_map<(i, j) -> (i, j)>
func.func @main(%n: index) -> tensor<i64> {
  %e = tensor.empty(%n, %n) : tensor<?x?xi64>
  %sums = linalg.generic {indexing_maps = [#same], iterator_types = ["parallel", "parallel"]} outs(%e : tensor<?x?xi64>) {
  ^bb0(%o: i64):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %s = arith.addi %i, %j : index
    %v = arith.index_cast %s : index to i64
    linalg.yield %v : i64
  } -> tensor<?x?xi64>
  %start = arith.constant dense<-3> : tensor<i64>
  %r = linalg.generic {indexing_maps = [#same, affine_map<(i, j) -> ()>], iterator_types = ["reduction", "reduction"]}
      ins(%sums : tensor<?x?xi64>) outs(%start : tensor<i64>) {
  ^bb0(%a: i64, %o: i64):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %low = arith.minsi %i, %j : index
    %high = arith.maxsi %i, %j : index
    %b = tensor.extract %sums[%low, %high] : tensor<?x?xi64>
    %p = arith.muli %a, %b : i64
    %s = arith.addi %o, %p : i64
    linalg.yield %s : i64
  } -> tensor<i64>
  return %r : tensor<i64>
}
