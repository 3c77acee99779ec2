//! The way from a use on memrefs to one on tensors.

use crate::{
    generalize::sizes::{self, Size},
    mlir::{
        builder::{Builder, Value},
        load_dialects, types,
    },
    verify::Binding,
};
use itertools::Itertools;
use melior::ir::{TypeLike, ValueLike};

/// The operands, with a tensor for each memref. An output whose contents do not matter is a new one.
pub fn as_tensors<'c>(builder: &Builder<'c>, binding: &Binding, operands: &[Value<'c>]) -> Vec<Value<'c>> {
    load_dialects(builder.context, &["bufferization"]);
    let spec = binding.spec;
    let is_replaced = |position: usize| {
        let assignment = position.checked_sub(spec.inputs().len()).map(|output| &spec.assignments[output]);
        assignment
            .is_some_and(|it| !spec.reads(it.access) && spec.stores_once(it) || spec.searches_groups(it))
    };
    let mut tensors: Vec<Value> = Vec::new();
    for (position, (&operand, ty)) in operands.iter().zip(&binding.operands).enumerate() {
        let size = |(dimension, size): (usize, &Option<i64>)| {
            size.map_or_else(|| Size::Dynamic(builder.size_of(operand, dimension)), Size::Static)
        };
        // `restrict` promises that a memref is made a tensor once.
        let earlier = (0..position).find(|&other| operands[other] == operand && !is_replaced(other));
        tensors.push(match earlier {
            _ if !operand.r#type().is_mem_ref() => operand,
            _ if is_replaced(position) => {
                sizes::empty(builder, &ty.shape().iter().enumerate().map(size).collect_vec(), ty.element)
            }
            Some(earlier) => tensors[earlier],
            None => {
                builder.show_as_tensor(operand, types::tensor(builder.element_type(ty.element), ty.shape()))
            }
        });
    }
    tensors
}
