//! Lets a reduction stream through a large matrix a few rows at a time, as a vector times a matrix of `f16` should.
//!
//! Between two such blocks of rows, the accumulators wait in the outputs. Where those are of a narrower type, the
//! reduction gets a temporary, and a second stage finishes the results.

use super::partial::{results, spilled};
use crate::{
    nest::{Access, Graph, Loop, Nest, Node},
    target::Target,
};
use itertools::Itertools;

/// With more uses of each element, the matrix is packed, and the pack is what streams.
const MOST_USES: i64 = 16;
/// With fewer terms, the second stage would count.
const FEWEST_TERMS: i64 = 64;

pub fn finish_apart(graph: &mut Graph, target: &Target) {
    for stage in std::mem::take(&mut graph.stages) {
        if !(narrows(&stage.nest) && streams(graph, &stage.nest, target)) {
            graph.stages.push(stage);
            continue;
        }
        let mut finish = stage.nest.clone();
        let sums = spilled(graph, finish.clone(), &finish.store_order());
        for (index, (result, next)) in results(&sums).into_iter().zip(sums.next_values()).enumerate() {
            finish.replace_result(index, |body| body.add(Node::Load(result.clone()), sums.body.ty(next)));
        }
        finish.reductions.clear();
        finish.loops.iter_mut().filter(|each| each.reduces).for_each(|each| *each = Loop::parallel(1));
        graph.stages.extend([stage.with(sums), stage.with(finish.pruned())]);
    }
}

fn narrows(nest: &Nest) -> bool {
    let bytes = |id| nest.body.ty(id).bytes();
    nest.next_values().zip(&nest.stores).any(|(next, store)| bytes(next) > bytes(store.value))
}

/// Whether the one reduction loop goes across the rows of a large operand. A constant is packed in any case.
fn streams(graph: &Graph, nest: &Nest, target: &Target) -> bool {
    let Ok(rows) = nest.reduction_loops().exactly_one() else { return false };
    let is_streamed = |access: &Access| {
        let buffer = &graph.buffers[access.buffer];
        let address = buffer.address(access.indices());
        let is_contiguous = |axis| address.step(axis) == Some((buffer.element.bytes() as i64).into());
        !buffer.is_constant
            && graph.estimate(&buffer.bytes()) > target.l2_bytes
            && graph.estimate(&nest.iterations()) / MOST_USES <= graph.estimate(&buffer.elements())
            && address.varies(rows)
            && nest.parallel_loops().any(is_contiguous)
    };
    graph.estimate(&nest.loops[rows].extent) >= FEWEST_TERMS
        && !nest.is_indirect()
        && nest.body.loads().any(|load| is_streamed(load.1))
}
