//! What launches add to a module: their memory, and a declaration for each function that they call.

use super::{Scope, Unit, task, unit::Parameters};
use crate::{
    digest::Digest,
    mlir::builder::{Builder, Value},
    nest::Poly,
    plan::{Call, Planner},
    scalar::ElementType,
};
use indexmap::IndexMap;
use melior::ir::{
    Attribute, Region, Type,
    attribute::{FlatSymbolRefAttribute, StringAttribute, TypeAttribute},
    r#type::MemRefType,
};
use rustc_hash::FxBuildHasher;

/// The runtime's `(task, frame, count, threads)`, which calls `task(frame, begin, end, worker)`.
const PARALLEL_FOR: &str = "rlinalg_parallel_for";

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Kernel(usize),
    Task(task::Shape),
}

pub struct Functions<'c> {
    /// At the end of the module.
    module: Builder<'c>,
    compiler: Digest,
    /// Each is made once, however many launches use it.
    units: IndexMap<Key, Unit, FxBuildHasher>,
    globals: usize,
    uses_threads: bool,
}

impl<'c> Functions<'c> {
    /// `compiler` stands for all that turns ops into machine code.
    pub fn new(module: Builder<'c>, compiler: Digest) -> Self {
        Self { module, compiler, units: IndexMap::default(), globals: 0, uses_threads: false }
    }

    /// What defines the functions that were declared.
    pub fn into_units(self) -> Vec<Unit> {
        self.units.into_values().collect()
    }

    fn declare(&mut self, key: Key, parameters: Parameters, unit: impl FnOnce() -> Unit) -> &[String] {
        let declared = || {
            let unit = unit();
            unit.symbols
                .iter()
                .for_each(|name| _ = parameters.function(&self.module, name, Region::new()).build(&[]));
            unit
        };
        &self.units.entry(key).or_insert_with(declared).symbols
    }

    /// The name of the kernel, and of the function that fills its packs of constants if it has any.
    pub fn kernel(&mut self, planner: &Planner, call: &Call) -> (String, Option<String>) {
        let (compiler, parameters) = (self.compiler, Parameters::of_kernel(planner.kernel(call.kernel)));
        let symbols =
            self.declare(Key::Kernel(call.kernel), parameters, || Unit::kernel(compiler, planner, call));
        (symbols[0].clone(), symbols.get(1).cloned())
    }

    /// A pointer to new, zeroed memory that lasts as long as the code, and the global that it is.
    pub fn global(&mut self, scope: &mut Scope<'c>, bytes: i64) -> (Value<'c>, FlatSymbolRefAttribute<'c>) {
        let (name, context) = (format!("rlinalg.kept.{}", self.globals), self.module.context);
        self.globals += 1;
        let ty: Type = MemRefType::new(scope.ty(ElementType::I8), &[bytes], None, None).into();
        let zeros: Attribute = scope.attribute(&format!("dense<0> : tensor<{bytes}xi8>"));
        let mut module = self.module;
        module.location = scope.builder.location;
        (module.op("memref.global", &[]))
            .attribute("sym_name", StringAttribute::new(context, &name))
            .attribute("sym_visibility", StringAttribute::new(context, "private"))
            .attribute("type", TypeAttribute::new(ty))
            .attribute("initial_value", zeros)
            .build(&[]);
        let symbol = FlatSymbolRefAttribute::new(context, &name);
        (
            scope.start_of(scope.builder.op("memref.get_global", &[]).attribute("name", symbol).value(ty)),
            symbol,
        )
    }

    /// Runs the tasks that a frame describes, on this many threads.
    pub fn run(
        &mut self,
        scope: &mut Scope<'c>,
        shape: task::Shape,
        frame: Value<'c>,
        tasks: &Poly,
        threads: &Poly,
    ) {
        let compiler = self.compiler;
        let name = self
            .declare(Key::Task(shape.clone()), Parameters::OF_TASK, || Unit::task(compiler, shape))[0]
            .clone();
        let [zero, count, workers] = [&0.into(), tasks, threads].map(|poly| scope.index(poly));
        if *threads == 1.into() {
            return scope.call(&name, &[frame, zero, count, zero]);
        }
        if !std::mem::replace(&mut self.uses_threads, true) {
            Parameters { pointers: 2, numbers: 2 }
                .function(&self.module, PARALLEL_FOR, Region::new())
                .build(&[]);
        }
        scope.call(PARALLEL_FOR, &[address_of(scope, &name, Parameters::OF_TASK), frame, count, workers]);
    }
}

/// A plain pointer to a function.
pub fn address_of<'c>(scope: &Scope<'c>, name: &str, parameters: Parameters) -> Value<'c> {
    let builder = &scope.builder;
    let constant = builder
        .op("func.constant", &[])
        .attribute("value", FlatSymbolRefAttribute::new(builder.context, name));
    let function = constant.value(parameters.function_type(builder));
    builder.op("builtin.unrealized_conversion_cast", &[function]).value(builder.pointer_type())
}
