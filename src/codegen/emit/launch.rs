//! The code that stands where the ops stood: it allocates, and launches each kernel.

use super::{
    Functions, Scope,
    functions::address_of,
    task::{Shape, Slot},
    unit::Parameters,
};
use crate::{
    mlir::{builder::Value, ir},
    nest::{BufferId, Nest, Opcode, Poly, float_bits, predicate},
    plan::{Home, Launch, Memory, Plan, Planner, target::LINE_BYTES},
    scalar::ElementType,
};
use itertools::Itertools;

/// Marks a pointer that is not read through once the global which it names has been filled.
pub const NEEDED_UNTIL: &str = "rlinalg.needed_until";

/// Less than this comes from the stack, which any thread has room for.
const STACK_BYTES: i64 = 8 << 10;

/// One plan at its place in a function.
pub struct Site<'a, 'c> {
    pub planner: &'a Planner,
    pub plan: &'a Plan,
    pub functions: &'a mut Functions<'c>,
    /// At the start of the function, where stack memory is claimed once however often a loop comes by.
    pub entry: Scope<'c>,
    pub operands: Vec<Value<'c>>,
}

/// The memory that a plan's launches share.
struct Workspace<'c> {
    start: Value<'c>,
    /// Followed by a word that tells whether it is filled.
    kept: Value<'c>,
    is_first_call: Option<Value<'c>>,
    frame: Value<'c>,
    fault: Value<'c>,
}

