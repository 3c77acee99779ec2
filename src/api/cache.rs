//! The kernels that were specialized last, shared by the whole process.

use super::{Kernel, Result, recipe::Sizing};
use crate::{digest::HashedBytes, runtime::host, spec::OpSpec};
use lru::LruCache;
use rustc_hash::FxBuildHasher;
use std::{
    cell::Cell,
    hash::Hash,
    num::NonZero,
    sync::{Arc, LazyLock, Mutex, MutexGuard, Once, PoisonError, RwLock, RwLockWriteGuard},
    time::Duration,
};

const CAPACITY: NonZero<usize> = NonZero::new(256).unwrap();
/// How long a thread may go on using the kernels that were planned before the process got more or fewer CPUs.
const CPUS_AGE: Duration = Duration::from_micros(200);

type Table<T> = LruCache<Box<[u8]>, T, FxBuildHasher>;

struct Tables {
    kernels: Table<Kernel>,
    /// Apart from the kernels, so that calls of many sizes push none of those out.
    sizings: Table<Arc<Sizing>>,
}

static TABLES: LazyLock<Mutex<Tables>> = LazyLock::new(|| {
    Mutex::new(Tables {
        kernels: LruCache::with_hasher(CAPACITY, FxBuildHasher),
        sizings: LruCache::with_hasher(CAPACITY, FxBuildHasher),
    })
});

/// Held for reading inside MLIR and LLVM, whose own locks a forked child would find held for ever.
static COMPILER: RwLock<()> = RwLock::new(());

/// The first part of every key. A cached kernel keeps what is at its address alive.
#[derive(Hash)]
pub(super) enum Family {
    /// The address of its program.
    Function(*const ()),
    Op(*const OpSpec),
    Einsum,
    /// An op or an einsum for all sizes.
    Dynamic,
}

/// The kernel for `key`, which `compile` makes if it is not among the last few hundred.
pub(super) fn kernel(key: impl Hash, compile: impl FnOnce() -> Result<Kernel>) -> Result<Kernel> {
    remembered(|tables| &mut tables.kernels, key, compile)
}

/// As [`kernel`], for what a dynamic call works out from its sizes.
pub(super) fn sizing(key: impl Hash, infer: impl FnOnce() -> Result<Sizing>) -> Result<Arc<Sizing>> {
    remembered(|tables| &mut tables.sizings, key, || infer().map(Arc::new))
}

fn remembered<T: Clone>(
    table: impl Fn(&mut Tables) -> &mut Table<T>,
    key: impl Hash,
    make: impl FnOnce() -> Result<T>,
) -> Result<T> {
    // A look-up needs no owned copy of its key. By default, a kernel is planned for the CPUs of the moment.
    let bytes = |age| {
        let mut bytes = HashedBytes::default();
        (&key, host::allowed_cpus(age)).hash(&mut bytes);
        bytes
    };
    let recent = bytes(CPUS_AGE);
    if let Some(known) = table(&mut tables()).get(&recent.0[..]) {
        return Ok(known.clone());
    }
    let (current, made) = (bytes(Duration::ZERO), make()?);
    let evicted = table(&mut tables()).push(current.0[..].into(), made.clone());
    without_fork(|| drop(evicted));
    Ok(made)
}

/// Makes `fork` in another thread wait until `work` is done. Calls must not nest.
pub(super) fn without_fork<T>(work: impl FnOnce() -> T) -> T {
    watch_forks();
    let _reading = COMPILER.read().unwrap_or_else(PoisonError::into_inner);
    work()
}

fn tables() -> MutexGuard<'static, Tables> {
    watch_forks();
    TABLES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn watch_forks() {
    type Guards = (RwLockWriteGuard<'static, ()>, MutexGuard<'static, Tables>);
    thread_local!(static HELD: Cell<Option<Guards>> = const { Cell::new(None) });
    extern "C" fn before() {
        HELD.set(Some((COMPILER.write().unwrap_or_else(PoisonError::into_inner), tables())));
    }
    extern "C" fn after() {
        HELD.set(None);
    }
    static REGISTERED: Once = Once::new();
    // SAFETY: the handlers only take and release this module's locks.
    REGISTERED.call_once(|| _ = unsafe { libc::pthread_atfork(Some(before), Some(after), Some(after)) });
}
