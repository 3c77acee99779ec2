//! Turns lowered modules into machine code, and runs it.

pub mod aot;
mod build_id;
pub mod cache;
mod data;
mod engine;
mod executable;
pub mod host;
pub mod llvm;
mod loader;
mod perf;
mod program;
mod signature;
pub mod stopwatch;

pub use crate::native::call::{OUT_OF_MEMORY, RawOperand};
pub use build_id::build_id;
pub use data::{Contents, Data};
pub use engine::{Allocator, Import, check_imports, is_defined_by_the_system};
pub use executable::{CompiledFunction, Executable, Unlinked};
pub use program::{Fault, Object, Program};
pub use signature::{Kind, Layout, Parameter, Signature, ValueType};
