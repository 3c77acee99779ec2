//! Proves that operands agree on each loop and that every index stays inside its operand.
//!
//! This works on indexing maps alone, so it serves our ops, MLIR's named ops and plain generics.

use super::{Axis, Condition, Piece, Term, op_error};
use crate::{
    affine::{Expr, Fault, Syntax},
    diagnostic::{Diagnostic, Error, Result},
};
use itertools::Itertools;

/// The iteration space of one op, and what it touches.
#[derive(Clone, Debug, Default)]
pub struct Space {
    /// The op's name.
    pub op: String,
    /// The name of each loop.
    pub loops: Vec<String>,
    pub operands: Vec<Accessed>,
    /// Axes that the op's definition declares with one size.
    pub ties: Vec<[Axis; 2]>,
    /// Axes that the op's definition declares with a number.
    pub literals: Vec<(Axis, i64)>,
    /// What to do about an index that is known to leave its operand.
    pub advice: Option<&'static str>,
}

#[derive(Clone, Debug)]
pub struct Accessed {
    /// As messages call it: `'I'` or `input #0`.
    pub name: String,
    /// `None` is a dynamic size.
    pub sizes: Vec<Option<i64>>,
    pub indices: Vec<Expr>,
}

impl Space {
    /// The conditions that static sizes leave open, or every one that they break.
    pub fn conditions(&self) -> Result<Vec<Condition>> {
        let mut check = Check { space: self, trips: self.trip_axes()?, open: Vec::new(), faults: Vec::new() };
        for &(axis, size) in &self.literals {
            check.declared(axis, size);
        }
        for (axis, index) in self.indices() {
            if let Some(dim) = index.as_dim() {
                check.equal([check.trips[dim], axis], || format!("loop {} runs over both", self.loops[dim]));
            }
        }
        for &axes in &self.ties {
            check.equal(axes, || "they are declared with one size".into());
        }
        if !self.is_empty() {
            for (axis, index) in self.indices().filter(|(_, index)| index.as_dim().is_none()) {
                if let Err(fault) = check.inside(axis, index) {
                    let (index, operand) = (self.text(index), &self.operands[axis.operand].name);
                    let message = format!("index {index} in dimension {} of {operand} {fault}", axis.dim);
                    check.faults.push(op_error(&self.op, message));
                }
            }
        }
        // An operand that is read at several indices can break one condition several times.
        Error::check(check.faults.into_iter().unique_by(|fault| fault.message.clone()).collect())?;
        Ok(check.open)
    }

    /// Whether some loop is known to have no iterations.
    pub fn is_empty(&self) -> bool {
        self.indices().any(|(axis, index)| index.as_dim().is_some() && self.size(axis) == Some(0))
    }

    /// For each loop, an axis whose size is its trip count; a static one if there is any.
    fn trip_axes(&self) -> Result<Vec<Axis>> {
        let mut trips = vec![None; self.loops.len()];
        for (axis, index) in self.indices() {
            if let Some(dim) = index.as_dim()
                && trips[dim].is_none_or(|known| self.size(known).is_none() && self.size(axis).is_some())
            {
                trips[dim] = Some(axis);
            }
        }
        let missing = |name| op_error(&self.op, format!("has no operand that gives the size of loop {name}"));
        trips
            .into_iter()
            .zip(&self.loops)
            .map(|(axis, name)| axis.ok_or_else(|| missing(name).into()))
            .collect()
    }

    fn indices(&self) -> impl Iterator<Item = (Axis, &Expr)> {
        self.operands.iter().enumerate().flat_map(|(operand, accessed)| {
            accessed.indices.iter().enumerate().map(move |(dim, index)| (Axis { operand, dim }, index))
        })
    }

    fn size(&self, axis: Axis) -> Option<i64> {
        self.operands[axis.operand].sizes[axis.dim]
    }

    fn size_term(&self, axis: Axis) -> Term {
        self.size(axis).map_or(Term::Size(axis), |size| Term::Const(size.into()))
    }

    fn text(&self, index: &Expr) -> String {
        index.to_text(Syntax::Mlir, &|dim| self.loops[dim].clone(), &|symbol| format!("s{symbol}"))
    }

