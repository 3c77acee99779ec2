// RUN: %probe-opt %s --split-input-file --verify-diagnostics

// Among names that are changed at random, the generated verifier and rlinalg-opt's refuse the same.
// DEFINE: %{refused} = sed -En "s/^[^:]*:([0-9]+):[0-9]+: error: .* op has no attribute ('[^']*').*/\1 \2/p"
// RUN: %python %S/Inputs/draw_spellings.py probe \
// RUN:   | not %probe-opt --split-input-file -o /dev/null 2>&1 | %{refused} > %t.generated
// RUN: %python %S/Inputs/draw_spellings.py rlinalg \
// RUN:   | not %rlinalg-opt verify - %{specs} --split-input-file 2>&1 | %{refused} > %t.ours
// RUN: test -s %t.ours
// RUN: diff %t.generated %t.ours

func.func @f(%x: memref<?xf32>) {
  // expected-error @+1 {{has no attribute 'stride'; did you mean 'strides'?}}
  dsp.fir {stride = dense<2> : tensor<1xi64>} ins(%x, %x : memref<?xf32>, memref<?xf32>) outs(%x : memref<?xf32>)
  return
}

// -----

// A value that would not fit, a dialect's prefix, and a name whose neighbour is given too.
func.func @f(%x: memref<?xf32>) {
  dsp.fir {cost = 128, stride = dense<2> : tensor<2xi64>, x.strides = dense<2> : tensor<1xi64>}
    ins(%x, %x : memref<?xf32>, memref<?xf32>) outs(%x : memref<?xf32>)
  dsp.fir {stride = dense<2> : tensor<1xi64>, strides = dense<1> : tensor<1xi64>}
    ins(%x, %x : memref<?xf32>, memref<?xf32>) outs(%x : memref<?xf32>)
  return
}
