//! What surrounds each use of the compiler inside a host's process.

use super::{ErrorKind, Result, cache};
use crate::{mlir, progress};
use melior::Context;
use std::time::{Duration, Instant};

/// A shorter compilation leaves too little free memory to be worth a walk over the host's whole heap.
const WORTH_TRIMMING: Duration = Duration::from_millis(100);

/// Runs `work` in a context of its own. It can be interrupted, `fork` waits for it, and the memory that it used
/// goes back to the system.
pub(super) fn in_new_context<T: Send>(work: impl FnOnce(&Context) -> Result<T> + Send) -> Result<T> {
    let start = Instant::now();
    let outcome =
        progress::attended(|| cache::without_fork(|| mlir::on_deep_stack(|| work(&mlir::context()))));
    if start.elapsed() > WORTH_TRIMMING {
        // SAFETY: it only gives free pages away.
        #[cfg(target_env = "gnu")]
        unsafe {
            libc::malloc_trim(0)
        };
    }
    outcome.map_err(|error| ErrorKind::Compile.with(error))?
}
