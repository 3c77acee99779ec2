//! Turns tensors into memrefs, and frees each memref once it is no longer needed.
//!
//! Whatever is not freed here is freed when the call ends.

use super::{
    aliases, checks, decompose,
    module::{self, Lowering},
};
use crate::{
    diagnostic::{Error, Result},
    mlir::{
        self,
        builder::{Builder, Op, results},
        inspect, ir, types,
    },
};
use melior::ir::{Attribute, Module, ValueLike, operation::OperationLike};
use rustc_hash::FxHashMap;
use std::iter::successors;

const ONE_SHOT: &str = "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops \
    function-boundary-type-conversion=identity-layout-map unknown-type-conversion=identity-layout-map}";
const OWNERSHIP: &str = "ownership-based-buffer-deallocation,buffer-deallocation-simplification";

pub fn run(lowering: &mut Lowering<'_>) -> Result<()> {
    let into_destinations = ["tensor.insert_slice", "tensor.parallel_insert", "bufferization.materialize"];
    let outcome = lowering.run(&[(&into_destinations, "eliminate-empty-tensors"), (&[""], ONE_SHOT)]);
    outcome.map_err(|error| name_the_op(lowering, error))?;
    checks::views::insert(lowering);
    free_buffers(lowering);
    lowering.run(&[
        (&["bufferization."], "bufferization-lower-deallocations,convert-bufferization-to-memref"),
        (&["linalg.map", "linalg.fill", "linalg.copy"], "linalg-generalize-named-ops"),
    ])?;
    strided_copies_to_generics(lowering);
    Ok(())
}

/// MLIR says where an op stayed on tensors, but not which.
fn name_the_op(lowering: &Lowering<'_>, mut error: Error) -> Error {
    for diagnostic in error.diagnostics.iter_mut().filter(|it| it.message == "op was not bufferized") {
        let is_meant = |&op: &Op| {
            mlir::place(op.location()) == diagnostic.place && !ir::name(op).starts_with("bufferization.to_")
        };
        if let Some(op) = lowering.ops().into_iter().find(is_meant) {
            *diagnostic = module::refuse(op);
        }
    }
    error
}

/// MLIR copies a memref that has gaps through a library call, an element at a time.
fn strided_copies_to_generics(lowering: &Lowering<'_>) {
    for op in lowering.ops().into_iter().filter(|&op| ir::name(op) == "memref.copy") {
        let [from, to] = [0, 1].map(|index| ir::operands(op)[index]);
        let ranks = [from, to].map(|side| types::shape(side.r#type()).map(|shape| shape.len()));
        let is_dense = [from, to].iter().all(|side| inspect::has_identity_layout(side.r#type()));
        if types::shape(to.r#type()).is_some_and(|shape| shape.contains(&Some(0))) {
            ir::erase(op);
            // MLIR's verifier refuses a view into an array without elements, such as padding one makes.
            inspect::defined_by(to, "memref.subview")
                .filter(|_| ir::is_unused(to))
                .into_iter()
                .for_each(ir::erase);
        } else if let ([Some(rank), Some(_)], false) = (ranks, is_dense) {
            let (b, all) = (Builder::before(lowering.context, op), decompose::identity(rank));
            decompose::compute(&b, rank, &[(from, &all)], (to, &all), |_, x| x[0]);
            ir::erase(op);
        }
    }
}

enum Lifetime<'c> {
    /// It ends after this op, which is in the allocation's block.
    Until(Op<'c>),
    /// It is a result of the call.
    Returned,
    /// It escapes, and the program frees it.
    Manual,
    /// Its address is taken, so that its uses cannot be followed.
    Unknown,
    /// It leaves a loop, a branch or a callee.
    Escapes,
}

/// The program's own `dealloc` is dropped where the last use is known, so it cannot come too early.
fn free_buffers(lowering: &mut Lowering<'_>) {
    let (ops, referenced) = (lowering.ops(), lowering.referenced());
    let order: FxHashMap<_, _> =
        ops.iter().enumerate().map(|(index, &op)| (inspect::op_key(op), index)).collect();
    let is_final_return = |op| {
        ir::name(op) == "func.return"
            && inspect::parent(op).is_some_and(|f| !referenced.contains(&module::symbol(f)))
    };
    let allocations = ops.iter().copied().filter(|&op| ir::name(op) == "memref.alloc");
    let lifetimes: Vec<_> = allocations.map(|op| (op, lifetime(op, &order, is_final_return))).collect();
    if lifetimes.iter().any(|(_, lifetime)| matches!(lifetime, Lifetime::Escapes)) {
        for (op, _) in lifetimes.iter().filter(|(_, lifetime)| matches!(lifetime, Lifetime::Unknown)) {
            ir::set_attribute(*op, "bufferization.manual_deallocation", Attribute::unit(lowering.context));
        }
        if let Some(module) = track_ownership(lowering) {
            lowering.module = module;
            return;
        }
    }
    let mut dropped = FxHashMap::default();
    for (allocation, lifetime) in lifetimes {
        if matches!(lifetime, Lifetime::Until(_) | Lifetime::Returned) {
            let users = aliases::uses(results(allocation)[0]).into_iter().map(|(op, _)| op);
            dropped.extend(
                users.filter(|&op| ir::name(op) == "memref.dealloc").map(|op| (inspect::op_key(op), op)),
            );
        }
        if let Lifetime::Until(last) = lifetime {
            Builder::after(lowering.context, last).op("memref.dealloc", &results(allocation)).build(&[]);
        }
    }
    dropped.into_values().for_each(ir::erase);
}

fn lifetime<'c>(
    allocation: Op<'c>,
    order: &FxHashMap<usize, usize>,
    is_final_return: impl Fn(Op<'c>) -> bool,
) -> Lifetime<'c> {
    let uses = aliases::uses(results(allocation)[0]);
    let takes_address = |&(op, index): &(Op, usize)| match ir::name(op) {
        "memref.extract_aligned_pointer_as_index" | "builtin.unrealized_conversion_cast" => true,
        name => name == "memref.store" && index == 0,
    };
    if uses.iter().any(takes_address) {
        return Lifetime::Unknown;
    }
    if uses.iter().any(|&(op, _)| is_final_return(op)) {
        return Lifetime::Returned;
    }
    let is_freed = uses.iter().any(|&(op, _)| ir::name(op) == "memref.dealloc");
    let mut last = allocation;
    for (op, _) in uses {
        let mut ancestors = successors(Some(op), |&op| inspect::parent(op));
        match ancestors.find(|&op| {
            ir::name(op) == "builtin.module" || module::block_of(op) == module::block_of(allocation)
        }) {
            Some(user) if ir::name(user) != "builtin.module" && !aliases::is_terminator(user) => {
                last = std::cmp::max_by_key(last, user, |&op| order[&inspect::op_key(op)]);
            }
            _ if is_freed => return Lifetime::Manual,
            _ => return Lifetime::Escapes,
        }
    }
    Lifetime::Until(last)
}

/// A copy of the module in which MLIR tracks at run time who owns each memref. It refuses some programs,
/// such as those with unstructured loops.
fn track_ownership<'c>(lowering: &Lowering<'c>) -> Option<Module<'c>> {
    let mut copy = Module::from_operation((*lowering.root()).clone())?;
    ir::walk(ir::root(&copy)).into_iter().filter(|&op| ir::name(op) == "memref.dealloc").for_each(ir::erase);
    module::run_passes(lowering.context, &mut copy, OWNERSHIP).is_ok().then_some(copy)
}
