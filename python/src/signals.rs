//! Lets Ctrl-C end a compilation, during which Python cannot run its signal handlers by itself.

use pyo3::prelude::*;
use std::cell::Cell;

thread_local!(static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) });
thread_local!(static MAY_ENTER_PYTHON: Cell<bool> = const { Cell::new(true) });

/// For a thread that must not wait for the GIL. What `work` compiles cannot be interrupted.
pub fn without_python<T>(work: impl FnOnce() -> T) -> T {
    let before = MAY_ENTER_PYTHON.replace(false);
    let outcome = work();
    MAY_ENTER_PYTHON.set(before);
    outcome
}

/// Runs the handlers of the signals that have arrived, and says whether one raised an exception.
pub fn interrupt() -> bool {
    if !MAY_ENTER_PYTHON.get() {
        return false;
    }
    let raised = Python::try_attach(|py| py.check_signals().err()).flatten();
    raised.map(|exception| RAISED.set(Some(exception))).is_some()
}

/// The exception that ended this thread's compilation, if one did.
pub fn take_exception() -> Option<PyErr> {
    RAISED.take()
}
