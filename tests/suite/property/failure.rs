//! A failing case, which gives way to simpler ones that fail in the same way.

use super::{Subject, choices::Choices, worker::Worker};
use std::{fs, path::Path};

pub struct Failure<'a> {
    pub tape: Vec<usize>,
    pub message: String,
    pub worker: &'a mut Worker,
    /// How many more cases may be tried.
    pub attempts: u64,
}

impl Failure<'_> {
    /// The kind of failure: the message up to its first colon.
    fn kind(message: &str) -> &str {
        message.split(':').next().unwrap_or_default()
    }

    /// Becomes the case of `tape`, if that fails in the same way.
    pub fn adopt(&mut self, tape: &[usize]) -> bool {
        self.attempts -= 1;
        match self.worker.check(tape) {
            Err(message) if Self::kind(&message) == Self::kind(&self.message) => {
                (self.tape, self.message) = (tape.to_vec(), message);
                true
            }
            _ => false,
        }
    }

    /// Lowers one choice after another. `draw` makes the choices of a case.
    pub fn lower_choices(&mut self, draw: impl Fn(&mut Choices)) {
        for lower in [|_| 0, |choice| choice / 2, |_| 0, |choice| choice - 1] as [fn(usize) -> usize; 4] {
            let mut position = 0;
            while position < self.tape.len() && self.attempts > 0 {
                let mut tape = self.tape.clone();
                if tape[position] > 0 {
                    tape[position] = lower(tape[position]);
                    let mut choices = Choices::replay(&tape);
                    draw(&mut choices);
                    if self.adopt(choices.used()) {
                        continue;
                    }
                }
                position += 1;
            }
        }
    }

    /// Writes the case and the report to `folder`, and gives the report.
    pub fn report(&self, subject: &impl Subject, folder: &Path, test: &str) -> String {
        fs::create_dir_all(folder).unwrap();
        let report = format!(
            "{}\n\n{}This very case:\n  RLINALG_REPLAY={} cargo test --test suite {test}\n",
            self.message,
            subject.describe(&self.tape, folder),
            itertools::join(&self.tape, ","),
        );
        fs::write(folder.join("report.txt"), &report).unwrap();
        report
    }
}
