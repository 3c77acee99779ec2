//! Ops and chains of ops as a subject: simplifies a failing case, and writes it out for the command line.

use super::{
    Subject,
    check::check,
    choices::Choices,
    failure::Failure,
    generate::{self, Profile},
    memory, mlir,
    model::{Case, row_major},
    opdsl, reference,
    worker::Verdict,
};
use rlinalg::{
    array::{Array, file},
    scalar::ElementType,
};
use std::{fmt::Write, fs, path::Path};

impl Subject for Profile {
    const SHRINK_ATTEMPTS: u64 = 100;

    fn draw(&self, seed: u64) -> Vec<usize> {
        let mut choices = Choices::seeded(seed);
        generate::case(&mut choices, *self);
        choices.tape
    }

    fn check(&self, tape: &[usize]) -> Verdict {
        check(&generate::case(&mut Choices::replay(tape), *self))
    }

    fn simplify(&self, failure: &mut Failure) {
        failure.lower_choices(|choices| drop(generate::case(choices, *self)));
    }

    fn describe(&self, tape: &[usize], folder: &Path) -> String {
        let case = generate::case(&mut Choices::replay(tape), *self);
        let (ops, module) = (opdsl::library(&case.program), mlir::module(&case.program));
        fs::write(folder.join("ops.py"), &ops).unwrap();
        fs::write(folder.join("main.mlir"), &module).unwrap();
        let (command, notes) = (command(&case, folder), beyond_command(&case));
        format!("{ops}\n{module}\nIn {}:\n  {command}\n{notes}", folder.display())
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
        // Only safetensors holds `bf16`, and only NumPy's format `complex<f64>`.
        let name = format!("a{id}.{}", if array.ty == ElementType::BF16 { "safetensors" } else { "npy" });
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
