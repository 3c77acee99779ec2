//! Indices, addresses and sizes in one canonical form, so that equal values compare equal.

use super::{BinaryOp, Expr, Fault, LoopSet};
use itertools::{EitherOrBoth, Itertools};
use std::{fmt, ops};

/// A factor that a polynomial cannot take apart.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Atom {
    /// The position of a loop of the nest.
    Loop(usize),
    /// A number that a graph, or a kernel, is given when it runs. Each numbers its own from zero.
    Param(usize),
    /// A number that the emitted code has computed. No plan holds one.
    Computed(usize),
    /// A subscript that the body computes: its place among those of its access, and the loops that it varies with.
    Data(usize, LoopSet),
    FloorDiv(Poly, i64),
    /// See [`Poly::divided_by`].
    Quotient(Poly, Poly),
    Min(Poly, Poly),
}

/// A sum of products of atoms. Coefficients wrap, as addresses do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Poly {
    /// Sorted, with sorted factors and no zero coefficient. The constant has no factors, so it comes first.
    terms: Vec<(Vec<Atom>, i64)>,
}

const MAX_AFFINE_ATOMS: usize = 1024;
const MAX_PLAIN_ATOMS: usize = 48;

impl Poly {
    pub fn of_loop(index: usize) -> Self {
        Atom::Loop(index).into()
    }

    pub fn param(index: usize) -> Self {
        Atom::Param(index).into()
    }

    /// `None` unless the expression is affine in its dimensions, which become loops, and of a sane size.
    pub fn from_affine(expr: &Expr) -> Option<Self> {
        let if_sane = |poly: Self| (poly.atoms() <= MAX_AFFINE_ATOMS).then_some(poly);
        // Each remainder doubles its dividend.
        let mut remainder =
            |dividend: Self, divisor| if_sane(dividend.modulo(divisor)).ok_or(Fault::NotAffine);
        if_sane(Self::from_expr(expr, &mut remainder).ok()?)
    }

    /// Dimensions become loops, and `remainder` says what stands for each `mod`. No coefficient may wrap.
    pub(super) fn from_expr(
        expr: &Expr,
        remainder: &mut impl FnMut(Self, i64) -> Result<Self, Fault>,
    ) -> Result<Self, Fault> {
        let (op, lhs, rhs) = match expr {
            Expr::Dim(dim) => return Ok(Self::of_loop(*dim)),
            Expr::Const(value) => return Ok((*value).into()),
            Expr::Symbol(_) => return Err(Fault::NotAffine),
            Expr::Binary(op, lhs, rhs) => {
                (*op, Self::from_expr(lhs, remainder)?, Self::from_expr(rhs, remainder)?)
            }
        };
        if let (Some(lhs), Some(rhs)) = (lhs.constant(), rhs.constant()) {
            return op.apply(lhs, rhs).map(Self::from);
        }
        let divisor = || {
            let divisor = rhs.constant().ok_or(Fault::NotAffine)?;
            op.apply(0, divisor).map(|_| divisor)
        };
        match op {
            BinaryOp::Add => lhs.checked_sum(&rhs),
            BinaryOp::Mul => lhs.checked_product(&rhs),
            BinaryOp::Mod => remainder(lhs, divisor()?),
            BinaryOp::FloorDiv => Ok(lhs.floor_div(divisor()?)),
            BinaryOp::CeilDiv => Ok(lhs.checked_sum(&(divisor()? - 1).into())?.floor_div(divisor()?)),
        }
    }

    fn from_terms(mut terms: Vec<(Vec<Atom>, i64)>) -> Self {
        terms.sort_by(|a, b| a.0.cmp(&b.0));
        terms.dedup_by(|next, kept| {
            let same = next.0 == kept.0;
            if same {
                kept.1 = kept.1.wrapping_add(next.1);
            }
            same
        });
        terms.retain(|term| term.1 != 0);
        Self { terms }
    }

    pub fn terms(&self) -> &[(Vec<Atom>, i64)] {
        &self.terms
    }

