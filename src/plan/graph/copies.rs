//! Lets a temporary lie where a copy would put it: inside its padded form, or inside a concatenation. Inlining does
//! that only for a temporary that nothing else reads.

use super::oversized;
use crate::nest::{Access, BufferId, Graph, Poly, Stage};
use itertools::Itertools;

pub fn remove(graph: &mut Graph) {
    let (mut users, oversized) = (graph.users(), oversized::find(graph));
    let is_scattered = graph.stages_by_buffer(|stage| stage.writes().filter(|_| stage.nest.scatters()));
    for index in 0..graph.stages.len() {
        let Some((source, target)) = copy(graph, &graph.stages[index]) else { continue };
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
    graph.stages.retain(|stage| !stage.nest.stores.is_empty());
}

/// What the stage loads and stores, if it moves all of a temporary into rows of another buffer.
fn copy(graph: &Graph, stage: &Stage) -> Option<(Access, Access)> {
    let nest = &stage.nest;
    let [store] = &nest.stores[..] else { return None };
    let (source, target) = (nest.body.loaded(store.value)?, &store.access);
    let moving = |access: &Access| {
        let loops = access.indices().iter().flat_map(|index| index.loops().iter());
        loops.filter(|&axis| nest.loops[axis].extent != 1.into()).collect_vec()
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
