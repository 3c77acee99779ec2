//! Temporaries that are far larger than what they come from, such as the distances between all pairs of points.
//!
//! None should reach memory. The rewrites here prepare for that: a producer without reductions can be merged into its
//! readers, and any other can be computed for one band of a reader's rows at a time.

use super::split::{from_identities, join_parts, spilled};
use crate::{
    nest::{Body, Buffer, BufferId, Graph, Loop, Nest, Node, Poly, Stage, Store},
    plan::{PlanOptions, body::relaxed},
};
use itertools::Itertools;
use std::collections::BTreeSet;

/// A reduction of up to so many terms is written out, as over the coordinates of a point in space.
const SHORT_REDUCTION: i64 = 4;
/// The most nodes that it may then have.
const MAX_NODES: usize = 80;
/// A temporary has *grown* if it is larger than this, and so many times as large as its sources.
const LARGE_BYTES: f64 = (4 << 20) as f64;
const GROWTH: f64 = 4.0;

/// For each buffer, whether it is one. Dynamic sizes are taken at their typical values.
pub fn find(graph: &Graph) -> Vec<bool> {
    let is_operand = |buffer: &usize| !graph.is_temporary(*buffer);
    let operands =
        (0..graph.buffers.len()).filter(is_operand).map(|buffer| &graph.buffers[buffer]).collect_vec();
    let bytes = |buffer: &Buffer| {
        let sizes = buffer.shape.iter().map(|size| graph.estimate(size) as f64);
        sizes.product::<f64>() * buffer.element.bytes() as f64
    };
    let dynamic_sizes =
        |buffer: &Buffer| buffer.shape.iter().flat_map(|size| size.params().into_iter().unique()).counts();
    let (total, known): (f64, _) = (
        operands.iter().copied().map(bytes).sum(),
        operands.iter().copied().map(dynamic_sizes).collect_vec(),
    );
    let grows_faster = |buffer: &Buffer| {
        let own = dynamic_sizes(buffer);
        own.values().sum::<usize>() > 1
            && !known.iter().any(|sizes| own.iter().all(|(param, count)| sizes.get(param) >= Some(count)))
    };
    let has_grown = grown(graph, &graph.buffers.iter().map(bytes).collect_vec());
    // Winograd's form pays even if its temporaries are stored. Where several stages share one, bands would repeat work.
    let (is_added, users) =
        (graph.stages_by_buffer(|stage| stage.writes().filter(|_| stage.part.is_some())), graph.users());
    let is_priced_in = |id: BufferId| {
        !is_added[id].is_empty() && (users[id].len() > 2 || bytes(&graph.buffers[id]) < 2.0 * LARGE_BYTES)
    };
    // With dynamic sizes no weights outweigh a network's wide layers, which bands would compute again for each reader.
    let keeps_pace = |buffer: &Buffer| buffer.bytes().constant().is_none() && bytes(buffer) <= GROWTH * total;
    let is_oversized = |(id, buffer): (usize, &Buffer)| {
        graph.is_temporary(id)
            && !buffer.is_constant
            && !is_priced_in(id)
            && (grows_faster(buffer) || (bytes(buffer) > total || has_grown[id]) && !keeps_pace(buffer))
    };
    graph.buffers.iter().enumerate().map(is_oversized).collect()
}

/// For each buffer, whether it is large, and several times as large as all that it comes from. That is followed back
/// to the buffers which are not. In a whole network, the weights would otherwise hide the scores of attention.
fn grown(graph: &Graph, bytes: &[f64]) -> Vec<bool> {
    let mut sources: Vec<Option<BTreeSet<BufferId>>> = vec![None; bytes.len()];
    let writers = graph.stages_by_buffer(Stage::writes);
    for (index, stage) in graph.stages.iter().enumerate() {
        for buffer in
            stage.writes().filter(|&buffer| bytes[buffer] > LARGE_BYTES && writers[buffer] == [index])
        {
            let own: BTreeSet<_> =
                stage.reads().flat_map(|read| sources[read].clone().unwrap_or([read].into())).collect();
            let has_grown = bytes[buffer] > GROWTH * own.iter().map(|&source| bytes[source]).sum::<f64>();
            sources[buffer] = has_grown.then_some(own);
        }
    }
    sources.iter().map(Option::is_some).collect()
}

