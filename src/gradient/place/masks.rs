//! Makes a product zero where a condition fails, so that the sum around it stays a contraction.

use super::Placer;
use crate::{
    gradient::{
        Role,
        terms::{Kind, Term},
    },
    spec::{Border, Function::*},
};

/// How far a condition is moved into a product. A shared factor is visited once for each use.
const DEPTH: usize = 8;

#[derive(Clone, Copy)]
pub struct Restriction<'a> {
    pub condition: Term,
    /// Tells the read that the condition is about.
    pub is_about: About<'a>,
    /// Whether that read is zero by itself where the condition fails.
    pub is_implied: bool,
}

/// Takes an operand with one of its axes, and the subscript there.
type About<'a> = &'a dyn Fn(&Placer, (Role, usize), Term) -> bool;

impl Placer<'_> {
    /// `value` where the condition holds, and zero elsewhere. In a product, it goes to the read that it is about.
    pub(super) fn restrict(&mut self, value: Term, restriction: Restriction) -> Term {
        let inside = self.restrict_read(value, restriction, DEPTH);
        inside.unwrap_or_else(|| self.terms.mask(restriction.condition, value))
    }

    fn restrict_read(&mut self, value: Term, restriction: Restriction, depth: usize) -> Option<Term> {
        let Restriction { condition, is_about, is_implied } = restriction;
        let kind = self.terms.kind(value).clone();
        let mut parts = kind.arguments().to_vec();
        let candidates = match (&kind, self.terms.as_call(value).map(|call| call.0)) {
            (Kind::Read(role, subscripts), _) => {
                subscripts.iter().enumerate().find(|&(axis, &it)| is_about(self, (*role, axis), it))?;
                return Some(if is_implied { value } else { self.terms.mask(condition, value) });
            }
            (Kind::Reduce(Add, bound, _), _)
                if bound.iter().all(|&it| !self.terms.loops(condition).contains(it)) =>
            {
                vec![0]
            }
            (_, Some(Mul)) => (0..2).filter(|&side| self.is_finite_within(parts[1 - side], depth)).collect(),
            (_, Some(Select)) if self.terms.as_number(parts[2]) == Some(0.0) => vec![1],
            (_, Some(Neg | Conj | Real)) => vec![0],
            _ => vec![self.terms.as_cast(value).map(|_| 0)?],
        };
        let inner =
            |side: usize| Some((side, self.restrict_read(parts[side], restriction, depth.checked_sub(1)?)?));
        let (side, part) = candidates.into_iter().find_map(inner)?;
        parts[side] = part;
        Some(self.terms.push(kind.with_arguments(parts), self.terms.ty(value)))
    }

    /// Whether a term is finite wherever the operands are.
    pub(super) fn is_finite(&self, term: Term) -> bool {
        self.is_finite_within(term, DEPTH)
    }

    fn is_finite_within(&self, term: Term, depth: usize) -> bool {
        let are_finite =
            |parts: &[Term]| depth > 0 && parts.iter().all(|&it| self.is_finite_within(it, depth - 1));
        match (self.terms.kind(term), self.terms.as_call(term)) {
            (Kind::Read(role, _), _) => {
                let border = self.spec.operands[role.operand(self.spec)].border;
                !matches!(border, Some(Border::Constant(it)) if !it.to_f64().is_finite())
            }
            (Kind::Const(literal), _) => literal.to_f64().is_finite(),
            (Kind::Index(_), _) => true,
            (_, Some((Add | Sub | Mul | Neg | Conj | Sign | Abs, parts))) => are_finite(&parts),
            _ => self.terms.as_cast(term).is_some_and(|inner| are_finite(&[inner])),
        }
    }
}
