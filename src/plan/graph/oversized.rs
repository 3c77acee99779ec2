//! Temporaries that are far larger than what they come from, such as the distances between all pairs of points.
//!
//! None should reach memory: a producer without reductions is merged into its readers, and any other is computed for
//! one band of a reader's rows at a time. Rewrites change which temporaries there are, so each asks anew.

use crate::nest::{Buffer, BufferId, Graph, Stage};
use itertools::Itertools;
use std::collections::{BTreeSet, HashMap};

/// A temporary has *grown* if it is larger than this, and so many times as large as its sources.
const LARGE_BYTES: f64 = (4 << 20) as f64;
const GROWTH: f64 = 4.0;

/// For each buffer, whether it is one. Dynamic sizes are taken at their typical values.
pub fn find(graph: &Graph) -> Vec<bool> {
    let bytes = graph.buffers.iter().map(|buffer| typical_bytes(graph, buffer)).collect_vec();
    let operands = || (0..graph.buffers.len()).filter(|&id| !graph.is_temporary(id));
    let operand_bytes: f64 = operands().map(|id| bytes[id]).sum();
    let operand_powers = operands().map(|id| powers(&graph.buffers[id])).collect_vec();
    let (has_grown, is_priced_in) = (grown(graph, &bytes), priced_in(graph, &bytes));
    let is_oversized = |(id, buffer): (BufferId, &Buffer)| {
        let is_large = bytes[id] > operand_bytes || has_grown[id];
        // With dynamic sizes no weights outweigh a network's wide layers, which bands would compute again for each reader.
        let keeps_pace = || buffer.bytes().constant().is_none() && bytes[id] <= GROWTH * operand_bytes;
        graph.is_temporary(id)
            && !buffer.is_constant
            && !is_priced_in[id]
            && (grows_faster(buffer, &operand_powers) || is_large && !keeps_pace())
    };
    graph.buffers.iter().enumerate().map(is_oversized).collect()
}

fn typical_bytes(graph: &Graph, buffer: &Buffer) -> f64 {
    let sizes = buffer.shape.iter().map(|size| graph.estimate(size) as f64);
    sizes.product::<f64>() * buffer.element.bytes() as f64
}

/// For each parameter, how many of a buffer's dimensions grow with it.
type Powers = HashMap<usize, usize>;

fn powers(buffer: &Buffer) -> Powers {
    buffer.shape.iter().flat_map(|size| size.params().into_iter().unique()).counts()
}

/// Whether it has a product of dynamic sizes that no operand has.
fn grows_faster(buffer: &Buffer, operands: &[Powers]) -> bool {
    let own = powers(buffer);
    let has_them = |operand: &Powers| own.iter().all(|(param, power)| operand.get(param) >= Some(power));
    own.values().sum::<usize>() > 1 && !operands.iter().any(has_them)
}

/// For each buffer, whether a rewrite has added it that pays even if it is stored, as Winograd's form does. Where
/// several stages share one, bands would repeat work.
fn priced_in(graph: &Graph, bytes: &[f64]) -> Vec<bool> {
    let added_by = graph.stages_by_buffer(|stage| stage.writes().filter(|_| stage.part.is_some()));
    let users = graph.users();
    let is_priced_in =
        |id: BufferId| !added_by[id].is_empty() && (users[id].len() > 2 || bytes[id] < 2.0 * LARGE_BYTES);
    (0..bytes.len()).map(is_priced_in).collect()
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
