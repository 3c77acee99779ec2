// Sizes that no machine has still get a plan.
// RUN: rlinalg-opt explain %s --threads 3 | FileCheck %s

// CHECK: loops: p0=4611686018427387904
// CHECK: threads: 3,
func.func @main(%a: tensor<4611686018427387904x1xi8>, %b: tensor<1x1xi8>) -> tensor<4611686018427387904x1xi8> {
  %r = linalg.matmul ins(%a, %b : tensor<4611686018427387904x1xi8>, tensor<1x1xi8>)
                     outs(%a : tensor<4611686018427387904x1xi8>) -> tensor<4611686018427387904x1xi8>
  return %r : tensor<4611686018427387904x1xi8>
}
