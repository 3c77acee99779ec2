//! From the adjoints of an input's reads to the updates of its gradient.

mod edges;
mod masks;
mod windows;

use super::{
    Role,
    reverse::Arrival,
    terms::{Kind, Term, Terms},
};
use crate::{
    affine::{BinaryOp, Expr},
    spec::{Border, Function::*, OpSpec, Type},
};
use edges::MOST_PIECES;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// `gradient[subscripts] += value`, at each point of the loops in the subscripts.
pub struct Update {
    pub subscripts: Vec<Term>,
    pub value: Term,
}

/// What becomes of a window past a border that repeats elements.
#[derive(Clone, Copy, PartialEq)]
enum Edges {
    /// It is read, and only what falls outside is added apart.
    Apart,
    Scattered,
}

pub struct Placer<'a> {
    pub spec: &'a OpSpec,
    pub terms: &'a mut Terms,
    pub is_for_call: bool,
    /// The operands that the gradient reads past their ends, and that need a border for it.
    pub padded: FxHashSet<Role>,
}

impl Placer<'_> {
    /// One update of every element, and then the others.
    pub fn updates(&mut self, input: usize, arrivals: &[Arrival]) -> Vec<Update> {
        let updates = self.updates_with(Edges::Apart, input, arrivals);
        // Each read of a written-out window may have few pieces, and all together many.
        if updates.len() > 1 + MOST_PIECES {
            self.updates_with(Edges::Scattered, input, arrivals)
        } else {
            updates
        }
    }

    fn updates_with(&mut self, edges: Edges, input: usize, arrivals: &[Arrival]) -> Vec<Update> {
        let (mut element, mut total, mut others) = (Vec::new(), None, Vec::<Update>::new());
        // An empty input has no element that a scatter could land on.
        let has_elements = !self.terms.sizes.is_empty(input);
        for arrival in arrivals.iter().filter(|arrival| arrival.input == input && has_elements) {
            let (whole, mut parts) = self.placed(edges, arrival, &element);
            match (whole, total) {
                (None, _) => {}
                (Some((own, value)), None) => (element, total) = (own, Some(value)),
                (Some((own, value)), Some(_)) if self.turns_pairs(value, &own, &element) => {
                    parts.push(Update { subscripts: self.terms.at(&own), value });
                }
                (Some((own, value)), Some(earlier)) => {
                    let renamed = own.into_iter().zip(element.iter().copied().map(Expr::Dim)).collect_vec();
                    let value = self.terms.substitute(value, &renamed, &mut FxHashMap::default());
                    total = Some(self.terms.last_sum(earlier, value));
                }
            }
            for new in parts {
                match others.iter_mut().find(|it| it.subscripts == new.subscripts) {
                    Some(same) => same.value = self.terms.add(same.value, new.value),
                    None => others.push(new),
                }
            }
        }
        // Without a call, only an update of every element ties the gradient's shape to the input's.
        if total.is_none() && (others.is_empty() || !self.is_for_call) {
            for size in self.terms.sizes.of_axes[input].clone() {
                element.push(self.terms.spare_loop(size, element.iter().copied().collect()));
            }
            total = Some(self.terms.number(0.0, &self.spec.operands[input].element));
        }
        let subscripts = self.terms.at(&element);
        total.map(|value| Update { subscripts, value }).into_iter().chain(others).collect()
    }

    /// What each element reads of one arrival, with the loop of each axis, and the updates that do the rest.
    fn placed(
        &mut self,
        edges: Edges,
        arrival: &Arrival,
        preferred: &[usize],
    ) -> (Option<(Vec<usize>, Term)>, Vec<Update>) {
        let border = self.spec.operands[arrival.input].border;
        if let Some(whole) = self.as_reads(arrival, border, preferred) {
            return (Some(whole), Vec::new());
        }
        if edges == Edges::Apart
            && let Some(border) = border.filter(|border| !matches!(border, Border::Constant(_)))
            && let Some((element, value)) = self.as_reads(arrival, None, preferred)
            && let Some(outside) = self.outside(arrival, &element)
        {
            let pieces = self.edges(arrival.input, border, &outside, (&element, value));
            return (Some((element, value)), pieces);
        }
        (None, vec![self.scatter(arrival)])
    }

    /// Whether moving `value` from the loops `own` to `element` would turn round a matrix that takes long to compute,
    /// as that of the forces between all pairs of bodies does. The two would then no longer be one.
    fn turns_pairs(&self, value: Term, own: &[usize], element: &[usize]) -> bool {
        let (terms, new) = (&*self.terms, element.iter().filter(|dim| !own.contains(dim)).collect_vec());
        terms.under(&[value]).into_iter().any(|term| match terms.kind(term) {
            Kind::Reduce(_, bound, part) => {
                bound.iter().any(|dim| new.contains(&dim)) && !self.is_finite(*part)
            }
            _ => false,
        })
    }

    fn scatter(&mut self, &Arrival { input, read, adjoint }: &Arrival) -> Update {
        let (terms, mut value) = (&mut *self.terms, adjoint);
        let mut subscripts = terms.kind(read).arguments().to_vec();
        let Some(border) = self.spec.operands[input].border else { return Update { subscripts, value } };
        for (subscript, size) in subscripts.iter_mut().zip(terms.sizes.of_axes[input].clone()) {
            if terms.as_loop(*subscript, size).is_none() {
                let (index, size) = (terms.cast(*subscript, &Type::INDEX), terms.sizes.value(size));
                if let Border::Constant(_) = border {
                    let is_inside = terms.is_inside(index, size.clone());
                    value = terms.mask(is_inside, value);
                }
                *subscript = terms.folded(border, index, size);
            }
        }
        let lost = terms.loops(read).without(terms.loops_of(&subscripts));
        Update { value: terms.sum(lost, value), subscripts }
    }
}

impl Terms {
    /// These loops as subscripts.
    pub fn at(&mut self, loops: &[usize]) -> Vec<Term> {
        loops.iter().map(|&dim| self.index(Expr::Dim(dim))).collect()
    }

    pub fn is_inside(&mut self, index: Term, size: Expr) -> Term {
        let [start, end] = [Expr::Const(0), size].map(|it| self.index(it));
        let tests = [self.call(Ge, &[index, start]), self.call(Lt, &[index, end])];
        self.call(BitwiseAnd, &tests)
    }

    /// The element of an axis that `index` stands for. Outside a constant border, it is the nearest.
    pub fn folded(&mut self, border: Border, index: Term, size: Expr) -> Term {
        let mut of_size = |times, plus| {
            let multiple = Expr::binary(BinaryOp::Mul, size.clone(), Expr::Const(times));
            self.index(Expr::binary(BinaryOp::Add, multiple, Expr::Const(plus)))
        };
        let [zero, one, end] = [of_size(0, 0), of_size(0, 1), of_size(1, 0)];
        let (period, mirror) = match border {
            Border::Edge | Border::Constant(_) => {
                let last = of_size(1, -1);
                let above = self.call(MaxSigned, &[index, zero]);
                return self.call(MinSigned, &[above, last]);
            }
            Border::Wrap => return self.call(Mod, &[index, end]),
            Border::Reflect => (of_size(2, -2), of_size(2, -2)),
            Border::Symmetric => (of_size(2, 0), of_size(2, -1)),
        };
        let period = self.call(MaxSigned, &[period, one]);
        let phase = self.call(Mod, &[index, period]);
        let (is_upright, mirrored) = (self.call(Lt, &[phase, end]), self.call(Sub, &[mirror, phase]));
        self.call(Select, &[is_upright, phase, mirrored])
    }
}
