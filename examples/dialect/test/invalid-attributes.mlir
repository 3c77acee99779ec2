// Attributes are checked before any map is read, in an op's own syntax and in the generic form.
// RUN: %probe-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: memref<?xf32>) {
  // expected-error @+1 {{missing indexing map required attribute 'spacing'}}
  dsp.comb {delay = 1} ins(%x, %x : memref<?xf32>, memref<?xf32>) outs(%x : memref<?xf32>)
  return
}

// -----

func.func @f(%x: memref<?xf32>) {
  // expected-error @+1 {{incorrect element type for indexing map required attribute 'strides'}}
  dsp.fir {strides = dense<2.0> : tensor<1xf32>} ins(%x, %x : memref<?xf32>, memref<?xf32>) outs(%x : memref<?xf32>)
  return
}

// -----

func.func @f(%x: memref<?xf32>) {
  // expected-error @+1 {{incorrect shape for indexing map required attribute 'strides'}}
  dsp.fir {strides = dense<> : tensor<0xi64>} ins(%x, %x : memref<?xf32>, memref<?xf32>) outs(%x : memref<?xf32>)
  return
}

// -----

func.func @f(%x: memref<?xf32>) {
  // expected-error @+1 {{incorrect type for indexing map required attribute 'strides'}}
  dsp.fir {strides = [2]} ins(%x, %x : memref<?xf32>, memref<?xf32>) outs(%x : memref<?xf32>)
  return
}

// -----

func.func @f(%x: memref<?xf32>) {
  // expected-error @+1 {{incorrect type for indexing map required attribute 'delay'}}
  dsp.comb {spacing = dense<1> : tensor<1xi64>, delay = 1 : i32} ins(%x, %x : memref<?xf32>, memref<?xf32>) outs(%x : memref<?xf32>)
  return
}

// -----

func.func @f(%x: memref<?xf32>) {
  // expected-error @+1 {{incorrect type for attribute 'cast'}}
  dsp.fir {cast = #linalg.unary_fn<exp>} ins(%x, %x : memref<?xf32>, memref<?xf32>) outs(%x : memref<?xf32>)
  return
}

// -----

func.func @f(%m: memref<?x?xf32>, %x: memref<?xf32>) {
  // expected-error @+1 {{incorrect element type for indexing map required attribute 'offsets'}}
  probe.pick {table = dense<1> : tensor<2x2xi32>, row = 0 : i32, offsets = [1, "two"], scale = 1.0 : f32}
    ins(%m : memref<?x?xf32>) outs(%x : memref<?xf32>)
  return
}

// -----

func.func @f(%m: memref<?x?xf32>, %x: memref<?xf32>) {
  // expected-error @+1 {{incorrect shape for indexing map required attribute 'offsets'}}
  probe.pick {table = dense<1> : tensor<2x2xi32>, row = 0 : i32, offsets = [1], scale = 1.0 : f32}
    ins(%m : memref<?x?xf32>) outs(%x : memref<?xf32>)
  return
}

// -----

func.func @f(%m: memref<?x?xf32>, %x: memref<?xf32>) {
  // expected-error @+1 {{incorrect type for indexing map required attribute 'scale'}}
  probe.pick {table = dense<1> : tensor<2x2xi32>, row = 0 : i32, offsets = [1, 2], scale = 1.0 : f64}
    ins(%m : memref<?x?xf32>) outs(%x : memref<?xf32>)
  return
}

// -----

func.func @f(%m: memref<?x?xf32>, %x: memref<?xf32>) {
  // expected-error @+1 {{incorrect shape for indexing map required attribute 'weights'}}
  probe.pick {table = dense<1> : tensor<2x2xi32>, row = 0 : i32, offsets = [1, 2], scale = 1.0 : f32, weights = dense<1.0> : tensor<3xf32>}
    ins(%m : memref<?x?xf32>) outs(%x : memref<?xf32>)
  return
}

// -----

func.func @f(%x: memref<?xf32>) {
  // expected-error @+1 {{missing indexing map required attribute 'spacing'}}
  "dsp.comb"(%x, %x, %x) <{operandSegmentSizes = array<i32: 2, 1>, delay = 1}> ({
  ^bb0(%a: f32, %b: f32, %c: f32):
    linalg.yield %a : f32
  }) : (memref<?xf32>, memref<?xf32>, memref<?xf32>) -> ()
  return
}

// -----

func.func @f(%x: memref<?xf32>) {
  // expected-error @+1 {{incorrect element type for indexing map required attribute 'strides'}}
  "dsp.fir"(%x, %x, %x) <{operandSegmentSizes = array<i32: 2, 1>, strides = dense<2> : tensor<1xi32>}> ({
  ^bb0(%a: f32, %b: f32, %c: f32):
    linalg.yield %a : f32
  }) : (memref<?xf32>, memref<?xf32>, memref<?xf32>) -> ()
  return
}

// -----

func.func @f(%x: memref<?xf32>) {
  // expected-error @+1 {{incorrect shape for indexing map required attribute 'strides'}}
  "dsp.fir"(%x, %x, %x) <{operandSegmentSizes = array<i32: 2, 1>, strides = dense<2> : tensor<2xi64>}> ({
  ^bb0(%a: f32, %b: f32, %c: f32):
    linalg.yield %a : f32
  }) : (memref<?xf32>, memref<?xf32>, memref<?xf32>) -> ()
  return
}

// -----

func.func @f(%x: memref<?xf32>) {
  // expected-error @+1 {{incorrect type for indexing map required attribute 'strides'}}
  "dsp.fir"(%x, %x, %x) <{operandSegmentSizes = array<i32: 2, 1>, strides = "two"}> ({
  ^bb0(%a: f32, %b: f32, %c: f32):
    linalg.yield %a : f32
  }) : (memref<?xf32>, memref<?xf32>, memref<?xf32>) -> ()
  return
}
