// Operands whose number, types or sizes do not fit the definition.
// RUN: %probe-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: memref<?xi32>) {
  // expected-error @+1 {{cannot apply 'exp' to i32}}
  probe.apply ins(%x : memref<?xi32>) outs(%x : memref<?xi32>)
  return
}

// -----

func.func @f(%x: memref<?xi32>) {
  // expected-error @+1 {{cannot apply 'exp' to i32}}
  "probe.apply"(%x, %x) <{operandSegmentSizes = array<i32: 1, 1>}> ({
  ^bb0(%a: i32, %b: i32):
    linalg.yield %a : i32
  }) : (memref<?xi32>, memref<?xi32>) -> ()
  return
}

// -----

func.func @f(%x: memref<i1>) {
  // expected-error @+1 {{cannot apply 'sub' to i1}}
  probe.combine {fun = #linalg.binary_fn<sub>} ins(%x, %x : memref<i1>, memref<i1>) outs(%x : memref<i1>)
  return
}

// -----

func.func @f(%v: ui8, %x: memref<?xf32>) {
  // expected-error @+1 {{cannot cast ui8 to f32}}
  probe.splat ins(%v : ui8) outs(%x : memref<?xf32>)
  return
}

// -----

func.func @f(%v: complex<f32>, %x: memref<?xf32>) {
  // expected-error @+1 {{cannot cast complex<f32> to f32}}
  probe.splat ins(%v : complex<f32>) outs(%x : memref<?xf32>)
  return
}

// -----

func.func @f(%x: memref<?xi32>) {
  // expected-error @+1 {{cannot hold the constant 0.5 in i32}}
  probe.halve ins(%x : memref<?xi32>) outs(%x : memref<?xi32>)
  return
}

// -----

func.func @f(%v: f64, %x: memref<?xf32>) {
  // expected-error @+1 {{binds T to f32 in 'signal' and to f64 in 'factor'}}
  dsp.gain ins(%x, %v : memref<?xf32>, f64) outs(%x : memref<?xf32>)
  return
}

// -----

func.func @f(%x: memref<?xi32>) {
  // expected-error @+1 {{expects 'signal' to hold f32, not i32}}
  dsp.comb {spacing = dense<1> : tensor<1xi64>, delay = 0} ins(%x, %x : memref<?xi32>, memref<?xi32>) outs(%x : memref<?xi32>)
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{expects 2 input(s) and 1 output(s), but has 0 and 0}}
  dsp.gain
  return
}

// -----

func.func @f(%x: memref<?xf32>) {
  // expected-error @+1 {{expects 2 input(s) and 1 output(s), but has 1 and 2}}
  dsp.fir ins(%x : memref<?xf32>) outs(%x, %x : memref<?xf32>, memref<?xf32>)
  return
}

// -----

func.func @f(%x: memref<?xf32>) {
  // expected-error @+1 {{expects 'frames' to have rank 2, but it is 'memref<?xf32>'}}
  dsp.energy ins(%x : memref<?xf32>) outs(%x : memref<?xf32>)
  return
}

// -----

func.func @f(%v: f32, %x: memref<*xf32>) {
  // expected-error @+1 {{expects 'out' to be a ranked tensor or memref, not 'memref<*xf32>'}}
  probe.splat ins(%v : f32) outs(%x : memref<*xf32>)
  return
}

// -----

func.func @f(%x: memref<4x8xf32>, %o: memref<5xf32>) {
  // expected-error @+1 {{runs one loop over dimension 0 of 'frames', of size 4, and dimension 0 of 'out', of size 5}}
  dsp.energy ins(%x : memref<4x8xf32>) outs(%o : memref<5xf32>)
  return
}

// -----

func.func @f(%x: memref<8xf32>, %w: memref<4xf32>) {
  // expected-error @+1 {{reaches index 9, outside dimension 0 of 'signal'}}
  dsp.fir {strides = dense<2> : tensor<1xi64>} ins(%x, %w : memref<8xf32>, memref<4xf32>) outs(%w : memref<4xf32>)
  return
}

// -----

func.func @f(%x: memref<8xf32>, %w: memref<4xf32>) {
  // expected-error @+1 {{reaches index -1, outside dimension 0 of 'x'}}
  probe.flipped ins(%x, %w : memref<8xf32>, memref<4xf32>) outs(%w : memref<4xf32>)
  return
}

// -----

func.func @f(%x: memref<8xf32>, %w: memref<4xf32>) {
  // expected-error @+1 {{overflows 64 bits in subscript 0 of 'signal'}}
  dsp.fir {strides = dense<0x7000000000000000> : tensor<1xi64>} ins(%x, %w : memref<8xf32>, memref<4xf32>) outs(%w : memref<4xf32>)
  return
}

// -----

func.func @f(%x: memref<?xi32>) {
  // expected-error @+1 {{divides by 0 in a subscript; a divisor must be positive}}
  probe.repeat {times = dense<0> : tensor<1xi64>} ins(%x : memref<?xi32>) outs(%x : memref<?xi32>)
  return
}

// -----

func.func @f(%x: memref<2x4xf32>, %any: memref<2x?xf32>, %o: memref<2xf32>) {
  probe.sum_of_three ins(%any : memref<2x?xf32>) outs(%o : memref<2xf32>)
  // expected-error @+1 {{dimension 1 of 'x' has size 4, but is declared with size 3}}
  probe.sum_of_three ins(%x : memref<2x4xf32>) outs(%o : memref<2xf32>)
  return
}

// -----

func.func @abs_of_complex(%z: memref<4xcomplex<f32>>, %o: memref<4xf32>) {
  // expected-error @+1 {{cannot apply 'abs' to complex<f32>}}
  probe.loudness ins(%z : memref<4xcomplex<f32>>) outs(%o : memref<4xf32>)
  return
}

// -----

func.func @two_types(%x: memref<4xf32>, %y: memref<4xf64>) {
  // expected-error @+1 {{cannot apply 'mul' to f32 and f64}}
  probe.weigh ins(%x, %y : memref<4xf32>, memref<4xf64>) outs(%x : memref<4xf32>)
  return
}
