//! Takes the initial values out of a module's globals, as the bytes that compiled code expects to find.
//!
//! LLVM would make an object of each row or even each element, and is not shown them.

use super::module::{self, Lowering};
use crate::{
    codegen::NEEDED_UNTIL,
    diagnostic::{Diagnostic, Error, Result},
    mlir::{
        self, attributes,
        builder::{Op, results},
        elements::{self, Elements, Encoding},
        ir,
    },
    runtime::{Contents, Data},
    target::LINE_BYTES,
};
use itertools::Itertools;
use melior::ir::{
    Attribute, AttributeLike, TypeLike, ValueLike, attribute::FlatSymbolRefAttribute,
    operation::OperationLike,
};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// Each global becomes a declaration, under a name that no library has.
pub fn extract<'c>(lowering: &Lowering<'c>) -> Result<Vec<Data<'c>>> {
    let (mut data, mut faults, mut numbers) = (Vec::new(), Vec::new(), FxHashMap::default());
    for global in ir::ops(module::body(lowering.root())).filter(|&op| ir::name(op) == "memref.global") {
        let Some(value) = ir::attribute(global, "initial_value") else { continue };
        let Some(elements) = Elements::of(value) else { continue };
        let contents = check_length(global, value, &elements).and_then(|()| contents(global, elements));
        let Ok(contents) = contents.map_err(|fault| faults.push(fault)) else { continue };
        let symbol = format!("rlinalg.data.{}", data.len());
        numbers.insert(module::symbol(global), data.len());
        ir::set_attribute(global, "sym_name", lowering.string(&symbol));
        ir::set_attribute(global, "sym_visibility", lowering.string("public"));
        ir::remove_attribute(global, "initial_value");
        let alignment = ir::attribute(global, "alignment").and_then(attributes::integer).unwrap_or(1);
        let is_constant = ir::attribute(global, "constant").is_some();
        data.push(Data {
            symbol,
            place: mlir::place(global.location()),
            contents,
            alignment: alignment.max(LINE_BYTES) as usize,
            is_constant,
            needed_until: is_constant.then(Vec::new),
        });
    }
    for op in lowering.ops() {
        match ir::name(op) {
            "memref.get_global" => {
                let Some(&number) = module::reference(op, "name").and_then(|name| numbers.get(&name)) else {
                    continue;
                };
                let Data { symbol, needed_until, .. } = &mut data[number];
                ir::set_attribute(op, "name", FlatSymbolRefAttribute::new(lowering.context, symbol));
                let filled = |pointer| numbers.get(&module::reference(pointer, NEEDED_UNTIL)?).copied();
                let more = only_pointers(op)
                    .and_then(|pointers| pointers.into_iter().map(filled).collect::<Option<Vec<_>>>());
                *needed_until = needed_until.take().zip(more).map(|(so_far, more)| [so_far, more].concat());
            }
            // A vector is a value that LLVM has to see.
            "arith.constant" if results(op)[0].r#type().is_vector() => {
                faults.extend(spell_out(op, "value").err())
            }
            _ => {}
        }
    }
    Error::check(faults).map(|()| data)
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

/// Only a resource can fail this, because MLIR checks nothing about one.
fn check_length(op: Op, value: Attribute, elements: &Elements) -> Result<(), Diagnostic> {
    let (found, needed) = (elements.bytes.len(), elements.needed_bytes());
    if found == needed {
        return Ok(());
    }
    let text = value.to_string();
    let resource = text.rsplit_once(" : ").map_or(&*text, |(resource, _)| resource);
    let error = match found {
        0 => Diagnostic::error(format!("the file has no data for {resource}"))
            .hint("it belongs under `dialect_resources`; export the module without eliding its constants"),
        _ => {
            Diagnostic::error(format!("{resource} has {found} bytes, but {} needs {needed}", value.r#type()))
        }
    };
    Err(error.placed(mlir::place(op.location())))
}

fn contents<'c>(global: Op, elements: Elements<'c>) -> Result<Contents<'c>, Diagnostic> {
    let bytes = as_in_memory(elements.bytes, elements.encoding);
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

/// LLVM pads a number to its alignment, and expects the bits above its width to be clear.
fn as_in_memory(bytes: Cow<[u8]>, encoding: Encoding) -> Cow<[u8]> {
    const WIDEST_ALIGNMENT: usize = 16;
    let stored = encoding.number_bytes();
    let padded = stored.next_multiple_of(stored.next_power_of_two().min(WIDEST_ALIGNMENT));
    if encoding.bits == 8 * padded {
        return bytes;
    }
    let mut memory = Vec::new();
    for number in bytes.chunks_exact(stored) {
        let top = match encoding.bits {
            1 => (number[0] != 0).into(),
            bits => number[stored - 1] & (u8::MAX >> (8 * stored - bits)),
        };
        memory.extend(&number[..stored - 1]);
        memory.push(top);
        memory.resize(memory.len() + padded - stored, 0);
    }
    memory.into()
}

/// Turns the attribute into a `dense` literal if it is a resource, which many parts of MLIR cannot read.
pub fn spell_out(constant: Op, attribute: &str) -> Result<(), Diagnostic> {
    let Some(value) = ir::attribute(constant, attribute).filter(|&it| elements::is_resource(it)) else {
        return Ok(());
    };
    let Some(elements) = Elements::of(value) else { return Ok(()) };
    check_length(constant, value, &elements)?;
    let pack = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 1 | u8::from(byte != 0));
    let bytes = match elements.encoding.bits {
        1 => elements.bytes.chunks(8).map(pack).collect_vec().into(),
        2..8 => as_in_memory(elements.bytes, elements.encoding),
        _ => elements.bytes,
    };
    let dense = elements::dense(value.r#type(), &bytes).ok_or_else(|| module::refuse(constant))?;
    ir::set_attribute(constant, attribute, dense);
    Ok(())
}
