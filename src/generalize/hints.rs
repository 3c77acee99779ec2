//! Says what to write instead, where MLIR only says that it cannot read something.
//!
//! The C API gives a diagnostic as text alone, so that is what this goes by.

use super::{names::Names, older, text::Tokens};
use crate::{
    diagnostic::{Diagnostic, Error, Place},
    limits,
};
use melior::Context;

/// What stands before the name of an op that is not known.
const UNKNOWN: [&str; 4] = ["custom op '", "unknown op '", "unregistered operation '", "'"];
/// How much of a line is searched for an older spelling.
const LINE_START: usize = 1000;

pub fn add(context: &Context, names: &Names, mut error: Error) -> Error {
    for diagnostic in error.diagnostics.iter_mut().take(limits::SHOWN_DIAGNOSTICS) {
        if let Some(hint) = hint(context, names, diagnostic) {
            diagnostic.hint = Some(hint);
            diagnostic.notes.retain(|note| !note.message.starts_with("Available dialects"));
        }
    }
    error
}

fn hint(context: &Context, names: &Names, diagnostic: &Diagnostic) -> Option<String> {
    let message = &diagnostic.message;
    if let Some(name) = unknown_op(message) {
        let is_foreign = diagnostic.hint.is_none() && name.contains('.') && !names.is_of_mlir(name);
        return older::op(context, name).or_else(|| is_foreign.then(|| names.dialect_hint(name)));
    }
    if message.contains("expected parent op with LinalgOp interface") {
        // Only bytecode leaves an op without a place in a text.
        if !matches!(diagnostic.place.untraced(), Place::Text(..)) {
            return Some(
                "if it is in an op of your own dialect, pass the module as text, with --dialect".into(),
            );
        }
        return enclosing_foreign_op(names, &diagnostic.place).map(|name| names.dialect_hint(name));
    }
    older::syntax(message, line(&diagnostic.place).unwrap_or_default())
}

fn unknown_op(message: &str) -> Option<&str> {
    let signs = [
        "' is unknown",
        "not found for custom op",
        "unknown op '",
        "unregistered operation '",
        "an unregistered dialect",
    ];
    signs.iter().find(|sign| message.contains(*sign))?;
    let (_, rest) = UNKNOWN.iter().find_map(|before| message.split_once(before))?;
    rest.split('\'').next()
}

/// The last op in generic form before `place` whose dialect no one knows.
fn enclosing_foreign_op<'t>(names: &Names, place: &'t Place) -> Option<&'t str> {
    let Place::Text(source, span) = place.untraced() else { return None };
    let before: Vec<_> = Tokens::new(&source.text, 0..span.start).map(|token| token.text).collect();
    let ops = before.windows(2).filter(|pair| pair[1] == "(").filter_map(|pair| pair[0].strip_prefix('"'));
    ops.map(|name| name.trim_end_matches('"'))
        .rfind(|name| name.contains('.') && !names.is_of_mlir(name) && names.definition(name).is_none())
}

fn line(place: &Place) -> Option<&str> {
    let Place::Text(source, span) = place.untraced() else { return None };
    let line = &source.text[source.line(source.position(span.start).0)?];
    Some(&line[..line.floor_char_boundary(LINE_START)])
}
