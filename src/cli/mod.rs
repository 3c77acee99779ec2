//! The `rlinalg-opt` command. It lives in the library so that the Python wheel holds MLIR only once.

mod compile;
mod dialect;
pub mod io;
mod library;
mod module;
pub mod ops;
mod run;

use clap::{Parser, Subcommand};
use std::ffi::OsString;

#[derive(Parser)]
#[command(name = "rlinalg-opt", version, about)]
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
}

/// Runs the command and returns its exit status.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let outcome = match Cli::parse_from(arguments).command {
        Command::Module(command) => command.run(),
        Command::Run(command) => command.run(),
        Command::Compile(command) => command.run(),
        Command::Library(command) => command.run(),
        Command::Dialect(command) => command.run(),
    };
    match outcome {
        Ok(()) => 0,
        Err(error) => {
            io::report(&error.diagnostics);
            1
        }
    }
}
