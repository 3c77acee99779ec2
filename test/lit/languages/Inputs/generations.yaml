# One op in each generation. All three must read to the same definition.

# CHECK-COUNT-3: O[D.d0] += TypeFn.cast_signed(U, I[D.d0 * S.s3 + D.d1]) * TypeFn.cast_signed(U, const(0.25))
--- !LinalgOpConfig
metadata: !LinalgOpMetadata
  name: present
  cpp_class_name: PresentOp
  doc: null
structured_op: !LinalgStructuredOpConfig
  args:
  - !LinalgOperandDefConfig
    name: I
    kind: input_tensor
    type_var: T
    shape_map: affine_map<()[s0, s1, s2, s3] -> (s0)>
  - {name: K, kind: input_tensor, type_var: T, shape_map: "affine_map<()[s0, s1, s2, s3] -> (s1)>"}
  - {name: O, kind: output_tensor, type_var: U, shape_map: "affine_map<()[s0, s1, s2, s3] -> (s2)>"}
  - name: step
    kind: index_attr
    index_attr_map: affine_map<()[s0, s1, s2, s3]
      -> (s3)>
    default_indices: [2]
  indexing_maps: !LinalgIndexingMapsConfig
    static_indexing_maps:
    - affine_map<(d0, d1)[s0, s1, s2, s3] -> (d0 * s3 + d1)>
    - affine_map<(d0, d1)[s0, s1, s2, s3] -> (d1)>
    - affine_map<(d0, d1)[s0, s1, s2, s3] -> (d0)>
  iterator_types: [parallel, reduction]
  assignments:
  - !ScalarAssign
    arg: O
    value: !ScalarExpression
      scalar_fn:
        kind: binary
        fn_name: add
        operands:
        - scalar_arg: O
        - scalar_fn:
            kind: binary
            fn_name: mul
            operands:
            - scalar_fn: {kind: type, fn_name: cast, type_var: U, operands: [{scalar_arg: I}]}
            - scalar_fn: {kind: type, fn_name: cast_signed, type_var: U, operands: [{scalar_const: '2.500000e-01 : f64'}]}
---
metadata: {name: of_2021, cpp_class_name: Of2021Op}
structured_op:
  args:
  - {name: I, usage: InputOperand, type_var: T, shape_map: "affine_map<()[s0, s1, s2, s3] -> (s0)>"}
  - {name: K, usage: InputOperand, type_var: T, shape_map: "affine_map<()[s0, s1, s2, s3] -> (s1)>"}
  - {name: O, usage: OutputOperand, type_var: U, shape_map: "affine_map<()[s0, s1, s2, s3] -> (s2)>"}
  - {name: step, usage: IndexAttribute, type_var: I64, attribute_map: "affine_map<()[s0, s1, s2, s3] -> (s3)>"}
  indexing_maps:
    static_indexing_maps:
    - affine_map<(d0, d1)[s0, s1, s2, s3] -> (d0 * s3 + d1)>
    - affine_map<(d0, d1)[s0, s1, s2, s3] -> (d1)>
    - affine_map<(d0, d1)[s0, s1, s2, s3] -> (d0)>
  iterator_types: [parallel, reduction]
  assignments:
  - arg: O
    value:
      scalar_apply:
        fn_name: add
        operands:
        - scalar_arg: O
        - scalar_apply:
            fn_name: mul
            operands:
            - symbolic_cast: {type_var: U, operands: [{scalar_arg: I}]}
            - symbolic_cast: {type_var: U, operands: [{scalar_const: '0x3FD0000000000000 : f64'}]}
---
metadata: {name: earliest, cpp_class_name: EarliestOp}
structured_op:
  args:
  - {name: I, usage: input, type_var: T, shape: "affine_map<()[W, K, N, step] -> (W)>"}
  - {name: K, usage: input, type_var: T, shape: "affine_map<()[W, K, N, step] -> (K)>"}
  - {name: O, usage: output, type_var: U, shape: "affine_map<()[W, K, N, step] -> (N)>"}
  - {name: step, usage: IndexAttribute, attribute_map: "affine_map<()[W, K, N, step] -> (step)>"}
  indexing_maps:
    static_indexing_maps:
    - affine_map<(i, k)[W, K, N, step] -> (step * i + k)>
    - affine_map<(i, k) -> (k)>
    - affine_map<(i, k) -> (i)>
  iterator_types: [parallel, reduction]
  assignments:
  - arg: O
    value:
      scalar_apply:
        fn_name: add
        operands:
        - scalar_arg: O
        - scalar_apply:
            fn_name: mul
            operands:
            - symbolic_cast: {type_var: U, operands: [{scalar_arg: I}]}
            - symbolic_cast: {type_var: U, operands: [{scalar_const: '0.25 : f64'}]}
