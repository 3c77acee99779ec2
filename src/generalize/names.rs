//! Which op a name means: a library's, MLIR's own, or none.

use crate::{
    diagnostic::Diagnostic,
    library::{self, Library},
    mlir,
    verify::Definition,
};
use melior::Context;
use rustc_hash::FxHashSet;

const ALLOW_UNREGISTERED: &str = "pass --allow-unregistered-dialect if that is intended";

/// Linalg's ops that have a syntax of their own. A library's op of such a name needs the prefix `rlinalg.`.
const OWN_SYNTAX: [&str; 12] = [
    "broadcast",
    "contract",
    "elementwise",
    "generic",
    "index",
    "map",
    "pack",
    "reduce",
    "softmax",
    "transpose",
    "unpack",
    "yield",
];

pub struct Names<'a> {
    context: &'a Context,
    library: &'a Library,
    user_ops: FxHashSet<&'a str>,
}

impl<'a> Names<'a> {
    /// The context has `linalg` loaded.
    pub fn new(context: &'a Context, library: &'a Library) -> Self {
        Self { context, library, user_ops: library.user_ops().map(|op| op.name.as_str()).collect() }
    }

    pub fn is_registered(&self, name: &str) -> bool {
        name.starts_with("linalg.") && self.context.is_registered_operation(name)
    }

    /// Whether MLIR has the dialect of this op.
    pub fn is_of_mlir(&self, name: &str) -> bool {
        mlir::has_dialect(self.context, dialect(name))
    }

    /// Whether a library's ops are read under the prefix of `name`.
    pub fn has_prefix(&self, name: &str) -> bool {
        self.library.prefixes().any(|prefix| name.strip_prefix(prefix).is_some_and(|it| it.starts_with('.')))
    }

    /// The library's op for a name with its prefix.
    pub fn definition(&self, name: &str) -> Option<&'a Definition> {
        let is_mlirs = name.strip_prefix("linalg.").is_some_and(|short| OWN_SYNTAX.contains(&short));
        if is_mlirs { None } else { self.library.in_dialect(dialect(name), short(name)) }
    }

    /// Whether a user's op has taken this name.
    pub fn is_replaced(&self, name: &str) -> bool {
        self.user_ops.contains(short(name)) && self.definition(name).is_some()
    }

    pub fn unknown(&self, name: &str) -> Diagnostic {
        let own = OWN_SYNTAX.into_iter().filter(|_| name.starts_with("linalg."));
        let known = self.library.names().filter(|short| self.library.has_in_dialect(dialect(name), short));
        let hint = match is_always_ours(name) {
            true => "load its library with --ops; `rlinalg-opt ops` lists the known ops",
            false => {
                "load its library with --ops; an op that no library defines needs its generic form, \
                 and --allow-unregistered-dialect"
            }
        };
        Diagnostic::error(format!("unknown op '{name}'")).hint(hint).suggest(short(name), known.chain(own))
    }

    /// What would make an op of an unregistered dialect a library's.
    pub fn dialect_hint(&self, name: &str) -> String {
        let (dialect, short) = (dialect(name), short(name));
        match self.user_ops.contains(short) {
            true => format!(
                "pass --dialect {dialect} (dialect=\"{dialect}\" in Python) to read it as the library's op '{short}'"
            ),
            false => library::dialect_hint(dialect),
        }
    }

    pub fn unregistered_op(&self, name: &str) -> Diagnostic {
        let hint = format!("{ALLOW_UNREGISTERED}; {}", self.dialect_hint(name));
        unregistered(name).hint(hint)
    }
}

/// Whether any op under the prefix of `name` is Linalg's or a library's.
pub fn is_always_ours(name: &str) -> bool {
    library::PREFIXES.contains(&dialect(name))
}

fn dialect(name: &str) -> &str {
    name.split_once('.').map_or("", |(dialect, _)| dialect)
}

/// The name without its dialect.
pub fn short(name: &str) -> &str {
    name.split_once('.').map_or(name, |(_, short)| short)
}

/// The unregistered op that stands for `name`.
pub fn carrier(name: &str) -> String {
    if name.starts_with("rlinalg.") { name.into() } else { format!("rlinalg.{name}") }
}

/// The name that the user wrote, if `name` is a carrier's.
pub fn carried(name: &str) -> Option<&str> {
    let rest = name.strip_prefix("rlinalg.")?;
    Some(if rest.contains('.') { rest } else { name })
}

pub fn unregistered(name: &str) -> Diagnostic {
    Diagnostic::error(format!("'{name}' belongs to an unregistered dialect")).hint(ALLOW_UNREGISTERED)
}
