//! Prices and times plans for `scripts/fit_costs`. It answers each line of JSON on its input with one on
//! its output. Its arguments are the CPU or the instruction set to plan for, and a file of ops.

use itertools::Itertools;
use melior::{Context, ir::Module};
use rlinalg::{
    array::Array,
    diagnostic::Result,
    driver, generalize,
    library::Library,
    mlir,
    plan::{Contest, PlanOptions},
    runtime::{CompiledFunction, host::Cpu},
    target::{Core, Target},
};
use serde::Deserialize;
use serde_json::{Value, json};
use std::time::{Duration, Instant};

/// The plans take turns this often, so that a disturbance does not fall on one alone.
const ROUNDS: usize = 5;
const TURN: Duration = Duration::from_millis(3);
/// Calls are timed in batches at least this long, so that reading the clock does not count.
const SHORTEST_BATCH: Duration = Duration::from_micros(50);

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Question {
    /// The quantities of the target's core.
    Core {},
    /// Opens a contest for each kernel. Gives its number, and the description of each candidate.
    Contests { mlir: String, core: Core },
    /// The predicted cycles of some candidates of some contests.
    Prices { core: Core, entries: Vec<(usize, Vec<usize>)> },
    /// The plan in words.
    Explain { mlir: String, core: Core },
    /// The seconds of the quickest call under each plan, on one thread.
    Time { mlir: String, shapes: Vec<Vec<usize>>, plans: Vec<Plan> },
}

#[derive(Deserialize)]
struct Plan {
    core: Core,
    /// A contest, and the candidate that must win it.
    pin: Option<(usize, usize)>,
}

struct Probe {
    context: Context,
    library: Library,
    target: Target,
    contests: Vec<Contest>,
}

impl Probe {
    fn answer(&mut self, question: Question) -> Result<Value> {
        Ok(match question {
            Question::Core {} => json!(self.target.core),
            Question::Contests { mlir, core } => {
                let contests = driver::contests(&self.context, self.read(&mlir)?, &self.options(core))?;
                let descriptions = contests.iter().map(|contest| contest.descriptions(&self.planning(core)));
                let answer = json!((self.contests.len()..).zip(descriptions).collect_vec());
                self.contests.extend(contests);
                answer
            }
            Question::Prices { core, entries } => {
                let options = self.planning(core);
                let prices =
                    entries.iter().map(|(contest, tiles)| self.contests[*contest].prices(&options, tiles));
                json!(prices.collect_vec())
            }
            Question::Explain { mlir, core } => {
                json!(driver::explain(&self.context, self.read(&mlir)?, &self.options(core))?)
            }
            Question::Time { mlir, shapes, plans } => json!(self.time(&mlir, &shapes, &plans)?),
        })
    }

    fn read(&self, mlir: &str) -> Result<Module<'_>> {
        let options = generalize::ReadOptions { for_execution: true, ..Default::default() };
        generalize::read(&self.context, "workload", mlir.as_bytes(), &self.library, options)
    }

    fn options(&self, core: Core) -> driver::CompileOptions {
        driver::CompileOptions { threads: 1, target: Some(self.planning(core).target), ..Default::default() }
    }

    fn planning(&self, core: Core) -> PlanOptions {
        let target = Target { core, ..self.target.clone() };
        PlanOptions { target, threads: 1, strict_fp: false, uses_stack: true, pin: None }
    }

    fn time(&self, mlir: &str, shapes: &[Vec<usize>], plans: &[Plan]) -> Result<Vec<f64>> {
        let compile = |plan: &Plan| {
            let pin = plan.pin.map(|(contest, candidate)| self.contests[contest].pin(candidate));
            driver::compile(
                &self.context,
                self.read(mlir)?,
                &driver::CompileOptions { pin, ..self.options(plan.core) },
            )
        };
        let executables: Vec<_> = plans.iter().map(compile).try_collect()?;
        let functions = executables.iter().map(|executable| &executable.functions()[0]).collect_vec();
        let parameters = functions[0].signature().parameters.iter().zip(shapes);
        let random = parameters.zip(0..).map(|((parameter, shape), seed)| {
            Array::random(parameter.ty.dtype(), shape, seed).expect("the arguments fit in memory")
        });
        let arguments = random.collect_vec();

        let mut samples = vec![Vec::new(); plans.len()];
        for _ in 0..ROUNDS {
            for (function, samples) in functions.iter().zip(&mut samples) {
                samples.extend(turn(function, &arguments)?);
            }
        }
        Ok(samples.iter().map(|samples| undisturbed_seconds(samples)).collect())
    }
}

/// What one call took.
#[derive(Clone)]
struct Sample {
    on_the_wall: Duration,
    in_the_thread: Duration,
}

/// On a busy machine, no long call may run undisturbed, and then only the thread's own clock tells its time.
/// But in a virtual machine that clock sometimes runs short, so its least reading cannot be trusted.
fn undisturbed_seconds(samples: &[Sample]) -> f64 {
    let median = samples.iter().map(|sample| sample.in_the_thread).sorted().nth(samples.len() / 2);
    samples.iter().map(|sample| sample.on_the_wall).chain(median).min().unwrap_or_default().as_secs_f64()
}

/// Its first batch only warms the caches.
fn turn(function: &CompiledFunction, arguments: &[Array]) -> Result<Vec<Sample>> {
    let mut views = arguments.iter().map(Array::view).collect_vec();
    let mut time = |calls: u32| -> Result<Sample> {
        let (thread, wall) = (thread_time(), Instant::now());
        for _ in 0..calls {
            function.call(&mut views)?;
        }
        Ok(Sample { on_the_wall: wall.elapsed() / calls, in_the_thread: (thread_time() - thread) / calls })
    };
    let (end, mut calls) = (thread_time() + TURN, 1);
    while time(calls)?.on_the_wall * calls < SHORTEST_BATCH {
        calls *= 2;
    }
    let mut samples = vec![time(calls)?];
    while thread_time() < end {
        samples.push(time(calls)?);
    }
    Ok(samples)
}

/// It stands still while other processes have the core.
fn thread_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let (target, ops) = std::env::args().skip(1).collect_tuple().ok_or("usage: cost_probe CPU|ISA OPS")?;
    let target =
        target.parse().map(Target::generic).or_else(|_| Cpu::named(&target).map(|cpu| cpu.target))?;
    let mut probe =
        Probe { context: mlir::context(), library: Library::load([ops])?, target, contests: Vec::new() };
    for line in std::io::stdin().lines() {
        let question = serde_json::from_str(&line?)?;
        println!("{}", mlir::on_deep_stack(|| probe.answer(question))?);
    }
    Ok(())
}
