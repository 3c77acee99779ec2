//! Long sums: cuts a tile's reduction loops into runs, and moves the accumulators to their totals after each.
//! The loops inside a run are those that a short sum has.

use super::{
    Scope,
    loops::{Range, TileBody},
    scope::Values,
};
use crate::{
    mlir::builder::Value,
    nest::{Op, Poly, float_bits},
    plan::{Kernel, Runs, target::LINE_BYTES},
    scalar::ElementType,
};
use melior::ir::Attribute;

const F32: ElementType = ElementType::F32;
const F64: ElementType = ElementType::F64;

/// The `f64` totals of a kernel's sums.
#[derive(Clone, Copy)]
pub struct Totals<'a, 'c> {
    kernel: &'a Kernel,
    runs: &'a Runs,
    /// `None` if the sums are known to be long.
    is_long: Option<Value<'c>>,
    start: Value<'c>,
    /// Holds the pointer to the next tile's totals, if they wait between blocks. Each block visits the
    /// tiles in the same order.
    cursor: Option<Value<'c>>,
}

/// One reduction loop, in pieces that fit a run.
struct Cut {
    index: usize,
    length: Poly,
    count: Poly,
}

/// How the tiles of one block of the reduction treat their totals.
pub struct BlockRuns<'a, 'c> {
    totals: Totals<'a, 'c>,
    /// Outermost first.
    cuts: Vec<Cut>,
    /// Conditions, where `None` is true: the sums are long, and they start here, a run ends here, they end here.
    opens: Option<Value<'c>>,
    ends_run: Option<Value<'c>>,
    closes: Option<Value<'c>>,
}

impl<'a, 'c> Totals<'a, 'c> {
    /// `scope` is at the start of the kernel.
    pub fn new(scope: &mut Scope<'c>, kernel: &'a Kernel, scratch: Value<'c>) -> Option<Self> {
        let runs = kernel.runs.as_ref()?;
        let is_long = runs.is_long.constant().is_none().then(|| scope.holds(&(&runs.is_long - 1)));
        let (start, cursor) = match &runs.offset {
            Some(offset) => (scope.offset(scratch, offset), Some(scope.stack(8, 8))),
            None => {
                let (nest, tile) = (&kernel.main.nest, &kernel.main.tile);
                let apart = (0..nest.loops.len())
                    .filter(|&each| !nest.loops[each].reduces || tile.vector == Some(each));
                let accumulators: i64 = apart.map(|each| tile.sizes[each]).product();
                (scope.stack(accumulators * (runs.sums.len() * F64.bytes()) as i64, LINE_BYTES), None)
            }
        };
        Some(Self { kernel, runs, is_long, start, cursor })
    }

    /// `block` is the number of the reduction's block and how many there are, if it has blocks.
    pub fn for_block(
        self,
        scope: &mut Scope<'c>,
        ranges: &[Range],
        block: Option<[&Poly; 2]>,
    ) -> BlockRuns<'a, 'c> {
        let Kernel { main: tiled, blocks, .. } = self.kernel;
        let mut cuts = Vec::new();
        // The terms that an accumulator takes in the loops so far, from the innermost outwards.
        let mut terms = Poly::from(tiled.terms_per_step());
        for &index in tiled.reduction_order().iter().rev() {
            let inner = terms.clone();
            terms = terms * tiled.steps(index, &blocks[index].size(&tiled.nest.loops[index].extent));
            if !self.runs.surely_holds(&terms) {
                let length = self.repeats_in_a_run(scope, &inner) * tiled.tile.sizes[index];
                let count = scope.quotient(&(&ranges[index].length + &length - 1), &length);
                cuts.insert(0, Cut { index, length, count });
            }
        }
        let Some([number, count]) = block else {
            let is_long = self.is_long;
            return BlockRuns { totals: self, cuts, opens: is_long, ends_run: is_long, closes: is_long };
        };
        self.cursor.inspect(|&cursor| scope.store(self.start, cursor));
        // A run may span several short blocks, between which the accumulators wait in the outputs.
        let (done, period) = (number + 1, self.repeats_in_a_run(scope, &terms));
        let in_whole_runs = scope.quotient(&done, &period) * &period;
        let [opens, ends_run, closes] = [number * -1, in_whole_runs - &done, &done - count].map(|margin| {
            let holds = (margin != 0.into()).then(|| scope.holds(&margin));
            holds.into_iter().chain(self.is_long).reduce(|a, b| scope.binary("arith.andi", a, b))
        });
        BlockRuns { totals: self, cuts, opens, ends_run, closes }
    }

    /// How often so many terms fit in a run, but at least once.
    fn repeats_in_a_run(&self, scope: &mut Scope<'c>, terms: &Poly) -> Poly {
        scope.quotient(&self.runs.length, &terms.greatest(&1.into())).greatest(&1.into())
    }
}

