//! The `rlinalg-opt` command. It lives in the library so that the Python wheel holds MLIR only once.

mod cache;
mod compile;
mod crash;
mod dialect;
mod expected;
mod grad;
pub mod io;
mod library;
mod mlir_opt;
mod module;
pub mod ops;
mod run;

use crate::diagnostic::{Diagnostic, Result};
use clap::{CommandFactory, Parser, Subcommand};
use std::{ffi::OsString, panic};

const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), " (MLIR 22)");

const EXAMPLES: &str = "\
Examples:
  rlinalg-opt ops matmul
  rlinalg-opt run --op erode_1d --ops ops.py --attr strides=2 --input x.npy --input w.npy
  rlinalg-opt generalize model.mlir --ops ops.py
  rlinalg-opt run model.mlir --input a.npy --input b.npy --output c.npy
  rlinalg-opt compile model.mlir -o libmodel.so --header model.h

Exit status: 0 on success, 1 for a fault in the input, 2 for wrong usage.";

#[derive(Parser)]
#[command(name = "rlinalg-opt", bin_name = "rlinalg-opt", version = VERSION, about, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Module(module::Command),
    #[command(flatten)]
    Run(run::Command),
    #[command(flatten)]
    Compile(compile::Command),
    #[command(flatten)]
    Library(library::Command),
    #[command(flatten)]
    Dialect(dialect::Command),
    /// Show the cache of compiled kernels, or clear it
    #[command(after_help = "Examples:
  rlinalg-opt cache
  rlinalg-opt cache --clear

RLINALG_CACHE_DIR moves the cache, and turns it off if it is empty. RLINALG_CACHE_BYTES bounds it.")]
    Cache(cache::Command),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(rlinalg-opt completions bash)")]
    Completions { shell: clap_complete::Shell },
}

impl Command {
    fn run(self) -> Result<()> {
        match self {
            Self::Module(command) => command.run(),
            Self::Run(command) => command.run(),
            Self::Compile(command) => command.run(),
            Self::Library(command) => command.run(),
            Self::Dialect(command) => command.run(),
            Self::Cache(command) => command.run(),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "rlinalg-opt", &mut script);
                io::print(script)
            }
        }
    }
}

/// Runs the command and returns its exit status. It takes over the process's handlers for crashes and panics.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let command = match Cli::try_parse_from(arguments.into_iter().map(mlir_opt::with_two_dashes)) {
        Ok(cli) => cli.command,
        Err(usage) => {
            // A closed pipe is no reason to change the status.
            let _ = usage.print();
            return if usage.use_stderr() { 2 } else { 0 };
        }
    };
    crash::install();
    panic::set_hook(Box::new(|panic| {
        let fault = Diagnostic::error(format!("internal error: {panic}").replace('\n', " "));
        io::report(&[fault.hint("this is a bug in rlinalg, whatever the input; please report it")]);
    }));
    match panic::catch_unwind(panic::AssertUnwindSafe(|| crate::mlir::on_deep_stack(|| command.run()))) {
        Ok(Ok(())) => 0,
        Ok(Err(error)) => {
            io::report(&error.diagnostics);
            1
        }
        Err(_reported) => 1,
    }
}
