//! `--check`: the tuned code against MLIR's plain loops.
//!
//! Integers must be equal, and so must floats under `--strict-fp`. Otherwise a sum may have been
//! reordered, and a float may be off by as much as that can explain.

use super::output::{self, Output};
use crate::{
    api::{Array, ElementType, FloatType, Kernel, Options},
    array::compare::{self, Difference},
    cli::io,
    diagnostic::{Diagnostic, Result, Severity},
};
use itertools::Itertools;

/// Roundings that are allowed for the body itself: fused multiply-adds, and vector `exp` and its kin.
const BODY_ROUNDINGS: usize = 32;
/// The bound for a long sum of narrow floats would otherwise allow anything.
const LARGEST_SHARE: f64 = 1.0 / 16.0;
/// How many times the measured rounding noise is allowed.
const NOISE_MARGIN: f64 = 16.0;

pub fn against_plain_loops(
    kernel: &Kernel,
    options: &Options,
    arguments: &[Array],
    outputs: &[Output],
) -> Result<()> {
    let mut plain = options.clone().strict_fp(true);
    (plain.plain_loops, plain.isa) = (true, None);
    let reference = kernel.recompile(&plain)?;
    let expected = output::of_call(&reference, arguments)?;
    let mut nudged: Option<Vec<Output>> = None;
    let mut notes = Vec::new();
    for (position, (Output { name, array }, Output { array: wanted, .. })) in
        outputs.iter().zip(&expected).enumerate()
    {
        if array.shape() != wanted.shape() {
            let (found, wanted) = (array.shape(), wanted.shape());
            return Err(Diagnostic::error(format!(
                "check failed: {name} has the shape {found:?}, but plain loops give {wanted:?}"
            ))
            .into());
        }
        let Some(worst) = compare::worst_difference(array, wanted) else {
            notes.push(format!("check passed: {name} equals that of plain loops"));
            continue;
        };
        let mut tolerance = rounding_bound(wanted, arguments).filter(|_| !options.strict_fp);
        if let Some(bound) = tolerance.as_mut().filter(|bound| worst.distance > **bound) {
            // Where terms cancel, the result's size says little of theirs. Inputs that differ in their
            // last bit show how much plain loops themselves vary.
            if nudged.is_none() {
                let inputs: Vec<_> = arguments.iter().map(compare::nudged).try_collect()?;
                nudged = Some(output::of_call(&reference, &inputs)?);
            }
            let noise =
                nudged.as_ref().and_then(|nudged| compare::worst_difference(&nudged[position].array, wanted));
            *bound +=
                NOISE_MARGIN * noise.map(|noise| noise.distance).filter(|d| d.is_finite()).unwrap_or(0.0);
        }
        notes.push(verdict(name, array, &worst, tolerance)?);
    }
    if outputs.is_empty() {
        io::report(&[Diagnostic::warning(
            "--check compares results and written memrefs, and there are none",
        )]);
    }
    io::report(&notes.into_iter().map(|note| Diagnostic::new(Severity::Note, note)).collect_vec());
    Ok(())
}

/// The textbook bound for a reordered sum: one rounding of the result's size for each term. `None` for integers.
fn rounding_bound(result: &Array, arguments: &[Array]) -> Option<f64> {
    let (ElementType::Float(float) | ElementType::Complex(float)) = result.dtype().element else {
        return None;
    };
    let digits = match float {
        FloatType::BF16 => 8,
        FloatType::F16 => 11,
        FloatType::F32 => 24,
        FloatType::F64 => 53,
    };
    // A sum runs along an input's axis, or over the elements that an input has for each of the result's.
    let terms_in = |input: &Array| {
        let longest_axis = input.shape().iter().copied().max().unwrap_or(0);
        longest_axis.max(input.numbers().len() / result.numbers().len())
    };
    let roundings = arguments.iter().map(terms_in).max().unwrap_or(0) + BODY_ROUNDINGS;
    Some((roundings as f64 * 0.5f64.powi(digits)).min(LARGEST_SHARE) * compare::magnitude(result))
}

fn verdict(
    name: &str,
    array: &Array,
    worst: &Difference,
    tolerance: Option<f64>,
) -> Result<String, Diagnostic> {
    let Difference { index, left, right, distance } = worst;
    match tolerance {
        Some(tolerance) if *distance <= tolerance => Ok(format!(
            "check passed: {name} differs from plain loops by at most {distance:.1e}, at {index:?} (tolerance {tolerance:.1e})"
        )),
        _ => {
            let (found, wanted) = (left.show(array.dtype()), right.show(array.dtype()));
            let allowed = tolerance.map_or("they must be equal".into(), |t| format!("tolerance {t:.1e}"));
            Err(Diagnostic::error(format!(
                "check failed: {name} has {found} at {index:?}, where plain loops give {wanted} ({allowed})"
            )))
        }
    }
}
