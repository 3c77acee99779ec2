//! Lets Ctrl-C end a compilation, during which Python cannot run its signal handlers by itself.

use pyo3::prelude::*;
use std::cell::Cell;

thread_local!(static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) });

/// Runs the handlers of the signals that have arrived, and says whether one raised an exception.
pub fn interrupt() -> bool {
    let raised = Python::try_attach(|py| py.check_signals().err()).flatten();
    raised.map(|exception| RAISED.set(Some(exception))).is_some()
}

/// The exception that ended this thread's compilation, if one did.
pub fn take_exception() -> Option<PyErr> {
    RAISED.take()
}
