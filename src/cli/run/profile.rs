//! `bench --profile`: where the time of a call goes.

use super::machine::Machine;
use crate::{
    diagnostic::Result,
    plan::Roster,
    runtime::{
        host::{self, Cpu},
        stopwatch::{Laps, Occasion, Times},
    },
};
use indexmap::IndexMap;
use itertools::Itertools;
use std::{fmt, time::Duration};

#[derive(serde::Serialize)]
pub struct Profile {
    /// Slowest first.
    profile: Vec<Row>,
    outside_kernels_seconds: f64,
}

/// One kernel at one place in the program. Its times are those of all its runs in one call.
#[derive(Default, serde::Serialize)]
struct Row {
    /// Its number in `explain`.
    kernel: usize,
    /// Each with its place in the source.
    ops: Vec<String>,
    loops: Vec<i64>,
    bands: usize,
    runs: usize,
    seconds: f64,
    /// The times that the machine's arithmetic, and its memory, would allow.
    arithmetic_seconds: f64,
    memory_seconds: f64,
}

impl Profile {
    /// Each of `batches` has the times of so many `calls`. A kernel's time is its median over those.
    pub fn new(batches: &[Times], calls: usize, roster: &Roster, threads: usize) -> Result<Self> {
        let target = &Cpu::host().target;
        let mut machine = Machine::measure(target, threads.min(host::cores()))?;
        let per_call =
            |time: &dyn Fn(&Times) -> f64| median(batches.iter().map(time).collect()) / calls as f64;
        let mut rows = IndexMap::<_, Row>::new();
        let last = batches.last().expect("there are batches");
        for (occasion, laps) in last.launches.iter().sorted_by_key(|pair| pair.0) {
            let (workload, runs) = (roster.get(occasion.0), laps.runs.div_ceil(calls));
            for (part, (call, _)) in workload.calls.iter().enumerate() {
                let work = workload.work(part, &occasion.1, target);
                let row = rows.entry((occasion.0, part)).or_default();
                (row.kernel, row.ops, row.bands) = (call.kernel, call.origins.clone(), work.bands);
                row.runs += runs;
                row.seconds += per_call(&|times| seconds(times, occasion, part, workload.calls.len()));
                row.arithmetic_seconds += runs as f64 * work.cycles / machine.cycles_per_second;
                row.memory_seconds +=
                    runs as f64 * work.bytes / machine.bandwidth(work.bytes / work.bands as f64);
                row.loops = work.extents;
            }
        }
        Ok(Self {
            profile: rows.into_values().sorted_by(|a, b| b.seconds.total_cmp(&a.seconds)).collect(),
            outside_kernels_seconds: per_call(&|times| times.between_launches),
        })
    }
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The kernels of a launch share its time as they shared the calling thread's. That may have had no band to do.
fn seconds(times: &Times, occasion: &Occasion, part: usize, count: usize) -> f64 {
    let Some(Laps { seconds, parts, .. }) = times.launches.get(occasion) else { return 0.0 };
    match parts.iter().sum::<f64>() {
        0.0 => seconds / count as f64,
        all => seconds * parts[part] / all,
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = self.profile.iter().map(|row| row.seconds).sum::<f64>() + self.outside_kernels_seconds;
        let time = |seconds: f64| {
            format!("{:>9.2?} {:>5.1}%", Duration::from_secs_f64(seconds), 100.0 * seconds / total)
        };
        writeln!(f, "{:>9} {:>6}  {:<16} kernel", "time", "share", "of the limit")?;
        for row in &self.profile {
            let (limit, least) = match row.arithmetic_seconds > row.memory_seconds {
                true => ("arithmetic", row.arithmetic_seconds),
                false => ("memory", row.memory_seconds),
            };
            let (share, name) = (100.0 * least / row.seconds, row.name());
            writeln!(f, "{}  {share:>3.0}% {limit:<11} {name}", time(row.seconds))?;
            if let Some(fused) = row.fused() {
                writeln!(f, "{:37}fuses {fused}", "")?;
            }
        }
        writeln!(f, "{}  {:16} outside kernels", time(self.outside_kernels_seconds), "")
    }
}

impl Row {
    fn name(&self) -> String {
        let op = self.ops.last().expect("a stage has an origin");
        let facts = [
            (!self.loops.is_empty()).then(|| self.loops.iter().join("x")),
            (self.bands > 1).then(|| format!("in {} bands", self.bands)),
            (self.runs > 1).then(|| format!("{} times", self.runs)),
        ];
        format!(
            "{}: {op}{}",
            self.kernel,
            facts.into_iter().flatten().map(|fact| format!(", {fact}")).join("")
        )
    }

    /// The other ops, without the name of the file where that is the last op's.
    fn fused(&self) -> Option<String> {
        let (last, others) = self.ops.split_last().filter(|(_, others)| !others.is_empty())?;
        let file = last.split_once(" at ").and_then(|(_, place)| place.rsplitn(3, ':').nth(2));
        let short =
            |op: &String| file.map_or(op.clone(), |file| op.replacen(&format!(" at {file}:"), " at ", 1));
        Some(others.iter().map(short).join(", "))
    }
}
