//! Merges a stage into the stage that reads it, by substitution. This one rewrite folds fills, casts,
//! transposes and element-wise producers into a nest, and gives a reduction its epilogue.

use super::{borders, oversized};
use crate::nest::{Access, BufferId, Graph, LoopSet, Nest, Node, NodeId, Opcode, Poly, Reduction, Stage};
use itertools::Itertools;
use std::collections::BTreeSet;

/// Bounds the registers that a merged body wants, and the time to build a long chain.
const MAX_NODES: usize = 96;
/// So many ops cost about as much as storing their result and loading it again.
const CHEAP_OPS: usize = 12;
const FEW_REPEATS: i64 = 4;

pub fn inline_producers(graph: &mut Graph) {
    drop_unread(graph);
    let (writers, oversized) = (graph.stages_by_buffer(Stage::writes), oversized::find(graph));
    let mut readers: Vec<_> =
        graph.stages_by_buffer(Stage::reads).into_iter().map(BTreeSet::from_iter).collect();
    for consumer in 0..graph.stages.len() {
        for buffer in graph.stages[consumer].reads().unique().collect_vec() {
            let [producer] = writers[buffer][..] else { continue };
            let (source, target) = (&graph.stages[producer], &graph.stages[consumer]);
            let is_gathered = target.nest.body.loads_from(buffer).any(|load| load.1.is_indirect());
            if !graph.is_temporary(buffer) || !graph.covers(&source.nest, buffer) || is_gathered {
                continue;
            }
            let is_kept = graph.is_constant(source) && !graph.is_constant(target);
            let sole_reader = readers[buffer].len() == 1 && !is_kept;
            let (producing, consuming) = (&source.nest, &target.nest);
            let pays = is_as_cheap_as_a_load(producing)
                || !is_kept && borders::adds_thin_border(graph, producing)
                || (sole_reader || only_offsets(producing) && !is_kept)
                    && fits_once(graph, producing, consuming, buffer)
                || oversized[buffer] && repeats_little(producing, consuming, buffer, sole_reader);
            if !pays {
                continue;
            }
            let merged = merge(&source.nest, &target.nest, buffer);
            if has_new_intricate_index(&merged, &target.nest) {
                continue;
            }
            readers[buffer].remove(&consumer);
            for input in source.reads() {
                readers[input].insert(consumer);
                if sole_reader {
                    readers[input].remove(&producer);
                }
            }
            let mut stage = target.with(merged);
            stage.add_origins(source.origins.clone());
            graph.stages[consumer] = stage;
        }
    }
    drop_unread(graph);
}

fn has_new_intricate_index(merged: &Nest, consumer: &Nest) -> bool {
    merged.indices().any(|index| index.is_intricate() && !consumer.indices().contains(index))
}

/// Removes stores that nothing reads, and stages that have nothing to store.
pub(super) fn drop_unread(graph: &mut Graph) {
    let mut read = (0..graph.buffers.len()).map(|buffer| !graph.is_temporary(buffer)).collect_vec();
    for stage in graph.stages.iter_mut().rev() {
        // What a scatter stores, it may also read.
        let keeps_all = stage.nest.scatters() && stage.writes().any(|buffer| read[buffer]);
        stage.nest.stores.retain(|store| keeps_all || read[store.access.buffer]);
        if !stage.nest.stores.is_empty() {
            stage.nest = stage.nest.without_dead_reductions();
            stage.reads().for_each(|buffer| read[buffer] = true);
        }
    }
    graph.drop_stages_without_stores();
}

/// Whether the nest costs no more to repeat than its result costs to load.
pub(super) fn is_as_cheap_as_a_load(nest: &Nest) -> bool {
    let moves = |op: Opcode| op.is_cast() || op == Opcode::Complex;
    nest.reductions.is_empty()
        && nest.body.ids().len() <= 3
        && nest.body.ops().all(moves)
        && !nest.is_indirect()
}

/// Whether the nest adds a row's or a column's constant to one operand, as centring does.
fn only_offsets(nest: &Nest) -> bool {
    let whole = nest.stores[0].access.loops();
    nest.reductions.is_empty()
        && matches!(
            nest.body.ops().collect_vec()[..],
            [Opcode::AddF | Opcode::SubF | Opcode::AddI | Opcode::SubI]
        )
        && nest.body.loads().filter(|load| load.1.loops() == whole).count() <= 1
}

