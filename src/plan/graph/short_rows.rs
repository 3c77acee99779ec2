//! Lets vectors run across the short rows of a reduction, as with a filter on an image of three channels.
//!
//! The last two loops of the output can be joined if every operand walks them as one. Weights that differ only from
//! channel to channel do not, until they are repeated for each column.

use super::hoist::stored_along;
use crate::{
    nest::{Access, Graph, LoopSet, Nest, Node, NodeId, Poly},
    target::Target,
};
use itertools::Itertools;

/// Rows are short if they fill no more than this share of their vectors.
const MOST_FILLED: f64 = 0.75;
/// How often each repeated weight must be used, for storing it to pay.
const MIN_REUSE: i64 = 16;

pub fn repeat_weights(graph: &mut Graph, target: &Target) {
    for mut stage in std::mem::take(&mut graph.stages) {
        let (columns, weights) = obstacles(graph, &stage.nest, target).unwrap_or_default();
        let mut repeated = Vec::new();
        for id in weights {
            let copy = repeated_along(graph, &stage.nest, id, columns);
            repeated.push((id, copy.stores[0].access.clone()));
            graph.stages.push(stage.with(copy));
        }
        if !repeated.is_empty() {
            stage.nest = stage.nest.rewrite_each(&mut |body, id, node, ty| {
                let copy = repeated.iter().find(|pair| pair.0 == id);
                body.add(copy.map_or(node, |pair| Node::Load(pair.1.clone())), ty)
            });
        }
        graph.stages.push(stage);
    }
}

/// The loop over the short rows, and the loads that keep it from being joined with them, if all can be repeated.
fn obstacles(graph: &Graph, nest: &Nest, target: &Target) -> Option<(usize, Vec<NodeId>)> {
    let moving = nest.store_order().into_iter().filter(|&axis| !nest.is_unit(axis));
    let [columns, channels] = moving.tail(2).collect_array()?;
    let length = nest.loops[channels].extent.constant().filter(|&length| length > 0)?;
    let lanes = target.vector_bytes() / nest.body.ty(nest.reductions.first()?.next).bytes() as i64;
    let filled = length as f64 / Poly::from(length).round_up(lanes).offset() as f64;
    let reads_positions = nest.body.ids().any(|id| matches!(nest.body.node(id), Node::Index(_)));
    if filled > MOST_FILLED || reads_positions || nest.is_indirect() || nest.body.can_fail() {
        return None;
    }

    let continues = |access: &Access| {
        let address = graph.buffers[access.buffer].address(access.indices());
        address.continues(columns, channels, &length.into())
    };
    let count = |loops: LoopSet| graph.estimate(&loops.iter().map(|axis| &nest.loops[axis].extent).product());
    let can_repeat = |&(id, access): &(NodeId, &Access)| {
        let loops = access.loops() | LoopSet::of(columns);
        !access.loops().contains(columns)
            && count(nest.parallel_loops().collect::<LoopSet>().without(loops)) >= MIN_REUSE
            && count(loops).saturating_mul(nest.body.ty(id).bytes() as i64) <= target.l2_bytes
    };
    let weights = nest.body.loads().filter(|load| !continues(load.1)).collect_vec();
    let pays = count(LoopSet::of(columns)) >= lanes
        && nest.stores.iter().all(|store| continues(&store.access))
        && weights.iter().all(can_repeat);
    pays.then(|| (columns, weights.into_iter().map(|load| load.0).collect()))
}

/// A nest that stores what one node loads, once for each of the columns.
fn repeated_along(graph: &mut Graph, nest: &Nest, id: NodeId, columns: usize) -> Nest {
    let varies = nest.dependences()[id] | LoopSet::of(columns);
    let axes = nest.reduction_loops().chain(nest.store_order()).filter(|&axis| varies.contains(axis));
    let mut copy = stored_along(graph, nest, &[id], &axes.collect_vec());
    // Nothing has been proven about the operands of a nest that takes no step.
    copy.loops[columns].extent = &copy.loops[columns].extent * nest.iterations().least(&1.into());
    copy
}
