//! The one error type of the public interface.

use crate::{
    array::ArrayError,
    diagnostic::{self, Diagnostic},
};
use std::fmt;

/// The step that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An op library is unreadable or unsound, or lacks the op.
    Library,
    /// A module is unreadable, fails verification, or cannot be lowered.
    Compile,
    /// The arrays, numbers or attributes of a call do not suit the function or op.
    Argument,
    /// Compiled code failed a check, or memory ran out.
    Run,
}

/// A fault in the input. It displays as `rlinalg-opt` prints it: `file:line:col: error: message`, then
/// the source excerpt, notes and a hint.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    report: diagnostic::Error,
}

/// The result of anything that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// The step that failed.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Each independent fault, with its place.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.report.diagnostics
    }
}

impl ErrorKind {
    pub(super) fn with(self, report: impl Into<diagnostic::Error>) -> Error {
        Error { kind: self, report: report.into() }
    }
}

impl From<ArrayError> for Error {
    fn from(error: ArrayError) -> Self {
        let out_of_memory = matches!(error, ArrayError::OutOfMemory { .. });
        if out_of_memory { ErrorKind::Run } else { ErrorKind::Argument }.with(error)
    }
}

impl From<Error> for diagnostic::Error {
    fn from(error: Error) -> Self {
        error.report
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.report.fmt(f)
    }
}

/// Readable, because `unwrap` and a failing `main` show this form.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind)
    }
}

impl std::error::Error for Error {}
