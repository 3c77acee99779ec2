//! How compiled code ends a call: it notes the numbers of a message, and then names its fault.

use super::{
    int::{Flag, Int},
    lowering::{FAIL, Lowering, NOTE},
};
use crate::{
    mlir::{
        self,
        builder::{Builder, Op},
        inspect, ir, symbols,
    },
    runtime::Fault,
};

/// A place where a call ends.
pub struct Failure<'c> {
    /// The number of its fault.
    pub fault: usize,
    /// The calls of [`NOTE`] that lead up to it.
    pub notes: Vec<Op<'c>>,
}

impl<'c> Failure<'c> {
    /// `None` unless `op` is a call of [`FAIL`].
    pub fn of(op: Op<'c>) -> Option<Self> {
        symbols::callee(op).filter(|name| name == FAIL)?;
        let before = ir::ops(inspect::block_of(op)).take_while(|&it| it != op);
        let calls: Vec<_> = before.filter(|&it| symbols::callee(it).is_some()).collect();
        let other = calls.iter().rposition(|&call| symbols::callee(call).is_some_and(|name| name != NOTE));
        let notes = calls[other.map_or(0, |other| other + 1)..].to_vec();
        Some(Self { fault: inspect::integer_constant(ir::operand(op, 0))? as usize, notes })
    }
}

impl<'c> Lowering<'c> {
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
