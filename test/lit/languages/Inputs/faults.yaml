---
metadata: {name: few_maps, cpp_class_name: A}
structured_op:
  args:
  - {name: I, kind: input_tensor, type_var: T, shape_map: "affine_map<()[s0, s1] -> (s0, s1)>"}
  - {name: O, kind: output_tensor, type_var: T, shape_map: "affine_map<()[s0, s1] -> (s0)>"}
  # CHECK: [[@LINE+1]]:{{[0-9]+}}: error: there are 1 indexing maps for 2 operands
  indexing_maps: {static_indexing_maps: ["affine_map<(d0, d1) -> (d0, d1)>"]}
  iterator_types: [parallel, reduction]
  assignments: [{arg: O, value: {scalar_fn: {fn_name: add, operands: [{scalar_arg: O}, {scalar_arg: I}]}}}]
---
metadata: {name: few_iterators, cpp_class_name: A}
structured_op:
  args:
  - {name: I, kind: input_tensor, type_var: T, shape_map: "affine_map<()[s0, s1] -> (s0, s1)>"}
  - {name: O, kind: output_tensor, type_var: T, shape_map: "affine_map<()[s0, s1] -> (s0)>"}
  # CHECK: [[@LINE+1]]:{{[0-9]+}}: error: this map has 2 dimensions, but the op has 1 iterator types
  indexing_maps: {static_indexing_maps: ["affine_map<(d0, d1) -> (d0, d1)>", "affine_map<(d0, d1) -> (d0)>"]}
  iterator_types: [parallel]
  assignments: [{arg: O, value: {scalar_fn: {fn_name: add, operands: [{scalar_arg: O}, {scalar_arg: I}]}}}]
---
metadata: {name: parallel_sum, cpp_class_name: A}
structured_op:
  args:
  - {name: I, kind: input_tensor, type_var: T, shape_map: "affine_map<()[s0, s1] -> (s0, s1)>"}
  - {name: O, kind: output_tensor, type_var: T, shape_map: "affine_map<()[s0, s1] -> (s0)>"}
  indexing_maps: {static_indexing_maps: ["affine_map<(d0, d1) -> (d0, d1)>", "affine_map<(d0, d1) -> (d0)>"]}
  iterator_types: [parallel, parallel]
  # CHECK: [[@LINE+1]]:{{[0-9]+}}: error: dimension 'd1' is neither in the output O[d0] nor reduced
  assignments: [{arg: O, value: {scalar_fn: {fn_name: add, operands: [{scalar_arg: O}, {scalar_arg: I}]}}}]
---
metadata: {name: reduced_output, cpp_class_name: A}
structured_op:
  args:
  - {name: I, kind: input_tensor, type_var: T, shape_map: "affine_map<()[s0, s1] -> (s0, s1)>"}
  - {name: O, kind: output_tensor, type_var: T, shape_map: "affine_map<()[s0, s1] -> (s0)>"}
  indexing_maps: {static_indexing_maps: ["affine_map<(d0, d1) -> (d0, d1)>", "affine_map<(d0, d1) -> (d0)>"]}
  # CHECK: [[@LINE+1]]:{{[0-9]+}}: error: dimension 'd0' is reduced, but is a subscript of the output
  iterator_types: [reduction, reduction]
  assignments: [{arg: O, value: {scalar_fn: {fn_name: add, operands: [{scalar_arg: O}, {scalar_arg: I}]}}}]
---
metadata: {name: bad_map, cpp_class_name: A}
structured_op:
  args:
  - {name: I, kind: input_tensor, type_var: T, shape_map: "affine_map<()[s0, s1] -> (s0, s1)>"}
  - {name: O, kind: output_tensor, type_var: T, shape_map: "affine_map<()[s0, s1] -> (s0)>"}
  # CHECK: [[@LINE+1]]:{{[0-9]+}}: error: expected an affine expression, found ')'
  indexing_maps: {static_indexing_maps: ["affine_map<(d0, d1) -> (d0, d1)>", "affine_map<(d0, d1) -> (d0 +)>"]}
  iterator_types: [parallel, reduction]
  assignments: [{arg: O, value: {scalar_fn: {fn_name: add, operands: [{scalar_arg: O}, {scalar_arg: I}]}}}]
