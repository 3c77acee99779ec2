// RUN: %probe-opt %s --inline | FileCheck %s

!samples = tensor<8xf32>

// dsp is defined in a .td file, and has no inliner interface of its own.
func.func private @scale(%x: !samples, %by: f32) -> !samples {
  %y = dsp.gain ins(%x, %by : !samples, f32) outs(%x : !samples) -> !samples
  return %y : !samples
}

func.func private @volume() -> f32 {
  %v = dsp.value(#dsp.setting<"volume"> : f32) : f32
  return %v : f32
}

// CHECK-LABEL: @only_named_ops_inline
// CHECK-NEXT:    call @volume
// CHECK-NEXT:    dsp.gain
func.func @only_named_ops_inline(%x: !samples) -> !samples {
  %v = call @volume() : () -> f32
  %y = call @scale(%x, %v) : (!samples, f32) -> !samples
  return %y : !samples
}

// Probe.cpp gives probe an interface that keeps an op marked `stays` where it is.
func.func private @free(%x: !samples) -> !samples {
  %y = probe.halve ins(%x : !samples) outs(%x : !samples) -> !samples
  return %y : !samples
}

func.func private @held(%x: !samples) -> !samples {
  %y = probe.halve {stays} ins(%x : !samples) outs(%x : !samples) -> !samples
  return %y : !samples
}

// CHECK-LABEL: @the_users_interface_decides
// CHECK-NOT:     call
// CHECK:         probe.halve
// CHECK-NEXT:    call @held
func.func @the_users_interface_decides(%x: !samples) -> !samples {
  %y = call @free(%x) : (!samples) -> !samples
  %z = call @held(%y) : (!samples) -> !samples
  return %z : !samples
}
