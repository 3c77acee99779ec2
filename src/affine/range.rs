//! The least and greatest value of an index over an iteration space.
//!
//! Interval arithmetic is exact for a sum of distinct loops. Where `mod` or division leaves it too wide, a
//! bounded search splits the space until a point attains the bound. `include/RLinalg/Range.h` does the same
//! for generated dialects.

use super::{Atom, BinaryOp, Expr, Fault, Poly};
use indexmap::IndexSet;
use itertools::{Itertools, iproduct};
use num_integer::gcd;
use std::collections::{BTreeSet, BinaryHeap};

/// Bounds the search for one end of a range, in terms visited.
const SEARCH_BUDGET: usize = 100_000;

/// Bounds on a value, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub min: i64,
    pub max: i64,
    /// Whether both bounds are attained. If not, they are safe but may be too wide.
    pub exact: bool,
}

/// A parameter that takes each value from zero to below `count`, as the number of a band does.
#[derive(Clone, Debug)]
pub struct Counter {
    pub param: usize,
    pub count: Poly,
}

/// One end of an interval: a number, or a formula for one that only the running program knows.
pub trait Bound: Clone + From<i64> {
    fn apply(self, op: BinaryOp, other: Self) -> Result<Self, Fault>;
    fn if_equal(sides: [Self; 2], then: Self, otherwise: Self) -> Self;
}

impl Bound for i64 {
    fn apply(self, op: BinaryOp, other: Self) -> Result<Self, Fault> {
        op.apply(self, other)
    }

    fn if_equal([left, right]: [Self; 2], then: Self, otherwise: Self) -> Self {
        if left == right { then } else { otherwise }
    }
}

/// The least value and the greatest.
type Interval<B> = [B; 2];

impl Expr {
    /// The range when each dimension `d` runs over `0..sizes[d]`. Symbols must have been bound. An empty
    /// dimension counts as one of size 1, so the caller should first rule out an empty space.
    pub fn range(&self, sizes: &[i64]) -> Result<Range, Fault> {
        let space: Vec<_> = sizes.iter().map(|&size| positions(size)).collect();
        let index = Index::of(self)?;
        if index.poly.terms().iter().all(|term| matches!(term.0[..], [] | [Atom::Loop(_)])) {
            return index.interval(&space).map(|[min, max]| Range { min, max, exact: true });
        }
        let (dims, splits) = (self.dims(), SEARCH_BUDGET / self.walk().count());
        // The complement reverses the order, and cannot overflow.
        let (min, min_exact) = greatest(&space, &dims, splits, |part| Ok(!index.interval(part)?[0]))?;
        let (max, max_exact) = greatest(&space, &dims, splits, |part| Ok(index.interval(part)?[1]))?;
        Ok(Range { min: !min, max, exact: min_exact && max_exact })
    }

    /// Bounds that hold while each dimension `d` stays in `space[d]`. With no search, they may be too wide.
    pub fn interval<B: Bound>(&self, space: &[Interval<B>]) -> Result<Interval<B>, Fault> {
        Index::of(self)?.interval(space)
    }
}

impl Poly {
    /// Bounds that hold while loop `i` runs from 0 to below `extents[i]`, if they are constants.
    pub fn bounds(&self, extents: &[Self]) -> Option<(i64, i64)> {
        let of_loop = |atom: &Atom| match atom {
            Atom::Loop(index) => extents[*index].constant().map(positions),
            _ => None,
        };
        self.interval(&of_loop).ok().map(Into::into)
    }

    /// The least and the greatest value while loop `i` runs from 0 to below `extents[i]`, none of which is zero.
    /// `None` unless each loop adds a constant.
    pub fn extremes(&self, extents: &[Self]) -> Option<Interval<Self>> {
        let first = self.at(&vec![0.into(); extents.len()]);
        self.loops().iter().try_fold([first.clone(), first], |[low, high], axis| {
            let step = self.step(axis)?.constant()?;
            let reach = (&extents[axis] - 1) * step;
            Some(if step < 0 { [low + reach, high] } else { [low, high + reach] })
        })
    }

