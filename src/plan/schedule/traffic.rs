//! What memory costs under a tile: the lines that move between the caches, and how well their order suits
//! the hardware's prefetchers.

use super::{
    cost::Model,
    layout::{Stream, distinct},
};
use crate::target::{FAR_BYTES, LINE_BYTES};

/// A loop of up to so many steps is over before a prefetcher has taken it up.
const FEW_STEPS: i64 = 16;
/// A step across rows takes no less than one of so many lines.
const FEWEST_CROSSING_LINES: f64 = 4.0;

impl Model<'_> {
    /// The cycles that the nest's operands take to come from the last-level cache, and its results to go there.
    pub(super) fn streaming_cycles(&self) -> f64 {
        let (layout, prices) = (self.layout, self.prices());
        let far = || {
            layout.streams.iter().filter(|stream| layout.is_far(stream) && !layout.feeds(stream, self.packed))
        };
        let rows: f64 = far().map(|stream| self.rows(stream)).sum();
        let crowding = prices.unfollowed_row_slowdown * (rows - prices.followed_rows).max(0.0);
        let disorder = |stream: &Stream| layout.streaming_cycles(stream) * (crowding + self.disorder(stream));
        layout.streams.iter().map(|stream| layout.streaming_cycles(stream)).chain(far().map(disorder)).sum()
    }

    /// How many more distant rows of a contraction's operands one step reads than a set of the cache holds.
    pub(super) fn surplus_rows(&self) -> f64 {
        let layout = self.layout;
        let is_shared =
            |stream: &&Stream| layout.nest.parallel_loops().any(|axis| stream.distances[axis] == 0);
        let direct = layout.streams.iter().filter(is_shared).filter(|stream| {
            stream.is_load && layout.in_step[stream.node] && !layout.feeds(stream, self.packed)
        });
        let rows = direct.map(|stream| {
            distinct(
                stream
                    .distances
                    .iter()
                    .copied()
                    .zip(self.tile.sizes.iter().copied())
                    .filter(|pair| pair.0 >= FAR_BYTES),
            )
        });
        (rows.sum::<f64>() - self.prices().set_lines).max(0.0)
    }

    /// The tile, with the whole of each short reduction loop.
    fn reach(&self, axis: usize) -> i64 {
        let is_window = self.layout.nest.loops[axis].reduces && self.layout.extents[axis] <= FEW_STEPS;
        if is_window { self.layout.extents[axis] } else { self.tile.sizes[axis] }
    }

    /// How many distant places the stream works on at once.
    fn rows(&self, stream: &Stream) -> f64 {
        distinct(
            (0..self.order.len())
                .map(|axis| (stream.distances[axis], self.reach(axis)))
                .filter(|pair| pair.0 >= FAR_BYTES),
        )
    }

    /// The share of time that is added because the stream does not run through memory in order.
    fn disorder(&self, stream: &Stream) -> f64 {
        let (layout, sizes, prices) = (self.layout, &self.tile.sizes, self.prices());
        let advances =
            |&&axis: &&usize| layout.extents[axis] > self.reach(axis) && stream.distances[axis] != 0;
        let Some(&inner) = self.order.iter().rfind(advances) else { return 0.0 };
        let (advance, run) = (stream.distances[inner] * sizes[inner], self.run(stream, sizes));

        let jumps = advance >= FAR_BYTES && advance > run && !layout.nest.loops[inner].reduces;
        // The tile is ahead of the sweep: its first pass takes all the misses, and the others none.
        let leaps = |axis: usize| {
            let between = LINE_BYTES.max(run + 1)..FAR_BYTES;
            sizes[axis] > 2 && !layout.nest.loops[axis].reduces && between.contains(&stream.distances[axis])
        };
        let faults = [
            (
                jumps,
                if advance % FAR_BYTES == 0 { prices.aliased_jump_slowdown } else { prices.jump_slowdown },
            ),
            (jumps && run < LINE_BYTES, prices.short_jump_slowdown),
            (!jumps && (0..sizes.len()).any(leaps), prices.leap_slowdown),
            (run < LINE_BYTES, prices.short_row_slowdown),
            (run % LINE_BYTES != 0, prices.ragged_row_slowdown),
        ];
        faults.into_iter().filter(|fault| fault.0).map(|fault| fault.1).sum()
    }

    /// Whether the tile's rows fall into one set of the cache, and push each other out before they are used up.
    fn is_evicted(&self, stream: &Stream, sizes: &[i64]) -> bool {
        let loops = (0..sizes.len()).map(|axis| (stream.distances[axis], sizes[axis]));
        distinct(loops.filter(|pair| pair.0 % (2 * FAR_BYTES) == 0)) >= self.prices().set_lines
            && self.run(stream, sizes) < LINE_BYTES
    }

    /// Whether the next tile reads the same part of the stream, and finds it in the first-level cache.
    fn stays_near(&self, stream: &Stream) -> bool {
        let (layout, sizes) = (self.layout, &self.tile.sizes);
        let reduces = |axis: usize| layout.nest.loops[axis].reduces;
        let next = self.order.iter().rfind(|&&axis| !reduces(axis) && layout.extents[axis] > sizes[axis]);
        let read = (0..sizes.len()).map(|axis| {
            (stream.distances[axis], if reduces(axis) { layout.extents[axis] } else { sizes[axis] })
        });
        next.is_some_and(|&axis| stream.distances[axis] == 0)
            && distinct(read) * stream.bytes as f64 <= layout.target.resident_bytes()
    }

    /// Whether one tile's reduction, or else one pass of the innermost loop, touches more of the stream's lines than
    /// the first-level cache holds.
    fn outruns_l1(&self, stream: &Stream, lines_per_step: f64, inner: usize) -> bool {
        let layout = self.layout;
        let steps = layout.nest.reduction_loops().chain(layout.nest.reductions.is_empty().then_some(inner));
        let steps = steps.filter(|&axis| stream.distances[axis] >= LINE_BYTES);
        let steps: f64 = steps.map(|axis| (layout.extents[axis] / self.tile.sizes[axis]) as f64).product();
        steps * lines_per_step * LINE_BYTES as f64 > layout.target.l1_bytes as f64
    }

    /// The bytes of one row of the tile.
    fn run(&self, stream: &Stream, sizes: &[i64]) -> i64 {
        let near = (0..sizes.len()).filter(|&axis| stream.distances[axis] < LINE_BYTES);
        near.map(|axis| stream.distances[axis] * (sizes[axis] - 1)).sum::<i64>() + stream.bytes
    }

    /// Cycles to bring into the first-level cache the lines that one step, or one tile, is the first to touch.
    pub(super) fn transfer(&self, stream: &Stream, sizes: &[i64]) -> f64 {
        let (layout, prices) = (self.layout, self.prices());
        let in_step = stream.is_load && layout.in_step[stream.node];
        let advances = |&&axis: &&usize| {
            layout.extents[axis] > sizes[axis] && (in_step || !layout.nest.loops[axis].reduces)
        };
        let Some(&inner) = self.order.iter().rfind(advances) else { return 0.0 };
        if layout.sweep(stream) <= layout.target.resident_bytes() {
            return 0.0;
        }
        let loops = (0..sizes.len()).map(|axis| (stream.distances[axis], sizes[axis]));
        let rows = distinct(loops.filter(|pair| pair.0 >= LINE_BYTES));
        let (advance, run) = (stream.distances[inner] * sizes[inner], self.run(stream, sizes));
        let lines = rows * (run as f64 / LINE_BYTES as f64).ceil();
        let streamed = self.tile.vector.is_some_and(|vector| layout.crosses_rows(stream, vector));
        if streamed {
            // The more of a row one tile takes, the less the rows advance together.
            lines * lines.max(FEWEST_CROSSING_LINES) * prices.crossing_line_cycles
        } else if advance >= FAR_BYTES && layout.extents[inner] > FEW_STEPS * sizes[inner] {
            lines * prices.distant_line_cycles
        } else if self.is_evicted(stream, sizes) {
            lines * prices.evicted_line_cycles
        } else if (in_step || layout.nest.reductions.is_empty())
            && advance >= 2 * LINE_BYTES.max(run)
            && run < LINE_BYTES
            && self.outruns_l1(stream, lines, inner)
        {
            // The rest of each line is gone again before the tile that needs it comes.
            lines * prices.refetched_line_cycles
        } else if self.stays_near(stream) {
            rows * run.min(advance) as f64 / prices.reread_bytes_per_cycle
        } else if layout.slides(stream) {
            rows * run.min(advance) as f64 / prices.window_bytes_per_cycle
        } else {
            rows * run.min(advance) as f64 / prices.ordered_bytes_per_cycle
        }
    }
}
