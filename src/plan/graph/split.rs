//! Cuts a reduction loop in two or more, where its order is free.

use super::{
    oversized,
    partial::{self, from_identities, spilled},
};
use crate::{
    nest::{Graph, Loop, Nest, Node, Poly, Stage},
    plan::body::dots::{self, Dot},
    target::Target,
};
use itertools::Itertools;

/// A fixed number, so that the order of a sum does not depend on the number of threads.
const CHUNKS: i64 = 16;
const FEW_OUTPUTS: i64 = 256;
const LONG_REDUCTION: i64 = 1 << 16;

/// Gives a long reduction with few outputs a parallel loop: one stage reduces equal chunks, and a second
/// reduces what is left over, joins them and runs the epilogue.
pub fn share_reduction(graph: &mut Graph, stage: Stage, strict_fp: bool) -> Vec<Stage> {
    let nest = &stage.nest;
    let (outputs, iterations) = (graph.estimate(&nest.outputs()), graph.estimate(&nest.iterations()));
    let long = nest.reduction_loops().find(|&axis| graph.estimate(&nest.loops[axis].extent) >= 8 * CHUNKS);
    let unbounded = nest.iterations().constant().is_none() && outputs == 1;
    let wanted = unbounded
        || (0..=FEW_OUTPUTS).contains(&outputs) && iterations >= LONG_REDUCTION.max(64 * outputs * outputs);
    let (Some(cut), Some(combiners), true) = (long, nest.free_order(strict_fp), wanted) else {
        return vec![stage];
    };
    let extent = &nest.loops[cut].extent;
    // Chunks of a row hold whole vectors.
    let granule = if nest.reduction_loops().next_back() == Some(cut) { 8 } else { 1 };
    let chunk = extent.floor_div(granule * CHUNKS) * granule;
    let chunk_loop = Poly::of_loop(nest.loops.len());

    let mut chunks =
        from_identities(&nest.restricted(cut, &(&chunk_loop * &chunk), chunk.clone()), &combiners);
    chunks.loops.push(Loop::parallel(CHUNKS));
    let order = [nest.loops.len()].into_iter().chain(nest.parallel_loops()).collect_vec();
    let chunks = spilled(graph, chunks, &order);

    let mut rest = nest.restricted(cut, &(&chunk * CHUNKS), extent - &chunk * CHUNKS);
    for (index, (store, combiner)) in chunks.stores.iter().zip(combiners).enumerate() {
        let ty = chunks.body.ty(store.value);
        // The chunks come last, or a sum would round each of its few other terms to their size.
        rest.replace_result(index, |body| {
            (0..CHUNKS).fold(body.add(Node::Accumulator(index), ty), |joined, chunk| {
                let mut access = store.access.clone();
                access.indices_mut()[0] = chunk.into();
                let part = body.add(Node::Load(access), ty);
                body.apply(combiner, &[joined, part])
            })
        });
    }
    vec![stage.with(chunks), stage.with(rest.pruned())]
}

/// Gives the last steps of an integer product to a stage of their own, if the others then fill whole [words](dots).
pub fn peel_odd_steps(graph: &mut Graph, target: &Target) {
    for stage in std::mem::take(&mut graph.stages) {
        let nest = &stage.nest;
        let best = dots::possible(nest, &graph.typical, target).into_iter().next();
        let has_rest = |dot: &Dot| nest.loops[dot.axis].extent.modulo(dot.steps) != 0.into();
        let Some(Dot { axis, steps, .. }) = best.filter(has_rest) else {
            graph.stages.push(stage);
            continue;
        };
        let whole = nest.loops[axis].extent.floor_div(steps) * steps;
        let last = nest.restricted(axis, &whole, &nest.loops[axis].extent - &whole);
        let last = spilled(graph, last, &nest.parallel_loops().collect_vec());
        let words = partial::resumed(nest.restricted(axis, &0.into(), whole), partial::results(&last));
        graph.stages.extend([stage.with(last), stage.with(words.pruned())]);
    }
}

/// Gives rows to each stage that reduces the whole of an [oversized] temporary, so that bands can cut it: it reduces
/// each row, and then their results.
pub fn reduce_by_rows(graph: &mut Graph, strict_fp: bool) {
    let oversized = oversized::find(graph);
    for stage in std::mem::take(&mut graph.stages) {
        match loop_for_rows(graph, &stage.nest, &oversized).zip(stage.nest.free_order(strict_fp)) {
            Some((rows, combiners)) => {
                let nests = partial::in_two_steps(graph, &stage.nest, &combiners, rows);
                graph.stages.extend(nests.map(|nest| stage.with(nest)));
            }
            None => graph.stages.push(stage),
        }
    }
}

/// The longest of several reduction loops that move through all the oversized temporaries, if no parallel loop does.
fn loop_for_rows(graph: &Graph, nest: &Nest, oversized: &[bool]) -> Option<usize> {
    let reads = nest.body.loads().map(|load| load.1).filter(|access| oversized[access.buffer]).collect_vec();
    let is_shared =
        |&axis: &usize| !nest.is_unit(axis) && reads.iter().all(|access| access.loops().contains(axis));
    let shared = nest.reduction_loops().filter(is_shared).collect_vec();
    if reads.is_empty() || shared.len() < 2 || nest.parallel_loops().any(|axis| is_shared(&axis)) {
        return None;
    }
    shared.into_iter().rev().max_by_key(|&axis| graph.estimate(&nest.loops[axis].extent))
}
