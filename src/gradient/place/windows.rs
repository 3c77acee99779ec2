//! The gradient by a read at affine subscripts, as a value that each element of the input *reads*.
//!
//! Where the op reads `I[2 * o + k]`, the element `w` of `I` is met at `o = (w - k) // 2`. So its gradient is
//! the sum over `k` of the adjoint at that `o`, wherever that is whole and in range.

use super::{Placer, masks::Restriction};
use crate::{
    affine::{BinaryOp, Expr, LoopSet},
    gradient::{
        Role,
        indices::{loops_in, minus, step, substituted},
        reverse::Arrival,
        sizes::SizeId,
        terms::{Kind, Term, is_discrete},
    },
    spec::{Border, Function::*, Literal},
};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// Reading may visit so many times the points that a scatter would. Any stride makes it more.
const MOST_WASTE: f64 = 1.5;
/// The same, where a scatter would first store more than so many terms for each element of the input.
const MOST_WASTE_TO_SAVE_MEMORY: f64 = 16.0;
const MOST_STORED_TERMS: f64 = 16.0;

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
    /// The read's loops that are neither solved nor kept by an axis.
    open: LoopSet,
    /// How many times the points of a scatter are visited.
    waste: f64,
}

impl Solution {
    fn set(&mut self, dim: usize, value: Expr) {
        let known = [(dim, value)];
        self.values.iter_mut().for_each(|it| it.1 = substituted(&it.1, &known));
        self.zeros.iter_mut().for_each(|it| it.0 = substituted(&it.0, &known));
        self.values.extend(known);
        self.open = self.open.without(LoopSet::of(dim));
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
            let is_about = &|_: &Placer, _, subscript| Some(subscript) == index;
            value = self.restrict(value, Restriction { condition: holds, is_about, is_implied: false });
        }
        let solved = solution.values.iter().map(|(dim, _)| *dim).chain(solution.element.iter().copied());
        let left = self.terms.loops(read).without(solved.collect());
        Some((solution.element, self.terms.sum(left, value)))
    }

    fn solve(
        &mut self,
        arrival @ &Arrival { input, read, .. }: &Arrival,
        border: Option<Border>,
        preferred: &[usize],
    ) -> Option<Solution> {
        let sizes = self.terms.sizes.of_axes[input].clone();
        let subscripts = self.terms.kind(read).arguments().to_vec();
        let mut taken = self.terms.loops(read);
        let mut solution = Solution { open: taken, waste: 1.0, ..Solution::default() };
        // An axis that a loop runs over keeps it.
        let keep = |(&subscript, &size)| {
            let dim = self.terms.as_loop(subscript, size).filter(|&dim| solution.open.contains(dim))?;
            solution.open = solution.open.without(LoopSet::of(dim));
            Some(dim)
        };
        let kept = subscripts.iter().zip(&sizes).map(keep).collect_vec();
        for (axis, &size) in sizes.iter().enumerate() {
            let wanted = preferred.get(axis).copied().filter(|&dim| !taken.contains(dim));
            let element = kept[axis].or(wanted).unwrap_or_else(|| self.terms.spare_loop(size, taken));
            taken = taken | LoopSet::of(element);
            solution.element.push(element);
            if kept[axis].is_none() {
                let index = substituted(self.terms.as_index(subscripts[axis])?, &solution.values);
                self.solve_axis(index, element, border, &mut solution)?;
            }
        }
        let is_large = self.stored_terms(arrival).is_some_and(|terms| terms > MOST_STORED_TERMS);
        (solution.waste <= if is_large { MOST_WASTE_TO_SAVE_MEMORY } else { MOST_WASTE }).then_some(solution)
    }

    /// How many terms a scatter would store for each element of the input. It does if they are sums themselves.
    fn stored_terms(&self, &Arrival { input, read, adjoint }: &Arrival) -> Option<f64> {
        let (terms, loops) = (&*self.terms, self.terms.loops(read));
        let is_stored =
            |&term: &Term| matches!(terms.kind(term), Kind::Reduce(..)) && terms.loops(term).includes(loops);
        terms.under(&[adjoint]).into_iter().find(is_stored)?;
        let points = loops.iter().map(|dim| Some(terms.sizes.loop_extent(dim)? as f64));
        let elements = terms.sizes.of_axes[input].iter().map(|&size| Some(terms.sizes.extent(size)? as f64));
        Some(points.product::<Option<f64>>()? / elements.product::<Option<f64>>()?)
    }

    /// Solves `index == element` for the longest of its open loops. Without one, the equation is a condition.
    fn solve_axis(
        &self,
        index: Expr,
        element: usize,
        border: Option<Border>,
        solution: &mut Solution,
    ) -> Option<()> {
        let (sizes, repeats_nothing) =
            (&self.terms.sizes, matches!(border, None | Some(Border::Constant(_))));
        let Some(dim) = self.longest(loops_in(&index) & solution.open) else {
            return repeats_nothing.then(|| solution.zeros.push((minus(Expr::Dim(element), index), None)));
        };
        // A remainder by the axis' size wraps around it. A window that does is quicker to scatter.
        let is_rotation =
            |period| (loops_in(&index) & solution.open).len() == 1 && self.is_size_of(period, element);
        let (index, border) = match &index {
            Expr::Binary(BinaryOp::Mod, inner, period) if is_rotation(period) => {
                ((**inner).clone(), Some(Border::Wrap))
            }
            _ => (index, border),
        };
        let repeats_nothing = repeats_nothing && border != Some(Border::Wrap);
        let step = step(&index, dim).filter(|it| sizes.within(it).next().is_none())?;
        let rest = substituted(&index, &[(dim, Expr::Const(0))]);
        let window = loops_in(&rest) & solution.open;
        let (distance, stride) = match step.as_const() {
            Some(0) => return None,
            Some(step @ ..0) => (minus(rest, Expr::Dim(element)), Expr::Const(step.checked_neg()?)),
            _ => (minus(Expr::Dim(element), rest), step),
        };
        let by = |op, divisor| Expr::binary(op, distance.clone(), divisor).simplified();
        let (size, is_strided) = (sizes.of_loops[element], stride != Expr::Const(1));
        let visits = match sizes.extent(size).zip(sizes.loop_extent(dim)).filter(|_| !window.is_empty()) {
            Some((all, own)) => all as f64 / own.max(1) as f64,
            None => 1.0,
        };
        solution.waste *= visits.max(stride.as_const().unwrap_or(1) as f64);
        let value = if repeats_nothing {
            solution.zeros.extend(is_strided.then(|| (by(BinaryOp::Mod, stride.clone()), Some(dim))));
            by(BinaryOp::FloorDiv, stride)
        } else if border == Some(Border::Wrap)
            && !is_strided
            && sizes.value(sizes.of_loops[dim]) == sizes.value(size)
        {
            by(BinaryOp::Mod, sizes.value(size))
        } else {
            return None;
        };
        solution.shifted.push((dim, window));
        solution.set(dim, value);
        Some(())
    }

    fn is_size_of(&self, value: &Expr, dim: usize) -> bool {
        let (sizes, size) = (&self.terms.sizes, self.terms.sizes.of_loops[dim]);
        *value == sizes.value(size) || value.as_const().is_some_and(|value| sizes.extent(size) == Some(value))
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
        self.restrict(
            value,
            Restriction { condition: is_inside, is_about: &is_outside_too, is_implied: true },
        )
    }
}
