//! Contexts, and the verifier and the passes with their faults as values.

use super::{
    capture,
    ir::{self, Op},
};
use crate::diagnostic::{Diagnostic, Result};
use melior::{
    Context,
    dialect::DialectRegistry,
    ir::{Module, operation::OperationLike},
    pass::PassManager,
    utility,
};

/// A context that knows every dialect and has loaded none. It starts no threads.
///
/// The parser and the passes load what they need. Call [`load_dialects`] before building ops.
pub fn context() -> Context {
    let registry = DialectRegistry::new();
    utility::register_all_dialects(&registry);
    Context::new_with_registry(&registry, false)
}

/// `linalg` brings `affine`, `arith`, `math`, `memref` and `tensor` with it.
pub fn load_dialects(context: &Context, names: &[&str]) {
    for name in names {
        context.get_or_load_dialect(name);
    }
}

/// Whether MLIR has a dialect of this name.
pub fn has_dialect(context: &Context, name: &str) -> bool {
    // SAFETY: the context is live, and the name outlives the call.
    let dialect = unsafe {
        mlir_sys::mlirContextGetOrLoadDialect(context.to_raw(), melior::StringRef::new(name).to_raw())
    };
    !dialect.ptr.is_null()
}

/// Runs `action` on this thread, with a stack that holds MLIR's recursion over any input within our limits.
pub fn on_deep_stack<T>(action: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(16 << 20, 64 << 20, action)
}

/// Runs MLIR's verifier on `op` and all that it holds.
pub fn verify(context: &Context, op: Op) -> Result<()> {
    capture(context, || OperationLike::verify(&op).then_some(()))
}

/// Runs passes in `mlir-opt`'s syntax, such as `canonicalize,func.func(cse)`. It does not verify, which is slow.
pub fn run_passes(context: &Context, module: &mut Module, pipeline: &str) -> Result<()> {
    if pipeline.is_empty() {
        return Ok(());
    }
    utility::register_all_passes();
    let manager = PassManager::new(context);
    manager.enable_verifier(false);
    utility::parse_pass_pipeline(manager.as_operation_pass_manager(), &format!("builtin.module({pipeline})"))
        .map_err(|error| Diagnostic::error(error.to_string()))?;
    capture(context, || manager.run(module).ok())
}

/// Applies the one named sequence of `script`, a module of the transform dialect.
pub fn run_transform(context: &Context, module: &Module, script: &Module) -> Result<()> {
    let sequence = ir::top_level(script).next().expect("the script has a sequence");
    let [payload, sequence, script] =
        [ir::root(module).to_raw(), sequence.to_raw(), ir::root(script).to_raw()];
    // SAFETY: the three ops are live, and the options are destroyed after their one use.
    capture(context, || unsafe {
        let options = mlir_sys::mlirTransformOptionsCreate();
        let outcome = mlir_sys::mlirTransformApplyNamedSequence(payload, sequence, script, options);
        mlir_sys::mlirTransformOptionsDestroy(options);
        (outcome.value != 0).then_some(())
    })
}
