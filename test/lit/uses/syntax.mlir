// Faults in the text point at the token, wherever the reader has moved it.
// RUN: rlinalg-opt verify %s --ops %S/Inputs/ops.py -split-input-file -verify-diagnostics

func.func @f(%f: memref<4xf32>) {
  // expected-error @below {{custom op 'rlinalg.halve' expected 'outs'}}
  rlinalg.halve ins(%f : memref<4xf32>) out(%f : memref<4xf32>)
  return
}

// -----

func.func @f(%f: memref<4xf32>) {
  // expected-error @below {{expected one type for each operand}}
  rlinalg.halve ins(%f, %f : memref<4xf32>) outs(%f : memref<4xf32>, memref<4xf32>)
  return
}

// -----

func.func @f(%f: memref<4xf32>) {
  rlinalg.halve ins(%f : memref<4xf32>)
  // expected-error @below {{use of undeclared SSA value name}}
    outs(%g : memref<4xf32>)
  return
}

// -----

func.func @f() {
  // expected-error @below {{unknown op 'rlinalg.nothing'}}
  rlinalg.nothing %f
  return
}

// -----

func.func @f() {
  // expected-error @below {{'other.op' belongs to an unregistered dialect}}
  "other.op"() : () -> ()
  return
}

// -----

// expected-error @below {{'!other.type' belongs to an unregistered dialect}}
func.func private @f(!other.type)

// -----

func.func @no_terminator(%f: memref<4xf32>) {
  // expected-error @below {{block with no terminator}}
  rlinalg.halve ins(%f : memref<4xf32>) outs(%f : memref<4xf32>)
}
