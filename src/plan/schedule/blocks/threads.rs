//! Blocks that give each thread an equal share.

use super::{Block, Cuts};
use crate::{nest::Poly, plan::schedule::layout::Stream};
use itertools::Itertools;

/// What each later cut must save. Outer loops come first, and give each thread memory of its own.
const TIE_BREAK: f64 = 0.002;
/// A loop that is known to be shorter is the last to be cut.
const LONG_LOOP: i64 = 32;
/// With so many tasks for each thread, those of unequal length even out.
const PLENTY_OF_TASKS: i64 = 8;

impl Cuts<'_> {
    /// Cuts one loop more for each prime factor of the thread count.
    pub(super) fn share(&mut self, threads: i64) {
        let mut served = 1;
        for factor in prime_factors(threads) {
            served *= factor;
            let cuts = self.parallel().filter(|&axis| !self.layout.dynamic[axis]).flat_map(|axis| {
                let count = self.count(axis);
                [count + 1, count * factor, count * factor * 4, self.layout.extents[axis]]
                    .map(|parts| (axis, self.in_parts(axis, parts)))
            });
            let mut best = (self.makespan(served), self.blocks.clone());
            let before = self.blocks.clone();
            for (place, (axis, block)) in cuts.collect_vec().into_iter().enumerate() {
                self.blocks[axis] = block;
                let time = self.makespan(served) * (1.0 + TIE_BREAK * place as f64);
                if time < best.0 {
                    best = (time, self.blocks.clone());
                }
                self.blocks[axis] = before[axis].clone();
            }
            self.blocks = best.1;
        }
        let fixed = self.parallel().filter(|&axis| !self.layout.dynamic[axis]);
        if fixed.map(|axis| self.count(axis)).product::<i64>() < threads {
            self.share_dynamic(threads);
        }
    }

    /// Any dynamic extent may be one, so two loops are cut, each as far as the call still lacks tasks.
    fn share_dynamic(&mut self, threads: i64) {
        let dynamic = self.parallel().filter(|&axis| self.layout.dynamic[axis]).collect_vec();
        if let Some(&axis) = dynamic.iter().find(|&&axis| self.blocks[axis] != Block::Whole) {
            let count = self.blocks[axis].count(self.extent(axis));
            // One block stays one.
            self.cut(axis, threads, count.round_up(threads).least(&((count - 1) * threads + 1)));
        }
        let is_short = |axis: usize| self.layout.limit(axis).is_some_and(|most| most < LONG_LOOP);
        for axis in dynamic.iter().copied().sorted_by_key(|&axis| is_short(axis)).take(2).collect_vec() {
            let count = |axis: usize| self.blocks[axis].count(self.extent(axis));
            let tasks: Poly = self.parallel().map(count).product();
            let wanted = threads * if self.is_cheap_to_cut(axis) { PLENTY_OF_TASKS } else { 1 };
            let lacking = Poly::from(wanted - 1).divided_by(&tasks) + 1;
            self.cut(axis, threads, count(axis) * lacking);
        }
    }

    /// Each block of it would neither fill a pack again, nor take a part of the output's rows.
    fn is_cheap_to_cut(&self, axis: usize) -> bool {
        self.parallel().next_back() != Some(axis)
            && self.packs.iter().all(|pack| pack.is_kept || self.layout.varies(pack.node, axis))
    }

    /// Gives a dynamic loop so many blocks, which are no fewer than it has, or else one for each tile.
    fn cut(&mut self, axis: usize, threads: i64, count: Poly) {
        let (extent, mut granule) = (self.extent(axis), Poly::from(self.granule(axis)));
        // The tail of a dynamic loop takes any number of rows, so threads can share even the rows of one tile.
        let has_any_tail = extent.modulo(self.granule(axis)).constant().is_none();
        let is_plain = self.packs.is_empty() && self.blocks[axis] == Block::Whole;
        if has_any_tail && is_plain && self.choice.tile.vector != Some(axis) && self.parallel().count() == 1 {
            granule = granule.least(&extent.ceil_div(threads)).greatest(&1.into());
        }
        self.blocks[axis] = Block::Parts {
            count: count.least(&extent.ceil_divided_by(&granule)),
            granule,
            longest: self.blocks[axis].size(extent),
        };
    }

    /// The cycles of the busiest thread. Each block fills its packs, and reads what it shares, anew.
    fn makespan(&self, threads: i64) -> f64 {
        let sharing = &self.layout.target.core.sharing;
        let tasks = self.parallel().map(|axis| self.count(axis) as f64).product::<f64>();
        let share: f64 =
            self.parallel().map(|axis| self.size(axis) as f64 / self.layout.extents[axis] as f64).product();
        let repacking = self.packs.iter().map(|pack| {
            let blind = self.parallel().filter(|&axis| !self.layout.varies(pack.node, axis));
            pack.cycles * (blind.map(|axis| self.count(axis) as f64).product::<f64>() - 1.0)
        });
        let rereading = self.layout.streams.iter().map(|stream| {
            let blind = self.parallel().filter(|&axis| stream.distances[axis] == 0);
            // A network's weights are in no cache.
            let speed = if stream.is_constant {
                self.layout.target.core.speeds.far_read_bytes_per_cycle
            } else {
                sharing.shared_bytes_per_cycle
            };
            stream.footprint / speed * (blind.map(|axis| self.count(axis) as f64).product::<f64>() - 1.0)
        });
        // Threads that take short runs of one row each fetch, and fight over, the lines between them.
        let interleaving = self.layout.streams.iter().cartesian_product(self.parallel().collect_vec()).map(
            |(stream, axis)| {
                let is_cut = self.count(axis) > 1 && stream.distances[axis] > 0;
                let run = (stream.distances[axis] * self.size(axis)) as f64;
                if is_cut {
                    self.layout.streaming_cycles(stream) * sharing.contested_bytes / run
                } else {
                    0.0
                }
            },
        );
        let cycles = self.choice.cycles
            + repacking.chain(rereading).chain(interleaving).sum::<f64>()
            + self.misplaced_bytes() / sharing.misplaced_bytes_per_cycle
            + sharing.task_cycles * tasks;
        cycles * share * (tasks / threads as f64).ceil()
    }

    /// If all kernels share out a temporary along its outermost dimension, each part stays in the cache of one core.
    /// These are the bytes of those that are shared out otherwise.
    fn misplaced_bytes(&self) -> f64 {
        let Some(shared) = self.parallel().find(|&axis| self.count(axis) > 1) else { return 0.0 };
        let is_misplaced = |stream: &&Stream| {
            stream.is_handed_on
                && self.parallel().any(|axis| stream.distances[axis] > stream.distances[shared])
        };
        self.layout.streams.iter().filter(is_misplaced).map(|stream| stream.footprint).sum()
    }
}

fn prime_factors(mut number: i64) -> impl Iterator<Item = i64> {
    std::iter::from_fn(move || {
        let factor = (2..=number).find(|factor| number % factor == 0)?;
        number /= factor;
        Some(factor)
    })
}
