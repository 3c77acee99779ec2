//! Blocks that give each thread an equal share.

use super::{Block, Cuts};
use crate::plan::schedule::layout::Stream;
use itertools::Itertools;

/// What each later cut must save. Outer loops come first, and give each thread memory of its own.
const TIE_BREAK: f64 = 0.002;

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
                self.blocks[axis] = before[axis];
            }
            self.blocks = best.1;
        }
        if self.parallel().any(|axis| self.layout.dynamic[axis]) {
            self.share_dynamic(threads);
        }
    }

    /// Any dynamic extent may be one, so two of the outer loops are cut.
    fn share_dynamic(&mut self, threads: i64) {
        let shared = |axis: usize| !self.layout.dynamic[axis] && self.count(axis) >= threads;
        let loops = self.parallel().take_while(|&axis| !shared(axis)).collect_vec();
        let uncut =
            loops.iter().filter(|&&axis| self.layout.dynamic[axis] && self.blocks[axis] == Block::Whole);
        let most = if self.parallel().count() > 2 { 2 } else { 1 };
        for axis in uncut.copied().take(most).collect_vec() {
            self.blocks[axis] = Block::Parts { count: threads, granule: self.granule(axis) };
        }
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
