//! Takes the initial values out of a module's globals, as the bytes that compiled code expects to find.
//!
//! LLVM would make an object of each row or even each element, and is not shown them.

use super::lowering::Lowering;
use crate::{
    codegen::NEEDED_UNTIL,
    diagnostic::{Diagnostic, Error, Result},
    mlir::{
        self,
        builder::{Op, results},
        elements::{Elements, Encoding},
        inspect, ir,
        resources::{check_length, spell_out},
        symbols,
    },
    runtime::{Contents, Data},
    target::LINE_BYTES,
};

use melior::ir::{TypeLike, ValueLike, attribute::FlatSymbolRefAttribute, operation::OperationLike};
use rustc_hash::FxHashMap;

/// Each global becomes a declaration, under a name that no library has.
pub fn extract<'c>(lowering: &Lowering<'c>) -> Result<Vec<Data<'c>>> {
    let (mut data, mut faults, mut numbers) = (Vec::new(), Vec::new(), FxHashMap::default());
    for global in lowering.top_level().filter(|&op| ir::name(op) == "memref.global") {
        let name = symbols::name(global);
        match take_value(lowering, global, data.len()) {
            Ok(Some(taken)) => {
                numbers.insert(name, data.len());
                data.push(taken);
            }
            Ok(None) => {}
            Err(fault) => faults.push(fault),
        }
    }
    for op in lowering.ops() {
        match ir::name(op) {
            "memref.get_global" => redirect(lowering, op, &mut data, &numbers),
            // A vector is a value that LLVM has to see.
            "arith.constant" if results(op)[0].r#type().is_vector() => {
                faults.extend(spell_out(op, "value").err())
            }
            _ => {}
        }
    }
    Error::check(faults).map(|()| data)
}

/// `None` for a global that has no elements to start with.
fn take_value<'c>(
    lowering: &Lowering<'c>,
    global: Op<'c>,
    number: usize,
) -> Result<Option<Data<'c>>, Diagnostic> {
    let Some(value) = ir::attribute(global, "initial_value") else { return Ok(None) };
    let Some(elements) = Elements::of(value) else { return Ok(None) };
    check_length(global, value, &elements)?;
    let (contents, symbol) = (contents(global, elements)?, format!("rlinalg.data.{number}"));
    ir::set_attribute(global, "sym_name", lowering.string(&symbol));
    ir::set_attribute(global, "sym_visibility", lowering.string("public"));
    ir::remove_attribute(global, "initial_value");
    let is_constant = ir::attribute(global, "constant").is_some();
    Ok(Some(Data {
        symbol,
        place: mlir::place(global.location()),
        contents,
        alignment: inspect::integer(global, "alignment").unwrap_or(1).max(LINE_BYTES) as usize,
        is_constant,
        needed_until: is_constant.then(Vec::new),
    }))
}

/// Gives a `memref.get_global` the new name, and notes how long it needs the data. `numbers` has the place in
/// `data` of each old name.
fn redirect<'c>(lowering: &Lowering<'c>, op: Op<'c>, data: &mut [Data], numbers: &FxHashMap<String, usize>) {
    let number = |op, attribute| numbers.get(&symbols::reference(op, attribute)?).copied();
    let Some(own) = number(op, "name") else { return };
    let Data { symbol, needed_until, .. } = &mut data[own];
    ir::set_attribute(op, "name", FlatSymbolRefAttribute::new(lowering.context, symbol));
    let filled = |pointers: Vec<_>| {
        pointers.into_iter().map(|it| number(it, NEEDED_UNTIL)).collect::<Option<Vec<_>>>()
    };
    *needed_until = needed_until
        .take()
        .zip(only_pointers(op).and_then(filled))
        .map(|(so_far, more)| [so_far, more].concat());
}

/// For other tools the values stay in the module. MLIR translates a resource only if it holds plain numbers.
pub fn make_translatable(lowering: &Lowering) -> Result<()> {
    let prepare = |op| match ir::name(op) {
        "arith.constant" => spell_out(op, "value"),
        "memref.global" => {
            let Some(value) = ir::attribute(op, "initial_value") else { return Ok(()) };
            let Some(elements) = Elements::of(value) else { return Ok(()) };
            let Encoding { bits, numbers } = elements.encoding;
            match numbers == 1 && [8, 16, 32, 64].contains(&bits) {
                true => check_length(op, value, &elements),
                false => spell_out(op, "initial_value"),
            }
        }
        _ => Ok(()),
    };
    Error::check(lowering.ops().into_iter().filter_map(|op| prepare(op).err()).collect())
}

/// The ops that turn the memref of `op` into plain pointers, if nothing else is done with it.
fn only_pointers(op: Op) -> Option<Vec<Op>> {
    let steps = ["memref.extract_aligned_pointer_as_index", "arith.index_cast", "llvm.inttoptr"];
    steps.into_iter().try_fold(vec![op], |ops, step| {
        let users = ops.into_iter().flat_map(|op| ir::uses(results(op)[0]));
        users.map(|(user, _)| (ir::name(user) == step).then_some(user)).collect()
    })
}

fn contents<'c>(global: Op, elements: Elements<'c>) -> Result<Contents<'c>, Diagnostic> {
    let bytes = elements.encoding.as_in_memory(elements.bytes);
    if !elements.is_splat {
        return Ok(Contents::Bytes(bytes));
    }
    let too_large =
        || Diagnostic::error("this array is too large for memory").placed(mlir::place(global.location()));
    let length = elements.count.checked_mul(bytes.len()).filter(|&length| length < 1 << 47);
    let length = length.ok_or_else(too_large)?;
    if bytes.iter().all(|&byte| byte == 0) {
        return Ok(Contents::Zeros(length));
    }
    let mut all = Vec::new();
    all.try_reserve_exact(length).map_err(|_| too_large())?;
    all.extend(bytes.iter().cycle().take(length));
    Ok(Contents::Bytes(all.into()))
}
