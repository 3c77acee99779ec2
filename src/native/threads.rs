//! The thread pool.
//!
//! Each thread starts on its own share of a job, the same on every call, and then takes from the far end
//! of the others' shares. The caller is thread 0. It only ever waits for work that has already begun, so
//! a late worker costs nothing.
//!
//! On two Zen 3 cores, a job of 20.1 µs takes 10.2 µs here when calls come back to back, and at best
//! 17.5 µs with rayon, which also could not be linked into a C library.

use super::{float_mode::FloatMode, sys};
use core::{
    hint::spin_loop,
    ops::Range,
    ptr,
    sync::atomic::{
        AtomicBool, AtomicI32, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize,
        Ordering::{AcqRel, Acquire, Relaxed, Release},
    },
};

pub const MAX_THREADS: usize = 256;
/// A share is handed out in at most this many steps, which bounds the imbalance at the end of a job.
const STEPS: u64 = 32;
/// How long a thread spins before it sleeps. Waking it again takes tens of microseconds.
const SPIN_NANOSECONDS: i64 = 200_000;
/// From here on, a spinning thread offers its core to others.
const YIELD_NANOSECONDS: i64 = 20_000;

pub type Task = unsafe extern "C" fn(frame: *mut u8, begin: i64, end: i64, worker: i64);

struct Job {
    task: Task,
    frame: *mut u8,
    count: u64,
    steps: u64,
    threads: usize,
    /// The caller's, or a result would depend on which thread computed it.
    float_mode: FloatMode,
}

// A worker's state. Only the worker leaves `RUNNING` and `AWAITED` for `IDLE`.
const IDLE: u32 = 0;
const ASLEEP: u32 = 1;
const OFFERED: u32 = 2;
const RUNNING: u32 = 3;
/// Running, while the caller sleeps.
const AWAITED: u32 = 4;

/// One thread's mailbox, alone in a pair of cache lines.
#[repr(align(128))]
struct Slot {
    state: AtomicU32,
    job: AtomicPtr<Job>,
    /// The steps of this thread's share that no one has taken: the first above, the end below.
    share: AtomicU64,
}

/// Where a worker may run. Linux tends to start or wake a thread on its waker's CPU, and can leave it
/// waiting there for most of a second while another CPU idles.
struct Seat {
    thread: AtomicUsize,
    avoided: AtomicI32,
}

const NO_CPU: i32 = -1;
/// The worker's CPUs are out of date.
const UNPLACED: i32 = -2;

impl Seat {
    fn avoid(&self, cpu: i32) {
        // SAFETY: the seat has a worker, and workers never end.
        if self.avoided.swap(cpu, Relaxed) != cpu && !unsafe { sys::confine(self.thread.load(Relaxed), cpu) }
        {
            self.avoided.store(UNPLACED, Relaxed);
        }
    }
}

static SLOTS: [Slot; MAX_THREADS] = [const {
    Slot { state: AtomicU32::new(IDLE), job: AtomicPtr::new(ptr::null_mut()), share: AtomicU64::new(0) }
}; MAX_THREADS];
static SEATS: [Seat; MAX_THREADS] =
    [const { Seat { thread: AtomicUsize::new(0), avoided: AtomicI32::new(UNPLACED) } }; MAX_THREADS];
/// Whether a caller is using the pool. That caller alone touches `SEATS`, `WORKERS` and `CORES`.
static BUSY: AtomicBool = AtomicBool::new(false);
static WORKERS: AtomicUsize = AtomicUsize::new(0);
/// The most cores that the process was seen to have.
static CORES: AtomicUsize = AtomicUsize::new(1);
/// No job uses more threads than this. 0 stands for the cores of the process.
pub static LIMIT: AtomicUsize = AtomicUsize::new(MAX_THREADS);

