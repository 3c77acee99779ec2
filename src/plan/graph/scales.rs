//! Moves the constant factors and offsets that follow a sum of products, as those of a batch norm do, into its constant
//! weights and its first value. Each call is then left with the sum alone.

use super::hoist;
use crate::{
    nest::{Bounds, Graph, LoopSet, Nest, Node, NodeId, Opcode, Reduction, Stage},
    scalar::ElementType,
};
use itertools::Itertools;

/// The largest weight and the largest factor are within this ratio of one, so their product is far from the ends of `f32`.
const MODERATE: f64 = (1_u64 << 32) as f64;

/// A sum of products of `f32`, each of which has one factor that is the same in every call.
pub struct WeightedSum {
    pub input: NodeId,
    pub weight: NodeId,
    pub largest_weight: f64,
}

impl WeightedSum {
    /// `None` also if a weight may be infinite or NaN.
    pub fn find(graph: &Graph, nest: &Nest) -> Option<Self> {
        let [a, b] =
            nest.factors(Opcode::AddF, Opcode::MulF).filter(|it| nest.body.ty(it[0]) == ElementType::F32)?;
        let is_constant = graph.constant_nodes(&nest.body);
        let (input, weight) =
            [(a, b), (b, a)].into_iter().find(|pair| !is_constant[pair.0] && is_constant[pair.1])?;
        let is_static =
            nest.dependences()[weight].iter().all(|axis| nest.loops[axis].extent.constant().is_some());
        let largest_weight = nest.body.bounds(&graph.buffers)[weight].filter(|_| is_static)?.magnitude();
        Some(Self { input, weight, largest_weight })
    }
}

pub fn fold_into_weights(graph: &mut Graph) {
    for mut stage in std::mem::take(&mut graph.stages) {
        if let Some(nest) = folded(graph, &stage) {
            stage.nest = nest;
        }
        graph.stages.push(stage);
    }
}

/// Adds the stages that compute the factor and the first value.
fn folded(graph: &mut Graph, stage: &Stage) -> Option<Nest> {
    let WeightedSum { input, weight, largest_weight } = WeightedSum::find(graph, &stage.nest)?;
    let (mut nest, loops) = (stage.nest.clone(), stage.nest.dependences());
    let channels = nest.parallel_loops().collect::<LoopSet>() & loops[weight];
    let is_constant = graph.constant_nodes(&nest.body);
    let is_per_channel = |id: NodeId| is_constant[id] && channels.includes(loops[id]);
    let Reduction { init, .. } = Some(nest.reductions[0]).filter(|sum| is_per_channel(sum.init))?;
    let chain = linear_chain(&nest, is_per_channel);
    chain.iter().find(|link| link.scales() && !loops[link.constant].is_empty())?;

    let body = &mut nest.body;
    let (mut first, mut factor) = (init, body.float(1.0, ElementType::F32));
    for link in &chain {
        first = body.apply(link.op, &[first, link.constant]);
        if link.scales() {
            factor = body.apply(link.op, &[factor, link.constant]);
        }
    }
    let bounds = body.bounds(&graph.buffers);
    let is_moderate = |size: f64| (1.0 / MODERATE..=MODERATE).contains(&size);
    if !(bounds[first].is_some()
        && bounds[factor].map(Bounds::magnitude).is_some_and(is_moderate)
        && is_moderate(largest_weight))
    {
        return None;
    }

    let (own, accesses) = hoist::apart(graph, &nest, &[first, factor]);
    graph.stages.push(stage.with(own));
    let body = &mut nest.body;
    let (first, factor) = ([first, factor].into_iter().zip(accesses))
        .map(|(id, access)| {
            let buffer = &mut graph.buffers[access.buffer];
            (buffer.is_constant, buffer.bounds) = (true, bounds[id]);
            body.add(Node::Load(access), ElementType::F32)
        })
        .collect_tuple()?;
    let factors = [input, body.apply(Opcode::MulF, &[weight, factor])];
    let operands = [body.add(Node::Accumulator(0), ElementType::F32), body.apply(Opcode::MulF, &factors)];
    nest.reductions[0] = Reduction { init: first, next: body.apply(Opcode::AddF, &operands) };
    let last = chain[chain.len() - 1].result;
    Some(nest.rewrite_each(&mut |body, id, node, ty| {
        body.add(if id == last { Node::Accumulator(0) } else { node }, ty)
    }))
}

/// An op on the way from a sum to where it is stored.
struct Link {
    op: Opcode,
    /// The operand that does not come from the sum.
    constant: NodeId,
    result: NodeId,
}

impl Link {
    fn scales(&self) -> bool {
        matches!(self.op, Opcode::MulF | Opcode::DivF)
    }
}

/// The ops that take the sum to its only reader, one after the other.
fn linear_chain(nest: &Nest, is_allowed: impl Fn(NodeId) -> bool) -> Vec<Link> {
    let (body, in_end) = (&nest.body, nest.body.needed_by(nest.stored_nodes()));
    let step = |value: NodeId| {
        let readers = body.ids().filter(|&id| in_end[id] && body.node(id).operands().contains(&value));
        let reader = readers.exactly_one().ok().filter(|_| !nest.stored_nodes().contains(&value))?;
        let (op, other) = match body.applied(reader)? {
            (op @ (Opcode::AddF | Opcode::MulF), &[other, own]) if own == value => (op, other),
            (op @ (Opcode::AddF | Opcode::MulF | Opcode::SubF | Opcode::DivF), &[_, other]) => (op, other),
            _ => return None,
        };
        is_allowed(other).then_some(Link { op, constant: other, result: reader })
    };
    let sum = body.ids().find(|&id| *body.node(id) == Node::Accumulator(0));
    std::iter::successors(sum.and_then(step), |link| step(link.result)).collect()
}
