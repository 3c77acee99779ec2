//! Bounds on the size of input, set well above real use. `docs/limits.md` lists them.

/// Bytes in an op library or a TableGen file.
pub const TEXT_FILE_BYTES: u64 = 64 << 20;
/// Bytes in an `.mlir` file, which may hold a model's weights.
pub const MODULE_BYTES: u64 = 2 << 30;
/// Diagnostics that one failure prints.
pub const SHOWN_DIAGNOSTICS: usize = 100;
/// Levels of brackets and regions in a module, with its aliases written out.
pub const MODULE_NESTING: usize = 1000;
/// Operators in one affine expression of a module.
pub const MODULE_OPERATORS: usize = 1000;
/// Aliases that one alias of a module expands to.
pub const ALIAS_PARTS: usize = 1_000_000;
/// Dimensions of an operand, and loops of an op.
pub const RANK: usize = 64;
/// Ops that inlining may add to a module. Past this, its calls stay calls.
pub const INLINED_OPS: usize = 2_000;
