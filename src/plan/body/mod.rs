//! Rewrites of one flat nest, which leave it in the terms of the machine.

mod arithmetic;
mod complex;
mod division;
mod keys;
mod loops;
mod math;
mod narrow;
pub mod pairs;
mod subscripts;

pub use arithmetic::relaxed;
pub use narrow::with_wide_accumulators;

use super::PlanOptions;
use crate::nest::Nest;

pub fn prepare(nest: &Nest, typical: &[i64], options: &PlanOptions) -> Nest {
    let nest = complex::as_parts(nest.clone(), options.strict_fp);
    let mut nest = division::vectorized(&subscripts::narrowed(loops::simplified(&nest)));
    if !options.strict_fp {
        nest = narrow::with_wide_accumulators(&math::with_plain_exponents(&nest));
    }
    nest = narrow::as_bits(&arithmetic::with_wide_counts(nest));
    if !options.strict_fp {
        nest = keys::as_integers(nest, &options.target);
        nest = math::approximated(&arithmetic::relaxed(&nest, &options.target), &options.target);
        nest = arithmetic::with_joined_extrema(&nest);
    }
    pairs::paired(
        arithmetic::with_narrow_positions(arithmetic::with_narrow_indices(&nest)),
        typical,
        &options.target,
    )
}
