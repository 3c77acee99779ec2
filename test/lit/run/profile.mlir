// DEFINE: %{bench} = rlinalg-opt bench %s --profile --seconds 0 --plan-for avx2

// Each kernel has a row with its time, its share of the call and of the machine's limit, its ops and its loops.
// RUN: %{bench} --entry product --input random:24x40 --input random | FileCheck %s
// RUN: %{bench} --entry product --input random:24x40 --input random --dynamic | FileCheck %s
// CHECK:      product: median
// CHECK:      time share of the limit kernel
// CHECK-NEXT: {{[0-9.]+.*s +[0-9.]+% +[0-9]+% (arithmetic|memory)}} 0: linalg.matmul at {{.*}}profile.mlir:[[#@LINE+9]]:8, 24x56x40
// CHECK-NEXT: fuses linalg.fill at [[#@LINE+7]]:8
// CHECK-NEXT: % outside kernels
func.func @product(%a: tensor<?x40xf32>, %b: tensor<40x56xf32>) -> tensor<?x56xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %a, %c0 : tensor<?x40xf32>
  %e = tensor.empty(%rows) : tensor<?x56xf32>
  %z = linalg.fill ins(%zero : f32) outs(%e : tensor<?x56xf32>) -> tensor<?x56xf32>
  %r = linalg.matmul ins(%a, %b : tensor<?x40xf32>, tensor<40x56xf32>) outs(%z : tensor<?x56xf32>) -> tensor<?x56xf32>
  return %r : tensor<?x56xf32>
}

// RUN: %{bench} --entry product --input random:24x40 --input random --json | FileCheck %s --check-prefix JSON
// JSON: "profile":[{"kernel":0,"ops":["linalg.fill at {{[^"]*}}","linalg.matmul at {{[^"]*}}"],"loops":[24,56,40],"bands":1,"runs":1,
// JSON-SAME: "seconds":{{[^,]+}},"arithmetic_seconds":{{[^,]+}},"memory_seconds":{{[^,]+}}}],"outside_kernels_seconds":

// Kernels that are fused in bands are timed one by one, and timing them changes no result.
// RUN: %{bench} --entry softmax --input random --threads 1 --check | FileCheck %s --check-prefix BANDS
// RUN: %{bench} --entry softmax --input random --threads 2 --check | FileCheck %s --check-prefix BANDS
// BANDS-COUNT-3: {{[0-9]}}: {{.*}}, in {{[0-9]+}} bands
func.func @softmax(%x: tensor<203x517xf32>) -> tensor<203x517xf32> {
  %e = tensor.empty() : tensor<203x517xf32>
  %r = linalg.softmax dimension(1) ins(%x : tensor<203x517xf32>) outs(%e : tensor<203x517xf32>) -> tensor<203x517xf32>
  return %r : tensor<203x517xf32>
}

// A kernel in a loop has one row.
// RUN: %{bench} --entry repeated --input random | FileCheck %s --check-prefix LOOP
// LOOP: linalg.exp at {{.*}}, 1000, 5 times
func.func @repeated(%x: tensor<1000xf32>) -> tensor<1000xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %r = scf.for %i = %c0 to %c5 step %c1 iter_args(%y = %x) -> tensor<1000xf32> {
    %next = linalg.exp ins(%y : tensor<1000xf32>) outs(%y : tensor<1000xf32>) -> tensor<1000xf32>
    scf.yield %next : tensor<1000xf32>
  }
  return %r : tensor<1000xf32>
}

// RUN: %{bench} --entry repeated --input random --plain-loops | FileCheck %s --check-prefix PLAIN
// PLAIN:      of the limit
// PLAIN-NEXT: 100.0% outside kernels
