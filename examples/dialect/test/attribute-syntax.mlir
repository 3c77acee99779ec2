// RUN: %probe-opt %s --split-input-file --verify-diagnostics | %probe-opt --split-input-file | FileCheck %s

// CHECK: a = #attrs.flag}
func.func private @bare() attributes {a = #attrs.flag}
// CHECK: a = #attrs.plain<-3, 1.000000e-01, true, "a \22b\22", #attrs.flag>}
func.func private @plain() attributes {a = #attrs.plain<-3, 0.1, true, "a \"b\"", #attrs.flag>}
// CHECK: a = #attrs.lists<["x", "y"] -> (1.500000e+00, 0x7FF8000000000000) by 2>, b = #attrs.lists<[] -> ()>}
func.func private @lists() attributes {a = #attrs.lists<["x", "y"] -> (1.5, 0x7FF8000000000000) by 2>, b = #attrs.lists<[] -> () by 1>}
// CHECK: a = #attrs.range<low = 1, high = 2> : i32, b = #attrs.range<low = 0, high = 9, bits = 8, unit = "dB"> : i8}
func.func private @keys() attributes {a = #attrs.range<high = 2, low = 1>, b = #attrs.range<unit = "dB", bits = 8, low = 0, high = 9>}
// CHECK: a = #attrs.shaped : tensor<2xf32>}
func.func private @self_type() attributes {a = #attrs.shaped : tensor<2xf32>}
// CHECK: a = #attrs<sizes[1, 2]>, b = #attrs<sizes[]>}
func.func private @array() attributes {a = #attrs<sizes[1, 2]>, b = #attrs<sizes[]>}
// CHECK: a = #attrs.rounding<floor>}
func.func private @enum() attributes {a = #attrs.rounding<floor>}
// CHECK: a = [#attrs.range<low = 0, high = 9, unit = "dB"> : i32, #attrs.lists<["kept"] -> (0.000000e+00)>, true, false]}
func.func private @builders() attributes {a = #attrs.make}

// -----

// expected-error @+1 {{the range is empty}}
#a = #attrs.range<low = 2, high = 1>

// -----

// expected-error @+1 {{missing parameter 'high'}}
#a = #attrs.range<low = 2>

// -----

// expected-error @+1 {{parameter 'low' is given twice}}
#a = #attrs.range<low = 2, low = 3>

// -----

// expected-error @+1 {{unknown parameter 'middle'}}
#a = #attrs.range<middle = 2>

// -----

// expected-error @+1 {{this attribute cannot have type 'i32'}}
#a = #attrs.shaped : i32

// -----

// expected-error @+1 {{expected ':' and a type after this attribute}}
#a = #attrs.shaped
