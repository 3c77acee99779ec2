// What exporters write between their layers does not end a graph.

// DEFINE: %{entry} =
// DEFINE: %{inputs} =
// DEFINE: %{job} = %s --entry %{entry} %{inputs}
// DEFINE: %{plan} = rlinalg-opt explain %{job} --plan-for avx2 | FileCheck %s --implicit-check-not 'plain loops' --check-prefix
// DEFINE: %{fails} = not rlinalg-opt run %{job} 2>&1 | FileCheck %s --check-prefix

#each = affine_map<(i) -> (i)>
#all = affine_map<(h, i, j) -> (h, i, j)>
#row = affine_map<(h, i, j) -> (h, i, 0)>

// The assertion comes first, so it is reported and not the subscript that it guards. Nor is the later one.
// REDEFINE: %{entry} = lookup
// REDEFINE: %{inputs} = --input 3
// RUN: %{plan} LOOKUP
// RUN: rlinalg-opt run %{job} | FileCheck %s --check-prefix FOUND
// REDEFINE: %{inputs} = --input 4
// RUN: %{fails} MISSING
// LOOKUP: cf.assert
// FOUND: [40, 40, 40]
func.func @lookup(%id: index) -> tensor<3xi32> {
  %table = arith.constant dense<[10, 20, 30, 40]> : tensor<4xi32>
  %ids = tensor.splat %id : tensor<3xindex>
  %room = tensor.empty() : tensor<3xi32>
  %found = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%ids : tensor<3xindex>) outs(%room : tensor<3xi32>) {
  ^bb0(%at: index, %old: i32):
    %size = arith.constant 4 : index
    %fits = arith.cmpi slt, %at, %size : index
    // MISSING: one-graph.mlir:[[@LINE+1]]:5: error: no such row
    cf.assert %fits, "no such row"
    %element = tensor.extract %table[%at] : tensor<4xi32>
    cf.assert %fits, "still no such row"
    linalg.yield %element : i32
  } -> tensor<3xi32>
  return %found : tensor<3xi32>
}

// It is tested although it reads only constants, and nothing needs its op's result.
// REDEFINE: %{entry} = unused
// REDEFINE: %{inputs} = --input random
// RUN: %{fails} UNUSED
// REDEFINE: %{entry} = unused_alone
// REDEFINE: %{inputs} =
// RUN: %{fails} UNUSED
// UNUSED: error: a divisor is zero
func.func @unused(%x: tensor<3xi32>) -> tensor<3xi32> {
  call @unused_alone() : () -> ()
  %twice = arith.addi %x, %x : tensor<3xi32>
  return %twice : tensor<3xi32>
}

func.func @unused_alone() {
  %divisors = arith.constant dense<[true, false, true]> : tensor<3xi1>
  %room = tensor.empty() : tensor<3xi1>
  %same = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%divisors : tensor<3xi1>) outs(%room : tensor<3xi1>) {
  ^bb0(%divisor: i1, %old: i1):
    cf.assert %divisor, "a divisor is zero"
    linalg.yield %divisor : i1
  } -> tensor<3xi1>
  return
}

// The scores are smaller than the table beside them, and are still not stored. The position of the maximum is dropped.
// REDEFINE: %{entry} = attention
// REDEFINE: %{inputs} = --input random --input random
// RUN: rlinalg-opt explain %{job} --plan-for avx2 | FileCheck %s --implicit-check-not 'kept in memory: 2x1024x1024' --implicit-check-not '4 lanes'
// RUN: rlinalg-opt run %{job} --check -o %t.npy
// CHECK: fused in 2 x {{[0-9]+}} bands
// CHECK: linalg.batch_matmul
// CHECK: linalg.batch_matmul
!tokens = tensor<2x1024x8xf32>
!scores = tensor<2x1024x1024xf32>
!rows = tensor<2x1024x1xf32>
func.func @attention(%table: tensor<2x200000x8xf32>, %values: !tokens) -> !tokens {
  %slice = tensor.extract_slice %table[0, 0, 0] [2, 1024, 8] [1, 1, 1] : tensor<2x200000x8xf32> to !tokens
  %queries = math.tanh %slice : !tokens
  %room = tensor.empty() : tensor<2x8x1024xf32>
  %keys = linalg.transpose ins(%values : !tokens) outs(%room : tensor<2x8x1024xf32>) permutation = [0, 2, 1]
  %zeros = arith.constant dense<0.0> : !scores
  %scores = linalg.batch_matmul ins(%queries, %keys : !tokens, tensor<2x8x1024xf32>) outs(%zeros : !scores) -> !scores
  %least = arith.constant dense<0xFF800000> : !rows
  %first = arith.constant dense<0> : tensor<2x1024x1xindex>
  %top:2 = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%scores : !scores) outs(%least, %first : !rows, tensor<2x1024x1xindex>) {
  ^bb0(%score: f32, %best: f32, %at: index):
    %here = linalg.index 2 : index
    %wins = arith.cmpf ogt, %score, %best : f32
    %position = arith.select %wins, %here, %at : index
    %larger = arith.maximumf %score, %best : f32
    linalg.yield %larger, %position : f32, index
  } -> (!rows, tensor<2x1024x1xindex>)
  %powers = linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%scores, %top#0 : !scores, !rows) outs(%zeros : !scores) {
  ^bb0(%score: f32, %best: f32, %old: f32):
    %below = arith.subf %score, %best : f32
    %power = math.exp %below : f32
    linalg.yield %power : f32
  } -> !scores
  %start = arith.constant dense<0.0> : !tokens
  %mixed = linalg.batch_matmul ins(%powers, %values : !scores, !tokens) outs(%start : !tokens) -> !tokens
  return %mixed : !tokens
}
