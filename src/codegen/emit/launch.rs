//! The code that stands where the ops stood: it allocates, and launches each kernel.

use super::{
    Faults, Functions, Scope,
    steps::{Address, Argument, KernelCall, Step, Steps, Tasks},
    stopwatch::Timed,
    task::Shape,
};
use crate::{
    mlir::{builder::Value, ir},
    nest::{BufferId, Opcode, Poly, float_bits, predicate},
    plan::{Home, Memory, Plan, Planner, Roster, Version},
    scalar::ElementType,
    target::LINE_BYTES,
};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

/// Marks a pointer that is not read through once the global which it names has been filled.
pub const NEEDED_UNTIL: &str = "rlinalg.needed_until";

/// Less than this comes from the stack, which any thread has room for.
const STACK_BYTES: i64 = 8 << 10;

/// LLVM takes more than linear time over a long function.
const LAUNCHES_IN_A_ROW: usize = 32;

/// One plan at its place in a function.
pub struct Site<'a, 'c> {
    pub planner: &'a Planner,
    pub plan: &'a Plan,
    /// Whether other plans may run here instead, and so need the constants that this one has packed.
    pub has_versions: bool,
    pub functions: &'a mut Functions<'c>,
    /// At the start of the function, where stack memory is claimed once however often a loop comes by.
    pub entry: Scope<'c>,
    pub operands: Vec<Value<'c>>,
    /// Where its kernels note their faults, if they can have any.
    pub faults: Option<Faults<'c>>,
    /// With it, the launches are timed.
    pub roster: Option<&'a Roster>,
}

/// The memory that a plan's launches share, as far as it has any.
#[derive(Clone, Copy)]
struct Workspace<'c> {
    /// Without it, the one row of launches has the temporaries on its own stack.
    temporaries: Option<Value<'c>>,
    /// Followed by a word that tells whether it is filled.
    kept: Option<Value<'c>>,
}

impl<'a, 'c> Site<'a, 'c> {
    /// Runs the first version whose condition holds, or else its own plan. The scope holds the graph's parameters.
    pub fn emit_versions(&mut self, scope: &mut Scope<'c>, versions: &'a [Version]) {
        let Some((first, others)) = versions.split_first() else { return self.emit(scope) };
        // The more general plans come first, since they take longest to compile.
        let misses = scope.holds(&first.condition.not());
        scope.branch(misses, &mut |scope, misses| {
            if misses {
                self.emit_versions(scope, others);
            } else {
                let general = std::mem::replace(&mut self.plan, &first.plan);
                self.emit(scope);
                self.plan = general;
            }
            Vec::new()
        });
    }

    fn emit(&mut self, scope: &mut Scope<'c>) {
        let (memory, launches) = (&self.plan.memory, &self.plan.launches);
        let most = self.planner.options.threads as i64;
        let threads =
            launches.iter().map(|launch| launch.threads.constant().unwrap_or(most)).max().unwrap_or(1);
        let bytes = &memory.shared_bytes + &memory.private_bytes * threads;
        let room = if self.planner.options.uses_stack { STACK_BYTES } else { 0 };
        let allocation =
            bytes.constant().is_none_or(|bytes| bytes > room).then(|| allocate(scope, memory, &bytes));
        let is_one_row = launches.len() <= LAUNCHES_IN_A_ROW;
        let temporaries = match allocation {
            Some(memref) => Some(scope.start_of(memref)),
            None => (!is_one_row).then(|| self.entry.stack(bytes.offset(), LINE_BYTES)),
        };
        let workspace = Workspace { temporaries, kept: self.kept(scope) };

        for first in (0..launches.len()).step_by(LAUNCHES_IN_A_ROW) {
            let end = launches.len().min(first + LAUNCHES_IN_A_ROW);
            let mut row =
                Row { site: self, workspace, pointers: IndexSet::default(), params: IndexSet::default() };
            let steps = Steps {
                steps: (first..end).map(|launch| row.step(launch)).collect(),
                stack_bytes: if temporaries.is_none() { bytes.offset() } else { 0 },
                filled: workspace.kept.map(|_| row.address(Base::Kept, &memory.kept_bytes.into())),
                are_last: end == launches.len(),
            };
            let pointers = row.pointers.iter().filter_map(|&base| row.value_of(base)).collect_vec();
            let numbers = row.params.iter().map(|&param| scope.index(&Poly::param(param))).collect();
            self.functions.run(scope, &self.entry, steps, &pointers, numbers);
        }
        if let Some(memref) = allocation {
            scope.builder.op("memref.dealloc", &[memref]).build(&[]);
        }
    }

    /// The memory that lasts from call to call, if the plan has any.
    fn kept(&mut self, scope: &mut Scope<'c>) -> Option<Value<'c>> {
        let bytes = Some(self.plan.memory.kept_bytes).filter(|&bytes| bytes > 0)?;
        let (pointer, global) = self.functions.global(scope, bytes + 8);
        let spent = if self.has_versions { Vec::new() } else { self.read_by_first_call_only() };
        let spent = spent.into_iter().filter_map(ir::defining_op);
        spent.for_each(|op| ir::set_attribute(op, NEEDED_UNTIL, global));
        Some(pointer)
    }

    /// The operands of which all that later calls need is in the kept memory.
    fn read_by_first_call_only(&self) -> Vec<Value<'c>> {
        let (memory, mut is_needed) = (&self.plan.memory, vec![false; self.operands.len()]);
        for (home, &is_used_again) in memory.homes.iter().zip(&memory.is_used_again) {
            if let Some(Home::Operand(position)) = *home {
                is_needed[position] |= is_used_again;
            }
        }
        self.operands.iter().zip(is_needed).filter(|pair| !pair.1).map(|pair| *pair.0).collect()
    }
}

