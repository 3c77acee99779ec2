//! Runs compiled code.

mod executable;
pub mod host;
mod signature;

pub use executable::{Executable, Function};
pub use signature::{Kind, Layout, Parameter, Signature, ValueType};
