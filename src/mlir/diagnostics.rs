//! MLIR's diagnostics as ours.

use super::{builder::Op, ir, place};
use crate::diagnostic::{Diagnostic, Error, Result, Severity};
use melior::{Context, diagnostic::DiagnosticSeverity, ir::operation::OperationLike};
use std::sync::{Arc, Mutex, PoisonError};

/// Runs `action`. If it gives `None`, the error holds what MLIR reported meanwhile.
pub fn capture<T>(context: &Context, action: impl FnOnce() -> Option<T>) -> Result<T> {
    // The handler shares ownership, because it outlives this call if `action` panics.
    let reported = Arc::new(Mutex::new(Vec::new()));
    let sink = reported.clone();
    let handler = context.attach_diagnostic_handler(move |diagnostic| {
        sink.lock().unwrap_or_else(PoisonError::into_inner).push(convert(&diagnostic));
        true
    });
    let outcome = action();
    context.detach_diagnostic_handler(handler);
    outcome.ok_or_else(|| {
        let mut diagnostics = std::mem::take(&mut *reported.lock().unwrap_or_else(PoisonError::into_inner));
        if diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error) {
            diagnostics.push(Diagnostic::error("MLIR failed and gave no reason"));
        }
        Error { diagnostics }
    })
}

fn convert(diagnostic: &melior::diagnostic::Diagnostic) -> Diagnostic {
    let severity = match diagnostic.severity() {
        DiagnosticSeverity::Error => Severity::Error,
        DiagnosticSeverity::Warning => Severity::Warning,
        DiagnosticSeverity::Note => Severity::Note,
        DiagnosticSeverity::Remark => Severity::Remark,
    };
    // SAFETY: melior's diagnostic is a wrapper of this one handle, which it does not expose.
    let raw: mlir_sys::MlirDiagnostic = unsafe { std::mem::transmute_copy(diagnostic) };
    // SAFETY: the handle is live while its handler runs.
    let message = ir::printed(|callback, data| unsafe { mlir_sys::mlirDiagnosticPrint(raw, callback, data) });
    let notes = (0..diagnostic.note_count())
        .filter_map(|index| Some(convert(&diagnostic.note(index).ok()?)))
        // That note repeats the excerpt, in a form that the user did not write.
        .filter(|note| !note.message.starts_with("see current operation"))
        .collect();
    Diagnostic { notes, ..Diagnostic::new(severity, message).placed(place(diagnostic.location())) }
}

/// "'`name`' op `message`", at `op`.
pub fn error_at(op: Op, message: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("'{}' op {message}", ir::name(op))).placed(place(op.location()))
}
