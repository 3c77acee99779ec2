//! Gives a scatter with many terms for each target some private copies of its output. Threads then share its steps,
//! and a long sum can be kept in a wider type. The number of copies is fixed, so the threads change no result.

use super::oversized;
use crate::{
    nest::{Access, Body, Graph, Loop, Nest, Node, NodeId, Opcode, Poly, Reduction, Store},
    plan::runs::{LONG_SUM, exceeds},
    scalar::ElementType,
};
use itertools::Itertools;
use std::cmp::Reverse;

const MOST_COPIES: i64 = 16;
/// Each element of a copy has to take so many terms, for clearing it and adding it up to cost little.
const TERMS_FOR_A_COPY: i64 = 16;
/// The same for a copy that is there for accuracy.
const TERMS_FOR_A_WIDE_COPY: i64 = 4;
/// Fewer steps are not worth a second thread.
const MANY_STEPS: i64 = 1 << 15;

/// A scatter whose step is `element = op(element, term)`.
struct Update {
    op: Opcode,
    term: NodeId,
}

struct Copies {
    count: i64,
    ty: ElementType,
    /// One if they are used, and otherwise zero.
    are_used: Poly,
}

pub fn share(graph: &mut Graph, strict_fp: bool) {
    let oversized = oversized::find(graph);
    for mut stage in std::mem::take(&mut graph.stages) {
        // Bands then cut its loops, to keep what it reads small.
        let most = if stage.reads().any(|buffer| oversized[buffer]) { 1 } else { MOST_COPIES };
        let free_update =
            |nest: &Nest| update(nest).filter(|update| !(strict_fp && nest.body.ty(update.term).is_float()));
        if free_update(&stage.nest)
            .is_some_and(|update| update.combiner().identity(stage.nest.body.ty(update.term)).is_some())
        {
            stage.nest = in_order_of_memory(graph, &stage.nest);
        }
        let update = free_update(&stage.nest);
        match update.and_then(|update| Some((copies(graph, &stage.nest, &update, most)?, update))) {
            Some((copies, update)) => {
                let nests = through_copies(graph, &stage.nest, &update, &copies);
                graph.stages.extend(
                    nests.into_iter().filter(|nest| nest.outputs() != 0.into()).map(|nest| stage.with(nest)),
                );
            }
            None => graph.stages.push(stage),
        }
    }
}

/// Puts the loops that collide in the order in which their terms lie.
fn in_order_of_memory(graph: &Graph, nest: &Nest) -> Nest {
    let reads = graph.flatten(nest).body.loads().map(|load| load.1.byte_offset().clone()).collect_vec();
    let distance = |&axis: &usize| {
        let steps = reads.iter().filter_map(|offset| offset.step(axis));
        Reverse(steps.map(|step| graph.estimate(&step).saturating_abs()).max())
    };
    let (mut loops, mut positions) = (nest.loops.clone(), nest.positions());
    for (new, old) in nest.colliding_loops().zip(nest.colliding_loops().sorted_by_key(distance)) {
        (loops[new], positions[old]) = (nest.loops[old].clone(), Poly::of_loop(new));
    }
    nest.reindexed(loops, &positions)
}

fn update(nest: &Nest) -> Option<Update> {
    let ([Store { access, value }], Some(_)) = (&nest.stores[..], nest.colliding_loops().next()) else {
        return None;
    };
    let (op, &[a, b]) = nest.body.applied(*value)? else { return None };
    let reads_output =
        nest.body.gather(|node| matches!(node, Node::Load(read) if read.buffer == access.buffer));
    let orders =
        [(a, b), (b, a)].into_iter().take(if matches!(op, Opcode::SubF | Opcode::SubI) { 1 } else { 2 });
    let (_, term) = orders
        .into_iter()
        .find(|&(old, term)| nest.body.loaded(old) == Some(access) && !reads_output[term])?;
    Some(Update { op, term })
}

impl Update {
    /// What joins two partial results.
    fn combiner(&self) -> Opcode {
        match self.op {
            Opcode::SubF => Opcode::AddF,
            Opcode::SubI => Opcode::AddI,
            op => op,
        }
    }
}

