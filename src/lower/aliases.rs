//! Follows a memref through views, loops and calls.

use crate::mlir::{
    builder::{Op, Value, results},
    inspect, ir, symbols,
};
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};

pub fn is_memref(value: &Value) -> bool {
    value.r#type().is_mem_ref() || value.r#type().is_unranked_mem_ref()
}

/// Whether a declared function is one of MLIR's that print an array.
pub fn only_prints(function: &str) -> bool {
    function.starts_with("printMemref")
}

/// The memref that `memref` is a view of, as far as its own ops say.
pub fn origin<'c>(memref: Value<'c>) -> Value<'c> {
    let source = |&view: &Value<'c>| {
        let op = ir::defining_op(view)
            .filter(|&op| ir::name(op).starts_with("memref.") && ir::name(op) != "memref.load")?;
        ir::operands(op).into_iter().find(is_memref)
    };
    std::iter::successors(Some(memref), source).last().unwrap_or(memref)
}

/// Each use, with its operand's index, of every memref of the function that may share memory with `memref`.
pub fn uses<'c>(memref: Value<'c>) -> Vec<(Op<'c>, usize)> {
    let (mut found, mut pending) = (Vec::new(), vec![memref]);
    let mut seen = FxHashSet::from_iter([inspect::value_key(memref)]);
    while let Some(value) = pending.pop() {
        for (op, index) in ir::uses(value) {
            found.push((op, index));
            let receiver = inspect::parent(op).filter(|_| inspect::is_terminator(op)).unwrap_or(op);
            // No branch leads to a function's first block.
            let blocks = ir::blocks(receiver).skip(usize::from(ir::name(receiver) == "func.func"));
            let views = results(receiver).into_iter().chain(blocks.flat_map(ir::arguments));
            pending.extend(views.filter(|view| is_memref(view) && seen.insert(inspect::value_key(*view))));
        }
    }
    found
}

/// Whether the function that has `argument` may write to it. `functions` are those of the module.
pub fn is_written<'c>(argument: Value<'c>, functions: &FxHashMap<String, Op<'c>>) -> bool {
    let (mut pending, mut seen) = (vec![argument], FxHashSet::default());
    while let Some(argument) = pending.pop() {
        for (op, index) in uses(argument) {
            match symbols::callee(op).and_then(|name| functions.get(&name)) {
                Some(&callee) => {
                    let parameter = ir::arguments(ir::body(callee))[index];
                    pending.extend(seen.insert(inspect::value_key(parameter)).then_some(parameter));
                }
                None if !only_reads(op, index) => return true,
                None => {}
            }
        }
    }
    false
}

fn only_reads(op: Op, operand: usize) -> bool {
    match ir::name(op) {
        "memref.load" | "memref.dim" | "memref.rank" | "memref.prefetch" | "memref.dealloc" => true,
        "vector.load" | "vector.maskedload" | "vector.expandload" | "vector.gather" => true,
        "vector.transfer_read" | "affine.load" | "affine.vector_load" | "affine.prefetch" => true,
        "memref.copy" | "linalg.softmax" => operand == 0,
        "linalg.generic" => operand < inspect::segments(op)[0],
        "bufferization.to_tensor" => ir::attribute(op, "writable").is_none(),
        "func.call" => symbols::callee(op).is_some_and(|name| only_prints(&name)),
        "func.call_indirect" => false,
        // What only passes a memref on writes nothing itself.
        _ => inspect::is_terminator(op) || results(op).iter().any(is_memref),
    }
}
