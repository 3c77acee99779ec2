//! Arithmetic on terms that simplifies as it goes.
//!
//! A *mask* is `select(condition, value, 0)`. It stays outside the factors that it meets, so that a branch
//! which is not taken gives no gradient even where its derivative is infinite.

use super::terms::{Kind, Term, Terms};
use crate::{
    affine::{BinaryOp, Expr, LoopSet},
    spec::{
        Callee,
        Function::{self, *},
        Literal, Type,
    },
};

/// How far a sum looks into a product for factors. A shared factor is visited once for each use.
const FACTOR_DEPTH: usize = 8;

impl Terms {
    /// As [`Terms::call`], simplified.
    pub fn apply(&mut self, function: Function, arguments: &[Term]) -> Term {
        let numbers: Vec<_> = arguments.iter().map(|&argument| self.as_number(argument)).collect();
        match (function, arguments, &numbers[..]) {
            (Add, &[a, b], _) => self.add(a, b),
            (Mul, &[a, b], _) => self.mul(a, b),
            (Div, &[a, b], _) => self.div(a, b),
            (Neg, &[a], _) => self.neg(a),
            (Sub, &[a, _], &[Some(x), Some(y)]) => self.beside(x - y, a),
            (Pow | Powf, &[a, _], &[_, Some(0.0)]) => self.beside(1.0, a),
            (Pow | Powf, &[a, _], &[_, Some(1.0)]) => a,
            (Pow | Powf, &[a, _], &[_, Some(2.0)]) => self.call(Mul, &[a, a]),
            (Invert, &[a], _) => self.not(a),
            (Select, &[condition, a, b], _) => match self.truth(condition) {
                Some(truth) => [b, a][usize::from(truth)],
                None => self.call(Select, arguments),
            },
            _ => self.call(function, arguments),
        }
    }

    fn truth(&self, condition: Term) -> Option<bool> {
        let (function @ (Eq | Ne), sides) = self.as_call(condition)? else { return None };
        Some((self.as_number(sides[0])? == self.as_number(sides[1])?) == (function == Eq))
    }

    pub fn not(&mut self, condition: Term) -> Term {
        match self.as_call(condition) {
            Some((Eq, sides)) => self.call(Ne, &sides),
            Some((Ne, sides)) => self.call(Eq, &sides),
            Some((Invert, inner)) => inner[0],
            _ => self.call(Invert, &[condition]),
        }
    }

    pub fn all(&mut self, conditions: impl IntoIterator<Item = Term>) -> Option<Term> {
        conditions.into_iter().reduce(|all, next| self.call(BitwiseAnd, &[all, next]))
    }

    pub fn mask(&mut self, condition: Term, value: Term) -> Term {
        let zero = self.beside(0.0, value);
        self.apply(Select, &[condition, value, zero])
    }

    /// The condition and the value of a mask that is computed anew for each element of `other`. Moving any
    /// other would put a `select` inside a contraction.
    fn as_mask(&self, term: Term, other: Term) -> Option<[Term; 2]> {
        let (Select, parts) = self.as_call(term)? else { return None };
        let is_mask = self.as_number(parts[2]) == Some(0.0) && self.loops(term).includes(self.loops(other));
        is_mask.then(|| [parts[0], parts[1]])
    }

    fn as_negation(&self, term: Term) -> Option<Term> {
        if let (Neg, inner) = self.as_call(term)? { Some(inner[0]) } else { None }
    }

    fn as_reciprocal(&self, term: Term) -> Option<Term> {
        let (Div, sides) = self.as_call(term)? else { return None };
        (self.as_number(sides[0]) == Some(1.0)).then(|| sides[1])
    }

    /// A number and the term that it multiplies.
    fn as_multiple(&self, term: Term) -> Option<(f64, Term)> {
        match self.as_call(term)? {
            (Neg, inner) => Some((-1.0, inner[0])),
            (Mul, sides) if self.ty(sides[1]) == self.ty(term) => Some((self.as_number(sides[0])?, sides[1])),
            _ => None,
        }
    }

    /// The number goes on the outside, where it meets others.
    pub fn scale(&mut self, factor: f64, term: Term) -> Term {
        if let Some(number) = self.as_number(term) {
            return self.beside(factor * number, term);
        }
        match self.as_multiple(term).map_or((factor, term), |(own, inner)| (factor * own, inner)) {
            (1.0, term) => term,
            (-1.0, term) => self.call(Neg, &[term]),
            (factor, term) => {
                let factor = self.beside(factor, term);
                self.call(Mul, &[factor, term])
            }
        }
    }

    pub fn neg(&mut self, term: Term) -> Term {
        self.scale(-1.0, term)
    }

