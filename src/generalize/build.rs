//! Builds the ops that a checked use stands for.

use super::{body, conditions, cut::Cut, stages};
use crate::{
    mlir::{
        builder::{self, Builder, Op, Value},
        generic::{self, Loops},
        load_dialects,
    },
    spec::LoopKind,
    verify::{Binding, Nests, Space},
};
use melior::ir::{TypeLike, ValueLike};

pub struct Built<'c> {
    /// The ops that compute the outputs. There is none if nothing is to be done.
    pub writers: Vec<Op<'c>>,
    /// One for each output that is a tensor.
    pub results: Vec<Value<'c>>,
}

/// Builds a use of an op on `operands`, which have the types that `binding` was made for, and gives its
/// results: one for each output that is a tensor. See [`ReadOptions::for_execution`](super::ReadOptions).
pub fn build<'c>(
    builder: &Builder<'c>,
    binding: &Binding,
    operands: &[Value<'c>],
    for_execution: bool,
) -> Vec<Value<'c>> {
    load_dialects(builder.context, &["linalg"]);
    build_with(builder, binding, loops(builder.context, binding), operands, for_execution).results
}

/// The loops of the one generic that a use is, if it is one.
pub fn loops<'c>(context: &'c melior::Context, binding: &Binding) -> Option<Loops<'c>> {
    let Nests::One(space) = &binding.nests else { return None };
    let maps: Vec<_> = space.operands.iter().map(|operand| operand.indices.clone()).collect();
    let reductions: Vec<_> =
        (0..space.loops.len()).map(|dim| binding.spec.loop_kind(dim) == LoopKind::Reduction).collect();
    Some(Loops::new(context, &maps, &reductions))
}

/// As [`build`], with the result of [`loops`].
pub fn build_with<'c>(
    builder: &Builder<'c>,
    binding: &Binding,
    loops: Option<Loops<'c>>,
    operands: &[Value<'c>],
    for_execution: bool,
) -> Built<'c> {
    match &binding.nests {
        Nests::One(space) => {
            let built =
                one_generic(builder, binding, space, loops.expect("one generic has its loops"), operands);
            if let Some(&generic) = built.writers.first().filter(|_| for_execution) {
                conditions::annotate(builder.context, generic, space);
            }
            built
        }
        Nests::Several(frame) => stages::build(builder, binding, frame, operands, for_execution),
    }
}

fn one_generic<'c>(
    builder: &Builder<'c>,
    binding: &Binding,
    space: &Space,
    loops: Loops<'c>,
    operands: &[Value<'c>],
) -> Built<'c> {
    let outputs = &operands[binding.spec.inputs().len()..];
    // MLIR's verifier evaluates indices at "the last iteration" even when there is none, and objects.
    let mut indices = binding.accesses.iter().flat_map(|access| &access.indices);
    if space.is_empty() && indices.any(|index| index.as_dim().is_none()) {
        let results = outputs.iter().copied().filter(|output| output.r#type().is_tensor()).collect();
        return Built { writers: Vec::new(), results };
    }
    let cuts: Vec<_> = binding.accesses.iter().map(|access| Cut::new(builder, access, operands)).collect();
    let values: Vec<_> = (binding.accesses.iter().zip(&cuts))
        .map(|(access, cut)| cut.as_ref().map_or(operands[access.operand], |cut| cut.extract(builder)))
        .collect();
    let (inputs, body) = (values.len() - outputs.len(), body::build(builder, binding, operands));
    let generic = generic::build(builder, &values[..inputs], &values[inputs..], loops, body);
    let results = builder::results(generic).into_iter().zip(&cuts[inputs..]);
    let results =
        results.map(|(part, cut)| cut.as_ref().map_or(part, |cut| cut.insert(builder, part))).collect();
    Built { writers: vec![generic], results }
}
