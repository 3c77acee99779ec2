//! Text or bytecode as a verified module.

use super::{
    capture,
    ir::{self, Op},
    resources, verify,
};
use crate::diagnostic::{Error, Result};
use itertools::Itertools;
use melior::{
    Context, StringRef,
    ir::{Block, BlockLike, Location, Module},
};
use mlir_sys as sys;

/// The TOSA ops whose verifier reads constants, with the positions of those operands: zero points, and a shift.
const READ_BY_THE_VERIFIER: [(&str, &[usize]); 9] = [
    ("tosa.avg_pool2d", &[1, 2]),
    ("tosa.conv2d", &[3, 4]),
    ("tosa.conv3d", &[3, 4]),
    ("tosa.depthwise_conv2d", &[3, 4]),
    ("tosa.matmul", &[2, 3]),
    ("tosa.mul", &[2]),
    ("tosa.negate", &[1, 2]),
    ("tosa.rescale", &[3, 4]),
    ("tosa.transpose_conv2d", &[3, 4]),
];

/// `mlir::ParserConfig`.
#[repr(C)]
struct ParserConfig {
    context: sys::MlirContext,
    verifies: bool,
    /// More than the room for its maps and lists of callbacks, which are empty when they are all zeros.
    callbacks: [usize; 64],
}

unsafe extern "C" {
    /// `mlir::parseSourceString`, which also reads bytecode. The C API's parser cannot be kept from verifying.
    #[link_name = "_ZN4mlir17parseSourceStringEN4llvm9StringRefEPNS_5BlockERKNS_12ParserConfigES1_PNS_12LocationAttrE"]
    fn parse_source(
        source: sys::MlirStringRef,
        ops: sys::MlirBlock,
        config: &ParserConfig,
        file_name: sys::MlirStringRef,
        file_location: &mut sys::MlirLocation,
    ) -> bool;
}

/// Parses and verifies text or bytecode. Locations in text name the file `-`.
pub fn parse<'c>(context: &'c Context, bytes: impl AsRef<[u8]>) -> Result<Module<'c>> {
    // Bytecode aligns its blobs by address, and expects the page alignment of a mapped file.
    const PAGE: usize = 4096;
    let bytes = bytes.as_ref();
    let mut buffer = vec![0_u8; bytes.len() + PAGE + 1];
    let start = buffer.as_ptr().align_offset(PAGE);
    buffer[start..][..bytes.len()].copy_from_slice(bytes);
    parse_in_place(context, &buffer[start..][..bytes.len() + 1])
}

/// As [`parse`], without a copy, for bytes that are followed by a NUL.
pub fn parse_in_place<'c>(context: &'c Context, with_nul: &[u8]) -> Result<Module<'c>> {
    let module = parse_unverified(context, with_nul)?;
    verify_input(context, ir::root(&module)).map(|()| module)
}

/// Verifies ops that come from outside. TOSA's verifier traps on a constant that is a resource, so each that it
/// reads becomes a literal first.
pub fn verify_input(context: &Context, root: Op) -> Result<()> {
    let constants = ir::walk(root).into_iter().flat_map(read_by_the_verifier);
    Error::check(constants.filter_map(|op| resources::spell_out_constant(op).err()).dedup().collect())?;
    verify(context, root)
}

/// The ops that give those operands. `op` may have too few.
fn read_by_the_verifier(op: Op) -> Vec<Op> {
    let row = READ_BY_THE_VERIFIER.iter().find(|(name, _)| *name == ir::name(op));
    let positions = row.into_iter().flat_map(|(_, positions)| *positions);
    positions.filter_map(|&position| ir::defining_op(*ir::operands(op).get(position)?)).collect()
}

fn parse_unverified<'c>(context: &'c Context, with_nul: &[u8]) -> Result<Module<'c>> {
    let bytes = with_nul.strip_suffix(b"\0").expect("the last byte is a NUL");
    let source = sys::MlirStringRef { data: with_nul.as_ptr().cast(), length: bytes.len() };
    let config = ParserConfig { context: context.to_raw(), verifies: false, callbacks: [0; _] };
    let (top, mut file) = (Block::new(&[]), Location::unknown(context).to_raw());
    capture(context, || {
        // SAFETY: the bytes outlive the call and end in the NUL that the lexer reads. The configuration is only read.
        unsafe { parse_source(source, top.to_raw(), &config, StringRef::new("").to_raw(), &mut file) }
            .then_some(())
    })?;
    // SAFETY: the block and the location are live, and each op leaves the block before it gets another owner.
    unsafe {
        let ops = ir::ops(ir::Block::from_raw(top.to_raw())).collect_vec();
        ops.iter().for_each(|op| sys::mlirOperationRemoveFromParent(op.to_raw()));
        if let [only] = ops[..]
            && ir::name(only) == "builtin.module"
        {
            return Ok(Module::from_raw(sys::mlirModuleFromOperation(only.to_raw())));
        }
        let module = Module::new(Location::from_raw(file));
        ops.iter().for_each(|op| sys::mlirBlockAppendOwnedOperation(module.body().to_raw(), op.to_raw()));
        Ok(module)
    }
}
