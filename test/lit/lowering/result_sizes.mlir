// A result is as large as its initial value, also where its index is no plain loop.
// RUN: rlinalg-opt run %s --dynamic --input 2 --input 7 | FileCheck %s
// RUN: rlinalg-opt run %s --dynamic --input 2 --input 7 --plain-loops | FileCheck %s

// CHECK:      7
// CHECK-NEXT: 22
func.func @main(%n: index, %size: index) {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %ones = tensor.splat %one[%n, %n] : tensor<?x?xi32>
  %start = tensor.splat %one[%size] : tensor<?xi32>
  %spread = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i + j)>], iterator_types = ["parallel", "parallel"]}
      ins(%ones : tensor<?x?xi32>) outs(%start : tensor<?xi32>) {
  ^bb0(%x: i32, %o: i32):
    %s = arith.addi %o, %x : i32
    linalg.yield %s : i32
  } -> tensor<?xi32>
  %length = tensor.dim %spread, %c0 : tensor<?xi32>
  vector.print %length : index
  %empty = tensor.empty(%length) : tensor<?xi32>
  %doubled = linalg.add ins(%spread, %spread : tensor<?xi32>, tensor<?xi32>) outs(%empty : tensor<?xi32>) -> tensor<?xi32>
  %zero = arith.constant dense<0> : tensor<i32>
  %sum = linalg.reduce { arith.addi } ins(%doubled : tensor<?xi32>) outs(%zero : tensor<i32>) dimensions = [0]
  %total = tensor.extract %sum[] : tensor<i32>
  vector.print %total : i32
  return
}
