//! Builds the `linalg.generic` of a checked use.

use super::{body, conditions};
use crate::{
    mlir::{
        builder::{self, Builder, Op, Value},
        generic::{self, Loops},
        load_dialects, types,
    },
    scalar::ElementType,
    verify::{Binding, BoundAccess},
};
use melior::ir::{
    TypeLike, ValueLike,
    attribute::{DenseI32ArrayAttribute, DenseI64ArrayAttribute},
};

/// Builds a use of an op on `operands`, which have the types that `binding` was made for, and gives its
/// results: one for each output that is a tensor. See [`ReadOptions::for_execution`](super::ReadOptions).
pub fn build<'c>(
    builder: &Builder<'c>,
    binding: &Binding,
    operands: &[Value<'c>],
    for_execution: bool,
) -> Vec<Value<'c>> {
    load_dialects(builder.context, &["linalg"]);
    let (generic, results) = build_with(builder, binding, loops(builder.context, binding), operands);
    if let Some(generic) = generic.filter(|_| for_execution) {
        conditions::annotate(builder.context, generic, &binding.space);
    }
    results
}

pub fn loops<'c>(context: &'c melior::Context, binding: &Binding) -> Loops<'c> {
    let maps: Vec<_> = binding.accesses.iter().map(|access| access.indices.clone()).collect();
    Loops::new(context, &maps, &binding.reductions)
}

/// The generic, if one is needed, and the results.
pub fn build_with<'c>(
    builder: &Builder<'c>,
    binding: &Binding,
    loops: Loops<'c>,
    operands: &[Value<'c>],
) -> (Option<Op<'c>>, Vec<Value<'c>>) {
    let outputs = &operands[binding.spec.inputs().len()..];
    // MLIR's verifier evaluates indices at "the last iteration" even when there is none, and objects.
    let mut indices = binding.accesses.iter().flat_map(|access| &access.indices);
    if binding.space.is_empty() && indices.any(|index| index.as_dim().is_none()) {
        return (None, outputs.iter().copied().filter(|output| output.r#type().is_tensor()).collect());
    }
    let cuts: Vec<_> = binding.accesses.iter().map(|access| Cut::new(builder, access, operands)).collect();
    let values: Vec<_> = (binding.accesses.iter().zip(&cuts))
        .map(|(access, cut)| cut.as_ref().map_or(operands[access.operand], |cut| cut.extract(builder)))
        .collect();
    let inputs = values.len() - outputs.len();
    let generic =
        generic::build(builder, &values[..inputs], &values[inputs..], loops, body::build(builder, binding));
    let results = builder::results(generic).into_iter().zip(&cuts[inputs..]);
    (
        Some(generic),
        results.map(|(part, cut)| cut.as_ref().map_or(part, |cut| cut.insert(builder, part))).collect(),
    )
}

/// The leading corner of a tensor or a memref.
struct Cut<'c> {
    whole: Value<'c>,
    sizes: Vec<Option<i64>>,
    /// One for each of `sizes` that is `None`.
    dynamic_sizes: Vec<Value<'c>>,
}

impl<'c> Cut<'c> {
    fn new(builder: &Builder<'c>, access: &BoundAccess, operands: &[Value<'c>]) -> Option<Self> {
        access.cuts.iter().flatten().next()?;
        let index = builder.element_type(ElementType::Index);
        let static_size = |value: Value, dim: usize| types::shape(value.r#type())?[dim];
        let size = |value: Value<'c>, dim: usize| match static_size(value, dim) {
            Some(size) => builder.int(size, index),
            None => {
                let name = if value.r#type().is_tensor() { "tensor.dim" } else { "memref.dim" };
                builder.op(name, &[value, builder.int(dim as i64, index)]).value(index)
            }
        };
        let whole = operands[access.operand];
        let mut cut = Self { whole, sizes: Vec::new(), dynamic_sizes: Vec::new() };
        for (dim, trip) in access.cuts.iter().enumerate() {
            let trip = trip.map(|axis| (operands[axis.operand], axis.dimension));
            let known = static_size(whole, dim)
                .and_then(|own| trip.map_or(Some(own), |(it, dim)| static_size(it, dim)));
            cut.sizes.push(known);
            if known.is_none() {
                // An operand that is too short stays so, and fails the check of its loop's size.
                let own = size(whole, dim);
                let least = |(other, dim)| builder.op("arith.minsi", &[own, size(other, dim)]).value(index);
                cut.dynamic_sizes.push(trip.map_or(own, least));
            }
        }
        Some(cut)
    }

    fn extract(&self, builder: &Builder<'c>) -> Value<'c> {
        let ty = self.whole.r#type();
        let name = if ty.is_tensor() { "tensor.extract_slice" } else { "memref.subview" };
        self.slice_op(builder, name, &[self.whole]).value(types::corner(ty, &self.sizes))
    }

    fn insert(&self, builder: &Builder<'c>, part: Value<'c>) -> Value<'c> {
        self.slice_op(builder, "tensor.insert_slice", &[part, self.whole]).value(self.whole.r#type())
    }

    fn slice_op(&self, builder: &Builder<'c>, name: &str, sources: &[Value<'c>]) -> builder::NewOp<'c> {
        let list = |values: &[i64]| DenseI64ArrayAttribute::new(builder.context, values);
        let segments = [vec![1; sources.len()], vec![0, self.dynamic_sizes.len() as i32, 0]].concat();
        builder
            .op(name, &[sources, &self.dynamic_sizes].concat())
            .attribute("static_offsets", list(&vec![0; self.sizes.len()]))
            .attribute("static_sizes", list(&types::with_dynamic_marks(&self.sizes)))
            .attribute("static_strides", list(&vec![1; self.sizes.len()]))
            .attribute("operandSegmentSizes", DenseI32ArrayAttribute::new(builder.context, &segments))
    }
}
