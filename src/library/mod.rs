//! The ops that a module can use: the standard library, and the user's on top of it.

mod standard;

pub use crate::frontend::{Language, Live, LiveName, LiveValue};
pub use crate::verify::Definition;

use crate::{
    diagnostic::{Diagnostic, Error, Result, Source},
    frontend,
};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::{path::Path, sync::Arc};

/// A user's op takes the place of a standard op of its name. Two user ops cannot share a name.
#[derive(Clone, Debug, Default)]
pub struct Library {
    user: IndexMap<String, Definition>,
}

impl Library {
    /// The standard ops alone. Each is read when it is first asked for.
    pub fn standard() -> Self {
        Self::default()
    }

    /// The standard ops and those of each file, whose extension tells its language. A file that is named
    /// twice is read once.
    pub fn load(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let mut library = Self::standard();
        let mut faults = Vec::new();
        let identity = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
        for path in paths.into_iter().unique_by(|path| identity(path.as_ref())) {
            faults.extend(
                library.add_file(path.as_ref()).err().into_iter().flat_map(|error| error.diagnostics),
            );
        }
        Error::check(faults).map(|()| library)
    }

    fn add_file(&mut self, path: &Path) -> Result<()> {
        self.add_text(&Source::read(path)?, Language::of(path)?)
    }

    /// Adds the ops of a text. After an error the library is as it was.
    pub fn add_text(&mut self, source: &Arc<Source>, language: Language) -> Result<()> {
        self.add_all(frontend::read(source, language, Definition::check)?)
    }

    /// Adds one checked op.
    pub fn add(&mut self, op: Definition) -> Result<()> {
        self.add_all(vec![op])
    }

    fn add_all(&mut self, ops: Vec<Definition>) -> Result<()> {
        let mut new = FxHashMap::default();
        let duplicates = ops.iter().filter_map(|op| {
            let earlier = self.user.get(&op.name).or(new.insert(&op.name, op))?;
            let error = Diagnostic::error(format!("duplicate op '{}'", op.name)).placed(op.place(op.span));
            Some(
                error
                    .note("it is already defined here", earlier.place(earlier.span))
                    .hint("rename one of them"),
            )
        });
        Error::check(duplicates.collect())?;
        self.user.extend(ops.into_iter().map(|op| (op.name.clone(), op)));
        Ok(())
    }

    /// The op of this name, without a dialect prefix.
    pub fn get(&self, name: &str) -> Option<&Definition> {
        self.user.get(name).or_else(|| standard::get(name))
    }

    /// Whether [`get`](Self::get) would find it, without reading it.
    pub fn contains(&self, name: &str) -> bool {
        self.user.contains_key(name) || standard::contains(name)
    }

    /// The names of the user's ops, then of the standard ops that they do not replace.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let standard = standard::names().filter(|&name| !self.user.contains_key(name));
        self.user.keys().map(String::as_str).chain(standard)
    }

    /// Every op, in the order of [`names`](Self::names).
    pub fn ops(&self) -> impl Iterator<Item = &Definition> {
        self.names().filter_map(|name| self.get(name))
    }

    /// The user's ops, in the order of their files.
    pub fn user_ops(&self) -> impl Iterator<Item = &Definition> {
        self.user.values()
    }

    /// What to tell the user about their ops once they are loaded.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.user_ops().flat_map(Definition::warnings).collect()
    }
}

/// Reads the OpDSL op whose definition covers `line` (from 1) of a Python script or notebook cell.
pub fn define_at(source: &Arc<Source>, line: usize) -> Result<Definition> {
    Definition::check(frontend::read_at(source, line, None)?)
}

/// As [`define_at`], in a running process. `live` gives the names that the op uses but does not define.
pub fn define_live(source: &Arc<Source>, line: usize, live: Live) -> Result<Definition> {
    Definition::check(frontend::read_at(source, line, Some(live))?)
}
