// `--check` passes a long sum that is right, and fails one that is a little off.

// DEFINE: %{check} = rlinalg-opt run %s --check --input 0.1
// RUN: %{check} --entry singles --input 0 2>&1 | FileCheck %s --check-prefix PASSES
// RUN: %{check} --entry halves --input 0 2>&1 | FileCheck %s --check-prefix PASSES
// PASSES: note: check passed: result 0

// RUN: not %{check} --entry singles --input 0.001 2>&1 | FileCheck %s --check-prefix SINGLES
// SINGLES: error: check failed: result 0 has 1001{{.*}}, where plain loops give 1000000.0 (tolerance
// RUN: not %{check} --entry halves --input 0.01 2>&1 | FileCheck %s --check-prefix HALVES
// HALVES: error: check failed: result 0 has 10{{.*}}, where plain loops give 10000.0 (tolerance

func.func private @umask(i32) -> i32

// `umask` gives its previous argument, so only the first run, which is the tuned one, is off.
func.func private @factor(%error: f32) -> f32 {
  %seven = arith.constant 7 : i32
  %previous = func.call @umask(%seven) : (i32) -> i32
  %is_first = arith.cmpi ne, %previous, %seven : i32
  %one = arith.constant 1.0 : f32
  %more = arith.addf %one, %error : f32
  %factor = arith.select %is_first, %more, %one : f32
  return %factor : f32
}

func.func @singles(%term: f32, %error: f32) -> tensor<f32> {
  %factor = call @factor(%error) : (f32) -> f32
  %scaled = arith.mulf %term, %factor : f32
  %terms = tensor.splat %scaled : tensor<10000000xf32>
  %zero = arith.constant dense<0.0> : tensor<f32>
  %sum = linalg.reduce { arith.addf } ins(%terms : tensor<10000000xf32>) outs(%zero : tensor<f32>) dimensions = [0]
  return %sum : tensor<f32>
}

func.func @halves(%term: f16, %error: f32) -> tensor<f16> {
  %factor = call @factor(%error) : (f32) -> f32
  %narrow = arith.truncf %factor : f32 to f16
  %scaled = arith.mulf %term, %narrow : f16
  %terms = tensor.splat %scaled : tensor<100000xf16>
  %zero = arith.constant dense<0.0> : tensor<f16>
  %sum = linalg.reduce { arith.addf } ins(%terms : tensor<100000xf16>) outs(%zero : tensor<f16>) dimensions = [0]
  return %sum : tensor<f16>
}
