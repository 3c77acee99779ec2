//! Finds the extrema that cancel out, as the maximum that a softmax subtracts does. They get no gradient.

use super::terms::{Kind, Term, Terms};
use crate::spec::Function::*;

/// What becomes of a value when `d` is added to the extremum.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    None,
    /// It grows by this multiple of `d`.
    Adds(i32),
    /// It is multiplied by this power of `exp(d)`.
    Scales(i32),
    Unknown,
}

impl Change {
    fn addend(self) -> Option<i32> {
        match self {
            Self::None => Some(0),
            Self::Adds(multiple) => Some(multiple),
            _ => None,
        }
    }

    fn power(self) -> Option<i32> {
        match self {
            Self::None => Some(0),
            Self::Scales(power) => Some(power),
            _ => None,
        }
    }
}

/// Whether the values of `roots` are the same whatever `extremum` is. `order` is all the terms under them.
pub fn cancels(terms: &Terms, extremum: Term, roots: &[Term], order: &[Term]) -> bool {
    let mut changes = vec![Change::None; terms.count()];
    changes[extremum] = Change::Adds(1);
    for &term in order.iter().filter(|&&term| term > extremum) {
        changes[term] = match change(terms, term, extremum, &changes).unwrap_or(Change::Unknown) {
            Change::Adds(0) | Change::Scales(0) => Change::None,
            change => change,
        };
    }
    roots.iter().all(|&root| changes[root] == Change::None)
}

fn change(terms: &Terms, term: Term, extremum: Term, changes: &[Change]) -> Option<Change> {
    let given: Vec<_> = terms.kind(term).arguments().iter().map(|&argument| changes[argument]).collect();
    if given.iter().all(|&change| change == Change::None) {
        return Some(Change::None);
    }
    if let Kind::Reduce(function, loops, _) = terms.kind(term) {
        let is_one_shift = loops.iter().all(|&dim| !terms.loops(extremum).contains(dim));
        let passes = matches!((function, given[0]), (Add, Change::Scales(_)) | (Logaddexp, Change::Adds(_)));
        return (is_one_shift && passes).then_some(given[0]);
    }
    let (function, arguments) = terms.as_call(term)?;
    Some(match (function, &given[..]) {
        (Add | Sub, &[a @ Change::Scales(_), b]) if a == b => a,
        (Add, &[a, b]) => Change::Adds(a.addend()?.checked_add(b.addend()?)?),
        (Sub, &[a, b]) => Change::Adds(a.addend()?.checked_sub(b.addend()?)?),
        (Neg | Negf, &[Change::Adds(multiple)]) => Change::Adds(multiple.checked_neg()?),
        (Neg | Negf | Conj, &[a @ Change::Scales(_)]) => a,
        (Mul, &[a, b]) => Change::Scales(a.power()?.checked_add(b.power()?)?),
        (Div, &[a, b]) => Change::Scales(a.power()?.checked_sub(b.power()?)?),
        (Exp, &[a]) => Change::Scales(a.addend()?),
        (Log, &[a]) => Change::Adds(a.power()?),
        (Select, &[Change::None, a @ Change::Scales(_), _]) if terms.as_number(arguments[2]) == Some(0.0) => {
            a
        }
        _ => return None,
    })
}
