//! The functions that are added to a module. Each is made once, however many launches use it.

use super::{Scope, kernel, task};
use crate::{
    mlir::builder::{Builder, Value},
    nest::Poly,
    plan::{Kernel, Options, Planner, target::LINE_BYTES},
    scalar::ElementType,
};
use itertools::Itertools;
use melior::ir::{
    Region, Type,
    attribute::{ArrayAttribute, FlatSymbolRefAttribute, StringAttribute, TypeAttribute},
    r#type::FunctionType,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// The runtime's `(task, frame, count, threads)`, which calls `task(frame, begin, end, worker)`.
const PARALLEL_FOR: &str = "rlinalg_parallel_for";

pub struct Functions<'c> {
    /// At the end of the module.
    module: Scope<'c>,
    defined: FxHashSet<String>,
    tasks: FxHashMap<task::Shape, String>,
}

impl<'c> Functions<'c> {
    pub fn new(module: Builder<'c>) -> Self {
        Self {
            module: Scope::new(module, Vec::new()),
            defined: FxHashSet::default(),
            tasks: FxHashMap::default(),
        }
    }

    fn types(&self, pointers: usize, numbers: usize) -> Vec<Type<'c>> {
        [vec![self.module.pointer_type(); pointers], vec![self.module.ty(ElementType::I64); numbers]].concat()
    }

    /// Defines a function of `pointers` that do not alias, and then `numbers`, which are its parameters.
    fn define(
        &self,
        name: &str,
        pointers: usize,
        numbers: usize,
        body: impl FnOnce(&mut Scope<'c>, Vec<Value<'c>>),
    ) {
        let types = self.types(pointers, numbers);
        let (region, inside, mut arguments) = self.module.builder.region(&types);
        body(&mut Scope::new(inside, arguments.split_off(pointers)), arguments);
        inside.op("func.return", &[]).build(&[]);
        let [unaliased, plain] = ["{llvm.noalias}", "{}"].map(|text| self.module.attribute(text));
        let argument_attributes = [vec![unaliased; pointers], vec![plain; numbers]].concat();
        self.declare(name, &types, region)
            .attribute("arg_attrs", ArrayAttribute::new(inside.context, &argument_attributes))
            .attribute("llvm.linkage", self.module.attribute("#llvm.linkage<internal>"))
            // Inlined, a kernel would share a function with `setjmp`, and keep its accumulators in memory.
            .attribute("passthrough", self.module.attribute(r#"["noinline"]"#))
            .build(&[]);
    }

    fn declare(&self, name: &str, types: &[Type<'c>], body: Region<'c>) -> crate::mlir::builder::NewOp<'c> {
        let context = self.module.builder.context;
        let function = self.module.builder.op("func.func", &[]).region(body);
        function
            .attribute("sym_name", StringAttribute::new(context, name))
            .attribute("sym_visibility", StringAttribute::new(context, "private"))
            .attribute("function_type", TypeAttribute::new(FunctionType::new(context, types, &[]).into()))
    }

    /// The name of `(buffers..., scratch, kept, fault, parameters..., end of the tasks, first task)`.
    pub fn kernel(&mut self, planner: &Planner, index: usize) -> String {
        self.part_of_kernel(planner, index, format!("rlinalg.kernel.{index}"), kernel::run)
    }

    /// The name of the function that fills a kernel's packs of constants. It takes the same arguments.
    pub fn preparation(&mut self, planner: &Planner, index: usize) -> String {
        self.part_of_kernel(planner, index, format!("rlinalg.prepare.{index}"), kernel::prepare)
    }

    fn part_of_kernel(
        &mut self,
        planner: &Planner,
        index: usize,
        name: String,
        emit: fn(&mut Scope<'c>, &Kernel, kernel::Arguments<'c>, &Options),
    ) -> String {
        let kernel = planner.kernel(index);
        if self.defined.insert(name.clone()) {
            self.define(&name, kernel.buffers + 3, kernel.params + 2, |scope, mut buffers| {
                let (scratch, kept, fault) =
                    buffers.drain(kernel.buffers..).collect_tuple().expect("three are left");
                let tasks = [kernel.params + 1, kernel.params].map(Poly::param);
                emit(
                    scope,
                    kernel,
                    kernel::Arguments { buffers, scratch, kept, fault, tasks },
                    &planner.options,
                );
            });
        }
        name
    }

    /// A pointer to new, zeroed memory that lasts as long as the code.
    pub fn global(&mut self, scope: &Scope<'c>, bytes: i64) -> Value<'c> {
        let (name, Builder { context, .. }) = (format!("rlinalg.kept.{}", self.defined.len()), scope.builder);
        let ty = scope.attribute(&format!("!llvm.array<{bytes} x i8>"));
        (self.module.builder.op("llvm.mlir.global", &[]).region(Region::new()))
            .attribute("sym_name", StringAttribute::new(context, &name))
            .attribute("global_type", ty)
            .attribute("value", scope.attribute("#llvm.zero"))
            .attribute("linkage", scope.attribute("#llvm.linkage<internal>"))
            .attribute("alignment", scope.integer_attribute(LINE_BYTES, ElementType::I64))
            .build(&[]);
        let address = scope
            .builder
            .op("llvm.mlir.addressof", &[])
            .attribute("global_name", FlatSymbolRefAttribute::new(context, &name));
        self.defined.insert(name);
        address.value(scope.pointer_type())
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
        let name = self.tasks.get(&shape).cloned().unwrap_or_else(|| {
            let name = format!("rlinalg.task.{}", self.tasks.len());
            self.define(&name, 1, 3, |scope, frame| {
                task::emit(scope, &shape, frame[0], [0, 1, 2].map(Poly::param))
            });
            self.tasks.insert(shape, name.clone());
            name
        });
        let [zero, count, workers] = [&0.into(), tasks, threads].map(|poly| scope.index(poly));
        if *threads == 1.into() {
            return scope.call(&name, &[frame, zero, count, zero]);
        }
        if self.defined.insert(PARALLEL_FOR.into()) {
            self.declare(PARALLEL_FOR, &self.types(2, 2), Region::new()).build(&[]);
        }
        let Builder { context, .. } = scope.builder;
        let constant = scope
            .builder
            .op("func.constant", &[])
            .attribute("value", FlatSymbolRefAttribute::new(context, &name));
        let function = constant.value(FunctionType::new(context, &self.types(1, 3), &[]).into());
        let pointer =
            scope.builder.op("builtin.unrealized_conversion_cast", &[function]).value(scope.pointer_type());
        scope.call(PARALLEL_FOR, &[pointer, frame, count, workers]);
    }
}
