//! Cuts loops into blocks, first so that what is reused stays in cache, then so that threads share the work.

use super::{
    layout::{Layout, Stream, distinct},
    pack::Sketch,
    tile::Choice,
};
use crate::{nest::Poly, plan::target::LINE_BYTES};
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

/// How many rows of an operand that is read once the prefetcher follows together.
const STREAMED_ROWS: i64 = 8;

struct Cuts<'a> {
    layout: &'a Layout<'a>,
    choice: &'a Choice,
    packs: &'a [Sketch],
    blocks: Vec<Block>,
}

/// The block of each loop, and the order of the tasks.
pub fn choose(layout: &Layout, choice: &Choice, packs: &[Sketch], threads: i64) -> (Vec<Block>, Vec<usize>) {
    let mut cuts = Cuts { layout, choice, packs, blocks: vec![Block::Whole; layout.extents.len()] };
    cuts.square_transposes();
    packs.iter().for_each(|pack| cuts.fit_pack(pack));
    cuts.stream_rows();
    cuts.fit_reread_operands();

    if threads > 1 {
        cuts.share(threads);
    }
    let cut = cuts.parallel().filter(|&each| cuts.blocks[each] != Block::Whole);
    // Parts may be empty, so they change fastest, and each thread gets some of every kind.
    let order = cut.sorted_by_key(|&each| matches!(cuts.blocks[each], Block::Parts { .. })).collect();
    (cuts.blocks, order)
}

