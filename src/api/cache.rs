//! The kernels that were specialized last, shared by the whole process.

use super::{Kernel, Result};
use crate::{digest::HashedBytes, spec::OpSpec};
use lru::LruCache;
use rustc_hash::FxBuildHasher;
use std::{
    cell::Cell,
    hash::Hash,
    num::NonZero,
    sync::{LazyLock, Mutex, MutexGuard, Once, PoisonError, RwLock, RwLockWriteGuard},
};

const CAPACITY: NonZero<usize> = NonZero::new(256).unwrap();

type Kernels = LruCache<Box<[u8]>, Kernel, FxBuildHasher>;

static KERNELS: LazyLock<Mutex<Kernels>> =
    LazyLock::new(|| Mutex::new(LruCache::with_hasher(CAPACITY, FxBuildHasher)));

/// Held for reading inside MLIR and LLVM, whose own locks a forked child would find held for ever.
static COMPILER: RwLock<()> = RwLock::new(());

/// The first part of every key. A cached kernel keeps what is at its address alive.
#[derive(Hash)]
pub(super) enum Family {
    /// The address of its program.
    Function(*const ()),
    Op(*const OpSpec),
    Einsum,
}

/// The kernel for `key`, which `compile` makes if it is not among the last few hundred.
pub(super) fn kernel(key: impl Hash, compile: impl FnOnce() -> Result<Kernel>) -> Result<Kernel> {
    // A look-up needs no owned copy of its key.
    let mut bytes = HashedBytes::default();
    key.hash(&mut bytes);
    if let Some(kernel) = kernels().get(&bytes.0[..]) {
        return Ok(kernel.clone());
    }
    let kernel = compile()?;
    let evicted = kernels().push(bytes.0[..].into(), kernel.clone());
    without_fork(|| drop(evicted));
    Ok(kernel)
}

/// Makes `fork` in another thread wait until `work` is done. Calls must not nest.
pub(super) fn without_fork<T>(work: impl FnOnce() -> T) -> T {
    watch_forks();
    let _reading = COMPILER.read().unwrap_or_else(PoisonError::into_inner);
    work()
}

fn kernels() -> MutexGuard<'static, Kernels> {
    watch_forks();
    KERNELS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn watch_forks() {
    type Guards = (RwLockWriteGuard<'static, ()>, MutexGuard<'static, Kernels>);
    thread_local!(static HELD: Cell<Option<Guards>> = const { Cell::new(None) });
    extern "C" fn before() {
        HELD.set(Some((COMPILER.write().unwrap_or_else(PoisonError::into_inner), kernels())));
    }
    extern "C" fn after() {
        HELD.set(None);
    }
    static REGISTERED: Once = Once::new();
    // SAFETY: the handlers only take and release this module's locks.
    REGISTERED.call_once(|| _ = unsafe { libc::pthread_atfork(Some(before), Some(after), Some(after)) });
}
