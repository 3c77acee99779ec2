//! From the adjoints of an input's reads to the updates of its gradient.

use super::{
    Role,
    reverse::Arrival,
    terms::{INDEX, Term, Terms},
};
use crate::{
    affine::{BinaryOp, Expr},
    spec::{Border, Function::*, OpSpec},
};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// `gradient[subscripts] += value`, at each point of the loops in the subscripts.
pub struct Update {
    pub subscripts: Vec<Term>,
    pub value: Term,
}

pub struct Placer<'a> {
    pub spec: &'a OpSpec,
    pub terms: &'a mut Terms,
    /// The shape of each operand, if a call has told them. They only choose among forms that are all right.
    pub shapes: Option<&'a [Vec<usize>]>,
    /// The operands that the gradient reads past their ends, and that need a border for it.
    pub padded: FxHashSet<Role>,
}

impl Placer<'_> {
    /// One update of every element, and then the scatters.
    pub fn updates(&mut self, input: usize, arrivals: &[Arrival]) -> Vec<Update> {
        let (mut element, mut total, mut scatters) = (Vec::new(), None, Vec::<Update>::new());
        for arrival in arrivals.iter().filter(|arrival| arrival.input == input) {
            let Some((own, mut value)) = self.as_reads(arrival, &element) else {
                let new = self.scatter(arrival);
                match scatters.iter_mut().find(|it| it.subscripts == new.subscripts) {
                    Some(same) => same.value = self.terms.add(same.value, new.value),
                    None => scatters.push(new),
                }
                continue;
            };
            if let Some(earlier) = total {
                let renamed = own.into_iter().zip(element.iter().copied().map(Expr::Dim)).collect_vec();
                value = self.terms.substitute(value, &renamed, &mut FxHashMap::default());
                value = self.terms.plain_sum(earlier, value);
            } else {
                element = own;
            }
            total = Some(value);
        }
        // Without a call, only an update of every element ties the gradient's shape to the input's.
        if total.is_none() && (scatters.is_empty() || self.shapes.is_none()) {
            for size in self.terms.sizes.of_axes[input].clone() {
                element.push(self.terms.spare_loop(size, element.iter().copied().collect()));
            }
            total = Some(self.terms.number(0.0, &self.spec.operands[input].element));
        }
        let subscripts = element.into_iter().map(|dim| self.terms.index(Expr::Dim(dim))).collect();
        total.map(|value| Update { subscripts, value }).into_iter().chain(scatters).collect()
    }

    fn scatter(&mut self, &Arrival { input, read, adjoint }: &Arrival) -> Update {
        let (terms, mut value) = (&mut *self.terms, adjoint);
        let mut subscripts = terms.kind(read).arguments().to_vec();
        let Some(border) = self.spec.operands[input].border else { return Update { subscripts, value } };
        for (subscript, size) in subscripts.iter_mut().zip(terms.sizes.of_axes[input].clone()) {
            if terms.as_loop(*subscript, size).is_none() {
                let (index, size) = (terms.cast(*subscript, &INDEX), terms.sizes.value(size));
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
    pub fn is_inside(&mut self, index: Term, size: Expr) -> Term {
        let [start, end] = [Expr::Const(0), size].map(|it| self.index(it));
        let tests = [self.call(Ge, &[index, start]), self.call(Lt, &[index, end])];
        self.call(BitwiseAnd, &tests)
    }

    /// The element of an axis that `index` stands for. Outside a constant border, it is the nearest.
    fn folded(&mut self, border: Border, index: Term, size: Expr) -> Term {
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
