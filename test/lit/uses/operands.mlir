// Counts, ranks, types and results.
// RUN: rlinalg-opt verify %s --ops %S/Inputs/ops.py -verify-diagnostics

func.func @counts_and_ranks(%f: memref<4xf32>, %m: memref<4x4xf32>, %u: memref<*xf32>, %s: f32) {
  // expected-error @below {{expects ins(I) outs(O), but has 3 operands}}
  "rlinalg.halve"(%f, %f, %f) : (memref<4xf32>, memref<4xf32>, memref<4xf32>) -> ()
  // expected-error @below {{expects ins(I) outs(O), but has 0 in ins and 2 in outs}}
  rlinalg.halve outs(%f, %f : memref<4xf32>, memref<4xf32>)
  // expected-error @below {{expects 'I' to have rank 1, but it has rank 2}}
  rlinalg.halve ins(%m : memref<4x4xf32>) outs(%f : memref<4xf32>)
  // expected-error @below {{expects 'O' to be a tensor or a memref, but it is a scalar}}
  rlinalg.fill_tensor ins(%s : f32) outs(%s : f32)
  // expected-error @below {{to be a scalar, but it has rank 1}}
  rlinalg.fill_tensor ins(%f : memref<4xf32>) outs(%f : memref<4xf32>)
  // expected-error @below {{to have rank 2, but it has rank 1}}
  linalg.exp ins(%f : memref<4xf32>) outs(%m : memref<4x4xf32>)
  // expected-error @below {{cannot take memref<*xf32>, which has no rank}}
  rlinalg.halve ins(%u : memref<*xf32>) outs(%f : memref<4xf32>)
  return
}

func.func @types(%f: memref<4xf32>, %i: memref<4xi32>, %b: memref<4xi1>, %c: memref<4xcomplex<f32>>, %u: memref<4xui8>) {
  // expected-error @below {{binds the type T to f32 for 'I' but to i32 for 'O'}}
  rlinalg.halve ins(%f : memref<4xf32>) outs(%i : memref<4xi32>)
  // expected-error @below {{cannot represent 0.5 in i32}}
  rlinalg.halve ins(%i : memref<4xi32>) outs(%i : memref<4xi32>)
  // expected-error @below {{cannot apply 'exp' to i32}}
  linalg.exp ins(%i : memref<4xi32>) outs(%i : memref<4xi32>)
  // expected-error @below {{cannot apply 'sub' to i1}}
  // expected-error @below {{ranges over 1..4}}
  rlinalg.difference ins(%b : memref<4xi1>) outs(%b : memref<4xi1>)
  // expected-error @below {{cannot cast complex<f32> to f32}}
  linalg.copy ins(%c : memref<4xcomplex<f32>>) outs(%f : memref<4xf32>)
  // expected-error @below {{cannot select by a condition of f32}}
  linalg.select ins(%f, %f, %f : memref<4xf32>, memref<4xf32>, memref<4xf32>) outs(%f : memref<4xf32>)
  // expected-error @below {{cannot take memref<4xui8>: an element is a signless integer}}
  rlinalg.halve ins(%u : memref<4xui8>) outs(%u : memref<4xui8>)
  return
}

func.func @results(%f: memref<4xf32>, %t: tensor<4xf32>, %m: memref<4x4xf32>) {
  // expected-error @below {{mixes tensors and memrefs}}
  rlinalg.halve ins(%t : tensor<4xf32>) outs(%f : memref<4xf32>)
  // expected-error @below {{on memrefs has no results, but declares memref<4xf32>}}
  %0 = rlinalg.halve ins(%f : memref<4xf32>) outs(%f : memref<4xf32>) -> memref<4xf32>
  // expected-error @below {{on memrefs has no results, but declares memref<4xf32>}}
  %1 = linalg.contract indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>]
    ins(%m, %f : memref<4x4xf32>, memref<4xf32>) outs(%f : memref<4xf32>) -> memref<4xf32>
  // expected-error @below {{expects its results to have its outputs' types, tensor<4xf32>, but has none}}
  rlinalg.halve ins(%t : tensor<4xf32>) outs(%t : tensor<4xf32>)
  // expected-error @below {{but has tensor<?xf32>}}
  %2 = rlinalg.halve ins(%t : tensor<4xf32>) outs(%t : tensor<4xf32>) -> tensor<?xf32>
  // expected-error @below {{unknown op 'linalg.halves'}}
  linalg.halves ins(%f : memref<4xf32>) outs(%f : memref<4xf32>)
  return
}
