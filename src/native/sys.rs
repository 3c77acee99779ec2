//! The parts of Linux and its C library that the runtime uses, for x86-64 and AArch64.

use core::{
    ffi::{c_char, c_int, c_long, c_void},
    ptr,
    sync::atomic::{AtomicI32, AtomicU32},
};

pub type Hook = Option<extern "C" fn()>;

unsafe extern "C" {
    pub safe fn malloc(bytes: usize) -> *mut u8;
    pub fn free(memory: *mut u8);
    pub fn munmap(address: *mut u8, bytes: usize) -> c_int;
    pub fn printf(format: *const c_char, ...) -> c_int;
    pub fn _longjmp(buffer: *mut JumpBuffer, value: c_int) -> !;
    pub safe fn sched_yield() -> c_int;
    pub safe fn getpagesize() -> c_int;
    pub safe fn pthread_atfork(before: Hook, in_parent: Hook, in_child: Hook) -> c_int;
    fn mmap(address: *mut u8, bytes: usize, access: c_int, flags: c_int, file: c_int, at: i64) -> *mut u8;
    fn madvise(address: *mut u8, bytes: usize, advice: c_int) -> c_int;
    fn syscall(number: c_long, ...) -> c_long;
    fn clock_gettime(clock: c_int, time: *mut [i64; 2]) -> c_int;
    fn pthread_create(thread: *mut usize, options: *const c_void, run: Start, argument: usize) -> c_int;
    pub safe fn sched_getcpu() -> c_int;
    safe fn getpid() -> c_int;
    fn sched_setaffinity(thread: c_int, bytes: usize, cpus: *const Cpus) -> c_int;
    fn sched_getaffinity(thread: c_int, bytes: usize, cpus: *mut Cpus) -> c_int;
    fn pthread_setaffinity_np(thread: usize, bytes: usize, cpus: *const Cpus) -> c_int;
    fn pthread_detach(thread: usize) -> c_int;
    fn pthread_sigmask(how: c_int, new: *const Signals, old: *mut Signals) -> c_int;
    fn pthread_once(state: *mut c_int, run: extern "C" fn()) -> c_int;
    fn pthread_key_create(key: *mut u32, destroy: Option<unsafe extern "C" fn(*mut u8)>) -> c_int;
    safe fn pthread_getspecific(key: u32) -> *mut u8;
    fn pthread_setspecific(key: u32, value: *mut u8) -> c_int;
}

/// Room for a `jmp_buf`, which takes at most 312 bytes.
pub type JumpBuffer = [u128; 32];
/// A bit for each CPU.
type Cpus = [u64; 128];
type Signals = [u64; 16];
type Start = extern "C" fn(usize) -> usize;

const FUTEX: c_long = if cfg!(target_arch = "x86_64") { 202 } else { 98 };

/// Sleeps while `word` holds `value`. It may wake for no reason.
pub fn sleep_while(word: &AtomicU32, value: u32) {
    const WAIT_PRIVATE: c_int = 128;
    // SAFETY: the word outlives the call, and there is no timeout to read.
    unsafe { syscall(FUTEX, word.as_ptr(), WAIT_PRIVATE, value, ptr::null::<c_void>()) };
}

pub fn wake(word: &AtomicU32) {
    const WAKE_PRIVATE: c_int = 129;
    // SAFETY: the kernel only compares the address.
    unsafe { syscall(FUTEX, word.as_ptr(), WAKE_PRIVATE, c_int::MAX) };
}

pub fn nanoseconds() -> i64 {
    const MONOTONIC: c_int = 1;
    let mut time = [0; 2];
    // SAFETY: the array is laid out as a `timespec`.
    unsafe { clock_gettime(MONOTONIC, &mut time) };
    time[0] * 1_000_000_000 + time[1]
}

/// Starts a detached thread, which leaves signals to the host's own threads.
pub fn spawn(run: Start, argument: usize) -> Option<usize> {
    const SET_MASK: c_int = 2;
    // SIGILL, SIGBUS, SIGFPE and SIGSEGV stay open, so that the host's crash handler still runs.
    const FAULTS: u64 = 1 << 3 | 1 << 6 | 1 << 7 | 1 << 10;
    let (mut thread, mut blocked, mut saved) = (0, [0; 16], [0; 16]);
    blocked[0] = !FAULTS;
    // SAFETY: each pointer is to a live local, and the thread is detached only if it started.
    unsafe {
        pthread_sigmask(SET_MASK, &blocked, &mut saved);
        let started = pthread_create(&mut thread, ptr::null(), run, argument) == 0;
        pthread_sigmask(SET_MASK, &saved, ptr::null_mut());
        (started && pthread_detach(thread) == 0).then_some(thread)
    }
}

