//! Aligned blocks. Large ones are kept when they are freed, so that the next call finds its pages mapped.

use super::sys;
use core::{
    cell::UnsafeCell,
    ptr,
    sync::atomic::{
        AtomicBool,
        Ordering::{Acquire, Release},
    },
};

/// A cache line, and the widest vector.
const ALIGNMENT: usize = 64;
/// From this size on, `malloc` may hand a freed block back to the kernel.
const LARGE: usize = 64 << 10;
const HUGE_PAGE: usize = 2 << 20;
const KEPT_BLOCKS: usize = 64;
/// The bytes kept follow the most that were ever in use at once, within these bounds.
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
}

impl Block {
    pub fn data(block: *mut Block) -> *mut u8 {
        block.wrapping_add(1).cast()
    }

    pub fn of(data: *mut u8) -> *mut Block {
        data.cast::<Block>().wrapping_sub(1)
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
    unsafe { block.write(Block { base, capacity, previous, next, is_result: false }) };
    block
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
        with_cache(|cache| cache.keep((base, capacity)));
    }
}

type Pages = (*mut u8, usize);

fn allocate_large(needed: usize) -> Pages {
    // The kernel aligns a mapping of whole huge pages, and only then backs all of it with them.
    let capacity = needed.next_multiple_of(if needed >= HUGE_PAGE { HUGE_PAGE } else { LARGE });
    with_cache(|cache| {
        let mut pages = cache.take(capacity).unwrap_or_else(|| (sys::map(capacity), capacity));
        if pages.0.is_null() {
            cache.shrink(0, 0);
            pages.0 = sys::map(capacity);
        }
        if !pages.0.is_null() {
            cache.used_bytes += pages.1;
            cache.peak_bytes = cache.peak_bytes.max(cache.used_bytes);
        }
        pages
    })
}

struct Cache {
    /// The first `count` are free, the oldest first.
    kept: [Pages; KEPT_BLOCKS],
    count: usize,
    kept_bytes: usize,
    used_bytes: usize,
    peak_bytes: usize,
}

impl Cache {
    /// The tightest fit that wastes at most half; among equals the newest, which may still be in cache.
    fn take(&mut self, capacity: usize) -> Option<Pages> {
        let fits = (0..self.count).rev().filter(|&i| (capacity..=2 * capacity).contains(&self.kept[i].1));
        fits.min_by_key(|&i| self.kept[i].1).map(|index| self.remove(index))
    }

    fn keep(&mut self, pages: Pages) {
        // A block may come from another library's copy of this runtime.
        self.used_bytes = self.used_bytes.saturating_sub(pages.1);
        self.kept[self.count] = pages;
        self.count += 1;
        self.kept_bytes += pages.1;
        self.shrink(KEPT_BLOCKS - 1, (2 * self.peak_bytes).clamp(KEPT_BYTES.0, KEPT_BYTES.1));
    }

    fn shrink(&mut self, count: usize, bytes: usize) {
        while self.count > count || self.kept_bytes > bytes {
            let (base, capacity) = self.remove(0);
            // SAFETY: the cache owned this mapping.
            unsafe { sys::munmap(base, capacity) };
        }
    }

    fn remove(&mut self, index: usize) -> Pages {
        let pages = self.kept[index];
        self.kept.copy_within(index + 1..self.count, index);
        self.count -= 1;
        self.kept_bytes -= pages.1;
        pages
    }
}

struct Shared(UnsafeCell<Cache>);

// SAFETY: only the holder of `LOCKED` reaches the cache.
unsafe impl Sync for Shared {}

static LOCKED: AtomicBool = AtomicBool::new(false);
static CACHE: Shared = Shared(UnsafeCell::new(Cache {
    kept: [(ptr::null_mut(), 0); KEPT_BLOCKS],
    count: 0,
    kept_bytes: 0,
    used_bytes: 0,
    peak_bytes: 0,
}));

fn with_cache<T>(action: impl FnOnce(&mut Cache) -> T) -> T {
    lock();
    // SAFETY: this thread holds the lock.
    let outcome = action(unsafe { &mut *CACHE.0.get() });
    unlock();
    outcome
}

/// Also held across `fork`, so that the child finds the cache whole.
pub extern "C" fn lock() {
    while LOCKED.swap(true, Acquire) {
        sys::sched_yield();
    }
}

pub extern "C" fn unlock() {
    LOCKED.store(false, Release);
}
