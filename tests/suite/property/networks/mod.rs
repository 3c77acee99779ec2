//! Small networks, as exporters write them, against their values in `f64`.

mod builder;
mod layers;
mod rewrites;

use super::{
    Subject,
    check::compile,
    choices::Choices,
    failure::Failure,
    memory::{self, Guarded},
    worker::Verdict,
};
use builder::{Builder, Tensor};
use itertools::Itertools;
use layers::Network;
use rlinalg::{
    array::{Element, View},
    driver::CompileOptions,
    library::Library,
    runtime::{CompiledFunction, host::Cpu},
    target::{Isa, Target},
};
use std::{fs, path::Path};

/// Of the largest element of a result.
const TOLERANCE: f64 = 1e-4;

pub struct Networks;

struct Case {
    builder: Builder,
    results: Vec<Tensor>,
    options: CompileOptions,
    guard_end: bool,
}

impl Case {
    fn draw(choices: &mut Choices) -> Self {
        let isa = choices.pick(&[None, Some(Isa::Avx2), Some(Isa::Avx512), Some(Isa::Neon), Some(Isa::Sse)]);
        let mut target = isa.map_or_else(|| Cpu::host().target.clone(), Target::generic);
        // Small images then get the bands, blocks and threads of large ones.
        if choices.percent(60) {
            (target.l1_bytes, target.l2_bytes, target.cycles_per_thread) = (2 << 10, 16 << 10, 500);
        }
        let options = CompileOptions {
            threads: choices.between(1, 3),
            strict_fp: choices.percent(10),
            target: Some(target),
            allocator: Some(memory::GUARDING_ALLOCATOR),
            ..CompileOptions::default()
        };
        let (guard_end, (builder, results)) = (choices.percent(60), Network::draw(choices));
        Self { builder, results, options, guard_end }
    }

    fn call(&self, function: &CompiledFunction) -> Result<(), String> {
        let arguments = &self.builder.arguments;
        let guarded =
            |it: &Tensor| Guarded::new(&builder::bytes(&it.values, it.element), self.guard_end, false);
        let memories = arguments.iter().map(guarded).collect_vec();
        let view = |(tensor, memory): (&Tensor, &Guarded)| {
            let dtype = if tensor.element == "f32" { f32::DTYPE } else { i8::DTYPE };
            // SAFETY: the memory holds every element, and outlives the call.
            unsafe { View::from_raw_row_major(dtype, memory.data(), tensor.values.shape(), false) }
        };
        let results = function.call(&mut arguments.iter().zip(&memories).map(view).collect_vec());
        for (result, wanted) in
            results.map_err(|error| format!("the call fails: {error}"))?.iter().zip(&self.results)
        {
            let allowed = TOLERANCE * wanted.values.fold(0.0, |largest: f64, value| largest.max(value.abs()));
            let mut pairs = result.as_slice::<f32>().unwrap().iter().zip(wanted.values.indexed_iter());
            if let Some((actual, (at, right))) =
                pairs.find(|(a, b)| a.is_nan() || (f64::from(**a) - b.1).abs() > allowed)
            {
                return Err(format!(
                    "a result is wrong: {} has {actual} at {at:?}, and not {right}",
                    wanted.name
                ));
            }
        }
        Ok(())
    }
}

impl Subject for Networks {
    const SHRINK_ATTEMPTS: u64 = 60;

    fn draw(&self, seed: u64) -> Vec<usize> {
        let mut choices = Choices::seeded(seed);
        Case::draw(&mut choices);
        choices.tape
    }

    /// The second call finds the constants computed.
    fn check(&self, tape: &[usize]) -> Verdict {
        let case = Case::draw(&mut Choices::replay(tape));
        let executable = compile(&case.builder.module(&case.results), &Library::standard(), &case.options)
            .map_err(|error| format!("it does not compile: {error}"))?;
        for _ in 0..2 {
            memory::watching_blocks(case.guard_end, || case.call(&executable.functions()[0]))?.0?;
        }
        Ok(1.0)
    }

    fn simplify(&self, failure: &mut Failure) {
        failure.lower_choices(|choices| drop(Case::draw(choices)));
    }

    fn describe(&self, tape: &[usize], folder: &Path) -> String {
        let Case { builder, results, options, .. } = Case::draw(&mut Choices::replay(tape));
        fs::write(folder.join("main.mlir"), builder.module(&results)).unwrap();
        let CompileOptions { threads, strict_fp, target, .. } = options;
        format!(
            "The network is in {}.\nthreads: {threads}, strict_fp: {strict_fp}, {target:?}\n",
            folder.display()
        )
    }
}
