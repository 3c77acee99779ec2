//! Says why each intermediate result that a plan stores whole was not fused away.

use super::graph::{band::Group, oversized};
use crate::nest::{Access, BufferId, Graph, Nest, Stage};
use itertools::Itertools;

/// Less than this is not worth a line.
const SMALL_BYTES: i64 = 4 << 10;

pub fn intermediates(graph: &Graph, groups: &[Group], strict_fp: bool) -> Vec<String> {
    let (oversized, stages) = (oversized::find(graph), groups.iter().flat_map(|group| &group.stages));
    let readers = stages
        .clone()
        .flat_map(|stage| stage.reads().unique().map(move |buffer| (buffer, &stage.nest)))
        .into_group_map();
    let written = groups.iter().flat_map(|group| {
        let all = group.stages.iter().flat_map(|stage| stage.writes().map(move |buffer| (buffer, stage)));
        all.filter(|(buffer, _)| graph.is_temporary(*buffer) && !group.private.contains(buffer))
    });
    let describe = |(id, writer): (BufferId, &Stage)| {
        let (buffer, readers) = (&graph.buffers[id], readers.get(&id)?);
        let cause = match buffer.is_constant {
            true => "it is the same in every call",
            false => cause(id, readers, oversized[id], strict_fp),
        };
        let ty = buffer.shape.iter().map(ToString::to_string).chain([buffer.element.to_string()]).join("x");
        let is_small = buffer.bytes().constant().is_some_and(|bytes| bytes < SMALL_BYTES) && !oversized[id];
        (!is_small)
            .then(|| format!("{ty} from {}\n  because {cause}", writer.origins[writer.origins.len() - 1]))
    };
    written.unique_by(|pair| pair.0).filter_map(describe).collect()
}

fn cause(buffer: BufferId, readers: &[&Nest], is_oversized: bool, strict_fp: bool) -> &'static str {
    let reads =
        || readers.iter().flat_map(|&nest| nest.body.loads_from(buffer).map(move |load| (nest, load.1)));
    let is_reduced_whole =
        |(nest, access): (&Nest, &Access)| !nest.parallel_loops().any(|axis| access.loops().contains(axis));
    let updaters = || readers.iter().filter(|nest| nest.stores.iter().any(|it| it.access.buffer == buffer));
    if updaters().any(|nest| nest.scatters()) {
        "a scatter gathers its terms there"
    } else if updaters().any(|nest| !nest.reductions.is_empty()) {
        "bands add their terms there"
    } else if reads().any(|(_, access)| access.is_indirect()) {
        "it is read at subscripts that are computed, so any element may be next"
    } else if !is_oversized {
        "it is no larger than the operands, and computing it in parts would not be faster"
    } else if reads().any(|read| is_reduced_whole(read) && read.0.free_order(strict_fp).is_none()) {
        "all of it is reduced, in an order that must not change"
    } else if reads().any(|(_, access)| access.mixes_loops()) {
        "it is read through windows, which would compute its parts again"
    } else {
        "its readers do not go through it row by row together, or too many ops lie between them"
    }
}