/// What happens between an accumulator and its total.
#[derive(Clone, Copy, PartialEq)]
enum Transfer {
    /// The total takes the accumulator's value.
    Open,
    /// The total adds it.
    Add,
    /// The accumulator takes the sum of both.
    Close,
}

impl<'c> BlockRuns<'_, 'c> {
    /// Takes a tile's accumulators through the block, with one call of `run` for each run.
    pub fn reduce(
        &self,
        scope: &mut Scope<'c>,
        ranges: &[Range],
        accumulators: Values<'c>,
        run: TileBody<'_, 'c>,
    ) -> Values<'c> {
        let place = self.claim(scope, accumulators.len());
        let opened = self.transfer_if(scope, self.opens, Transfer::Open, place, accumulators);
        let reduced = for_each_run(scope, &self.cuts, ranges, opened, &mut |scope, ranges, running| {
            let running = run(scope, ranges, running);
            self.transfer_if(scope, self.ends_run, Transfer::Add, place, running)
        });
        self.transfer_if(scope, self.closes, Transfer::Close, place, reduced)
    }

    /// The bytes of one accumulator's total.
    fn total_bytes(&self) -> i64 {
        self.totals.kernel.main.tile.lanes * F64.bytes() as i64
    }

    /// The place of the totals of the next tile.
    fn claim(&self, scope: &mut Scope<'c>, accumulators: usize) -> Value<'c> {
        let Totals { kernel, runs, start, cursor, .. } = self.totals;
        let Some(cursor) = cursor else { return start };
        let count = accumulators / kernel.main.nest.reductions.len() * runs.sums.len();
        let place = scope.load(cursor, scope.pointer_type());
        let next = scope.offset(place, &(count as i64 * self.total_bytes()).into());
        scope.store(next, cursor);
        place
    }

    fn transfer_if(
        &self,
        scope: &mut Scope<'c>,
        condition: Option<Value<'c>>,
        transfer: Transfer,
        place: Value<'c>,
        accumulators: Values<'c>,
    ) -> Values<'c> {
        let reductions = self.totals.kernel.main.nest.reductions.len();
        scope.either(condition, &mut |scope, holds| {
            let mut accumulators = accumulators.clone();
            let is_sum = |slot: usize| holds && self.totals.runs.sums.contains(&(slot % reductions));
            let sums = accumulators.iter_mut().enumerate().filter(|(slot, _)| is_sum(*slot));
            for (number, (_, accumulator)) in (0..).zip(sums) {
                let total = scope.offset(place, &(number * self.total_bytes()).into());
                *accumulator = self.transfer(scope, transfer, total, *accumulator);
            }
            accumulators
        })
    }

    /// Returns the accumulator's new value.
    fn transfer(
        &self,
        scope: &Scope<'c>,
        transfer: Transfer,
        total: Value<'c>,
        accumulator: Value<'c>,
    ) -> Value<'c> {
        let tile = &self.totals.kernel.main.tile;
        let lanes = tile.vector.map(|_| tile.lanes);
        let mut sum = scope.apply(Op::ExtF, &[accumulator], F64, true);
        if transfer != Transfer::Open {
            sum = scope.apply(Op::AddF, &[scope.load(total, scope.shaped(F64, lanes)), sum], F64, true);
        }
        if transfer == Transfer::Close {
            return scope.apply(Op::TruncF, &[sum], F32, true);
        }
        // Volatile, or LLVM would make the totals compete for the registers of the loops.
        (scope.builder.op("llvm.store", &[sum, total]))
            .attribute("alignment", scope.builder.word_attribute(8))
            .attribute("volatile_", Attribute::unit(scope.builder.context))
            .build(&[]);
        let zero = scope.constant(float_bits(-0.0, F32), F32);
        lanes.map_or(zero, |lanes| scope.splat(zero, lanes))
    }
}

/// Runs `body` for each combination of the cuts' pieces, with their ranges narrowed to it.
fn for_each_run<'c>(
    scope: &mut Scope<'c>,
    cuts: &[Cut],
    ranges: &[Range],
    carried: Values<'c>,
    body: TileBody<'_, 'c>,
) -> Values<'c> {
    let Some((Cut { index, length, count }, inner)) = cuts.split_first() else {
        return body(scope, ranges, carried);
    };
    let whole = &ranges[*index];
    let is_even = length.constant().is_some_and(|length| whole.length.modulo(length) == 0.into());
    scope.repeat(&0.into(), count, carried, &mut |scope, number, carried| {
        let (mut ranges, skipped) = (ranges.to_vec(), number * length);
        let mut length = length.clone();
        if !is_even {
            let clipped = scope.index(&(&whole.length - &skipped).least(&length));
            length = scope.name(clipped);
        }
        ranges[*index] = Range::new(&whole.begin + skipped, length);
        for_each_run(scope, inner, &ranges, carried, body)
    })
}
