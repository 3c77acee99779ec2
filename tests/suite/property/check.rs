//! The properties: what must hold of one case.

use super::{
    memory::{self, Guarded},
    mlir,
    model::{Case, Program, row_major},
    opdsl,
    reference::{self, Outcome, Value},
};
use rlinalg::{
    array::View,
    diagnostic::{self, Source},
    driver::{self, CompileOptions, Geometry},
    generalize,
    library::{Language, Library},
    runtime::Executable,
};

/// The share of a case's elements that the reference pins down.
pub type Sharpness = f64;

/// The tuned code gives the reference's values and touches nothing else; the thread count changes no
/// bit; and under `--strict-fp` no bit differs from plain loops'.
pub fn check(case: &Case) -> Result<Sharpness, String> {
    check_with(case, &load(&opdsl::library(&case.program), Language::OpDsl)?)
}

/// `library` defines the case's ops.
pub fn check_with(case: &Case, library: &Library) -> Result<Sharpness, String> {
    let program = &case.program;
    let data = memory::data(case);
    let options = options(case);
    let run = |options: &CompileOptions| {
        let executable = compile(&mlir::module(program), library, options)
            .map_err(|error| format!("it does not compile: {error}"))?;
        // Most stray accesses are past the end.
        memory::watching_blocks(!case.data_seed.is_multiple_of(4), || call(program, &executable, &data))?.0
    };
    let expected = reference::run(program, &data, case.strict_fp);
    let actual = match run(&options) {
        Err(message) if message.starts_with("the call fails") && expected.faults.explain(&message) => {
            return Ok(1.0);
        }
        Ok(_) if expected.faults.must_fail => {
            return Err(format!("a fault is not reported: {:?}", expected.faults));
        }
        actual => actual?,
    };
    let mut assignments = program.ops().flat_map(|op| &op.assignments);
    // A formula does not say in which order its sums are taken.
    let is_exact = case.strict_fp
        && program.formula().is_none()
        && !assignments.any(|each| each.value.calls(&reference::is_approximate));
    let agree = |what, other: &Outcome, test| compare(what, &expected, other, &actual, test);
    agree("the reference", &expected, if is_exact { Value::is_identical } else { Value::allows })?;
    let written = expected.buffers.iter().enumerate().filter(|&(buffer, _)| program.writes_buffer(buffer));
    let outputs: Vec<_> = written.map(|(_, values)| values).chain(&expected.results).flatten().collect();
    // A second run uses the runtime's own memory.
    let options = CompileOptions { allocator: None, ..options };
    // Plain loops may compute a value that no result needs, and meet its fault.
    if case.strict_fp && !expected.faults.are_possible() {
        agree("plain loops", &run(&CompileOptions { plain_loops: true, ..options })?, Value::is_identical)?;
    } else if case.threads > 1 && outputs.iter().any(|value| value.has_slack()) {
        agree("one thread", &run(&CompileOptions { threads: 1, ..options })?, Value::is_identical)?;
    }
    Ok((1 + outputs.iter().filter(|value| value.is_sharp()).count()) as f64 / (1 + outputs.len()) as f64)
}

pub fn load(text: &str, language: Language) -> Result<Library, String> {
    let mut library = Library::standard();
    let loaded =
        Source::from_bytes("ops", text.as_bytes()).and_then(|source| library.add_text(&source, language));
    loaded.map(|()| library).map_err(|error| format!("its ops do not load: {error}"))
}

fn options(case: &Case) -> CompileOptions {
    let program = &case.program;
    // A tensor's type cannot say where its elements lie.
    let specialize = program.arguments.iter().map(|(id, placement)| {
        let (shape, strides) = (program.arrays[*id].shape.clone(), placement.strides.clone());
        (!program.on_memrefs && strides != row_major(&shape)).then_some(Geometry { shape, strides })
    });
    CompileOptions {
        threads: case.threads,
        strict_fp: case.strict_fp,
        target: case.target.clone(),
        entry: Some("main".into()),
        specialize: specialize.collect(),
        allocator: Some(memory::GUARDING_ALLOCATOR),
        ..CompileOptions::default()
    }
}

pub fn compile(text: &str, library: &Library, options: &CompileOptions) -> diagnostic::Result<Executable> {
    let context = rlinalg::mlir::context();
    let reading = generalize::ReadOptions { for_execution: true, ..Default::default() };
    driver::compile(
        &context,
        generalize::read(&context, "main.mlir", text.as_bytes(), library, reading)?,
        options,
    )
}

fn call(program: &Program, executable: &Executable, data: &[Vec<Value>]) -> Result<Outcome, String> {
    let guarded = program.buffers.iter().zip(data).enumerate().map(|(number, (buffer, values))| {
        Guarded::new(&memory::encode(values, buffer.ty), buffer.guard_end, program.writes_buffer(number))
    });
    let guarded: Vec<_> = guarded.collect();
    let views = program.arguments.iter().map(|(id, at)| {
        let array = &program.arrays[*id];
        let first = guarded[at.buffer].data().wrapping_offset(at.offset * array.ty.bytes() as isize);
        // SAFETY: the generator makes each buffer long enough for the arrays that lie in it.
        unsafe {
            View::from_raw(
                array.ty.into(),
                first,
                &array.shape,
                &at.strides,
                program.writes_buffer(at.buffer),
            )
        }
    });
    let results = executable.functions()[0].call(&mut views.collect::<Vec<_>>());
    let mut outcome = Outcome::default();
    for (result, &id) in
        results.map_err(|error| format!("the call fails: {error}"))?.iter().zip(&program.results)
    {
        let array = &program.arrays[id];
        if result.shape() != array.shape {
            return Err(format!("a result has the wrong shape: {:?} for {:?}", result.shape(), array.shape));
        }
        outcome.results.push(memory::decode(result.bytes(), array.ty));
    }
    for (number, (buffer, memory)) in program.buffers.iter().zip(&guarded).enumerate() {
        let bytes = memory.bytes().ok_or_else(|| format!("it writes outside a buffer: number {number}"))?;
        outcome.buffers.push(if program.writes_buffer(number) {
            memory::decode(bytes, buffer.ty)
        } else {
            Vec::new()
        });
    }
    Ok(outcome)
}

/// Compares the elements that the reference defines.
fn compare(
    what: &str,
    reference: &Outcome,
    wanted: &Outcome,
    actual: &Outcome,
    agree: fn(Value, Value) -> bool,
) -> Result<(), String> {
    let results = ("result", [reference, wanted, actual].map(|outcome| &outcome.results));
    let buffers = ("buffer", [reference, wanted, actual].map(|outcome| &outcome.buffers));
    for (kind, [reference, wanted, actual]) in [results, buffers] {
        for (number, (reference, wanted, actual)) in itertools::izip!(reference, wanted, actual).enumerate() {
            let mut wrong =
                (0..actual.len()).filter(|&i| reference[i] != Value::Unknown && !agree(wanted[i], actual[i]));
            if let Some(i) = wrong.next() {
                let (count, total, got, wanted) = (1 + wrong.count(), actual.len(), actual[i], wanted[i]);
                let first = format!("element {i} is {got:?} for {wanted:?}");
                return Err(format!(
                    "it differs from {what}: {count} of {total} elements of {kind} {number}; {first}"
                ));
            }
        }
    }
    Ok(())
}
