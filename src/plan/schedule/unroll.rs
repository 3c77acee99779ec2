//! The ways to unroll the reduction loops of a tile.

use super::{
    Tile,
    layout::{Layout, Stream},
};
use crate::nest::{Node, Opcode};
use itertools::Itertools;
use std::cmp::Reverse;

/// The longest loop that is unrolled whole.
const MAX_WINDOW: i64 = 11;
/// How many steps of a long window are enough for its neighbours to share most loads.
const PART: i64 = 4;

/// The loops to unroll, outermost first, and how many steps of each.
type Unrolled = Vec<(usize, i64)>;

struct Unroller<'a> {
    layout: &'a Layout<'a>,
    /// A tile of one vector.
    seed: &'a Tile,
    /// Whether the terms may be reduced in any order.
    is_free: bool,
    /// The reduction loops, outermost first.
    reductions: Vec<usize>,
}

/// Each way as a tile, with its order of all loops. The first unrolls nothing.
pub fn unrollings(layout: &Layout, seed: &Tile) -> Vec<(Tile, Vec<usize>)> {
    let is_free = layout.combiners.is_some();
    let mut reductions = layout.nest.reduction_loops().collect_vec();
    if is_free {
        reductions.sort_by_key(|&axis| Reverse(shortest_distance(layout, axis)));
    }
    let unroller = Unroller { layout, seed, is_free, reductions };

    let mut ways = vec![Unrolled::new()];
    ways.extend(unroller.whole_windows());
    ways.extend(unroller.parts_of_long_windows());
    ways.extend(unroller.run_to_transpose());
    ways.iter().map(|unrolled| (unroller.tile(unrolled), unroller.order(unrolled))).collect()
}

/// A constant has no say, since its pack can have any order.
fn shortest_distance(layout: &Layout, axis: usize) -> Option<i64> {
    layout
        .streams
        .iter()
        .filter(|stream| !stream.is_constant)
        .map(|stream| stream.distances[axis])
        .filter(|&bytes| bytes > 0)
        .min()
}

impl Unroller<'_> {
    fn is_short(&self, axis: usize) -> bool {
        !self.layout.dynamic[axis]
            && self.layout.extents[axis] <= MAX_WINDOW
            && self.seed.vector != Some(axis)
    }

    /// One short loop, or the innermost two. Where the order is fixed, no loop inside them may stay rolled.
    fn whole_windows(&self) -> Vec<Unrolled> {
        let whole = |axis: usize| (axis, self.layout.extents[axis]);
        let from_inside = self.reductions.iter().copied().rev();
        let (short, alone) = match self.is_free {
            true => (from_inside.filter(|&axis| self.is_short(axis)).collect_vec(), 3),
            false => (from_inside.take_while(|&axis| self.is_short(axis)).collect_vec(), 1),
        };
        let mut ways = short.iter().take(alone).map(|&axis| vec![whole(axis)]).collect_vec();
        if let [inner, outer, ..] = short[..] {
            ways.push(vec![whole(outer), whole(inner)]);
            if self.is_free {
                ways.push(vec![whole(inner), whole(outer)]);
            }
        }
        ways
    }

    fn parts_of_long_windows(&self) -> Vec<Unrolled> {
        let is_long =
            |axis: usize| self.layout.extents[axis] > if self.is_short(axis) { 2 * PART } else { PART };
        let loops =
            self.reductions.iter().copied().filter(|&axis| self.is_free && self.seed.vector != Some(axis));
        loops.filter(|&axis| is_long(axis) && self.slides(axis)).map(|axis| vec![(axis, PART)]).collect()
    }

    /// Whether a step of this loop moves some access as far as a step of a parallel loop does, as a window's does.
    fn slides(&self, axis: usize) -> bool {
        let parallel = self.layout.nest.parallel_loops().filter(|&other| self.seed.vector != Some(other));
        self.layout.streams.iter().any(|stream| {
            let distance = stream.distances[axis];
            distance > 0 && parallel.clone().any(|other| stream.distances[other] == distance)
        })
    }

    /// A run along the innermost loop lets a load that is contiguous along it be transposed in registers.
    fn run_to_transpose(&self) -> Option<Unrolled> {
        let (inner, vector) = (*self.reductions.last()?, self.seed.vector?);
        let is_crosswise = |stream: &&Stream| {
            stream.steps[inner] == Some(stream.bytes) && stream.distances[vector] > 4 * stream.bytes
        };
        let stream = self.layout.streams.iter().find(is_crosswise)?;
        Some(vec![(inner, self.seed.run(stream.bytes).min(self.layout.extents[inner]))])
    }

    /// The vector loop, if it reduces.
    fn across_lanes(&self) -> Option<usize> {
        self.seed.reduces_across_lanes(self.layout.nest)
    }

    fn tile(&self, unrolled: &Unrolled) -> Tile {
        let mut tile = Tile { shares_partials: self.shares_partials(unrolled.len()), ..self.seed.clone() };
        for &(axis, size) in unrolled {
            tile.sizes[axis] = size;
        }
        tile
    }

    /// Any extremum gains from reducing each window by itself. Another reduction does if the window has two
    /// axes, and its terms depend on one load alone.
    fn shares_partials(&self, unrolled_loops: usize) -> bool {
        let layout = self.layout;
        let Some(term) = layout.nest.folded_term() else { return false };
        if !self.is_free || unrolled_loops == 0 || self.across_lanes().is_some() {
            return false;
        }
        let is_extremum = matches!(layout.combiners.as_deref(), Some([Opcode::MaximumF | Opcode::MinimumF]));
        let reads_position = layout.nest.body.gather(|node| matches!(node, Node::Index(_)))[term];
        is_extremum || unrolled_loops > 1 && layout.sources(term).count() == 1 && !reads_position
    }

    /// The parallel loops as the output holds them, the rolled reduction loops, and then those in the tile.
    fn order(&self, unrolled: &Unrolled) -> Vec<usize> {
        let (nest, output) = (self.layout.nest, self.layout.first_store());
        // The loops that collide stay together and in order, where the rows that they pick are.
        let row = output.indirect.iter().map(|axis| output.distances[axis]).min().unwrap_or(0);
        let distance = |axis: usize| match (nest.loops[axis].collides, output.indirect.contains(axis)) {
            (true, _) => row,
            (false, true) => i64::MAX,
            (false, false) => output.distances[axis],
        };
        let parallel = nest.parallel_loops().sorted_by_key(|&axis| Reverse(distance(axis)));
        let in_tile = unrolled.iter().map(|&(axis, _)| axis).chain(self.across_lanes()).collect_vec();
        let rolled = self.reductions.iter().copied().filter(|axis| !in_tile.contains(axis));
        parallel.chain(rolled).chain(in_tile.iter().copied()).collect()
    }
}
