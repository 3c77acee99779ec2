//! How a module is read and written: the options that several commands share, and most of them with `mlir-opt`.

use super::{crash, io, ops::Ops};
use crate::{
    diagnostic::{Diagnostic, Result, Severity},
    generalize::{Input, ReadOptions},
    library::Library,
    mlir::PrintOptions,
};
use std::{ffi::OsString, io::IsTerminal, path::Path};

/// These take one dash or two, as in `mlir-opt`.
const FLAGS: [&str; 9] = [
    "-split-input-file",
    "-verify-diagnostics",
    "-allow-unregistered-dialect",
    "-emit-bytecode",
    "-mlir-print-op-generic",
    "-mlir-print-local-scope",
    "-mlir-print-debuginfo",
    "-mlir-elide-elementsattrs-if-larger",
    "-mlir-elide-resource-strings-if-larger",
];

pub fn with_two_dashes(argument: OsString) -> OsString {
    match argument.to_str() {
        Some(text) if FLAGS.contains(&text.split('=').next().unwrap_or(text)) => format!("-{text}").into(),
        _ => argument,
    }
}

/// Which ops a module may hold.
#[derive(clap::Args)]
pub struct Reading {
    #[command(flatten)]
    ops: Ops,
    /// Read the libraries' ops under this prefix too, as in the dialect that gen-ops makes; may be repeated
    #[arg(long, value_name = "NAME")]
    dialect: Vec<String>,
    /// Accept ops, types and attributes of dialects that MLIR does not have
    #[arg(long)]
    pub allow_unregistered_dialect: bool,
}

impl Reading {
    pub fn library(&self) -> Result<Library> {
        let mut library = self.ops.load()?;
        self.dialect.iter().try_for_each(|name| library.add_dialect(name))?;
        Ok(library)
    }

    pub fn options(&self) -> ReadOptions {
        ReadOptions { allow_unregistered_dialects: self.allow_unregistered_dialect, ..Default::default() }
    }
}

/// Reads the module that the command is about. Without a path, that is standard input.
pub fn open(path: Option<&Path>) -> Result<Input> {
    if path.is_none() && std::io::stdin().is_terminal() {
        io::report(&[Diagnostic::new(
            Severity::Note,
            "reading a module from standard input; Ctrl-D ends it",
        )]);
    }
    let input = Input::open(path.unwrap_or(Path::new("-")))?;
    crash::blame(input.name());
    Ok(input)
}

#[derive(clap::Args)]
#[command(next_help_heading = "Printing")]
pub struct Printing {
    /// Write MLIR's bytecode instead of text
    #[arg(long)]
    emit_bytecode: bool,
    /// Print every op in generic form
    #[arg(long)]
    mlir_print_op_generic: bool,
    /// Print maps and locations in place instead of as aliases
    #[arg(long)]
    mlir_print_local_scope: bool,
    /// Print each op's location
    #[arg(long)]
    mlir_print_debuginfo: bool,
    /// Leave out the values of a constant that has more than N elements
    #[arg(long, value_name = "N")]
    mlir_elide_elementsattrs_if_larger: Option<u32>,
    /// Leave out the data of a resource that takes more than N characters
    #[arg(long, value_name = "N")]
    mlir_elide_resource_strings_if_larger: Option<u32>,
}

impl Printing {
    pub fn options(&self) -> PrintOptions {
        PrintOptions {
            bytecode: self.emit_bytecode,
            generic: self.mlir_print_op_generic,
            local_scope: self.mlir_print_local_scope,
            debug_info: self.mlir_print_debuginfo,
            most_elements: self.mlir_elide_elementsattrs_if_larger,
            longest_resource: self.mlir_elide_resource_strings_if_larger,
        }
    }
}
