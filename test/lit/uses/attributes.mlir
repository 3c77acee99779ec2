// Attributes are checked before a map is built from them, and one run reports every fault.
// RUN: rlinalg-opt verify %s --ops %S/Inputs/attributes.tc --ops %S/Inputs/ops.py -verify-diagnostics

func.func @every_kind(%i: memref<9xf32>, %o: memref<4xf32>) {
  rlinalg.sample {steps = dense<[2, 1]> : tensor<2xi64>, start = 0 : i32, skips = [0, 1], scale = 1.0 : f32}
    ins(%i : memref<9xf32>) outs(%o : memref<4xf32>)
  rlinalg.sample {steps = dense<[2, 1]> : tensor<2xi64>, start = 0 : i32, skips = [0, 1], scale = 1.0 : f32, label = 2.0 : f32}
    ins(%i : memref<9xf32>) outs(%o : memref<4xf32>)
  // expected-error @below {{missing indexing map required attribute 'steps'}}
  rlinalg.sample {start = 0 : i32, skips = [0, 1], scale = 1.0 : f32}
    ins(%i : memref<9xf32>) outs(%o : memref<4xf32>)
  // expected-error @below {{incorrect element type for indexing map required attribute 'steps'}}
  rlinalg.sample {steps = dense<1> : tensor<2xi32>, start = 0 : i32, skips = [0, 1], scale = 1.0 : f32}
    ins(%i : memref<9xf32>) outs(%o : memref<4xf32>)
  // expected-error @below {{incorrect shape for indexing map required attribute 'steps'}}
  rlinalg.sample {steps = dense<1> : tensor<1000000000000xi64>, start = 0 : i32, skips = [0, 1], scale = 1.0 : f32}
    ins(%i : memref<9xf32>) outs(%o : memref<4xf32>)
  // expected-error @below {{incorrect type for indexing map required attribute 'steps'}}
  rlinalg.sample {steps = [2, 1], start = 0 : i32, skips = [0, 1], scale = 1.0 : f32}
    ins(%i : memref<9xf32>) outs(%o : memref<4xf32>)
  // expected-error @below {{incorrect element type for indexing map required attribute 'skips'}}
  rlinalg.sample {steps = dense<[2, 1]> : tensor<2xi64>, start = 0 : i32, skips = [0, 1.0], scale = 1.0 : f32}
    ins(%i : memref<9xf32>) outs(%o : memref<4xf32>)
  // expected-error @below {{incorrect shape for indexing map required attribute 'skips'}}
  rlinalg.sample {steps = dense<[2, 1]> : tensor<2xi64>, start = 0 : i32, skips = [0], scale = 1.0 : f32}
    ins(%i : memref<9xf32>) outs(%o : memref<4xf32>)
  // expected-error @below {{incorrect type for indexing map required attribute 'start'}}
  // expected-error @below {{incorrect type for indexing map required attribute 'scale'}}
  rlinalg.sample {steps = dense<[2, 1]> : tensor<2xi64>, start = 0 : i64, skips = [0, 1], scale = "one"}
    ins(%i : memref<9xf32>) outs(%o : memref<4xf32>)
  // expected-error @below {{incorrect type for indexing map required attribute 'label'}}
  rlinalg.sample {steps = dense<[2, 1]> : tensor<2xi64>, start = 0 : i32, skips = [0, 1], scale = 1.0 : f32, label = 2.0 : f64}
    ins(%i : memref<9xf32>) outs(%o : memref<4xf32>)
  return
}

func.func @names_and_functions(%i: memref<9xf32>, %k: memref<3xf32>, %o: memref<4xf32>) {
  // expected-error @below {{has no attribute 'stride'}}
  rlinalg.window_max {stride = dense<2> : tensor<1xi64>}
    ins(%i, %k : memref<9xf32>, memref<3xf32>) outs(%o : memref<4xf32>)
  // expected-error @below {{incorrect type for attribute 'cast'}}
  rlinalg.window_max {cast = #linalg.unary_fn<exp>}
    ins(%i, %k : memref<9xf32>, memref<3xf32>) outs(%o : memref<4xf32>)
  // expected-error @below {{cannot take other indexing maps}}
  rlinalg.window_max {indexing_maps = []}
    ins(%i, %k : memref<9xf32>, memref<3xf32>) outs(%o : memref<4xf32>)
  // expected-error @below {{divides by zero with these attributes}}
  rlinalg.repeat {times = dense<0> : tensor<1xi64>} ins(%i : memref<9xf32>) outs(%o : memref<4xf32>)
  return
}

func.func @ops_of_mlir(%a: memref<1x1x1xf32>, %b: memref<1x1x1xf8E5M2>) {
  // expected-error @below {{has no attribute 'Strides'}}
  linalg.conv_1d_nwc_wcf {Strides = dense<2> : tensor<1xi64>}
    ins(%a, %a : memref<1x1x1xf32>, memref<1x1x1xf32>) outs(%a : memref<1x1x1xf32>)
  // expected-error @below {{has no attribute 'dilation'}}
  linalg.conv_1d_nwc_wcf {dilation = dense<2> : tensor<1xi64>}
    ins(%b, %b : memref<1x1x1xf8E5M2>, memref<1x1x1xf8E5M2>) outs(%a : memref<1x1x1xf32>)
  return
}
