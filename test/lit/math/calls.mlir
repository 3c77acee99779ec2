// RUN: rlinalg-opt lower %s --entry plain --cpu x86-64-v3 | FileCheck %s --check-prefix PLAIN --implicit-check-not 'math.{{exp|log|as|ac|at|erf|pow}}'
// RUN: rlinalg-opt lower %s --entry cosine --cpu x86-64-v3 --emit llvm | FileCheck %s --check-prefix COSINE

// These functions need no call.
// PLAIN: vector.fma {{.*}} : vector<4xf64>
func.func @plain(%xs: tensor<64xf64>) -> tensor<64xf64> {
  %r = linalg.map ins(%xs : tensor<64xf64>) outs(%xs : tensor<64xf64>) (%x: f64, %out: f64) {
    %1 = math.exp2 %x : f64
    %2 = math.expm1 %1 : f64
    %3 = math.log2 %2 : f64
    %4 = math.log10 %3 : f64
    %5 = math.log1p %4 : f64
    %6 = math.asin %5 : f64
    %7 = math.acos %6 : f64
    %8 = math.atan %7 : f64
    %9 = math.erfc %8 : f64
    %exponent = arith.constant -1.5 : f64
    %power = math.powf %9, %exponent : f64
    linalg.yield %power : f64
  }
  return %r : tensor<64xf64>
}

// Only a branch that is known to be rare leads to the C library.
// COSINE: @llvm.fmuladd.v8f32
// COSINE: br i1 {{.*}} !prof
// COSINE: call float @llvm.cos.f32
func.func @cosine(%xs: tensor<64xf32>) -> tensor<64xf32> {
  %r = linalg.map { math.cos } ins(%xs : tensor<64xf32>) outs(%xs : tensor<64xf32>)
  return %r : tensor<64xf32>
}
