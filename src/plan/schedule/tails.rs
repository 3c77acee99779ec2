//! What the tiles at the end of a loop cost, and whether a dynamic loop does better without any.

use super::{
    Tail,
    cost::Model,
    layout::{Stream, distinct},
};
use itertools::Itertools;
use num_integer::Integer;

/// The extent at which what a dynamic loop does once, such as its tail, is weighed.
pub const SHORT_LOOP: f64 = 96.0;

impl Model<'_> {
    /// The sizes that tiles have along a parallel loop, and how many have each.
    pub(super) fn variants(&self, axis: usize, has_stand_ins: bool) -> Vec<(i64, f64)> {
        let (extent, size) = (self.layout.extents[axis], self.tile.sizes[axis]);
        let tail = |rest: i64| self.tail(axis, rest, has_stand_ins);
        let mut counts = vec![(size, (extent / size) as f64)];
        match self.layout.limit(axis) {
            _ if !self.layout.dynamic[axis] => counts.push((extent % size, 1.0)),
            // Each extent from a quarter of the limit on is taken to be as likely.
            Some(limit) if limit <= SHORT_LOOP as i64 => {
                let extents = limit / 4 + 1..=limit;
                let scale = extent as f64 / extents.clone().sum::<i64>() as f64;
                let tiles =
                    extents.flat_map(|extent| [vec![(size, extent / size)], tail(extent % size)].concat());
                counts = tiles.map(|(size, count)| (size, count as f64 * scale)).collect();
            }
            // The tail counts as it would in a short loop, which this one may be. After a power of two there is often none.
            _ => {
                let is_often_none = size.count_ones() == 1 && self.tile.vector != Some(axis);
                let weight = (extent as f64 / SHORT_LOOP).max(0.5)
                    / size as f64
                    / if is_often_none { 2.0 } else { 1.0 };
                counts = vec![(size, extent as f64 / size as f64 - weight * (size - 1) as f64 / 2.0)];
                counts.extend((0..size).flat_map(tail).map(|(size, count)| (size, count as f64 * weight)));
            }
        }
        let counts = counts.into_iter().filter(|&(size, count)| size > 0 && count > 0.0);
        counts.into_grouping_map().sum().into_iter().sorted_by_key(|pair| pair.0).collect()
    }

    /// The tiles that take the last `rest` iterations of a dynamic loop, by their size.
    fn tail(&self, axis: usize, mut rest: i64, has_stand_ins: bool) -> Vec<(i64, i64)> {
        if has_stand_ins {
            return vec![(self.tile.sizes[axis], rest.min(1))];
        }
        let Tail { whole, masked } = self.tile.dynamic_tail(self.layout.nest, axis);
        let take = |size: i64| {
            let count = rest / size;
            rest %= size;
            (size, count)
        };
        let whole = whole.into_iter().map(take).collect_vec();
        [whole, vec![(masked.min(Integer::next_multiple_of(&rest, &self.tile.lanes)), 1)]].concat()
    }

    /// Whether a row of a reduction may be computed and stored twice in one tile, and whether the rows of a tile
    /// have nothing to lose by addresses of their own.
    pub(super) fn allows_stand_ins(&self, axis: usize) -> bool {
        let (layout, nest) = (self.layout, self.layout.nest);
        let is_finishing = nest.body.needed_by(nest.stored_nodes());
        let rereads = nest.body.loads().any(|(id, access)| is_finishing[id] && nest.writes_buffer_of(access));
        let has_own_rows = |stream: &Stream| {
            let distance = stream.distances[axis];
            let shares_loads = nest.reduction_loops().any(|window| {
                let (rows, taps) = (self.tile.sizes[axis], self.tile.sizes[window]);
                let loops = [(distance, rows), (stream.distances[window], taps)];
                stream.distances[window] > 0 && distinct(loops.into_iter()) < (rows * taps) as f64
            });
            let moves_runs = stream.steps[axis].is_some_and(|step| step.abs() <= 2 * stream.bytes);
            distance == 0 || !(shares_loads || moves_runs || layout.feeds(stream, self.packed))
        };
        layout.dynamic[axis]
            && self.tile.sizes[axis] > 1
            && self.tile.vector != Some(axis)
            && !(nest.reductions.is_empty() || nest.scatters() || rereads)
            && layout.operands.iter().any(|&operand| !layout.varies(operand, axis))
            && layout.streams.iter().all(has_own_rows)
    }
}