/// Calls `task` on disjoint ranges that cover `0..count`. Each call gets a `worker` below `threads` that
/// no concurrent call has. A caller that finds the pool in use does all of its work itself.
///
/// # Safety
/// `task` may be called in that way, from any thread.
pub unsafe extern "C" fn parallel_for(task: Task, frame: *mut u8, count: i64, threads: i64) {
    if count <= 0 {
        return;
    }
    let (wanted, limit) = ((threads.min(count).max(1) as usize).min(MAX_THREADS), LIMIT.load(Relaxed));
    if wanted == 1 || limit == 1 || BUSY.swap(true, Acquire) {
        // SAFETY: the caller's promise.
        return unsafe { task(frame, 0, count, 0) };
    }
    let cores = cores(wanted);
    let (threads, count) = (hire(wanted.min(if limit == 0 { cores } else { limit })), count as u64);
    let steps = count.min(threads as u64 * STEPS);
    let job = Job { task, frame, count, steps, threads, float_mode: FloatMode::current() };
    let slots = &SLOTS[..threads];
    for (index, slot) in (0..).zip(slots) {
        let bound = |index| job.steps * index / threads as u64;
        slot.share.store(bound(index) << 32 | bound(index + 1), Relaxed);
    }
    let workers = || slots.iter().zip(&SEATS).skip(1);
    workers().for_each(|(slot, seat)| slot.offer(&job, seat));
    job.work(0);
    workers().for_each(|(slot, seat)| slot.dismiss(seat));
    BUSY.store(false, Release);
}

/// An earlier caller may have been pinned, so the cores are counted again while they are fewer than `wanted`.
fn cores(wanted: usize) -> usize {
    if CORES.load(Relaxed) < wanted {
        let cores = sys::allowed_cpu_count();
        if CORES.fetch_max(cores, Relaxed) < cores {
            SEATS.iter().for_each(|seat| seat.avoided.store(UNPLACED, Relaxed));
        }
    }
    CORES.load(Relaxed)
}

/// Starts workers until there are `wanted` threads, and says how many the system allowed.
fn hire(wanted: usize) -> usize {
    let mut workers = WORKERS.load(Relaxed);
    while workers + 1 < wanted
        && let Some(thread) = sys::spawn(serve, workers + 1)
    {
        workers += 1;
        SEATS[workers].thread.store(thread, Relaxed);
        SEATS[workers].avoided.store(UNPLACED, Relaxed);
        SEATS[workers].avoid(sys::sched_getcpu());
        WORKERS.store(workers, Relaxed);
    }
    wanted.min(workers + 1)
}

/// A child of `fork` has none of its parent's threads.
pub extern "C" fn forget_workers() {
    SLOTS.iter().for_each(|slot| slot.state.store(IDLE, Relaxed));
    WORKERS.store(0, Relaxed);
    CORES.store(1, Relaxed);
    BUSY.store(false, Relaxed);
}

extern "C" fn serve(worker: usize) -> usize {
    let slot = &SLOTS[worker];
    loop {
        slot.wait_while(IDLE, ASLEEP, || {});
        if slot.state.compare_exchange(OFFERED, RUNNING, Acquire, Relaxed).is_ok() {
            // SAFETY: the caller keeps the job until this slot stops running.
            let job = unsafe { &*slot.job.load(Relaxed) };
            job.float_mode.adopt();
            job.work(worker);
            if slot.state.swap(IDLE, Release) == AWAITED {
                sys::wake(&slot.state);
            }
        }
    }
}

impl Job {
    fn work(&self, worker: usize) {
        let (whole, rest) = (self.count / self.steps, self.count % self.steps);
        let item = |step: u64| (step * whole + step * rest / self.steps) as i64;
        for owner in (worker..self.threads).chain(0..worker) {
            while let Some(steps) = SLOTS[owner].take(owner == worker) {
                // SAFETY: no step is taken twice, and `worker` is this thread's alone.
                unsafe { (self.task)(self.frame, item(steps.start), item(steps.end), worker as i64) };
            }
        }
    }
}