/// What a launch's pointers point into.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Base {
    Operand(usize),
    Temporaries,
    Kept,
    Fault,
}

/// Turns launches into steps, and numbers the pointers and the parameters that those use.
struct Row<'r, 'a, 'c> {
    site: &'r mut Site<'a, 'c>,
    workspace: Workspace<'c>,
    pointers: IndexSet<Base, FxBuildHasher>,
    params: IndexSet<usize, FxBuildHasher>,
}

impl<'c> Row<'_, '_, 'c> {
    fn value_of(&self, base: Base) -> Option<Value<'c>> {
        match base {
            Base::Operand(position) => Some(self.site.operands[position]),
            Base::Temporaries => self.workspace.temporaries,
            Base::Kept => self.workspace.kept,
            Base::Fault => self.site.faults.map(|faults| faults.0),
        }
    }

    fn number(&mut self, poly: &Poly) -> Poly {
        self.params.extend(poly.params());
        poly.renamed(|param| self.params.get_index_of(&param).expect("it was just added"))
    }

    /// A kernel gets a pointer to the stack for memory that the plan does not have, and never uses it.
    fn address(&mut self, base: Base, offset: &Poly) -> Address {
        Address {
            base: self.value_of(base).map(|_| self.pointers.insert_full(base).0),
            offset: self.number(offset),
        }
    }

    fn private(&mut self, offset: &Poly) -> Address {
        self.address(Base::Temporaries, &(&self.site.plan.memory.shared_bytes + offset))
    }

    fn buffer(&mut self, buffer: BufferId) -> Address {
        match self.site.plan.memory.homes[buffer].as_ref().expect("a buffer that is used has a home") {
            Home::Operand(position) => self.address(Base::Operand(*position), &0.into()),
            Home::Shared(offset) => self.address(Base::Temporaries, offset),
            Home::Private(offset) => self.private(offset),
            Home::Fault(number) => self.address(Base::Fault, &Faults::offset(*number).into()),
            Home::Kept(offset) => self.address(Base::Kept, &(*offset).into()),
        }
    }

    fn step(&mut self, index: usize) -> Step {
        let (memory, launch) = (&self.site.plan.memory, &self.site.plan.launches[index]);
        let calls = (0..launch.calls.len()).map(|call| self.call(index, call)).collect_vec();
        let tasks = (!launch.bands.is_empty() || launch.threads != 1.into()).then(|| {
            let slots = calls.iter().map(|call| call.arguments.iter().map(Argument::slot).collect());
            let header =
                [&memory.private_bytes].into_iter().chain(launch.bands.iter().map(|band| &band.count));
            Tasks {
                function: self.site.functions.task(Shape {
                    bands: launch.bands.len(),
                    run: launch.run,
                    calls: slots.collect(),
                    is_timed: self.site.roster.is_some(),
                }),
                header: header.map(|poly| self.number(poly)).collect(),
                count: self.number(&launch.tasks),
                threads: self.number(&launch.threads),
            }
        });
        let guard = launch.guard.map(|guard| (self.buffer(guard.probe), guard.ty, guard.on_nan));
        let timed = self.site.roster.map(|roster| {
            let number = roster.add(self.site.planner, launch);
            let values =
                roster.get(number).params.iter().map(|&param| self.number(&Poly::param(param))).collect();
            Timed { number, values }
        });
        Step { calls, tasks, guard, once: launch.once, timed }
    }

    fn call(&mut self, launch: usize, call: usize) -> KernelCall {
        let Plan { launches, memory, .. } = self.site.plan;
        let (packs, kept) = (&memory.packs[launch], memory.kept_packs[launch][call]);
        let (bands, call) = (&launches[launch].bands, &launches[launch].calls[call]);
        let mut arguments = Vec::new();
        for &buffer in &call.buffers {
            arguments.push(match memory.homes[buffer] {
                Some(Home::Private(_)) => Argument::PrivatePointer(self.buffer(buffer)),
                _ => Argument::Pointer(self.buffer(buffer)),
            });
        }
        arguments.push(Argument::PrivatePointer(self.private(packs)));
        arguments.push(Argument::Pointer(self.address(Base::Kept, &kept.into())));
        arguments
            .push(Argument::Pointer(self.address(Base::Fault, &Faults::offset(call.first_fault).into())));
        for &param in &call.params {
            arguments.push(match bands.iter().position(|band| band.param == param) {
                Some(band) => Argument::Band(band),
                None => Argument::Number(self.number(&Poly::param(param))),
            });
        }
        // The kernel stops at its last block. How many it has may depend on the band.
        arguments.push(Argument::Number(i64::MAX.into()));
        let (kernel, preparation) = self.site.functions.kernel(self.site.planner, call);
        KernelCall { kernel, preparation, arguments }
    }
}

/// Sizes are checked as floats, which do not wrap.
fn allocate<'c>(scope: &mut Scope<'c>, memory: &Memory, bytes: &Poly) -> Value<'c> {
    const F64: ElementType = ElementType::F64;

    for shape in memory.unbounded.iter().unique() {
        let sizes = shape.iter().map(|size| scope.index(size)).collect_vec();
        let sizes = sizes.into_iter().map(|size| scope.apply(Opcode::UIToFP, &[size], F64, true));
        let elements = sizes.reduce(|product, size| scope.apply(Opcode::MulF, &[product, size], F64, true));
        let operands =
            [elements.expect("a dynamic shape has a size"), scope.constant(float_bits(1e14, F64), F64)];
        let fits = scope.apply(predicate::FLOAT_LESS, &operands, ElementType::I1, true);
        scope.require(fits, "the size of an intermediate tensor is too large");
    }
    scope.heap(bytes)
}
