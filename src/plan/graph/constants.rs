//! Finds the stages that read only constants. They run once, and their results are kept for later calls.

use crate::nest::{BufferId, Graph, Node, Stage};

/// A result of this size is kept even if it comes from single numbers, as with one variance for all channels.
const SMALL_BYTES: i64 = 16 << 10;
/// A larger one may be so many times as large as what it is computed from.
const MOST_GROWTH: i64 = 8;

/// Marks their results as constant. A fill or a copy is cheaper to fold into its readers.
pub fn propagate(graph: &mut Graph) {
    let writers = graph.stages_by_buffer(Stage::writes);
    for stage in &graph.stages {
        if is_same_in_every_call(graph, stage, &writers) && is_worth_keeping(graph, stage) {
            stage.writes().for_each(|buffer| graph.buffers[buffer].is_constant = true);
        }
    }
}

/// Not if it can fail, since every call has to report that.
fn is_same_in_every_call(graph: &Graph, stage: &Stage, writers: &[Vec<usize>]) -> bool {
    let is_its_own = |buffer: BufferId| {
        graph.is_temporary(buffer)
            && graph.buffers[buffer].bytes().constant().is_some()
            && writers[buffer].len() == 1
    };
    stage.reads().all(|buffer| graph.buffers[buffer].is_constant)
        && stage.writes().all(is_its_own)
        && stage.nest.polys().all(|poly| poly.params().is_empty())
        && !stage.nest.body.can_fail()
}

/// A broadcast would keep far more than the program holds.
fn is_worth_keeping(graph: &Graph, stage: &Stage) -> bool {
    let bytes = |buffer: BufferId| graph.estimate(&graph.buffers[buffer].bytes());
    let read = stage.reads().map(bytes).fold(0, i64::saturating_add);
    let written = stage.writes().map(bytes).fold(0, i64::saturating_add);
    // What counts along a loop is left for its readers, in whose subscripts it may become an index.
    let counts = stage.nest.body.ids().any(|id| matches!(stage.nest.body.node(id), Node::Index(_)));
    written <= read.saturating_mul(MOST_GROWTH) || written <= SMALL_BYTES && !counts
}
