//! The entry point for programs that hold MLIR themselves.

use super::{Diagnostic, ErrorKind, Library, Result};
use melior::{Context, ir::Module};

/// Checks each named op in the caller's own module, and replaces it by `linalg.generic`.
///
/// MLIR cannot register our ops, so the module holds them in the generic form, and its context allows
/// unregistered dialects. This needs the feature `melior-api`.
///
/// ```
/// use melior::{Context, dialect::DialectRegistry, ir::Module, utility::register_all_dialects};
///
/// let registry = DialectRegistry::new();
/// register_all_dialects(&registry);
/// let context = Context::new_with_registry(&registry, false);
/// context.set_allow_unregistered_dialects(true);
/// let mut module = Module::parse(&context, r#"
///   func.func @sum(%a: memref<8xf32>, %b: memref<8xf32>, %o: memref<f32>) {
///     "rlinalg.dot"(%a, %b, %o) : (memref<8xf32>, memref<8xf32>, memref<f32>) -> ()
///     return
///   }"#).unwrap();
///
/// rlinalg::generalize(&context, &mut module, &rlinalg::Library::standard())?;
/// assert!(module.as_operation().to_string().contains("linalg.generic"));
/// # Ok::<(), rlinalg::Error>(())
/// ```
pub fn generalize<'c>(context: &'c Context, module: &mut Module<'c>, library: &Library) -> Result<()> {
    if module.context() != *context {
        return Err(ErrorKind::Argument.with(Diagnostic::error("the module belongs to another context")));
    }
    let options = crate::generalize::ReadOptions { allow_unregistered_dialects: true, ..Default::default() };
    crate::generalize::in_place(context, module, &library.0, options)
        .map_err(|error| ErrorKind::Compile.with(error))
}
