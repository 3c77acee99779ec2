// A reader's stride cancels its producer's quotient, and a product of floats keeps its order.
// RUN: rlinalg-opt run %s | FileCheck %s

// CHECK:      ( 1, 2, 3, 4 )
// CHECK-NEXT: 0
#each = affine_map<(i) -> (i)>
func.func @main() {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  %x = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %long = tensor.empty() : tensor<12xf32>
  %tripled = linalg.generic {indexing_maps = [affine_map<(i) -> (i floordiv 3)>, #each], iterator_types = ["parallel"]}
      ins(%x : tensor<4xf32>) outs(%long : tensor<12xf32>) {
  ^bb0(%a: f32, %o: f32):
    linalg.yield %a : f32
  } -> tensor<12xf32>
  %short = tensor.empty() : tensor<4xf32>
  %back = linalg.generic {indexing_maps = [affine_map<(i) -> (i * 3)>, #each], iterator_types = ["parallel"]}
      ins(%tripled : tensor<12xf32>) outs(%short : tensor<4xf32>) {
  ^bb0(%a: f32, %o: f32):
    linalg.yield %a : f32
  } -> tensor<4xf32>
  %values = vector.transfer_read %back[%c0], %one : tensor<4xf32>, vector<4xf32>
  vector.print %values : vector<4xf32>

  %factors = arith.constant dense<[0.0, 1.0e30, 1.0, 1.0e30, 1.0, 1.0e30, 1.0, 1.0e30]> : tensor<8xf32>
  %start = arith.constant dense<1.0> : tensor<f32>
  %product = linalg.reduce { arith.mulf } ins(%factors : tensor<8xf32>) outs(%start : tensor<f32>) dimensions = [0]
  %value = tensor.extract %product[] : tensor<f32>
  vector.print %value : f32
  return
}
