//! `--verify-diagnostics`: compares diagnostics with the `expected-error {{...}}` comments of a file.

use crate::diagnostic::{Diagnostic, Place, Severity, Source, Span};
use regex_lite::{Captures, Regex, escape};
use std::{collections::BTreeSet, ops::Range, sync::Arc};

const COMMENT: &str = r"(?m)expected-(error|warning|note|remark)(-re)? *(?:@([+-]\d+|above|below|unknown))? *\{\{(.*)\}\}[ \t]*$";

struct Expectation {
    severity: String,
    /// `None` for a diagnostic without a line.
    line: Option<usize>,
    pattern: Regex,
    span: Span,
    is_met: bool,
}

/// An error for each diagnostic that `range` of the source does not announce, and for each that it announces in
/// vain. A note may go unannounced.
pub fn compare(source: &Arc<Source>, range: Range<usize>, found: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let mut expectations = match expectations(source, range) {
        Ok(expectations) => expectations,
        Err(fault) => return vec![fault],
    };
    let mut meet = |diagnostic: &Diagnostic| {
        let line = match diagnostic.place.untraced() {
            Place::Text(text, span) if Arc::ptr_eq(text, source) => Some(source.position(span.start).0),
            _ => None,
        };
        let fits = |it: &&mut Expectation| {
            // For `mlir-opt`, an op with a location of its own has no line.
            (it.line == line || it.line.is_none() && matches!(diagnostic.place, Place::Traced { .. }))
                && it.severity == diagnostic.severity.to_string()
                && it.pattern.is_match(&diagnostic.message)
        };
        expectations.iter_mut().filter(fits).min_by_key(|it| it.is_met).map(|it| it.is_met = true).is_some()
    };
    let mut faults = Vec::new();
    for diagnostic in found {
        diagnostic.notes.iter().for_each(|note| _ = meet(note));
        if !meet(&diagnostic) {
            let message = format!("unexpected {}: {}", diagnostic.severity, diagnostic.message);
            faults.push(Diagnostic { severity: Severity::Error, message, ..diagnostic });
        }
    }
    faults.extend(expectations.iter().filter(|it| !it.is_met).map(|it| {
        let text = &source.text[it.span.start..it.span.end];
        Diagnostic::error(format!("expected {} \"{text}\" was not produced", it.severity)).at(source, it.span)
    }));
    faults
}

fn expectations(source: &Arc<Source>, range: Range<usize>) -> Result<Vec<Expectation>, Diagnostic> {
    let comment = Regex::new(COMMENT).expect("the pattern is valid");
    let comments: Vec<Captures> = comment.captures_iter(&source.text[range.clone()]).collect();
    let line_of =
        |comment: &Captures| source.position(range.start + comment.get(0).map_or(0, |it| it.start())).0;
    let lines: BTreeSet<_> = comments.iter().map(line_of).collect();
    let read = |comment: &Captures| {
        let own = line_of(comment);
        let line = match comment.get(3).map(|target| target.as_str()) {
            None => Some(own),
            Some("unknown") => None,
            Some("above") => (1..own).rev().find(|line| !lines.contains(line)),
            Some("below") => (own..).find(|line| !lines.contains(line)),
            Some(distance) => {
                Some(distance.parse().ok().and_then(|it| own.checked_add_signed(it)).unwrap_or(0))
            }
        };
        let text = comment.get(4).expect("the text is not optional");
        let span = Span { start: range.start + text.start(), end: range.start + text.end() };
        let pattern =
            if comment.get(2).is_some() { with_regexes(text.as_str()) } else { escape(text.as_str()) };
        let pattern = Regex::new(&pattern).map_err(|error| {
            Diagnostic::error(format!("invalid regular expression: {error}")).at(source, span)
        })?;
        Ok(Expectation { severity: comment[1].into(), line, pattern, span, is_met: false })
    };
    comments.iter().map(read).collect()
}

/// In `expected-error-re`, only what stands in an inner `{{...}}` is a regular expression.
fn with_regexes(text: &str) -> String {
    let (mut pattern, mut rest) = (String::new(), text);
    while let Some((plain, (regex, after))) =
        rest.split_once("{{").and_then(|(plain, tail)| Some((plain, tail.split_once("}}")?)))
    {
        pattern += &format!("{}(?:{regex})", escape(plain));
        rest = after;
    }
    pattern + &escape(rest)
}
