//! `ops`, `dump` and `grad`.

use super::{io, ops::Ops};
use crate::{
    diagnostic::{Diagnostic, Result},
    dump::{self, Format},
    library::{Definition, Library},
};
use clap::{
    ValueHint,
    builder::{PossibleValuesParser, TypedValueParser},
};
use itertools::Itertools;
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
            Self::List { name: Some(name), ops } => io::print(describe(&ops.load()?, &name)?),
            Self::Grad(command) => command.run(),
            Self::Dump { library, format, output } => {
                let is_standard = library.is_none();
                let library = Ops { paths: Vec::from_iter(library) }.load()?;
                let ops =
                    if is_standard { library.ops().collect_vec() } else { library.user_ops().collect() };
                io::write_output(output.as_deref(), dump::library(&ops, format)?)
            }
        }
    }
}

fn list(library: &Library) -> String {
    const NAME_WIDTH: usize = 30;
    let lines = library.ops().map(|op| format!("{:NAME_WIDTH$} {}", op.name, dump::summary(op)));
    lines.map(|line| line.trim_end().to_string() + "\n").collect()
}

fn describe(library: &Library, name: &str) -> Result<String> {
    find(library, name).map(dump::describe)
}

pub fn find<'a>(library: &'a Library, name: &str) -> Result<&'a Definition> {
    let name = library.unprefixed(name);
    let op = library.get(name).ok_or_else(|| {
        let error = Diagnostic::error(format!("unknown op '{name}'"));
        error
            .hint("'rlinalg-opt ops' lists the ops, and '--ops LIB' adds yours")
            .suggest(name, library.names())
    })?;
    Ok(op)
}
