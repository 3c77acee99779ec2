//! The least and greatest value of an expression over an iteration space.
//!
//! Interval arithmetic is exact for a sum of distinct dimensions. Where `mod`, division or a repeated
//! dimension leaves it too wide, a bounded search splits the space until a point attains the bound.

use super::{BinaryOp, Expr, Fault};
use num_integer::gcd;
use std::collections::{BTreeMap, BinaryHeap};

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

impl Expr {
    /// The range when each dimension `d` runs over `0..sizes[d]`. Symbols must have been bound. An empty
    /// dimension counts as one of size 1, so the caller should first rule out an empty space.
    pub fn range(&self, sizes: &[i64]) -> Result<Range, Fault> {
        let space: Vec<Interval> = sizes.iter().map(|&size| (0, size.max(1) - 1)).collect();
        let sum = Sum::of(self)?;
        let (min, max) = sum.interval(&space)?;
        if sum.terms.keys().all(|term| matches!(term, Term::Dim(_))) {
            return Ok(Range { min, max, exact: true });
        }
        let (max, max_exact) = greatest(self, &space)?;
        let (negated_min, min_exact) = greatest(&self.clone().negated(), &space)?;
        let min = negated_min.checked_neg().ok_or(Fault::Overflow)?;
        Ok(Range { min, max, exact: min_exact && max_exact })
    }
}

type Interval = (i64, i64);

/// An upper bound, and whether a point attains it.
fn greatest(expr: &Expr, space: &[Interval]) -> Result<(i64, bool), Fault> {
    let (sum, dims) = (Sum::of(expr)?, expr.dims());
    let mut budget = SEARCH_BUDGET / expr.walk().count();
    // Among parts with one bound the deepest comes first, so that the search dives to a point.
    let mut parts = BinaryHeap::new();
    let (mut bound, mut depth, mut part) = (sum.interval(space)?.1, 0, space.to_vec());
    loop {
        let widest =
            dims.iter().copied().filter(|&d| part[d].0 < part[d].1).max_by_key(|&d| part[d].1 - part[d].0);
        let Some(dim) = widest else { return Ok((bound, true)) };
        if budget == 0 {
            return Ok((bound, false));
        }
        budget -= 1;
        let (low, high) = part[dim];
        let middle = low.midpoint(high);
        for half in [(low, middle), (middle + 1, high)] {
            part[dim] = half;
            parts.push((sum.interval(&part)?.1, depth + 1, part.clone()));
        }
        (bound, depth, part) = parts.pop().expect("two parts were just added");
    }
}

/// A constant plus multiples of distinct terms.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Sum {
    terms: BTreeMap<Term, i64>,
    constant: i64,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Term {
    Dim(usize),
    /// A division or `mod` by a positive constant.
    Divided(BinaryOp, Sum, i64),
}

impl Sum {
    fn of(expr: &Expr) -> Result<Self, Fault> {
        let (op, lhs, rhs) = match expr {
            Expr::Dim(dim) => return Ok(Self::of_term(Term::Dim(*dim))),
            Expr::Const(value) => return Ok(Self::of_constant(*value)),
            Expr::Symbol(_) => return Err(Fault::NotAffine),
            Expr::Binary(op, lhs, rhs) => (*op, Self::of(lhs)?, Self::of(rhs)?),
        };
        match (op, lhs.terms.is_empty(), rhs.terms.is_empty()) {
            (_, true, true) => op.apply(lhs.constant, rhs.constant).map(Self::of_constant),
            (BinaryOp::Add, ..) => lhs.plus(rhs, 1),
            (BinaryOp::Mul, true, _) => Self::default().plus(rhs, lhs.constant),
            (BinaryOp::Mul, _, true) => Self::default().plus(lhs, rhs.constant),
            (_, _, true) => {
                op.apply(0, rhs.constant).map(|_| Self::of_term(Term::Divided(op, lhs, rhs.constant)))
            }
            _ => Err(Fault::NotAffine),
        }
    }

    fn of_constant(constant: i64) -> Self {
        Self { terms: BTreeMap::new(), constant }
    }

    fn of_term(term: Term) -> Self {
        Self { terms: BTreeMap::from([(term, 1)]), constant: 0 }
    }

    fn plus(mut self, other: Sum, factor: i64) -> Result<Self, Fault> {
        self.constant = multiply_add(other.constant, factor, self.constant)?;
        for (term, coefficient) in other.terms {
            let total = self.terms.entry(term).or_default();
            *total = multiply_add(coefficient, factor, *total)?;
        }
        self.terms.retain(|_, coefficient| *coefficient != 0);
        Ok(self)
    }

    fn interval(&self, space: &[Interval]) -> Result<Interval, Fault> {
        self.terms.iter().try_fold((self.constant, self.constant), |(min, max), (term, &coefficient)| {
            let (low, high) = term.interval(space)?;
            let (low, high) = if coefficient < 0 { (high, low) } else { (low, high) };
            Ok((multiply_add(low, coefficient, min)?, multiply_add(high, coefficient, max)?))
        })
    }
}

impl Term {
    fn interval(&self, space: &[Interval]) -> Result<Interval, Fault> {
        let (op, dividend, divisor) = match self {
            Self::Dim(dim) => return Ok(space[*dim]),
            Self::Divided(op, dividend, divisor) => (*op, dividend, *divisor),
        };
        let (low, high) = dividend.interval(space)?;
        if op != BinaryOp::Mod || low.div_euclid(divisor) == high.div_euclid(divisor) {
            return Ok((op.apply(low, divisor)?, op.apply(high, divisor)?));
        }
        // The dividend wraps around, in steps of the common factor of its coefficients and the divisor.
        let step = dividend
            .terms
            .values()
            .fold(divisor, |step, coefficient| gcd(step, coefficient.rem_euclid(step)));
        let least = dividend.constant.rem_euclid(step);
        Ok((least, divisor - step + least))
    }
}

fn multiply_add(a: i64, b: i64, c: i64) -> Result<i64, Fault> {
    BinaryOp::Add.apply(BinaryOp::Mul.apply(a, b)?, c)
}