    /// The terms whose factors and coefficients `keep` accepts.
    pub fn filtered(&self, keep: impl Fn(&[Atom], i64) -> bool) -> Self {
        Self { terms: self.terms.iter().filter(|term| keep(&term.0, term.1)).cloned().collect() }
    }

    pub fn constant(&self) -> Option<i64> {
        self.terms.iter().all(|term| term.0.is_empty()).then(|| self.offset())
    }

    /// The constant term.
    pub fn offset(&self) -> i64 {
        self.terms.first().filter(|term| term.0.is_empty()).map_or(0, |term| term.1)
    }

    pub fn as_atom(&self) -> Option<&Atom> {
        match self.terms.as_slice() {
            [(factors, 1)] if factors.len() == 1 => factors.first(),
            _ => None,
        }
    }

    pub fn as_loop(&self) -> Option<usize> {
        match self.as_atom()? {
            Atom::Loop(index) => Some(*index),
            _ => None,
        }
    }

    pub fn as_param(&self) -> Option<usize> {
        match self.as_atom()? {
            Atom::Param(index) => Some(*index),
            _ => None,
        }
    }

    pub fn floor_div(&self, divisor: i64) -> Self {
        let (mut whole, mut rest) = (Vec::new(), Vec::new());
        for (factors, coefficient) in self.terms.iter().cloned() {
            if factors.is_empty() {
                whole.push((Vec::new(), coefficient.div_euclid(divisor)));
                rest.push((Vec::new(), coefficient.rem_euclid(divisor)));
            } else if coefficient % divisor == 0 {
                whole.push((factors, coefficient / divisor));
            } else {
                rest.push((factors, coefficient));
            }
        }
        let rest = Self::from_terms(rest);
        if rest.constant().is_none() {
            whole.push((vec![Atom::FloorDiv(rest, divisor)], 1));
        }
        Self::from_terms(whole)
    }

    pub fn ceil_div(&self, divisor: i64) -> Self {
        (self + (divisor - 1)).floor_div(divisor)
    }

    /// Of a count that is not negative, rounded down. A divisor below one counts as one.
    pub fn divided_by(&self, divisor: &Self) -> Self {
        match divisor.constant() {
            Some(divisor) => self.floor_div(divisor.max(1)),
            None => Atom::Quotient(self.clone(), divisor.clone()).into(),
        }
    }

    /// The same, rounded up. The divisor is above zero.
    pub fn ceil_divided_by(&self, divisor: &Self) -> Self {
        (self + divisor - 1).divided_by(divisor)
    }

    pub fn modulo(&self, divisor: i64) -> Self {
        self - self.floor_div(divisor) * divisor
    }

    pub fn round_up(&self, multiple: i64) -> Self {
        self.ceil_div(multiple) * multiple
    }

    pub fn least(&self, other: &Self) -> Self {
        match (self - other).constant() {
            Some(difference) => if difference <= 0 { self } else { other }.clone(),
            None => Atom::Min(self.clone(), other.clone()).into(),
        }
    }

    pub fn greatest(&self, other: &Self) -> Self {
        (self * -1).least(&(other * -1)) * -1
    }

    /// One where it is above zero, and elsewhere zero.
    pub fn one_if_positive(&self) -> Self {
        self.least(&1.into()).greatest(&0.into())
    }

    /// Replaces atoms, innermost first. `replace` returns `None` to keep one.
    pub fn substitute(&self, replace: &dyn Fn(&Atom) -> Option<Self>) -> Self {
        let image = |atom: &Atom| match atom {
            Atom::Loop(_) | Atom::Param(_) | Atom::Computed(_) => {
                replace(atom).unwrap_or_else(|| atom.clone().into())
            }
            Atom::Data(place, loops) => replace(atom).unwrap_or_else(|| {
                let moved = |axis| replace(&Atom::Loop(axis)).map_or(LoopSet::of(axis), |new| new.loops());
                Atom::Data(*place, LoopSet::union(loops.iter().map(moved))).into()
            }),
            Atom::FloorDiv(dividend, divisor) => {
                let quotient = dividend.substitute(replace).floor_div(*divisor);
                // A quotient that came out even is made of atoms that are replaced already.
                let kept = quotient.as_atom().filter(|atom| matches!(atom, Atom::FloorDiv(..)));
                kept.and_then(replace).unwrap_or(quotient)
            }
            Atom::Quotient(a, b) => a.substitute(replace).divided_by(&b.substitute(replace)),
            Atom::Min(a, b) => a.substitute(replace).least(&b.substitute(replace)),
        };
        let product = |(factors, coefficient): &(Vec<Atom>, i64)| {
            factors.iter().fold(Self::from(*coefficient), |product, atom| product * image(atom)).terms
        };
        Self::from_terms(self.terms.iter().flat_map(product).collect())
    }

