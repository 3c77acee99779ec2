//! Cuts loops into blocks, first so that what is reused stays in cache, then so that threads share the work.

mod caches;
mod threads;

use super::{layout::Layout, pack::Sketch, tile::Choice};
use crate::nest::Poly;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Block {
    Whole,
    /// This many iterations, which is a whole number of tiles.
    Size(i64),
    /// Blocks of a dynamic parallel loop, as equal as multiples of `granule` can be.
    Parts {
        count: Poly,
        granule: Poly,
        /// No block is longer.
        longest: Poly,
    },
}

impl Block {
    /// The most iterations that a block has.
    pub fn size(&self, extent: &Poly) -> Poly {
        match self {
            Self::Whole => extent.clone(),
            Self::Size(size) => (*size).into(),
            Self::Parts { longest, .. } => longest.clone(),
        }
    }

    /// The same, but no more than the loop has.
    pub fn filled(&self, extent: &Poly) -> Poly {
        self.size(extent).least(extent)
    }

    pub fn count(&self, extent: &Poly) -> Poly {
        match self {
            Self::Whole => 1.into(),
            Self::Size(size) => extent.ceil_div(*size),
            Self::Parts { count, .. } => count.clone(),
        }
    }

    /// The first iteration of the block of this number. After the last block, that may be past the loop's end.
    pub fn begin(&self, extent: &Poly, number: &Poly) -> Poly {
        match self {
            Self::Whole | Self::Size(_) => number * self.size(extent),
            Self::Parts { count, granule, .. } => {
                (number * extent.ceil_divided_by(granule)).divided_by(count) * granule
            }
        }
    }
}

impl Layout<'_> {
    pub fn typical_size(&self, blocks: &[Block], axis: usize) -> i64 {
        match &blocks[axis] {
            Block::Whole => self.extents[axis],
            Block::Size(size) => *size,
            Block::Parts { longest, .. } => longest.estimate(self.typical).clamp(1, self.extents[axis]),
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
    let order = cuts.parallel().filter(|&axis| cuts.blocks[axis] != Block::Whole).collect();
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
        self.layout.typical_size(&self.blocks, axis)
    }

    fn count(&self, axis: usize) -> i64 {
        (self.layout.extents[axis] + self.size(axis) - 1) / self.size(axis)
    }

    /// A block holds whole tiles, of the nest and of the copies into its packs.
    fn granule(&self, axis: usize) -> i64 {
        let sizes = self.packs.iter().map(|pack| pack.tile.sizes[axis]);
        sizes.fold(self.choice.tile.sizes[axis], |a, b| if a % b == 0 { a } else { a * b })
    }

    fn extent(&self, axis: usize) -> &'a Poly {
        &self.layout.nest.loops[axis].extent
    }

    /// Equal blocks of about `size`, or none.
    fn limit(&mut self, axis: usize, size: i64) {
        let (extent, granule) = (self.layout.extents[axis], self.granule(axis));
        let size = (size / granule).max(1) * granule;
        if self.layout.limit(axis).is_some_and(|most| most <= size) {
            return;
        }
        if !self.layout.dynamic[axis] {
            if size < self.size(axis) {
                self.blocks[axis] = self.in_parts(axis, (extent + size - 1) / size);
            }
        } else if self.layout.nest.loops[axis].reduces {
            let earlier = if let Block::Size(earlier) = self.blocks[axis] { earlier } else { size };
            self.blocks[axis] = Block::Size(size.min(earlier));
        } else {
            self.limit_at_run_time(axis, &size.into());
        }
    }

    /// The same for a dynamic parallel loop.
    fn limit_at_run_time(&mut self, axis: usize, size: &Poly) {
        let (extent, granule) = (self.extent(axis), self.granule(axis));
        let mut longest = size.floor_div(granule).greatest(&1.into()) * granule;
        if self.blocks[axis] != Block::Whole {
            longest = longest.least(&self.blocks[axis].size(extent));
        }
        self.blocks[axis] =
            Block::Parts { count: extent.ceil_divided_by(&longest), granule: granule.into(), longest };
    }

    fn in_parts(&self, axis: usize, parts: i64) -> Block {
        let (extent, granule) = (self.layout.extents[axis], self.granule(axis));
        let size = (extent + parts * granule - 1) / (parts * granule) * granule;
        if size < extent { Block::Size(size) } else { Block::Whole }
    }
}
