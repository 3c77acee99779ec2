// From the shortest paths of up to n edges, those of up to 2n edges.
func.func @extend_paths(%paths: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %longer = rlinalg.min_plus ins(%paths, %paths : tensor<4x4xf32>, tensor<4x4xf32>)
                             outs(%paths : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %longer : tensor<4x4xf32>
}

// The cheapest way from each row of %first to each column of %second, for any sizes.
func.func @join_paths(%first: tensor<?x?xf32>, %second: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %infinity = arith.constant 0x7F800000 : f32
  %rows = tensor.dim %first, %c0 : tensor<?x?xf32>
  %columns = tensor.dim %second, %c1 : tensor<?x?xf32>
  %empty = tensor.empty(%rows, %columns) : tensor<?x?xf32>
  %none = linalg.fill ins(%infinity : f32) outs(%empty : tensor<?x?xf32>) -> tensor<?x?xf32>
  %joined = rlinalg.min_plus ins(%first, %second : tensor<?x?xf32>, tensor<?x?xf32>)
                             outs(%none : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %joined : tensor<?x?xf32>
}
