//! How far a compilation has come, for another thread that shows it or wants it to stop.

use crate::diagnostic::{Diagnostic, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressState, ProgressStyle};
use std::{
    cell::RefCell,
    fmt, panic,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

#[derive(Default)]
pub struct Progress {
    cached: AtomicUsize,
    missing: AtomicUsize,
    compiled: AtomicUsize,
    is_stopped: AtomicBool,
}

/// Numbers of kernels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Found in the cache on disk.
    pub cached: usize,
    /// Not found there.
    pub missing: usize,
    /// Of the missing ones, those that are done.
    pub compiled: usize,
}

thread_local!(static CURRENT: RefCell<Option<Arc<Progress>>> = const { RefCell::new(None) });

impl Progress {
    /// Whatever `work` compiles on this thread reports here.
    fn follow<T>(self: &Arc<Self>, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<Arc<Progress>>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _restore = Restore(CURRENT.replace(Some(self.clone())));
        work()
    }

    /// Where this thread reports, if anyone follows it.
    pub fn current() -> Option<Arc<Self>> {
        CURRENT.with_borrow(Option::clone)
    }

    /// Shows the compilation on standard error until the bar is dropped, if that is a terminal.
    #[must_use]
    fn show(self: &Arc<Self>) -> ProgressBar {
        let progress = self.clone();
        let kernels = move |_: &ProgressState, text: &mut dyn fmt::Write| {
            let Counts { missing, compiled, .. } = progress.counts();
            if compiled < missing {
                let _ = write!(text, "kernel {} of {missing}, ", compiled + 1);
            }
        };
        let style =
            ProgressStyle::with_template("{spinner} compiling {kernels}{elapsed}").expect("it is valid");
        let bar = ProgressBar::new_spinner().with_style(style.with_key("kernels", kernels));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        bar.with_finish(ProgressFinish::AndClear)
    }

    fn counts(&self) -> Counts {
        let [cached, missing, compiled] =
            [&self.cached, &self.missing, &self.compiled].map(|it| it.load(Relaxed));
        Counts { cached, missing, compiled }
    }

    pub fn add_kernels(&self, cached: usize, missing: usize) {
        self.cached.fetch_add(cached, Relaxed);
        self.missing.fetch_add(missing, Relaxed);
    }

    pub fn finish_kernel(&self) {
        self.compiled.fetch_add(1, Relaxed);
    }

    /// Makes the compilation fail at its next step.
    fn stop(&self) {
        self.is_stopped.store(true, Relaxed);
    }

    /// Fails once the compilation has been stopped.
    pub fn go_on(&self) -> Result<()> {
        match self.is_stopped.load(Relaxed) {
            true => Err(Diagnostic::error("the compilation was interrupted").into()),
            false => Ok(()),
        }
    }
}

/// Does `work` and shows what it compiles. Also gives the counts at its end.
pub fn shown<T>(work: impl FnOnce() -> T) -> (T, Counts) {
    let progress = Arc::<Progress>::default();
    let _bar = progress.show();
    (progress.follow(work), progress.counts())
}

static IS_INTERRUPTED: OnceLock<fn() -> bool> = OnceLock::new();

/// For a host that someone sits at. From now on long compilations are shown, and end once `is_interrupted`. That
/// is asked on the thread that wanted the compilation, and with no lock of ours held.
pub fn attend(is_interrupted: fn() -> bool) {
    IS_INTERRUPTED.get_or_init(|| is_interrupted);
}

/// Does `work`. After [`attend`] another thread does it, while this one waits and watches.
pub fn attended<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    const BETWEEN_LOOKS: Duration = Duration::from_millis(50);
    const UNTIL_SHOWN: Duration = Duration::from_secs(1);
    let Some(is_interrupted) = IS_INTERRUPTED.get().filter(|_| Progress::current().is_none()) else {
        return Ok(work());
    };
    let (progress, start, mut work) = (Arc::<Progress>::default(), Instant::now(), Some(work));
    let outcome = thread::scope(|scope| {
        let (running, ended) = mpsc::channel::<()>();
        let worker = compiler_thread().spawn_scoped(scope, || {
            let _running = running;
            work.take().map(|work| progress.follow(work))
        });
        let mut bar = None;
        while ended.recv_timeout(BETWEEN_LOOKS) == Err(RecvTimeoutError::Timeout) {
            if progress.go_on().is_ok() && is_interrupted() {
                progress.stop();
            }
            if start.elapsed() > UNTIL_SHOWN {
                bar.get_or_insert_with(|| progress.show().with_elapsed(start.elapsed()));
            }
        }
        worker.ok()?.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
    });
    progress.go_on()?;
    Ok(outcome.or_else(|| work.map(|work| work())).expect("it is left if the system had no thread to give"))
}

pub fn compiler_thread() -> thread::Builder {
    thread::Builder::new().name("rlinalg-compile".into())
}

/// Fails if the compilation on this thread has been stopped.
pub fn go_on() -> Result<()> {
    Progress::current().map_or(Ok(()), |progress| progress.go_on())
}
