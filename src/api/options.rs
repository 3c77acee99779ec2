//! How code is generated.

use crate::{
    driver,
    plan::Roster,
    target::{Isa, Target},
};
use std::path::PathBuf;

/// How code is generated. The default uses every core, and may reorder sums as a BLAS does.
///
/// ```
/// let options = rlinalg::Options::default().threads(1).strict_fp(true);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub(super) threads: usize,
    pub(crate) strict_fp: bool,
    shared_libs: Vec<PathBuf>,
    pub(super) allows_unregistered_dialects: bool,
    pub(crate) plain_loops: bool,
    /// What to plan for, if not the host.
    pub(crate) isa: Option<Isa>,
    /// With it, the code can be profiled.
    pub(crate) roster: Option<Roster>,
}

impl Options {
    /// The most threads that one call uses; 0 stands for the cores available to the process. Results do
    /// not depend on it.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Whether to round as plain loops do, bit for bit.
    #[must_use]
    pub fn strict_fp(self, strict_fp: bool) -> Self {
        Self { strict_fp, ..self }
    }

    /// Whether a module may hold attributes of dialects that MLIR does not have, and their ops outside the functions
    /// that are compiled.
    #[must_use]
    pub fn allow_unregistered_dialect(self, allows_unregistered_dialects: bool) -> Self {
        Self { allows_unregistered_dialects, ..self }
    }

    /// Adds a library that defines functions which the module only declares.
    ///
    /// # Trust
    ///
    /// The library is loaded into the process, which runs its initializers, and nothing checks what its
    /// functions do or that their declarations are right. It is trusted as `unsafe` code is.
    #[must_use]
    pub fn shared_lib(mut self, path: impl Into<PathBuf>) -> Self {
        self.shared_libs.push(path.into());
        self
    }

    pub(crate) fn for_driver(&self) -> driver::CompileOptions {
        let defaults = driver::CompileOptions::default();
        driver::CompileOptions {
            threads: if self.threads == 0 { defaults.threads } else { self.threads },
            strict_fp: self.strict_fp,
            plain_loops: self.plain_loops,
            target: self.isa.map(Target::generic),
            shared_libs: self.shared_libs.clone(),
            roster: self.roster.clone(),
            ..defaults
        }
    }
}