/// Tells whether there was any.
pub fn write_out_short_reductions(graph: &mut Graph, options: &PlanOptions) -> bool {
    let (oversized, mut found) = (find(graph), false);
    for stage in graph.stages.iter_mut().filter(|stage| stage.writes().all(|buffer| oversized[buffer])) {
        let terms = stage.nest.terms().constant().filter(|_| !stage.nest.reductions.is_empty());
        // A sum of halves is wider than its terms only as long as it is a reduction.
        let is_narrow = stage
            .nest
            .next_values()
            .any(|next| stage.nest.body.ty(next).is_float() && stage.nest.body.ty(next).bits() < 32);
        // Only the terms of a reduction are sure to be fused into their sum.
        let short =
            terms.filter(|&terms| terms <= SHORT_REDUCTION && !is_narrow).map(|_| match options.strict_fp {
                true => written_out(&stage.nest),
                false => written_out(&relaxed(&stage.nest, &options.target)),
            });
        if let Some(nest) = short.filter(|nest| nest.body.ids().len() <= MAX_NODES) {
            (stage.nest, found) = (nest, true);
        }
    }
    found
}

fn written_out(nest: &Nest) -> Nest {
    let (mut body, mut positions) = (Body::default(), vec![Poly::default(); nest.loops.len()]);
    nest.parallel_loops().enumerate().for_each(|(new, old)| positions[old] = Poly::of_loop(new));
    let mut copy = |roots: Vec<_>, positions: &[Poly], running: &[usize]| {
        nest.body.copy_into(&mut body, &roots, &mut |body, node, ty| match node {
            Node::Accumulator(index) => running[index],
            other => body.add(other.map_indices(|index| index.at(positions)), ty),
        })
    };
    let mut running = copy(nest.reductions.iter().map(|reduction| reduction.init).collect(), &positions, &[]);
    for step in
        nest.reduction_loops().map(|axis| 0..nest.loops[axis].extent.offset()).multi_cartesian_product()
    {
        nest.reduction_loops().zip(step).for_each(|(axis, position)| positions[axis] = position.into());
        running = copy(nest.next_values().collect(), &positions, &running);
    }
    let values = copy(nest.stores.iter().map(|store| store.value).collect(), &positions, &running);
    let store =
        |(store, value): (&Store, _)| Store { access: store.access.map(|index| index.at(&positions)), value };
    let (loops, stores) = (
        nest.parallel_loops().map(|axis| nest.loops[axis].clone()),
        nest.stores.iter().zip(values).map(store),
    );
    Nest { loops: loops.collect(), body, reductions: Vec::new(), stores: stores.collect() }.pruned()
}

/// Gives rows to each stage that reduces the whole of such a temporary: it reduces each row, and then their results.
pub fn reduce_by_rows(graph: &mut Graph, strict_fp: bool) {
    let oversized = find(graph);
    for stage in std::mem::take(&mut graph.stages) {
        let nest = &stage.nest;
        let reads =
            nest.body.loads().map(|load| load.1).filter(|access| oversized[access.buffer]).collect_vec();
        let is_shared = |&axis: &usize| {
            nest.loops[axis].extent != 1.into() && reads.iter().all(|access| access.loops().contains(axis))
        };
        let lacks_rows = !reads.is_empty() && !nest.parallel_loops().any(|axis| is_shared(&axis));
        let shared = nest.reduction_loops().filter(is_shared).collect_vec();
        let rows = shared.iter().copied().rev().max_by_key(|&axis| graph.estimate(&nest.loops[axis].extent));
        let Some((rows, combiners)) =
            rows.filter(|_| lacks_rows && shared.len() > 1).zip(nest.free_order(strict_fp))
        else {
            graph.stages.push(stage);
            continue;
        };
        let (mut each, mut all) = (from_identities(nest, &combiners), nest.clone());
        each.loops[rows].reduces = false;
        let each = spilled(graph, each, &[vec![rows], nest.store_order()].concat());
        nest.reduction_loops()
            .filter(|&axis| axis != rows)
            .for_each(|axis| all.loops[axis] = Loop::reduction(1));
        let all = join_parts(all, &each, &combiners);
        graph.stages.extend([stage.with(each), stage.with(all)]);
    }
}
