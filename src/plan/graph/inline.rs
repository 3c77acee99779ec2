//! Merges a stage into the stage that reads it, by substitution. This one rewrite folds fills, casts,
//! transposes and element-wise producers into a nest, and gives a reduction its epilogue.

use crate::nest::{Access, BufferId, Graph, LoopSet, Nest, Node, NodeId, Opcode, Poly, Reduction, Stage};
use itertools::Itertools;
use std::collections::BTreeSet;

/// Bounds the registers that a merged body wants, and the time to build a long chain.
const MAX_NODES: usize = 96;

pub fn inline_producers(graph: &mut Graph) {
    drop_unread(graph);
    let writers = graph.stages_by_buffer(Stage::writes);
    let mut readers: Vec<_> =
        graph.stages_by_buffer(Stage::reads).into_iter().map(BTreeSet::from_iter).collect();
    for consumer in 0..graph.stages.len() {
        for buffer in graph.stages[consumer].reads().unique().collect_vec() {
            let [producer] = writers[buffer][..] else { continue };
            let (source, target) = (&graph.stages[producer], &graph.stages[consumer]);
            if !graph.is_temporary(buffer) || !covers(graph, &source.nest, buffer) {
                continue;
            }
            let is_kept = graph.is_constant(source) && !graph.is_constant(target);
            let sole_reader = readers[buffer].len() == 1 && !is_kept;
            if !(only_moves(&source.nest)
                || (sole_reader || only_offsets(&source.nest) && !is_kept)
                    && fits_once(graph, &source.nest, &target.nest, buffer))
            {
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
            let origins = source.origins.iter().chain(&target.origins).unique().cloned().collect();
            graph.stages[consumer] = Stage { origins, ..target.with(merged) };
        }
    }
    drop_unread(graph);
}

fn has_new_intricate_index(merged: &Nest, consumer: &Nest) -> bool {
    merged.indices().any(|index| index.is_intricate() && !consumer.indices().contains(index))
}

/// Removes stores that nothing reads, and stages that have nothing to store.
fn drop_unread(graph: &mut Graph) {
    let mut read = (0..graph.buffers.len()).map(|buffer| !graph.is_temporary(buffer)).collect_vec();
    for stage in graph.stages.iter_mut().rev() {
        stage.nest.stores.retain(|store| read[store.access.buffer]);
        if !stage.nest.stores.is_empty() {
            stage.nest = stage.nest.pruned();
            stage.reads().for_each(|buffer| read[buffer] = true);
        }
    }
    graph.stages.retain(|stage| !stage.nest.stores.is_empty());
}

/// Whether the nest's only store writes each element of the buffer, with one loop for each dimension.
pub(super) fn covers(graph: &Graph, nest: &Nest, buffer: BufferId) -> bool {
    let [store] = &nest.stores[..] else { return false };
    let spans =
        |(index, size): (&Poly, &Poly)| index.as_loop().is_some_and(|axis| nest.loops[axis].extent == *size);
    store.access.indices().iter().zip(&graph.buffers[buffer].shape).all(spans)
}

/// Whether the nest costs no more to repeat than its result costs to load.
fn only_moves(nest: &Nest) -> bool {
    nest.reductions.is_empty() && nest.body.ids().len() <= 3 && nest.body.ops().all(|op| op.is_cast())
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
    let Ok((load, access)) = consumer.body.loads().filter(|load| load.1.buffer == buffer).exactly_one()
    else {
        return false;
    };
    let in_step = consumer.body.needed_by(consumer.next_values())[load];
    let runs = |axis: &usize| in_step || !consumer.loops[*axis].reduces;
    let around =
        (0..consumer.loops.len()).filter(runs).filter(|&axis| consumer.loops[axis].extent != 1.into());
    let loops = around.clone().collect::<LoopSet>();
    let evaluations: Poly = around.map(|axis| &consumer.loops[axis].extent).product();
    (producer.reductions.is_empty() || consumer.reductions.is_empty())
        && producer.body.ids().len() + consumer.body.ids().len() <= MAX_NODES
        && producer.reduction_loops().count() + consumer.loops.len() <= Nest::MAX_LOOPS
        && access.loops().includes(loops)
        && graph.estimate(&evaluations) <= graph.estimate(&graph.buffers[buffer].elements())
}

fn merge(producer: &Nest, consumer: &Nest, buffer: BufferId) -> Nest {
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
            positions[written.as_loop().expect("the producer covers its buffer")] = read.clone();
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
