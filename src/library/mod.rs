//! The ops that a module can use: the standard library, and the user's on top of it.

mod standard;

pub use crate::frontend::{Language, Live, LiveName, LiveValue};
pub use crate::verify::Definition;

use crate::{
    diagnostic::{Diagnostic, Error, Result, Source},
    frontend,
};
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::{path::Path, sync::Arc};

/// The prefixes that every op has in a module.
pub const PREFIXES: [&str; 2] = ["rlinalg", "linalg"];

/// A user's op takes the place of a standard op of its name. Two user ops cannot share a name.
#[derive(Clone, Debug, Default)]
pub struct Library {
    user: IndexMap<String, Definition>,
    dialects: IndexSet<String>,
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

    /// Lets modules name the ops as those of the dialect that `gen-ops` makes under this name.
    pub fn add_dialect(&mut self, name: &str) -> Result<()> {
        let mut letters = name.chars();
        let is_name = letters.next().is_some_and(|first| first.is_ascii_alphabetic() || first == '_')
            && letters.all(|letter| letter.is_ascii_alphanumeric() || "_$".contains(letter));
        if !is_name {
            let error = Diagnostic::error(format!("'{name}' cannot be the name of a dialect"));
            return Err(error
                .hint("give what stands before the dot in its ops, as 'dsp' in 'dsp.fir'")
                .into());
        }
        self.dialects.insert(name.into());
        Ok(())
    }

    /// Those that were added.
    pub fn dialects(&self) -> impl Iterator<Item = &str> {
        self.dialects.iter().map(String::as_str)
    }

    /// Each prefix under which a module can name ops, without its dot.
    pub fn prefixes(&self) -> impl Iterator<Item = &str> {
        PREFIXES.into_iter().chain(self.dialects())
    }

    /// Whether `dialect.name` is one of the ops. A user's dialect has the user's ops, and may well have an `add` of
    /// its own beside them. So it has the standard ops only if there are no others.
    pub fn has_in_dialect(&self, dialect: &str, name: &str) -> bool {
        match PREFIXES.contains(&dialect) {
            true => self.contains(name),
            false if !self.dialects.contains(dialect) => false,
            false => self.user.contains_key(name) || self.user.is_empty() && standard::contains(name),
        }
    }

    /// The op `dialect.name`.
    pub fn in_dialect(&self, dialect: &str, name: &str) -> Option<&Definition> {
        self.has_in_dialect(dialect, name).then(|| self.get(name))?
    }

    /// `name` without its prefix, if it has one of the [`prefixes`](Self::prefixes).
    pub fn unprefixed<'n>(&self, name: &'n str) -> &'n str {
        let split = name.split_once('.').filter(|(dialect, _)| self.prefixes().contains(dialect));
        split.map_or(name, |(_, short)| short)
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

/// For an op that no one knows, in a dialect that no one knows.
pub fn dialect_hint(dialect: &str) -> String {
    format!("if a library defines the op, pass --ops LIB --dialect {dialect}")
}

/// Reads the OpDSL op whose definition covers `line` (from 1) of a Python script or notebook cell.
pub fn define_at(source: &Arc<Source>, line: usize) -> Result<Definition> {
    Definition::check(frontend::read_at(source, line, None)?)
}

/// As [`define_at`], in a running process. `live` gives the names that the op uses but does not define.
pub fn define_live(source: &Arc<Source>, line: usize, live: Live) -> Result<Definition> {
    Definition::check(frontend::read_at(source, line, Some(live))?)
}
