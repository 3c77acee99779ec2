//! Long sums: cuts a tile's reduction loops into runs, and adds the accumulators to their totals after each.
//! The loops inside a run are those that a short sum has.

use super::{
    Scope,
    loops::{Range, TileBody},
    scope::Values,
};
use crate::{
    mlir::builder::Value,
    nest::{Opcode, Poly, float_bits},
    plan::{Kernel, Runs},
    scalar::ElementType,
    target::LINE_BYTES,
};

const F32: ElementType = ElementType::F32;
const F64: ElementType = ElementType::F64;

/// The `f64` totals of a kernel's sums. They are zero whenever no sum is under way.
#[derive(Clone, Copy)]
pub struct Totals<'a, 'c> {
    kernel: &'a Kernel,
    runs: &'a Runs,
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
    /// Whether each piece of this block ends a run. `None` is true.
    ends_run: Option<Value<'c>>,
    /// How many blocks follow.
    blocks_left: Poly,
}

impl<'a, 'c> Totals<'a, 'c> {
    /// `scope` is at the start of the kernel.
    pub fn new(scope: &mut Scope<'c>, kernel: &'a Kernel, scratch: Value<'c>) -> Option<Self> {
        let runs = kernel.runs.as_ref()?;
        let (start, cursor) = match &runs.offset {
            Some(offset) => (scope.offset(scratch, offset), Some(scope.stack(8, 8))),
            None => (scope.stack(runs.bytes.offset(), LINE_BYTES), None),
        };
        Some(Self { kernel, runs, start, cursor })
    }

