//! Fusion across reductions: cuts a stage's outer loops into bands, and computes for each band just the
//! part of its producers that it reads, so that the temporaries between them stay in cache.

mod draft;
mod price;
mod rows;
mod saving;
mod sweep;

pub use draft::Group;

use super::oversized;
use crate::{
    nest::{Access, BufferId, Graph, Nest, Poly, Stage},
    plan::PlanOptions,
    target::Target,
};
use draft::{Draft, Reach, Rows};
use itertools::Itertools;
use price::Pricer;
use saving::Estimate;
use std::collections::BTreeSet;
use sweep::Sweep;

/// Keeps the search linear in the number of stages.
const MAX_MEMBERS: usize = 16;
const MAX_DEPTH: usize = 4;
/// So many of the groups with products that look best are priced by their tiles.
const SHORTLIST: usize = 3;

/// Finds the groups of a graph.
struct Grouper<'a> {
    graph: &'a Graph,
    target: &'a Target,
    readers: Vec<Vec<usize>>,
    writers: Vec<Vec<usize>>,
    oversized: Vec<bool>,
    /// For each stage, the group that it has to end, if it reads an oversized temporary.
    required: Vec<Option<Draft>>,
    sweeps: &'a [Sweep],
}

pub fn group_stages(graph: &mut Graph, options: &PlanOptions) -> Vec<Group> {
    let sweeps = sweep::arrange(graph, options);
    let grouper = Grouper::new(graph, &options.target, &sweeps);
    let (chosen, oversized) = (grouper.choose(&mut Pricer::new(graph, options)), grouper.oversized);
    for index in chosen.iter().flat_map(|(draft, _)| draft.stages.keys()).duplicates() {
        let stage = &mut graph.stages[*index];
        stage.is_repeated = stage.nest.stores.iter().any(|store| oversized[store.access.buffer]);
    }
    let groups = |(draft, rows): (Draft, Option<Rows>)| match rows {
        Some(rows) => {
            let sweep = sweeps.iter().find(|sweep| draft.stages.contains_key(&sweep.members[0]));
            let mut groups = draft.commit(graph, &rows);
            sweep.into_iter().for_each(|sweep| sweep.accumulate(&mut groups));
            groups
        }
        None => draft.stages.keys().map(|&only| Group::single(graph.stages[only].clone())).collect(),
    };
    chosen.into_iter().rev().flat_map(groups).collect()
}

impl<'a> Grouper<'a> {
    fn new(graph: &'a Graph, target: &'a Target, sweeps: &'a [Sweep]) -> Self {
        let (readers, writers) =
            (graph.stages_by_buffer(Stage::reads), graph.stages_by_buffer(Stage::writes));
        let mut oversized = oversized::find(graph);
        sweeps.iter().flat_map(|sweep| &sweep.subtotals).for_each(|subtotal| oversized[subtotal.0] = false);
        let mut grouper = Self { graph, target, readers, writers, oversized, required: Vec::new(), sweeps };
        grouper.required = (0..graph.stages.len()).map(|root| grouper.without_oversized(root)).collect();
        grouper
    }

    fn swept(&self) -> impl Iterator<Item = usize> {
        self.sweeps.iter().flat_map(|sweep| sweep.members.iter().copied())
    }

    /// The groups, from the last to run, each with its bands if it has any. A stage may be in several. It runs by
    /// itself only if something needs all of its result.
    fn choose(&self, pricer: &mut Pricer) -> Vec<(Draft, Option<Rows>)> {
        let graph = self.graph;
        let mut is_needed = (0..graph.buffers.len()).map(|buffer| !graph.is_temporary(buffer)).collect_vec();
        let (mut chosen, mut siblings) = (Vec::new(), BTreeSet::from_iter(self.swept()));
        for root in (0..graph.stages.len()).rev() {
            if let Some(Sweep { draft, rows, .. }) = self.sweeps.iter().find(|sweep| sweep.members[0] == root)
            {
                draft.inputs(graph).for_each(|buffer| is_needed[buffer] = true);
                chosen.push((draft.clone(), Some(rows.clone())));
            }
            if siblings.contains(&root) || !graph.stages[root].writes().any(|buffer| is_needed[buffer]) {
                continue;
            }
            let required = self.required[root].clone().map(|mut draft| {
                siblings.extend(self.add_siblings(&mut draft, root, &is_needed, &siblings));
                let rows = self.rows(&draft);
                (draft, rows)
            });
            let (draft, rows) = required.or_else(|| self.best(root, pricer)).unzip();
            let draft = draft.unwrap_or_else(|| Draft::of(graph, root, &[]));
            draft.inputs(graph).for_each(|buffer| is_needed[buffer] = true);
            chosen.push((draft, rows));
        }
        chosen
    }