impl Slot {
    /// Takes half of what is left of the share.
    fn take(&self, from_front: bool) -> Option<Range<u64>> {
        let mut taken = 0..0;
        let split = |share: u64| {
            let (first, end) = (share >> 32, share & u64::from(u32::MAX));
            let half = (end - first).div_ceil(2);
            taken = if from_front { first..first + half } else { end - half..end };
            (half > 0).then(|| if from_front { share + (half << 32) } else { share - half })
        };
        self.share.try_update(Relaxed, Relaxed, split).ok().map(|_| taken)
    }

    fn offer(&self, job: &Job, seat: &Seat) {
        self.job.store(ptr::from_ref(job).cast_mut(), Relaxed);
        if self.state.swap(OFFERED, AcqRel) == ASLEEP {
            seat.avoid(sys::sched_getcpu());
            sys::wake(&self.state);
        }
    }

    /// Takes the offer back, or waits for the worker that accepted it.
    fn dismiss(&self, seat: &Seat) {
        match self.state.compare_exchange(OFFERED, IDLE, Acquire, Acquire) {
            // It may be queued behind us.
            Ok(_) => seat.avoid(sys::sched_getcpu()),
            // If another process keeps it from running, it can have our CPU while we sleep.
            Err(RUNNING) => self.wait_while(RUNNING, AWAITED, || seat.avoid(NO_CPU)),
            Err(_) => {}
        }
    }

    /// Spins while the state is `spinning`. After a while, it makes the state `sleeping` and sleeps.
    fn wait_while(&self, spinning: u32, sleeping: u32, before_sleep: impl FnOnce()) {
        let mut start = None;
        loop {
            for _ in 0..64 {
                if self.state.load(Acquire) != spinning {
                    return;
                }
                spin_loop();
            }
            let now = sys::nanoseconds();
            match now - *start.get_or_insert(now) {
                SPIN_NANOSECONDS.. => break,
                YIELD_NANOSECONDS.. => drop(sys::sched_yield()),
                _ => {}
            }
        }
        before_sleep();
        let _ = self.state.compare_exchange(spinning, sleeping, Relaxed, Relaxed);
        while self.state.load(Acquire) == sleeping {
            sys::sleep_while(&self.state, sleeping);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::{thread, time::Duration};

    struct Tally {
        visits: Vec<AtomicU32>,
        is_working: Vec<AtomicBool>,
    }

    unsafe extern "C" fn visit(frame: *mut u8, begin: i64, end: i64, worker: i64) {
        // SAFETY: the frame is a tally that outlives the job.
        let tally = unsafe { &*frame.cast::<Tally>() };
        assert!(begin < end && !tally.is_working[worker as usize].swap(true, Relaxed));
        for visits in &tally.visits[begin as usize..end as usize] {
            visits.fetch_add(1, Relaxed);
        }
        tally.is_working[worker as usize].store(false, Relaxed);
    }

    fn visits_each_item_once(count: usize, threads: usize) {
        let mut tally = Tally {
            visits: (0..count).map(|_| 0.into()).collect(),
            is_working: (0..threads).map(|_| false.into()).collect(),
        };
        // SAFETY: `visit` takes a tally, from any thread.
        unsafe { parallel_for(visit, (&raw mut tally).cast(), count as i64, threads as i64) };
        assert!(tally.visits.iter().all(|visits| visits.load(Relaxed) == 1), "{count} on {threads}");
    }

    #[test]
    fn jobs_are_covered_exactly_from_any_number_of_callers() {
        let work = || {
            for count in (0..200).chain([1_000, 65_537]) {
                (1..6).for_each(|threads| visits_each_item_once(count, threads));
                // Long enough for the workers to fall asleep.
                thread::sleep(Duration::from_micros(if count % 16 == 0 { 500 } else { 0 }));
            }
        };
        work();
        thread::scope(|scope| [(); 3].map(|()| scope.spawn(work)).len());
    }
}
