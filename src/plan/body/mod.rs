//! Rewrites of one flat nest, which leave it in the terms of the machine.

mod arithmetic;
mod complex;
mod division;
pub mod dots;
mod keys;
mod loops;
mod math;
mod narrow;
mod subscripts;

pub use arithmetic::relaxed;
pub use narrow::with_wide_accumulators;

use super::PlanOptions;
use crate::nest::Nest;

pub fn prepare(nest: &Nest, typical: &[i64], options: &PlanOptions) -> Nest {
    let (target, strict_fp) = (&options.target, options.strict_fp);
    let mut nest = complex::as_parts(nest.clone(), strict_fp);
    nest = loops::simplified(&nest);
    nest = subscripts::narrowed(nest);
    nest = division::vectorized(&nest);
    if !strict_fp {
        nest = math::with_plain_exponents(&nest);
        nest = narrow::with_wide_accumulators(&nest);
    }
    nest = arithmetic::with_wide_counts(nest);
    nest = narrow::as_bits(&nest);
    if !strict_fp {
        nest = keys::as_integers(nest, target);
        nest = arithmetic::relaxed(&nest, target);
        nest = math::approximated(&nest, target);
        nest = arithmetic::with_joined_extrema(&nest);
    }
    nest = arithmetic::with_narrow_indices(&nest);
    nest = arithmetic::with_narrow_positions(nest);
    dots::in_words(nest, typical, target)
}
