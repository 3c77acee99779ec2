//! How older versions of MLIR spelled things, and how MLIR 22 does.

use crate::mlir;
use itertools::Itertools;
use melior::Context;
use regex_lite::Regex;
use std::sync::LazyLock;

/// The dialects among which the ops of `std`, which needed no prefix, were divided.
const HEIRS_OF_STD: [&str; 6] = ["func", "arith", "math", "memref", "tensor", "cf"];

/// The ops that have another name now. Those of `std` are without their prefix.
const RENAMED: &[(&str, &str)] = &[
    ("arith.maxf", "arith.maximumf"),
    ("arith.minf", "arith.minimumf"),
    ("bufferization.to_memref", "bufferization.to_buffer"),
    ("builtin.func", "func.func"),
    ("ceilf", "math.ceil"),
    ("divi_signed", "arith.divsi"),
    ("divi_unsigned", "arith.divui"),
    ("extract_element", "tensor.extract"),
    ("floorf", "math.floor"),
    ("fpext", "arith.extf"),
    ("fptrunc", "arith.truncf"),
    ("linalg.indexed_generic", "linalg.generic"),
    ("linalg.init_tensor", "tensor.empty"),
    ("linalg.pad_tensor", "tensor.pad"),
    ("linalg.tensor_collapse_shape", "tensor.collapse_shape"),
    ("linalg.tensor_expand_shape", "tensor.expand_shape"),
    ("llvm.mlir.null", "llvm.mlir.zero"),
    ("loop.for", "scf.for"),
    ("loop.if", "scf.if"),
    ("loop.parallel", "scf.parallel"),
    ("math.abs", "math.absf"),
    ("memref.buffer_cast", "bufferization.to_buffer"),
    ("memref.clone", "bufferization.clone"),
    ("memref.tensor_load", "bufferization.to_tensor"),
    ("memref.tensor_store", "bufferization.materialize_in_destination"),
    ("memref_cast", "memref.cast"),
    ("remi_signed", "arith.remsi"),
    ("remi_unsigned", "arith.remui"),
    ("scf.foreach_thread", "scf.forall"),
    ("sexti", "arith.extsi"),
    ("subtensor", "tensor.extract_slice"),
    ("subtensor_insert", "tensor.insert_slice"),
    ("tensor.pack", "linalg.pack"),
    ("tensor.unpack", "linalg.unpack"),
    ("tensor_cast", "tensor.cast"),
    ("tensor_load", "bufferization.to_tensor"),
    ("tensor_to_memref", "bufferization.to_buffer"),
    ("to_memref", "bufferization.to_buffer"),
    ("tosa.div", "tosa.intdiv"),
    ("tosa.int_div", "tosa.intdiv"),
    ("vector.extractelement", "vector.extract"),
    ("vector.insertelement", "vector.insert"),
    ("vector.splat", "vector.broadcast"),
    ("zexti", "arith.extui"),
];

/// Patterns for a message and for the line that it points at, and what to write today.
const REWRITTEN: &[(&str, &str, &str)] = &[
    (
        r"linalg\.fill' op (binds the type|expected fill value type)",
        "",
        "'linalg.fill' no longer casts its value: cast it first with an 'arith' op, or write 'rlinalg.fill_tensor', which does",
    ),
    (
        r"custom op 'linalg\.\w+' expected 'ins'",
        r"linalg\.\w+ *\(",
        "the operands now stand in two groups, as in 'linalg.fill ins(%value : f32) outs(%array : memref<4xf32>)'",
    ),
    (
        r"custom op 'bufferization\.to_tensor' expected 'to'",
        "",
        "it now states both types, as in ': memref<4xf32> to tensor<4xf32>'",
    ),
    (
        r"custom op 'bufferization\.to_buffer' (expected 'to'|invalid kind of type)",
        "",
        "it now states both types, as in ': tensor<4xf32> to memref<4xf32>'",
    ),
    (
        r"expand_shape' expected 'output_shape'",
        "",
        "it now states the result's sizes, as in '[[0, 1]] output_shape [2, %columns]'",
    ),
    (
        r"custom op 'vector\.extract' expected 'from'",
        "",
        "it now states both types, as in ': f32 from vector<4xf32>'",
    ),
    (
        r"CombiningKind to be one of",
        r"<(max|min)f>",
        "'maxf' and 'minf' are now 'maximumf' and 'minimumf', or 'maxnumf' and 'minnumf' to skip NaNs",
    ),
    ("expected '<'", r#"vector\.reduction +""#, "the kind is now written as in 'vector.reduction <add>'"),
    (
        "operandSegmentSizes",
        "operand_segment_sizes",
        "'operand_segment_sizes' is now written as in 'operandSegmentSizes = array<i32: 2, 1>'",
    ),
    (
        "expected attribute value",
        r"memref<.*, *offset *:.*strides *:",
        "a layout is now written as in 'memref<4xf32, strided<[1], offset: ?>>'",
    ),
    ("LLVMPointerType", r"!llvm\.ptr<\D", "a pointer no longer has an element type: write '!llvm.ptr'"),
    (r"'tosa\.const(_shape)?' op requires attribute 'values'", "", "the attribute 'value' is now 'values'"),
    (
        r"'tosa\.\w+' op expected \d+ operands",
        "",
        "since TOSA 1.0, shapes, shifts, multipliers and zero points are operands, from 'tosa.const_shape' and 'tosa.const'",
    ),
    ("", r"= *constant +[^@ ]", "a constant other than a function is now 'arith.constant'"),
];

/// The hint for an op that MLIR does not know, if it once did.
pub fn op(context: &Context, name: &str) -> Option<String> {
    let bare = name.strip_prefix("std.").unwrap_or(name);
    let present = match RENAMED.iter().find(|(older, _)| *older == bare) {
        Some(&(_, present)) => vec![present.to_owned()],
        None if bare.contains('.') => Vec::new(),
        None => {
            mlir::load_dialects(context, &HEIRS_OF_STD);
            let heirs = HEIRS_OF_STD.map(|dialect| format!("{dialect}.{bare}"));
            heirs.into_iter().filter(|heir| context.is_registered_operation(heir)).collect()
        }
    };
    (!present.is_empty())
        .then(|| format!("'{name}' is an older spelling; MLIR 22 has '{}'", present.iter().join("' and '")))
}

/// The hint for a message about `line`, if that is written as it once was.
pub fn syntax(message: &str, line: &str) -> Option<String> {
    static PATTERNS: LazyLock<Vec<[Regex; 2]>> = LazyLock::new(|| {
        let compile = |pattern| Regex::new(pattern).expect("the pattern is valid");
        REWRITTEN.iter().map(|&(message, line, _)| [message, line].map(compile)).collect()
    });
    let row = PATTERNS.iter().position(|[said, written]| said.is_match(message) && written.is_match(line))?;
    Some(REWRITTEN[row].2.into())
}
