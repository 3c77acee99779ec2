//! A reduction of `select(D.g == key, term, identity)`, which need not try each `g`.
//!
//! If it binds `g`, it is the term at the key: a gather. Otherwise each term belongs to one `g`: a scatter.
//! Either way `g` is *pinned* to the nearest value to the key that it can take, and the `select` does the rest.

use super::{
    Stages, border,
    evaluate::{StageBody, at_indices},
    scatter::carry,
    stage::Stage,
};
use crate::{
    affine::LoopSet,
    generalize::scalars::{Scalar, Scalars},
    mlir::builder::{Value, results},
    scalar::ElementType::{self, Index},
    spec::{Border, Callee, Function, Identity, Literal, NodeId, NodeKind},
};
use itertools::Itertools;
use melior::ir::ValueLike;

/// Trying fewer groups than this is as quick.
const FEWEST_GROUPS: i64 = 8;

/// A loop, and the term that it is compared with.
pub type Pin = (usize, NodeId);

impl<'c> Stages<'_, 'c> {
    /// The tensor of a reduction of this form, over the loops `kept`.
    pub(super) fn by_groups(
        &self,
        function: Function,
        bound: &[usize],
        part: NodeId,
        kept: LoopSet,
    ) -> Option<Value<'c>> {
        let ty = self.graph.terms[part].ty;
        let (Function::Select, &[condition, _, otherwise]) = self.as_call(part)? else { return None };
        let start = || self.fill(self.temporary(kept, ty), |scalars| scalars.identity(function, ty));
        let pins = self.pins(condition).filter(|_| self.is_identity(otherwise, function))?;
        let (pinned, bound): (LoopSet, LoopSet) =
            (pins.iter().map(|pin| pin.0).collect(), bound.iter().copied().collect());
        let keys = LoopSet::union(pins.iter().map(|&(_, key)| self.graph.terms[key].loops));
        if pinned.len() != pins.len() || !(keys & pinned).is_empty() {
            return None;
        }
        if bound.includes(pinned) {
            let stage = Stage {
                pins,
                ..Stage::new(kept, &bound.without(pinned).iter().collect_vec(), vec![start()])
            };
            let fold = |body: &mut StageBody<'c>, new: &[_], old: &[_]| {
                vec![body.scalars.call(function, &[old[0], new[0]])]
            };
            return Some(self.generic(stage, &[part], fold).results[0]);
        }
        // A scatter would round a sum of floats differently.
        let is_exact = matches!(ty, ElementType::Int(_) | Index)
            || matches!(function, Function::MaxSigned | Function::MinSigned);
        let loops = (kept | bound).without(pinned);
        (kept.includes(pinned) && !(keys & bound).is_empty() && is_exact)
            .then(|| self.scatter_groups(function, &pins, part, loops, (kept, start().value)))
    }

    fn as_call(&self, term: NodeId) -> Option<(Function, &[NodeId])> {
        let NodeKind::Call(Callee::Fixed(function), arguments) = &self.graph.terms[term].kind else {
            return None;
        };
        Some((*function, arguments))
    }

    fn is_identity(&self, term: NodeId, function: Function) -> bool {
        let (NodeKind::Const(literal), ty) = (&self.graph.terms[term].kind, self.graph.terms[term].ty) else {
            return false;
        };
        match (literal.of_type(ty), function.identity(ty)) {
            (Some(Literal::Int(value)), Some(Identity::Int(identity))) => i128::from(value) == identity,
            (Some(Literal::Float(value)), Some(Identity::Float(identity))) => value == identity,
            _ => false,
        }
    }

    /// The comparisons that a condition is made of, if each sets a loop of many steps against data.
    fn pins(&self, condition: NodeId) -> Option<Vec<Pin>> {
        let is_conjunction = |term| matches!(self.as_call(term), Some((Function::BitwiseAnd, _)));
        let parts = self.graph.needed(&[condition], |term| !is_conjunction(term));
        let pin = |counter: NodeId, key: NodeId| {
            let NodeKind::Index(dim) = self.graph.terms[counter].kind else { return None };
            let is_data = self
                .graph
                .needed(&[key], |_| false)
                .into_iter()
                .any(|it| self.graph.terms[it].kind.access().is_some());
            let is_long = self.sizes.of_loop(dim).known() >= Some(FEWEST_GROUPS);
            (is_data && is_long && matches!(self.graph.terms[key].ty, Index | ElementType::I64))
                .then_some((dim, key))
        };
        let compared = |term| match self.as_call(term)? {
            (Function::Eq, &[a, b]) => pin(a, b).or_else(|| pin(b, a)),
            _ => None,
        };
        parts.into_iter().filter(|&term| !is_conjunction(term)).map(compared).collect()
    }

    /// The value of a pinned loop.
    pub(super) fn nearest(&self, scalars: &Scalars<'c>, dim: usize, key: Scalar<'c>) -> Scalar<'c> {
        border::fold(
            scalars,
            Border::Edge,
            scalars.widen(key, Index),
            self.sizes.of_loop(dim).scalar(scalars),
        )
    }

    /// Folds each term into the element of its group. `result` is over the loops beside it.
    fn scatter_groups(
        &self,
        function: Function,
        pins: &[Pin],
        part: NodeId,
        loops: LoopSet,
        result: (LoopSet, Value<'c>),
    ) -> Value<'c> {
        let ty = self.graph.terms[part].ty;
        let stage = Stage { pins: pins.into(), ..Stage::new(loops, &[], vec![self.temporary(loops, ty)]) };
        let terms = self.generic(stage, &[part], |_, values, _| values.into()).results[0];
        let groups = |&(dim, key): &Pin| {
            let own = self.graph.terms[key].loops;
            let stage = Stage::new(own, &[], vec![self.temporary(own, Index)]);
            (
                dim,
                own,
                self.generic(stage, &[key], |body, keys, _| vec![self.nearest(&body.scalars, dim, keys[0])])
                    .results[0],
            )
        };
        let groups = pins.iter().map(groups).collect_vec();
        let update = |body: &mut StageBody<'c>, carried: &[Value<'c>]| {
            for &(dim, own, tensor) in &groups {
                let group = self.element(body, tensor, own, Index);
                body.pin(dim, group);
            }
            let sides = [self.element(body, carried[0], result.0, ty), self.element(body, terms, loops, ty)];
            let (new, indices) = (
                body.scalars.call(function, &sides),
                result.0.iter().map(|it| body.counter(it)).collect_vec(),
            );
            results(at_indices(
                &body.scalars,
                "tensor.insert",
                &[new.value, carried[0]],
                &indices,
                carried[0].r#type(),
            ))
        };
        carry(self, &loops.iter().collect_vec(), &[result.1], update).results[0]
    }
}
