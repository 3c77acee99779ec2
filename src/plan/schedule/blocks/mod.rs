//! Cuts loops into blocks, first so that what is reused stays in cache, then so that threads share the work.

mod caches;
mod threads;

use super::{layout::Layout, pack::Sketch, tile::Choice};
use crate::nest::Poly;
use itertools::Itertools;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Block {
    Whole,
    /// This many iterations, which is a whole number of tiles.
    Size(i64),
    /// `count` blocks of a dynamic loop, each a multiple of `granule`. The last ones may be empty.
    Parts {
        count: i64,
        granule: i64,
    },
}

impl Block {
    pub fn size(self, extent: &Poly) -> Poly {
        match self {
            Self::Whole => extent.clone(),
            Self::Size(size) => size.into(),
            Self::Parts { count, granule } => extent.ceil_div(count).round_up(granule),
        }
    }

    pub fn typical_size(self, extent: i64) -> i64 {
        if let Self::Size(size) = self { size } else { extent }
    }

    pub fn count(self, extent: &Poly) -> Poly {
        match self {
            Self::Whole => 1.into(),
            Self::Size(size) => extent.ceil_div(size),
            Self::Parts { count, .. } => count.into(),
        }
    }
}

struct Cuts<'a> {
    layout: &'a Layout<'a>,
    choice: &'a Choice,
    packs: &'a [Sketch],
    blocks: Vec<Block>,
}

/// The block of each loop, and the order of the tasks.
pub fn choose(layout: &Layout, choice: &Choice, packs: &[Sketch], threads: i64) -> (Vec<Block>, Vec<usize>) {
    let mut cuts = Cuts { layout, choice, packs, blocks: vec![Block::Whole; layout.extents.len()] };
    cuts.fit_caches();
    if threads > 1 {
        cuts.share(threads);
    }
    let cut = cuts.parallel().filter(|&axis| cuts.blocks[axis] != Block::Whole);
    // Parts may be empty, so they change fastest, and each thread gets some of every kind.
    let order = cut.sorted_by_key(|&axis| matches!(cuts.blocks[axis], Block::Parts { .. })).collect();
    (cuts.blocks, order)
}

impl<'a> Cuts<'a> {
    /// The loops that can be cut into tasks, outermost first.
    fn parallel(&self) -> impl DoubleEndedIterator<Item = usize> + use<'a> {
        let nest = self.layout.nest;
        self.choice.order[..nest.parallel_loops().count()]
            .iter()
            .copied()
            .filter(|&axis| !nest.loops[axis].collides)
    }

    fn size(&self, axis: usize) -> i64 {
        self.blocks[axis].typical_size(self.layout.extents[axis])
    }

    fn count(&self, axis: usize) -> i64 {
        (self.layout.extents[axis] + self.size(axis) - 1) / self.size(axis)
    }

    /// A block holds whole tiles, of the nest and of the copies into its packs.
    fn granule(&self, axis: usize) -> i64 {
        let sizes = self.packs.iter().map(|pack| pack.tile.sizes[axis]);
        sizes.fold(self.choice.tile.sizes[axis], |a, b| if a % b == 0 { a } else { a * b })
    }

    /// Equal blocks of about `size`, or none.
    fn limit(&mut self, axis: usize, size: i64) {
        let (extent, granule) = (self.layout.extents[axis], self.granule(axis));
        let size = (size / granule).max(1) * granule;
        if self.layout.dynamic[axis] {
            let earlier = if let Block::Size(earlier) = self.blocks[axis] { earlier } else { size };
            self.blocks[axis] = Block::Size(size.min(earlier));
        } else if size < self.size(axis) {
            self.blocks[axis] = self.in_parts(axis, (extent + size - 1) / size);
        }
    }

    fn in_parts(&self, axis: usize, parts: i64) -> Block {
        let (extent, granule) = (self.layout.extents[axis], self.granule(axis));
        let size = (extent + parts * granule - 1) / (parts * granule) * granule;
        if size < extent { Block::Size(size) } else { Block::Whole }
    }
}
