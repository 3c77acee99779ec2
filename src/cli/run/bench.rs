//! Timing whole calls.

use super::{
    bars,
    job::Job,
    profile::{Profile, median},
};
use crate::{api::Argument, diagnostic::Result, plan::Roster, runtime::stopwatch};
use std::time::{Duration, Instant};

/// Calls are timed in batches at least this long, so that reading the clock does not count.
const SHORTEST_BATCH: Duration = Duration::from_micros(20);
const FEWEST_BATCHES: usize = 3;
/// The share of the time that warms the caches and the threads, and is not measured.
const WARM_UP: f64 = 0.1;

#[derive(clap::Args)]
#[command(next_help_heading = "Timing")]
pub struct Timing {
    /// How long to keep calling it
    #[arg(long, value_name = "S", default_value = "1", value_parser = seconds)]
    seconds: Duration,
    /// Also show the time of each kernel, slowest first
    #[arg(long)]
    profile: bool,
    /// Print a JSON object
    #[arg(long)]
    json: bool,
}

#[derive(serde::Serialize)]
struct Report<'a> {
    function: &'a str,
    median_seconds: f64,
    min_seconds: f64,
    compile_seconds: f64,
    calls: usize,
    threads: usize,
    /// Whether the cache on disk shortened `compile_seconds`.
    compile_cached: bool,
    kernels: usize,
    cached_kernels: usize,
    #[serde(flatten)]
    profile: Option<Profile>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse().ok().and_then(|s| Duration::try_from_secs_f64(s).ok()).ok_or("expected a number of seconds")
}

impl Timing {
    pub fn roster(&self) -> Option<Roster> {
        self.profile.then(Roster::default)
    }

    pub fn report(&self, job: &mut Job) -> Result<String> {
        let (samples, batch) =
            self.measure(job, |job, calls| Ok(time(job, calls)?.as_secs_f64() / calls as f64))?;
        let profile = job.options.roster.clone().map(|roster| self.profile(job, &roster)).transpose()?;
        let report = Report {
            function: job.kernel.name(),
            min_seconds: samples.iter().copied().fold(f64::INFINITY, f64::min),
            compile_seconds: job.compile_time.as_secs_f64(),
            calls: samples.len() * batch,
            median_seconds: median(samples),
            threads: job.options.for_driver().threads,
            compile_cached: job.kernels.cached > 0,
            kernels: job.kernels.cached + job.kernels.missing,
            cached_kernels: job.kernels.cached,
            profile,
        };
        if self.json {
            return Ok(serde_json::to_string(&report).expect("plain fields serialize") + "\n");
        }
        let Report { function, calls, threads, kernels, cached_kernels, .. } = report;
        let [median, min, compile] =
            [report.median_seconds, report.min_seconds, report.compile_seconds].map(Duration::from_secs_f64);
        let plural = if threads == 1 { "" } else { "s" };
        let cached = if cached_kernels == 0 {
            "no kernel".into()
        } else {
            format!("{cached_kernels} of {kernels} kernels")
        };
        let profile = report.profile.map_or(String::new(), |profile| format!("\n{profile}"));
        Ok(format!(
            "{function}: median {median:.2?}, min {min:.2?} ({calls} calls, {threads} thread{plural}); compiled in {compile:.0?}, with {cached} from the cache\n{profile}"
        ))
    }

    /// The stopwatch takes time itself, so it runs in calls of its own.
    fn profile(&self, job: &mut Job, roster: &Roster) -> Result<Profile> {
        let (batches, calls) = self.measure(job, |job, calls| {
            let (outcome, times) = stopwatch::record(|| time(job, calls));
            outcome.map(|_| times)
        })?;
        Profile::new(&batches, calls, roster, job.options.for_driver().threads)
    }

    /// What `sample` gave for each batch, and the calls in a batch.
    fn measure<T>(
        &self,
        job: &mut Job,
        sample: impl Fn(&mut Job, usize) -> Result<T>,
    ) -> Result<(Vec<T>, usize)> {
        let progress = bars::countdown(self.seconds);
        let (start, mut batch) = (Instant::now(), 1);
        while start.elapsed() < self.seconds.mul_f64(WARM_UP) {
            if time(job, batch)? < SHORTEST_BATCH {
                batch *= 2;
            }
        }
        let mut samples = Vec::new();
        while samples.len() < FEWEST_BATCHES || start.elapsed() < self.seconds {
            samples.push(sample(job, batch)?);
            progress.set_position(start.elapsed().as_millis() as u64);
        }
        Ok((samples, batch))
    }
}

fn time(job: &mut Job, calls: usize) -> Result<Duration> {
    let start = Instant::now();
    for _ in 0..calls {
        job.kernel.call(job.arguments.iter_mut().map(Argument::from))?;
    }
    Ok(start.elapsed())
}