    /// The same value while loop `i` runs from 0 to below `extents[i]`. Its quotients have lost the terms that are
    /// too small to change them.
    pub fn within(&self, extents: &[Self]) -> Self {
        self.substitute(&|atom| {
            let Atom::FloorDiv(dividend, divisor) = atom else { return None };
            let units = dividend.terms().iter().map(|term| gcd(term.1, *divisor)).chain([*divisor]);
            units.filter(|&unit| unit > 1).sorted().rev().find_map(|unit| {
                let small = dividend.filtered(|_, coefficient| coefficient % unit != 0);
                let (low, high) = small.bounds(extents)?;
                (low >= 0 && high < unit)
                    .then(|| (dividend - small).floor_div(unit).floor_div(divisor / unit))
            })
        })
    }

    /// Whether it is at least zero for all sizes that its parameters may be. False if that cannot be shown.
    pub fn is_natural(&self) -> bool {
        self.over_all_sizes()[0] >= 0.0
    }

    /// The most that it can be for any sizes, if there is such a number.
    pub fn limit(&self) -> Option<i64> {
        Some(self.over_all_sizes()[1]).filter(|&most| most <= i32::MAX.into()).map(|most| most as i64)
    }

    fn over_all_sizes(&self) -> Interval<f64> {
        const LARGEST: f64 = i64::MAX as f64;
        let of_atom = |atom: &Atom| match atom {
            Atom::Param(_) | Atom::Loop(_) => [0.0, LARGEST],
            Atom::FloorDiv(dividend, divisor) => {
                dividend.over_all_sizes().map(|end| (end / *divisor as f64).floor())
            }
            Atom::Quotient(dividend, _) => [0.0, dividend.over_all_sizes()[1]],
            Atom::Min(a, b) => [0, 1].map(|end| a.over_all_sizes()[end].min(b.over_all_sizes()[end])),
            Atom::Computed(_) | Atom::Data(..) => [-LARGEST, LARGEST],
        };
        let product = |left: Interval<f64>, right| {
            let corners = iproduct!(left, right).map(|(a, b): (f64, f64)| a * b);
            [corners.clone().fold(f64::MAX, f64::min), corners.fold(f64::MIN, f64::max)]
        };
        let terms = self.terms().iter().map(|(factors, coefficient)| {
            factors.iter().map(of_atom).fold([*coefficient as f64; 2], product)
        });
        terms.fold([0.0; 2], |[min, max], [low, high]| [min + low, max + high])
    }

    /// Bounds that hold at all values of the counters. They are formulas in the other parameters.
    pub fn bounds_over(&self, counters: &[Counter]) -> Interval<Self> {
        let of_atom = |atom: &Atom| match atom {
            Atom::Param(param) if let Some(counter) = counters.iter().find(|it| it.param == *param) => {
                [0.into(), &counter.count - 1]
            }
            Atom::FloorDiv(dividend, divisor) => {
                dividend.bounds_over(counters).map(|end| end.floor_div(*divisor))
            }
            Atom::Quotient(a, b) => {
                let ([a_min, a_max], [b_min, b_max]) = (a.bounds_over(counters), b.bounds_over(counters));
                [a_min.divided_by(&b_max), a_max.divided_by(&b_min)]
            }
            Atom::Min(a, b) => {
                let ([a_min, a_max], [b_min, b_max]) = (a.bounds_over(counters), b.bounds_over(counters));
                [a_min.least(&b_min), a_max.least(&b_max)]
            }
            _ => [atom.clone().into(), atom.clone().into()],
        };
        let terms = self.terms().iter().map(|(factors, coefficient)| {
            factors.iter().map(of_atom).fold([*coefficient; 2].map(Self::from), product)
        });
        terms.fold(Interval::default(), |[min, max], [low, high]| [min + low, max + high])
    }

    /// `given` has the intervals of loops and parameters.
    fn interval<B: Bound>(
        &self,
        given: &impl Fn(&Atom) -> Option<Interval<B>>,
    ) -> Result<Interval<B>, Fault> {
        let mut varying = self.terms().iter().filter(|term| !term.0.is_empty());
        varying.try_fold([self.offset(); 2].map(B::from), |[min, max], (factors, coefficient)| {
            let ends = match &factors[..] {
                [Atom::FloorDiv(dividend, divisor)] => {
                    at_both_ends(dividend.interval(given)?, BinaryOp::FloorDiv, *divisor)?
                }
                [atom] => given(atom).ok_or(Fault::NotAffine)?,
                _ => return Err(Fault::NotAffine),
            };
            let [first, last] = at_both_ends(ends, BinaryOp::Mul, *coefficient)?;
            let (low, high) = if *coefficient < 0 { (last, first) } else { (first, last) };
            Ok([min.apply(BinaryOp::Add, low)?, max.apply(BinaryOp::Add, high)?])
        })
    }
}

