//! `verify` and `generalize`.

use super::{crash, expected, io, ops::Ops};
use crate::{
    diagnostic::{Error, Result},
    generalize,
    mlir::{self, PrintOptions, ir},
};
use melior::{Context, ir::Module};
use std::{
    mem::{self, ManuallyDrop},
    ops::Range,
    path::PathBuf,
};

/// The options that `mlir-opt` has too. They take one dash or two, as there.
pub const MLIR_OPT_FLAGS: [&str; 6] = [
    "-split-input-file",
    "-verify-diagnostics",
    "-allow-unregistered-dialect",
    "-mlir-print-op-generic",
    "-mlir-print-local-scope",
    "-mlir-print-debuginfo",
];

const SPLIT_MARKER: &str = "// -----";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a module; print nothing when all is well
    #[command(after_help = "Example:\n  rlinalg-opt verify model.mlir --ops ops.py")]
    Verify(Input),
    /// Replace each named op by linalg.generic, which stock mlir-opt reads
    #[command(after_help = "Example:\n  rlinalg-opt generalize model.mlir --ops ops.py -o generic.mlir")]
    Generalize {
        #[command(flatten)]
        input: Input,
        /// Write to this file instead of standard output
        #[arg(short, long, value_name = "OUT")]
        output: Option<PathBuf>,
    },
}

#[derive(clap::Args)]
pub struct Input {
    /// An .mlir file, text or bytecode; - is standard input
    #[arg(value_name = "IN")]
    path: PathBuf,
    #[command(flatten)]
    ops: Ops,
    /// Treat each part between `// -----` lines as a file of its own
    #[arg(long)]
    split_input_file: bool,
    /// Succeed if the diagnostics are just those that `expected-error {{...}}` comments announce
    #[arg(long)]
    verify_diagnostics: bool,
    /// Accept ops, types and attributes of dialects that MLIR does not have
    #[arg(long)]
    allow_unregistered_dialect: bool,
    /// Print every op in generic form
    #[arg(long)]
    mlir_print_op_generic: bool,
    /// Print maps and locations in place instead of as aliases
    #[arg(long)]
    mlir_print_local_scope: bool,
    /// Print each op's location
    #[arg(long)]
    mlir_print_debuginfo: bool,
}

impl Command {
    pub fn run(self) -> Result<()> {
        // The process is about to end, and freeing a large module op by op would only delay that.
        let context = ManuallyDrop::new(mlir::context());
        match self {
            Self::Verify(input) => input.read(&context).map(mem::forget),
            Self::Generalize { input, output } => {
                let options = PrintOptions {
                    generic: input.mlir_print_op_generic,
                    local_scope: input.mlir_print_local_scope,
                    debug_info: input.mlir_print_debuginfo,
                };
                let modules = ManuallyDrop::new(input.read(&context)?);
                io::stream_output(output.as_deref(), &|out| {
                    for (index, module) in modules.iter().enumerate() {
                        if index > 0 {
                            write!(out, "\n{SPLIT_MARKER}\n")?;
                        }
                        options.write(ir::root(module), out)?;
                    }
                    Ok(())
                })
            }
        }
    }
}

impl Input {
    /// The generalized modules of the input.
    fn read<'c>(&self, context: &'c Context) -> Result<Vec<Module<'c>>> {
        let library = self.ops.load()?;
        let input = generalize::Input::open(&self.path)?;
        crash::blame(input.name());
        let options = generalize::ReadOptions {
            allow_unregistered_dialects: self.allow_unregistered_dialect,
            for_execution: false,
            ignore_locations: !self.mlir_print_debuginfo,
        };
        let generalize::Input::Text(text) = &input else {
            return Ok(vec![generalize::read_input(context, &input, &library, options)?]);
        };
        let (mut modules, mut faults) = (Vec::new(), Vec::new());
        for part in self.parts(&text.source.text) {
            let outcome = generalize::read_text(context, text, part.clone(), &library, options)
                .map(|module| modules.push(module));
            let found = outcome.err().map_or(Vec::new(), |error| error.diagnostics);
            faults.extend(if self.verify_diagnostics {
                expected::compare(&text.source, part, found)
            } else {
                found
            });
        }
        Error::check(faults).map(|()| modules)
    }

    fn parts(&self, text: &str) -> Vec<Range<usize>> {
        let markers =
            text.match_indices(SPLIT_MARKER).take_while(|_| self.split_input_file).map(|(start, _)| start);
        let bounds: Vec<_> = [0].into_iter().chain(markers).chain([text.len()]).collect();
        bounds.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }
}
