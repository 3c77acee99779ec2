//! Where in the loops a pack is filled, and the tile of the copy that fills it.

use super::gain::{copy_cycles, is_kept};
use crate::{
    nest::NodeId,
    plan::schedule::{Pattern, Tile, layout::Layout, tile::Choice},
};
use itertools::Itertools;
use std::cmp::Reverse;

/// A pack before its size is known.
pub struct Sketch {
    pub node: NodeId,
    pub level: usize,
    pub is_kept: bool,
    pub cycles: f64,
    /// The tile of the copy.
    pub tile: Tile,
    /// The loop that is contiguous in the source.
    pub source_loop: Option<usize>,
    /// The loops that it varies with, in the order in which the source holds them.
    pub order: Vec<usize>,
}

impl Sketch {
    pub fn new(layout: &Layout, choice: &Choice, node: NodeId) -> Self {
        let source =
            layout.sources(node).max_by(|a, b| a.footprint.total_cmp(&b.footprint)).expect("it has a source");
        let loops = choice.order.iter().copied().filter(|&axis| layout.varies(node, axis));
        let order = loops.sorted_by_key(|&axis| Reverse(source.distances[axis])).collect_vec();
        let parts = if layout.is_part_of_pair(source) { 2 } else { 1 };
        let source_loop =
            order.iter().copied().rfind(|&axis| source.steps[axis] == Some(parts * source.bytes));

        let parallel = &choice.order[..layout.nest.parallel_loops().count()];
        let reused =
            |&axis: &usize| !layout.varies(node, axis) && layout.extents[axis] > choice.tile.sizes[axis];
        // Whole lines of the source are read at once, so its contiguous loop stays inside.
        let unread = |&axis: &usize| Some(axis) == source_loop && choice.tile.vector != Some(axis);
        let level = parallel.iter().position(|axis| reused(axis) || unread(axis)).unwrap_or(0);

        let mut tile = Tile::scalar(layout.extents.len());
        let innermost = choice.order.iter().copied().rfind(|&axis| layout.varies(node, axis));
        let tiled =
            source_loop.filter(|&axis| !layout.nest.loops[axis].reduces && choice.tile.sizes[axis] > 1);
        let vector = choice.tile.vector.filter(|&axis| layout.varies(node, axis)).or(tiled).or(innermost);
        let vector = vector.expect("a packed operand varies with a reduction loop");
        let lanes = layout.target.vector_bytes() / layout.nest.body.ty(node).bytes() as i64;
        (tile.lanes, tile.sizes[vector]) = match layout.nest.loops[vector].reduces {
            _ if Some(vector) == choice.tile.vector => (choice.tile.lanes, choice.tile.sizes[vector]),
            true => (lanes, lanes),
            false => (
                lanes.min((choice.tile.sizes[vector] as u64).next_power_of_two() as i64),
                choice.tile.sizes[vector],
            ),
        };
        tile.vector = Some(vector);
        if let Some(across) = source_loop.filter(|&axis| axis != vector && choice.tile.sizes[axis] == 1)
            && tile.pattern(|axis| source.steps[axis], source.bytes, true) == Pattern::Scattered
        {
            tile.sizes[across] = (tile.run(source.bytes) / parts).max(1);
        }
        // Runs narrower than a line are written several rows at a time.
        if let Some(row) = innermost.filter(|_| Some(vector) == tiled && Some(vector) != choice.tile.vector) {
            tile.sizes[row] = tile.sizes[row].max(8);
        }
        let is_kept = is_kept(layout, node);
        let cycles = if is_kept { 0.0 } else { copy_cycles(layout, &choice.tile, node) };
        Self { node, level, is_kept, cycles, tile, source_loop, order }
    }

    /// Whether it holds a block of this loop, and not just a tile.
    pub fn spans(&self, choice: &Choice, axis: usize) -> bool {
        self.order.contains(&axis) && !choice.order[..self.level].contains(&axis)
    }
}
