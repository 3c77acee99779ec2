//! `ops`, `dump` and `grad`.

use super::{
    io,
    ops::{self, Ops},
};
use crate::{
    diagnostic::Result,
    dump::{self, Format},
    library::Library,
};
use clap::{
    ValueHint,
    builder::{PossibleValuesParser, TypedValueParser},
};
use std::path::PathBuf;
use strum::VariantNames;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the ops, or describe one with an example of its use
    #[command(name = "ops")]
    List {
        /// The op to describe
        name: Option<String>,
        #[command(flatten)]
        ops: Ops,
    },
    /// Convert an op library to YAML, OpDSL or Markdown
    Dump {
        /// A .py, .yaml or .tc file [default: the standard library]
        #[arg(value_name = "LIB", value_hint = ValueHint::FilePath)]
        library: Option<PathBuf>,
        /// The language to write
        #[arg(long, default_value = "yaml")]
        #[arg(value_parser = PossibleValuesParser::new(Format::VARIANTS).try_map(|name| name.parse::<Format>()))]
        format: Format,
        /// The file to write [default: standard output]
        #[arg(short, long, value_name = "OUT", value_hint = ValueHint::FilePath)]
        output: Option<PathBuf>,
    },
    /// Print the gradients of a library's ops, as an OpDSL library
    Grad(super::grad::Command),
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::List { name: None, ops } => io::print(list(&ops.load()?)),
            Self::List { name: Some(name), ops } => {
                io::print(dump::describe(ops::find(&ops.load()?, &name)?))
            }
            Self::Grad(command) => command.run(),
            Self::Dump { library, format, output } => {
                let ops = Ops { paths: Vec::from_iter(library) };
                io::write_output(output.as_deref(), dump::library(&ops.own(&ops.load()?), format)?)
            }
        }
    }
}

fn list(library: &Library) -> String {
    const NAME_WIDTH: usize = 30;
    let lines = library.ops().map(|op| format!("{:NAME_WIDTH$} {}", op.name, dump::summary(op)));
    lines.map(|line| line.trim_end().to_string() + "\n").collect()
}
