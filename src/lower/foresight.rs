//! Finds a run-time check that every call fails, without running the program.

use super::{failure::Failure, lowering::Lowering};
use crate::{
    diagnostic::{Diagnostic, Result},
    mlir::{
        builder::{Builder, Op},
        edit, inspect,
        ir::{self, Block},
        symbols,
    },
    runtime::Signature,
};
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::FxHashMap;

/// `integers` are the known arguments of the only export. The program is good for no other calls afterwards.
pub fn certain_failure(
    lowering: &mut Lowering,
    exports: &[Signature],
    integers: &[Option<i64>],
) -> Result<Option<Diagnostic>> {
    let mut functions = symbols::functions_by_name(&lowering.module);
    if let [export] = exports
        && !lowering.referenced().contains(&export.name)
    {
        let entry = ir::body(functions[&export.name]);
        let b = Builder::at_start(lowering.context, entry);
        for (argument, &integer) in ir::arguments(entry).into_iter().zip(integers) {
            if let Some(integer) = integer.filter(|_| !argument.r#type().is_shaped()) {
                ir::replace_all_uses(argument, b.int(integer, argument.r#type()));
            }
        }
    }
    // It only turns values into constants.
    lowering.run_passes("sccp")?;
    let found = exports
        .iter()
        .find_map(|export| first_failure(ir::body(functions.remove(&export.name)?), &mut functions));
    Ok(found.map(|Failure { fault, notes }| {
        let fault = &lowering.faults[fault];
        let number = |note| inspect::integer_constant(ir::operand(note, 0));
        let fill = |message: String, note| {
            message.replacen("{}", &number(note).map_or("?".into(), |it| it.to_string()), 1)
        };
        fault.error(&notes.into_iter().fold(fault.template.clone(), fill))
    }))
}

/// The first failure among what is sure to run once `block` does. Each of `unvisited` is entered only once.
fn first_failure<'c>(block: Block<'c>, unvisited: &mut FxHashMap<String, Op<'c>>) -> Option<Failure<'c>> {
    ir::ops(block).find_map(|op| {
        let constant = |index| inspect::integer_constant(ir::operand(op, index));
        let entered = match ir::name(op) {
            "func.call" => unvisited.remove(&symbols::callee(op)?).map(ir::body),
            "scf.if" => edit::regions(op).nth((constant(0)? == 0).into())?.first().copied(),
            "scf.for" => (constant(0)? < constant(1)? && constant(0)? >= 0).then(|| ir::body(op)),
            "scf.while" | "scf.execute_region" | "memref.alloca_scope" => Some(ir::body(op)),
            _ => None,
        };
        Failure::of(op).or_else(|| first_failure(entered?, unvisited))
    })
}