    /// Replaces loop `i` by `positions[i]`.
    pub fn at(&self, positions: &[Self]) -> Self {
        self.substitute(&|atom| match atom {
            Atom::Loop(index) => Some(positions[*index].clone()),
            _ => None,
        })
    }

    /// Replaces parameter `i` by `values[i]`.
    pub fn with_params(&self, values: &[Self]) -> Self {
        self.substitute(&|atom| match atom {
            Atom::Param(index) => Some(values[*index].clone()),
            _ => None,
        })
    }

    /// Replaces each subscript for whose place `value` has an answer.
    pub fn with_data(&self, value: impl Fn(usize) -> Option<Self>) -> Self {
        self.substitute(&|atom| if let Atom::Data(place, _) = atom { value(*place) } else { None })
    }

    pub fn renamed(&self, param: impl Fn(usize) -> usize) -> Self {
        self.substitute(&|atom| match atom {
            Atom::Param(index) => Some(Self::param(param(*index))),
            _ => None,
        })
    }

    pub fn params(&self) -> Vec<usize> {
        let mut params = Vec::new();
        self.visit(&mut |atom| {
            if let Atom::Param(index) = atom {
                params.push(*index);
            }
        });
        params
    }

    /// Visits every atom, also those inside others.
    pub fn visit(&self, visitor: &mut dyn FnMut(&Atom)) {
        self.terms.iter().flat_map(|term| &term.0).for_each(|atom| atom.visit(visitor));
    }

    /// How many atoms it takes to write down.
    fn atoms(&self) -> usize {
        let mut count = 0;
        self.visit(&mut |_| count += 1);
        count
    }

    /// Whether an index is so long that the elements which it picks had better be stored. A reshape writes
    /// its index twice, so a chain of them that is read through would grow exponentially.
    pub fn is_intricate(&self) -> bool {
        self.atoms() > MAX_PLAIN_ATOMS
    }

    pub fn loops(&self) -> LoopSet {
        LoopSet::union(self.terms.iter().flat_map(|term| &term.0).map(Atom::loops))
    }

    pub fn varies(&self, index: usize) -> bool {
        self.loops().contains(index)
    }

    /// What one step of a loop adds, or `None` if that differs from step to step.
    pub fn step(&self, index: usize) -> Option<Self> {
        let mut terms = Vec::new();
        for (factors, coefficient) in &self.terms {
            let (varying, fixed): (Vec<_>, Vec<_>) =
                factors.iter().cloned().partition(|atom| !atom.loops().is_empty());
            if varying == [Atom::Loop(index)] {
                terms.push((fixed, *coefficient));
            } else if varying.iter().any(|atom| atom.loops().contains(index)) {
                return None;
            }
        }
        Some(Self::from_terms(terms))
    }

    /// Whether a step of `outer` goes on where the `extent` steps of `inner` end, so that the two are as one loop.
    pub fn continues(&self, outer: usize, inner: usize, extent: &Self) -> bool {
        self.step(outer).zip(self.step(inner)).is_some_and(|(a, b)| a == b * extent)
    }

