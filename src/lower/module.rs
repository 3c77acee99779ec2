//! The module that is being lowered, and what every step does with it.

use super::{
    flow,
    int::{Flag, Int},
};
use crate::{
    diagnostic::{Diagnostic, Place, Result},
    mlir::{
        self,
        builder::{Builder, Op, Value},
        inspect, ir, symbols, types,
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
    /// prefixes. An empty prefix means always.
    pub fn run(&mut self, passes: &[(&[&str], &str)]) -> Result<()> {
        let names: FxHashSet<_> = self.ops().into_iter().map(ir::name).collect();
        let present = |prefix: &&str| names.iter().any(|name| name.starts_with(prefix));
        let needed = passes.iter().filter(|(prefixes, _)| prefixes.iter().any(present));
        self.run_all(&itertools::join(needed.map(|(_, pass)| pass), ","))
    }

    pub fn run_all(&mut self, pipeline: &str) -> Result<()> {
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
            let traits: &[&str] = match name {
                FAIL | EXIT => &["noreturn", "cold"],
                "_setjmp" => &["returns_twice"],
                _ => &[],
            };
            let traits: Vec<_> = traits.iter().map(|name| self.string(name)).collect();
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

    /// Ends the call unless `holds`, with an error at the builder's location. `values` fill the `{}`s
    /// of `template`.
    pub fn require(&mut self, builder: &Builder<'c>, holds: Flag<'c>, template: &str, values: &[Int<'c>]) {
        let fails = match holds.not(builder) {
            Flag::Known(false) => return,
            Flag::Known(true) => return self.fail(builder, template, values),
            Flag::Dynamic(fails) => fails,
        };
        builder.when(fails, |inside| self.fail(inside, template, values));
    }

    fn fail(&mut self, builder: &Builder<'c>, template: &str, values: &[Int<'c>]) {
        // What is known goes into the message now, which spares the program a call.
        let mut pieces = template.splitn(values.len() + 1, "{}");
        let mut template = pieces.next().unwrap_or_default().to_owned();
        for (value, piece) in values.iter().zip(pieces) {
            if value.known().is_none() {
                self.call(builder, NOTE, &[value.index(builder)], &[]);
            }
            template += &value.known().map_or("{}".into(), |known| known.to_string());
            template += piece;
        }
        self.call(builder, FAIL, &[Int::Const(self.faults.len() as i128).index(builder)], &[]);
        self.faults.push(Fault { place: mlir::place(builder.location), template });
    }
}

/// For a call of [`FAIL`]: the number of its fault, and the calls of [`NOTE`] that lead up to it.
pub fn failure<'c>(op: Op<'c>) -> Option<(usize, Vec<Op<'c>>)> {
    symbols::callee(op).filter(|name| name == FAIL)?;
    let calls: Vec<_> = ir::ops(inspect::block_of(op))
        .take_while(|&it| it != op)
        .filter(|&it| symbols::callee(it).is_some())
        .collect();
    let first = calls.iter().rposition(|&call| symbols::callee(call).is_some_and(|name| name != NOTE));
    let notes = calls[first.map_or(0, |other| other + 1)..].to_vec();
    Some((inspect::integer_constant(ir::operand(op, 0))? as usize, notes))
}

pub fn refuse(op: Op) -> Diagnostic {
    mlir::error_at(op, "cannot be lowered to code for a CPU")
}

/// Changes the type of every value, and the types in every signature.
pub fn map_types<'c>(lowering: &Lowering<'c>, change: fn(Type<'c>) -> Type<'c>) {
    fn changed<'c>(context: &'c Context, ty: Type<'c>, change: fn(Type<'c>) -> Type<'c>) -> Type<'c> {
        let all =
            |types: Vec<_>| types.into_iter().map(|ty| changed(context, ty, change)).collect::<Vec<_>>();
        types::signature(ty)
            .map_or_else(|| change(ty), |(from, to)| FunctionType::new(context, &all(from), &all(to)).into())
    }
    let changed = |ty| changed(lowering.context, ty, change);
    for op in lowering.ops() {
        flow::defined(op).for_each(|value| value.set_type(changed(value.r#type())));
        if ir::name(op) == "func.func" {
            let [from, to] = <[_; 2]>::from(symbols::function_type(op))
                .map(|types| types.into_iter().map(changed).collect::<Vec<_>>());
            symbols::set_function_type(lowering.context, op, &from, &to);
        }
    }
}

pub fn get_global<'c>(b: &Builder<'c>, name: &str, ty: Type<'c>) -> Value<'c> {
    b.op("memref.get_global", &[]).attribute("name", FlatSymbolRefAttribute::new(b.context, name)).value(ty)
}
