//! Reductions along the vector loop. Each lane gets a partial result, and those are joined at the end.

use super::{Scope, evaluate::Point, loops::Range, scope::Values, tile::TileEmitter};
use crate::{
    mlir::builder::Value,
    nest::{Opcode, Search, predicate},
    plan::Tile,
    scalar::ElementType,
};
use itertools::Itertools;

impl<'c> TileEmitter<'_, 'c> {
    /// What the reductions start from, as scalars.
    fn scalar_starts(&self, scope: &mut Scope<'c>, ranges: &[Range], points: &[Point]) -> Values<'c> {
        let scalar = Tile::scalar(ranges.len());
        let mut evaluator = self.evaluator(scope, ranges);
        evaluator.tile = &scalar;
        self.start(&mut evaluator, points)
    }

    /// For each point and each reduction, its vectors of partial results. `starts` is in that order too.
    fn partials(
        &self,
        scope: &mut Scope<'c>,
        ranges: &[Range],
        points: &[Point],
        vector: usize,
        starts: &[Value<'c>],
    ) -> Vec<Values<'c>> {
        let (tile, count) = (&self.tiled.tile, self.tiled.nest.reductions.len());
        let (copies, starts) = (
            (tile.sizes[vector] / tile.lanes) as usize,
            starts.iter().map(|&start| scope.splat(start, tile.lanes)),
        );
        let starts =
            starts.collect_vec().chunks(count).flat_map(|of_point| of_point.repeat(copies)).collect();
        let partials = self.reduce(scope, ranges, points, starts);
        let of_point = partials.chunks(copies * count).cartesian_product(0..count);
        of_point.map(|(partials, index)| partials[index..].iter().copied().step_by(count).collect()).collect()
    }

    pub(super) fn fold_across_lanes(
        &self,
        scope: &mut Scope<'c>,
        ranges: &[Range],
        points: &[Point],
        vector: usize,
    ) -> Values<'c> {
        let nest = &self.tiled.nest;
        let kinds = self
            .tiled
            .combiners
            .iter()
            .flatten()
            .copied()
            .zip(nest.next_values().map(|next| nest.body.ty(next)))
            .collect_vec();
        let identities =
            kinds.iter().map(|&(op, ty)| scope.constant(op.identity(ty).expect("it combines"), ty));
        let identities = identities.collect_vec().repeat(points.len());
        let partials = self.partials(scope, ranges, points, vector, &identities);
        let starts = self.scalar_starts(scope, ranges, points);
        let mut totals = starts;
        for (index, &(op, ty)) in kinds.iter().enumerate() {
            let joined =
                scope.fold_rows(partials[index..].iter().step_by(kinds.len()).map(Vec::as_slice), op, ty);
            for (total, joined) in totals[index..].iter_mut().step_by(kinds.len()).zip(joined) {
                *total = scope.apply(op, &[*total, joined], ty, false);
            }
        }
        totals
    }

    /// The position is the least among the lanes that found the best term. After a NaN, the search runs again in order.
    pub(super) fn search_across_lanes(
        &self,
        scope: &mut Scope<'c>,
        ranges: &[Range],
        points: &[Point],
        vector: usize,
        search: Search,
    ) -> Values<'c> {
        let nest = &self.tiled.nest;
        let [term, index] =
            [search.best, search.position].map(|which| nest.body.ty(nest.reductions[which].next));
        let starts = self.scalar_starts(scope, ranges, points);
        let partials = self.partials(scope, ranges, points, vector, &starts);
        let (mut totals, mut has_nan) = (starts.clone(), None);
        for (totals, partials) in totals.chunks_mut(2).zip(partials.chunks(2)) {
            let best = scope.fold_lanes(&partials[search.best], search.extremum, term);
            let never = scope.constant(Opcode::MinSI.identity(index).expect("it is an integer"), index);
            let candidates =
                partials[search.best].iter().zip(&partials[search.position]).map(|(&own, &position)| {
                    let equal = if term.is_float() { predicate::FLOAT_EQUAL } else { predicate::EQUAL };
                    let is_best = scope.apply(equal, &[own, best], ElementType::I1, false);
                    scope.apply(Opcode::Select, &[is_best, position, never], index, false)
                });
            let candidates = candidates.collect_vec();
            (totals[search.best], totals[search.position]) =
                (best, scope.fold_lanes(&candidates, Opcode::MinSI, index));
            let is_nan = term
                .is_float()
                .then(|| scope.apply(predicate::UNORDERED, &[best, best], ElementType::I1, false));
            has_nan = has_nan.into_iter().chain(is_nan).reduce(|a, b| scope.binary("arith.ori", a, b));
        }
        let Some(has_nan) = has_nan.map(|has_nan| scope.rarely(has_nan)) else { return totals };
        let mut in_order = self.tiled.clone();
        in_order.tile = Tile { sizes: self.tiled.tile.sizes.clone(), ..Tile::scalar(ranges.len()) };
        in_order.tile.sizes[vector] = 1;
        scope.branch(has_nan, &mut |scope, has_nan| match has_nan {
            true => TileEmitter { tiled: &in_order, ..*self }.reduce(scope, ranges, points, starts.clone()),
            false => totals.clone(),
        })
    }
}
