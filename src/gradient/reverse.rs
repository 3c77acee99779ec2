//! The chain rule, from the outputs back to the reads.
//!
//! The *adjoint* of a term is the gradient by each of its elements, and depends on no other loops than the term.
//! That of a complex value is the gradient by its real part, plus `1j` times that by its imaginary part.

use super::{
    Role, shift,
    terms::{Kind, Term, Terms, is_discrete, takes_complex},
};
use crate::{
    affine::LoopSet,
    spec::{
        Function::{self, *},
        Type,
        derivative::{self, Derivative},
        formula::Formula,
    },
};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// The gradient by `term` at each point of `loops`.
pub struct Seed {
    pub term: Term,
    pub gradient: Term,
    pub loops: LoopSet,
}

/// The adjoint of a read of an input.
pub struct Arrival {
    pub input: usize,
    /// The read, as the adjoint itself has it.
    pub read: Term,
    pub adjoint: Term,
}

struct Sweep<'a> {
    terms: &'a mut Terms,
    /// For each term, whether it varies with an input whose gradient is wanted.
    is_active: Vec<bool>,
    /// For each term, how the gradient gets its value.
    values: Vec<Term>,
    adjoints: Vec<Option<Term>>,
}

/// `stored` has the terms that the gradient reads from an output and does not compute, with those reads.
pub fn sweep(
    terms: &mut Terms,
    seeds: &[Seed],
    wrt: &[usize],
    stored: &FxHashMap<Term, Term>,
) -> Vec<Arrival> {
    let roots = seeds.iter().map(|seed| seed.term).collect_vec();
    let (order, count) = (terms.under(&roots), terms.count());
    let mut sweep = Sweep {
        terms,
        is_active: vec![false; count],
        values: (0..count).collect(),
        adjoints: vec![None; count],
    };
    for &term in &order {
        let (kind, ty) = (sweep.terms.kind(term).clone(), sweep.terms.ty(term));
        let varies = match kind {
            Kind::Read(role, _) => wrt.iter().any(|&input| role == Role::Input(input)),
            Kind::Reduce(MaxSigned | MinSigned, ..) if shift::cancels(sweep.terms, term, &roots, &order) => {
                false
            }
            _ => kind.arguments().iter().any(|&argument| sweep.is_active[argument]),
        };
        sweep.is_active[term] = varies && !is_discrete(&ty);
        let arguments = kind.arguments().iter().map(|&argument| sweep.values[argument]).collect();
        let computed = sweep.terms.push(kind.with_arguments(arguments), ty);
        sweep.values[term] = stored.get(&term).copied().unwrap_or(computed);
    }
    for &Seed { term, gradient, loops } in seeds {
        sweep.pass(term, loops, |_| Some(gradient));
    }
    let mut arrivals = order.into_iter().rev().filter_map(|term| sweep.step(term)).collect_vec();
    arrivals.reverse();
    arrivals
}

impl Sweep<'_> {
    /// Adds to the adjoint of `term` a gradient that has a value for each point of `loops`.
    fn pass(&mut self, term: Term, loops: LoopSet, gradient: impl FnOnce(&mut Self) -> Option<Term>) {
        let Some(gradient) = self.is_active[term].then(|| gradient(self)).flatten() else { return };
        let sum = self.terms.sum(loops.without(self.terms.loops(term)), gradient);
        let sum = self.terms.project(sum, &self.terms.ty(term));
        self.adjoints[term] = Some(self.adjoints[term].map_or(sum, |earlier| self.terms.add(earlier, sum)));
    }

    fn step(&mut self, term: Term) -> Option<Arrival> {
        let (adjoint, loops) = (self.adjoints[term]?, self.terms.loops(term));
        match self.terms.kind(term).clone() {
            Kind::Read(Role::Input(input), _) => {
                return Some(Arrival { input, read: self.values[term], adjoint });
            }
            Kind::Reduce(function, bound, part) => {
                let (bound, result, value) =
                    (bound.into_iter().collect(), self.values[term], self.values[part]);
                self.pass(part, loops | bound, |it| it.terms.spread(function, bound, value, result, adjoint));
            }
            _ if let Some(argument) = self.terms.as_cast(term) => {
                self.pass(argument, loops, |_| Some(adjoint))
            }
            _ => {
                let (function, arguments) = self.terms.as_call(term)?;
                let values = arguments.iter().map(|&argument| self.values[argument]).collect_vec();
                // A square is one product, and not two that are equal.
                let is_square = function == Mul && arguments[0] == arguments[1];
                let (function, arguments) =
                    if is_square { (Square, &arguments[..1]) } else { (function, &arguments[..]) };
                let call = Call { function, arguments: &values, result: self.values[term] };
                for (position, &argument) in arguments.iter().enumerate() {
                    self.pass(argument, loops, |it| call.gradient(it.terms, position, adjoint));
                }
            }
        }
        None
    }
}

