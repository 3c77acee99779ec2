//! Simplifies a failing case, and writes it out for the command line.

use super::{
    choices::Choices,
    generate::{self, Profile},
    memory, mlir,
    model::{Case, row_major},
    opdsl, reference,
    worker::Worker,
};
use rlinalg::array::{Array, file};
use std::{fmt::Write, fs, path::Path};

pub struct Failure {
    pub tape: Vec<usize>,
    pub profile: Profile,
    pub message: String,
}

impl Failure {
    /// The kind of failure: the message up to its first colon.
    fn kind(message: &str) -> &str {
        message.split(':').next().unwrap_or_default()
    }

    /// Lowers one choice after another, for as long as the case fails in the same way.
    pub fn simplify(&mut self, worker: &mut Worker, mut attempts: usize) {
        for lower in [|_| 0, |choice| choice / 2, |_| 0, |choice| choice - 1] as [fn(usize) -> usize; 4] {
            let mut position = 0;
            while position < self.tape.len() && attempts > 0 {
                let mut tape = self.tape.clone();
                if tape[position] > 0 {
                    tape[position] = lower(tape[position]);
                    attempts -= 1;
                    if self.adopt(worker, &tape) {
                        continue;
                    }
                }
                position += 1;
            }
        }
    }

    fn adopt(&mut self, worker: &mut Worker, tape: &[usize]) -> bool {
        let mut choices = Choices::replay(tape);
        generate::case(&mut choices, self.profile);
        match worker.check(choices.used()) {
            Err(message) if Self::kind(&message) == Self::kind(&self.message) => {
                (self.tape, self.message) = (choices.used().to_vec(), message);
                true
            }
            _ => false,
        }
    }

    /// Writes the ops, the program and the inputs to `folder`, and gives all but the inputs as text.
    pub fn report(&self, folder: &Path, test: &str) -> String {
        let case = generate::case(&mut Choices::replay(&self.tape), self.profile);
        let (ops, module) = (opdsl::library(&case.program), mlir::module(&case.program));
        fs::create_dir_all(folder).unwrap();
        fs::write(folder.join("ops.py"), &ops).unwrap();
        fs::write(folder.join("main.mlir"), &module).unwrap();
        let tape = itertools::join(&self.tape, ",");
        let report = format!(
            "{}\n\n{ops}\n{module}\nIn {}:\n  {}\n{}This very case:\n  RLINALG_REPLAY={tape} cargo test --test suite {test}\n",
            self.message,
            folder.display(),
            command(&case, folder),
            beyond_command(&case),
        );
        fs::write(folder.join("report.txt"), &report).unwrap();
        report
    }
}

/// Writes the inputs that it names.
fn command(case: &Case, folder: &Path) -> String {
    let mut command =
        format!("rlinalg-opt run main.mlir --ops ops.py --dynamic --check --threads {}", case.threads);
    if case.strict_fp {
        command += " --strict-fp";
    }
    if let Some(target) = &case.target {
        write!(command, " --plan-for {}", target.isa).unwrap();
    }
    let data = memory::data(case);
    for (id, at) in &case.program.arguments {
        let array = &case.program.arrays[*id];
        let positions = reference::positions(&array.shape, at.offset, &at.strides);
        let values: Vec<_> = positions.into_iter().map(|position| data[at.buffer][position]).collect();
        let mut input = Array::zeros(array.ty.into(), &array.shape).unwrap();
        input.bytes_mut().copy_from_slice(&memory::encode(&values, array.ty));
        let name = format!("a{id}.safetensors");
        let mut out = fs::File::create(folder.join(&name)).unwrap();
        file::write(&input, file::Format::of(Path::new(&name)), "input", &mut out).unwrap();
        write!(command, " --input {name}").unwrap();
    }
    command
}

/// What the command line cannot say.
fn beyond_command(case: &Case) -> String {
    let Case { program, target, .. } = case;
    let mut notes: String = target.iter().map(|target| format!("It plans for {target:?}.\n")).collect();
    for (id, at) in &program.arguments {
        let is_shared =
            program.arguments.iter().any(|(other, there)| other != id && there.buffer == at.buffer);
        if is_shared || at.strides != row_major(&program.arrays[*id].shape) {
            writeln!(
                notes,
                "%a{id} lies in buffer {} at {}, with strides {:?}.",
                at.buffer, at.offset, at.strides
            )
            .unwrap();
        }
    }
    let shapes = program.arrays.iter().enumerate().filter(|(_, array)| array.dynamic.contains(&true));
    shapes.for_each(|(id, array)| writeln!(notes, "%a{id} has the shape {:?}.", array.shape).unwrap());
    notes
}
