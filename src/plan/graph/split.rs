//! Cuts a reduction loop in two or more, where its order is free.

use crate::{
    nest::{Access, Graph, Loop, Nest, Node, Opcode, Poly, Reduction, Stage, Store},
    plan::body::pairs,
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

    let mut partial =
        from_identities(&nest.restricted(cut, &(&chunk_loop * &chunk), chunk.clone()), &combiners);
    partial.loops.push(Loop::parallel(CHUNKS));
    let order = [nest.loops.len()].into_iter().chain(nest.parallel_loops()).collect_vec();
    let partial = spilled(graph, partial, &order);

    let mut rest = nest.restricted(cut, &(&chunk * CHUNKS), extent - &chunk * CHUNKS);
    for (index, (store, combiner)) in partial.stores.iter().zip(combiners).enumerate() {
        let ty = partial.body.ty(store.value);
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
    vec![stage.with(partial), stage.with(rest.pruned())]
}

/// Gives the last step of an integer product to a stage of its own, if the others can then go in pairs.
pub fn peel_odd_steps(graph: &mut Graph) {
    for stage in std::mem::take(&mut graph.stages) {
        let nest = &stage.nest;
        let cut = pairs::loop_to_pair(nest, &graph.typical);
        let Some(cut) = cut.filter(|&cut| nest.loops[cut].extent.modulo(2) != 0.into()) else {
            graph.stages.push(stage);
            continue;
        };
        let even = nest.loops[cut].extent.floor_div(2) * 2;
        let last = nest.restricted(cut, &even, &nest.loops[cut].extent - &even);
        let last = spilled(graph, last, &nest.parallel_loops().collect_vec());
        let mut paired = nest.restricted(cut, &0.into(), even);
        for (Reduction { init, .. }, store) in paired.reductions.iter_mut().zip(&last.stores) {
            *init = paired.body.add(Node::Load(store.access.clone()), last.body.ty(store.value));
        }
        graph.stages.extend([stage.with(last), stage.with(paired.pruned())]);
    }
}

/// The nest with each reduction started from the identity of its combiner.
pub(super) fn from_identities(nest: &Nest, combiners: &[Opcode]) -> Nest {
    let mut nest = nest.clone();
    for (Reduction { init, next }, combiner) in nest.reductions.iter_mut().zip(combiners) {
        let ty = nest.body.ty(*next);
        *init = nest.body.add(Node::Const(combiner.identity(ty).expect("it is a combiner")), ty);
    }
    nest
}

/// The nest with steps that only take in what `parts` has stored.
pub(super) fn join_parts(mut nest: Nest, parts: &Nest, combiners: &[Opcode]) -> Nest {
    for (index, (store, &combiner)) in parts.stores.iter().zip(combiners).enumerate() {
        let operands = [Node::Accumulator(index), Node::Load(store.access.clone())];
        let operands = operands.map(|node| nest.body.add(node, parts.body.ty(store.value)));
        nest.reductions[index].next = nest.body.apply(combiner, &operands);
    }
    nest.pruned()
}

/// The nest without its epilogue: it stores each accumulator in a new temporary, laid out in `order`.
pub(super) fn spilled(graph: &mut Graph, mut nest: Nest, order: &[usize]) -> Nest {
    let shape = order.iter().map(|&axis| nest.loops[axis].extent.clone()).collect_vec();
    let indices = order.iter().copied().map(Poly::of_loop).collect_vec();
    nest.stores.clear();
    for (index, reduction) in nest.reductions.iter().enumerate() {
        let ty = nest.body.ty(reduction.next);
        let access = Access::at_indices(graph.add_temporary(ty, shape.clone()), indices.clone());
        nest.stores.push(Store { access, value: nest.body.add(Node::Accumulator(index), ty) });
    }
    nest.pruned()
}
