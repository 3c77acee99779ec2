//! Ops as text or bytecode.

use super::{builder::Op, ir};
use melior::ir::operation::{OperationLike, OperationPrintingFlags};
use std::{
    ffi::c_void,
    io::{self, Write},
};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PrintOptions {
    /// Bytecode holds all of an op, whatever the other options say.
    pub bytecode: bool,
    pub generic: bool,
    pub local_scope: bool,
    pub debug_info: bool,
    /// The values of a constant with more elements are left out.
    pub most_elements: Option<u32>,
    /// So is the data of a resource with more characters.
    pub longest_resource: Option<u32>,
}

impl PrintOptions {
    /// Writes an op that has been verified, piece by piece, so that it is never all in memory. Text ends with a line end.
    pub fn write(self, op: Op, out: &mut dyn Write) -> io::Result<()> {
        struct Sink<'a> {
            out: &'a mut dyn Write,
            outcome: io::Result<()>,
            last: Option<u8>,
        }
        unsafe extern "C" fn append(piece: mlir_sys::MlirStringRef, sink: *mut c_void) {
            // SAFETY: the piece is live during the call, and the sink is the one from below.
            let (piece, sink) = unsafe { (ir::slice(piece), &mut *sink.cast::<Sink>()) };
            sink.last = piece.last().copied().or(sink.last);
            if sink.outcome.is_ok() {
                sink.outcome = sink.out.write_all(piece);
            }
        }
        let mut sink = Sink { out, outcome: Ok(()), last: None };
        print_with(op, self, Some(append), (&raw mut sink).cast());
        sink.outcome?;
        if self.bytecode || sink.last == Some(b'\n') { Ok(()) } else { sink.out.write_all(b"\n") }
    }
}

fn print_with(op: Op, options: PrintOptions, callback: mlir_sys::MlirStringCallback, data: *mut c_void) {
    if options.bytecode {
        // SAFETY: the op is live.
        return unsafe { mlir_sys::mlirOperationWriteBytecode(OperationLike::to_raw(&op), callback, data) };
    }
    let mut flags = OperationPrintingFlags::new().enable_debug_info(options.debug_info, false);
    if options.generic {
        flags = flags.print_generic_operation_form();
    }
    if options.local_scope {
        flags = flags.use_local_scope();
    }
    // SAFETY: the op and the flags are live, and the callback is done before they are dropped.
    unsafe {
        if let Some(count) = options.most_elements {
            mlir_sys::mlirOpPrintingFlagsElideLargeElementsAttrs(flags.to_raw(), count as isize);
        }
        if let Some(length) = options.longest_resource {
            mlir_sys::mlirOpPrintingFlagsElideLargeResourceString(flags.to_raw(), length as isize);
        }
        mlir_sys::mlirOpPrintingFlagsAssumeVerified(flags.to_raw());
        mlir_sys::mlirOperationPrintWithFlags(OperationLike::to_raw(&op), flags.to_raw(), callback, data);
    }
}
