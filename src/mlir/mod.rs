//! MLIR through melior, made safe once.

pub mod builder;
