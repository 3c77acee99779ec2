// RUN: rlinalg-opt generalize %s --ops %S/Inputs/ops.py -mlir-print-local-scope -mlir-print-debuginfo | FileCheck %s

!element = f32
!vector = tensor<4 x !element>

// CHECK-LABEL: @names_that_are_no_ops
// CHECK-SAME: note = "rlinalg.halve ins(%x) \22 linalg.nothing"
// CHECK-SAME: rlinalg.flag, rlinalg.halve = 1
// CHECK-NEXT: return loc("rlinalg.halve"("model.py":1:2))
func.func @names_that_are_no_ops()
    attributes {note = "rlinalg.halve ins(%x) \" linalg.nothing", rlinalg.flag, rlinalg.halve = 1} {
  // rlinalg.nothing ins(
  return loc("rlinalg.halve"("model.py":1:2))
}

// CHECK-LABEL: @lines_and_columns
// CHECK: linalg.generic {{.*}} attrs = {first, second = [1, 2]}
// CHECK: } -> tensor<4xf32> loc("{{.*}}reader.mlir":[[@LINE+4]]:8)
// CHECK: arith.negf {{.*}} loc("{{.*}}reader.mlir":[[@LINE+5]]:63)
// CHECK: } -> tensor<4xf32> loc("model.py":7:9)
func.func @lines_and_columns(%x: !vector) -> !vector {
  %a = rlinalg.halve {first}  // a comment inside the op
         ins(%x : !vector)    // and another, with a ) in it
         outs(%x : !vector) {second = [1, 2]} -> !vector %b = arith.negf %a : !vector
  %c = linalg.halve ins(%b : !vector) outs(%x : !vector) -> !vector loc("model.py":7:9)
  return %c : !vector
}

// CHECK-LABEL: @generic_form
// CHECK: affine_map<(d0) -> (d0 floordiv 3)>
// CHECK: affine_map<(d0) -> (d0 floordiv 4)>
// CHECK: arith.addf
func.func @generic_form(%x: !vector) -> !vector {
  %a = "rlinalg.repeat"(%x, %x) {times = dense<3> : tensor<1xi64>} : (!vector, !vector) -> !vector
  %b = "linalg.repeat"(%a, %x) <{operandSegmentSizes = array<i32: 1, 1>, times = dense<4> : tensor<1xi64>}>
         : (!vector, !vector) -> !vector
  %c = "linalg.add"(%a, %b, %x) : (!vector, !vector, !vector) -> !vector
  return %c : !vector
}
