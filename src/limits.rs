//! Bounds on the size of input, set well above real use. `docs/limits.md` lists them.

/// Bytes in an op library or a TableGen file.
pub const TEXT_FILE_BYTES: u64 = 64 << 20;
/// Bytes in an `.mlir` file, which may hold a model's weights.
pub const MODULE_BYTES: u64 = 2 << 30;
/// The header of a `.safetensors` file, as the format itself limits it.
pub const SAFETENSORS_HEADER_BYTES: u64 = 100_000_000;
/// Diagnostics that one failure prints.
pub const SHOWN_DIAGNOSTICS: usize = 100;
/// Levels of brackets and regions in a module, with its aliases written out.
pub const MODULE_NESTING: usize = 1000;
/// Operators in one affine expression of a module.
pub const MODULE_OPERATORS: usize = 1000;
/// Characters in a number of a module, or in a run of sizes such as `2x3x4`.
pub const NUMBER_LENGTH: usize = 1000;
/// Aliases that one alias of a module expands to.
pub const ALIAS_PARTS: usize = 1_000_000;
/// Attributes on a structured op of a module.
pub const OP_ATTRIBUTES: usize = 500;
/// Dimensions of an operand, and loops of an op.
pub const RANK: usize = 64;
/// Ops that inlining may add to a module. Past this, its calls stay calls.
pub const INLINED_OPS: usize = 2_000;
/// Levels of brackets or indentation in an op library.
pub const OP_NESTING: usize = 200;
/// Operators, calls and subscripts in one Python expression that apply to each other's results.
pub const OPERATOR_CHAIN: usize = 4_000;
/// Expressions under evaluation at once in OpDSL, through helper functions and variables.
pub const EVALUATION_DEPTH: usize = 4_000;
/// Evaluation steps for one OpDSL op.
pub const EVALUATION_STEPS: usize = 250_000;
/// Evaluation steps that each byte of an OpDSL file adds to the five ops' worth that any file has.
pub const EVALUATION_STEPS_PER_BYTE: usize = 4;
/// Operands of an op, and also its attributes.
pub const PARAMETERS: usize = 256;
/// Bytes in a name in an op library.
pub const NAME_BYTES: usize = 256;
/// Symbols of an op.
pub const SYMBOLS: usize = 512;
/// Terms and operators in one index expression.
pub const INDEX_NODES: usize = 256;
/// Different subscripts in an op.
pub const ACCESSES: usize = 1_024;
/// Different scalar operations in an op.
pub const BODY_NODES: usize = 16_384;
/// Reductions that an op uses as values.
pub const REDUCTIONS: usize = 256;
/// Levels of mappings and sequences in YAML. Each level of an expression takes three.
pub const YAML_DEPTH: usize = 250;
/// Parser events that the aliases of a YAML file may add, beyond one for each byte of the file.
pub const YAML_ALIAS_EVENTS: usize = 100_000;
/// Bytes that `dump` writes.
pub const DUMP_BYTES: u64 = 256 << 20;
