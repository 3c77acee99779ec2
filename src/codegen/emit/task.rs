//! The function that a thread runs: it unpacks a frame of words and calls kernels.

use super::{Scope, parameters::Parameters, stopwatch};
use crate::{mlir::builder::Value, nest::Poly, scalar::ElementType};
use itertools::Itertools;
use melior::ir::ValueLike;

/// Where one argument of a kernel comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Slot {
    Pointer,
    /// The frame holds the first thread's pointer.
    PrivatePointer,
    Number,
    /// The number of the band along this banded loop. Its word in the frame is unused.
    Band(usize),
}

/// Everything that a task function depends on. Its frame holds the bytes of private memory for each
/// thread, the number of bands along each banded loop, and then each call's kernel and slots.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Shape {
    pub bands: usize,
    /// So many of the innermost bands in a row are one task.
    pub run: i64,
    /// For each kernel, the slots of all arguments but the first task.
    pub calls: Vec<Vec<Slot>>,
    pub is_timed: bool,
}

/// A kernel takes the end of its tasks and then their beginning, as its last arguments.
pub fn emit<'c>(scope: &mut Scope<'c>, shape: &Shape, frame: Value<'c>, [begin, end, worker]: [Poly; 3]) {
    let mut words = 0..;
    let mut next = |scope: &mut Scope<'c>, ty| {
        let place = scope.offset(frame, &(8 * words.next().expect("it is endless")).into());
        scope.load(place, ty)
    };
    let (number, pointer) = (scope.ty(ElementType::I64), scope.pointer_type());
    let header = (0..=shape.bands).map(|_| next(scope, number)).collect_vec();
    let header = header.into_iter().map(|word| scope.name(word)).collect_vec();
    let mut argument = |scope: &mut Scope<'c>, slot: &Slot| match slot {
        Slot::Pointer => next(scope, pointer),
        Slot::PrivatePointer => {
            let first = next(scope, pointer);
            scope.offset(first, &(&worker * &header[0]))
        }
        Slot::Number | Slot::Band(_) => next(scope, number),
    };
    let mut calls = Vec::new();
    for slots in &shape.calls {
        let kernel = argument(scope, &Slot::Pointer);
        calls.push((kernel, slots, slots.iter().map(|slot| argument(scope, slot)).collect_vec()));
    }

    if shape.bands == 0 {
        let (kernel, _, arguments) = &mut calls[0];
        arguments.pop();
        arguments.extend([scope.index(&end), scope.index(&begin)]);
        return call(scope, *kernel, arguments);
    }
    let run_band = |scope: &mut Scope<'c>, bands: &[Poly]| {
        for (part, (kernel, slots, loaded)) in calls.iter().enumerate() {
            let arguments = slots.iter().zip(loaded).map(|(slot, &value)| match slot {
                Slot::Band(index) => scope.index(&bands[*index]),
                _ => value,
            });
            let mut arguments = arguments.collect_vec();
            arguments.push(scope.index(&0.into()));
            call(scope, *kernel, &arguments);
            if shape.is_timed {
                stopwatch::split(scope, part);
            }
        }
    };
    let (innermost, outer) = header[1..].split_last().expect("it has bands");
    scope.repeat(&begin, &end, Vec::new(), &mut |scope, task, none| {
        let mut bands = scope.digits(&task, &[outer, &[innermost.ceil_div(shape.run)]].concat());
        let first = &bands[outer.len()] * shape.run;
        let turns = if shape.run == 1 { 1.into() } else { (innermost - &first).least(&shape.run.into()) };
        scope.repeat(&0.into(), &turns, none, &mut |scope, turn, none| {
            bands[outer.len()] = &first + turn;
            run_band(scope, &bands);
            none
        })
    });
}

/// The kernel comes as a pointer, so that one task function serves all kernels with the same slots.
fn call<'c>(scope: &Scope<'c>, kernel: Value<'c>, arguments: &[Value<'c>]) {
    let pointers = arguments.iter().filter(|value| value.r#type() == scope.pointer_type()).count();
    let ty = Parameters { pointers, numbers: arguments.len() - pointers }.function_type(&scope.builder);
    let function = scope.builder.op("builtin.unrealized_conversion_cast", &[kernel]).value(ty);
    scope.builder.op("func.call_indirect", &[&[function], arguments].concat()).build(&[]);
}
