//! Random ops, chains of ops and whole programs, compiled and compared with a plain evaluator.
//! docs/testing.md lists what is drawn, what must hold, and the variables that steer a run.

mod check;
mod choices;
mod failure;
mod formula;
mod generate;
mod memory;
mod mlir;
mod model;
mod networks;
mod opdsl;
mod ops;
mod programs;
mod reference;
mod round_trip;
mod worker;

use failure::Failure;
use generate::Profile;
use std::{env, ops::Range, path::Path};
use worker::{Verdict, Worker};

const MOST_FAILURES: usize = 10;
/// How many formulas a run draws by default.
const FORMULAS: u64 = 200;

/// What a test draws. A case is named by its tape: the numbers from which it can be made again.
trait Subject {
    /// How many simpler cases to try after a failure, unless `RLINALG_SHRINK` says.
    const SHRINK_ATTEMPTS: u64;

    fn draw(&self, seed: u64) -> Vec<usize>;

    /// Runs in the worker.
    fn check(&self, tape: &[usize]) -> Verdict;

    /// Offers simpler cases to the failure.
    fn simplify(&self, failure: &mut Failure);

    /// Writes the case's files to `folder`, and gives it as text.
    fn describe(&self, tape: &[usize], folder: &Path) -> String;
}

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

fn seeds(default_count: u64) -> Range<u64> {
    let first = setting("RLINALG_SEED", 0);
    first..first + setting("RLINALG_CASES", default_count)
}

/// Each case's name and choices.
fn cases(subject: &impl Subject, default_count: u64) -> Vec<(String, Vec<usize>)> {
    if let Ok(tape) = env::var("RLINALG_REPLAY") {
        return vec![("replay".into(), tape.split(',').map(|choice| choice.parse().unwrap()).collect())];
    }
    seeds(default_count).map(|seed| (format!("seed-{seed}"), subject.draw(seed))).collect()
}

fn holds_for_all<S: Subject>(name: &str, subject: S, default_count: u64) {
    if worker::serve(&subject) {
        return;
    }
    let (test, cases) = (format!("property::{name}"), cases(&subject, default_count));
    let (mut worker, mut failed, mut sharpness) = (Worker::new(&test), Vec::new(), 0.0);
    for (case, tape) in &cases {
        match worker.check(tape) {
            Ok(share) => sharpness += share / cases.len() as f64,
            Err(message) => {
                let attempts = setting("RLINALG_SHRINK", S::SHRINK_ATTEMPTS);
                let mut failure = Failure { tape: tape.clone(), message, worker: &mut worker, attempts };
                subject.simplify(&mut failure);
                let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name).join(case);
                eprintln!("\n==== {case}: {}", failure.report(&subject, &folder, &test));
                failed.push(case);
                assert!(failed.len() < MOST_FAILURES, "stopped after these failures: {failed:?}");
            }
        }
    }
    assert!(failed.is_empty(), "these cases fail: {failed:?}");
    println!("{} cases pass; {:.0}% of their elements are pinned down", cases.len(), 100.0 * sharpness);
    assert!(cases.len() < 100 || sharpness > 0.7, "the reference allows too much to prove anything");
}

#[test]
fn random_ops_match_the_reference() {
    holds_for_all("random_ops_match_the_reference", Profile::Op, 200);
}

/// The reference runs one op after another, so this sets fused code against unfused.
#[test]
fn random_chains_match_the_reference() {
    holds_for_all("random_chains_match_the_reference", Profile::Chain, 80);
}

#[test]
fn random_large_ops_match_the_reference() {
    holds_for_all("random_large_ops_match_the_reference", Profile::Large, 20);
}

#[test]
fn random_formulas_match_the_reference() {
    holds_for_all("random_formulas_match_the_reference", Profile::Formula, FORMULAS);
}

#[test]
fn random_programs_match_the_evaluator() {
    holds_for_all("random_programs_match_the_evaluator", programs::Programs, 300);
}

#[test]
fn random_networks_match_the_reference() {
    holds_for_all("random_networks_match_the_reference", networks::Networks, 40);
}
