metadata:
  name: decimate
  cpp_class_name: DecimateOp
structured_op:
  args:
    - {name: I, usage: InputOperand, type_var: T, shape_map: "affine_map<()[s0, s1] -> (s0 * s1)>"}
    - {name: gain, usage: InputOperand, type_var: T}
    - {name: O, usage: OutputOperand, type_var: U, shape_map: "affine_map<()[s0, s1] -> (s0)>"}
    - {name: step, usage: IndexAttribute, type_var: I64, attribute_map: "affine_map<()[s0, s1] -> (s1)>"}
  indexing_maps:
    static_indexing_maps:
      - affine_map<(d0)[s0, s1] -> (d0 * s1)>
      - affine_map<(d0)[s0, s1] -> ()>
      - affine_map<(d0)[s0, s1] -> (d0)>
  iterator_types: [parallel]
  assignments:
    - arg: O
      value:
        scalar_apply:
          fn_name: mul
          operands:
            - symbolic_cast: {type_var: U, operands: [{scalar_arg: I}]}
            - symbolic_cast: {type_var: U, operands: [{scalar_arg: gain}]}
