//! Rewrites the globals of `ml_program`: a fixed one as a constant, and a mutable one as a `memref.global`.

use super::buffers::TO_TENSOR;
use crate::{
    diagnostic::{Diagnostic, Error, Result},
    lower::{
        arrays, descriptor,
        lowering::{self, Lowering},
    },
    mlir::{
        self,
        builder::{Builder, Op, Value, results},
        ir, symbols, types,
    },
};
use melior::ir::{
    Attribute, AttributeLike, Type, TypeLike, ValueLike,
    attribute::{DenseElementsAttribute, TypeAttribute},
};
use rustc_hash::FxHashMap;

enum Global<'c> {
    Fixed(Attribute<'c>),
    /// The type of its memref.
    Mutable(Type<'c>),
}

pub fn rewrite(lowering: &Lowering) -> Result<()> {
    let declarations = lowering.top_level().filter(|&op| ir::name(op) == "ml_program.global");
    let declarations: FxHashMap<_, _> = declarations.map(|op| (symbols::name(op), op)).collect();
    if declarations.is_empty() {
        return Ok(());
    }
    let (mut globals, mut errors) = (FxHashMap::default(), Vec::new());
    for op in lowering.ops().into_iter().filter(|&op| is_access(op)) {
        let Some(name) = symbols::reference(op, "global").filter(|name| declarations.contains_key(name))
        else {
            continue;
        };
        let define = || define(lowering, declarations[&name]).map_err(|error| errors.push(error)).ok();
        if let Some(global) = globals.entry(name.clone()).or_insert_with(define) {
            access(&Builder::before(lowering.context, op), op, &name, global);
        }
    }
    declarations.into_values().for_each(ir::erase);
    Error::check(errors)
}

fn is_access(op: Op) -> bool {
    matches!(
        ir::name(op),
        "ml_program.global_load" | "ml_program.global_load_const" | "ml_program.global_store"
    )
}

fn define<'c>(lowering: &Lowering<'c>, op: Op<'c>) -> Result<Global<'c>, Diagnostic> {
    let value = ir::attribute(op, "value");
    let is_data = |value: &Attribute| value.is_elements() || value.is_integer() || value.is_float();
    if !value.as_ref().map_or(ir::attribute(op, "is_mutable").is_some(), is_data) {
        return Err(mlir::error_at(op, "has no value in this module")
            .hint("export the model with its weights, or pass them as arguments"));
    }
    if let (Some(value), None) = (value, ir::attribute(op, "is_mutable")) {
        return Ok(Global::Fixed(value));
    }
    let ty = ir::attribute(op, "type").and_then(|ty| TypeAttribute::try_from(ty).ok());
    let ty = ty.expect("a global has a type").value();
    let shape = if ty.is_shaped() { types::shape(ty) } else { Some(Vec::new()) };
    let Some(shape) = shape.filter(|shape| !shape.contains(&None) && (ty.is_tensor() || !ty.is_shaped()))
    else {
        return Err(mlir::error_at(op, format!("is mutable, so it needs fixed sizes, but its type is {ty}")));
    };
    let as_elements = |value: Attribute<'c>| match value.is_elements() {
        true => value,
        false => DenseElementsAttribute::new(types::tensor(ty, &[]), &[value]).expect("it is shaped").into(),
    };
    let memref = types::memref(types::element(ty), &shape);
    let initial = value.map_or(Attribute::unit(lowering.context), as_elements);
    ir::set_location(lowering.add_global(&symbols::name(op), memref, initial), ir::location(op));
    Ok(Global::Mutable(memref))
}

fn access<'c>(b: &Builder<'c>, op: Op<'c>, name: &str, global: &Global<'c>) {
    let value = results(op).first().copied().unwrap_or_else(|| ir::operand(op, 0));
    let (ty, element) = (value.r#type(), types::element(value.r#type()));
    let memref = match *global {
        Global::Fixed(data) => return ir::replace(op, &[constant(b, data, ty)]),
        Global::Mutable(declared) => {
            let signless = types::memref(element, &types::shape(declared).unwrap_or_default());
            descriptor::reinterpret(b, lowering::get_global(b, name, declared), signless)
        }
    };
    match (results(op).is_empty(), ty.is_tensor()) {
        (true, true) => b.materialize(value, memref),
        (true, false) => drop(b.op("memref.store", &[value, memref]).build(&[])),
        (false, is_tensor) => {
            ir::replace_all_uses(
                value,
                b.op(if is_tensor { TO_TENSOR } else { "memref.load" }, &[memref]).value(ty),
            );
        }
    }
    ir::erase(op);
}

/// The data may state sizes that the global does not.
fn constant<'c>(b: &Builder<'c>, data: Attribute<'c>, ty: Type<'c>) -> Value<'c> {
    let exact = types::shape(data.r#type()).map_or(ty, |shape| types::tensor(types::element(ty), &shape));
    arrays::cast(b, b.op("arith.constant", &[]).attribute("value", data).value(exact), ty)
}
