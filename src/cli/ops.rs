//! The op libraries that a command is given.

use super::io;
use crate::{
    diagnostic::{Diagnostic, Result},
    library::{Definition, Library},
};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Ops {
    /// An op library (.py, .yaml or .tc) to load on top of the standard one; may be repeated
    #[arg(long = "ops", value_name = "LIB", value_hint = clap::ValueHint::FilePath)]
    pub paths: Vec<PathBuf>,
}

impl Ops {
    /// Loads the libraries and prints their warnings.
    pub fn load(&self) -> Result<Library> {
        let library = Library::load(&self.paths)?;
        io::report(&library.warnings());
        Ok(library)
    }

    /// The ops of these files, which `library` has loaded. Without files, those of the standard library.
    pub fn own<'a>(&self, library: &'a Library) -> Vec<&'a Definition> {
        if self.paths.is_empty() { library.ops().collect() } else { library.user_ops().collect() }
    }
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