    /// What one step of a loop adds while no quotient changes, and those quotients, which only grow. `None`
    /// unless each lasts for at least `run` steps.
    pub fn piecewise_step(&self, index: usize, run: i64) -> Option<(i64, Vec<Self>)> {
        let is_quotient = |atom: &Atom| matches!(atom, Atom::FloorDiv(..)) && atom.loops().contains(index);
        let (stepped, even): (Vec<_>, Vec<_>) =
            self.terms.iter().cloned().partition(|term| term.0.iter().any(is_quotient));
        let slow = |(factors, _): (Vec<Atom>, i64)| {
            let quotient = factors.into_iter().filter(|atom| !atom.loops().is_empty()).exactly_one().ok()?;
            let Atom::FloorDiv(dividend, divisor) = &quotient else { return None };
            (1..=divisor / run).contains(&dividend.step(index)?.constant()?).then(|| quotient.into())
        };
        let quotients: Vec<_> = stepped.into_iter().map(slow).collect::<Option<_>>()?;
        (!quotients.is_empty()).then_some((Self { terms: even }.step(index)?.constant()?, quotients))
    }

    /// The value at the first iteration, for typical values of the parameters.
    pub fn estimate(&self, typical: &[i64]) -> i64 {
        let factor = |atom: &Atom| match atom {
            Atom::Loop(_) | Atom::Data(..) => 0,
            Atom::Param(index) => typical[*index],
            Atom::Computed(_) => unreachable!("only plans are estimated"),
            Atom::FloorDiv(dividend, divisor) => dividend.estimate(typical).div_euclid(*divisor),
            Atom::Quotient(a, b) => a.estimate(typical) / b.estimate(typical).max(1),
            Atom::Min(a, b) => a.estimate(typical).min(b.estimate(typical)),
        };
        let term = |(factors, coefficient): &(Vec<Atom>, i64)| {
            factors.iter().map(factor).fold(*coefficient, i64::saturating_mul)
        };
        self.terms.iter().map(term).fold(0, i64::saturating_add)
    }

    fn checked_sum(&self, other: &Self) -> Result<Self, Fault> {
        let pairs = self.terms.iter().merge_join_by(&other.terms, |a, b| a.0.cmp(&b.0));
        let fits = pairs.filter_map(EitherOrBoth::both).all(|(a, b)| a.1.checked_add(b.1).is_some());
        fits.then(|| self.sum(other)).ok_or(Fault::Overflow)
    }

    fn checked_product(&self, other: &Self) -> Result<Self, Fault> {
        let fits =
            itertools::iproduct!(&self.terms, &other.terms).all(|(a, b)| a.1.checked_mul(b.1).is_some());
        fits.then(|| self.product(other)).ok_or(Fault::Overflow)
    }

    fn sum(&self, other: &Self) -> Self {
        Self::from_terms(self.terms.iter().chain(&other.terms).cloned().collect())
    }

    fn difference(&self, other: &Self) -> Self {
        self.sum(&other.product(&Self::from(-1)))
    }

    fn product(&self, other: &Self) -> Self {
        let pairs = itertools::iproduct!(&self.terms, &other.terms);
        let multiplied =
            pairs.map(|(a, b)| (itertools::merge(&a.0, &b.0).cloned().collect(), a.1.wrapping_mul(b.1)));
        Self::from_terms(multiplied.collect())
    }
}

impl Atom {
    fn visit(&self, visitor: &mut dyn FnMut(&Atom)) {
        visitor(self);
        match self {
            Self::Loop(_) | Self::Param(_) | Self::Computed(_) | Self::Data(..) => {}
            Self::FloorDiv(dividend, _) => dividend.visit(visitor),
            Self::Quotient(a, b) | Self::Min(a, b) => [a, b].into_iter().for_each(|side| side.visit(visitor)),
        }
    }

    fn loops(&self) -> LoopSet {
        let mut set = LoopSet::default();
        self.visit(&mut |atom| match atom {
            Self::Loop(index) => set = set | LoopSet::of(*index),
            Self::Data(_, loops) => set = set | *loops,
            _ => {}
        });
        set
    }
}

impl From<i64> for Poly {
    fn from(value: i64) -> Self {
        Self::from_terms(vec![(Vec::new(), value)])
    }
}