struct Call<'a> {
    function: Function,
    arguments: &'a [Term],
    result: Term,
}

impl Call<'_> {
    /// The gradient by one argument, unless it is zero.
    fn gradient(&self, terms: &mut Terms, position: usize, adjoint: Term) -> Option<Term> {
        match derivative::of(self.function) {
            Derivative::Partials(partials) => {
                let mut partial = self.evaluate(terms, &partials[position]);
                if takes_complex(self.function) {
                    partial = terms.conj(partial);
                }
                (terms.as_number(partial) != Some(0.0)).then(|| terms.mul(adjoint, partial))
            }
            Derivative::Special => self.special(terms, position, adjoint),
            Derivative::Flat | Derivative::Discrete => None,
        }
    }

    fn special(&self, terms: &mut Terms, position: usize, adjoint: Term) -> Option<Term> {
        let (x, ty) = (self.arguments[0], terms.ty(self.arguments[0]));
        Some(match self.function {
            Select if position == 0 => return None,
            Select => {
                let condition = if position == 1 { x } else { terms.not(x) };
                terms.mask(condition, adjoint)
            }
            Abs => {
                let sign = terms.call(Sign, &[x]);
                terms.mul(adjoint, sign)
            }
            Conj => terms.conj(adjoint),
            Imag | Sign if terms.is_real(&ty) => return None,
            Imag => terms.times_unit(adjoint, &ty),
            // A step along the ray through `x` changes nothing.
            Sign => {
                let (back, zero, length) =
                    (terms.conj(self.result), terms.beside(0.0, x), terms.call(Abs, &[x]));
                let along = terms.mul(adjoint, back);
                let along = terms.call(Real, &[along]);
                let along = terms.mul(along, self.result);
                let across = terms.call(Sub, &[adjoint, along]);
                let (is_defined, quotient) = (terms.call(Ne, &[x, zero]), terms.div(across, length));
                terms.mask(is_defined, quotient)
            }
            _ => adjoint,
        })
    }

    fn evaluate(&self, terms: &mut Terms, formula: &Formula) -> Term {
        match formula {
            Formula::X => self.argument(terms, 0),
            Formula::Y => self.argument(terms, 1),
            Formula::Number(value) => terms.beside(*value, self.result),
            Formula::Call(function, parts)
                if *function == self.function && parts[..] == [Formula::X, Formula::Y][..parts.len()] =>
            {
                self.result
            }
            Formula::Call(function, parts) => {
                let parts = parts.iter().map(|part| self.evaluate(terms, part)).collect_vec();
                terms.apply(*function, &parts)
            }
            Formula::LastBit | Formula::Op(..) => unreachable!("a derivative is made of functions"),
        }
    }

    /// A real base of a complex power has a complex logarithm.
    fn argument(&self, terms: &mut Terms, position: usize) -> Term {
        let (argument, ty): (_, Type) = (self.arguments[position], terms.ty(self.result));
        let widens = self.function == Pow && terms.as_number(argument).is_none();
        if widens { terms.cast(argument, &ty) } else { argument }
    }
}
