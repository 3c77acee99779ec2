//! Measures what this machine can do: the limits that a profile compares kernels with.

use crate::{
    api::{Argument, Library, Module, Options},
    array::Number,
    diagnostic::Result,
    target::Target,
};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::{hint, sync::Barrier, thread, time::Instant};

/// Enough independent sums to hide the latency of a multiply-add, and few enough to stay in registers.
const CHAINS: usize = 12;
const STEPS: usize = 1 << 18;
const TRIALS: usize = 20;
/// Memory is measured on blocks of two to these powers of bytes.
const SMALLEST_BLOCK: u32 = 14;
const LARGEST_BLOCK: u32 = 26;
/// A small block is read again until the clock no longer counts.
const BYTES_IN_A_TRIAL: usize = 8 << 20;

pub struct Machine {
    /// Of all the threads together.
    pub cycles_per_second: f64,
    threads: usize,
    /// Bytes a second, by the logarithm of a block's size.
    bandwidths: FxHashMap<u32, f64>,
}

impl Machine {
    pub fn measure(target: &Target, threads: usize) -> Result<Self> {
        let probe = multiply_adds(target.vector_bytes() / 4);
        let probe = Module::compile(probe, &Library::standard(), &Options::default())?.kernel("main")?;
        let seconds = least_time(threads, || {
            || _ = probe.call([Argument::Number(Number::Float(0.5))]).expect("it takes any number")
        });
        // Without fused multiply-adds, the additions take other ports.
        let cycles = (threads * CHAINS * STEPS) as f64 / target.core.speeds.multiplies_per_cycle;
        Ok(Self { cycles_per_second: cycles / seconds, threads, bandwidths: FxHashMap::default() })
    }

    /// The bytes a second at which the threads read a block of about this size, again and again.
    pub fn bandwidth(&mut self, bytes: f64) -> f64 {
        let threads = self.threads;
        *self.bandwidths.entry((bytes.log2() as u32).clamp(SMALLEST_BLOCK, LARGEST_BLOCK)).or_insert_with_key(
            |power| {
                let (share, passes) =
                    (((1 << power) / threads).max(1), BYTES_IN_A_TRIAL.div_ceil(1 << power));
                let seconds = least_time(threads, || {
                    let block = vec![1u8; share];
                    move || (0..passes).for_each(|_| read(&block))
                });
                (threads * share * passes) as f64 / seconds
            },
        )
    }
}

/// The C library's search is as fast as the machine, however this crate was built.
fn read(block: &[u8]) {
    // SAFETY: it reads only the block.
    hint::black_box(unsafe { libc::memchr(hint::black_box(block.as_ptr()).cast(), 0, block.len()) });
}

/// Each thread prepares its work, and then all do theirs at once. Gives the mean of their best times.
fn least_time<Work: FnMut()>(threads: usize, prepare: impl Fn() -> Work + Sync) -> f64 {
    let together = Barrier::new(threads);
    let best = || {
        let mut work = prepare();
        let trial = |_| {
            together.wait();
            let start = Instant::now();
            work();
            start.elapsed().as_secs_f64()
        };
        (0..TRIALS).map(trial).fold(f64::INFINITY, f64::min)
    };
    thread::scope(|scope| {
        let running = (0..threads).map(|_| scope.spawn(best)).collect_vec();
        running.into_iter().map(|each| each.join().expect("a probe does not fail")).sum::<f64>()
            / threads as f64
    })
}

/// A function that does nothing but multiply-adds of vectors.
fn multiply_adds(lanes: i64) -> String {
    let ty = format!("vector<{lanes}xf32>");
    let each = |separator, text: &dyn Fn(usize) -> String| (0..CHAINS).map(text).join(separator);
    let starts = each("\n", &|i| format!("%start{i} = arith.constant dense<{i}.0> : {ty}"));
    let carried = each(", ", &|i| format!("%sum{i} = %start{i}"));
    let steps = each("\n", &|i| format!("%next{i} = vector.fma %sum{i}, %half, %half : {ty}"));
    let (nexts, types) = (each(", ", &|i| format!("%next{i}")), each(", ", &|_| ty.clone()));
    let totals = each("\n", &|i| format!("%total{} = arith.addf %total{i}, %sums#{i} : {ty}", i + 1));
    format!(
        "func.func @main(%x: f32) -> f32 {{
           %zero = arith.constant 0 : index
           %one = arith.constant 1 : index
           %steps = arith.constant {STEPS} : index
           %half = vector.broadcast %x : f32 to {ty}
           %total0 = vector.broadcast %x : f32 to {ty}
           {starts}
           %sums:{CHAINS} = scf.for %step = %zero to %steps step %one iter_args({carried}) -> ({types}) {{
             {steps}
             scf.yield {nexts} : {types}
           }}
           {totals}
           %all = vector.reduction <add>, %total{CHAINS} : {ty} into f32
           return %all : f32
         }}"
    )
}