    /// Whether the sums are long. `None` is true.
    pub fn are_needed(&self, scope: &mut Scope<'c>) -> Option<Value<'c>> {
        (self.runs.is_long != 1.into()).then(|| scope.holds(&self.runs.is_long.is_above(0)))
    }

    pub fn clear(&self, scope: &mut Scope<'c>) {
        let count = self.runs.bytes.floor_div(self.bytes_of_one());
        scope.repeat(&0.into(), &count, Vec::new(), &mut |scope, number, none| {
            let total = scope.offset(self.start, &(number * self.bytes_of_one()));
            scope.store(self.zero(scope, F64), total);
            none
        });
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
                let length = self.repeats_in_a_run(&inner) * tiled.tile.sizes[index];
                let count = ranges[index].length.ceil_divided_by(&length);
                cuts.insert(0, Cut { index, length, count });
            }
        }
        let (Some([number, count]), Some(cursor)) = (block, self.cursor) else {
            return BlockRuns { totals: self, cuts, ends_run: None, blocks_left: 0.into() };
        };
        scope.store(self.start, cursor);
        // A run may span several short blocks, between which the accumulators wait in the outputs.
        let (blocks_left, period) = (count - number - 1, self.repeats_in_a_run(&terms));
        let is_multiple = (blocks_left.divided_by(&period) * &period).is_at_least(&blocks_left);
        let ends_run = (is_multiple.known() != Some(true)).then(|| scope.holds(&is_multiple));
        BlockRuns { totals: self, cuts, ends_run, blocks_left }
    }

    /// How often so many terms fit in a run, but at least once.
    fn repeats_in_a_run(&self, terms: &Poly) -> Poly {
        self.runs.length.divided_by(terms).greatest(&1.into())
    }

    fn lanes(&self) -> Option<i64> {
        let tile = &self.kernel.main.tile;
        tile.vector.map(|_| tile.lanes)
    }

    /// The bytes of one accumulator's total.
    fn bytes_of_one(&self) -> i64 {
        self.lanes().unwrap_or(1) * F64.bytes() as i64
    }

    /// The negative one, which changes no sum.
    fn zero(&self, scope: &Scope<'c>, ty: ElementType) -> Value<'c> {
        let zero = scope.constant(float_bits(-0.0, ty), ty);
        self.lanes().map_or(zero, |lanes| scope.splat(zero, lanes))
    }

    /// The places among a tile's accumulators of those that have a total.
    fn slots(&self, accumulators: usize) -> Vec<usize> {
        let reductions = self.kernel.main.nest.reductions.len();
        (0..accumulators).filter(|slot| self.runs.sums.contains(&(slot % reductions))).collect()
    }

    /// Where the totals of the next tile start.
    fn claim(&self, scope: &mut Scope<'c>, accumulators: usize) -> Value<'c> {
        let Some(cursor) = self.cursor else { return self.start };
        let first = scope.load(cursor, scope.pointer_type());
        let next = scope.offset(first, &(self.slots(accumulators).len() as i64 * self.bytes_of_one()).into());
        scope.store(next, cursor);
        first
    }

    /// Moves the accumulators to their totals, which start at `first`. If no run is left, it moves those back.
    fn end_run(
        &self,
        scope: &mut Scope<'c>,
        first: Value<'c>,
        accumulators: &[Value<'c>],
        left: &Poly,
    ) -> Values<'c> {
        let is_last = scope.holds(&left.is_at_most(0));
        scope.branch(is_last, &mut |scope, is_last| {
            let mut accumulators = accumulators.to_vec();
            for (number, slot) in (0..).zip(self.slots(accumulators.len())) {
                let place = scope.offset(first, &(number * self.bytes_of_one()).into());
                let before = scope.load(place, scope.shaped(F64, self.lanes()));
                let run = scope.apply(Opcode::ExtF, &[accumulators[slot]], F64, true);
                let total = scope.apply(Opcode::AddF, &[before, run], F64, true);
                scope.store(if is_last { self.zero(scope, F64) } else { total }, place);
                accumulators[slot] = if is_last {
                    scope.apply(Opcode::TruncF, &[total], F32, true)
                } else {
                    self.zero(scope, F32)
                };
            }
            accumulators
        })
    }
}

impl<'c> BlockRuns<'_, 'c> {
    /// Takes a tile's accumulators through the block, with one call of `piece` for each piece of its loops.
    pub fn reduce(
        &self,
        scope: &mut Scope<'c>,
        ranges: &[Range],
        accumulators: Values<'c>,
        piece: TileBody<'_, 'c>,
    ) -> Values<'c> {
        let first = self.totals.claim(scope, accumulators.len());
        let left = &self.blocks_left;
        for_each_piece(scope, &self.cuts, ranges, left, accumulators, &mut |scope, ranges, left, running| {
            let running = piece(scope, ranges, running);
            scope.either(self.ends_run, &mut |scope, ends| match ends {
                true => self.totals.end_run(scope, first, &running, left),
                false => running.clone(),
            })
        })
    }
}

type PieceBody<'a, 'c> = &'a mut dyn FnMut(&mut Scope<'c>, &[Range], &Poly, Values<'c>) -> Values<'c>;

/// Runs `body` for each combination of the cuts' pieces, with their ranges narrowed to it. `left` grows by
/// the pieces that each cut has left, so it stays zero only for the last combination.
fn for_each_piece<'c>(
    scope: &mut Scope<'c>,
    cuts: &[Cut],
    ranges: &[Range],
    left: &Poly,
    carried: Values<'c>,
    body: PieceBody<'_, 'c>,
) -> Values<'c> {
    let Some((Cut { index, length, count }, inner)) = cuts.split_first() else {
        return body(scope, ranges, left, carried);
    };
    let whole = &ranges[*index];
    let is_even = length.constant().is_some_and(|length| whole.length.modulo(length) == 0.into());
    scope.repeat(&0.into(), count, carried, &mut |scope, number, carried| {
        let (mut ranges, skipped) = (ranges.to_vec(), &number * length);
        let mut length = length.clone();
        if !is_even {
            let clipped = scope.index(&(&whole.length - &skipped).least(&length));
            length = scope.name(clipped);
        }
        ranges[*index] = Range::new(&whole.begin + skipped, length);
        for_each_piece(scope, inner, &ranges, &(left + count - number - 1), carried, body)
    })
}
