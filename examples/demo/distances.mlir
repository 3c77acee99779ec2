func.func @main(%x: tensor<768x256xf32>, %y: tensor<512x256xf32>) -> tensor<768x512xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<768x512xf32>
  %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<768x512xf32>) -> tensor<768x512xf32>
  %distances = rlinalg.l1_distances ins(%x, %y : tensor<768x256xf32>, tensor<512x256xf32>)
                                    outs(%start : tensor<768x512xf32>) -> tensor<768x512xf32>
  return %distances : tensor<768x512xf32>
}
