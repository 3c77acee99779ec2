//! `argmin` and `argmax`.

use super::{Stages, evaluate::StageBody, stage::Stage};
use crate::{
    affine::LoopSet,
    generalize::scalars::{Scalar, Scalars},
    mlir::builder::{FloatPredicate, Predicate, Value},
    scalar::ElementType::{self, Index},
    spec::{Function, NodeId},
};

/// The position that a search of no terms gives.
pub const NOWHERE: i64 = -1;
/// The type of a position.
const I64: ElementType = ElementType::I64;

impl<'c> Stages<'_, 'c> {
    pub(super) fn search(
        &self,
        function: Function,
        kept: LoopSet,
        searched: &[usize],
        term: NodeId,
    ) -> Value<'c> {
        let (ty, extremum) = (self.graph.terms[term].ty, function.extremum().expect("it is a search"));
        let best = self.fill(self.temporary(kept, ty), |scalars| scalars.identity(extremum, ty));
        // If no term is better than the identity, the first one wins.
        let position = self.fill(self.temporary(kept, I64), |scalars| self.first_position(scalars, searched));
        let built =
            self.generic(Stage::new(kept, searched, vec![best, position]), &[term], |body, values, old| {
                let is_better = is_better(&body.scalars, function, values[0], old[0]);
                let new = [values[0], self.position(body, searched)];
                new.iter()
                    .zip(old)
                    .map(|(&new, &old)| body.scalars.call(Function::Select, &[is_better, new, old]))
                    .collect()
            });
        built.results[1]
    }

    fn first_position(&self, scalars: &Scalars<'c>, searched: &[usize]) -> Scalar<'c> {
        let sizes = || searched.iter().map(|&dim| self.sizes.of_loop(dim));
        let is_empty = sizes().any(|size| size.known() == Some(0));
        let first = scalars.integer(if is_empty { NOWHERE } else { 0 }, I64);
        sizes().filter(|size| size.known().is_none()).fold(first, |first, size| {
            let is_empty = scalars.call(Function::Eq, &[size.scalar(scalars), scalars.integer(0, Index)]);
            scalars.call(Function::Select, &[is_empty, scalars.integer(NOWHERE, I64), first])
        })
    }

    /// The number of the present iteration of these loops, in row-major order.
    pub(super) fn position(&self, body: &mut StageBody<'c>, searched: &[usize]) -> Scalar<'c> {
        let (scalars, mut position) = (body.scalars, None);
        for &dim in searched {
            let before = position
                .map(|rows| scalars.call(Function::Mul, &[rows, self.sizes.of_loop(dim).scalar(&scalars)]));
            let counter = body.counter(dim);
            position = Some(before.map_or(counter, |before| scalars.call(Function::Add, &[before, counter])));
        }
        position.map_or_else(|| scalars.integer(0, I64), |position| scalars.widen(position, I64))
    }
}

/// Whether `value` takes the place of `best`. A tie does not, and nothing takes the place of NaN.
pub fn is_better<'c>(
    scalars: &Scalars<'c>,
    search: Function,
    value: Scalar<'c>,
    best: Scalar<'c>,
) -> Scalar<'c> {
    let (of_integers, of_floats) = match search {
        Function::Argmin => (Predicate::Below, FloatPredicate::BelowOrNan),
        Function::Argmax => (Predicate::Above, FloatPredicate::AboveOrNan),
        Function::ArgminUnsigned => (Predicate::UnsignedBelow, FloatPredicate::BelowOrNan),
        _ => (Predicate::UnsignedAbove, FloatPredicate::AboveOrNan),
    };
    if !value.ty.is_float() {
        return scalars.compare(of_integers, value, best);
    }
    let beats = scalars.compare_floats(of_floats, value, best);
    scalars.call(Function::BitwiseAnd, &[beats, scalars.compare_floats(FloatPredicate::Equal, best, best)])
}
