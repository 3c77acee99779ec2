// `--check` allows for a reordered sum, even one that cancels, and for nothing else.

// RUN: rlinalg-opt run %s --entry cancels --input random --check 2>&1 | FileCheck %s --check-prefix PASSES
// RUN: rlinalg-opt run --op dot --input random:99999xf16 --input random:99999xf16 --check 2>&1 | FileCheck %s --check-prefix PASSES
// PASSES: note: check passed: result 0

// RUN: rlinalg-opt run %s --entry cancels --input random --check --strict-fp 2>&1 | FileCheck %s --check-prefix EQUAL
// EQUAL: note: check passed: result 0 equals that of plain loops

func.func @cancels(%x: tensor<5000xf32>) -> tensor<f32> {
  %zero = arith.constant dense<0.0> : tensor<f32>
  %empty = tensor.empty() : tensor<5000xf32>
  %negated = linalg.negf ins(%x : tensor<5000xf32>) outs(%empty : tensor<5000xf32>) -> tensor<5000xf32>
  %up = linalg.dot ins(%x, %x : tensor<5000xf32>, tensor<5000xf32>) outs(%zero : tensor<f32>) -> tensor<f32>
  %down = linalg.dot ins(%x, %negated : tensor<5000xf32>, tensor<5000xf32>) outs(%up : tensor<f32>) -> tensor<f32>
  return %down : tensor<f32>
}

// `umask` gives its previous argument, so only the first run sees another number than 7.
// RUN: rm -f %t.npy
// RUN: not rlinalg-opt run %s --entry varies --input random --check --output %t.npy > %t.out 2>&1
// RUN: FileCheck %s --check-prefix FAILS < %t.out
// RUN: not ls %t.npy
// FAILS:      printed once
// FAILS-NEXT: error: check failed: result 0 has {{.*}} at [1, 2], where plain loops give 7.0 (tolerance

func.func private @umask(i32) -> i32

func.func @varies(%x: tensor<2x4xf64>) -> tensor<2x4xf64> {
  %i = arith.constant 1 : index
  %j = arith.constant 2 : index
  %seven = arith.constant 7 : i32
  %previous = func.call @umask(%seven) : (i32) -> i32
  %number = arith.sitofp %previous : i32 to f64
  %r = tensor.insert %number into %x[%i, %j] : tensor<2x4xf64>
  vector.print str "printed once\n"
  return %r : tensor<2x4xf64>
}
