//! What code that is compiled for a profile calls around its launches. Only the calling thread reads the clock.

use rustc_hash::FxHashMap;
use std::{cell::RefCell, ffi::c_void, mem, time::Instant};

/// A launch's number, and the values of its parameters.
pub type Occasion = (usize, Vec<i64>);

/// Where the time of some calls went.
#[derive(Default)]
pub struct Times {
    pub launches: FxHashMap<Occasion, Laps>,
    pub between_launches: f64,
}

#[derive(Default)]
pub struct Laps {
    pub runs: usize,
    pub seconds: f64,
    /// If the launch has bands, the seconds that this thread spent in each of its kernels.
    pub parts: Vec<f64>,
}

struct Stopwatch {
    times: Times,
    values: Vec<i64>,
    parts: Vec<f64>,
    /// When the launch started, or the last one ended.
    started: Instant,
    /// When the last kernel of a band ended.
    split: Instant,
}

thread_local!(static RUNNING: RefCell<Option<Stopwatch>> = const { RefCell::new(None) });

/// Times the launches that `work` makes on this thread.
pub fn record<T>(work: impl FnOnce() -> T) -> (T, Times) {
    let (times, values, parts) = Default::default();
    RUNNING.set(Some(Stopwatch { times, values, parts, started: Instant::now(), split: Instant::now() }));
    let outcome = work();
    let Stopwatch { mut times, started, .. } = RUNNING.take().expect("records do not nest");
    times.between_launches += started.elapsed().as_secs_f64();
    (outcome, times)
}

pub fn symbols() -> [(&'static str, *mut c_void); 4] {
    [
        ("rlinalg_stopwatch_value", value as _),
        ("rlinalg_stopwatch_start", start as _),
        ("rlinalg_stopwatch_split", split as _),
        ("rlinalg_stopwatch_stop", stop as _),
    ]
}

fn with_stopwatch(act: impl FnOnce(&mut Stopwatch)) {
    RUNNING.with_borrow_mut(|running| running.as_mut().map(act));
}

/// Notes the next parameter of the launch that is about to start.
extern "C" fn value(value: i64) {
    with_stopwatch(|watch| watch.values.push(value));
}

extern "C" fn start() {
    with_stopwatch(|watch| {
        let now = Instant::now();
        watch.times.between_launches += (now - watch.started).as_secs_f64();
        (watch.started, watch.split) = (now, now);
    });
}

/// The kernel at this place in a band has ended.
extern "C" fn split(part: usize) {
    with_stopwatch(|watch| {
        let before = mem::replace(&mut watch.split, Instant::now());
        add(&mut watch.parts, part, (watch.split - before).as_secs_f64());
    });
}

/// The time that this takes is counted nowhere.
extern "C" fn stop(launch: usize) {
    with_stopwatch(|watch| {
        let seconds = watch.started.elapsed().as_secs_f64();
        let laps = watch.times.launches.entry((launch, mem::take(&mut watch.values))).or_default();
        laps.runs += 1;
        laps.seconds += seconds;
        watch.parts.drain(..).enumerate().for_each(|(part, seconds)| add(&mut laps.parts, part, seconds));
        watch.started = Instant::now();
    });
}

fn add(parts: &mut Vec<f64>, part: usize, seconds: f64) {
    parts.resize(parts.len().max(part + 1), 0.0);
    parts[part] += seconds;
}
