//! Text to [`OpSpec`], for each language. What comes out is well formed, but not yet checked.

mod draft;
mod opdsl;
mod syntax;
mod tc;
mod yaml;

pub use draft::Draft;
pub use opdsl::{Live, LiveName, LiveValue, Table, is_predefined, is_python_name, read_at};

use crate::{
    diagnostic::{Diagnostic, Error, Place, Result, Source},
    limits,
    spec::OpSpec,
};
use itertools::Itertools;
use std::{path::Path, sync::Arc};

/// Enough stack for the deepest input within the limits, in a debug build. Only what is used is touched.
pub const STACK_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    OpDsl,
    Yaml,
    Tc,
}

impl Language {
    /// The language that a file's extension names.
    pub fn of(path: &Path) -> Result<Self> {
        match path
            .extension()
            .map(|extension| extension.to_ascii_lowercase())
            .as_deref()
            .and_then(|e| e.to_str())
        {
            Some("py") => Ok(Self::OpDsl),
            Some("yaml" | "yml") => Ok(Self::Yaml),
            Some("tc") => Ok(Self::Tc),
            _ => Err(Diagnostic::error("cannot tell the language of this op library from its extension")
                .placed(Place::File(path.display().to_string()))
                .hint("an op library is a .py (OpDSL), .yaml, .yml or .tc file")
                .into()),
        }
    }
}

/// Reads each op of a text and passes it through `check`. Fails with the faults of all of them.
pub fn read<T>(
    source: &Arc<Source>,
    language: Language,
    check: impl Fn(OpSpec) -> Result<T>,
) -> Result<Vec<T>> {
    let mut ops = Vec::new();
    let mut faults = Vec::new();
    let mut accept = |spec: Result<OpSpec>| {
        match spec.and_then(&check) {
            Ok(op) => ops.push(op),
            Err(error) => faults.extend(error.diagnostics),
        }
        faults.len() <= limits::SHOWN_DIAGNOSTICS
    };
    let outcome = stacker::grow(STACK_BYTES, || match language {
        Language::OpDsl => opdsl::read(source, &mut accept),
        Language::Yaml => yaml::read(source, &mut accept),
        Language::Tc => tc::read(source, &mut accept),
    });
    faults.extend(outcome.err().into_iter().flat_map(|error| error.diagnostics));
    Error::check(faults)?;
    if ops.is_empty() {
        return Err(no_ops(source, language).into());
    }
    Ok(ops)
}

/// Takes each op, or the fault in it, and tells whether to read on.
type Accept<'a> = &'a mut dyn FnMut(Result<OpSpec>) -> bool;

fn no_ops(source: &Source, language: Language) -> Diagnostic {
    Diagnostic::error("this file defines no ops").placed(Place::File(source.name.clone())).hint(
        match language {
            Language::OpDsl => "an op is a function under '@linalg_structured_op'",
            Language::Yaml => "an op is a document with 'metadata' and 'structured_op'",
            Language::Tc => "an op starts with 'ods_def<NameOp> : def name('",
        },
    )
}

pub fn past_limit(limit: usize, what: &str) -> Diagnostic {
    Diagnostic::error(format!("this is past the limit of {limit} {what}"))
}

/// A doc string without its indentation and its outer blank lines, as from Python's `inspect.getdoc`.
fn clean_doc(text: &str) -> Option<String> {
    let lines = text.split('\n').map(expand_tabs).collect_vec();
    let indent = |line: &String| line.find(|letter| letter != ' ');
    let margin = lines[1..].iter().filter_map(indent).min().unwrap_or(usize::MAX);
    let rest = lines[1..].iter().map(|line| line.get(margin..).unwrap_or_default());
    let cleaned = std::iter::once(lines[0].trim_start()).chain(rest).join("\n");
    Some(cleaned.trim_matches('\n').to_string()).filter(|doc| !doc.is_empty())
}

fn expand_tabs(line: &str) -> String {
    let mut pieces = line.split('\t').collect_vec();
    let last = pieces.pop().unwrap_or_default();
    let padded = |piece: &str| piece.to_string() + &" ".repeat(8 - piece.chars().count() % 8);
    pieces.into_iter().map(padded).collect::<String>() + last
}
