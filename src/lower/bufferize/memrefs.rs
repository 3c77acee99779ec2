//! Replaces each op on tensors by its counterpart on memrefs. Every destination is written in place.

use super::{roles, views};
use crate::{
    lower::{
        arrays, descriptor, exports, flow,
        lowering::{self, Lowering},
        rewrite,
        slice::{self, Groups, Slice},
    },
    mlir::{
        builder::{Builder, Op, Value, results},
        edit, inspect, ir, symbols, types,
    },
    runtime::Signature,
};
use melior::ir::{Attribute, AttributeLike, Type, TypeLike, ValueLike};
use rustc_hash::FxHashMap;

pub fn convert(lowering: &Lowering<'_>, exports: &[Signature]) {
    rewrite::map_types(lowering, types::row_major_memref);
    exports::state_layouts(lowering, exports);
    let mut constants = FxHashMap::default();
    for op in lowering.ops() {
        if let Some(memrefs) = counterpart(lowering, &mut constants, op) {
            ir::replace(op, &memrefs);
        }
    }
    let functions = lowering.top_level().filter(|&op| ir::name(op) == "func.func");
    let functions = functions.map(|op| (symbols::name(op), op)).collect();
    lowering.ops().into_iter().for_each(|op| fit_passed_operands(lowering, &functions, op));
}

/// By now each tensor has the type of a row-major memref, and each operand is the memref that it really is.
fn counterpart<'c>(
    lowering: &Lowering<'c>,
    constants: &mut FxHashMap<usize, String>,
    op: Op<'c>,
) -> Option<Vec<Value<'c>>> {
    let name = ir::name(op);
    let ty = results(op).first().map(ValueLike::r#type);
    let gives_memref = ty.is_some_and(|ty| ty.is_mem_ref());
    if !(name.starts_with("tensor.")
        || name.starts_with("bufferization.")
        || name == "memref.copy"
        || gives_memref)
    {
        return None;
    }
    let (b, operands) = (&Builder::before(lowering.context, op), ir::operands(op));
    let renamed = |name| results(b.op(name, &operands).build(&Vec::from_iter(ty)));
    let one = |memref| Some(vec![memref]);
    match name {
        "arith.constant" => one(constant(lowering, constants, b, op)),
        "tensor.empty" => one(arrays::create(b, ty?, &operands)),
        "tensor.dim" => Some(renamed("memref.dim")),
        "tensor.rank" => Some(renamed("memref.rank")),
        "tensor.extract" => Some(renamed("memref.load")),
        "tensor.reshape" => Some(renamed("memref.reshape")),
        roles::FREE => Some(renamed("memref.dealloc")),
        roles::COPY => one(views::duplicate(b, operands[0])),
        "tensor.insert" => {
            b.op("memref.store", &operands).build(&[]);
            one(operands[1])
        }
        "tensor.extract_slice" => one(Slice::of(op).extract(b, operands[0])),
        "tensor.insert_slice" => {
            views::copy_apart(b, operands[0], Slice::of(op).extract(b, operands[1]));
            one(operands[1])
        }
        "tensor.collapse_shape" => one(views::collapse(b, operands[0], &Groups::of(op))),
        "tensor.expand_shape" => {
            one(views::expand(b, operands[0], &Groups::of(op), slice::expanded_sizes(op)))
        }
        "tensor.cast" => one(match types::shape(ty?).filter(|_| operands[0].r#type().is_mem_ref()) {
            Some(shape) => arrays::cast(b, operands[0], types::with_shape(operands[0].r#type(), &shape)),
            None => arrays::cast(b, operands[0], ty?),
        }),
        "bufferization.to_buffer" => one(arrays::cast(b, operands[0], ty?)),
        "bufferization.to_tensor" if ir::attribute(op, "restrict").is_some() => one(operands[0]),
        "bufferization.to_tensor" => one(views::duplicate(b, operands[0])),
        "bufferization.materialize_in_destination" | "memref.copy" => {
            views::copy(b, operands[0], operands[1]);
            Some(Vec::new())
        }
        "linalg.generic" | "vector.transfer_write" | "vector.scatter" => {
            let written = operands[flow::destinations(op)].to_vec();
            views::mark_apart(b, edit::like(b, op, &operands).build(&[]));
            Some(written)
        }
        _ => None,
    }
}

/// `globals` has the name of the global for each value that has one, by the value's address.
fn constant<'c>(
    lowering: &Lowering<'c>,
    globals: &mut FxHashMap<usize, String>,
    b: &Builder<'c>,
    op: Op<'c>,
) -> Value<'c> {
    let data = ir::attribute(op, "value").expect("a constant has a value");
    let (ty, number) = (types::row_major_memref(data.r#type()), globals.len());
    let name = globals.entry(data.to_raw().ptr.addr()).or_insert_with(|| {
        let name = format!("rlinalg_constant_{number}");
        let global = lowering.add_global(&name, ty, data);
        ir::set_attribute(global, "constant", Attribute::unit(b.context));
        ir::set_location(global, b.location);
        name
    });
    // The data of an `ml_program` global may have a sign.
    descriptor::reinterpret(b, lowering::get_global(b, name, ty), results(op)[0].r#type())
}

/// Casts what an op passes on to the type that the receiver has, which may state more or fewer sizes.
fn fit_passed_operands<'c>(lowering: &Lowering<'c>, functions: &FxHashMap<String, Op<'c>>, op: Op<'c>) {
    let fit = |op: Op<'c>, index: usize, ty: Type<'c>| {
        let operand = ir::operand(op, index);
        if operand.r#type() != ty {
            ir::set_operand(op, index, arrays::cast(&Builder::before(lowering.context, op), operand, ty));
        }
    };
    for flow::Channel { sources, targets } in flow::channels(op) {
        sources.into_iter().for_each(|(source, index)| fit(source, index, targets[0].r#type()));
    }
    let wanted = match ir::name(op) {
        "func.return" => {
            inspect::parent(op).map_or(Vec::new(), |function| symbols::function_type(function).1)
        }
        "func.call" => symbols::callee(op)
            .and_then(|name| functions.get(&name))
            .map_or(Vec::new(), |&it| symbols::function_type(it).0),
        "func.call_indirect" => types::signature(ir::operand(op, 0).r#type()).unwrap_or_default().0,
        _ => edit::successors(op).into_iter().flat_map(ir::arguments).map(|it| it.r#type()).collect(),
    };
    (ir::operands(op).len() - wanted.len()..).zip(wanted).for_each(|(index, ty)| fit(op, index, ty));
}
