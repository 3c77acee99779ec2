// MLIR 22's parser crashes on each of these, or fails without a location. They are refused before it sees them.
// RUN: rlinalg-opt verify %s -verify-diagnostics

!integers = memref<4xi32>
#exp = #linalg.elementwise_kind<exp>

func.func @f(%f: memref<4xf32>, %i: !integers, %b: memref<4xi1>, %x: memref<1x1x1xindex>, %v: memref<1x1x1xvector<2xf32>>, %s: f32,
             %u: memref<4xui8>, %h: memref<4xbf16>, %o: memref<f16>,
             %any: memref<*xf32>, %c: memref<4xcomplex<i8>>) {
  // expected-error @below {{cannot apply 'exp' to i32}}
  linalg.elementwise kind = #exp ins(%i : !integers) outs(%i : !integers)
  // expected-error @below {{cannot apply 'sub' to i1 and i1}}
  linalg.elementwise kind = #linalg.elementwise_kind<sub>
    ins(%b, %b : memref<4xi1>, memref<4xi1>) outs(%b : memref<4xi1>)
  // expected-error @below {{cannot apply 'add' to f32 and i32}}
  linalg.elementwise kind = #linalg.elementwise_kind<add> ins(%f, %i : memref<4xf32>, !integers) outs(%f : memref<4xf32>)
  // expected-error @below {{cannot apply 'add' to index and index}}
  linalg.elementwise kind = #linalg.elementwise_kind<add>
    ins(%x, %x : memref<1x1x1xindex>, memref<1x1x1xindex>) outs(%x : memref<1x1x1xindex>)
  // expected-error @below {{cannot multiply index into index}}
  linalg.batch_matmul
    indexing_maps = [affine_map<(b, m, n, k) -> (b, k, m)>, affine_map<(b, m, n, k) -> (b, k, n)>,
                     affine_map<(b, m, n, k) -> (b, m, n)>]
    ins(%x, %x : memref<1x1x1xindex>, memref<1x1x1xindex>) outs(%x : memref<1x1x1xindex>)
  // expected-error @below {{cannot compute on vector}}
  linalg.batch_matmul ins(%v, %v : memref<1x1x1xvector<2xf32>>, memref<1x1x1xvector<2xf32>>)
    outs(%v : memref<1x1x1xvector<2xf32>>)
  // expected-error @below {{expects each operand to be a tensor or a memref}}
  linalg.map {arith.negf} ins(%s : f32) outs(%s : f32)
  // expected-error @below {{expects each operand to be a tensor or a memref}}
  linalg.reduce {arith.addf} ins(%s : f32) outs(%s : f32) dimensions = [0]
  // expected-error @below {{expected 'ins' or 'outs'}}
  linalg.reduce {arith.addf} dimensions = [0]
  // expected-error @below {{cannot store f32 in an output of i32}}
  linalg.elementwise kind = #exp ins(%f : memref<4xf32>) outs(%i : !integers)
  // expected-error @below {{cannot compute on ui8; integers must be signless}}
  linalg.dot ins(%u, %u : memref<4xui8>, memref<4xui8>) outs(%o : memref<f16>)
  // expected-error @below {{cannot multiply bf16 into f16}}
  linalg.contract indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>]
    ins(%h, %h : memref<4xbf16>, memref<4xbf16>) outs(%o : memref<f16>)
  // expected-error @below {{expected 'permutation = [...]' with integers}}
  linalg.transpose ins(%f : memref<4xf32>) outs(%f : memref<4xf32>) permutation = [0,]
  // expected-error @below {{expected 'dimensions = [...]' with integers}}
  linalg.broadcast ins(%f : memref<4xf32>) outs(%f : memref<4xf32>) dimensions = 0
  // expected-error @below {{expected 'outs'}}
  linalg.map {arith.negf} ins(%s : f32), outs(%s : f32)
  // expected-error @below {{cannot take an operand that has no rank}}
  linalg.elementwise kind = #exp ins(%any : memref<*xf32>) outs(%any : memref<*xf32>)
  // expected-error @below {{cannot compute on complex<i8>}}
  linalg.copy ins(%f : memref<4xf32>) outs(%c : memref<4xcomplex<i8>>)
  // expected-error @below {{expected a dictionary of attributes}}
  linalg.conv_1d_nwc_wcf <2> ins(%f, %f : memref<4xf32>, memref<4xf32>) outs(%f : memref<4xf32>)
  return
}
