//! Makes recursion that runs out of stack an error.

use crate::{
    lower::{int::Flag, lowering::Lowering},
    mlir::{builder::Builder, ir, symbols},
    scalar::ElementType,
};
use melior::ir::operation::OperationLike;
use rustc_hash::FxHashSet;

/// The runtime's function that says whether there is room for one more call.
pub const HAS_STACK: &str = "rlinalg_has_stack";

/// Each cycle of calls has a function that is called and calls in turn. Those check the stack as they start.
pub fn insert(lowering: &mut Lowering<'_>) {
    let referenced = lowering.referenced();
    let called: FxHashSet<_> =
        lowering.functions().map(symbols::name).filter(|name| referenced.contains(name)).collect();
    let may_recur = |op| {
        ir::name(op) == "func.call_indirect" || symbols::callee(op).is_some_and(|name| called.contains(&name))
    };
    for function in lowering.functions().filter(|&function| called.contains(&symbols::name(function))) {
        let Some(call) = ir::walk(function).into_iter().find(|&op| may_recur(op)) else { continue };
        let mut b = Builder::at_start(lowering.context, ir::body(function));
        b.location = call.location();
        let has_stack = lowering.call(&b, HAS_STACK, &[], &[b.element_type(ElementType::I1)])[0];
        lowering.require(
            &b,
            Flag::Dynamic(has_stack),
            "the calls nest too deeply for this thread's stack",
            &[],
        );
    }
}
