//! Keeps the rounding error of a sum of `f32` from growing with its length. A long one is added up in runs
//! of terms, each of which starts from zero, and the runs are totalled in `f64`.

use super::{Block, Tiled};
use crate::{
    nest::{Nest, Opcode, Poly},
    scalar::ElementType,
    target::LINE_BYTES,
};

/// A sum of more terms than this is long. The products of everyday networks have fewer.
pub const LONG_SUM: i64 = 1 << 13;
/// The terms of a run. Ending one takes about as long as five of its steps.
pub const RUN: i64 = 512;
/// A sum of more terms than this has the shortest runs.
pub const VERY_LONG_SUM: i64 = 1 << 24;
/// However they fall, so many roundings move a sum of positive terms by less than 1e-5.
pub const SHORTEST_RUN: i64 = 128;

#[derive(Debug)]
pub struct Runs {
    /// The reductions that have totals.
    pub sums: Vec<usize>,
    /// One if the sums are long, and zero if they need no totals.
    pub is_long: Poly,
    /// The most terms that an accumulator takes in one run.
    pub length: Poly,
    /// What the totals take: those of a task if the reduction has blocks, and otherwise those of a tile.
    pub bytes: Poly,
    /// Where in scratch memory they wait between blocks.
    pub offset: Option<Poly>,
}

/// One if `count` is more than `limit`, and otherwise zero.
pub fn exceeds(count: &Poly, limit: i64) -> Poly {
    if count.limit().is_some_and(|most| most <= limit) {
        return 0.into();
    }
    count.floor_div(limit + 1).least(&1.into()).greatest(&0.into())
}

/// The reductions that are sums of `f32`.
pub fn sums(nest: &Nest) -> Vec<usize> {
    let is_sum = |&index: &usize| {
        nest.body.ty(nest.reductions[index].next) == ElementType::F32
            && nest.fold(index).is_some_and(|fold| fold.op == Opcode::AddF)
    };
    (0..nest.reductions.len()).filter(is_sum).collect()
}

impl Runs {
    /// `terms` is the length of the whole sums, of which the nest may be a part. Adds the totals to `scratch`.
    pub fn plan(tiled: &Tiled, blocks: &[Block], terms: &Poly, scratch: &mut Poly) -> Option<Self> {
        let (nest, sums, is_long) = (&tiled.nest, sums(&tiled.nest), exceeds(terms, LONG_SUM));
        let length = exceeds(terms, VERY_LONG_SUM) * (SHORTEST_RUN - RUN) + RUN;
        let has_blocks = nest.reduction_loops().any(|axis| blocks[axis] != Block::Whole);
        let span = |axis: usize| match (nest.loops[axis].reduces, tiled.tile.sizes[axis]) {
            (true, _) if tiled.tile.vector != Some(axis) => 1.into(),
            (false, size) if has_blocks => blocks[axis].filled(&nest.loops[axis].extent).round_up(size),
            (_, size) => Poly::from(size),
        };
        let bytes = (0..nest.loops.len()).map(span).product::<Poly>()
            * (sums.len() * ElementType::F64.bytes()) as i64;
        let runs = Self { sums, is_long, length, bytes, offset: has_blocks.then(|| scratch.clone()) };
        let steps = nest.reduction_loops().map(|axis| tiled.steps(axis, &nest.loops[axis].extent));
        if runs.sums.is_empty()
            || runs.is_long == 0.into()
            || runs.surely_holds(&(steps.product::<Poly>() * tiled.terms_per_step()))
        {
            return None;
        }
        if has_blocks {
            *scratch = &*scratch + runs.bytes.round_up(LINE_BYTES) * &runs.is_long;
        }
        Some(runs)
    }

    /// Whether a run has room for this many terms, whatever the sizes turn out to be.
    pub fn surely_holds(&self, terms: &Poly) -> bool {
        terms.constant().is_some_and(|terms| terms <= self.length.constant().unwrap_or(SHORTEST_RUN))
    }
}

impl Tiled {
    /// How many tiles cover `length` iterations of a loop.
    pub fn steps(&self, index: usize, length: &Poly) -> Poly {
        length.ceil_div(self.tile.sizes[index])
    }

    /// How many terms an accumulator takes in one tile. Along the vector loop, each lane has its own.
    pub fn terms_per_step(&self) -> i64 {
        let unrolled = self.nest.reduction_loops().filter(|&axis| self.tile.vector != Some(axis));
        unrolled.map(|axis| self.tile.sizes[axis]).product()
    }
}
