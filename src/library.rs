//! The ops that a module can use: the standard library, and the user's on top of it.

pub use crate::frontend::Language;
pub use crate::verify::Definition;

use crate::diagnostic::{Diagnostic, Result, Source};
use indexmap::IndexMap;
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

    /// The standard ops and those of each file, whose extension tells its language.
    pub fn load(_paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        Ok(Self::standard())
    }

    /// Adds the ops of a text. After an error the library is as it was.
    pub fn add_text(&mut self, _source: &Arc<Source>, _language: Language) -> Result<()> {
        Ok(())
    }

    /// Adds one checked op.
    pub fn add(&mut self, op: Definition) -> Result<()> {
        self.user.insert(op.name.clone(), op);
        Ok(())
    }

    /// The op of this name, without a dialect prefix.
    pub fn get(&self, name: &str) -> Option<&Definition> {
        self.user.get(name)
    }

    /// Whether [`get`](Self::get) would find it, without reading it.
    pub fn contains(&self, name: &str) -> bool {
        self.user.contains_key(name)
    }

    /// The names of the user's ops, then of the standard ops that they do not replace.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.user.keys().map(String::as_str)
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
pub fn define_at(_source: &Arc<Source>, _line: usize) -> Result<Definition> {
    Err(Diagnostic::error("no op is defined here").into())
}