    /// The group that ends in `root` and saves most, with the size of its innermost band.
    fn best(&self, root: usize, pricer: &mut Pricer) -> Option<(Draft, Rows)> {
        let Stage { nest, guard: None, .. } = &self.graph.stages[root] else { return None };
        if nest.scatters() {
            return None;
        }
        let outer = nest.stores[0]
            .access
            .indices()
            .iter()
            .filter_map(|index| index.loops().iter().exactly_one().ok());
        let outer = outer.unique().filter(|&axis| !nest.is_unit(axis)).take(MAX_DEPTH).collect_vec();
        let mut promising = Vec::new();
        for depth in 1..=outer.len() {
            let mut draft = Draft::of(self.graph, root, &outer[..depth]);
            while self.grow(&mut draft) {
                let estimate = saving::best_size(self.graph, &draft, self.target);
                promising.extend((estimate.saving > 0.0).then(|| (draft.clone(), estimate)));
            }
        }
        promising.sort_by(|a, b| b.1.saving.total_cmp(&a.1.saving));
        let mut shortlist = 0..SHORTLIST;
        let priced = promising.into_iter().filter_map(|(draft, Estimate { rows, saving, idle })| {
            let saving =
                match draft.stages.keys().any(|&stage| price::is_product(&self.graph.stages[stage].nest)) {
                    true => shortlist.next().map(|_| pricer.saving(&draft, &rows, idle))?,
                    false => saving,
                };
            (saving > 0.0).then_some((draft, rows, saving))
        });
        priced.min_by(|a, b| b.2.total_cmp(&a.2)).map(|(draft, rows, _)| (draft, rows))
    }

    /// Adds the writers of one more temporary, if there is one that only the group reads.
    fn grow(&self, draft: &mut Draft) -> bool {
        let mut inputs = draft.inputs(self.graph).sorted().rev().dedup();
        inputs.any(|buffer| {
            let is_free = self.writers[buffer].iter().all(|&writer| self.required[writer].is_none());
            is_free && self.is_only_read_by(draft, buffer) && self.absorb(draft, buffer).is_some()
        })
    }

    fn is_only_read_by(&self, draft: &Draft, buffer: BufferId) -> bool {
        self.graph.is_temporary(buffer)
            && !self.graph.buffers[buffer].is_constant
            && self.readers[buffer].iter().all(|reader| draft.stages.contains_key(reader))
    }

    /// Adds the writers of a temporary, to compute what the group reads of it. `None` if they cannot.
    fn absorb(&self, draft: &mut Draft, buffer: BufferId) -> Option<()> {
        let is_complete_when_read = self.writers[buffer].last() < self.readers[buffer].first();
        let reaches = self.needed_part(draft, buffer).filter(|_| is_complete_when_read)?;
        let writers =
            self.writers[buffer].iter().map(|&stage| Some((stage, self.producing(stage, &reaches)?)));
        let writers = writers.collect::<Option<Vec<_>>>()?;
        (draft.stages.len() + writers.len() <= MAX_MEMBERS).then(|| {
            draft.buffers.insert(buffer, reaches);
            draft.stages.extend(writers);
        })
    }

    fn needed_part(&self, draft: &Draft, buffer: BufferId) -> Option<Vec<Reach>> {
        let mut needed: Option<Vec<Reach>> = None;
        for (reader, bands) in &draft.stages {
            let nest = &self.graph.stages[*reader].nest;
            for (_, access) in nest.body.loads_from(buffer) {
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
        if nest.scatters()
            || self.swept().contains(&stage)
            || !nest.stores.iter().map(|store| store.access.buffer).all_equal()
        {
            return None;
        }
        let of_loop = |reach: &Reach| {
            let index =
                nest.stores.iter().map(|store| &store.access.indices()[reach.axis]).all_equal_value().ok()?;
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
    let (axis, index) = moving.exactly_one().ok().filter(|_| !access.is_indirect())?;
    let step = index.step(band.axis)?.constant().filter(|&step| step > 0)?;
    let (low, high) = (index - Poly::of_loop(band.axis) * step).bounds(&nest.extents())?;
    let halo = band.halo * step + high - low;
    (low <= high).then_some(Reach { axis, scale: band.scale * step, low: band.low * step + low, halo })
}
