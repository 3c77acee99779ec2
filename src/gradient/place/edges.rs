//! The gradient by a window that reaches past a border which repeats elements.
//!
//! The input is taken to go on past its ends, so that each element there *reads* its gradient as those inside do. The
//! few that a window reaches then add theirs to the elements that they stand for.

use super::{Placer, Update};
use crate::{
    affine::{BinaryOp, Expr, LoopSet},
    gradient::{indices::loops_in, reverse::Arrival, terms::Term},
    spec::Border,
};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// Each piece is a kernel or two. A window in three dimensions has 26.
pub const MOST_PIECES: usize = 48;

/// For each axis, the places outside it that a read reaches. Each is a number, or runs with a loop of its own.
pub struct Outside(Vec<Vec<Expr>>);

impl Placer<'_> {
    /// `None` if the sizes are not known, or there would be too many pieces.
    pub(super) fn outside(
        &mut self,
        &Arrival { input, read, .. }: &Arrival,
        element: &[usize],
    ) -> Option<Outside> {
        let (subscripts, sizes) = (self.terms.kind(read).arguments(), &self.terms.sizes.of_axes[input]);
        let axes = subscripts.iter().copied().zip(sizes.iter().copied()).collect_vec();
        let (mut taken, mut places) =
            (self.terms.loops(read) | element.iter().copied().collect(), Vec::new());
        for (subscript, size) in axes {
            let index = self.terms.as_index(subscript)?.clone();
            let [least, greatest] = self.range(&index)?;
            let (end, beyond) =
                (self.terms.sizes.value(size), greatest.checked_sub(self.terms.sizes.extent(size)? - 1)?);
            let [before, after] =
                [least.checked_neg()?, beyond].map(|count| self.steps(&index, count, &mut taken));
            let before =
                before?.into_iter().map(|step| Expr::binary(BinaryOp::Add, step.negated(), Expr::Const(-1)));
            let after = after?.into_iter().map(|step| Expr::binary(BinaryOp::Add, step, end.clone()));
            places.push(before.chain(after).collect_vec());
        }
        let pieces = places.iter().map(|places| places.len() + 1).fold(1, usize::saturating_mul) - 1;
        (pieces <= MOST_PIECES).then_some(Outside(places))
    }

    /// The least and the greatest value of a subscript, at the sizes of this call.
    fn range(&self, index: &Expr) -> Option<[i64; 2]> {
        let sizes = &self.terms.sizes;
        let extents: Option<Vec<_>> = sizes.of_loops.iter().map(|&size| sizes.extent(size)).collect();
        let value = |symbol| sizes.extent(sizes.within(&Expr::Symbol(symbol)).next()?);
        let bound = Some(index.bind_symbols(value).ok()?).filter(|bound| bound.symbols().is_empty())?;
        bound.range(&extents?).ok().map(|range| [range.min, range.max])
    }

    /// At least `count` steps from zero. A loop that is as long as the window takes several at once.
    fn steps(&mut self, index: &Expr, count: i64, taken: &mut LoopSet) -> Option<Vec<Expr>> {
        let (loops, sizes) = (loops_in(index), &self.terms.sizes);
        let window = loops.iter().map(|dim| sizes.of_loops[dim]).min_by_key(|&size| sizes.extent(size));
        match window.filter(|&size| loops.len() > 1 && count > 1 && sizes.extent(size) >= Some(count)) {
            Some(size) => {
                let dim = self.terms.spare_loop(size, *taken);
                *taken = *taken | LoopSet::of(dim);
                Some(vec![Expr::Dim(dim)])
            }
            None => (count <= MOST_PIECES as i64).then(|| (0..count).map(Expr::Const).collect()),
        }
    }

    /// The updates for the elements outside, given the gradient `value` of the element at the loops `element`.
    pub(super) fn edges(
        &mut self,
        input: usize,
        border: Border,
        Outside(places): &Outside,
        (element, value): (&[usize], Term),
    ) -> Vec<Update> {
        let (sizes, terms) = (self.terms.sizes.of_axes[input].clone(), &mut *self.terms);
        let pieces = places.iter().map(|places| [None].into_iter().chain(places.iter().map(Some)));
        let update = |piece: Vec<Option<&Expr>>| {
            let (mut subscripts, mut values) = (Vec::new(), Vec::new());
            for ((place, &dim), &size) in piece.into_iter().zip(element).zip(&sizes) {
                let index = terms.index(place.cloned().unwrap_or(Expr::Dim(dim)));
                subscripts
                    .push(place.map_or(index, |_| terms.folded(border, index, terms.sizes.value(size))));
                values.extend(place.map(|place| (dim, place.clone())));
            }
            Update { subscripts, value: terms.substitute(value, &values, &mut FxHashMap::default()) }
        };
        pieces.multi_cartesian_product().skip(1).map(update).collect()
    }
}