    /// "dimension 1 of 'A' has size 4"
    fn describe(&self, axis: Axis) -> [Piece; 2] {
        let name = &self.operands[axis.operand].name;
        [
            Piece::Text(format!("dimension {} of {name} has size ", axis.dim)),
            Piece::Value(self.size_term(axis)),
        ]
    }
}

struct Check<'s> {
    space: &'s Space,
    trips: Vec<Axis>,
    open: Vec<Condition>,
    faults: Vec<Diagnostic>,
}

impl Check<'_> {
    fn equal(&mut self, [first, second]: [Axis; 2], reason: impl Fn() -> String) {
        let space = self.space;
        let (left, right) = (space.size_term(first), space.size_term(second));
        if left == right {
            return;
        }
        let mut message = vec![Piece::Text(format!("'{}' op sizes disagree: ", space.op))];
        message.extend(space.describe(first));
        message.push(Piece::Text(" but ".into()));
        message.extend(space.describe(second));
        message.push(Piece::Text(format!(", and {}", reason())));
        self.require_equal(left, right, message);
    }

    fn declared(&mut self, axis: Axis, size: i64) {
        let (actual, declared) = (self.space.size_term(axis), Term::Const(size.into()));
        if actual != declared {
            let mut message = vec![Piece::Text(format!("'{}' op ", self.space.op))];
            message.extend(self.space.describe(axis));
            message.push(Piece::Text(format!(", but is declared with size {size}")));
            self.require_equal(actual, declared, message);
        }
    }

    /// The two are different terms.
    fn require_equal(&mut self, left: Term, right: Term, message: Vec<Piece>) {
        if let (Term::Const(_), Term::Const(_)) = (&left, &right) {
            self.faults.push(broken(&message));
        } else {
            let ordered = vec![(left.clone(), right.clone()), (right, left)];
            self.open.push(Condition { unless_empty: Vec::new(), ordered, message });
        }
    }

    fn inside(&mut self, axis: Axis, index: &Expr) -> Result<(), Fault> {
        let space = self.space;
        let message = |verb: &str, low, high| {
            let start = Piece::Text(format!("'{}' op index {} {verb} ", space.op, space.text(index)));
            let range = [Piece::Value(low), Piece::Text("..".into()), Piece::Value(high)];
            [&[start][..], &range, &[Piece::Text(", but ".into())], &space.describe(axis)].concat()
        };
        // A dynamic loop that runs at all runs once, so what goes wrong then always goes wrong.
        let least_trips: Vec<_> = self.trips.iter().map(|&axis| space.size(axis).unwrap_or(1)).collect();
        let range = index.range(&least_trips)?;
        let is_static = index.dims().into_iter().all(|dim| space.size(self.trips[dim]).is_some());
        let (least, greatest) = (Term::Const(range.min.into()), Term::Const(range.max.into()));
        if range.min < 0 || space.size(axis).is_some_and(|size| range.max >= size) {
            let verb = match (range.exact, is_static) {
                (false, _) => "may range over",
                (true, true) => "ranges over",
                (true, false) => "ranges over at least",
            };
            let fault = broken(&message(verb, least, greatest));
            self.faults.push(fault.hint_if_any(space.advice));
        } else if !is_static || space.size(axis).is_none() {
            let positions =
                self.trips.iter().map(|&axis| [Term::Const(0), space.size_term(axis).minus_one()]);
            let [low, high] = if is_static {
                [least, greatest]
            } else {
                index.simplified().interval(&positions.collect_vec())?
            };
            let last = space.size_term(axis).minus_one();
            self.open.push(Condition {
                unless_empty: self.trips.iter().copied().filter(|&axis| space.size(axis).is_none()).collect(),
                ordered: vec![(Term::Const(0), low.clone()), (high.clone(), last)],
                message: message("ranges over", low, high),
            });
        }
        Ok(())
    }
}

/// The error for a broken condition. Its sizes are static, but for one that a negative index makes irrelevant.
fn broken(message: &[Piece]) -> Diagnostic {
    let text = message.iter().map(|piece| match piece {
        Piece::Text(text) => text.clone(),
        Piece::Value(Term::Const(value)) => value.to_string(),
        Piece::Value(_) => "?".into(),
    });
    Diagnostic::error(text.collect::<String>())
}