impl From<Atom> for Poly {
    fn from(atom: Atom) -> Self {
        Self { terms: vec![(vec![atom], 1)] }
    }
}

impl From<&Poly> for Poly {
    fn from(poly: &Poly) -> Self {
        poly.clone()
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident, $implementation:ident) => {
        impl<T: Into<Poly>> ops::$trait<T> for &Poly {
            type Output = Poly;
            fn $method(self, other: T) -> Poly {
                self.$implementation(&other.into())
            }
        }
        impl<T: Into<Poly>> ops::$trait<T> for Poly {
            type Output = Poly;
            fn $method(self, other: T) -> Poly {
                self.$implementation(&other.into())
            }
        }
    };
}
operator!(Add, add, sum);
operator!(Sub, sub, difference);
operator!(Mul, mul, product);

impl<T: Into<Poly>> std::iter::Sum<T> for Poly {
    fn sum<I: Iterator<Item = T>>(polys: I) -> Self {
        Self::from_terms(polys.flat_map(|poly| poly.into().terms).collect())
    }
}

impl<T: Into<Poly>> std::iter::Product<T> for Poly {
    fn product<I: Iterator<Item = T>>(polys: I) -> Self {
        polys.fold(Self::from(1), |product, poly| product * poly)
    }
}

/// Sizes as users write them: a number, or `?`.
impl fmt::Display for Poly {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.constant() {
            Some(value) => write!(f, "{value}"),
            None => write!(f, "?"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::affine::Counter;

    #[test]
    fn quotient_and_remainder_cancel() {
        let i = Poly::of_loop(0);
        assert_eq!(i.floor_div(7) * 7 + i.modulo(7), i);
    }

    #[test]
    fn multiples_leave_a_quotient() {
        let tile = Poly::param(0);
        assert_eq!((&tile * 16 + 5).floor_div(16), tile);
        assert_eq!((&tile * 16 - 1).modulo(16), Poly::from(15));
    }

    #[test]
    fn an_even_quotient_is_substituted_once() {
        let i = Poly::of_loop(0);
        assert_eq!(i.floor_div(3).at(&[&i * 3]), i);
    }

    #[test]
    fn a_step_may_be_dynamic_but_not_irregular() {
        let address = Poly::of_loop(0) * Poly::param(0) + Poly::of_loop(1).floor_div(2);
        assert_eq!(address.step(0), Some(Poly::param(0)));
        assert_eq!(address.step(1), None);
        assert_eq!(address.step(2), Some(Poly::from(0)));
    }

    #[test]
    fn bounds_follow_negative_coefficients() {
        let window = Poly::of_loop(0) - Poly::of_loop(1) + 1;
        assert_eq!(window.bounds(&[4.into(), 3.into()]), Some((-1, 4)));
        assert_eq!(window.bounds(&[Poly::param(0), 3.into()]), None);
    }

    #[test]
    fn bounds_over_a_parameter_hold_at_each_of_its_values() {
        let [extent, scale, band] = [0, 1, 2].map(Poly::param);
        let length = (&extent - &band * 12).least(&12.into());
        let clipped = ((&band * 12 + 13).least(&extent) - (&band * 12 - 1).greatest(&0.into())).round_up(4);
        let counts = [Counter { param: 2, count: extent.ceil_div(12) }];
        assert_eq!(length.bounds_over(&counts).map(|end| end.estimate(&[29])), [5, 12]);
        let share = (&length + 40).divided_by(&(&length * &scale));
        for poly in [&length * &scale, &length * &clipped - &band, clipped * &scale, share] {
            let [min, max] = poly.bounds_over(&counts);
            assert!(!min.params().contains(&2) && !max.params().contains(&2));
            for (extent, scale) in itertools::iproduct!(1..50, -2..3) {
                for values in (0..=(extent - 1) / 12).map(|band| [extent, scale, band]) {
                    assert!(
                        (min.estimate(&values)..=max.estimate(&values)).contains(&poly.estimate(&values))
                    );
                }
            }
        }
    }
}
