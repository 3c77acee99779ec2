//! Replaces `linalg.generic` by planned `scf` and `vector` loops.

mod emit;
mod import;
mod placeholder;

pub use emit::{NEEDED_UNTIL, Unit};

use crate::{
    diagnostic::Place,
    digest::Digest,
    mlir::{
        self,
        builder::{Builder, Op, Value},
        generic::Generic,
        inspect, ir,
    },
    nest::{IndexCondition, Poly},
    plan::{Explanation, PlanOptions, Planner, Roster},
    scalar::ElementType,
};
use emit::{Faults, Functions, Scope, Site};
use import::{Fault, Imported, Passes, Scatter, Source, Standalone};
use itertools::Itertools;
use melior::{
    Context,
    ir::{Attribute, Location, Module, TypeLike, ValueLike},
};
use rustc_hash::FxHashMap;

/// Marks a generic that runs only if its operands turn out to overlap.
pub const FALLBACK: &str = "rlinalg.fallback";

/// Marks a generic whose outputs are known to share no memory with its other operands.
pub const APART: &str = "rlinalg.apart";

/// A `cf.assert` with a `{}` in its message for each of these `index` values.
pub type Assertion<'c> = (Op<'c>, Vec<Value<'c>>);

/// The code generator's state for one module. It acts on either side of bufferization.
pub struct Kernels {
    planner: Planner,
    compiler: Digest,
    /// For each placeholder.
    outlined: Vec<Imported>,
    /// For each function, by its key: how many nests it has.
    nests: FxHashMap<usize, usize>,
    units: Vec<Unit>,
    /// With it, each plan is put into words.
    pub explanation: Option<Explanation>,
    /// With it, each launch is timed.
    pub roster: Option<Roster>,
}

impl Kernels {
    /// `compiler` stands for all that will turn the kernels' ops into machine code. It becomes part of their names.
    pub fn new(options: PlanOptions, compiler: Digest) -> Self {
        Self {
            planner: Planner::new(options),
            compiler,
            outlined: Vec::new(),
            nests: FxHashMap::default(),
            units: Vec::new(),
            explanation: None,
            roster: None,
        }
    }

