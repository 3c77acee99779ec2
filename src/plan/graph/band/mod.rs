//! Fusion across reductions: cuts a stage's outer loops into bands, and computes for each band just the
//! part of its producers that it reads, so that the temporaries between them stay in cache.

mod draft;
mod saving;

pub use draft::Group;

use crate::{
    nest::{Access, BufferId, Graph, Nest, Poly, Stage},
    target::Target,
};
use draft::{Draft, Reach};
use itertools::Itertools;
use std::collections::BTreeMap;

/// Keeps the search linear in the number of stages.
const MAX_MEMBERS: usize = 16;
const MAX_DEPTH: usize = 4;

struct Search<'a> {
    graph: &'a Graph,
    target: &'a Target,
    readers: Vec<Vec<usize>>,
    writers: Vec<Vec<usize>>,
}

pub fn group_stages(graph: &mut Graph, target: &Target) -> Vec<Group> {
    let (readers, writers) = (graph.stages_by_buffer(Stage::reads), graph.stages_by_buffer(Stage::writes));
    let search = Search { graph, target, readers, writers };
    let mut taken = vec![false; graph.stages.len()];
    let mut chosen = Vec::new();
    for root in (0..graph.stages.len()).rev() {
        if !taken[root] {
            let best = search.best(root);
            best.iter().flat_map(|(draft, _)| draft.stages.keys()).for_each(|&stage| taken[stage] = true);
            chosen.push((root, best));
        }
    }
    let group = |(root, best): (usize, Option<(Draft, i64)>)| match best {
        Some((draft, size)) => draft.commit(graph, size),
        None => Group::single(graph.stages[root].clone()),
    };
    chosen.into_iter().rev().map(group).collect()
}

impl Search<'_> {
    /// The group that ends in `root` and saves most, with the size of its innermost band.
    fn best(&self, root: usize) -> Option<(Draft, i64)> {
        let Stage { nest, guard: None, .. } = &self.graph.stages[root] else { return None };
        let outer =
            nest.stores[0].access.indices().iter().filter_map(|index| (index - index.offset()).as_loop());
        let outer =
            outer.unique().filter(|&axis| nest.loops[axis].extent != 1.into()).take(MAX_DEPTH).collect_vec();
        let (mut best, mut most) = (None, 0.0);
        for depth in 1..=outer.len() {
            let reaches =
                outer[..depth].iter().map(|&axis| Reach { axis, scale: 1, low: 0, halo: 0 }).collect();
            let extents = outer[..depth].iter().map(|&axis| nest.loops[axis].extent.clone()).collect();
            let mut draft = Draft { extents, stages: [(root, reaches)].into(), buffers: BTreeMap::new() };
            while self.grow(&mut draft) {
                let (size, saving) = saving::best_size(self.graph, &draft, self.target);
                if saving > most {
                    (best, most) = (Some((draft.clone(), size)), saving);
                }
            }
        }
        best
    }

    /// Adds the writers of one more temporary, if there is one that only the group reads.
    fn grow(&self, draft: &mut Draft) -> bool {
        let inputs = draft.stages.keys().flat_map(|&stage| self.graph.stages[stage].reads());
        let mut inputs = inputs.filter(|input| !draft.buffers.contains_key(input)).sorted().rev().dedup();
        let Some((buffer, reaches, writers)) = inputs.find_map(|buffer| {
            let reaches = self.needed_part(draft, buffer)?;
            let writers =
                self.writers[buffer].iter().map(|&stage| Some((stage, self.producing(stage, &reaches)?)));
            let writers = writers.collect::<Option<Vec<_>>>()?;
            (draft.stages.len() + writers.len() <= MAX_MEMBERS).then_some((buffer, reaches, writers))
        }) else {
            return false;
        };
        draft.buffers.insert(buffer, reaches);
        draft.stages.extend(writers);
        true
    }

    fn needed_part(&self, draft: &Draft, buffer: BufferId) -> Option<Vec<Reach>> {
        let mut needed: Option<Vec<Reach>> = None;
        for reader in self.readers[buffer]
            .iter()
            .filter(|_| self.graph.is_temporary(buffer) && !self.graph.buffers[buffer].is_constant)
        {
            let (nest, bands) = (&self.graph.stages[*reader].nest, draft.stages.get(reader)?);
            for (_, access) in nest.body.loads().filter(|load| load.1.buffer == buffer) {
                let reaches: Vec<_> =
                    bands.iter().map(|&band| reach(nest, access, band)).collect::<Option<_>>()?;
                needed = Some(match needed {
                    Some(others) => {
                        others.into_iter().zip(reaches).map(|(a, b)| a.union(b)).collect::<Option<_>>()?
                    }
                    None => reaches,
                });
            }
        }
        needed.filter(|reaches| reaches.iter().map(|reach| reach.axis).all_unique())
    }

    /// The part of a stage's loops that writes this part of its buffer.
    fn producing(&self, stage: usize, part: &[Reach]) -> Option<Vec<Reach>> {
        let Stage { nest, guard: None, .. } = &self.graph.stages[stage] else { return None };
        let [store] = &nest.stores[..] else { return None };
        let of_loop = |reach: &Reach| {
            let index = &store.access.indices()[reach.axis];
            Some(Reach {
                axis: (index - index.offset()).as_loop()?,
                low: reach.low - index.offset(),
                ..*reach
            })
        };
        part.iter().map(of_loop).collect()
    }
}

/// The part of a buffer that an access reads while the nest runs over `band`.
fn reach(nest: &Nest, access: &Access, band: Reach) -> Option<Reach> {
    let moving = access.indices().iter().enumerate().filter(|(_, index)| index.varies(band.axis));
    let (axis, index) = moving.exactly_one().ok()?;
    let step = index.step(band.axis)?.constant().filter(|&step| step > 0)?;
    let (low, high) = (index - Poly::of_loop(band.axis) * step).bounds(&nest.extents())?;
    let halo = band.halo * step + high - low;
    (low <= high).then_some(Reach { axis, scale: band.scale * step, low: band.low * step + low, halo })
}
