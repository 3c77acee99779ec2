//! Turns lowered modules into machine code, and runs it.

pub mod aot;
mod data;
mod engine;
mod executable;
pub mod host;
pub mod llvm;

mod program;
mod signature;

pub use crate::native::call::{OUT_OF_MEMORY, Operand};
pub use data::{Contents, Data};
pub use engine::{Allocator, Import};
pub use executable::{Executable, Function};
pub use program::{Fault, Program};
pub use signature::{Kind, Layout, Parameter, Signature, ValueType};
