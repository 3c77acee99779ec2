//! The YAML parser's settings, positions and messages.

use super::schema::Document;
use crate::{
    diagnostic::{Diagnostic, Result, Source, Span},
    frontend::past_limit,
    limits,
};
use serde_saphyr::{
    Error, Location, MessageFormatter, UserMessageFormatter,
    budget::{BudgetBreach, EnforcingPolicy},
};
use std::sync::Arc;

pub fn read(source: &Arc<Source>) -> impl Iterator<Item = Result<Document>> {
    // Without aliases, a file has fewer events than bytes.
    let events = source.text.len() + limits::YAML_ALIAS_EVENTS;
    let budget = serde_saphyr::budget! {
        max_depth: limits::YAML_DEPTH,
        // The scanner runs up to 1024 characters ahead, and must not meet its own limit first.
        flow_nesting_limit: limits::YAML_DEPTH + 2048,
        max_documents: events,
        max_events: events,
        max_nodes: events,
        max_recorded_anchor_events: events,
        enforce_alias_anchor_ratio: false,
    };
    let options = serde_saphyr::options! {
        budget: budget,
        budget_scope: EnforcingPolicy::AllContent,
        with_snippet: false,
        emit_comments: false,
    };
    serde_saphyr::iter_from_str_with_options(&source.text, options).map(move |document| {
        document.map_err(|fault| {
            let span = fault.location().map(|location| span_at(source, location));
            diagnostic(&fault).at(source, span.unwrap_or_default()).into()
        })
    })
}

fn diagnostic(fault: &Error) -> Diagnostic {
    match fault {
        Error::AliasError { error, .. } => diagnostic(error),
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => {
            past_limit(limits::YAML_DEPTH, "levels of nesting")
        }
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => {
            Diagnostic::error("the aliases of this file expand past the limit")
                .hint("OpDSL can name a value once and use it many times")
        }
        Error::SerdeUnknownField { field, expected, .. } => {
            Diagnostic::error(format!("unknown key '{field}'"))
                .hint(format!("the keys here are {}", expected.join(", ")))
                .suggest(field, expected.iter().copied())
        }
        Error::SerdeMissingField { field, .. } => Diagnostic::error(format!("missing key '{field}'")),
        _ => Diagnostic::error(format!("invalid YAML: {}", UserMessageFormatter.format_message(fault))),
    }
}

pub fn span_at(source: &Source, location: Location) -> Span {
    let span = location.span();
    let start =
        span.byte_offset().map(|start| start as usize).or_else(|| source.offset(location.line() as usize, 1));
    let start = source.text.floor_char_boundary(start.unwrap_or_default());
    Span { start, end: source.text.floor_char_boundary(start + span.byte_len().unwrap_or_default() as usize) }
}
