//! Whole programs: tensors that pass through loops, branches and calls, and are updated on the way.
//!
//! A case's tape is its seed, and then the edits that have simplified it.

mod check;
mod evaluate;
mod generate;
mod generator_tests;
mod mlir;
mod model;
mod prune;
mod shrink;

use super::{Subject, failure::Failure, model::row_major, worker::Verdict};

use model::{Arguments, Case};
use rlinalg::array::{View, file};
use std::{collections::HashSet, fs, path::Path};

pub struct Programs;

fn replay(tape: &[usize]) -> Case {
    let edited =
        |case, &edit: &usize| shrink::edits(&case)[edit].apply(&case).expect("the edit fitted before");
    tape[1..].iter().fold(generate::case(tape[0] as u64), edited)
}

impl Subject for Programs {
    const SHRINK_ATTEMPTS: u64 = 400;

    fn draw(&self, seed: u64) -> Vec<usize> {
        vec![seed as usize]
    }

    /// Every element is compared for equality.
    fn check(&self, tape: &[usize]) -> Verdict {
        check::check(&replay(tape)).map(|()| 1.0)
    }

    /// Goes round the edits until none helps.
    fn simplify(&self, failure: &mut Failure) {
        let mut case = replay(&failure.tape);
        let (mut edits, mut next, mut in_vain) = (shrink::edits(&case), 0, 0);
        let outline = |case: &Case| format!("{}{:?}", mlir::module(&case.program), case.settings);
        let mut tried = HashSet::from([outline(&case)]);
        while in_vain < edits.len() && failure.attempts > 0 {
            next %= edits.len();
            let is_worth_trying =
                |simpler: &Case| tried.insert(outline(simpler)) && evaluate::run(&simpler.program).is_ok();
            match edits[next].apply(&case).filter(is_worth_trying) {
                Some(simpler) if failure.adopt(&[&failure.tape[..], &[next]].concat()) => {
                    (edits, case, in_vain) = (shrink::edits(&simpler), simpler, 0);
                }
                _ => (next, in_vain) = (next + 1, in_vain + 1),
            }
        }
    }

    fn describe(&self, tape: &[usize], folder: &Path) -> String {
        let Case { program, settings } = replay(tape);
        let mut text = mlir::module(&program);
        fs::write(folder.join("main.mlir"), &text).unwrap();
        let mut command = format!("rlinalg-opt run main.mlir --entry main --threads {}", settings.threads);
        for (is_set, flag) in
            [(settings.strict_fp, " --strict-fp"), (settings.arguments == Arguments::General, " --dynamic")]
        {
            command += if is_set { flag } else { "" };
        }
        for (&id, input) in program.functions[0].body.arguments.iter().zip(&program.inputs) {
            let (element, name) = (program.types[id].element, format!("v{id}.npy"));
            let mut bytes = check::encode(input, element, &row_major(&input.shape));
            // SAFETY: the bytes hold every element, and outlive the view.
            let view = unsafe {
                View::from_raw_row_major(check::dtype(element), bytes.as_mut_ptr(), &input.shape, false)
            };
            let mut out = fs::File::create(folder.join(&name)).unwrap();
            file::write(&view.to_array().unwrap(), file::Format::Npy, "input", &mut out).unwrap();
            command += &format!(" --input {name}");
            text += &format!("%v{id} is {}\n", check::show(input));
        }
        for (number, result) in evaluate::run(&program).unwrap().results.iter().enumerate() {
            text += &format!("Result {number} should be {}\n", check::show(result));
        }
        format!("{text}{settings:?}\nIn {}:\n  {command}\n", folder.display())
    }
}
