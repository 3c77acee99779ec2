//! How a reduction spreads its adjoint over its terms.

use super::terms::{Kind, Term, Terms, is_discrete};
use crate::{
    affine::LoopSet,
    scalar::ElementType,
    spec::{
        Function::{self, *},
        Literal, Type,
    },
};

/// Two roundings of one value lie within so many units in the last place, unless its parts cancel.
const ROUNDING: f64 = 4.0;

impl Terms {
    /// The gradient by `term`, whose reduction over `loops` is `result`.
    pub fn spread(
        &mut self,
        function: Function,
        loops: LoopSet,
        term: Term,
        result: Term,
        adjoint: Term,
    ) -> Option<Term> {
        let weight = match function {
            Add => return Some(adjoint),
            Mul => {
                let others = self.product_of_others(loops, term);
                self.conj(others)
            }
            Logaddexp => {
                // Where every term is -inf, none has any weight.
                let (least, zero) = (self.beside(f64::NEG_INFINITY, term), self.beside(0.0, term));
                let is_empty = self.call(Eq, &[result, least]);
                let shift = self.call(Select, &[is_empty, zero, result]);
                let exponent = self.call(Sub, &[term, shift]);
                self.call(Exp, &[exponent])
            }
            MaxSigned | MinSigned => {
                let wins = self.attains(function, loops, term, result);
                let count = self.count_winners(function, loops, wins, term);
                let share = self.div(adjoint, count);
                return Some(self.mask(wins, share));
            }
            _ => return None,
        };
        Some(self.mul(adjoint, weight))
    }

    /// Where the terms are `select(belongs, term, identity)`, only those that belong count. In that form, a group
    /// need not look at the terms of the others.
    fn count_winners(&mut self, function: Function, loops: LoopSet, wins: Term, term: Term) -> Term {
        let identity = if function == MaxSigned { f64::NEG_INFINITY } else { f64::INFINITY };
        let belongs = match self.as_call(term) {
            Some((Select, parts)) if self.as_number(parts[2]) == Some(identity) => parts[0],
            _ => return self.count_where(loops, wins, term),
        };
        let one = self.push(Kind::Const(Literal::Int(1)), Type::Fixed(ElementType::I32));
        let each = self.mask(wins, one);
        let each = self.mask(belongs, each);
        let count = self.reduce(Add, loops, each);
        let count = self.call(MaxSigned, &[count, one]);
        self.cast(count, &self.ty(term))
    }

    /// The count has the real type of `beside`.
    fn count_where(&mut self, loops: LoopSet, condition: Term, beside: Term) -> Term {
        let one = self.number(1.0, &self.real_type(&self.ty(beside)));
        let each = self.mask(condition, one);
        self.sum(loops, each)
    }

    /// The product of all terms but each one. The zeros among them are set apart, and a single one counts as the
    /// factor that it is, so that this has the right derivative too.
    fn product_of_others(&mut self, loops: LoopSet, term: Term) -> Term {
        let [zero, one] = [0.0, 1.0].map(|it| self.beside(it, term));
        let is_zero = self.call(Eq, &[term, zero]);
        let nonzero = self.call(Select, &[is_zero, one, term]);
        let product = self.reduce(Mul, loops, nonzero);
        let quotient = self.call(Div, &[product, nonzero]);

        let zeros = self.count_where(loops, is_zero, term);
        let [none, single] = [0.0, 1.0].map(|it| self.beside(it, zeros));
        let own = self.mask(is_zero, single);
        let other_zeros = self.call(Sub, &[zeros, own]);
        let vanishing = self.mask(is_zero, term);
        let all_vanishing = self.sum(loops, vanishing);
        let other = self.call(Sub, &[all_vanishing, vanishing]);
        let [has_none, has_single] = [none, single].map(|it| self.call(Eq, &[other_zeros, it]));
        let other = self.mask(has_single, other);
        let factor = self.call(Select, &[has_none, one, other]);
        self.call(Mul, &[quotient, factor])
    }

    /// Whether `term` is one of those that equal their extremum. At least one is.
    fn attains(&mut self, function: Function, loops: LoopSet, term: Term, extremum: Term) -> Term {
        let mut tests = vec![self.call(Eq, &[term, extremum]), self.call(Ne, &[term, term])];
        if !self.rounds_one_way(term) {
            // Each kernel that computes the term may round it differently, but a position is exact.
            let search = if function == MaxSigned { Argmax } else { Argmin };
            let mut sides = [self.position(loops), self.reduce(search, loops, term)];
            // Narrow positions leave a vector as many lanes as the terms have.
            let count =
                loops.iter().try_fold(1i64, |count, dim| count.checked_mul(self.sizes.loop_extent(dim)?));
            if count.is_some_and(|count| count <= i32::MAX.into()) {
                sides = sides.map(|side| self.cast(side, &Type::Fixed(ElementType::I32)));
            }
            tests.push(self.call(Eq, &sides));
            tests.extend(self.is_near(term, extremum));
        }
        tests.into_iter().reduce(|any, next| self.call(BitwiseOr, &[any, next])).expect("there are tests")
    }

    /// Whether two values may be roundings of one.
    fn is_near(&mut self, term: Term, extremum: Term) -> Option<Term> {
        let unit = match self.ty(term) {
            Type::Fixed(ElementType::F32) => f32::EPSILON.into(),
            Type::Fixed(ElementType::F64) => f64::EPSILON,
            _ => return None,
        };
        let difference = self.call(Sub, &[term, extremum]);
        let [distance, size] = [difference, extremum].map(|it| self.call(Abs, &[it]));
        let tolerance = self.scale(ROUNDING * unit, size);
        Some(self.call(Lt, &[distance, tolerance]))
    }

    /// Whether all code for a term gives the same bits. A product may be fused with a sum, a sum may take any
    /// order, and a function may have several approximations.
    fn rounds_one_way(&self, root: Term) -> bool {
        let (mut adds, mut multiplies) = (0, 0);
        for term in self.under(&[root]).into_iter().filter(|&term| !is_discrete(&self.ty(term))) {
            match (self.kind(term), self.as_call(term).map(|call| call.0)) {
                (Kind::Read(..) | Kind::Const(_) | Kind::Reduce(MaxSigned | MinSigned, ..), _) => {}
                _ if self.as_cast(term).is_some() => {}
                (_, Some(Neg | Negf | Select | MaxSigned | MinSigned | Floor | Ceil | Round | Trunc)) => {}
                (Kind::Call(_, inner), Some(Abs)) if self.ty(inner[0]) == self.ty(term) => {}
                (_, Some(Add | Sub)) => adds += 1,
                (_, Some(Mul | Square)) => multiplies += 1,
                _ => return false,
            }
        }
        adds + multiplies <= 1
    }
}
