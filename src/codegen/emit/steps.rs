//! Some launches in a row, as plain data that knows nothing of its plan. So they can stand in the program, or be
//! a unit of their own, which equal layers share and which the cache keeps.

use super::{Scope, parameters::Parameters, stopwatch::Timed, task::Slot};
use crate::{
    mlir::builder::{Builder, Value},
    nest::{Poly, predicate},
    scalar::ElementType,
    target::LINE_BYTES,
};
use itertools::Itertools;
use melior::ir::attribute::FlatSymbolRefAttribute;

/// The runtime's `(task, frame, count, threads)`, which calls `task(frame, begin, end, worker)`.
const PARALLEL_FOR: &str = "rlinalg_parallel_for";

/// The pointers and the parameters that they use are numbered from zero.
#[derive(Hash)]
pub struct Steps {
    pub steps: Vec<Step>,
    /// The size of the memory that lasts only as long as they run, and lies on the stack.
    pub stack_bytes: i64,
    /// The word that tells whether a call has filled the kept memory, if there is any.
    pub filled: Option<Address>,
    /// Whether these steps are the last to fill it.
    pub are_last: bool,
}

#[derive(Hash)]
pub struct Step {
    pub calls: Vec<KernelCall>,
    /// Without it there is one call, which the caller makes itself.
    pub tasks: Option<Tasks>,
    /// It runs only if the float there is NaN, or only if it is not.
    pub guard: Option<(Address, ElementType, bool)>,
    /// Only the first call runs it.
    pub once: bool,
    pub timed: Option<Timed>,
}

#[derive(Hash)]
pub struct KernelCall {
    pub kernel: Callee,
    /// What fills its packs of constants. It takes the same arguments.
    pub preparation: Option<Callee>,
    /// All but the first task.
    pub arguments: Vec<Argument>,
}

#[derive(Hash)]
pub struct Tasks {
    pub function: Callee,
    /// The words of its frame that come before the calls.
    pub header: Vec<Poly>,
    pub count: Poly,
    pub threads: Poly,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Callee {
    pub name: String,
    pub parameters: Parameters,
}

#[derive(Hash)]
pub enum Argument {
    Pointer(Address),
    /// Into the first thread's own memory.
    PrivatePointer(Address),
    Number(Poly),
    /// The number of the band along this banded loop.
    Band(usize),
}

#[derive(Hash)]
pub struct Address {
    /// The number of a pointer, or else the memory on the stack.
    pub base: Option<usize>,
    pub offset: Poly,
}

impl Argument {
    pub fn slot(&self) -> Slot {
        match self {
            Self::Pointer(_) => Slot::Pointer,
            Self::PrivatePointer(_) => Slot::PrivatePointer,
            Self::Number(_) => Slot::Number,
            Self::Band(band) => Slot::Band(*band),
        }
    }
}

impl Step {
    /// Its arguments, which is about what it takes in code.
    pub fn words(&self) -> usize {
        let calls = self.calls.iter().map(|call| 1 + call.arguments.len());
        self.tasks.as_ref().map_or(0, |tasks| tasks.header.len()) + calls.sum::<usize>()
    }
}

impl Steps {
    /// What a module has to declare for them.
    pub fn callees(&self) -> Vec<Callee> {
        let mut callees = Vec::new();
        for Step { calls, tasks, timed, .. } in &self.steps {
            callees.extend(timed.iter().flat_map(|_| Timed::callees()));
            callees
                .extend(calls.iter().flat_map(|call| call.preparation.iter().chain([&call.kernel])).cloned());
            callees.extend(tasks.iter().map(|tasks| tasks.function.clone()));
            if tasks.as_ref().is_some_and(|tasks| tasks.threads != 1.into()) {
                callees.push(Callee {
                    name: PARALLEL_FOR.into(),
                    parameters: Parameters { pointers: 2, numbers: 2 },
                });
            }
        }
        callees
    }

