//! Diagnostics as text.

use super::{CALLED_FROM, Diagnostic, Error, Place, Severity, Source, Span};
use crate::limits;
use annotate_snippets::{
    AnnotationKind, Group, Level, Renderer, Snippet,
    renderer::{AnsiColor, Style},
};
use std::fmt;

/// How much of a long line is kept on each side of a span's start.
const EXCERPT_REACH: usize = 400;

impl fmt::Display for Place {
    /// `file:line:column`, or as much of it as is known. An origin follows in parentheses, without its callers.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nowhere => Ok(()),
            Self::File(file) => f.write_str(file),
            Self::Position { file, line, column } => write!(f, "{file}:{line}:{column}"),
            Self::Text(source, span) => {
                let (line, column) = source.position(span.start.min(source.text.len()));
                write!(f, "{}:{line}:{column}", source.name)
            }
            Self::Traced { place, origin } => {
                let (place, innermost) =
                    (place.to_string(), origin.split(CALLED_FROM).next().unwrap_or_default());
                match (&*place, innermost) {
                    (_, "") => f.write_str(&place),
                    ("", _) => f.write_str(innermost),
                    _ if place == innermost => f.write_str(&place),
                    _ => write!(f, "{place} ({innermost})"),
                }
            }
        }
    }
}

impl Place {
    pub(crate) fn origin_note(&self) -> Option<Diagnostic> {
        Some(Diagnostic::new(Severity::Note, format!("the op comes from {}", self.origin()?)))
    }
}

impl Diagnostic {
    /// `file:line:column: error: message`, then the excerpt, the op's origin, the notes and the hint.
    pub fn render(&self, colour: bool) -> String {
        let paint = |style: Style, text: &dyn fmt::Display| match colour {
            true => format!("{style}{text}{style:#}"),
            false => text.to_string(),
        };
        let (level, hue) = match self.severity {
            Severity::Error => (Level::ERROR, AnsiColor::BrightRed),
            Severity::Warning => (Level::WARNING, AnsiColor::Yellow),
            Severity::Note | Severity::Remark => (Level::NOTE, AnsiColor::BrightGreen),
        };
        let place = self.place.untraced();
        let prefix = if *place == Place::Nowhere { String::new() } else { format!("{place}: ") };
        let severity = paint(hue.on_default().bold(), &self.severity);
        let mut lines = vec![format!("{prefix}{severity}: {}", paint(Style::new().bold(), &self.message))];
        if let Place::Text(source, span) = place {
            lines.extend(excerpt(source, *span, level, colour));
        }
        lines.extend(self.place.origin_note().map(|note| note.render(colour)));
        lines.extend(self.notes.iter().map(|note| note.render(colour)));
        if let Some(hint) = &self.hint {
            lines.push(format!("{}: {hint}", paint(AnsiColor::BrightCyan.on_default().bold(), &"hint")));
        }
        lines.join("\n")
    }
}

impl Error {
    /// The first [`limits::SHOWN_DIAGNOSTICS`] diagnostics, and a count of the rest.
    pub fn render(&self, colour: bool) -> String {
        let (shown, rest) = self.diagnostics.split_at(self.diagnostics.len().min(limits::SHOWN_DIAGNOSTICS));
        let more = (!rest.is_empty()).then(|| format!("and {} more", rest.len()));
        itertools::join(shown.iter().map(|diagnostic| diagnostic.render(colour)).chain(more), "\n")
    }
}

/// The first line of `span`, underlined.
fn excerpt(source: &Source, span: Span, level: Level, colour: bool) -> Option<String> {
    let text = &source.text;
    let start = text.floor_char_boundary(span.start);
    let (number, _) = source.position(start);
    let line = source.line(number)?;
    let from = text.floor_char_boundary(line.start.max(start.saturating_sub(EXCERPT_REACH)));
    let to = text.floor_char_boundary(line.end.min(start + EXCERPT_REACH));
    let end = text.floor_char_boundary(span.end.clamp(start, to));
    let snippet = Snippet::source(&text[from..to])
        .line_start(number)
        .annotation(AnnotationKind::Primary.span(start - from..end - from));
    let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
    (from < to).then(|| renderer.render(&[Group::with_level(level).element(snippet)]))
}