impl<'a> Cuts<'a> {
    fn parallel(&self) -> impl DoubleEndedIterator<Item = usize> + use<'a> {
        self.choice.order[..self.layout.nest.parallel_loops().count()].iter().copied()
    }

    fn size(&self, index: usize) -> i64 {
        self.blocks[index].typical_size(self.layout.extents[index])
    }

    fn count(&self, index: usize) -> i64 {
        (self.layout.extents[index] + self.size(index) - 1) / self.size(index)
    }

    /// A block holds whole tiles, of the nest and of the copies into its packs.
    fn granule(&self, index: usize) -> i64 {
        let sizes = self.packs.iter().map(|pack| pack.tile.sizes[index]);
        sizes.fold(self.choice.tile.sizes[index], |a, b| if a % b == 0 { a } else { a * b })
    }

    /// Equal blocks of about `size`, or none.
    fn limit(&mut self, index: usize, size: i64) {
        let (extent, granule) = (self.layout.extents[index], self.granule(index));
        let size = (size / granule).max(1) * granule;
        if self.layout.dynamic[index] {
            self.blocks[index] = Block::Size(if self.blocks[index] == Block::Whole {
                size
            } else {
                size.min(self.size(index))
            });
        } else if size < self.size(index) {
            self.blocks[index] = self.in_parts(index, (extent + size - 1) / size);
        }
    }

    fn in_parts(&self, index: usize, parts: i64) -> Block {
        let (extent, granule) = (self.layout.extents[index], self.granule(index));
        let size = (extent + parts * granule - 1) / (parts * granule) * granule;
        if size < extent { Block::Size(size) } else { Block::Whole }
    }

    /// The reduction loop that may be cut: accumulators then wait in the output between blocks.
    fn resumable_loop(&self) -> Option<usize> {
        let nest = self.layout.nest;
        let first = *self.choice.order.get(nest.parallel_loops().count())?;
        let in_lanes = self.choice.tile.vector.is_some_and(|vector| nest.loops[vector].reduces);
        (!in_lanes && self.layout.resumable).then_some(first)
    }

    /// Keeps a pack under half of the second-level cache, which it shares with what streams past it.
    fn fit_pack(&mut self, pack: &Sketch) {
        let layout = self.layout;
        let held =
            self.choice.order.iter().copied().filter(|&each| layout.varies(pack.node, each)).collect_vec();
        let bytes = layout.nest.body.ty(pack.node).bytes() as i64;
        // One that is broadcast streams too, a tile at a time, so the next level of cache will do.
        let is_swept = self.choice.tile.is_vector(layout.dependences[pack.node]) || pack.level > 0;
        let budget = if is_swept { layout.target.l2_bytes * 2 / 5 } else { layout.target.l2_bytes * 4 };
        let room = |cuts: &Self, index: usize| {
            let span = |each| {
                if pack.spans(cuts.choice, each) { cuts.size(each) } else { cuts.choice.tile.sizes[each] }
            };
            let others = held.iter().filter(|&&each| each != index).map(|&each| span(each));
            budget / others.fold(bytes, i64::saturating_mul)
        };
        if let Some(first) = self.resumable_loop().filter(|&each| layout.varies(pack.node, each)) {
            let inner =
                layout.nest.reduction_loops().filter(|&each| each != first).map(|each| layout.extents[each]);
            // With this many steps, what a tile broadcasts still stays in the first-level cache. A second pack is
            // filled again for each block of the first, so then the first is shallower and wider.
            let steps = layout.target.l1_bytes
                / LINE_BYTES
                / self.packs.len() as i64
                / inner.fold(1, i64::saturating_mul);
            if layout.dynamic[first] || room(self, first) < self.size(first) {
                self.limit(
                    first,
                    steps.max(room(self, first).min(2 * steps) * i64::from(!layout.dynamic[first])),
                );
            }
        }
        for each in self.parallel().filter(|&each| pack.spans(self.choice, each)) {
            let line = if pack.source_loop == Some(each) { LINE_BYTES / bytes } else { 1 };
            self.limit(each, room(self, each).max(line));
        }
    }

    fn is_packed(&self, stream: &Stream) -> bool {
        self.layout.feeds(stream, &self.choice.packed)
    }

    /// What an outer loop sweeps again and again in place gets the same room as a pack.
    fn fit_reread_operands(&mut self) {
        let layout = self.layout;
        for stream in layout.streams.iter().filter(|stream| stream.is_load) {
            let repeats = |&each: &usize| {
                stream.distances[each] == 0 && layout.extents[each] > self.choice.tile.sizes[each]
            };
            let inside = self
                .parallel()
                .skip_while(|each| !repeats(each))
                .filter(|&each| stream.distances[each] != 0)
                .collect_vec();
            for &each in inside.iter().filter(|_| !self.is_packed(stream)).collect_vec() {
                let swept = inside.iter().copied().chain(layout.nest.reduction_loops());
                let bytes = distinct(swept.map(|each| (stream.distances[each], self.size(each))))
                    * stream.bytes as f64;
                let size = self.size(each) as f64 * layout.target.l2_bytes as f64 / 2.0 / bytes;
                // A short run along a row would waste what the prefetcher brings in after it.
                self.limit(each, (size as i64).max(16 * LINE_BYTES / stream.distances[each]));
            }
        }
    }

    /// An operand that is read once, across its rows, is read a few whole rows at a time.
    fn stream_rows(&mut self) {
        let (layout, tile) = (self.layout, &self.choice.tile);
        let Some((first, vector)) = self.resumable_loop().zip(tile.vector) else { return };
        if layout.streams.iter().any(|stream| layout.crosses_rows(stream, vector) && !self.is_packed(stream))
        {
            // Rows that several tiles read are worth more steps between visits to the accumulators.
            let is_reread =
                self.parallel().any(|each| each != vector && layout.extents[each] > tile.sizes[each]);
            self.limit(first, if is_reread { 4 * STREAMED_ROWS } else { STREAMED_ROWS });
            self.limit(vector, layout.target.l1_bytes / 8);
        }
    }

    /// Both sides of a large transpose get runs of several lines.
    fn square_transposes(&mut self) {
        let layout = self.layout;
        let contiguous = |stream: &Stream| stream.steps.iter().position(|&step| step == Some(stream.bytes));
        let far =
            layout.streams.iter().filter(|stream| layout.is_far(stream) && layout.nest.reductions.is_empty());
        // A pack between the two sides should stay in the first-level cache.
        let run = |stream: &Stream| match self.packs.is_empty() {
            true => 512,
            false if self.is_packed(stream) => 128,
            false => layout.target.l1_bytes / 32,
        };
        let sides = far.filter_map(|stream| Some((contiguous(stream)?, run(stream) / stream.bytes)));
        let sides = sides.unique_by(|side| side.0).collect_vec();
        if sides.len() > 1 && sides.iter().all(|&(each, _)| layout.extents[each] > 32) {
            sides.into_iter().for_each(|(each, size)| self.limit(each, size));
        }
    }

    fn share(&mut self, threads: i64) {
        let mut served = 1;
        for factor in prime_factors(threads) {
            served *= factor;
            let cuts = self.parallel().filter(|&each| !self.layout.dynamic[each]).flat_map(|each| {
                let count = self.count(each);
                [count + 1, count * factor, count * factor * 4, self.layout.extents[each]]
                    .map(|parts| (each, self.in_parts(each, parts)))
            });
            let mut best = (self.makespan(served), self.blocks.clone());
            let before = self.blocks.clone();
            for (place, (each, block)) in cuts.collect_vec().into_iter().enumerate() {
                self.blocks[each] = block;
                // Outer loops come first, and give each thread memory of its own.
                let time = self.makespan(served) * (1.0 + 0.002 * place as f64);
                if time < best.0 {
                    best = (time, self.blocks.clone());
                }
                self.blocks[each] = before[each];
            }
            self.blocks = best.1;
        }
        if self.parallel().any(|each| self.layout.dynamic[each]) {
            self.share_dynamic(threads);
        }
    }

    /// Any dynamic extent may be one, so two of the outer loops are cut.
    fn share_dynamic(&mut self, threads: i64) {
        let shared = |each: usize| !self.layout.dynamic[each] && self.count(each) >= threads;
        let loops = self.parallel().take_while(|&each| !shared(each)).collect_vec();
        let uncut =
            loops.iter().filter(|&&each| self.layout.dynamic[each] && self.blocks[each] == Block::Whole);
        let most = if self.parallel().count() > 2 { 2 } else { 1 };
        for each in uncut.copied().take(most).collect_vec() {
            self.blocks[each] = Block::Parts { count: threads, granule: self.granule(each) };
        }
    }

    /// The cycles of the busiest thread. Each block fills its packs, and reads what it shares, anew.
    fn makespan(&self, threads: i64) -> f64 {
        let tasks = self.parallel().map(|each| self.count(each) as f64).product::<f64>();
        let share: f64 =
            self.parallel().map(|each| self.size(each) as f64 / self.layout.extents[each] as f64).product();
        let repacking = self.packs.iter().map(|pack| {
            let blind = self.parallel().filter(|&each| !self.layout.varies(pack.node, each));
            pack.cycles * (blind.map(|each| self.count(each) as f64).product::<f64>() - 1.0)
        });
        let rereading = self.layout.streams.iter().map(|stream| {
            let blind = self.parallel().filter(|&each| stream.distances[each] == 0);
            stream.footprint / 64.0 * (blind.map(|each| self.count(each) as f64).product::<f64>() - 1.0)
        });
        // Threads that take short runs of one row each fetch, and fight over, the lines between them.
        let interleaving = self.layout.streams.iter().cartesian_product(self.parallel().collect_vec()).map(
            |(stream, each)| {
                let is_cut = self.count(each) > 1 && stream.distances[each] > 0;
                let run = (stream.distances[each] * self.size(each)) as f64;
                if is_cut {
                    self.layout.streaming_cycles(stream) * (8 * LINE_BYTES) as f64 / run
                } else {
                    0.0
                }
            },
        );
        let cycles =
            self.choice.cycles + repacking.chain(rereading).chain(interleaving).sum::<f64>() + 30.0 * tasks;
        cycles * share * (tasks / threads as f64).ceil()
    }
}

fn prime_factors(mut number: i64) -> impl Iterator<Item = i64> {
    std::iter::from_fn(move || {
        let factor = (2..=number).find(|factor| number % factor == 0)?;
        number /= factor;
        Some(factor)
    })
}
