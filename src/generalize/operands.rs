//! What holds for the operands, results and attributes of every structured op.

use crate::mlir::{
    builder::{self, Op},
    inspect::SEGMENTS,
    ir,
};
use itertools::Itertools;
use melior::ir::{Type, TypeLike, ValueLike};

/// Says what is wrong unless the op is on memrefs and has no results, or on tensors and gives each output back.
pub fn check(op: Op, inputs: usize) -> Result<(), String> {
    let operands = ir::operands(op).iter().map(ValueLike::r#type).collect_vec();
    let results = builder::results(op).iter().map(ValueLike::r#type).collect_vec();
    let tensors = operands.iter().skip(inputs).copied().filter(TypeLike::is_tensor).collect_vec();
    let on_memrefs = operands.iter().any(TypeLike::is_mem_ref);
    let list = |types: &[Type]| if types.is_empty() { "none".into() } else { types.iter().join(", ") };
    if on_memrefs && operands.iter().any(TypeLike::is_tensor) {
        Err("mixes tensors and memrefs".into())
    } else if on_memrefs && !results.is_empty() {
        Err(format!("on memrefs has no results, but declares {}", list(&results)))
    } else if results != tensors {
        Err(format!(
            "expects its results to have its outputs' types, {}, but has {}",
            list(&tensors),
            list(&results)
        ))
    } else {
        Ok(())
    }
}

/// Whether an attribute that an op does not declare belongs on its generic.
pub fn is_extra(name: &str) -> bool {
    ![SEGMENTS, "indexing_maps", "iterator_types", "linalg.memoized_indexing_maps"].contains(&name)
}
