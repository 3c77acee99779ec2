// RUN: dsp-opt %s --split-input-file --verify-diagnostics | dsp-opt --split-input-file | FileCheck %s

// CHECK: dsp.value(#dsp.setting<"volume"> : i32) : i32
%setting = dsp.value(#dsp.setting<"volume"> : i32) : i32
// CHECK: dsp.value(#dsp.tunable<10 : i16> : i16) : i16
%tunable = dsp.value(#dsp.tunable<10 : i16>) : i16
// CHECK: dsp.value(#dsp.setting<"untyped">) : none
%untyped = dsp.value(#dsp.setting<"untyped">) : none

// -----

// expected-error @+1 {{failed to verify that all of {attr, result} have same type}}
%setting = dsp.value(#dsp.setting<"volume"> : i32) : i64

// -----

// expected-error @+1 {{failed to verify that all of {attr, result} have same type}}
%tunable = "dsp.value"() <{attr = #dsp.tunable<10 : i16>}> : () -> i32

// -----

// expected-error @+1 {{this attribute has type 'i16', not 'i32'}}
%tunable = dsp.value(#dsp.tunable<10 : i16> : i32) : i32

// -----

// expected-error @+1 {{unknown attribute 'dial' in dialect 'dsp'}}
%unknown = dsp.value(#dsp.dial<10>) : i32
