//! The gradient by a read at affine subscripts, as a value that each element of the input *reads*.
//!
//! Where the op reads `I[2 * o + k]`, the element `w` of `I` is met at `o = (w - k) // 2`. So its gradient is
//! the sum over `k` of the adjoint at that `o`, wherever that is whole and in range.

use super::{
    Role,
    place::Placer,
    reverse::Arrival,
    sizes::SizeId,
    terms::{Kind, Term, is_discrete, loops_in, substituted},
};
use crate::{
    affine::{BinaryOp, Expr, LoopSet},
    spec::{Border, Function::*, Literal},
};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// Reading may visit so many times the points that a scatter would, as a long stride makes it.
const MOST_WASTE: f64 = 16.0;

/// How far a condition is moved into a product. A shared factor is visited once for each use.
pub const MASK_DEPTH: usize = 8;

/// A read's subscripts, solved for some of their loops.
#[derive(Default)]
struct Solution {
    /// For each axis, the loop that runs over the input's gradient.
    element: Vec<usize>,
    /// The solved loops, in terms of those and of the loops that are left.
    values: Vec<(usize, Expr)>,
    /// The solved loops that may be out of range, each with the loops that it shared a subscript with.
    shifted: Vec<(usize, LoopSet)>,
    /// What must be zero, each with the solved loop that it is about.
    zeros: Vec<(Expr, Option<usize>)>,
}

/// What an index grows by with each step of a loop, if that is always the same.
pub fn step(index: &Expr, dim: usize) -> Option<Expr> {
    let step = match index {
        _ if !loops_in(index).contains(dim) => Expr::Const(0),
        Expr::Binary(BinaryOp::Add, a, b) => Expr::binary(BinaryOp::Add, step(a, dim)?, step(b, dim)?),
        Expr::Binary(BinaryOp::Mul, a, b) if !b.has_dims() => {
            Expr::binary(BinaryOp::Mul, step(a, dim)?, *b.clone())
        }
        Expr::Binary(BinaryOp::Mul, a, b) if !a.has_dims() => {
            Expr::binary(BinaryOp::Mul, step(b, dim)?, *a.clone())
        }
        Expr::Binary(..) => return None,
        _ => Expr::Const(1),
    };
    Some(step.simplified())
}

fn minus(a: Expr, b: Expr) -> Expr {
    match b {
        Expr::Binary(BinaryOp::Add, first, second) => minus(minus(a, *first), *second),
        _ => Expr::binary(BinaryOp::Add, a, b.negated()).simplified(),
    }
}

