//! Lets a temporary lie where a copy would put it: inside its padded form, inside a concatenation, or in the output
//! of a scatter. Inlining does that only for a temporary that nothing else reads.

use super::oversized;
use crate::nest::{Access, BufferId, Graph, Nest, Poly, Stage};
use itertools::Itertools;

pub fn remove(graph: &mut Graph) {
    let (mut users, oversized) = (graph.users(), oversized::find(graph));
    let is_scattered = graph.stages_by_buffer(|stage| stage.writes().filter(|_| stage.nest.scatters()));
    for index in 0..graph.stages.len() {
        let Some((source, target)) = copy_into_rows(graph, &graph.stages[index]) else { continue };
        let (from, to) = (source.buffer, target.buffer);
        let is_gathered = users[from].iter().any(|&user| {
            graph.stages[user]
                .nest
                .accesses()
                .any(|(_, access)| access.buffer == from && access.is_indirect())
        });
        let stays_apart = |buffer: BufferId| oversized[buffer] || !is_scattered[buffer].is_empty();
        if is_gathered || from == to || stays_apart(from) || stays_apart(to) {
            continue;
        }
        let loops = graph.stages[index].nest.loops.len();
        let axes = source.indices().iter().map(Poly::as_loop).collect_vec();
        graph.stages[index].nest = Default::default();
        let moved = std::mem::take(&mut users[from]);
        graph.map_accesses_to(from, &moved, |_, access| {
            let mut positions = vec![Poly::default(); loops];
            for (axis, index) in
                axes.iter().zip(access.indices()).filter_map(|(axis, it)| Some(((*axis)?, it)))
            {
                positions[axis] = index.clone();
            }
            target.map(|index| index.at(&positions))
        });
        users[to].extend(moved);
    }
    graph.drop_stages_without_stores();
}

/// What the stage loads and stores, if it moves all of a temporary into rows of another buffer.
fn copy_into_rows(graph: &Graph, stage: &Stage) -> Option<(Access, Access)> {
    let nest = &stage.nest;
    let (source, target) = nest.as_copy()?;
    let moving = |access: &Access| {
        let loops = access.indices().iter().flat_map(|index| index.loops().iter());
        loops.filter(|&axis| !nest.is_unit(axis)).collect_vec()
    };
    let is_movable = |buffer: BufferId| graph.is_temporary(buffer) && !graph.buffers[buffer].is_constant;
    let fits = is_movable(source.buffer)
        && is_movable(target.buffer)
        && stage.guard.is_none()
        && graph.spans(nest, source)
        && moving(source).iter().all_unique()
        && moving(source) == moving(target)
        && target
            .indices()
            .iter()
            .all(|index| (index - index.offset()).as_loop().is_some() || index.loops().is_empty());
    fits.then(|| (source.clone(), target.clone()))
}

/// A scatter starts from a copy of a tensor. A temporary that is of no further use can lie there from the start.
pub fn remove_before_scatters(graph: &mut Graph) {
    let mut users = graph.users();
    for index in (0..graph.stages.len()).rev() {
        let Some((from, to)) = whole_copy(graph, &graph.stages[index].nest) else { continue };
        let is_updated = users[to].get(1).is_some_and(|&next| graph.stages[next].nest.scatters());
        if users[from].last() == Some(&index) && users[to][0] == index && is_updated {
            graph.stages[index].nest = Nest::default();
            users[from].pop();
            let earlier = std::mem::take(&mut users[from]);
            graph.map_accesses_to(from, &earlier, |_, access| access.in_buffer(to));
            users[to].splice(..1, earlier);
        }
    }
    graph.drop_stages_without_stores();
}

/// The temporary that the nest copies whole, and the buffer of the same shape that it copies to.
fn whole_copy(graph: &Graph, nest: &Nest) -> Option<(BufferId, BufferId)> {
    let (source, target) =
        nest.as_copy().filter(|(source, target)| source.in_buffer(target.buffer) == **target)?;
    let [from, to] = [source, target].map(|access| &graph.buffers[access.buffer]);
    let fits =
        graph.is_temporary(source.buffer) && from.shape == to.shape && !from.is_constant && !to.is_constant;
    (fits && graph.covers(nest, target.buffer)).then_some((source.buffer, target.buffer))
}
