//! Blocks that keep what is reused in cache.

use super::Cuts;
use crate::{
    nest::Poly,
    plan::schedule::{
        layout::{Stream, distinct},
        pack::Sketch,
    },
    target::LINE_BYTES,
};
use itertools::Itertools;

/// Rows that several tiles read are worth so many times the steps between visits to the accumulators.
const REREAD_DEPTH: i64 = 4;
/// The bytes of first-level cache for each element of a streamed row: its accumulator, and as much again.
const BYTES_PER_STREAMED_ELEMENT: i64 = 8;
/// The rows of the pack that a transpose goes through. A side that is no longer is not cut.
const TRANSPOSED_ROWS: i64 = 32;

impl Cuts<'_> {
    pub(super) fn fit_caches(&mut self) {
        self.square_transposes();
        self.packs.iter().for_each(|pack| self.fit_pack(pack));
        self.stream_rows();
        self.keep_split_lines();
        self.fit_reread_operands();
    }

    /// The reduction loop that may be cut: accumulators then wait in the output between blocks.
    fn resumable_loop(&self) -> Option<usize> {
        let nest = self.layout.nest;
        let first = *self.choice.order.get(nest.parallel_loops().count())?;
        let in_lanes = self.choice.tile.reduces_across_lanes(nest).is_some();
        (!in_lanes && self.layout.resumable).then_some(first)
    }

    /// Keeps a pack in part of the second-level cache, which it shares with what streams past it.
    fn fit_pack(&mut self, pack: &Sketch) {
        let layout = self.layout;
        let held =
            self.choice.order.iter().copied().filter(|&axis| layout.varies(pack.node, axis)).collect_vec();
        let bytes = layout.nest.body.ty(pack.node).bytes() as i64;
        let limits = &layout.target.core.limits;
        let is_swept = self.choice.tile.is_vector(layout.dependences[pack.node]) || pack.level > 0;
        let share = if is_swept { limits.pack_l2_share } else { limits.broadcast_pack_l2_share };
        let budget = (layout.target.l2_bytes as f64 * share) as i64;
        let room = |cuts: &Self, along: usize| {
            let span = |axis| match pack.spans(cuts.choice, axis) {
                true => cuts.blocks[axis].filled(cuts.extent(axis)),
                false => cuts.choice.tile.sizes[axis].into(),
            };
            let others = held.iter().filter(|&&axis| axis != along).map(|&axis| span(axis));
            others.fold(Poly::from(budget / bytes), |room, span| room.divided_by(&span))
        };
        if let Some(first) = self.resumable_loop().filter(|&axis| layout.varies(pack.node, axis)) {
            let inner =
                layout.nest.reduction_loops().filter(|&axis| axis != first).map(|axis| layout.extents[axis]);
            // With this many steps, what a tile broadcasts stays in the first-level cache. A second pack
            // is filled again for each block of the first, which should then be shallower and wider.
            let steps = layout.target.l1_bytes
                / LINE_BYTES
                / self.packs.len() as i64
                / inner.fold(1, i64::saturating_mul);
            let room = room(self, first).estimate(layout.typical);
            if layout.dynamic[first] {
                self.limit(first, steps);
            } else if room < self.size(first) {
                self.limit(first, room.clamp(steps, 2 * steps));
            }
        }
        for axis in self.parallel().filter(|&axis| pack.spans(self.choice, axis)) {
            let line = if pack.source_loop == Some(axis) { LINE_BYTES / bytes } else { 1 };
            let room = room(self, axis).greatest(&line.into());
            match room.constant() {
                None if layout.dynamic[axis] => self.limit_at_run_time(axis, &room),
                _ => self.limit(axis, room.estimate(layout.typical)),
            }
        }
    }

    fn is_packed(&self, stream: &Stream) -> bool {
        self.layout.feeds(stream, &self.choice.packed)
    }

    /// What an outer loop sweeps again and again in place gets the same room as a pack.
    fn fit_reread_operands(&mut self) {
        let (layout, limits) = (self.layout, &self.layout.target.core.limits);
        for stream in layout.streams.iter().filter(|stream| stream.is_load) {
            let repeats = |&axis: &usize| {
                stream.distances[axis] == 0 && layout.extents[axis] > self.choice.tile.sizes[axis]
            };
            let inside = self
                .parallel()
                .skip_while(|axis| !repeats(axis))
                .filter(|&axis| stream.distances[axis] != 0)
                .collect_vec();
            for &axis in inside.iter().filter(|_| !self.is_packed(stream)).collect_vec() {
                let swept = inside.iter().copied().chain(layout.nest.reduction_loops());
                let bytes = distinct(swept.map(|axis| (stream.distances[axis], self.size(axis))))
                    * stream.bytes as f64;
                let size =
                    self.size(axis) as f64 * layout.target.l2_bytes as f64 * limits.reread_l2_share / bytes;
                self.limit(
                    axis,
                    (size as i64).max(limits.shortest_run_bytes as i64 / stream.distances[axis]),
                );
            }
        }
    }

    /// An operand that is read once, across its rows, is read a few whole rows at a time.
    fn stream_rows(&mut self) {
        let (layout, tile) = (self.layout, &self.choice.tile);
        let Some((first, vector)) = self.resumable_loop().zip(tile.vector) else { return };
        if layout.streams.iter().any(|stream| layout.crosses_rows(stream, vector) && !self.is_packed(stream))
        {
            let rows = layout.target.core.limits.streamed_rows as i64;
            let is_reread =
                self.parallel().any(|axis| axis != vector && layout.extents[axis] > tile.sizes[axis]);
            self.limit(first, if is_reread { REREAD_DEPTH * rows } else { rows });
            // The accumulators of one block stay in cache. A dynamic row is left for the threads to cut.
            if !layout.dynamic[vector] {
                self.limit(vector, layout.target.l1_bytes / BYTES_PER_STREAMED_ELEMENT);
            }
        }
    }

    /// Where each step takes a few bytes from a new line, the next tiles take the rest. So the reduction is cut into
    /// blocks, whose lines are still in cache for those.
    fn keep_split_lines(&mut self) {
        let (layout, tile) = (self.layout, &self.choice.tile);
        let Some(first) = self.resumable_loop().filter(|&axis| !layout.dynamic[axis]) else { return };
        let direct =
            layout.streams.iter().filter(|it| it.is_load && layout.in_step[it.node] && !self.is_packed(it));
        let splits_lines = |stream: &Stream| {
            let is_short = |axis: usize| {
                (tile.sizes[axis] * stream.bytes) < LINE_BYTES.min(layout.extents[axis] * stream.bytes)
            };
            stream.distances[first] >= LINE_BYTES
                && self.parallel().any(|axis| stream.steps[axis] == Some(stream.bytes) && is_short(axis))
        };
        let bytes: f64 = direct.clone().map(|stream| layout.sweep(stream)).sum();
        let room = layout.target.l2_bytes as f64 * layout.target.core.limits.reread_l2_share;
        if bytes > room && direct.clone().any(splits_lines) {
            let least = layout.target.l1_bytes / LINE_BYTES / 4;
            self.limit(first, ((layout.extents[first] as f64 * room / bytes) as i64).max(least));
        }
    }

    /// Both sides of a large transpose get runs of several lines.
    fn square_transposes(&mut self) {
        let (layout, limits) = (self.layout, &self.layout.target.core.limits);
        let contiguous = |stream: &Stream| stream.steps.iter().position(|&step| step == Some(stream.bytes));
        let far =
            layout.streams.iter().filter(|stream| layout.is_far(stream) && layout.nest.reductions.is_empty());
        // A pack between the two sides should stay in the first-level cache.
        let run = |stream: &Stream| match self.packs.is_empty() {
            true => limits.transposed_run_bytes as i64,
            false if self.is_packed(stream) => limits.packed_run_bytes as i64,
            false => layout.target.l1_bytes / TRANSPOSED_ROWS,
        };
        let sides = far.filter_map(|stream| Some((contiguous(stream)?, run(stream) / stream.bytes)));
        let sides = sides.unique_by(|side| side.0).collect_vec();
        if sides.len() > 1
            && !layout.nest.scatters()
            && sides.iter().all(|&(axis, _)| layout.extents[axis] > TRANSPOSED_ROWS)
        {
            sides.into_iter().for_each(|(axis, size)| self.limit(axis, size));
        }
    }
}