    /// On tensors: replaces each run of structured ops by one placeholder that bufferizes as they would.
    pub fn outline<'c>(&mut self, context: &'c Context, module: &Module<'c>) {
        // Anyone can write these attributes.
        for (op, mark) in
            ir::walk(ir::root(module)).into_iter().cartesian_product([placeholder::NUMBER, FALLBACK, APART])
        {
            ir::remove_attribute(op, mark);
        }
        let holds_arrays = |&op: &Op| {
            !["linalg.", "tensor."].iter().any(|dialect| ir::name(op).starts_with(dialect))
                && Scatter::new(op).is_none()
        };
        let blocks: Vec<_> =
            ir::walk(ir::root(module)).into_iter().filter(holds_arrays).flat_map(ir::blocks).collect();
        // Inner blocks go first, so that what they no longer use is seen to be unused.
        for block in blocks.into_iter().rev() {
            let mut runs = import::runs(block);
            runs.retain(|run| {
                let outline = import::tensor_run(run);
                // An assertion is tested even if nothing needs the results around it.
                if outline.outputs.is_empty() {
                    return !run.members().flat_map(ir::walk).any(|op| ir::name(op) == "cf.assert");
                }
                self.outlined.push(placeholder::insert(context, run, outline, self.outlined.len()));
                true
            });
            placeholder::erase_members(block, &runs);
        }
    }

    /// On memrefs: replaces placeholders and generics by calls to kernels, which it only declares. Generics that
    /// it cannot plan stay. `apart` are arguments that share no memory with another argument or with themselves.
    pub fn generate<'c>(
        &mut self,
        context: &'c Context,
        module: &Module<'c>,
        apart: &[Value<'c>],
    ) -> Vec<Assertion<'c>> {
        let root = ir::root(module);
        let body = ir::blocks(root).next().expect("a module has a body");
        let mut functions =
            Functions::new(Builder::at_end(context, body, Location::unknown(context)), self.compiler);
        let generics: Vec<_> = ir::walk(root).into_iter().filter_map(Generic::new).collect();
        for Generic { op, .. } in &generics {
            let outlined = placeholder::number(*op).and_then(|number| self.outlined.get(number));
            *self.nests.entry(function_key(*op)).or_default() +=
                outlined.map_or(1, |it| it.graph.stages.len());
        }
        let (mut generics, strict_fp) = (generics.into_iter().peekable(), self.planner.options.strict_fp);
        while let Some(generic) = generics.next() {
            if let Some(imported) =
                placeholder::number(generic.op).and_then(|number| self.outlined.get_mut(number))
            {
                let (mut imported, operands) = (std::mem::take(imported), ir::operands(generic.op));
                imported.bind_strides(&operands);
                let whole =
                    Standalone { imported, operands, condition: true.into(), passes: Passes::default() };
                self.replace(context, &mut functions, &[generic.op], whole);
                continue;
            }
            if let Some(next) = generics.peek()
                && let Some(initial) = import::initial_value(&generic, next)
                && let Ok(mut both) = import::memref_op(next, Some(initial), apart, strict_fp)
            {
                both.imported.graph.stages[0].add_origins(vec![import::origin(generic.op)]);
                self.replace(context, &mut functions, &[generic.op, next.op], both);
                generics.next();
                continue;
            }
            match import::memref_op(&generic, None, apart, strict_fp) {
                Ok(alone) => self.replace(context, &mut functions, &[generic.op], alone),
                Err(reason) => {
                    if let Some(explanation) = &mut self.explanation {
                        explanation.add_plain_loops(&import::origin(generic.op), &reason);
                    }
                }
            }
        }
        let assertions = std::mem::take(&mut functions.assertions);
        self.units = functions.into_units();
        assertions
    }

    /// What defines the functions that [`Kernels::generate`] declared.
    pub fn units(&self) -> &[Unit] {
        &self.units
    }

    /// A module of one unit. Any thread may ask for it, in a context of its own.
    pub fn emit<'c>(&self, context: &'c Context, unit: &Unit) -> Module<'c> {
        mlir::load_dialects(context, &["arith", "func", "llvm", "math", "scf", "vector"]);
        let module = Module::new(Location::unknown(context));
        let body = ir::blocks(ir::root(&module)).next().expect("a module has a body");
        unit.emit(&Builder::at_end(context, body, Location::unknown(context)), &self.planner);
        module
    }

    pub fn planner(&self) -> &Planner {
        &self.planner
    }

    /// The ops stay as the other side of a branch, if only the running program can check the condition.
    fn replace<'c>(
        &mut self,
        context: &'c Context,
        functions: &mut Functions<'c>,
        ops: &[Op<'c>],
        standalone: Standalone<'c>,
    ) {
        let Standalone { imported, operands, condition, passes } = standalone;
        let last = ops[ops.len() - 1];
        let mut scope = with_params(Builder::before(context, last), &imported, &operands);
        if condition.known().is_some() {
            self.launch(&mut scope, functions, last, imported, &operands, &passes);
            return ops.iter().copied().for_each(ir::erase);
        }
        let (independent, mut imported) = (scope.holds(&condition), Some(imported));
        let mut otherwise = None;
        scope.branch(independent, &mut |scope, _| {
            match imported.take() {
                Some(imported) => self.launch(scope, functions, last, imported, &operands, &passes),
                None => otherwise = ir::defining_op(scope.constant(0, ElementType::I1)),
            }
            Vec::new()
        });
        for &op in ops {
            inspect::move_before(op, otherwise.expect("a branch has two sides"));
            ir::set_attribute(op, FALLBACK, Attribute::unit(context));
        }
        if let Some(explanation) = &mut self.explanation {
            explanation.add_remark("unless its operands overlap, in which case plain loops run");
        }
    }

    fn launch<'c>(
        &mut self,
        scope: &mut Scope<'c>,
        functions: &mut Functions<'c>,
        op: Op<'c>,
        imported: Imported,
        operands: &[Value<'c>],
        passes: &Passes,
    ) {
        let (plan, versions) = self.planner.plan_versions(imported.graph, self.nests[&function_key(op)]);
        if let Some(explanation) = &mut self.explanation {
            explanation.add_plan(&self.planner, &plan, &versions);
            if !passes.loops.is_empty() {
                let counts = passes.loops.iter().map(|pass| &pass.count).join(" x ");
                explanation.add_remark(&format!("in {counts} passes, because windows of its output overlap"));
            }
        }
        let mut entry = Scope::new(Builder::before(scope.builder.context, first_of_function(op)), Vec::new());
        let pointer = |&operand: &Value<'c>| {
            if operand.r#type().is_shaped() {
                return scope.start_of(operand);
            }
            let slot = entry.stack(16, 8);
            scope.store_scalar(operand, slot);
            slot
        };
        let mut operands = operands.iter().map(pointer).collect_vec();
        let scratch = passes.scratch.iter().map(|bytes| scope.heap(bytes)).collect_vec();
        operands.extend(scratch.iter().map(|&memref| scope.start_of(memref)));
        for (holds, subscript, fault) in &imported.requirements {
            functions.assertions.push(require(scope, holds, subscript, fault));
        }
        let faults =
            (!imported.faults.is_empty()).then(|| Faults::new(scope, &mut entry, imported.faults.len()));
        let (planner, roster) = (&self.planner, self.roster.as_ref());
        let has_versions = !versions.is_empty();
        let mut site =
            Site { planner, plan: &plan, has_versions, functions, entry, operands, faults, roster };
        scope.for_each(&passes.loops, &mut |scope| site.emit_versions(scope, &versions));
        if let Some(faults) = faults {
            for (number, fault) in imported.faults.iter().enumerate() {
                let (is_raised, subscript) = faults.read(scope, number);
                functions.assertions.push(require(scope, &is_raised.not(), &subscript, fault));
            }
        }
        scratch.into_iter().for_each(|memref| _ = scope.builder.op("memref.dealloc", &[memref]).build(&[]));
    }
}