fn copies(graph: &Graph, nest: &Nest, update: &Update, most: i64) -> Option<Copies> {
    let (own, elements) = (nest.body.ty(update.term), graph.buffers[nest.stores[0].access.buffer].elements());
    let (steps, terms) =
        (nest.iterations(), nest.colliding_loops().map(|axis| &nest.loops[axis].extent).product());
    let is_sum = update.combiner() == Opcode::AddF;
    let is_long_sum = is_sum && exceeds(&terms, LONG_SUM) != 0.into();
    let takes = |terms: i64| (&steps - &elements * terms + 1).one_if_positive();
    let ty = if is_long_sum { ElementType::F64 } else { own };
    if is_sum && own.bits() < 32 {
        return Some(Copies { count: 1, ty: ElementType::F64, are_used: 1.into() });
    }
    update.combiner().identity(ty)?;
    let has_batches = nest.stores[0].access.indices()[0]
        .as_loop()
        .is_some_and(|axis| graph.estimate(&nest.loops[axis].extent) >= most);
    let most = if has_batches || steps.constant().is_some_and(|steps| steps < MANY_STEPS) { 1 } else { most };
    let counts = (1..=most.ilog2()).rev().map(|level| (1 << level, TERMS_FOR_A_COPY << level));
    let wide = (0..=most.ilog2().min(1)).rev().map(|level| (1 << level, TERMS_FOR_A_WIDE_COPY << level));
    let mut ways = counts.chain(wide.filter(|_| ty != own));
    ways.find_map(|(count, terms)| {
        Some(Copies { count, ty, are_used: Some(takes(terms)).filter(|used| *used != 0.into())? })
    })
}

/// Clears the copies, scatters equal parts of the longest loop into them and the rest into the output, and joins them.
fn through_copies(graph: &mut Graph, nest: &Nest, update: &Update, copies: &Copies) -> [Nest; 4] {
    let Copies { count, ty, are_used } = copies;
    let (output, own) = (nest.stores[0].access.buffer, nest.body.ty(update.term));
    let (shape, used) = (graph.buffers[output].shape.clone(), are_used * *count);
    let all = graph.add_temporary(*ty, [vec![used.clone()], shape.clone()].concat());
    let element = Access::at_loops(all, 1 + shape.len());
    let loops = [&used].into_iter().chain(&shape).map(Loop::parallel).collect_vec();

    let identity = Node::Const(update.combiner().identity(*ty).expect("it combines"));
    let clear = Nest::storing(loops.clone(), identity, *ty, element.clone());

    let cut = nest.colliding_loops().rev().max_by_key(|&axis| graph.estimate(&nest.loops[axis].extent));
    let (cut, copy) = (cut.expect("it collides"), Poly::of_loop(nest.loops.len()));
    let (extent, length) = (&nest.loops[cut].extent, nest.loops[cut].extent.floor_div(*count));
    let mut parts = nest.clone();
    parts.loops.push(Loop::parallel(&used));
    let mut access =
        Access::at_indices(all, [std::slice::from_ref(&copy), nest.stores[0].access.indices()].concat());
    access.subscripts = nest.stores[0].access.subscripts.clone();
    let operands =
        [parts.body.add(Node::Load(access.clone()), *ty), parts.body.cast(Opcode::ExtF, update.term, *ty)];
    parts.stores = vec![Store { access, value: parts.body.apply(update.op, &operands) }];
    let parts = parts.pruned().restricted(cut, &(copy * &length), length.clone());
    let rest = nest.restricted(cut, &(&length * &used), extent - &length * &used);

    let (mut body, result) = (Body::default(), Access::at_indices(output, element.indices()[1..].to_vec()));
    let before = body.add(Node::Load(result.clone()), own);
    let operands = [Node::Accumulator(0), Node::Load(element)].map(|node| body.add(node, *ty));
    let reduction = Reduction {
        init: body.cast(Opcode::ExtF, before, *ty),
        next: body.apply(update.combiner(), &operands),
    };
    let stores = vec![Store { access: result, value: body.cast(Opcode::TruncF, operands[0], own) }];
    let mut join = Nest { loops, body, reductions: vec![reduction], stores };
    (join.loops[0], join.loops[1].extent) = (Loop::reduction(*count), &shape[0] * are_used);
    [clear, parts, rest, join]
}
