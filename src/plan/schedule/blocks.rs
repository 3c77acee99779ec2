//! Cuts loops into blocks, first so that what is reused stays in cache, then so that threads share the work.

use super::{Pattern, layout::Layout, pack::Sketch, search::Choice};
use crate::{
    nest::{Nest, Node, Poly},
    plan::target::LINE_BYTES,
};
use itertools::Itertools;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Block {
    Whole,
    /// This many iterations, which is a whole number of tiles.
    Size(i64),
    /// This many blocks of a dynamic loop. The last ones may be empty.
    Parts(i64),
}

impl Block {
    pub fn size(self, extent: &Poly, tile: i64) -> Poly {
        match self {
            Self::Whole => extent.clone(),
            Self::Size(size) => size.into(),
            Self::Parts(parts) => extent.ceil_div(parts).round_up(tile),
        }
    }

    pub fn count(self, extent: &Poly) -> Poly {
        match self {
            Self::Whole => 1.into(),
            Self::Size(size) => extent.ceil_div(size),
            Self::Parts(parts) => parts.into(),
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
    packs.iter().for_each(|pack| cuts.fit_pack(pack));
    cuts.stream_rows();
    cuts.square_transposes();
    if threads > 1 {
        cuts.share(threads);
    }
    let cut = cuts.parallel().filter(|&each| cuts.blocks[each] != Block::Whole);
    // Parts may be empty, so they change fastest, and each thread gets some of every kind.
    let order = cut.sorted_by_key(|&each| matches!(cuts.blocks[each], Block::Parts(_))).collect();
    (cuts.blocks, order)
}

impl Cuts<'_> {
    fn parallel(&self) -> impl DoubleEndedIterator<Item = usize> + use<> {
        self.choice.order[..self.layout.nest.parallel_loops().count()].to_vec().into_iter()
    }

    fn size(&self, index: usize) -> i64 {
        match self.blocks[index] {
            Block::Size(size) => size,
            _ => self.layout.extents[index],
        }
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
        (!in_lanes && can_resume(nest)).then_some(first)
    }

    /// Keeps a pack within half of the second-level cache, which it shares with what streams past it.
    fn fit_pack(&mut self, pack: &Sketch) {
        let layout = self.layout;
        let held =
            self.choice.order.iter().copied().filter(|&each| layout.varies(pack.node, each)).collect_vec();
        let bytes = layout.nest.body.ty(pack.node).bytes() as i64;
        let room = |cuts: &Self, index: usize| {
            let span = |each| {
                if pack.spans(cuts.choice, each) { cuts.size(each) } else { cuts.choice.tile.sizes[each] }
            };
            let others = held.iter().filter(|&&each| each != index).map(|&each| span(each));
            layout.target.l2_bytes / 2 / others.fold(bytes, i64::saturating_mul)
        };
        if let Some(first) = self.resumable_loop().filter(|&each| layout.varies(pack.node, each)) {
            let inner =
                layout.nest.reduction_loops().filter(|&each| each != first).map(|each| layout.extents[each]);
            // With this many steps, what a tile broadcasts still stays in the first-level cache.
            let steps = layout.target.l1_bytes / LINE_BYTES / inner.fold(1, i64::saturating_mul);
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

    /// An operand that is read once, across its rows, is read a few whole rows at a time.
    fn stream_rows(&mut self) {
        let (layout, tile) = (self.layout, &self.choice.tile);
        let Some((first, vector)) = self.resumable_loop().zip(tile.vector) else { return };
        let crosses_rows = layout.streams.iter().any(|stream| {
            let packed = self.packs.iter().any(|pack| layout.nest.body.needed_by([pack.node])[stream.node]);
            stream.is_load
                && !packed
                && stream.steps[vector] == Some(stream.bytes)
                && stream.distances[first] >= 8 * LINE_BYTES
                && stream.footprint > layout.target.l2_bytes as f64 / 2.0
        });
        if crosses_rows
            && layout.nest.reduction_loops().count() == 1
            && layout.extents[first] > 2 * STREAMED_ROWS
        {
            self.limit(first, STREAMED_ROWS);
            self.limit(vector, layout.target.l1_bytes / 8);
        }
    }

    /// Both sides of a large transpose get runs of several lines.
    fn square_transposes(&mut self) {
        let (layout, tile) = (self.layout, &self.choice.tile);
        for stream in layout.streams.iter().filter(|_| layout.nest.reductions.is_empty()) {
            if let Pattern::Transposed(across) =
                tile.pattern(|each| stream.steps[each], stream.bytes, stream.is_load)
                && stream.footprint > layout.target.l2_bytes as f64 / 2.0
                && tile
                    .vector
                    .into_iter()
                    .chain([across])
                    .all(|each| layout.extents[each] * stream.bytes > 512)
            {
                tile.vector.into_iter().chain([across]).for_each(|each| self.limit(each, 512 / stream.bytes));
            }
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
            self.blocks[each] = Block::Parts(threads);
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
        let cycles = self.choice.cycles + repacking.chain(rereading).sum::<f64>() + 30.0 * tasks;
        cycles * share * (tasks / threads as f64).ceil()
    }
}

/// Whether each accumulator has an output of its own type, whose old contents only the start reads.
fn can_resume(nest: &Nest) -> bool {
    let later =
        nest.reductions.iter().map(|each| each.next).chain(nest.stores.iter().map(|store| store.value));
    let later = nest.body.needed_by(later);
    let rereads = |id| matches!(nest.body.node(id), Node::Load(access) if nest.stores.iter().any(|store| store.access.buffer == access.buffer));
    nest.reductions.len() <= nest.stores.len()
        && nest
            .reductions
            .iter()
            .zip(&nest.stores)
            .all(|(each, store)| nest.body.ty(each.next) == nest.body.ty(store.value))
        && !nest.body.ids().any(|id| later[id] && rereads(id))
}

fn prime_factors(mut number: i64) -> Vec<i64> {
    let mut factors = Vec::new();
    for factor in 2..=number {
        while number % factor == 0 {
            factors.push(factor);
            number /= factor;
        }
    }
    factors
}
