//! Finds the stages that read only constants. They run once, and their results are kept for later calls.

use crate::nest::{Graph, Node, Stage, Storage};

/// A result of this size is kept even if it comes from single numbers, as with one variance for all channels.
const SMALL_BYTES: i64 = 16 << 10;

/// Marks their results as constant. A fill or a copy is cheaper to fold into its readers.
pub fn propagate(graph: &mut Graph) {
    let writers = graph.stages_by_buffer(Stage::writes);
    for stage in &graph.stages {
        let is_fixed = |buffer: usize| {
            let buffer_is_static = graph.buffers[buffer].bytes().constant().is_some();
            graph.buffers[buffer].storage == Storage::Temporary
                && buffer_is_static
                && writers[buffer].len() == 1
        };
        let read = stage
            .reads()
            .map(|buffer| graph.estimate(&graph.buffers[buffer].bytes()))
            .fold(0, i64::saturating_add);
        let written = stage
            .writes()
            .map(|buffer| graph.estimate(&graph.buffers[buffer].bytes()))
            .fold(0, i64::saturating_add);
        // A fault is reported by every call, and a broadcast would keep far more than the program holds.
        let can_fail = stage.nest.body.can_fail();
        // What counts along a loop is left for its readers, in whose subscripts it may become an index.
        let counts = stage.nest.body.ids().any(|id| matches!(stage.nest.body.node(id), Node::Index(_)));
        let is_static = stage
            .nest
            .indices()
            .chain(stage.nest.loops.iter().map(|each| &each.extent))
            .all(|poly| poly.params().is_empty());
        if stage.reads().all(|buffer| graph.buffers[buffer].is_constant)
            && stage.writes().all(is_fixed)
            && is_static
            && !can_fail
            && (written <= read.saturating_mul(8) || written <= SMALL_BYTES && !counts)
        {
            stage.writes().for_each(|buffer| graph.buffers[buffer].is_constant = true);
        }
    }
}