impl<'c> Site<'_, 'c> {
    /// The scope holds the graph's parameters. Returns the number of the last fault plus one, or zero.
    pub fn emit(&mut self, scope: &mut Scope<'c>) -> Poly {
        let (memory, launches) = (&self.plan.memory, &self.plan.launches);
        let most = self.planner.options.threads as i64;
        let threads =
            launches.iter().map(|launch| launch.threads.constant().unwrap_or(most)).max().unwrap_or(1);
        let bytes = &memory.shared_bytes + &memory.private_bytes * threads;
        let room = if self.planner.options.uses_stack { STACK_BYTES } else { 0 };
        let allocation =
            bytes.constant().is_none_or(|bytes| bytes > room).then(|| allocate(scope, memory, &bytes));
        let start = allocation
            .map_or_else(|| self.entry.stack(bytes.offset(), LINE_BYTES), |memref| scope.start_of(memref));
        let kept = (memory.kept_bytes > 0).then(|| self.functions.global(scope, memory.kept_bytes + 8));
        let kept = kept.map(|(pointer, global)| {
            let spent = self.read_by_first_call_only().into_iter().filter_map(ir::defining_op);
            spent.for_each(|op| ir::set_attribute(op, NEEDED_UNTIL, global));
            pointer
        });
        // Calls that race to be the first write the same values.
        let filled = kept.map(|kept| scope.offset(kept, &memory.kept_bytes.into()));
        let workspace = Workspace {
            start,
            kept: kept.unwrap_or(start),
            is_first_call: filled.map(|filled| is_clear(scope, filled)),
            frame: self.entry.stack(8 * launches.iter().map(frame_words).max().unwrap_or(0), 8),
            fault: self.entry.stack(8, 8),
        };
        scope.store(scope.constant(0, ElementType::I64), workspace.fault);

        for (index, launch) in launches.iter().enumerate() {
            self.fill_kept_packs(scope, &workspace, index);
            let first_call = workspace.is_first_call.filter(|_| launch.once);
            scope.when(first_call, &mut |scope| {
                let guard = launch.guard.map(|guard| {
                    let probe = self.pointer(scope, &workspace, guard.probe).1;
                    let probe = scope.load(probe, scope.ty(guard.ty));
                    let test = if guard.on_nan { predicate::UNORDERED } else { predicate::FLOAT_EQUAL };
                    scope.apply(test, &[probe, probe], ElementType::I1, true)
                });
                scope.when(guard, &mut |scope| self.launch(scope, &workspace, index));
            });
        }
        if let Some(filled) = filled {
            scope.when(workspace.is_first_call, &mut |scope| scope.publish(filled, 1));
        }
        if let Some(memref) = allocation {
            scope.builder.op("memref.dealloc", &[memref]).build(&[]);
        }
        scope.name(scope.load(workspace.fault, scope.ty(ElementType::I64)))
    }

    /// The operands of which all that later calls need is in the kept memory.
    fn read_by_first_call_only(&self) -> Vec<Value<'c>> {
        let mut is_needed = vec![false; self.operands.len()];
        for launch in self.plan.launches.iter().filter(|launch| !launch.once) {
            let used = launch.calls.iter().flat_map(|call| {
                let kernel = self.planner.kernel(call.kernel);
                let refilled = kernel.packs.iter().filter(|pack| pack.level.is_some());
                let nests = refilled.map(|pack| &pack.copy.nest).chain([&kernel.main.nest]);
                // The kernel's other buffers are its packs.
                nests
                    .flat_map(Nest::accesses)
                    .filter_map(|(_, access)| call.buffers.get(access.buffer).copied())
            });
            for buffer in used.chain(launch.guard.map(|guard| guard.probe)) {
                if let Some(Home::Operand(position)) = self.plan.memory.homes[buffer] {
                    is_needed[position] = true;
                }
            }
        }
        self.operands.iter().zip(is_needed).filter(|pair| !pair.1).map(|pair| *pair.0).collect()
    }

    fn pointer(
        &self,
        scope: &mut Scope<'c>,
        workspace: &Workspace<'c>,
        buffer: BufferId,
    ) -> (Slot, Value<'c>) {
        match self.plan.memory.homes[buffer].as_ref().expect("a buffer that is used has a home") {
            Home::Operand(position) => (Slot::Pointer, self.operands[*position]),
            Home::Shared(offset) => (Slot::Pointer, scope.offset(workspace.start, offset)),
            Home::Private(offset) => self.private(scope, workspace, offset),
            Home::Kept(offset) => (Slot::Pointer, scope.offset(workspace.kept, &(*offset).into())),
        }
    }

    fn private(&self, scope: &mut Scope<'c>, workspace: &Workspace<'c>, offset: &Poly) -> (Slot, Value<'c>) {
        (Slot::PrivatePointer, scope.offset(workspace.start, &(&self.plan.memory.shared_bytes + offset)))
    }

    /// All the arguments of one call of a launch, but the first task.
    fn arguments(
        &self,
        scope: &mut Scope<'c>,
        workspace: &Workspace<'c>,
        launch: usize,
        call: usize,
    ) -> Vec<(Slot, Value<'c>)> {
        let (packs, kept) = (&self.plan.memory.packs[launch], self.plan.memory.kept_packs[launch][call]);
        let (launch, call) = (&self.plan.launches[launch], &self.plan.launches[launch].calls[call]);
        let mut arguments =
            call.buffers.iter().map(|&buffer| self.pointer(scope, workspace, buffer)).collect_vec();
        arguments.push(self.private(scope, workspace, packs));
        arguments.extend(
            [scope.offset(workspace.kept, &kept.into()), workspace.fault]
                .map(|pointer| (Slot::Pointer, pointer)),
        );
        for &param in &call.params {
            arguments.push(match launch.bands.iter().position(|band| band.0 == param) {
                Some(band) => (Slot::Band(band), scope.index(&0.into())),
                None => (Slot::Number, scope.index(&Poly::param(param))),
            });
        }
        // The kernel stops at its last block. How many it has may depend on the band.
        arguments.push((Slot::Number, scope.index(&i64::MAX.into())));
        arguments
    }

    /// This happens whatever the launch's guard says, because a later call may pass a guard that the first did not.
    fn fill_kept_packs(&mut self, scope: &mut Scope<'c>, workspace: &Workspace<'c>, index: usize) {
        for (place, call) in self.plan.launches[index].calls.iter().enumerate() {
            let Some(preparation) = self.functions.kernel(self.planner, call).1 else { continue };
            scope.when(workspace.is_first_call, &mut |scope| {
                let arguments = self.arguments(scope, workspace, index, place).into_iter().map(|pair| pair.1);
                let arguments = arguments.chain([scope.index(&0.into())]).collect_vec();
                scope.call(&preparation, &arguments);
            });
        }
    }

    fn launch(&mut self, scope: &mut Scope<'c>, workspace: &Workspace<'c>, index: usize) {
        let launch = &self.plan.launches[index];
        let mut shape = Shape { bands: launch.bands.len(), calls: Vec::new() };
        let header =
            [&self.plan.memory.private_bytes].into_iter().chain(launch.bands.iter().map(|band| &band.1));
        let mut words = header.map(|poly| scope.index(poly)).collect_vec();
        for (place, call) in launch.calls.iter().enumerate() {
            let name = self.functions.kernel(self.planner, call).0;
            let (slots, values): (Vec<_>, Vec<_>) =
                self.arguments(scope, workspace, index, place).into_iter().unzip();
            if launch.bands.is_empty() && launch.threads == 1.into() {
                let from_the_start = [values, vec![scope.index(&0.into())]].concat();
                return scope.call(&name, &from_the_start);
            }
            shape.calls.push(slots);
            words.push(address_of(scope, &name, Parameters::of_kernel(self.planner.kernel(call.kernel))));
            words.extend(values);
        }
        for (place, word) in (0..).zip(words) {
            let pointer = scope.offset(workspace.frame, &(8 * place).into());
            scope.store(word, pointer);
        }
        self.functions.run(scope, shape, workspace.frame, &launch.tasks, &launch.threads);
    }
}

fn frame_words(launch: &Launch) -> i64 {
    let calls = launch.calls.iter().map(|call| call.buffers.len() + call.params.len() + 5);
    (1 + launch.bands.len() + calls.sum::<usize>()) as i64
}

fn is_clear<'c>(scope: &mut Scope<'c>, flag: Value<'c>) -> Value<'c> {
    let flag = scope.name(scope.observe(flag));
    scope.holds(&flag.is_at_most(0))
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
