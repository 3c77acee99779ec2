metadata:
  name: energy
  cpp_class_name: EnergyOp
  doc: Adds up the squares of each frame's samples.
structured_op:
  args:
    - {name: frames, kind: input_tensor, type_var: T, shape_map: "affine_map<()[s0, s1] -> (s0, s1)>"}
    - {name: out, kind: output_tensor, type_var: T, shape_map: "affine_map<()[s0, s1] -> (s0)>"}
  indexing_maps:
    static_indexing_maps:
      - affine_map<(d0, d1)[s0, s1] -> (d0, d1)>
      - affine_map<(d0, d1)[s0, s1] -> (d0)>
  iterator_types: [parallel, reduction]
  assignments:
    - arg: out
      value:
        scalar_fn:
          kind: binary
          fn_name: add
          operands:
            - scalar_arg: out
            - scalar_fn: {kind: unary, fn_name: square, operands: [scalar_arg: frames]}
