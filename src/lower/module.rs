//! The module that is being lowered, and what every step does with it.

use super::{
    flow,
    int::{Flag, Int},
};
use crate::{
    diagnostic::{Diagnostic, Place, Result},
    mlir::{
        self, attributes,
        builder::{Builder, Op, Value},
        inspect, ir, types,
    },
    progress,
    runtime::{Fault, OUT_OF_MEMORY},
};
use melior::{
    Context,
    ir::{
        Attribute, Module, Region, Type, TypeLike, ValueLike,
        attribute::{ArrayAttribute, FlatSymbolRefAttribute, StringAttribute, TypeAttribute},
        operation::OperationLike,
        r#type::FunctionType,
    },
};
use rustc_hash::{FxHashMap, FxHashSet};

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
}

impl<'c> Lowering<'c> {
    pub fn new(context: &'c Context, module: Module<'c>) -> Self {
        mlir::load_dialects(context, &["func", "linalg", "scf", "cf", "vector", "bufferization", "llvm"]);
        let mut faults = Vec::new();
        let template = "not enough memory for the results".into();
        faults.insert(OUT_OF_MEMORY, Fault { place: Place::Nowhere, template });
        Self { context, module, faults, declared: FxHashSet::default() }
    }

    pub fn root(&self) -> Op<'c> {
        ir::root(&self.module)
    }

    pub fn ops(&self) -> Vec<Op<'c>> {
        ir::walk(self.root())
    }

    /// The ops from the last to the first, each after those inside it. An op may be erased when its turn comes.
    pub fn ops_backwards(&self) -> impl Iterator<Item = Op<'c>> + use<'c> {
        self.ops().into_iter().rev()
    }

    /// The functions that have a body.
    pub fn functions(&self) -> impl Iterator<Item = Op<'c>> + use<'c> {
        functions(&self.module)
    }

    /// Appends to the module.
    pub fn builder(&self) -> Builder<'c> {
        Builder::at_end(self.context, body(self.root()), self.root().location())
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
        self.ops().into_iter().filter_map(callee).collect()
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
        let (region, inside, _) = builder.region(&[]);
        self.fail(&inside, template, values);
        inside.op("scf.yield", &[]).build(&[]);
        builder.op("scf.if", &[fails]).region(region).region(Region::new()).build(&[]);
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

pub fn functions<'c>(module: &Module<'c>) -> impl Iterator<Item = Op<'c>> + use<'c> {
    ir::ops(body(ir::root(module))).filter(|&op| ir::name(op) == "func.func" && has_body(op))
}

pub fn functions_by_name<'c>(module: &Module<'c>) -> FxHashMap<String, Op<'c>> {
    functions(module).map(|op| (symbol(op), op)).collect()
}

/// For a call of [`FAIL`]: the number of its fault, and the calls of [`NOTE`] that lead up to it.
pub fn failure<'c>(op: Op<'c>) -> Option<(usize, Vec<Op<'c>>)> {
    callee(op).filter(|name| name == FAIL)?;
    let calls: Vec<_> =
        ir::ops(block_of(op)).take_while(|&it| it != op).filter(|&it| callee(it).is_some()).collect();
    let first = calls.iter().rposition(|&call| callee(call).is_some_and(|name| name != NOTE));
    let notes = calls[first.map_or(0, |other| other + 1)..].to_vec();
    Some((inspect::integer_constant(ir::operand(op, 0))? as usize, notes))
}

pub fn refuse(op: Op) -> Diagnostic {
    mlir::error_at(op, "cannot be lowered to code for a CPU")
}

pub fn has_body(op: Op) -> bool {
    ir::blocks(op).next().is_some()
}

/// The first block of an op that has one.
pub fn body<'c>(op: Op<'c>) -> ir::Block<'c> {
    ir::blocks(op).next().expect("the op has a body")
}

pub fn symbol(op: Op) -> String {
    ir::attribute(op, "sym_name").and_then(attributes::string).unwrap_or_default().into_owned()
}

/// The function that `op` calls or takes the address of.
pub fn callee(op: Op) -> Option<String> {
    match ir::name(op) {
        "func.call" => reference(op, "callee"),
        "func.constant" => reference(op, "value"),
        _ => None,
    }
}

/// The symbol that an attribute of `op` names.
pub fn reference(op: Op, attribute: &str) -> Option<String> {
    Some(FlatSymbolRefAttribute::try_from(ir::attribute(op, attribute)?).ok()?.value().into())
}

pub fn function_type<'c>(function: Op<'c>) -> (Vec<Type<'c>>, Vec<Type<'c>>) {
    let ty = ir::attribute(function, "function_type").and_then(|ty| TypeAttribute::try_from(ty).ok());
    ty.and_then(|ty| types::signature(ty.value())).expect("a function has a type")
}

pub fn set_function_type<'c>(context: &'c Context, function: Op<'c>, from: &[Type<'c>], to: &[Type<'c>]) {
    ir::set_attribute(
        function,
        "function_type",
        TypeAttribute::new(FunctionType::new(context, from, to).into()),
    );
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
            let [from, to] = <[_; 2]>::from(function_type(op))
                .map(|types| types.into_iter().map(changed).collect::<Vec<_>>());
            set_function_type(lowering.context, op, &from, &to);
        }
    }
}

pub fn get_global<'c>(b: &Builder<'c>, name: &str, ty: Type<'c>) -> Value<'c> {
    b.op("memref.get_global", &[]).attribute("name", FlatSymbolRefAttribute::new(b.context, name)).value(ty)
}

/// The op of `block` that is `op` or holds it.
pub fn ancestor_in<'c>(block: ir::Block<'c>, op: Op<'c>) -> Option<Op<'c>> {
    std::iter::successors(Some(op), |&op| inspect::parent(op))
        .find(|op| OperationLike::block(op) == Some(block))
}

pub fn block_of<'c>(op: Op<'c>) -> ir::Block<'c> {
    OperationLike::block(&op).expect("the op is in a block")
}

/// The elements of a vector; any other type itself.
pub fn vector_element<'c>(ty: Type<'c>) -> Type<'c> {
    // SAFETY: a vector is a shaped type.
    let element = || unsafe { Type::from_raw(mlir_sys::mlirShapedTypeGetElementType(ty.to_raw())) };
    if ty.is_vector() { element() } else { ty }
}
