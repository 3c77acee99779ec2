//! `verify` and `generalize`.

use super::{
    expected, io,
    mlir_opt::{self, Printing, Reading},
};
use crate::{
    diagnostic::{Diagnostic, Error, Result},
    generalize::{self, ReadOptions},
    mlir::{self, ir},
};
use melior::{Context, ir::Module};
use std::{
    mem::ManuallyDrop,
    ops::Range,
    path::{Path, PathBuf},
};

const SPLIT_MARKER: &str = "// -----";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a module; print nothing when all is well
    #[command(after_help = "Example:\n  rlinalg-opt verify model.mlir --ops ops.py")]
    Verify(Flags),
    /// Replace each named op by linalg.generic, which stock mlir-opt reads
    #[command(after_help = "Example:\n  rlinalg-opt generalize model.mlir --ops ops.py -o generic.mlir")]
    Generalize {
        /// Write to this file instead of standard output
        #[arg(short, long, value_name = "OUT")]
        output: Option<PathBuf>,
        #[command(flatten)]
        flags: Flags,
    },
}

#[derive(clap::Args)]
pub struct Flags {
    /// An .mlir file, text or bytecode [default: standard input]
    #[arg(value_name = "IN")]
    path: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    /// Treat each part between `// -----` lines as a file of its own
    #[arg(long)]
    split_input_file: bool,
    /// Succeed if the diagnostics are just those that `expected-error {{...}}` comments announce
    #[arg(long)]
    verify_diagnostics: bool,
    #[command(flatten)]
    printing: Printing,
}

/// The module of each part of the input that has one, and the faults of all.
type Parts<'c> = (ManuallyDrop<Vec<Option<Module<'c>>>>, Vec<Diagnostic>);

impl Command {
    pub fn run(self) -> Result<()> {
        // The process is about to end, and freeing a large module op by op would only delay that.
        let context = ManuallyDrop::new(mlir::context());
        match self {
            Self::Verify(flags) => Error::check(flags.read(&context)?.1),
            Self::Generalize { flags, output } => {
                let (modules, faults) = flags.read(&context)?;
                let outcome = Error::check(faults);
                // As in `mlir-opt`, a part that fails keeps the others from a file, but not from standard output.
                let is_to_file = output.as_deref().is_some_and(|path| path != Path::new("-"));
                if outcome.is_err() && (is_to_file || modules.iter().all(Option::is_none)) {
                    return outcome;
                }
                let written = io::stream_output(output.as_deref(), &|out| {
                    for (index, module) in modules.iter().enumerate() {
                        if index > 0 {
                            write!(out, "\n{SPLIT_MARKER}\n")?;
                        }
                        if let Some(module) = module {
                            flags.printing.options().write(ir::root(module), out)?;
                        }
                    }
                    Ok(())
                });
                outcome.and(written)
            }
        }
    }
}

impl Flags {
    fn read<'c>(&self, context: &'c Context) -> Result<Parts<'c>> {
        let (library, printing) = (self.reading.library()?, self.printing.options());
        let input = mlir_opt::open(self.path.as_deref())?;
        let ignore_locations = !printing.debug_info && !printing.bytecode;
        let options = ReadOptions { ignore_locations, ..self.reading.options() };
        let (mut modules, mut faults) = Parts::default();
        let generalize::Input::Text(text) = &input else {
            modules.push(Some(generalize::read_input(context, &input, &library, options)?));
            return Ok((modules, faults));
        };
        for part in self.parts(&text.source.text) {
            let outcome = generalize::read_text(context, text, part.clone(), &library, options);
            let found = outcome.as_ref().err().map_or(Vec::new(), |error| error.diagnostics.clone());
            modules.push(outcome.ok());
            faults.extend(if self.verify_diagnostics {
                expected::compare(&text.source, part, found)
            } else {
                found
            });
        }
        Ok((modules, faults))
    }

    fn parts(&self, text: &str) -> Vec<Range<usize>> {
        let markers =
            text.match_indices(SPLIT_MARKER).take_while(|_| self.split_input_file).map(|(start, _)| start);
        let bounds: Vec<_> = [0].into_iter().chain(markers).chain([text.len()]).collect();
        bounds.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }
}