impl Placer<'_> {
    /// The gradient of each element, with the loop of each axis. `None` if it is better scattered.
    pub(super) fn as_reads(
        &mut self,
        arrival: &Arrival,
        border: Option<Border>,
        preferred: &[usize],
    ) -> Option<(Vec<usize>, Term)> {
        let Arrival { input, read, adjoint } = *arrival;
        let solution = self.solve(arrival, border, preferred).filter(|it| self.can_shift(adjoint, it))?;
        let terms = &mut *self.terms;
        let element = terms.at(&solution.element);
        let own = terms.push(Kind::Read(Role::Input(input), element), terms.ty(read));
        let mut value = terms.substitute(adjoint, &solution.values, &mut FxHashMap::from_iter([(read, own)]));
        for &(dim, _) in &solution.shifted {
            value = self.keep_in_range(value, dim, &solution);
        }
        for (zero, about) in &solution.zeros {
            let sides = [zero.clone(), Expr::Const(0)].map(|side| self.terms.index(side));
            let holds = self.terms.call(Eq, &sides);
            let index = about.map(|dim| self.solved(dim, &solution));
            value =
                self.restrict(value, holds, &|_, _, subscript| Some(subscript) == index, false, MASK_DEPTH);
        }
        let solved = solution.values.iter().map(|(dim, _)| *dim).chain(solution.element.iter().copied());
        let left = self.terms.loops(read).without(solved.collect());
        Some((solution.element, self.terms.sum(left, value)))
    }

    fn solve(
        &mut self,
        &Arrival { input, read, .. }: &Arrival,
        border: Option<Border>,
        preferred: &[usize],
    ) -> Option<Solution> {
        let sizes = self.terms.sizes.of_axes[input].clone();
        let subscripts = self.terms.kind(read).arguments().to_vec();
        let (mut solution, mut waste) = (Solution::default(), 1.0);
        let (mut open, mut taken) = (self.terms.loops(read), self.terms.loops(read));
        // An axis that a loop runs over keeps it.
        let mut keep = |(&subscript, &size)| {
            let dim = self.terms.as_loop(subscript, size).filter(|&dim| open.contains(dim))?;
            open = open.without(LoopSet::of(dim));
            Some(dim)
        };
        let kept = subscripts.iter().zip(&sizes).map(&mut keep).collect_vec();
        for (axis, &size) in sizes.iter().enumerate() {
            let wanted = preferred.get(axis).copied().filter(|&dim| !taken.contains(dim));
            let element = kept[axis].or(wanted).unwrap_or_else(|| self.terms.spare_loop(size, taken));
            taken = taken | LoopSet::of(element);
            solution.element.push(element);
            if kept[axis].is_some() {
                continue;
            }
            let index = substituted(self.terms.as_index(subscripts[axis])?, &solution.values);
            let is_plain = matches!(border, None | Some(Border::Constant(_)));
            let Some(dim) = self.longest(loops_in(&index) & open) else {
                solution.zeros.push((minus(Expr::Dim(element), Some(index).filter(|_| is_plain)?), None));
                continue;
            };
            let step = step(&index, dim).filter(|it| self.terms.sizes.within(it).next().is_none())?;
            let rest = substituted(&index, &[(dim, Expr::Const(0))]);
            let (distance, stride) = match step.as_const() {
                Some(0) => return None,
                Some(step @ ..0) => {
                    (minus(rest.clone(), Expr::Dim(element)), Expr::Const(step.checked_neg()?))
                }
                _ => (minus(Expr::Dim(element), rest.clone()), step),
            };
            let by = |op, divisor| Expr::binary(op, distance.clone(), divisor).simplified();
            let own_size = self.terms.sizes.of_loops[dim];
            let value = if is_plain {
                solution.shifted.push((dim, loops_in(&rest) & open));
                solution.zeros.extend(
                    (stride != Expr::Const(1)).then(|| (by(BinaryOp::Mod, stride.clone()), Some(dim))),
                );
                by(BinaryOp::FloorDiv, stride)
            } else if border == Some(Border::Wrap) && stride == Expr::Const(1) && own_size == size {
                solution.shifted.push((dim, loops_in(&rest) & open));
                by(BinaryOp::Mod, self.terms.sizes.value(size))
            } else {
                return None;
            };
            if !(loops_in(&rest) & open).is_empty() {
                waste *= self
                    .terms
                    .sizes
                    .extent(size)
                    .zip(self.terms.sizes.extent(own_size))
                    .map_or(1.0, |(all, own)| all as f64 / own.max(1) as f64);
            }
            let known = [(dim, value)];
            solution.values.iter_mut().for_each(|it| it.1 = substituted(&it.1, &known));
            solution.zeros.iter_mut().for_each(|it| it.0 = substituted(&it.0, &known));
            solution.values.extend(known);
            open = open.without(LoopSet::of(dim));
        }
        (waste <= MOST_WASTE).then_some(solution)
    }

    /// Without sizes, a loop over an output is taken to be longer than one over a window.
    fn longest(&self, loops: LoopSet) -> Option<usize> {
        let moves_output =
            |dim| self.spec.assignments.iter().any(|it| self.spec.accesses[it.access].loops().contains(dim));
        let length = |&dim: &usize| (self.terms.sizes.loop_extent(dim), moves_output(dim));
        loops.iter().max_by_key(length)
    }

    /// Whether the adjoint can be computed where a solved loop is out of range, and at no more cost. A reduction
    /// that a whole window shares would be done again for each of its elements.
    fn can_shift(&self, adjoint: Term, solution: &Solution) -> bool {
        let terms = &*self.terms;
        let suits = |term: Term, &(dim, window): &(usize, LoopSet)| match terms.kind(term) {
            _ if !terms.loops(term).contains(dim) => true,
            Kind::Read(_, subscripts) => {
                subscripts.iter().all(|&it| terms.as_index(it).is_some() || !terms.loops(it).contains(dim))
            }
            Kind::Reduce(..) => terms.loops(term).includes(window),
            _ => !is_discrete(&terms.ty(term)) || !terms.as_call(term).is_some_and(|it| it.0.divides()),
        };
        terms.under(&[adjoint]).into_iter().all(|term| solution.shifted.iter().all(|it| suits(term, it)))
    }

    fn solved(&mut self, dim: usize, solution: &Solution) -> Term {
        self.terms.index(substituted(&Expr::Dim(dim), &solution.values))
    }

    /// Makes `value` zero where a solved loop is out of range. What it reads there gets a border of zeros, which
    /// often sees to that by itself.
    fn keep_in_range(&mut self, value: Term, dim: usize, solution: &Solution) -> Term {
        let (index, size) = (self.solved(dim, solution), self.terms.sizes.of_loops[dim]);
        let end = self.terms.sizes.value(size);
        if matches!(self.terms.as_index(index), Some(Expr::Binary(BinaryOp::Mod, _, divisor)) if **divisor == end)
        {
            return value;
        }
        let moved = self.terms.loops(index) & solution.element.iter().copied().collect();
        for term in self.terms.under(&[value]) {
            let Kind::Read(role, subscripts) = self.terms.kind(term) else { continue };
            let axes = subscripts.iter().zip(&self.terms.sizes.of_axes[role.operand(self.spec)]);
            let may_leave = |(&subscript, &size): (&Term, &SizeId)| {
                !(self.terms.loops(subscript) & moved).is_empty()
                    && self.terms.as_loop(subscript, size).is_none()
            };
            if axes.clone().any(may_leave) {
                self.padded.insert(*role);
            }
        }
        let is_inside = self.terms.is_inside(index, end);
        let is_outside_too = |this: &Placer, (role, axis): (Role, usize), subscript| {
            let operand = role.operand(this.spec);
            let is_zero = |border| matches!(border, Border::Constant(it) if it == Literal::Int(0));
            subscript == index
                && this.terms.sizes.of_axes[operand][axis] == size
                && this.padded.contains(&role)
                && this.spec.operands[operand].border.is_none_or(is_zero)
        };
        self.restrict(value, is_inside, &is_outside_too, true, MASK_DEPTH)
    }

    /// `value` where `condition` holds, and zero elsewhere. In a product, the condition goes to the read that it
    /// is about, which `is_about` knows by a subscript. That keeps the sum around it a contraction.
    fn restrict(
        &mut self,
        value: Term,
        condition: Term,
        is_about: About,
        is_implied: bool,
        depth: usize,
    ) -> Term {
        let inside = self.restrict_read(value, condition, is_about, is_implied, depth);
        inside.unwrap_or_else(|| self.terms.mask(condition, value))
    }

    fn restrict_read(
        &mut self,
        value: Term,
        condition: Term,
        is_about: About,
        is_implied: bool,
        depth: usize,
    ) -> Option<Term> {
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
            (_, Some(Mul)) => (0..2).filter(|&side| self.is_finite(parts[1 - side], depth)).collect(),
            (_, Some(Select)) if self.terms.as_number(parts[2]) == Some(0.0) => vec![1],
            (_, Some(Neg | Conj | Real)) => vec![0],
            _ => vec![self.terms.as_cast(value).map(|_| 0)?],
        };
        let inner = |side: usize| {
            Some((
                side,
                self.restrict_read(parts[side], condition, is_about, is_implied, depth.checked_sub(1)?)?,
            ))
        };
        let (side, part) = candidates.into_iter().find_map(inner)?;
        parts[side] = part;
        Some(self.terms.push(kind.with_arguments(parts), self.terms.ty(value)))
    }

    /// Whether a term is finite wherever the operands are.
    pub(super) fn is_finite(&self, term: Term, depth: usize) -> bool {
        let are_finite = |parts: &[Term]| depth > 0 && parts.iter().all(|&it| self.is_finite(it, depth - 1));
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

/// Takes an operand with one of its axes, and the subscript there.
type About<'a> = &'a dyn Fn(&Placer, (Role, usize), Term) -> bool;
