//! Reads the integers that a program computes from sizes as formulas in the graph's parameters.

use super::{Importer, Source, views::can_be_read};
use crate::{
    affine::Expr,
    mlir::{
        affine,
        builder::{Op, Value},
        inspect::{self, DYNAMIC, value_key},
        ir, types,
    },
    nest::Poly,
};
use melior::ir::ValueLike;

/// How many ops deep a size is followed to what it was computed from.
const FORMULA_DEPTH: usize = 8;

impl<'c> Importer<'c> {
    /// The offsets, the sizes and the steps of an op whose first so many operands are tensors.
    pub(super) fn slice(&mut self, op: Op<'c>, tensors: usize) -> [Vec<Poly>; 3] {
        let mut operands = ir::operands(op).into_iter().skip(tensors);
        ["static_offsets", "static_sizes", "static_strides"]
            .map(|name| self.list(inspect::i64_array(op, name).into_iter(), &mut operands))
    }

    /// A shape in which each size that the value's type states is that number.
    pub(super) fn known_sizes(&mut self, value: Value, shape: Vec<Poly>) -> Vec<Poly> {
        let stated = types::shape(value.r#type()).unwrap_or_default();
        let sizes = shape.into_iter().zip(stated).map(|(size, stated)| match stated {
            Some(stated) if size != stated.into() => {
                self.equal.push((size, stated.into()));
                stated.into()
            }
            _ => size,
        });
        sizes.collect()
    }

    /// Reads a list that MLIR splits into an attribute and operands.
    pub(super) fn list(
        &mut self,
        known: impl ExactSizeIterator<Item = i64>,
        operands: &mut impl Iterator<Item = Value<'c>>,
    ) -> Vec<Poly> {
        let rank = known.len();
        let entry = |known| match known {
            DYNAMIC => self.index(operands.next().expect("each dynamic entry has an operand"), rank),
            _ => known.into(),
        };
        known.map(entry).collect()
    }

    /// A formula if there is one, and otherwise a new parameter.
    fn index(&mut self, value: Value<'c>, rank: usize) -> Poly {
        self.formula(value).unwrap_or_else(|| {
            self.operand(value);
            self.imported.size(Source::Value(self.known[&value_key(value)].0), rank)
        })
    }

    /// How often a loop from zero to `end` runs.
    pub(super) fn trips(&mut self, end: Value<'c>, rank: usize) -> Poly {
        let params = self.imported.params.len();
        let count = self.index(end, rank);
        // A number that is new to the graph has not been checked as a size.
        let is_new = self.imported.params[params..].iter().any(|source| matches!(source, Source::Value(_)));
        if count.is_natural() && !is_new { count } else { count.greatest(&0.into()) }
    }

    /// A number in terms of the sizes of known tensors, so that equal sizes are seen to be. No other value will
    /// do for a term, since the planner takes its parameters to be natural.
    pub(super) fn formula(&mut self, value: Value<'c>) -> Option<Poly> {
        self.formula_within(value, FORMULA_DEPTH)
    }

    fn formula_within(&mut self, value: Value<'c>, depth: usize) -> Option<Poly> {
        if let Some(constant) = inspect::integer_constant(value) {
            return Some(constant.into());
        }
        let is_wide = types::scalar_type(value.r#type())?.bits() >= 64;
        let op = ir::defining_op(value).filter(|_| is_wide && depth > 0)?;
        let mut term = |index| {
            let operand = ir::operand(op, index);
            self.formula_within(operand, depth - 1).or_else(|| self.given_size(operand))
        };
        let formula = match ir::name(op) {
            "tensor.dim" => {
                let dim = usize::try_from(inspect::integer_constant(ir::operand(op, 1))?).ok()?;
                let tensor = ir::operand(op, 0);
                // No map will tie the sizes of a tensor that is gathered from to those of the loops.
                let is_gathered = || ir::uses(tensor).iter().any(|user| ir::name(user.0) == "tensor.extract");
                let is_known =
                    self.views.contains_key(&value_key(tensor)) || can_be_read(tensor) && is_gathered();
                is_known.then(|| self.view(tensor))?.shape.get(dim)?.clone()
            }
            "arith.index_cast" => term(0)?,
            "arith.addi" => term(0)? + term(1)?,
            "arith.subi" => term(0)? - term(1)?,
            "arith.muli" => term(0)? * term(1)?,
            "arith.minsi" => term(0)?.least(&term(1)?),
            "arith.maxsi" => term(0)?.greatest(&term(1)?),
            "arith.maxui" => term(0).filter(is_count)?.greatest(&term(1).filter(is_count)?),
            "arith.divsi" => {
                let divisor = term(1)?.constant().filter(|&divisor| divisor > 0)?;
                term(0).filter(is_count)?.floor_div(divisor)
            }
            "affine.apply" => {
                let map = affine::map(ir::attribute(op, "map")?)?;
                let as_dim = |leaf: &Expr| leaf.as_symbol().map(|symbol| Expr::Dim(map.dim_count() + symbol));
                let terms = (0..ir::operands(op).len()).map(term).collect::<Option<Vec<_>>>()?;
                Poly::from_affine(&affine::results(map)[0].substitute(&as_dim))?.at(&terms)
            }
            _ => return None,
        };
        (!formula.is_intricate()).then_some(formula)
    }

    /// The parameter for a number from outside, if it is the size of a new tensor.
    fn given_size(&self, value: Value<'c>) -> Option<Poly> {
        let source = Source::Value(self.known.get(&value_key(value))?.0);
        let param = self.imported.params.iter().position(|&known| known == source)?;
        ir::uses(value).iter().any(|user| ir::name(user.0) == "tensor.empty").then(|| Poly::param(param))
    }
}

/// Whether a formula is natural, and so small a multiple of sizes that the program's own integers have not wrapped.
fn is_count(formula: &Poly) -> bool {
    let is_small = |(factors, times): &(Vec<_>, i64)| factors.len() <= 1 && times.unsigned_abs() < 1 << 16;
    formula.is_natural() && formula.terms().iter().all(is_small)
}