---
metadata: {name: unknown_operand, cpp_class_name: A}
structured_op:
  args:
  - {name: I, kind: input_tensor, type_var: T, shape_map: "affine_map<()[s0, s1] -> (s0, s1)>"}
  - {name: O, kind: output_tensor, type_var: T, shape_map: "affine_map<()[s0, s1] -> (s0)>"}
  indexing_maps: {static_indexing_maps: ["affine_map<(d0, d1) -> (d0, d1)>", "affine_map<(d0, d1) -> (d0)>"]}
  iterator_types: [parallel, reduction]
  # CHECK: [[@LINE+1]]:{{[0-9]+}}: error: unknown operand 'J'
  assignments: [{arg: O, value: {scalar_arg: J}}]
---
metadata: {name: unknown_function, cpp_class_name: A}
structured_op:
  args:
  - {name: I, kind: input_tensor, type_var: T, shape_map: "affine_map<()[s0, s1] -> (s0, s1)>"}
  - {name: O, kind: output_tensor, type_var: T, shape_map: "affine_map<()[s0, s1] -> (s0)>"}
  indexing_maps: {static_indexing_maps: ["affine_map<(d0, d1) -> (d0, d1)>", "affine_map<(d0, d1) -> (d0)>"]}
  iterator_types: [parallel, reduction]
  # CHECK: [[@LINE+1]]:{{[0-9]+}}: error: unknown function 'plus'
  assignments: [{arg: O, value: {scalar_fn: {fn_name: plus, operands: []}}}]
---
metadata: {name: wrong_kind, cpp_class_name: A}
structured_op:
  args:
  - {name: I, kind: input_tensor, type_var: T, shape_map: "affine_map<()[s0, s1] -> (s0, s1)>"}
  - {name: O, kind: output_tensor, type_var: T, shape_map: "affine_map<()[s0, s1] -> (s0)>"}
  indexing_maps: {static_indexing_maps: ["affine_map<(d0, d1) -> (d0, d1)>", "affine_map<(d0, d1) -> (d0)>"]}
  iterator_types: [parallel, reduction]
  # CHECK: [[@LINE+1]]:{{[0-9]+}}: error: 'add' is not of kind 'unary'
  assignments: [{arg: O, value: {scalar_fn: {kind: unary, fn_name: add, operands: []}}}]
---
metadata: {name: no_such_loop, cpp_class_name: A}
structured_op:
  args:
  - {name: I, kind: input_tensor, type_var: T, shape_map: "affine_map<()[s0, s1] -> (s0, s1)>"}
  - {name: O, kind: output_tensor, type_var: T, shape_map: "affine_map<()[s0, s1] -> (s0)>"}
  indexing_maps: {static_indexing_maps: ["affine_map<(d0, d1) -> (d0, d1)>", "affine_map<(d0, d1) -> (d0)>"]}
  iterator_types: [parallel, reduction]
  # CHECK: [[@LINE+1]]:{{[0-9]+}}: error: there is no loop 2
  assignments: [{arg: O, value: {scalar_index: 2}}]
---
metadata: {name: shaped_scalar, cpp_class_name: A}
structured_op:
  args:
  # CHECK: [[@LINE+1]]:{{[0-9]+}}: error: argument 'I' cannot have 'shape_map'
  - {name: I, kind: scalar, type_var: T, shape_map: "affine_map<() -> ()>"}
  - {name: O, kind: output_tensor, type_var: T, shape_map: "affine_map<()[s0, s1] -> (s0)>"}
  indexing_maps: {static_indexing_maps: ["affine_map<(d0, d1) -> (d0, d1)>", "affine_map<(d0, d1) -> (d0)>"]}
  iterator_types: [parallel, reduction]
  assignments: [{arg: O, value: {scalar_fn: {fn_name: add, operands: [{scalar_arg: O}, {scalar_arg: I}]}}}]
---
metadata: {name: unknown_key, cpp_class_name: A}
structured_op:
  args:
  # CHECK: [[@LINE+1]]:{{[0-9]+}}: error: unknown key 'colour'
  - {name: I, colour: red}
  - {name: O, kind: output_tensor, type_var: T, shape_map: "affine_map<()[s0, s1] -> (s0)>"}
  indexing_maps: {static_indexing_maps: ["affine_map<(d0, d1) -> (d0, d1)>", "affine_map<(d0, d1) -> (d0)>"]}
  iterator_types: [parallel, reduction]
  assignments: [{arg: O, value: {scalar_fn: {fn_name: add, operands: [{scalar_arg: O}, {scalar_arg: I}]}}}]
