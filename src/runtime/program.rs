//! What the runtime needs to know about a lowered module.

use super::{Data, Import, Signature};
use crate::diagnostic::Place;
use melior::ir::Module;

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

/// One way in which a call can fail.
#[derive(Clone, Debug)]
pub struct Fault {
    pub place: Place,
    /// The message, with `{}` for each number that is known only at run time.
    pub template: String,
}
