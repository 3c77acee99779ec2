//! Which op a name means: a library's, MLIR's own, or none.

use crate::{diagnostic::Diagnostic, library::Library, verify::Definition};
use melior::Context;
use rustc_hash::FxHashSet;

/// The attribute that counts an op's inputs and outputs.
pub const SEGMENTS: &str = "operandSegmentSizes";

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

    /// The library's op for `linalg.x` or `rlinalg.x`.
    pub fn definition(&self, name: &str) -> Option<&'a Definition> {
        let is_mlirs = name.strip_prefix("linalg.").is_some_and(|short| OWN_SYNTAX.contains(&short));
        if is_mlirs { None } else { self.library.get(short(name)) }
    }

    /// Whether a user's op has taken this name.
    pub fn is_replaced(&self, name: &str) -> bool {
        self.user_ops.contains(short(name)) && self.definition(name).is_some()
    }

    pub fn unknown(&self, name: &str) -> Diagnostic {
        let own = OWN_SYNTAX.into_iter().filter(|_| name.starts_with("linalg."));
        Diagnostic::error(format!("unknown op '{name}'"))
            .hint("load its library with --ops; `rlinalg-opt ops` lists the known ops")
            .suggest(short(name), self.library.names().chain(own))
    }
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
    Some(if rest.starts_with("linalg.") { rest } else { name })
}

pub fn unregistered(name: &str) -> Diagnostic {
    Diagnostic::error(format!("'{name}' belongs to an unregistered dialect"))
        .hint("pass --allow-unregistered-dialect if that is intended")
}