    pub fn add(&mut self, a: Term, b: Term) -> Term {
        let [first, second] = [a, b].map(|term| self.as_multiple(term).unwrap_or((1.0, term)));
        if first.1 == second.1 {
            return self.scale(first.0 + second.0, first.1);
        }
        let [this, that] = [first.1, second.1].map(|term| self.as_mask(term, term));
        let Some(([condition, x], [other, y])) = this.zip(that) else { return self.plain_sum(a, b) };
        if condition == other {
            let [x, y] = [self.scale(first.0, x), self.scale(second.0, y)];
            let sum = self.add(x, y);
            return self.mask(condition, sum);
        }
        let sum = self.plain_sum(a, b);
        if self.not(condition) == other {
            return sum;
        }
        let either = self.call(BitwiseOr, &[condition, other]);
        self.mask(either, sum)
    }

    /// As [`Terms::add`], for a sum that no factor will meet. Two contractions with a factor in common become one.
    pub fn last_sum(&mut self, a: Term, b: Term) -> Term {
        self.as_one_contraction(a, b).unwrap_or_else(|| self.plain_sum(a, b))
    }

    /// That pays if the other factors are added less often than they are multiplied, as in a Gram matrix's gradient.
    fn as_one_contraction(&mut self, a: Term, b: Term) -> Option<Term> {
        let ((loops, first), (other_loops, second)) = self.as_contraction(a).zip(self.as_contraction(b))?;
        let common = *first.iter().find(|factor| second.contains(factor))?;
        let rest = [first, second].map(|[x, y]| if x == common { y } else { x });
        let is_alike = loops == other_loops && self.ty(rest[0]) == self.ty(rest[1]);
        (is_alike && !self.loops_of(&rest).includes(self.loops(common))).then(|| {
            let rest = self.plain_sum(rest[0], rest[1]);
            let product = self.mul(common, rest);
            self.reduce(Add, loops, product)
        })
    }

    /// The loops and the factors of a sum of products.
    fn as_contraction(&mut self, term: Term) -> Option<(LoopSet, [Term; 2])> {
        if let Some((Conj, inner)) = self.as_call(term) {
            let (loops, factors) = self.as_contraction(inner[0])?;
            return Some((loops, factors.map(|factor| self.conj(factor))));
        }
        let Kind::Reduce(Add, bound, product) = self.kind(term) else { return None };
        let (Mul, factors) = self.as_call(*product)? else { return None };
        Some((bound.iter().copied().collect(), [factors[0], factors[1]]))
    }

    fn plain_sum(&mut self, a: Term, b: Term) -> Term {
        match (self.as_negation(a), self.as_negation(b)) {
            (_, Some(b)) => self.call(Sub, &[a, b]),
            (Some(a), _) => self.call(Sub, &[b, a]),
            _ => self.call(Add, &[a, b]),
        }
    }

    pub fn mul(&mut self, a: Term, b: Term) -> Term {
        let ty = self.ty(a).meet(&self.ty(b)).clone();
        for (a, b) in [(a, b), (b, a)] {
            if let Some(number) = self.as_number(a) {
                let b = self.cast(b, &ty);
                return self.scale(number, b);
            } else if let Some((number, a)) = self.as_multiple(a) {
                let product = self.mul(a, b);
                return self.scale(number, product);
            }
        }
        for (a, b) in [(a, b), (b, a)] {
            if let Some([condition, a]) = self.as_mask(a, b) {
                let product = self.mul(a, b);
                return self.mask(condition, product);
            } else if let Some(divisor) = self.as_reciprocal(b).filter(|_| !self.are_crossed(a, b)) {
                return self.div(a, divisor);
            }
        }
        self.call(Mul, &[a.min(b), a.max(b)])
    }

    /// Whether each varies with a loop that the other lacks. A product of two such is quicker than a quotient.
    fn are_crossed(&self, a: Term, b: Term) -> bool {
        !self.loops(a).includes(self.loops(b)) && !self.loops(b).includes(self.loops(a))
    }

    pub fn div(&mut self, a: Term, b: Term) -> Term {
        if let Some((number, a)) = self.as_multiple(a) {
            let quotient = self.div(a, b);
            self.scale(number, quotient)
        } else if let Some([condition, a]) = self.as_mask(a, b) {
            let quotient = self.div(a, b);
            self.mask(condition, quotient)
        } else {
            self.call(Div, &[a, b])
        }
    }

    pub fn cast(&mut self, term: Term, ty: &Type) -> Term {
        if self.ty(term) == *ty {
            term
        } else if let Some((number, inner)) = self.as_multiple(term).filter(|it| it.0 == -1.0) {
            let cast = self.cast(inner, ty);
            self.scale(number, cast)
        } else if let Some([condition, value]) = self.as_mask(term, term) {
            let cast = self.cast(value, ty);
            self.mask(condition, cast)
        } else {
            self.push(Kind::Call(Callee::Fixed(CastSigned), vec![term]), ty.clone())
        }
    }

