//! The `--ops` option.

use super::io;
use crate::{diagnostic::Result, library::Library};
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
}
