//! Gives each export the one signature that the runtime calls: operands in, results handed back.

use super::{
    descriptor::{self, advance, reinterpret},
    footprint,
    lowering::Lowering,
    reserved,
};
use crate::{
    mlir::{
        builder::{Builder, Op, Predicate, Value},
        edit, ir, symbols,
    },
    runtime::{Kind, Layout, RawOperand, Signature, ValueType},
    scalar::ElementType,
};
use itertools::Itertools;
use melior::{
    dialect::llvm::r#type as llvm,
    ir::{BlockLike, Type, ValueLike},
};
use std::mem::offset_of;

/// Returns the symbol of each export's entry. Those are the only symbols that the module then exports.
pub fn add(lowering: &mut Lowering<'_>, exports: Vec<Signature>) -> Vec<(Signature, String)> {
    let (functions, called) = (symbols::functions_by_name(&lowering.module), lowering.referenced());
    let entries = (0..exports.len()).map(|index| format!("rlinalg_entry_{index}")).collect_vec();
    let mut bodies = Vec::new();
    for (export, symbol) in exports.iter().zip(&entries) {
        let mut function = functions[&export.name];
        if called.contains(&export.name) {
            function = add_forwarder(lowering, function, &format!("{symbol}_forward"));
        }
        pass_through_memory(lowering, function, export);
        bodies.push(function);
    }
    let private = lowering.builder().parse_attribute("#llvm.linkage<private>");
    lowering.functions().for_each(|function| ir::set_attribute(function, "llvm.linkage", private));
    bodies.into_iter().zip(&entries).for_each(|(body, symbol)| add_entry(lowering, body, symbol));
    let as_users =
        |export: Signature| Signature { name: reserved::users_name(&export.name).into(), ..export };
    exports.into_iter().map(as_users).zip(entries).collect()
}

/// A function of the same type that only calls `function`.
fn add_forwarder<'c>(lowering: &Lowering<'c>, function: Op<'c>, symbol: &str) -> Op<'c> {
    let (inputs, outputs) = symbols::function_type(function);
    let (body, b, arguments) = Builder::before(lowering.context, function).region(&inputs);
    b.op("func.return", &b.call(&symbols::name(function), &arguments, &outputs)).build(&[]);
    lowering.add_function(symbol, &inputs, &outputs, body)
}

/// Makes `function` take one pointer to its operands, and hand back its results itself. LLVM's time for a call
/// grows with the square of its arguments and results, and a model may have thousands.
fn pass_through_memory<'c>(lowering: &mut Lowering<'c>, function: Op<'c>, export: &Signature) {
    let block = ir::body(function);
    let top = Builder::at_start(lowering.context, block);
    let arguments = ir::arguments(block);
    let operands = BlockLike::add_argument(&block, top.pointer_type(), top.location);
    for (index, (parameter, argument)) in export.parameters.iter().zip(arguments).enumerate().rev() {
        let operand = advance(&top, operands, (index * size_of::<RawOperand>()) as i64);
        let unpacked = reinterpret(&top, unpack(&top, operand, &parameter.ty), argument.r#type());
        edit::replace_argument(block, index, unpacked);
    }
    let slot = |bytes: fn(&ValueType) -> usize| {
        top.stack(export.results.iter().map(bytes).max().unwrap_or(0) as i64, 16)
    };
    let (scalar, fields) =
        (slot(|ty| ty.element.bytes()), slot(|ty| footprint::descriptor_bytes(ty.shape.len())));
    let ends = ir::blocks(function).map(edit::terminator).filter(|&op| ir::name(op) == "func.return");
    for end in ends.collect_vec() {
        let b = Builder::before(lowering.context, end);
        for (index, (ty, value)) in export.results.iter().zip(ir::operands(end)).enumerate() {
            b.store(described(&b, value, ty, scalar), fields);
            lowering.call(&b, "rlinalg_return", &[b.int(index as i64, b.word_type()), fields], &[]);
        }
        edit::set_operands(end, &[]);
    }
    symbols::set_function_type(lowering.context, function, &[top.pointer_type()], &[]);
    ["arg_attrs", "res_attrs"].into_iter().for_each(|name| ir::remove_attribute(function, name));
}

/// The descriptor of a result. A scalar is first stored in `slot`.
fn described<'c>(b: &Builder<'c>, result: Value<'c>, ty: &ValueType, slot: Value<'c>) -> Value<'c> {
    if ty.kind != Kind::Scalar {
        return reinterpret(b, result, descriptor::struct_type(b, ty.shape.len()));
    }
    b.store(reinterpret(b, result, stored_type(b, ty.element)), slot);
    descriptor::build(b, [slot; 2], b.int(0, b.word_type()), &[], &[])
}

/// Calls `function` once. A failed check jumps back to here.
fn add_entry<'c>(lowering: &mut Lowering<'c>, function: Op<'c>, symbol: &str) {
    let outside = Builder::before(lowering.context, function);
    // LLVM coalesces no registers in a function that calls `setjmp`, so a loop in there would spill.
    ir::set_attribute(function, "passthrough", outside.parse_attribute(r#"["noinline"]"#));
    let parameters = [outside.pointer_type(); 2];
    let (body, top, pointers) = outside.region(&parameters);
    let (operands, escape) = (pointers[0], pointers[1]);
    let int = top.element_type(ElementType::I32);
    let jumped = lowering.call(&top, "_setjmp", &[escape], &[int])[0];
    let is_first = top.compare(Predicate::Equal, jumped, top.int(0, int));
    top.when(is_first, |b| _ = b.call(&symbols::name(function), &[operands], &[]));
    top.op("func.return", &[]).build(&[]);
    lowering.add_function(symbol, &parameters, &[], body);
}

/// The type that a scalar has in the LLVM dialect.
fn stored_type<'c>(b: &Builder<'c>, element: ElementType) -> Type<'c> {
    match element {
        ElementType::Index => b.word_type(),
        ElementType::Complex(part) => {
            llvm::r#struct(b.context, &[b.element_type(ElementType::Float(part)); 2], false)
        }
        _ => b.element_type(element),
    }
}

/// The scalar or the memref descriptor that the [`RawOperand`] at `operand` stands for.
fn unpack<'c>(b: &Builder<'c>, operand: Value<'c>, ty: &ValueType) -> Value<'c> {
    let load = |base, bytes: usize, ty| b.load(advance(b, base, bytes as i64), ty);
    let data = load(operand, offset_of!(RawOperand, data), b.pointer_type());
    if ty.kind == Kind::Scalar {
        return load(data, 0, stored_type(b, ty.element));
    }
    let list = |field, known: &[Option<i64>]| -> Vec<_> {
        let read = |axis: usize| {
            load(load(operand, field, b.pointer_type()), axis * size_of::<i64>(), b.word_type())
        };
        known
            .iter()
            .enumerate()
            .map(|(axis, it)| it.map_or_else(|| read(axis), |it| b.int(it, b.word_type())))
            .collect()
    };
    let sizes = list(offset_of!(RawOperand, shape), &ty.shape);
    let (strides, offset) = match &ty.layout {
        Layout::Contiguous => (descriptor::row_major_strides(b, &sizes), 0),
        Layout::Strided { strides, offset } => {
            (list(offset_of!(RawOperand, strides), strides), offset.unwrap_or(0))
        }
    };
    // The code adds the offset of the type, but `data` is the first element already.
    let base = advance(b, data, offset.wrapping_mul(-(ty.element.bytes() as i64)));
    descriptor::build(b, [base; 2], b.int(offset, b.word_type()), &sizes, &strides)
}
