//! `--check`: the tuned code against MLIR's plain loops.
//!
//! Integers must be equal, and so must floats under `--strict-fp`. Otherwise a sum may have been
//! reordered, and a float may be off by as much as that can explain. The plain loops then keep long and
//! narrow sums in `f64`, so that they are never the less accurate side.

use super::{
    bars,
    output::{self, Output},
};
use crate::{
    api::{Array, ElementType, FloatType, Kernel, Options},
    array::compare::{self, Difference},
    diagnostic::{Diagnostic, Result, Severity, file_error},
    plan::runs::{LONG_SUM, RUN},
};
use itertools::Itertools;
use rustix::stdio::dup2_stdout;
use std::{fs::File, io, os::fd::AsFd, path::Path};

/// Roundings that are allowed for the body itself: fused multiply-adds, and vector `exp` and its kin.
const BODY_ROUNDINGS: usize = 32;
/// Halves are computed in `f32`, and then rounded. That may tip either way, here and in an op before.
const HALF_ROUNDINGS: f64 = 4.0;
/// How many times the measured rounding noise is allowed: that of halves, whose last bit is far coarser than
/// the arithmetic on them, and that of other floats.
const NOISE_MARGINS: [(bool, f64); 2] = [(true, 1.0), (false, 16.0)];

/// Gives a note on each output, or fails at the first that is wrong.
pub fn against_plain_loops(
    kernel: &Kernel,
    options: &Options,
    arguments: &[Array],
    outputs: &[Output],
) -> Result<Vec<Diagnostic>> {
    if outputs.is_empty() {
        return Ok(vec![Diagnostic::warning(
            "--check compares results and written memrefs, and there are none",
        )]);
    }
    let _spinner = bars::spinner("running plain loops");
    let mut plain = options.clone();
    (plain.plain_loops, plain.isa) = (true, None);
    let mut reference = Reference { kernel: kernel.recompile(&plain)?, arguments, nudged: None };
    let expected = reference.run(arguments)?;
    let judge = |(position, (output, wanted)): (usize, (&Output, &Output))| {
        let note = reference.judge(position, output, &wanted.array, options.strict_fp)?;
        Ok(Diagnostic::new(Severity::Note, format!("check passed: {} {note}", output.name)))
    };
    outputs.iter().zip(&expected).enumerate().map(judge).collect()
}

struct Reference<'a> {
    kernel: Kernel,
    arguments: &'a [Array],
    /// Its outputs for inputs that differ in their last bits, each with its margin, once they have been needed.
    nudged: Option<Vec<(Vec<Output>, f64)>>,
}

impl Reference<'_> {
    fn judge(&mut self, position: usize, output: &Output, wanted: &Array, exact: bool) -> Result<String> {
        let Output { name, array } = output;
        let fail = |found: String, wanted: String| {
            Err(Diagnostic::error(format!(
                "check failed: {name} has {found}, where plain loops give {wanted}"
            ))
            .into())
        };
        if array.shape() != wanted.shape() {
            return fail(format!("the shape {:?}", array.shape()), format!("{:?}", wanted.shape()));
        }
        let Some(Difference { index, left, right, distance }) = compare::worst_difference(array, wanted)
        else {
            return Ok("equals that of plain loops".into());
        };
        let (found, right) =
            (format!("{} at {index:?}", left.show(array.dtype())), right.show(array.dtype()));
        let Some(mut tolerance) = rounding_bound(wanted, self.arguments).filter(|_| !exact) else {
            return fail(found, format!("{right} (they must be equal)"));
        };
        if distance > tolerance {
            tolerance += self.noise(position, wanted)?;
        }
        if distance > tolerance {
            return fail(found, format!("{right} (tolerance {tolerance:.1e})"));
        }
        Ok(format!(
            "differs from plain loops by at most {distance:.1e}, at {index:?} (tolerance {tolerance:.1e})"
        ))
    }

    /// How far plain loops themselves move when the inputs' last bits change. Where terms cancel, this
    /// tells their size, as the result cannot.
    fn noise(&mut self, position: usize, wanted: &Array) -> Result<f64> {
        let nudged = self.nudged.take().map_or_else(|| self.run_nudged(), Ok)?;
        let moves = self.nudged.insert(nudged).iter().filter_map(|(outputs, margin)| {
            Some(compare::worst_difference(&outputs[position].array, wanted)?.distance * margin)
        });
        Ok(moves.filter(|distance| distance.is_finite()).sum())
    }

    /// One run with the halves nudged, and one with the other floats, as far as there are any.
    fn run_nudged(&self) -> Result<Vec<(Vec<Output>, f64)>> {
        let mut runs = Vec::new();
        for (halves, margin) in NOISE_MARGINS {
            let is_chosen =
                |array: &Array| precision(array).is_some_and(|float| (float.bits() == 16) == halves);
            let copy =
                |array| if is_chosen(array) { compare::nudged(array) } else { array.view().to_array() };
            if self.arguments.iter().any(is_chosen) {
                runs.push((
                    self.run(&self.arguments.iter().map(copy).try_collect::<_, Vec<_>, _>()?)?,
                    margin,
                ));
            }
        }
        Ok(runs)
    }

    /// What the program prints is discarded, since the tuned code has printed it already.
    fn run(&self, arguments: &[Array]) -> Result<Vec<Output>> {
        let null = Path::new("/dev/null");
        let silenced = || -> io::Result<_> {
            let saved = io::stdout().as_fd().try_clone_to_owned()?;
            dup2_stdout(File::create(null)?)?;
            let outputs = output::of_call(&self.kernel, arguments);
            dup2_stdout(saved)?;
            Ok(outputs)
        };
        silenced().map_err(|error| file_error("write", null, error))?
    }
}

fn precision(array: &Array) -> Option<FloatType> {
    match array.dtype().element {
        ElementType::Float(float) | ElementType::Complex(float) => Some(float),
        _ => None,
    }
}

/// The textbook bound for a reordered sum: one rounding of the result's size for each term that an
/// accumulator takes. `None` for integers.
fn rounding_bound(result: &Array, arguments: &[Array]) -> Option<f64> {
    // A sum runs along an input's axis, or over the elements that an input has for each of the result's.
    let terms_in = |input: &Array| {
        let longest_axis = input.shape().iter().copied().max().unwrap_or(0);
        longest_axis.max(input.numbers().len() / result.numbers().len())
    };
    let terms = arguments.iter().map(terms_in).max().unwrap_or(0);
    let rounding = |digits| 0.5f64.powi(digits);
    // The error of a sum in `f32` stops growing where the sum counts as long. One that no input shows may
    // still have the error of a run.
    let in_f32 = (terms.clamp(RUN as usize, LONG_SUM as usize) + BODY_ROUNDINGS) as f64 * rounding(24);
    let share = match precision(result)? {
        FloatType::BF16 => in_f32 + HALF_ROUNDINGS * rounding(8),
        FloatType::F16 => in_f32 + HALF_ROUNDINGS * rounding(11),
        FloatType::F32 => in_f32,
        FloatType::F64 => (terms + BODY_ROUNDINGS) as f64 * rounding(53),
    };
    Some(share * compare::magnitude(result))
}
