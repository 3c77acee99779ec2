//! Builds the scalar body of an op that is one `linalg.generic`.

use super::{
    scalars::{Scalar, Scalars},
    sizes::Sizes,
};
use crate::{
    mlir::builder::{Builder, Value},
    spec::NodeKind,
    verify::Binding,
};
use melior::ir::Region;

pub fn build<'c>(outer: &Builder<'c>, binding: &Binding, operands: &[Value<'c>]) -> Region<'c> {
    let types: Vec<_> = binding.accesses.iter().map(|access| outer.element_type(access.element)).collect();
    let (region, builder, arguments) = outer.region(&types);
    let (scalars, sizes) = (Scalars(builder), Sizes::new(outer, binding, operands));
    let mut values: Vec<Scalar> = Vec::new();
    for (id, node) in binding.spec.body.iter().enumerate() {
        let ty = binding.node_type(id);
        values.push(match &node.kind {
            NodeKind::Read(access, _) => Scalar { value: arguments[*access], ty },
            NodeKind::Const(literal) => scalars.constant(*literal, ty),
            NodeKind::Index(dim) => scalars.counter(*dim),
            NodeKind::Symbol(symbol) => sizes.of_symbol(*symbol).scalar(&scalars),
            NodeKind::Call(callee, nodes) => {
                let operands: Vec<_> = nodes.iter().map(|&node| values[node]).collect();
                scalars.apply(binding.function(*callee), &operands, ty)
            }
            NodeKind::Reduce(..) => unreachable!("a reduction inside a body takes a generic of its own"),
        });
    }
    let assignments = binding.spec.assignments.iter();
    let stored =
        assignments.map(|it| scalars.widen(values[it.value], binding.accesses[it.access].element).value);
    builder.op("linalg.yield", &stored.collect::<Vec<_>>()).build(&[]);
    region
}