    pub fn conj(&mut self, term: Term) -> Term {
        if self.is_real(&self.ty(term)) || self.as_number(term).is_some() {
            term
        } else if let Some((number, inner)) = self.as_multiple(term) {
            let conjugate = self.conj(inner);
            self.scale(number, conjugate)
        } else if let Some(divisor) = self.as_reciprocal(term) {
            let sides = [self.beside(1.0, term), self.conj(divisor)];
            self.call(Div, &sides)
        } else if let Some([condition, value]) = self.as_mask(term, term) {
            let conjugate = self.conj(value);
            self.mask(condition, conjugate)
        } else if let Some((Conj, inner)) = self.as_call(term) {
            inner[0]
        } else {
            self.call(Conj, &[term])
        }
    }

    /// A gradient as one for a value of type `ty`. A real value takes only its real part.
    pub fn project(&mut self, gradient: Term, ty: &Type) -> Term {
        let own = self.ty(gradient);
        let is_complex = |ty: &Type| !self.is_real(ty) && !matches!(ty, Type::Variable(_));
        if own == *ty || self.is_real(&own) || is_complex(ty) || !self.is_real(ty) && !is_complex(&own) {
            return self.cast(gradient, ty);
        }
        let real = self.call(Real, &[gradient]);
        let real = self.cast(real, ty);
        if self.is_real(ty) {
            return real;
        }
        let imaginary = self.call(Imag, &[gradient]);
        let imaginary = self.times_unit(imaginary, ty);
        self.add(real, imaginary)
    }

    /// `1j` times a real term, as a value of `ty`. That is zero where a variable stands for a real type.
    pub fn times_unit(&mut self, term: Term, ty: &Type) -> Term {
        let unit = if let Type::Variable(_) = ty {
            // The root of -1 is NaN in a real type.
            let minus_one = self.number(-1.0, ty);
            let root = self.call(Sqrt, &[minus_one]);
            let exists = self.call(Eq, &[root, root]);
            self.mask(exists, root)
        } else {
            self.push(Kind::Const(Literal::Complex(0.0, 1.0)), ty.clone())
        };
        let term = self.cast(term, ty);
        self.call(Mul, &[term, unit])
    }

    /// The sum of `term` over `loops`, with the factors that do not vary outside it.
    pub fn sum(&mut self, loops: LoopSet, term: Term) -> Term {
        let (varied, repeated) = (loops & self.loops(term), loops.without(self.loops(term)));
        let mut sum = if varied.is_empty() { term } else { self.sum_varied(varied, term) };
        let sizes = repeated.iter().map(|dim| self.loop_size(dim));
        if let Some(count) = sizes.reduce(|a, b| Expr::binary(BinaryOp::Mul, a, b)) {
            let count = self.index(count);
            let count = self.cast(count, &self.real_type(&self.ty(term)));
            sum = self.mul(sum, count);
        }
        sum
    }

    fn sum_varied(&mut self, loops: LoopSet, term: Term) -> Term {
        if let Some([condition, value]) = self.as_mask(term, term)
            && (self.loops(condition) & loops).is_empty()
        {
            let sum = self.sum(loops, value);
            return self.mask(condition, sum);
        }
        let (outside, inside) = self.factors(term, loops, FACTOR_DEPTH);
        let inside = inside.expect("the term varies");
        let sum = match self.kind(inside).clone() {
            Kind::Reduce(Add, inner, term) => self.reduce(Add, loops | inner.into_iter().collect(), term),
            _ => self.reduce(Add, loops, inside),
        };
        outside.map_or(sum, |outside| self.mul(outside, sum))
    }

    /// Two terms whose product is `term`: one that does not vary with `loops`, and the rest. `None` is 1.
    fn factors(&mut self, term: Term, loops: LoopSet, depth: usize) -> (Option<Term>, Option<Term>) {
        if (self.loops(term) & loops).is_empty() {
            return (Some(term), None);
        }
        let Some((function, parts)) = self.as_call(term).filter(|_| depth > 0) else {
            return (None, Some(term));
        };
        let mut split = |part| self.factors(part, loops, depth - 1);
        let (first, second) = match function {
            Neg => (split(parts[0]), (Some(self.beside(-1.0, term)), None)),
            Mul => (split(parts[0]), split(parts[1])),
            Div if (self.loops(parts[1]) & loops).is_empty() => {
                let one = self.beside(1.0, parts[1]);
                (self.factors(parts[0], loops, depth - 1), (Some(self.call(Div, &[one, parts[1]])), None))
            }
            _ => return (None, Some(term)),
        };
        let mut product = |a: Option<Term>, b| a.into_iter().chain(b).reduce(|a, b| self.mul(a, b));
        match product(first.0, second.0) {
            None => (None, Some(term)),
            outside => (outside, product(first.1, second.1)),
        }
    }
}
