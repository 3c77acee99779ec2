//! Contexts, and the parser, the verifier and the passes with their faults as values.

use super::{builder::Op, capture};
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

/// Parses and verifies text or bytecode just as it is. Locations in text name the file `-`.
pub fn parse<'c>(context: &'c Context, bytes: impl Into<Vec<u8>>) -> Result<Module<'c>> {
    let mut bytes = bytes.into();
    let length = bytes.len();
    bytes.push(0);
    let source = mlir_sys::MlirStringRef { data: bytes.as_ptr().cast(), length };
    // SAFETY: the bytes outlive the call and end in the NUL that the lexer reads.
    capture(context, || unsafe {
        Module::from_option_raw(mlir_sys::mlirModuleCreateParse(context.to_raw(), source))
    })
}

/// Runs MLIR's verifier on `op` and all that it holds.
pub fn verify(context: &Context, op: Op) -> Result<()> {
    capture(context, || OperationLike::verify(&op).then_some(()))
}

/// Runs passes in `mlir-opt`'s syntax, such as `canonicalize,func.func(cse)`, and verifies after each.
pub fn run_passes(context: &Context, module: &mut Module, pipeline: &str) -> Result<()> {
    utility::register_all_passes();
    let manager = PassManager::new(context);
    utility::parse_pass_pipeline(manager.as_operation_pass_manager(), &format!("builtin.module({pipeline})"))
        .map_err(|error| Diagnostic::error(error.to_string()))?;
    capture(context, || manager.run(module).ok())
}
