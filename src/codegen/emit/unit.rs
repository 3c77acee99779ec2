//! The unit of compilation: a few functions that are compiled alone, and named after all that they depend on.

use super::{
    Faults, amend, kernel,
    parameters::{Aliasing, Parameters},
    steps::Steps,
    stopwatch, task,
};
use crate::{
    digest::Digest,
    mlir::builder::Builder,
    nest::Poly,
    plan::{Call, Kernel, Planner},
};
use itertools::Itertools;

/// The most of a symbol that goes to saying what its kernel does.
const DESCRIPTION_LENGTH: usize = 80;

pub struct Unit {
    /// Units with one digest have the same machine code.
    pub digest: Digest,
    /// Its functions. A kernel with packs of constants has a second one, which fills those.
    pub symbols: Vec<String>,
    content: Content,
}

enum Content {
    /// The planner's kernel of this number.
    Kernel(usize),
    Task(task::Shape),
    Steps(Steps, Parameters),
}

impl Unit {
    /// `compiler` stands for all that turns ops into machine code.
    pub fn kernel(compiler: Digest, planner: &Planner, call: &Call) -> Self {
        let kernel = planner.kernel(call.kernel);
        let description = describe(call, kernel);
        let digest = Digest::of((compiler, &planner.options, planner.request(call.kernel), &description));
        let symbol = format!("rlinalg_{description}_{digest:.16}");
        let preparation = (kernel.kept_bytes > 0).then(|| format!("{symbol}_pack"));
        Self {
            digest,
            symbols: [symbol].into_iter().chain(preparation).collect(),
            content: Content::Kernel(call.kernel),
        }
    }

    pub fn task(compiler: Digest, shape: task::Shape) -> Self {
        let digest = Digest::of((compiler, &shape));
        Self { digest, symbols: vec![format!("rlinalg_task_{digest:.16}")], content: Content::Task(shape) }
    }

    pub fn steps(compiler: Digest, steps: Steps, parameters: Parameters) -> Self {
        let digest = Digest::of((compiler, &steps, parameters));
        Self {
            digest,
            symbols: vec![format!("rlinalg_launch_{digest:.16}")],
            content: Content::Steps(steps, parameters),
        }
    }

    /// Appends its functions to a module.
    pub fn emit<'c>(&self, module: &Builder<'c>, planner: &Planner) {
        let kernel = match &self.content {
            Content::Kernel(index) => planner.kernel(*index),
            Content::Steps(steps, parameters) => {
                steps
                    .callees()
                    .iter()
                    .unique()
                    .for_each(|callee| callee.parameters.declare(module, &callee.name));
                return parameters.define(module, &self.symbols[0], Aliasing::Possible, |scope, pointers| {
                    let entry = scope.builder;
                    steps.emit(scope, &entry, &pointers)
                });
            }
            Content::Task(shape) => {
                let split = shape.is_timed.then(stopwatch::split_callee);
                split.inspect(|callee| callee.parameters.declare(module, &callee.name));
                return Parameters::OF_TASK.define(
                    module,
                    &self.symbols[0],
                    Aliasing::Never,
                    |scope, frame| task::emit(scope, shape, frame[0], [0, 1, 2].map(Poly::param)),
                );
            }
        };
        let copies = kernel.packs.iter().map(|pack| &pack.copy.nest);
        amend::define_callees(module, copies.chain([&kernel.main.nest]));
        for (symbol, emit) in self.symbols.iter().zip([kernel::run, kernel::prepare]) {
            Parameters::of_kernel(kernel).define(module, symbol, Aliasing::Never, |scope, mut buffers| {
                let (scratch, kept, faults) =
                    buffers.drain(kernel.buffers..).collect_tuple().expect("three are left");
                let tasks = [kernel.params + 1, kernel.params].map(Poly::param);
                emit(
                    scope,
                    kernel,
                    kernel::Arguments { buffers, scratch, kept, faults: Faults(faults), tasks },
                    &planner.options,
                );
            });
        }
    }
}

/// For whoever reads a profile: the op's name and the sizes of its loops, as in `matmul_128x768xN`.
fn describe(call: &Call, kernel: &Kernel) -> String {
    let origin = call.origins.last().expect("a stage has an origin");
    let op = origin.split(' ').next().and_then(|name| name.rsplit('.').next()).unwrap_or_default();
    let size = |extent: &Poly| extent.constant().map_or("N".into(), |size| size.to_string());
    let sizes = kernel.main.nest.loops.iter().map(|each| size(&each.extent)).join("x");
    let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
    format!("{op}_{sizes}").chars().map(plain).take(DESCRIPTION_LENGTH).collect()
}
