// Sums that no kernel computes, and softmax's divisor, are kept wide too. `--strict-fp` rounds op by op.

// RUN: split-file %s %t
// RUN: rlinalg-opt run %t/softmax.mlir | FileCheck %s --check-prefix SOFTMAX
// RUN: rlinalg-opt run %t/softmax.mlir --plain-loops | FileCheck %s --check-prefix SOFTMAX
// RUN: rlinalg-opt run %t/softmax.mlir --strict-fp | FileCheck %s --check-prefix SOFTMAX-STRICT
// RUN: rlinalg-opt run %t/overlap.mlir | FileCheck %s --check-prefix OVERLAP
// RUN: rlinalg-opt run %t/overlap.mlir --strict-fp | FileCheck %s --check-prefix OVERLAP-STRICT
// RUN: rlinalg-opt run %t/complex.mlir | FileCheck %s --check-prefix COMPLEX

//--- softmax.mlir
// The divisor is 2^17, which no f16 holds. Op by op, it stops at 2^11.
// SOFTMAX: {{^}}1{{$}}
// SOFTMAX-STRICT: {{^}}64{{$}}
!row = tensor<131072xf16>
func.func @main() {
  %logits = arith.constant dense<0.5> : !row
  %empty = tensor.empty() : !row
  %shares = linalg.softmax dimension(0) ins(%logits : !row) outs(%empty : !row) -> !row
  %last = arith.constant 131071 : index
  %share = tensor.extract %shares[%last] : !row
  %wide = arith.extf %share : f16 to f32
  %count = arith.constant 131072.0 : f32
  %whole = arith.mulf %wide, %count : f32
  vector.print %whole : f32
  return
}

//--- overlap.mlir
// The first element is also the output, and is read before it changes.
// OVERLAP:      {{^}}5000{{$}}
// The last one is read when it holds the sum of all others, and doubles it.
// OVERLAP-NEXT: {{^}}10000{{$}}
// Both rows add to one element, and the second goes on from the first.
// OVERLAP-NEXT: {{^}}5000{{$}}
// OVERLAP-STRICT:      {{^}}2048{{$}}
// OVERLAP-STRICT-NEXT: {{^}}4096{{$}}
// OVERLAP-STRICT-NEXT: {{^}}2048{{$}}
!rows = memref<?x?xf16>
!sums = memref<?xf16, strided<[?], offset: ?>>
func.func private @add_rows(%rows: !rows, %sums: !sums) {
  linalg.reduce { arith.addf } ins(%rows : !rows) outs(%sums : !sums) dimensions = [1]
  %c0 = arith.constant 0 : index
  %sum = memref.load %sums[%c0] : !sums
  %wide = arith.extf %sum : f16 to f32
  vector.print %wide : f32
  return
}

func.func private @ones(%rows: index, %columns: index) -> !rows {
  %one = arith.constant 1.0 : f16
  %ones = memref.alloc(%rows, %columns) : !rows
  linalg.fill ins(%one : f16) outs(%ones : !rows)
  return %ones : !rows
}

func.func private @add_rows_into(%rows: !rows, %array: !rows, %at: index) {
  %c0 = arith.constant 0 : index
  %count = memref.dim %rows, %c0 : !rows
  %sums = memref.reinterpret_cast %array to offset: [%at], sizes: [%count], strides: [%c0] : !rows to !sums
  call @add_rows(%rows, %sums) : (!rows, !sums) -> ()
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c2500 = arith.constant 2500 : index
  %c4999 = arith.constant 4999 : index
  %c5000 = arith.constant 5000 : index
  %first = call @ones(%c1, %c4999) : (index, index) -> !rows
  call @add_rows_into(%first, %first, %c0) : (!rows, !rows, index) -> ()
  %last = call @ones(%c1, %c5000) : (index, index) -> !rows
  call @add_rows_into(%last, %last, %c4999) : (!rows, !rows, index) -> ()
  %both = call @ones(%c2, %c2500) : (index, index) -> !rows
  %sum = call @ones(%c1, %c1) : (index, index) -> !rows
  %zero = arith.constant 0.0 : f16
  memref.store %zero, %sum[%c0, %c0] : !rows
  call @add_rows_into(%both, %sum, %c0) : (!rows, !rows, index) -> ()
  return
}

//--- complex.mlir
// COMPLEX:      {{^}}-6000{{$}}
// COMPLEX-NEXT: {{^(199999|200000|200001)$}}
!halves = tensor<3000xcomplex<f16>>
!singles = tensor<1000000xcomplex<f32>>
func.func @main() {
  %h = arith.constant dense<(1.0, -1.0)> : !halves
  %h0 = arith.constant dense<(0.0, 0.0)> : tensor<complex<f16>>
  %squares = linalg.dot ins(%h, %h : !halves, !halves) outs(%h0 : tensor<complex<f16>>) -> tensor<complex<f16>>
  %square = tensor.extract %squares[] : tensor<complex<f16>>
  %half = complex.im %square : complex<f16>
  %wide = arith.extf %half : f16 to f32
  vector.print %wide : f32

  %term = complex.constant [0.1 : f32, 0.2 : f32] : complex<f32>
  %empty = tensor.empty() : !singles
  %s = linalg.fill ins(%term : complex<f32>) outs(%empty : !singles) -> !singles
  %s0 = arith.constant dense<(0.0, 0.0)> : tensor<complex<f32>>
  %sums = linalg.reduce { complex.add } ins(%s : !singles) outs(%s0 : tensor<complex<f32>>) dimensions = [0]
  %sum = tensor.extract %sums[] : tensor<complex<f32>>
  %single = complex.im %sum : complex<f32>
  vector.print %single : f32
  return
}
