//! `grad`.

use super::{
    io,
    ops::{Ops, find},
};
use crate::{
    diagnostic::{Diagnostic, Error, Result, Severity},
    dump::{self, Format},
    gradient::{self, Purpose},
    library::Definition,
};
use clap::ValueHint;
use itertools::Itertools;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  rlinalg-opt grad ops.py -o gradients.py
  rlinalg-opt grad --op matmul --wrt A")]
pub struct Command {
    /// A .py, .yaml or .tc file [default: the standard library]
    #[arg(value_name = "LIB", value_hint = ValueHint::FilePath)]
    library: Option<PathBuf>,
    /// The op to differentiate; may be repeated [default: each that has a gradient]
    #[arg(long = "op", value_name = "NAME")]
    ops: Vec<String>,
    /// The inputs to differentiate by [default: each that has a gradient]
    #[arg(long, value_name = "INPUT", value_delimiter = ',', requires = "ops")]
    wrt: Vec<String>,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "OUT", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
}

impl Command {
    pub fn run(self) -> Result<()> {
        let files = Ops { paths: Vec::from_iter(self.library.clone()) };
        let library = files.load()?;
        let ops: Vec<_> = match &self.ops[..] {
            [] => files.own(&library),
            names => names.iter().map(|name| find(&library, name)).try_collect()?,
        };
        let outcomes = ops.into_iter().unique_by(|op| &op.name).map(|op| self.gradient(op));
        let (gradients, errors): (Vec<_>, Vec<Error>) = outcomes.partition_result();
        let faults = errors.into_iter().flat_map(|error| error.diagnostics);
        if gradients.is_empty() || !self.ops.is_empty() {
            Error::check(faults.collect())?;
        } else {
            io::report(
                &faults.map(|fault| Diagnostic { severity: Severity::Warning, ..fault }).collect_vec(),
            );
        }
        io::write_output(
            self.output.as_deref(),
            dump::library(&gradients.iter().collect_vec(), Format::OpDsl)?,
        )
    }

    fn gradient(&self, op: &Definition) -> Result<Definition> {
        let wrt = match &self.wrt[..] {
            [] => gradient::differentiable_inputs(op)?,
            names => gradient::inputs_named(op, names)?,
        };
        let gradient = gradient::derive(op, &wrt, Purpose::Text)?.definition;
        dump::library(&[&gradient], Format::OpDsl).map(|_| gradient)
    }
}
