//! Aligned blocks. Large ones are kept when they are freed, so that the next call finds its pages mapped.
//!
//! They lie in huge pages, which spares the TLB and spreads them evenly over the sets of the caches.

use super::sys::{self, HUGE_PAGE};
use core::{
    cell::UnsafeCell,
    mem, ptr,
    sync::atomic::{
        AtomicBool,
        Ordering::{Acquire, Release},
    },
};

/// A cache line, and the widest vector.
const ALIGNMENT: usize = 64;
/// From this size on, `malloc` may hand a freed block back to the kernel.
const LARGE: usize = 64 << 10;
/// Large blocks are cut one after another from mappings of this size, so that they share huge pages. One of
/// more than half of it gets a mapping of its own.
const ARENA: usize = 16 * HUGE_PAGE;

const KEPT_RANGES: usize = 64;
/// The bytes kept follow the most that were ever given back, within these bounds.
const KEPT_BYTES: (usize, usize) = (16 << 20, 1 << 30);

/// The header that stands just before a block's data.
#[repr(C, align(64))]
pub struct Block {
    base: *mut u8,
    capacity: usize,
    /// The neighbours among the blocks that a running call owns.
    pub previous: *mut Block,
    pub next: *mut Block,
    /// Whether the call has returned it.
    pub is_result: bool,
    unused: [usize; 2],
    /// Frees the block, given its data. It stands last, where other versions of the runtime look for it.
    pub free: unsafe extern "C" fn(*mut u8),
}

impl Block {
    pub fn data(block: *mut Block) -> *mut u8 {
        block.wrapping_add(1).cast()
    }

    pub fn of(data: *mut u8) -> *mut Block {
        data.cast::<Block>().wrapping_sub(1)
    }
}

/// A block that is freed when it is dropped.
pub struct Owned(*mut Block);

// SAFETY: any thread may release a block.
unsafe impl Send for Owned {}
// SAFETY: a shared owner only gives out an address.
unsafe impl Sync for Owned {}

impl Owned {
    /// `None` if memory has run out.
    pub fn zeroed(bytes: usize) -> Option<Self> {
        let owned = Some(allocate(bytes)).filter(|block| !block.is_null()).map(Self)?;
        // SAFETY: the block has room for this many bytes.
        unsafe { owned.data().write_bytes(0, bytes) };
        Some(owned)
    }

    /// # Safety
    /// `data` is that of a block which nothing else will release.
    pub unsafe fn from_data(data: *mut u8) -> Self {
        Self(Block::of(data))
    }

    /// Aligned to 64 bytes.
    pub fn data(&self) -> *mut u8 {
        Block::data(self.0)
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the block has no other owner.
        unsafe { release(self.0) }
    }
}

/// A block with room for `bytes`, or null.
pub fn allocate(bytes: usize) -> *mut Block {
    if bytes > isize::MAX as usize / 2 {
        return ptr::null_mut();
    }
    let needed = bytes + size_of::<Block>() + ALIGNMENT;
    let (base, capacity) =
        if needed < LARGE { (sys::malloc(needed), needed) } else { allocate_large(needed) };
    if base.is_null() {
        return ptr::null_mut();
    }
    let block = base.map_addr(|address| address.next_multiple_of(ALIGNMENT)).cast::<Block>();
    let (previous, next) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: `needed` has room for the padding and the header.
    unsafe { block.write(Block { base, capacity, previous, next, is_result: false, unused: [0; 2], free }) };
    block
}

unsafe extern "C" fn free(data: *mut u8) {
    // SAFETY: the caller gives up a block of this runtime.
    unsafe { release(Block::of(data)) }
}

/// # Safety
/// `block` is from [`allocate`], and is not used again.
pub unsafe fn release(block: *mut Block) {
    // SAFETY: the caller's promise.
    let Block { base, capacity, .. } = unsafe { block.read() };
    if capacity < LARGE {
        // SAFETY: small blocks are from `malloc`.
        unsafe { sys::free(base) }
    } else {
        with_cache(|cache| {
            cache.used_bytes -= capacity;
            cache.returned_bytes =
                cache.returned_bytes.max(cache.peak_bytes - cache.used_bytes).max(capacity);
            cache.keep((base, capacity));
        });
    }
}

type Pages = (*mut u8, usize);

