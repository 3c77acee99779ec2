//! Finds the differences that cannot be positive, such as an element less the maximum of its row. `exp` of
//! one is shorter, since it cannot overflow.

use crate::{
    nest::{Access, Body, BufferId, Graph, Math, Nest, Node, NodeId, Opcode, Poly, Stage},
    scalar::ElementType,
};
use itertools::Itertools;

const MAXIMA: [Opcode; 2] = [Opcode::MaximumF, Opcode::MaxNumF];
const MINIMA: [Opcode; 2] = [Opcode::MinimumF, Opcode::MinNumF];

pub fn mark_differences(graph: &mut Graph) {
    let writers = graph.stages_by_buffer(Stage::writes);
    for index in 0..graph.stages.len() {
        let reader = &graph.stages[index].nest;
        if !reader.body.ops().contains(&Opcode::Math(Math::Exp)) {
            continue;
        }
        let is_extremum = |body: &Body, ops, extremum: NodeId, value: NodeId| {
            let (Some(extremum), Some(value)) = (body.loaded(extremum), element(body, value)) else {
                return false;
            };
            matches!(writers[extremum.buffer][..], [writer]
                if writer < index && takes_in(&graph.stages[writer].nest, ops, reader, extremum, value))
        };
        graph.stages[index].nest = reader.rewrite(&mut |body, node, ty| {
            let id = body.add(node, ty);
            match (body.applied(id), ty) {
                (Some((Opcode::SubF, &[a, b])), ElementType::F32 | ElementType::F64)
                    if is_extremum(body, MAXIMA, b, a) || is_extremum(body, MINIMA, a, b) =>
                {
                    body.apply(Opcode::NotPositive, &[id])
                }
                _ => id,
            }
        });
    }
}

/// A loaded float, perhaps widened. Arithmetic would not do: it may be fused, and round otherwise, in one
/// of the two nests.
fn element(body: &Body, id: NodeId) -> Option<&Access> {
    match body.applied(id) {
        Some((Opcode::ExtF, &[narrow])) => element(body, narrow),
        _ => body.loaded(id).filter(|access| !access.is_indirect()),
    }
}

/// Whether `writer` reduces `element` into `extremum` by one of `ops`, at every point of `reader`.
fn takes_in(writer: &Nest, ops: [Opcode; 2], reader: &Nest, extremum: &Access, element: &Access) -> bool {
    let Some((stored, term)) = reduced(writer, ops, extremum.buffer) else { return false };
    let pairs = [(stored, extremum), (term, element)];
    let indices = pairs.iter().flat_map(|(written, read)| written.indices().iter().zip(read.indices()));
    // For each of the writer's loops, a position that it is sure to reach.
    let position = |axis: usize| {
        let extent = &writer.loops[axis].extent;
        let follows = |(written, read): &(&Poly, &Poly)| {
            written.as_loop() == Some(axis)
                && read.as_loop().is_some_and(|own| reader.loops[own].extent == *extent)
        };
        let first = || (extent.constant()? > 0).then(Poly::default);
        indices.clone().find(follows).map(|(_, read)| read.clone()).or_else(first)
    };
    let Some(positions) = (0..writer.loops.len()).map(position).collect::<Option<Vec<_>>>() else {
        return false;
    };
    pairs.iter().all(|(written, read)| written.map(|index| index.at(&positions)) == **read)
}

/// Where a nest stores a reduction by one of `ops` into `buffer`, and what it reduces.
fn reduced(nest: &Nest, ops: [Opcode; 2], buffer: BufferId) -> Option<(&Access, &Access)> {
    let store = nest.stores.iter().find(|store| store.access.buffer == buffer)?;
    let &Node::Accumulator(index) = nest.body.node(store.value) else { return None };
    let (op, operands) = nest.body.applied(nest.reductions[index].next)?;
    let others = operands.iter().filter(|&&operand| operand != store.value);
    let term = element(&nest.body, *others.exactly_one().ok()?)?;
    // A later stage would read what this one has put in the term's place.
    let is_overwritten = nest.stores.iter().any(|store| store.access.buffer == term.buffer);
    (ops.contains(&op) && !is_overwritten).then_some((&store.access, term))
}
