//! The bands that keep oversized temporaries out of memory. They are used whatever they cost, and a producer is
//! computed again for each reader that goes through its result in another direction.

use super::{
    Grouper, MAX_DEPTH, MAX_MEMBERS,
    draft::{Draft, Rows},
};
use crate::nest::{Access, BufferId, Nest, Poly, Stage};
use itertools::Itertools;
use std::collections::BTreeSet;

/// The most rows of a band, and the most that pay once its temporaries are beyond the first-level cache.
const MOST_ROWS: i64 = 256;
const MOST_DISTANT_ROWS: i64 = 64;
/// So many vectors of rows fill a register tile, and hide the latency of a long body.
const VECTORS: i64 = 3;
/// Bands should be no fewer, so that threads have equal shares.
const FEWEST_BANDS: i64 = 8;
/// Beyond this, a band has fewer rows than would be fastest.
const MOST_BYTES: i64 = 32 << 20;

impl Grouper<'_> {
    /// The group that ends in `root` and holds every oversized temporary that it needs, if it needs any.
    pub(super) fn without_oversized(&self, root: usize) -> Option<Draft> {
        let stage @ Stage { nest, guard: None, .. } = &self.graph.stages[root] else { return None };
        stage.reads().find(|&buffer| self.needs_bands(buffer))?;
        // Bands that take turns keep the order of a scatter only along the outermost loop that collides.
        let keeps_order =
            |&axis: &usize| !nest.loops[axis].collides || nest.colliding_loops().next() == Some(axis);
        let loops = nest.store_order().into_iter().filter(|&axis| !nest.is_unit(axis)).filter(keeps_order);
        let usable =
            loops.filter_map(|axis| Some((axis, self.cuts_picked_rows(&self.completed(root, &[axis])?))));
        let usable = usable.min_set_by_key(|pair| pair.1).into_iter().map(|pair| pair.0);
        let axes = usable.sorted_by_key(|&axis| self.graph.estimate(&nest.loops[axis].extent)).collect_vec();
        let depths = (1..=axes.len().min(MAX_DEPTH)).rev();
        depths.into_iter().find_map(|depth| self.completed(root, &axes[axes.len() - depth..]))
    }

    /// The gathers and scatters of whole rows, each with the loop of its stage that the innermost band cuts.
    fn picked_rows<'b>(&'b self, draft: &'b Draft) -> impl Iterator<Item = (&'b Access, usize)> {
        draft.stages.iter().flat_map(|(&stage, reaches)| {
            let accesses = self.graph.stages[stage].nest.accesses().map(|pair| pair.1);
            let picking = accesses.filter(|access| access.loop_along_rows().is_some());
            picking.map(|access| (access, reaches[reaches.len() - 1].axis))
        })
    }

    fn cuts_picked_rows(&self, draft: &Draft) -> bool {
        self.picked_rows(draft).any(|(access, cut)| access.loop_along_rows() == Some(cut))
    }

    /// Adds the groups of earlier stages that would compute some of the same, as an `argmin` does beside a `min`.
    /// Returns those stages. A later group has `taken` some already.
    pub(super) fn add_siblings(
        &self,
        draft: &mut Draft,
        root: usize,
        is_needed: &[bool],
        taken: &BTreeSet<usize>,
    ) -> Vec<usize> {
        let (stages, mut added) = (&self.graph.stages, Vec::new());
        for sibling in (root.saturating_sub(MAX_MEMBERS)..root).rev().filter(|stage| !taken.contains(stage)) {
            let Some(other) = &self.required[sibling] else { continue };
            let (written, inputs) =
                (stages[sibling].writes().collect_vec(), other.inputs(self.graph).collect_vec());
            let can_wait = stages[sibling + 1..=root].iter().all(|later| {
                !later.reads().chain(later.writes()).any(|buffer| written.contains(&buffer))
                    && !later.writes().any(|buffer| inputs.contains(&buffer))
            });
            // What one computes for a band, the other must not expect whole.
            let is_apart = !inputs.iter().any(|buffer| draft.buffers.contains_key(buffer))
                && !draft.inputs(self.graph).any(|buffer| other.buffers.contains_key(&buffer));
            let is_wanted = written.iter().any(|&buffer| is_needed[buffer] && !self.needs_bands(buffer));
            if is_wanted
                && can_wait
                && is_apart
                && !draft.stages.contains_key(&sibling)
                && draft.shares_work_with(other)
            {
                draft.merge(other.clone());
                added.push(sibling);
            }
        }
        added
    }

    /// Whether it is oversized, and too large to stay in cache by itself.
    pub(super) fn needs_bands(&self, buffer: BufferId) -> bool {
        self.oversized[buffer]
            && self.graph.buffers[buffer]
                .bytes()
                .constant()
                .is_none_or(|bytes| bytes > 2 * self.target.l1_bytes)
    }

    /// The one to take in first, since all its readers are then known.
    pub(super) fn last_written(&self, buffers: impl Iterator<Item = BufferId>) -> Option<BufferId> {
        buffers.max_by_key(|&buffer| self.writers[buffer].last())
    }

    fn completed(&self, root: usize, axes: &[usize]) -> Option<Draft> {
        let (mut draft, mut seen) = (Draft::of(self.graph, root, axes), BTreeSet::new());
        while let Some(buffer) = self.last_written(draft.inputs(self.graph).filter(|it| !seen.contains(it))) {
            seen.insert(buffer);
            let shares_an_input = |&writer: &usize| {
                let mut read = self.graph.stages[writer].reads();
                read.any(|input| self.needs_bands(input) && draft.inputs(self.graph).contains(&input))
            };
            if self.needs_bands(buffer) {
                self.absorb(&mut draft, buffer)?;
            } else if self.is_only_read_by(&draft, buffer) && self.writers[buffer].iter().any(shares_an_input)
            {
                self.absorb(&mut draft, buffer);
            }
        }
        // Windows have bands of their own, which weigh what neighbours compute twice.
        let slides =
            |nest: &Nest| nest.body.loads().any(|(_, read)| !read.is_indirect() && nest.has_window(read));
        let overlaps = draft.buffers.values().flatten().any(|reach| reach.halo >= reach.scale);
        (!overlaps && !draft.stages.keys().any(|&stage| slides(&self.graph.stages[stage].nest)))
            .then_some(draft)
    }

    /// Whole vectors of rows, as many as stay in cache. Their lanes then never have to be joined, and what all
    /// rows share is broadcast from where it is.
    pub(super) fn rows(&self, draft: &Draft) -> Rows {
        let (graph, extent) = (self.graph, draft.innermost_extent());
        let row_bytes = draft.buffers.iter().map(|(&buffer, reaches)| {
            let mut shape = graph.buffers[buffer].shape.clone();
            reaches.iter().for_each(|reach| shape[reach.axis] = reach.scale.into());
            graph
                .estimate(&shape.iter().product::<Poly>())
                .saturating_mul(graph.buffers[buffer].element.bytes() as i64)
        });
        let row_bytes = row_bytes.fold(1, i64::saturating_add);
        let widest = draft
            .buffers
            .keys()
            .map(|&buffer| graph.buffers[buffer].element.bytes() as i64)
            .fold(4, i64::max);
        let (lanes, available) = (self.target.vector_bytes() / widest, graph.estimate(extent).max(1));
        let granule = lanes * if available >= FEWEST_BANDS * VECTORS * lanes { VECTORS } else { 2 };
        let affordable = (MOST_BYTES / row_bytes).clamp(1, available);
        if affordable < granule {
            return Rows { count: affordable.into(), across_lanes: false };
        }
        let [near, distant] = [self.target.l1_bytes, self.target.l2_bytes].map(|cache| cache / 2 / row_bytes);
        let all_rows = draft.extents.iter().map(|extent| graph.estimate(extent)).fold(1, i64::saturating_mul);
        let most = near
            .min(MOST_ROWS)
            .max(distant.min(MOST_DISTANT_ROWS))
            .min(all_rows / FEWEST_BANDS)
            .min(affordable);
        let most = if extent.constant().is_some() { most } else { most.min(granule) };
        let counts = (1..=(most / granule).max(1)).rev().map(|vectors| vectors * granule);
        let count = counts.clone().find(|&count| extent.modulo(count) == 0.into()).or(counts.max());
        // Each lane would pick a row of its own, and take it an element at a time.
        let picks_rows = self.picked_rows(draft).any(|(access, cut)| access.indirect_loops().contains(cut));
        Rows { count: count.expect("there is a count").into(), across_lanes: !picks_rows }
    }
}
