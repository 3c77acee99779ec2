//! What the runtime needs to know about a lowered module.

use super::{
    Data, Import, Signature,
    llvm::{Backend, Ir},
};
use crate::diagnostic::{Diagnostic, Place, Result};
use melior::{Context, ir::Module};

/// A module of the LLVM dialect, ready to become machine code.
pub struct Program<'c> {
    pub module: Module<'c>,
    /// Each function that can be called, with the symbol of its [`Entry`](crate::native::call::Entry).
    pub exports: Vec<(Signature, String)>,
    pub imports: Vec<Import>,
    /// The imports that are the program's own globals.
    pub data: Vec<Data<'c>>,
    /// By the number with which the code fails.
    pub faults: Vec<Fault>,
    /// LLVM's optimization level.
    pub level: u32,
}

impl Program<'_> {
    /// As the `ExecutionEngine` would optimize it.
    pub fn optimized<'b>(&self, context: &Context, backend: &'b Backend) -> Result<Ir<'b>> {
        let mut ir = backend.translate(context, &self.module)?;
        ir.optimize(&format!("default<O{}>", self.level))?;
        Ok(ir)
    }
}

/// Kernels that a program imports, as an object file.
pub struct Object {
    /// The functions that it defines.
    pub symbols: Vec<String>,
    pub bytes: Vec<u8>,
}

/// One way in which a call can fail.
#[derive(Clone, Debug)]
pub struct Fault {
    pub place: Place,
    /// The message, with `{}` for each number that is known only at run time. A last line may give a hint.
    pub template: String,
}

impl Fault {
    /// `message` is the template with its numbers.
    pub fn error(&self, message: &str) -> Diagnostic {
        let error = match message.split_once("\nhint: ") {
            Some((message, hint)) => Diagnostic::error(message).hint(hint),
            None => Diagnostic::error(message),
        };
        error.placed(self.place.clone())
    }

    /// What code without diagnostics of its own reports: a start, and then a template.
    pub fn texts(&self) -> [String; 2] {
        let place = self.place.untraced();
        let start = if *place == Place::Nowhere { "error: ".into() } else { format!("{place}: error: ") };
        let note = self.place.origin_note().map_or(String::new(), |note| format!("\n{note}"));
        [start, format!("{}{note}", self.template)]
    }
}
