//! The module that is being lowered, and what every step does with it.

use crate::{
    diagnostic::{Diagnostic, Place, Result},
    mlir::{
        self,
        builder::{Builder, Op, Value},
        ir, symbols,
    },
    progress,
    runtime::{Fault, OUT_OF_MEMORY},
};
use melior::{
    Context,
    ir::{
        Attribute, Module, Region, Type, ValueLike,
        attribute::{ArrayAttribute, FlatSymbolRefAttribute, StringAttribute, TypeAttribute},
        operation::OperationLike,
        r#type::FunctionType,
    },
};
use rustc_hash::FxHashSet;

/// The runtime's function that ends a call.
pub const FAIL: &str = "rlinalg_fail";
/// The one that gives it a number for its message.
pub const NOTE: &str = "rlinalg_note";
/// The one that ends the process, for a program that the runtime did not call.
pub const EXIT: &str = "rlinalg_exit";

pub struct Lowering<'c> {
    pub context: &'c Context,
    pub module: Module<'c>,
    pub faults: Vec<Fault>,
    declared: FxHashSet<&'static str>,
    users_functions: FxHashSet<String>,
}

impl<'c> Lowering<'c> {
    pub fn new(context: &'c Context, module: Module<'c>) -> Self {
        mlir::load_dialects(context, &["func", "linalg", "scf", "cf", "vector", "bufferization", "llvm"]);
        let mut faults = Vec::new();
        let template = "not enough memory for the results".into();
        faults.insert(OUT_OF_MEMORY, Fault { place: Place::Nowhere, template });
        Self {
            context,
            module,
            faults,
            declared: FxHashSet::default(),
            users_functions: FxHashSet::default(),
        }
    }

    pub fn root(&self) -> Op<'c> {
        ir::root(&self.module)
    }

    pub fn ops(&self) -> Vec<Op<'c>> {
        ir::walk(self.root())
    }

    /// The ops of this name, at any depth.
    pub fn ops_named(&self, name: &str) -> Vec<Op<'c>> {
        self.ops().into_iter().filter(|&op| ir::name(op) == name).collect()
    }

    pub fn top_level(&self) -> impl Iterator<Item = Op<'c>> + use<'c> {
        ir::top_level(&self.module)
    }

    /// Whether a function is one that the user wrote, and no kernel or other code of ours.
    pub fn is_users(&self, function: Op) -> bool {
        self.users_functions.contains(&symbols::name(function))
    }

    /// Comes before any function of ours is added.
    pub fn note_users_functions(&mut self) {
        self.users_functions = self.functions().map(symbols::name).collect();
    }

    /// The ops from the last to the first, each after those inside it. An op may be erased when its turn comes.
    pub fn ops_backwards(&self) -> impl Iterator<Item = Op<'c>> + use<'c> {
        self.ops().into_iter().rev()
    }

    /// The functions that have a body.
    pub fn functions(&self) -> impl Iterator<Item = Op<'c>> + use<'c> {
        symbols::functions(&self.module)
    }

    /// Appends to the module.
    pub fn builder(&self) -> Builder<'c> {
        Builder::at_end(self.context, ir::body(self.root()), self.root().location())
    }

    /// Runs each pass of `passes` for which the module has an op whose name starts with one of the
    /// prefixes.
    pub fn run_where_needed(&mut self, passes: &[(&[&str], &str)]) -> Result<()> {
        let names: FxHashSet<_> = self.ops().into_iter().map(ir::name).collect();
        let present = |prefix: &&str| names.iter().any(|name| name.starts_with(prefix));
        let needed = passes.iter().filter(|(prefixes, _)| prefixes.iter().any(present));
        self.run_passes(&itertools::join(needed.map(|(_, pass)| pass), ","))
    }

    pub fn run_passes(&mut self, pipeline: &str) -> Result<()> {
        progress::go_on()?;
        mlir::run_passes(self.context, &mut self.module, pipeline)
    }

    /// The names of the functions that some op refers to.
    pub fn referenced(&self) -> FxHashSet<String> {
        self.ops().into_iter().filter_map(symbols::callee).collect()
    }

    /// Calls a function of the runtime or of the C library, and declares it the first time.
    pub fn call(
        &mut self,
        builder: &Builder<'c>,
        name: &'static str,
        arguments: &[Value<'c>],
        returned: &[Type<'c>],
    ) -> Vec<Value<'c>> {
        if self.declared.insert(name) {
            let parameters: Vec<_> = arguments.iter().map(ValueLike::r#type).collect();
            let declaration = self.add_function(name, &parameters, returned, Region::new());
            let traits: Vec<_> = traits_of(name).iter().map(|name| self.string(name)).collect();
            ir::set_attribute(declaration, "passthrough", ArrayAttribute::new(self.context, &traits));
        }
        builder.call(name, arguments, returned)
    }

    pub fn add_function(&self, name: &str, from: &[Type<'c>], to: &[Type<'c>], body: Region<'c>) -> Op<'c> {
        (self.builder().op("func.func", &[]))
            .attribute("sym_name", self.string(name))
            .attribute("sym_visibility", self.string("private"))
            .attribute("function_type", TypeAttribute::new(FunctionType::new(self.context, from, to).into()))
            .region(body)
            .build(&[])
    }

    /// `initial` is its elements, or the unit attribute for a global that starts with none.
    pub fn add_global(&self, name: &str, ty: Type<'c>, initial: Attribute<'c>) -> Op<'c> {
        (self.builder().op("memref.global", &[]))
            .attribute("sym_name", self.string(name))
            .attribute("sym_visibility", self.string("private"))
            .attribute("type", TypeAttribute::new(ty))
            .attribute("initial_value", initial)
            .build(&[])
    }

    pub fn string(&self, text: &str) -> Attribute<'c> {
        StringAttribute::new(self.context, text).into()
    }
}

/// What LLVM has to know of a function that we call.
fn traits_of(function: &str) -> &'static [&'static str] {
    match function {
        FAIL | EXIT => &["noreturn", "cold"],
        "_setjmp" => &["returns_twice"],
        _ => &[],
    }
}

pub fn refuse(op: Op) -> Diagnostic {
    mlir::error_at(op, "cannot be lowered to code for a CPU")
}

pub fn get_global<'c>(b: &Builder<'c>, name: &str, ty: Type<'c>) -> Value<'c> {
    b.op("memref.get_global", &[]).attribute("name", FlatSymbolRefAttribute::new(b.context, name)).value(ty)
}