/// Ends the call with a fault's message, unless the condition holds.
fn require<'c>(
    scope: &mut Scope<'c>,
    holds: &IndexCondition,
    subscript: &Poly,
    fault: &Fault,
) -> Assertion<'c> {
    if fault.place != Place::Nowhere {
        scope.builder.location = mlir::location(scope.builder.context, &fault.place);
    }
    let numbers =
        fault.size.iter().flat_map(|size| [subscript, size]).map(|number| scope.size(number)).collect();
    let holds = scope.holds(holds);
    (scope.require(holds, &fault.message), numbers)
}

fn with_params<'c>(builder: Builder<'c>, imported: &Imported, operands: &[Value<'c>]) -> Scope<'c> {
    let mut scope = Scope::new(builder, Vec::new());
    let mut reader = scope.clone();
    for &source in &imported.params {
        scope.add_param(match source {
            Source::Size { position, dim, .. } => reader.metadata(operands[position], 1 + dim),
            Source::Stride { position, dim, rank } => reader.metadata(operands[position], 1 + rank + dim),
            Source::Address(position) => reader.address_of(operands[position]),
            Source::Value(position) => reader.word(operands[position]),
            Source::Pass(_) => reader.integer(0),
        });
    }
    scope
}

fn function_around(op: Op) -> Option<Op> {
    let mut around = std::iter::successors(inspect::parent(op), |&op| inspect::parent(op));
    around.find(|&op| ir::name(op) == "func.func")
}

fn function_key(op: Op) -> usize {
    function_around(op).map_or(0, inspect::op_key)
}

fn first_of_function(op: Op) -> Op {
    function_around(op).and_then(|function| ir::ops(ir::blocks(function).next()?).next()).unwrap_or(op)
}
