// RUN: rlinalg-opt lower %s --cpu x86-64-v3 --entry any_sign | FileCheck %s --check-prefix=LONG
// RUN: rlinalg-opt lower %s --cpu x86-64-v3 --entry softmax | FileCheck %s --check-prefix=SHORT
// RUN: rlinalg-opt lower %s --cpu x86-64-v2 --entry softmax | FileCheck %s --check-prefix=LIBRARY
// RUN: rlinalg-opt lower %s --cpu x86-64-v3 --entry softmax --strict-fp | FileCheck %s --check-prefix=LIBRARY

// The long form of exp splits its power of two; the short one adds it to a factor at once.
// LONG: arith.shli {{.*}} vector<8xi32>
// LONG: arith.maxsi {{.*}} vector<8xi32>

// SHORT-NOT: arith.maxsi {{.*}} vector<8xi32>
// SHORT: arith.shli {{.*}} vector<8xi32>
// SHORT-NOT: arith.maxsi {{.*}} vector<8xi32>

// LIBRARY: math.exp

!matrix = tensor<?x?xf32>

func.func @any_sign(%x: !matrix, %out: !matrix) -> !matrix {
  %0 = linalg.map { math.exp } ins(%x : !matrix) outs(%out : !matrix)
  return %0 : !matrix
}

func.func @softmax(%x: !matrix, %out: !matrix) -> !matrix {
  %0 = linalg.softmax dimension(1) ins(%x : !matrix) outs(%out : !matrix) -> !matrix
  return %0 : !matrix
}
