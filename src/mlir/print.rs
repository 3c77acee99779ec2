//! Ops as text.

use super::{builder::Op, ir};
use melior::ir::operation::{OperationLike, OperationPrintingFlags};

#[derive(Clone, Copy, Debug, Default)]
pub struct PrintOptions {
    pub generic: bool,
    pub local_scope: bool,
    pub debug_info: bool,
}

/// Prints an op that has been verified.
pub fn print(op: Op, options: PrintOptions) -> String {
    let mut flags = OperationPrintingFlags::new().enable_debug_info(options.debug_info, false);
    if options.generic {
        flags = flags.print_generic_operation_form();
    }
    if options.local_scope {
        flags = flags.use_local_scope();
    }
    // SAFETY: the op and the flags are live, and the callback is done before they are dropped.
    ir::printed(|callback, data| unsafe {
        mlir_sys::mlirOpPrintingFlagsAssumeVerified(flags.to_raw());
        mlir_sys::mlirOperationPrintWithFlags(OperationLike::to_raw(&op), flags.to_raw(), callback, data);
    })
}
