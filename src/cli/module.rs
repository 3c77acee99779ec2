//! `verify` and `generalize`.

use super::{crash, expected, io, ops::Ops};
use crate::{
    diagnostic::{Error, Result, Source, read_file},
    generalize, limits,
    mlir::{self, PrintOptions, ir},
};
use melior::ir::Module;
use std::{mem::ManuallyDrop, ops::Range, path::PathBuf};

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
        match self {
            Self::Verify(input) => input.process(|_| {}),
            Self::Generalize { input, output } => {
                let options = PrintOptions {
                    generic: input.mlir_print_op_generic,
                    local_scope: input.mlir_print_local_scope,
                    debug_info: input.mlir_print_debuginfo,
                };
                let mut parts = Vec::new();
                input.process(|module| {
                    let mut text = mlir::print(ir::root(module), options);
                    text.extend((!text.ends_with('\n')).then_some('\n'));
                    parts.push(text);
                })?;
                io::write_output(output.as_deref(), parts.join(&format!("\n{SPLIT_MARKER}\n")))
            }
        }
    }
}

impl Input {
    /// Hands each generalized module of the input to `consume`.
    fn process(&self, mut consume: impl FnMut(&Module)) -> Result<()> {
        let library = self.ops.load()?;
        let (name, bytes) = read_file(&self.path, limits::MODULE_BYTES)?;
        crash::blame(&name);
        // The process is about to end, and freeing a large module op by op would only delay that.
        let context = ManuallyDrop::new(mlir::context());
        let options = generalize::Options {
            allow_unregistered_dialects: self.allow_unregistered_dialect,
            for_execution: false,
            ignore_locations: !self.mlir_print_debuginfo,
        };
        let mut consume = |module| consume(&ManuallyDrop::new(module));
        if generalize::is_bytecode(&bytes) {
            return generalize::read(&context, &name, &bytes, &library, options).map(consume);
        }
        let source = Source::from_bytes(&name, &bytes)?;
        drop(bytes);
        let mut faults = Vec::new();
        for part in self.parts(&source.text) {
            let outcome =
                generalize::read_text(&context, &source, part.clone(), &library, options).map(&mut consume);
            let found = outcome.err().map_or(Vec::new(), |error| error.diagnostics);
            faults.extend(if self.verify_diagnostics {
                expected::compare(&source, part, found)
            } else {
                found
            });
        }
        Error::check(faults)
    }

    fn parts(&self, text: &str) -> Vec<Range<usize>> {
        let markers =
            text.match_indices(SPLIT_MARKER).take_while(|_| self.split_input_file).map(|(start, _)| start);
        let bounds: Vec<_> = [0].into_iter().chain(markers).chain([text.len()]).collect();
        bounds.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }
}
