//! Errors as data: what went wrong, and where in the user's text.

mod render;
mod source;

pub use source::{Source, file_error, read_file, read_stream};
use std::{fmt, ops::Range, sync::Arc};

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start, end: range.end }
    }
}

/// Where a diagnostic points.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Place {
    #[default]
    Nowhere,
    /// A whole file.
    File(String),
    /// A position in a file whose text is not at hand. Both numbers start at 1.
    Position {
        file: String,
        line: usize,
        column: usize,
    },
    Text(Arc<Source>, Span),
    /// The place of an op whose own location says more: where it came from, in words. Those are empty if that is unknown.
    Traced {
        place: Box<Place>,
        origin: String,
    },
}

impl Place {
    pub(crate) fn traced(self, origin: impl Into<String>) -> Self {
        Self::Traced { place: self.into(), origin: origin.into() }
    }

    /// The place without an op's origin.
    pub fn untraced(&self) -> &Self {
        if let Self::Traced { place, .. } = self { place } else { self }
    }

    pub(crate) fn untraced_mut(&mut self) -> &mut Self {
        if let Self::Traced { place, .. } = self { place } else { self }
    }

    /// Where the op at this place came from, if its location says so.
    pub fn origin(&self) -> Option<&str> {
        if let Self::Traced { origin, .. } = self {
            Some(&**origin).filter(|it| !it.is_empty())
        } else {
            None
        }
    }
}

/// What stands between a place and its caller in an [origin](Place::origin).
pub(crate) const CALLED_FROM: &str = " called from ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
    Remark,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub place: Place,
    pub notes: Vec<Diagnostic>,
    pub hint: Option<String>,
}

impl Diagnostic {
    pub fn new(severity: Severity, message: impl Into<String>) -> Self {
        Self { severity, message: message.into(), place: Place::Nowhere, notes: Vec::new(), hint: None }
    }

    pub fn error(message: impl Into<String>) -> Self {
        Self::new(Severity::Error, message)
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, message)
    }

    pub fn at(self, source: &Arc<Source>, span: Span) -> Self {
        self.placed(Place::Text(source.clone(), span))
    }

    pub fn placed(self, place: Place) -> Self {
        Self { place, ..self }
    }

    pub fn note(mut self, message: impl Into<String>, place: Place) -> Self {
        self.notes.push(Self::new(Severity::Note, message).placed(place));
        self
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub(crate) fn hint_if_any(self, hint: Option<impl Into<String>>) -> Self {
        Self { hint: hint.map(Into::into).or(self.hint), ..self }
    }

    fn add_excerpt(&mut self, source: &Arc<Source>) {
        if let Place::Position { file, line, column } = self.place.untraced()
            && *file == source.name
            && let Some(start) = source.offset(*line, *column)
        {
            let rest = source.text.as_bytes()[start..].iter();
            let word = rest.take_while(|byte| byte.is_ascii_alphanumeric() || b"_.%@#!^\"".contains(byte));
            *self.place.untraced_mut() =
                Place::Text(source.clone(), Span { start, end: start + word.count() });
        }
        self.notes.iter_mut().for_each(|note| note.add_excerpt(source));
    }

    /// Adds the hint "did you mean" if one of `known` is close to `name`.
    pub fn suggest<'a>(self, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        self.hint_if_any(nearest(name, known).map(|meant| format!("did you mean '{meant}'?")))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

/// All the independent faults that one phase found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub diagnostics: Vec<Diagnostic>,
}

impl Error {
    /// Gives an excerpt to each diagnostic that points at a position in `source`.
    pub fn with_excerpts(mut self, source: &Arc<Source>) -> Self {
        self.diagnostics.iter_mut().for_each(|diagnostic| diagnostic.add_excerpt(source));
        self
    }

    /// Fails with all of `diagnostics` if one of them is an error.
    pub fn check(diagnostics: Vec<Diagnostic>) -> Result<()> {
        let failed = diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error);
        if failed { Err(Self { diagnostics }) } else { Ok(()) }
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostics: vec![diagnostic] }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Error {}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The member of `known` that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    known
        .into_iter()
        .filter(|known| known.len().abs_diff(name.len()) <= known.len() / 3 + 1)
        .map(|known| (strsim::osa_distance(&name, &known.to_lowercase()), known))
        .filter(|&(distance, known)| distance <= known.len().max(name.len()) / 3)
        .min()
        .map(|(_, known)| known)
}
