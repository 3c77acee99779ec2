//! Expands the ops on scalars and vectors that MLIR or LLVM would get wrong, or cannot lower.
//!
//! Most of MLIR's passes also run the *folder* of each op that they meet, a small rewrite that cannot be turned
//! off. Those of `complex` take `log(exp(z))` and `(a - b) + b` for `z` and `a`, that of `index.ceildivs`
//! overflows, and that of `math.atan2` makes two zeros a NaN. None of these outlives the first two steps here. The
//! other folders of `arith` and `math` keep values, and the tests' table of ops holds them to that.

mod complex;
mod expander;
mod floats;
mod formats;
mod integers;
mod narrow;
mod powers;
mod rounding;
mod tensors;

use super::lowering::Lowering;
use crate::{
    diagnostic::{Error, Result},
    mlir::{
        self,
        builder::{Op, results},
        ir, types,
    },
};
use expander::Expander;
use melior::ir::{Type, TypeLike, ValueLike};

/// Rewrites an op and returns `Some`, or leaves one that it is not for.
type Rule = for<'c> fn(&mut Expander<'_, 'c>, Op<'c>) -> Option<()>;

/// Comes before the planner, so that kernels and plain loops both get plain `arith` and `math`.
pub fn expand_early(lowering: &Lowering) -> Result<()> {
    if let Some(op) = lowering.ops().into_iter().find(|&op| has_scalable_vector(op)) {
        return Err(mlir::error_at(op, "has a scalable vector, which cannot be compiled").into());
    }
    tensors::to_generics(lowering)?;
    floats::settle_arctangents(lowering);
    apply(lowering, &[integers::early, powers::early, floats::expand, narrow::early, narrow::in_vector_op])
}

/// Leaves in generics only what the planner reads of complex numbers: their parts, and their sums.
pub fn expand_complex_terms(lowering: &Lowering, strict_fp: bool) -> Result<()> {
    if !strict_fp {
        apply(lowering, &[complex::approximate])?;
    }
    apply(lowering, &[complex::expand_term])
}

/// Comes once sums have been widened, which needs to see `complex.add`, and before the first pass that folds.
pub fn expand_complex(lowering: &Lowering) -> Result<()> {
    apply(lowering, &[complex::expand])
}

/// Comes just before the conversion to LLVM, for the ops that the planner and the checks want to see whole.
pub fn expand_late(lowering: &Lowering) -> Result<()> {
    apply(lowering, &[integers::late, powers::late, narrow::late, floats::call_for_math])
}

/// What a rule makes may need another.
fn apply(lowering: &Lowering, rules: &[Rule]) -> Result<()> {
    let mut expander = Expander::new(lowering);
    loop {
        let ops = expander.lowering.ops().into_iter();
        if ops.filter_map(|op| rules.iter().find_map(|rule| rule(&mut expander, op))).count() == 0
            || !expander.faults.is_empty()
        {
            return Error::check(expander.faults);
        }
    }
}

fn is_arithmetic(op: Op) -> bool {
    ["arith.", "math.", "tosa.apply_scale"].iter().any(|prefix| ir::name(op).starts_with(prefix))
}

fn has_scalable_vector(op: Op) -> bool {
    results(op).iter().map(ValueLike::r#type).any(|ty| ty.is_vector() && ty.is_scalable_vector())
}

/// The type of the lanes of `op`'s first result.
fn result_element<'c>(op: Op<'c>) -> Type<'c> {
    types::lane(results(op)[0].r#type())
}