/// Whether the consumer can take the producer in, and would compute no element twice.
fn fits_once(graph: &Graph, producer: &Nest, consumer: &Nest, buffer: BufferId) -> bool {
    let Ok((load, access)) = consumer.body.loads_from(buffer).exactly_one() else {
        return false;
    };
    let in_step = consumer.in_step()[load];
    let runs = |axis: &usize| in_step || !consumer.loops[*axis].reduces;
    let around = (0..consumer.loops.len()).filter(runs).filter(|&axis| !consumer.is_unit(axis));
    let loops = around.clone().collect::<LoopSet>();
    let evaluations: Poly = around.map(|axis| &consumer.loops[axis].extent).product();
    (producer.reductions.is_empty() || consumer.reductions.is_empty() && !consumer.scatters())
        && producer.body.ids().len() + consumer.body.ids().len() <= MAX_NODES
        && producer.reduction_loops().count() + consumer.loops.len() <= Nest::MAX_LOOPS
        && access.loops().includes(loops)
        && graph.estimate(&evaluations) <= graph.estimate(&graph.buffers[buffer].elements())
}

/// Whether the consumer would compute the producer's elements only a few times each, and no other reader a slow one again.
/// Steps of a short loop that differ in nothing else end in one tile, which computes what they share once.
fn repeats_little(producer: &Nest, consumer: &Nest, buffer: BufferId, is_sole_reader: bool) -> bool {
    let reads = consumer.body.loads_from(buffer).collect_vec();
    let in_step = consumer.in_step();
    let repeats = |&(load, access): &(NodeId, &Access)| {
        let around = (0..consumer.loops.len()).filter(|&axis| in_step[load] || !consumer.loops[axis].reduces);
        let ignored = around.filter(|&axis| !access.loops().contains(axis));
        ignored
            .map(|axis| &consumer.loops[axis].extent)
            .product::<Poly>()
            .constant()
            .filter(|_| !access.mixes_loops())
    };
    let is_slow = producer.body.ops().any(Opcode::is_slow) || gathers_elements(producer);
    producer.reductions.is_empty()
        && (is_sole_reader || !is_slow && producer.body.ops().count() <= CHEAP_OPS)
        && reads.iter().all(|read| repeats(read).is_some_and(|repeats| repeats <= FEW_REPEATS))
        && reads.len() * producer.body.ids().len() + consumer.body.ids().len() <= MAX_NODES
}

/// A gather of whole rows costs no more than a load of the rows that it has stored.
fn gathers_elements(nest: &Nest) -> bool {
    nest.body.loads().any(|(_, access)| access.is_indirect() && access.loop_along_rows().is_none())
}

pub(super) fn merge(producer: &Nest, consumer: &Nest, buffer: BufferId) -> Nest {
    let mut positions = vec![Poly::default(); producer.loops.len()];
    let mut loops = consumer.loops.clone();
    for axis in producer.reduction_loops() {
        positions[axis] = Poly::of_loop(loops.len());
        loops.push(producer.loops[axis].clone());
    }
    let mut roots = vec![producer.stores[0].value];
    roots.extend(producer.reductions.iter().flat_map(|reduction| [reduction.init, reduction.next]));

    let mut reductions = Vec::new();
    let mut substitute = |body: &mut _, access: &Access| -> NodeId {
        for (written, read) in producer.stores[0].access.indices().iter().zip(access.indices()) {
            written.as_loop().into_iter().for_each(|axis| positions[axis] = read.clone());
        }
        let copies = producer.body.copy_into(body, &roots, &mut |body, node, ty| {
            body.add(node.map_indices(|index| index.at(&positions)), ty)
        });
        reductions.extend(copies[1..].iter().tuples().map(|(&init, &next)| Reduction { init, next }));
        copies[0]
    };
    let mut merged = consumer.copy(&mut |body, node, ty| match &node {
        Node::Load(access) if access.buffer == buffer => substitute(body, access),
        _ => body.add(node, ty),
    });
    merged.reductions.extend(reductions);
    Nest { loops, ..merged }.pruned()
}
