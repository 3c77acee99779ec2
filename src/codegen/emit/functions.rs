//! What launches add to a module: their memory, and a declaration for each function that they call.

use super::{
    Scope, Unit,
    parameters::Parameters,
    steps::{Callee, Steps},
    task,
};
use crate::{
    codegen::Assertion,
    digest::Digest,
    mlir::builder::{Builder, Value},
    plan::{Call, Planner},
    scalar::ElementType,
};
use indexmap::IndexMap;
use melior::ir::{
    Type,
    attribute::{FlatSymbolRefAttribute, StringAttribute, TypeAttribute},
    r#type::MemRefType,
};
use rustc_hash::{FxBuildHasher, FxHashSet};

/// How many arguments the launches that stand in the program itself may have. Up to about here, those compile
/// faster than a unit would. Past it they would be most of the program, which no cache keeps.
const WORDS_IN_THE_PROGRAM: usize = 200;

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Kernel(usize),
    Other(Digest),
}

pub struct Functions<'c> {
    /// At the end of the module.
    module: Builder<'c>,
    compiler: Digest,
    /// Each is made once, however many launches use it.
    units: IndexMap<Key, Unit, FxBuildHasher>,
    declared: FxHashSet<String>,
    globals: usize,
    words_left: usize,
    /// Those of the launches so far.
    pub assertions: Vec<Assertion<'c>>,
}

impl<'c> Functions<'c> {
    /// `compiler` stands for all that turns ops into machine code.
    pub fn new(module: Builder<'c>, compiler: Digest) -> Self {
        let (units, declared) = Default::default();
        Self {
            module,
            compiler,
            units,
            declared,
            globals: 0,
            words_left: WORDS_IN_THE_PROGRAM,
            assertions: Vec::new(),
        }
    }

    /// What defines the functions that were declared, and those that they call.
    pub fn into_units(self) -> Vec<Unit> {
        self.units.into_values().collect()
    }

    /// The kernel, and the function that fills its packs of constants if it has any.
    pub fn kernel(&mut self, planner: &Planner, call: &Call) -> (Callee, Option<Callee>) {
        let unit = self.units.entry(Key::Kernel(call.kernel));
        let symbols = &unit.or_insert_with(|| Unit::kernel(self.compiler, planner, call)).symbols;
        let parameters = Parameters::of_kernel(planner.kernel(call.kernel));
        let callee = |name: &String| Callee { name: name.clone(), parameters };
        (callee(&symbols[0]), symbols.get(1).map(callee))
    }

    pub fn task(&mut self, shape: task::Shape) -> Callee {
        self.add(Unit::task(self.compiler, shape), Parameters::OF_TASK)
    }

    fn add(&mut self, unit: Unit, parameters: Parameters) -> Callee {
        Callee {
            name: self.units.entry(Key::Other(unit.digest)).or_insert(unit).symbols[0].clone(),
            parameters,
        }
    }

    fn declare(&mut self, callee: &Callee) {
        if self.declared.insert(callee.name.clone()) {
            callee.parameters.declare(&self.module, &callee.name);
        }
    }

    /// Runs `steps`, in place or as a unit. `entry` is at the start of the function.
    pub fn run(
        &mut self,
        scope: &Scope<'c>,
        entry: &Scope<'c>,
        steps: Steps,
        pointers: &[Value<'c>],
        numbers: Vec<Value<'c>>,
    ) {
        let words = steps.steps.iter().map(|step| step.words()).sum();
        let is_one_call = matches!(&steps.steps[..], [only] if only.tasks.is_none());
        // A unit would spare such a site nothing.
        let is_bare = is_one_call && steps.filled.is_none() && steps.stack_bytes == 0;
        if is_bare || words <= self.words_left {
            self.words_left = self.words_left.saturating_sub(words);
            steps.callees().iter().for_each(|callee| self.declare(callee));
            return steps.emit(&mut Scope::new(scope.builder, numbers), &entry.builder, pointers);
        }
        let parameters = Parameters { pointers: pointers.len(), numbers: numbers.len() };
        let callee = self.add(Unit::steps(self.compiler, steps, parameters), parameters);
        self.declare(&callee);
        scope.call(&callee.name, &[pointers, &numbers].concat());
    }

    /// A pointer to new, zeroed memory that lasts as long as the code, and the global that it is.
    pub fn global(&mut self, scope: &mut Scope<'c>, bytes: i64) -> (Value<'c>, FlatSymbolRefAttribute<'c>) {
        let (name, context) = (format!("rlinalg.kept.{}", self.globals), self.module.context);
        self.globals += 1;
        let ty: Type = MemRefType::new(scope.ty(ElementType::I8), &[bytes], None, None).into();
        let mut module = self.module;
        module.location = scope.builder.location;
        (module.op("memref.global", &[]))
            .attribute("sym_name", StringAttribute::new(context, &name))
            .attribute("sym_visibility", StringAttribute::new(context, "private"))
            .attribute("type", TypeAttribute::new(ty))
            .attribute("initial_value", scope.attribute(&format!("dense<0> : tensor<{bytes}xi8>")))
            .build(&[]);
        let symbol = FlatSymbolRefAttribute::new(context, &name);
        let global = scope.builder.op("memref.get_global", &[]).attribute("name", symbol).value(ty);
        (scope.start_of(global), symbol)
    }
}
