//! `run`, `bench` and `explain`.

mod bars;
mod bench;
mod check;
mod input;
mod job;
mod machine;
mod output;
mod profile;

use super::io;
use crate::diagnostic::Result;
use job::{Execution, Subject};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Compile a function or one op, and run it
    #[command(after_help = "Examples:
  rlinalg-opt run model.mlir --ops ops.py --input x.npy --input 0.5 --output y.npy
  rlinalg-opt run --op matmul --input a.npy --input b.npy --type U=i32 --output c.npy
  rlinalg-opt run --op pooling_nwc_max --attr strides=2 --input random:1x8x2 --input random:3 --check")]
    Run {
        #[command(flatten)]
        subject: Subject,
        #[command(flatten)]
        execution: Execution,
    },
    /// Time a function or one op
    #[command(after_help = "Examples:
  rlinalg-opt bench model.mlir --input random --input random --threads 1 --json
  rlinalg-opt bench model.mlir --input x.npy --profile
  rlinalg-opt bench --op matmul --input random:512x512 --input random:512x512")]
    Bench {
        #[command(flatten)]
        subject: Subject,
        #[command(flatten)]
        execution: Execution,
        #[command(flatten)]
        timing: bench::Timing,
    },
    /// Show the plan for each op: loop order, tiles, vectors, packing, fusion and threads
    #[command(after_help = "Examples:
  rlinalg-opt explain model.mlir --ops ops.py
  rlinalg-opt explain --op matmul --input random:128x768 --input random:768x3072")]
    Explain {
        #[command(flatten)]
        subject: Subject,
    },
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Run { subject, execution } => {
                let job = subject.compile()?;
                let outputs = job.run_checked(&execution)?;
                output::deliver(&outputs, &execution.output)
            }
            Self::Bench { subject, execution, timing } => {
                let mut job = subject.compile_timed(timing.roster())?;
                let outputs = job.run_checked(&execution)?;
                output::write(&outputs, &execution.output)?;
                drop(outputs);
                io::print(timing.report(&mut job)?)
            }
            Self::Explain { subject } => subject.explain(),
        }
    }
}
