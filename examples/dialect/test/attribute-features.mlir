// What is printed is parsed again, so each attribute makes the round trip.
// RUN: %probe-opt %s --split-input-file --verify-diagnostics | %probe-opt --split-input-file | FileCheck %s

// CHECK: #grid = #attrs.grid<2>
// CHECK: #grid1 = #attrs.grid<3>
// CHECK: attributes {a = #grid, b = #grid1}
func.func private @alias() attributes {a = #attrs.grid<2>, b = #attrs.grid<3>}
// CHECK: a = #attrs.holder<f32>, b = #attrs.kind<7>}
func.func private @parameter_named_type() attributes {a = #attrs.holder<f32>, b = #attrs.kind<7>}
// CHECK: a = #attrs.bits<12> : i12}
func.func private @own_value_type() attributes {a = #attrs.bits<12>}
// CHECK: a = #attrs.packed<65535, 9> : i9}
func.func private @own_storage() attributes {a = #attrs.packed<65535, 9>}
// CHECK: a = #attrs.note<"hello"> : f16}
func.func private @own_constructor() attributes {a = #attrs.note<"hello"> : f16}
// CHECK: a = #attrs.numbers<f32, tensor<2xi8>, ui4>}
func.func private @constraints() attributes {a = #attrs.numbers<f32, tensor<2xi8>, ui4>}
// CHECK: a = #attrs.reading<f16 1.500000e+00 times 3, shift = 4 * two>, b = #attrs.reading<f64 2.000000e+00 unscaled>}
func.func private @custom() attributes {a = #attrs.reading<f16 1.5 times 3, shift = 4 * two>, b = #attrs.reading<f64 2.0 unscaled>}
// CHECK: a = #attrs.window<3>, b = #attrs.window<3, 2>, c = #attrs.window<3, 1, 5>}
func.func private @optional_params() attributes {a = #attrs.window<3, 1>, b = #attrs.window<3, 2>, c = #attrs.window<3, 1, 5>}
// CHECK:      a = #attrs.limit<4 items{{$}}
// CHECK-NEXT: >, b = #attrs.limit<no$limit{{$}}
func.func private @group_of_a_variable() attributes {a = #attrs.limit<4 items>, b = #attrs.limit<no$limit>}
// CHECK: a = #attrs.late<i32, "x">}
func.func private @added_at_run_time() attributes {a = #attrs.late<i32, "x">}

// -----

// CHECK: #backwards = #attrs.reversed<2>
// CHECK: @interfaces(memref<2x3xf32, #backwards>, memref<4xf32, #attrs.mapped<(d0) -> (d0 * 2)>>)
func.func private @interfaces(memref<2x3xf32, #attrs.reversed<2>>, memref<4xf32, #attrs.mapped<(d0) -> (d0 * 2)>>)

// -----

// The interface's default verifier asks for the map.
// expected-error @+1 {{memref layout mismatch between rank and affine map: 1 != 2}}
!a = memref<2xf32, #attrs.reversed<2>>

// -----

// expected-error @+1 {{failed to verify 'scalar': 32-bit signless integer or 32-bit float}}
#a = #attrs.numbers<f64, tensor<2xi8>, i1>

// -----

// expected-error @+1 {{failed to verify 'tensor': tensor of 8-bit signless integer values}}
#a = #attrs.numbers<f32, tensor<2xi16>, i1>

// -----

// expected-error @+1 {{custom parser failed to parse parameter 'value'}}
#a = #attrs.reading<f32 unknown unscaled>

// -----

// expected-error @+1 {{missing parameter 'size'}}
#a = #attrs.window<>

// -----

// expected-error @+1 {{expected a value}}
#a = #attrs.window<3, 2,>

// -----

// expected-error @+1 {{unknown attribute 'later' in dialect 'attrs'}}
#a = #attrs.later