/// The CPUs that this process may run on: those of this thread and those of the main one, since either may
/// be pinned. None if the kernel does not say.
fn allowed_cpus() -> Cpus {
    let [mut own, main] = [0, getpid()].map(|thread| {
        let mut cpus = [0; _];
        // SAFETY: the size is the set's.
        unsafe { sched_getaffinity(thread, size_of::<Cpus>(), &mut cpus) };
        cpus
    });
    own.iter_mut().zip(main).for_each(|(own, main)| *own |= main);
    own
}

pub fn allowed_cpu_count() -> usize {
    allowed_cpus().iter().map(|word| word.count_ones() as usize).sum()
}

/// Lets this thread run wherever the process may.
pub fn unpin() {
    // SAFETY: the size is the set's.
    unsafe { sched_setaffinity(0, size_of::<Cpus>(), &allowed_cpus()) };
}

/// Lets `thread` run where the process may, except on the CPU `avoided`, if that is one. If that leaves none,
/// the thread stays as it is, and the answer is false.
///
/// # Safety
/// `thread` is from [`spawn`], and has not ended.
pub unsafe fn confine(thread: usize, avoided: c_int) -> bool {
    let mut cpus = allowed_cpus();
    if let Some(word) = cpus.get_mut(avoided as usize / 64) {
        *word &= !(1 << (avoided % 64));
    }
    // SAFETY: the caller's promise, and the size is the set's.
    unsafe { pthread_setaffinity_np(thread, size_of::<Cpus>(), &cpus) == 0 }
}

pub const HUGE_PAGE: usize = 2 << 20;

/// Fresh pages, which are huge where the kernel allows; or null. `bytes` is a whole number of pages.
pub fn map(bytes: usize) -> *mut u8 {
    const READ_WRITE: c_int = 3;
    const PRIVATE_ANONYMOUS: c_int = 0x22;
    const ADVISE_HUGE: c_int = 14;
    // SAFETY: the kernel picks an unused address, and only the unaligned ends are given back.
    unsafe {
        let start = mmap(ptr::null_mut(), bytes + HUGE_PAGE, READ_WRITE, PRIVATE_ANONYMOUS, -1, 0);
        if start as isize == -1 {
            return ptr::null_mut();
        }
        let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
        let pages = start.add(skipped);
        munmap(start, skipped);
        munmap(pages.add(bytes), HUGE_PAGE - skipped);
        madvise(pages, bytes, ADVISE_HUGE);
        pages
    }
}

pub struct Once(AtomicI32);

impl Once {
    pub const fn new() -> Self {
        Self(AtomicI32::new(0))
    }

    pub fn run(&self, action: extern "C" fn()) {
        // SAFETY: a `pthread_once_t` is an integer that starts at zero.
        unsafe { pthread_once(self.0.as_ptr(), action) };
    }
}

/// A pointer for each thread. `core` has no thread-local variables.
pub struct PerThread(AtomicU32);

impl PerThread {
    /// A key that the C library never hands out: it reads as null, and cannot be set.
    pub const fn new() -> Self {
        Self(AtomicU32::new(u32::MAX))
    }

    /// Call it once. `destroy` gets the pointer of each thread that ends.
    pub fn create(&self, destroy: Option<unsafe extern "C" fn(*mut u8)>) {
        // SAFETY: a `pthread_key_t` is a 32-bit integer.
        unsafe { pthread_key_create(self.0.as_ptr(), destroy) };
    }

    pub fn get(&self) -> *mut u8 {
        pthread_getspecific(self.0.load(core::sync::atomic::Ordering::Relaxed))
    }

    /// # Safety
    /// The `destroy` of [`PerThread::create`] can take `value`.
    pub unsafe fn set(&self, value: *mut u8) -> bool {
        // SAFETY: the caller's promise.
        unsafe { pthread_setspecific(self.0.load(core::sync::atomic::Ordering::Relaxed), value) == 0 }
    }
}
