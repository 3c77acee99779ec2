//! Bounds on the size of input, set well above real use. `docs/limits.md` lists them.

/// Bytes in an op library or a TableGen file.
pub const TEXT_FILE_BYTES: u64 = 64 << 20;
/// Bytes in an `.mlir` file, which may hold a model's weights.
pub const MODULE_BYTES: u64 = 2 << 30;
/// Diagnostics that one failure prints.
pub const SHOWN_DIAGNOSTICS: usize = 100;
