//! The few passes of MLIR's that we depend on, each run only if the module needs it.

use super::{
    atomics, descriptor,
    lowering::{self, Lowering},
    scalars, vectors,
};
use crate::{
    codegen,
    diagnostic::{Error, Result},
    mlir::{
        self,
        builder::{Builder, Op, results},
        inspect, ir, symbols, types,
    },
    runtime::Import,
};
use itertools::Itertools;
use melior::{
    ir::{TypeLike, ValueLike, operation::OperationLike},
    utility,
};

/// The vector ops that become LLVM's own when they have one dimension.
const DIRECT_VECTOR_OPS: &[&str] = &[
    "bitcast",
    "broadcast",
    "extract",
    "fma",
    "from_elements",
    "insert",
    "load",
    "reduction",
    "shuffle",
    "store",
    "to_elements",
];

/// Kernels are vectorized already, and level 1 compiles them faster to code that is as fast.
pub fn optimization_level(lowering: &Lowering) -> u32 {
    let is_loop = |op| match ir::name(op) {
        "linalg.generic" => ir::attribute(op, codegen::FALLBACK).is_none(),
        name => matches!(name, "scf.for" | "scf.while" | "scf.parallel" | "cf.cond_br"),
    };
    let functions = lowering.functions().filter(|&function| lowering.is_users(function));
    if functions.flat_map(ir::walk).any(is_loop) { 2 } else { 1 }
}

/// Rewrites vector ops until each access to memory is along one row.
pub fn expand_vectors(lowering: &mut Lowering) -> Result<()> {
    if !lowering.ops_named("vector.scan").is_empty() {
        lower_scans(lowering)?;
    }
    lowering.run_where_needed(&[
        // Makes reductions of one dimension, which are all that LLVM has.
        (&["vector.multi_reduction"], "func.func(lower-vector-multi-reduction)"),
        // Makes the mask an operand of the transfer or the gather that it holds.
        (&["vector.mask"], "func.func(lower-vector-mask)"),
    ])?;
    vectors::state_neutral_values(lowering);
    vectors::undo_type_casts(lowering)?;
    vectors::simplify_accesses(lowering);
    // It prints a vector lane by lane, and splits the transfers that are left: those of one repeated element.
    lowering
        .run_where_needed(&[(&["vector.transfer_", "vector.print"], "convert-vector-to-scf{full-unroll}")])
}

/// Rewrites the remaining generics, and other ops that stand for many, as loops and arithmetic.
pub fn expand(lowering: &mut Lowering) -> Result<()> {
    for op in lowering.ops_named("memref.expand_shape") {
        descriptor::expand_shape(&Builder::before(lowering.context, op), op);
    }
    atomics::expand(lowering);
    lowering.run_where_needed(&[
        // These are the plain loops, which share no code with kernels.
        (&["linalg."], "convert-linalg-to-loops"),
        // These ops have no conversion to LLVM of their own.
        (&["memref.reshape"], "memref-expand"),
        (&["memref.subview", "memref.collapse_shape"], "expand-strided-metadata"),
    ])?;
    // The passes above write their indices as `affine` ops.
    lowering.run_where_needed(&[(&["affine."], "lower-affine")])
}

/// No pass has these patterns; only the transform dialect applies them.
fn lower_scans(lowering: &Lowering) -> Result<()> {
    const SCRIPT: &str = "module attributes {transform.with_named_sequence} {
        transform.named_sequence @scans(%module: !transform.any_op {transform.readonly}) {
          transform.apply_patterns to %module { transform.apply_patterns.vector.lower_scan } : !transform.any_op
          transform.yield
        }
      }";
    mlir::run_transform(lowering.context, &lowering.module, &mlir::parse(lowering.context, SCRIPT)?)
}

/// Converts all that is left, and says what the module imports.
pub fn convert(lowering: &mut Lowering) -> Result<Vec<Import>> {
    scalars::expand_late(lowering)?;
    if lowering.ops().into_iter().any(needs_vector_patterns) {
        // It splits vectors of several dimensions. By default it would count the lanes of a mask in 32 bits.
        lowering.run_passes("convert-vector-to-llvm{force-32bit-vector-indices=false}")?;
    }
    // From here on, each op becomes LLVM's counterpart.
    lowering.run_passes("convert-scf-to-cf,convert-to-llvm,reconcile-unrealized-casts")?;
    // Folding `memref.extract_strided_metadata` makes constants behind the conversion's back.
    lowering.run_where_needed(&[(&["arith.constant"], "convert-to-llvm,reconcile-unrealized-casts")])?;
    refuse_leftovers(&lowering.ops())?;
    allow_negative_strides(lowering);
    // Some lowerings leave invalid ops for what they do not support, and the translation would crash on those.
    for op in lowering.top_level() {
        if cfg!(debug_assertions) || lowering.is_users(op) {
            mlir::verify(lowering.context, op)?;
        }
    }
    utility::register_all_llvm_translations(lowering.context);
    let is_import = |&op: &Op| match ir::name(op) {
        "llvm.func" => !ir::has_body(op) && !symbols::name(op).starts_with("llvm."),
        "llvm.mlir.global" => !ir::has_body(op) && ir::attribute(op, "value").is_none(),
        _ => false,
    };
    let import = |op| Import { name: symbols::name(op), place: mlir::place(OperationLike::location(&op)) };
    Ok(lowering.top_level().filter(is_import).map(import).collect())
}

fn needs_vector_patterns(op: Op) -> bool {
    let Some(name) = ir::name(op).strip_prefix("vector.") else { return false };
    let types = ir::operands(op).into_iter().chain(results(op)).map(|value| value.r#type());
    let mut vectors = types.filter(TypeLike::is_vector).filter_map(types::shape);
    let stretches = name == "broadcast" && ir::operands(op)[0].r#type().is_vector();
    stretches || !DIRECT_VECTOR_OPS.contains(&name) || vectors.any(|shape| shape.len() != 1)
}

fn refuse_leftovers<'c>(ops: &[Op<'c>]) -> Result<()> {
    let is_lowered = |op| ir::name(op).starts_with("llvm.") || inspect::parent(op).is_none();
    let outermost = |&op: &Op<'c>| !is_lowered(op) && inspect::parent(op).is_some_and(is_lowered);
    let mut left: Vec<_> = ops.iter().copied().filter(outermost).collect();
    // Casts surround each op that stayed, and say nothing more.
    let is_cast = |op| ir::name(op) == "builtin.unrealized_conversion_cast";
    if !left.iter().copied().all(is_cast) {
        left.retain(|&op| !is_cast(op));
    }

    Error::check(left.into_iter().map(lowering::refuse).dedup().collect())
}

/// MLIR promises LLVM that the address arithmetic of a memref never wraps as unsigned, which is false for
/// a negative stride.
fn allow_negative_strides(lowering: &Lowering) {
    let functions = lowering.top_level().filter(|&op| lowering.is_users(op));
    for op in functions.flat_map(ir::walk) {
        let kept: &[&str] = match ir::name(op) {
            "llvm.getelementptr" => &["elem_type", "rawConstantIndices"],
            "llvm.mul" | "llvm.add" => &[],
            _ => continue,
        };
        // The promise is a property, which the C API cannot change.
        let mut plain = Builder::before(lowering.context, op).op(ir::name(op), &ir::operands(op));
        for name in kept {
            plain = plain.attribute(name, ir::attribute(op, name).expect("the op needs this attribute"));
        }
        ir::replace(op, &[plain.value(results(op)[0].r#type())]);
    }
}