fn allocate_large(needed: usize) -> Pages {
    let capacity = needed.next_multiple_of(sys::getpagesize() as usize);
    with_cache(|cache| {
        let mut pages = cache.take(capacity).unwrap_or_else(|| cache.map(capacity));
        if pages.0.is_null() {
            cache.shrink(0, 0);
            pages = cache.map(capacity);
        }
        if !pages.0.is_null() {
            cache.used_bytes += pages.1;
            cache.peak_bytes = cache.peak_bytes.max(cache.used_bytes);
        }
        pages
    })
}

struct Cache {
    /// The first `count` are free, the oldest first. No two of them touch.
    kept: [Pages; KEPT_RANGES],
    count: usize,
    kept_bytes: usize,
    used_bytes: usize,
    peak_bytes: usize,
    /// The farthest that the bytes in use have fallen below their peak. Blocks that are held add nothing to it.
    returned_bytes: usize,
    /// The end of the arena that blocks are being cut from.
    uncut: Pages,
}

impl Cache {
    /// The start of the tightest fit; among equals of the newest, which may still be in cache.
    fn take(&mut self, capacity: usize) -> Option<Pages> {
        let fits = (0..self.count).rev().filter(|&i| self.kept[i].1 >= capacity);
        fits.min_by_key(|&i| self.kept[i].1).map(|index| self.remove(index, capacity))
    }

    fn map(&mut self, capacity: usize) -> Pages {
        if capacity > ARENA / 2 {
            return (sys::map(capacity), capacity);
        }
        if self.uncut.1 < capacity {
            let arena = sys::map(ARENA);
            if arena.is_null() {
                return (sys::map(capacity), capacity);
            }
            unmap(mem::replace(&mut self.uncut, (arena, ARENA)));
        }
        cut(&mut self.uncut, capacity)
    }

    /// Joins the pages to their free neighbours, so that a range which was cut up serves a large block again.
    fn keep(&mut self, (mut base, mut bytes): Pages) {
        for index in (0..self.count).rev() {
            let (other, size) = self.kept[index];
            if other.addr() + size == base.addr() || base.addr() + bytes == other.addr() {
                self.remove(index, size);
                (base, bytes) = (base.min(other), bytes + size);
            }
        }
        self.kept[self.count] = (base, bytes);
        self.count += 1;
        self.kept_bytes += bytes;
        self.shrink(KEPT_RANGES - 1, (2 * self.returned_bytes).clamp(KEPT_BYTES.0, KEPT_BYTES.1));
    }

    fn shrink(&mut self, count: usize, bytes: usize) {
        while self.count > count || self.kept_bytes > bytes {
            unmap(self.remove(0, self.kept[0].1));
        }
    }

    /// Takes the first `bytes` of a range.
    fn remove(&mut self, index: usize, bytes: usize) -> Pages {
        let pages = cut(&mut self.kept[index], bytes);
        if self.kept[index].1 == 0 {
            self.kept.copy_within(index + 1..self.count, index);
            self.count -= 1;
        }
        self.kept_bytes -= bytes;
        pages
    }
}

fn cut(pages: &mut Pages, bytes: usize) -> Pages {
    let base = pages.0;
    *pages = (base.wrapping_add(bytes), pages.1 - bytes);
    (base, bytes)
}

fn unmap((base, bytes): Pages) {
    if bytes > 0 {
        // SAFETY: the cache owned these pages.
        unsafe { sys::munmap(base, bytes) };
    }
}

struct Shared(UnsafeCell<Cache>);

// SAFETY: only the holder of `LOCKED` reaches the cache.
unsafe impl Sync for Shared {}

static LOCKED: AtomicBool = AtomicBool::new(false);
static CACHE: Shared = Shared(UnsafeCell::new(Cache {
    kept: [(ptr::null_mut(), 0); KEPT_RANGES],
    count: 0,
    kept_bytes: 0,
    used_bytes: 0,
    peak_bytes: 0,
    returned_bytes: 0,
    uncut: (ptr::null_mut(), 0),
}));

fn with_cache<T>(action: impl FnOnce(&mut Cache) -> T) -> T {
    // The lock is held across `fork`, so that the child finds the cache whole.
    extern "C" fn guard_forks() {
        sys::pthread_atfork(Some(lock), Some(unlock), Some(unlock));
    }
    static GUARDED: sys::Once = sys::Once::new();
    GUARDED.run(guard_forks);
    lock();
    // SAFETY: this thread holds the lock.
    let outcome = action(unsafe { &mut *CACHE.0.get() });
    unlock();
    outcome
}

extern "C" fn lock() {
    while LOCKED.swap(true, Acquire) {
        sys::sched_yield();
    }
}

extern "C" fn unlock() {
    LOCKED.store(false, Release);
}