/// An index whose remainders are parameters. Written as `x - x floordiv c * c`, a remainder would hide from
/// interval arithmetic that it stays below `c`.
struct Index {
    poly: Poly,
    /// The dividend and the divisor of each parameter. A dividend holds only earlier ones.
    remainders: IndexSet<(Poly, i64)>,
}

impl Index {
    fn of(expr: &Expr) -> Result<Self, Fault> {
        let mut remainders = IndexSet::new();
        let mut parameter =
            |dividend, divisor| Ok(Poly::param(remainders.insert_full((dividend, divisor)).0));
        Ok(Self { poly: Poly::from_expr(expr, &mut parameter)?, remainders })
    }

    fn interval<B: Bound>(&self, space: &[Interval<B>]) -> Result<Interval<B>, Fault> {
        let of = |poly: &Poly, remainders: &[Interval<B>]| {
            poly.interval(&|atom| match atom {
                Atom::Loop(index) => Some(space[*index].clone()),
                Atom::Param(index) => Some(remainders[*index].clone()),
                _ => None,
            })
        };
        let mut remainders = Vec::new();
        for (dividend, divisor) in &self.remainders {
            remainders.push(remainder(dividend, of(dividend, &remainders)?, *divisor)?);
        }
        of(&self.poly, &remainders)
    }
}

/// The interval of `dividend mod divisor`, where `ends` is that of the dividend.
fn remainder<B: Bound>(dividend: &Poly, ends: Interval<B>, divisor: i64) -> Result<Interval<B>, Fault> {
    let quotients = at_both_ends(ends.clone(), BinaryOp::FloorDiv, divisor)?;
    let [low, high] = at_both_ends(ends, BinaryOp::Mod, divisor)?;
    // If the dividend wraps around, it does so in steps of the common factor of its coefficients and the divisor.
    let varying = dividend.terms().iter().filter(|term| !term.0.is_empty());
    let step = varying.fold(divisor, |step, term| gcd(step, term.1.rem_euclid(step)));
    let least = dividend.offset().rem_euclid(step);
    Ok([
        B::if_equal(quotients.clone(), low, least.into()),
        B::if_equal(quotients, high, (divisor - step + least).into()),
    ])
}

/// The signs of formulas are not known, so any pair of ends may give an end of the product.
fn product(left: Interval<Poly>, right: Interval<Poly>) -> Interval<Poly> {
    let corners = iproduct!(&left, &right).map(|(a, b)| a * b).unique();
    [Poly::least, Poly::greatest]
        .map(|pick| corners.clone().reduce(|a, b| pick(&a, &b)).expect("there are corners"))
}

fn at_both_ends<B: Bound>([low, high]: Interval<B>, op: BinaryOp, constant: i64) -> Result<[B; 2], Fault> {
    Ok([low.apply(op, constant.into())?, high.apply(op, constant.into())?])
}

fn positions(size: i64) -> Interval<i64> {
    [0, size.max(1) - 1]
}

/// Tightens `bound_on(space)`, an upper bound, by halving `dims` up to `splits` times. Also tells whether a
/// point attains it.
fn greatest(
    space: &[Interval<i64>],
    dims: &BTreeSet<usize>,
    mut splits: usize,
    bound_on: impl Fn(&[Interval<i64>]) -> Result<i64, Fault>,
) -> Result<(i64, bool), Fault> {
    // Among parts with one bound the deepest comes first, so that the search dives to a point.
    let mut parts = BinaryHeap::new();
    let (mut bound, mut depth, mut part) = (bound_on(space)?, 0, space.to_vec());
    loop {
        let width = |&dim: &usize| part[dim][1] - part[dim][0];
        let widest = dims.iter().copied().filter(|dim| width(dim) > 0).max_by_key(width);
        let Some(dim) = widest else { return Ok((bound, true)) };
        if splits == 0 {
            return Ok((bound, false));
        }
        splits -= 1;
        let [low, high] = part[dim];
        let middle = low.midpoint(high);
        for half in [[low, middle], [middle + 1, high]] {
            part[dim] = half;
            parts.push((bound_on(&part)?, depth + 1, part.clone()));
        }
        (bound, depth, part) = parts.pop().expect("two parts were just added");
    }
}
