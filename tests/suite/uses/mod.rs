//! From `.mlir` to `linalg.generic`, and the command's shell. `test/lit/uses/` has the single messages.

mod command;
mod conditions;
mod limits;
mod upstream;
