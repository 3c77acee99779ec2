//! The code that stands where the ops stood: it allocates, launches each kernel, and reports faults.

use super::{
    Functions, Scope,
    task::{Shape, Slot},
};
use crate::{
    mlir::{builder::Value, inspect::DYNAMIC},
    nest::{BufferId, Poly, predicate},
    plan::{Call, Home, Launch, Plan, Planner, target::LINE_BYTES},
    scalar::ElementType,
};
use itertools::Itertools;
use melior::ir::{attribute::DenseI32ArrayAttribute, r#type::MemRefType};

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
    frame: Value<'c>,
    fault: Value<'c>,
}

impl<'c> Site<'_, 'c> {
    /// The scope holds the graph's parameters. Returns the number of the last fault plus one, or zero.
    pub fn emit(&mut self, scope: &mut Scope<'c>) -> Poly {
        let (memory, launches) = (&self.plan.memory, &self.plan.launches);
        let threads = launches
            .iter()
            .map(|launch| launch.threads.constant().unwrap_or(self.planner.options.threads as i64));
        let bytes = &memory.shared_bytes + &memory.private_bytes * threads.max().unwrap_or(1);
        let allocation =
            bytes.constant().is_none_or(|bytes| bytes > STACK_BYTES).then(|| allocate(scope, &bytes));
        let words = |launch: &Launch| {
            let calls = launch.calls.iter().map(|call| call.buffers.len() + call.params.len() + 3);
            (1 + launch.bands.len() + calls.sum::<usize>()) as i64
        };
        let workspace = Workspace {
            start: allocation.map_or_else(
                || self.entry.stack(bytes.offset(), LINE_BYTES),
                |memref| scope.start_of(memref),
            ),
            frame: self.entry.stack(8 * launches.iter().map(words).max().unwrap_or(0), 8),
            fault: self.entry.stack(8, 8),
        };
        scope.store(scope.constant(0, ElementType::I64), workspace.fault);

        for (launch, packs) in launches.iter().zip(&memory.packs) {
            let Some(guard) = launch.guard else {
                self.launch(scope, &workspace, launch, packs);
                continue;
            };
            let probe = self.pointer(scope, &workspace, guard.probe).1;
            let probe = scope.load(probe, scope.ty(guard.ty));
            let is_nan = scope.apply(predicate::UNORDERED, &[probe, probe], ElementType::I1, true);
            scope.branch(is_nan, &mut |scope, side| {
                if side == guard.on_nan {
                    self.launch(scope, &workspace, launch, packs);
                }
                Vec::new()
            });
        }
        if let Some(memref) = allocation {
            scope.builder.op("memref.dealloc", &[memref]).build(&[]);
        }
        scope.name(scope.load(workspace.fault, scope.ty(ElementType::I64)))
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
        }
    }

    fn private(&self, scope: &mut Scope<'c>, workspace: &Workspace<'c>, offset: &Poly) -> (Slot, Value<'c>) {
        (Slot::PrivatePointer, scope.offset(workspace.start, &(&self.plan.memory.shared_bytes + offset)))
    }

    /// All of a kernel's arguments but the first task.
    fn arguments(
        &self,
        scope: &mut Scope<'c>,
        workspace: &Workspace<'c>,
        launch: &Launch,
        call: &Call,
        packs: &Poly,
    ) -> Vec<(Slot, Value<'c>)> {
        let mut arguments =
            call.buffers.iter().map(|&buffer| self.pointer(scope, workspace, buffer)).collect_vec();
        arguments.extend([self.private(scope, workspace, packs), (Slot::Pointer, workspace.fault)]);
        for &param in &call.params {
            arguments.push(match launch.bands.iter().position(|band| band.0 == param) {
                Some(band) => (Slot::Band(band), scope.index(&0.into())),
                None => (Slot::Number, scope.index(&Poly::param(param))),
            });
        }
        arguments.push((Slot::Number, scope.index(&call.tasks)));
        arguments
    }

    fn launch(&mut self, scope: &mut Scope<'c>, workspace: &Workspace<'c>, launch: &Launch, packs: &Poly) {
        let mut shape = Shape { bands: launch.bands.len(), calls: Vec::new() };
        let header =
            [&self.plan.memory.private_bytes].into_iter().chain(launch.bands.iter().map(|band| &band.1));
        let mut words = header.map(|poly| scope.index(poly)).collect_vec();
        for call in &launch.calls {
            let name = self.functions.kernel(self.planner, call.kernel);
            let (slots, mut values): (Vec<_>, Vec<_>) =
                self.arguments(scope, workspace, launch, call, packs).into_iter().unzip();
            if launch.bands.is_empty() && launch.threads == 1.into() {
                values.push(scope.index(&0.into()));
                return scope.call(&name, &values);
            }
            shape.calls.push((name, slots));
            words.extend(values);
        }
        for (place, word) in (0..).zip(words) {
            let pointer = scope.offset(workspace.frame, &(8 * place).into());
            scope.store(word, pointer);
        }
        self.functions.run(scope, shape, workspace.frame, &launch.tasks, &launch.threads);
    }
}

fn allocate<'c>(scope: &mut Scope<'c>, bytes: &Poly) -> Value<'c> {
    let size = scope.size(bytes);
    scope
        .builder
        .op("memref.alloc", &[size])
        .attribute("operandSegmentSizes", DenseI32ArrayAttribute::new(scope.builder.context, &[1, 0]))
        .attribute("alignment", scope.integer_attribute(LINE_BYTES, ElementType::I64))
        .value(MemRefType::new(scope.ty(ElementType::I8), &[DYNAMIC], None, None).into())
}