    /// `scope` has their parameters, and `entry` is at the start of the function.
    pub fn emit<'c>(&self, scope: &mut Scope<'c>, entry: &Builder<'c>, pointers: &[Value<'c>]) {
        let frames =
            self.steps.iter().filter(|step| step.tasks.is_some()).map(|step| 8 * step.words() as i64);
        let alignment = if self.stack_bytes > 0 { LINE_BYTES } else { 8 };
        let memory = entry.stack(self.stack_bytes + frames.max().unwrap_or(0), alignment);
        let frame = scope.offset(memory, &self.stack_bytes.into());
        let emitter = Emitter { pointers, memory, frame };
        // Calls that race to be the first write the same values.
        let filled = self.filled.as_ref().map(|word| emitter.pointer(scope, word));
        let is_first_call = filled.map(|filled| is_clear(scope, filled));
        for step in &self.steps {
            // Whatever the guard says now, it may let a later call through.
            for call in &step.calls {
                let Some(preparation) = &call.preparation else { continue };
                scope.when(is_first_call, &mut |scope| emitter.call(scope, preparation, &call.arguments));
            }
            scope.when(is_first_call.filter(|_| step.once), &mut |scope| {
                let guard = step.guard.as_ref().map(|(probe, ty, on_nan)| {
                    let probe = emitter.pointer(scope, probe);
                    let probe = scope.load(probe, scope.ty(*ty));
                    let test = if *on_nan { predicate::UNORDERED } else { predicate::FLOAT_EQUAL };
                    scope.apply(test, &[probe, probe], ElementType::I1, true)
                });
                scope.when(guard, &mut |scope| match &step.timed {
                    Some(timed) => timed.around(scope, |scope| emitter.launch(scope, step)),
                    None => emitter.launch(scope, step),
                });
            });
        }
        if let Some(filled) = filled.filter(|_| self.are_last) {
            scope.when(is_first_call, &mut |scope| scope.publish(filled, 1));
        }
    }
}

struct Emitter<'a, 'c> {
    pointers: &'a [Value<'c>],
    memory: Value<'c>,
    frame: Value<'c>,
}

impl<'c> Emitter<'_, 'c> {
    fn pointer(&self, scope: &mut Scope<'c>, address: &Address) -> Value<'c> {
        scope.offset(address.base.map_or(self.memory, |base| self.pointers[base]), &address.offset)
    }

    fn values(&self, scope: &mut Scope<'c>, arguments: &[Argument]) -> Vec<Value<'c>> {
        let value = |argument: &Argument| match argument {
            Argument::Pointer(address) | Argument::PrivatePointer(address) => self.pointer(scope, address),
            Argument::Number(number) => scope.index(number),
            Argument::Band(_) => scope.integer(0),
        };
        arguments.iter().map(value).collect()
    }

    /// From the first task on.
    fn call(&self, scope: &mut Scope<'c>, function: &Callee, arguments: &[Argument]) {
        let values = [self.values(scope, arguments), vec![scope.integer(0)]].concat();
        scope.call(&function.name, &values);
    }

    fn launch(&self, scope: &mut Scope<'c>, step: &Step) {
        let Some(Tasks { function, header, count, threads }) = &step.tasks else {
            return self.call(scope, &step.calls[0].kernel, &step.calls[0].arguments);
        };
        let mut words = header.iter().map(|poly| scope.index(poly)).collect_vec();
        for call in &step.calls {
            words.push(address_of(scope, &call.kernel));
            words.extend(self.values(scope, &call.arguments));
        }
        for (place, word) in (0..).zip(words) {
            let pointer = scope.offset(self.frame, &(8 * place).into());
            scope.store(word, pointer);
        }
        let [zero, count, workers] = [&0.into(), count, threads].map(|poly| scope.index(poly));
        match *threads == 1.into() {
            true => scope.call(&function.name, &[self.frame, zero, count, zero]),
            false => scope.call(PARALLEL_FOR, &[address_of(scope, function), self.frame, count, workers]),
        }
    }
}

fn is_clear<'c>(scope: &mut Scope<'c>, flag: Value<'c>) -> Value<'c> {
    let flag = scope.name(scope.observe(flag));
    scope.holds(&flag.is_at_most(0))
}

/// A plain pointer to a function.
fn address_of<'c>(scope: &Scope<'c>, function: &Callee) -> Value<'c> {
    let builder = &scope.builder;
    let symbol = FlatSymbolRefAttribute::new(builder.context, &function.name);
    let constant = builder.op("func.constant", &[]).attribute("value", symbol);
    let typed = constant.value(function.parameters.function_type(builder));
    builder.op("builtin.unrealized_conversion_cast", &[typed]).value(builder.pointer_type())
}
