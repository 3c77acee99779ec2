//! Gives each export the one signature that the runtime calls: operands in, results handed back.

use super::{
    descriptor::{self, advance, reinterpret},
    footprint,
    module::{self, Lowering},
    symbols,
};
use crate::{
    mlir::{
        builder::{Builder, Op, Predicate, Value},
        ir,
    },
    runtime::{Kind, Layout, RawOperand, Signature, ValueType},
    scalar::ElementType,
};
use melior::{
    dialect::llvm::r#type as llvm,
    ir::{Region, Type},
};

use std::mem::offset_of;

/// Returns the symbol of each export's entry. Those are the only symbols that the module then exports.
pub fn add(lowering: &mut Lowering<'_>, exports: Vec<Signature>) -> Vec<(Signature, String)> {
    let functions = module::functions_by_name(&lowering.module);
    let private = lowering.builder().parse_attribute("#llvm.linkage<private>");
    lowering.functions().for_each(|function| ir::set_attribute(function, "llvm.linkage", private));
    let add_entry = |(index, export): (usize, Signature)| {
        let symbol = format!("rlinalg_entry_{index}");
        add_entry(lowering, functions[&export.name], &export, &symbol);
        (Signature { name: symbols::users_name(&export.name).into(), ..export }, symbol)
    };
    exports.into_iter().enumerate().map(add_entry).collect()
}

fn add_entry<'c>(lowering: &mut Lowering<'c>, function: Op<'c>, export: &Signature, symbol: &str) {
    let outside = Builder::before(lowering.context, function);
    let parameters = [outside.pointer_type(); 2];
    let (body, top, pointers) = outside.region(&parameters);
    let (operands, escape) = (pointers[0], pointers[1]);
    let (then, b, _) = top.region(&[]);
    let (inputs, outputs) = module::function_type(function);
    let mut arguments = Vec::new();
    for (index, (parameter, ty)) in export.parameters.iter().zip(inputs).enumerate() {
        let operand = advance(&b, operands, (index * size_of::<RawOperand>()) as i64);
        arguments.push(reinterpret(&b, unpack(&b, operand, &parameter.ty), ty));
    }
    let spill = |value, bytes: usize| {
        let slot = top.stack(bytes as i64, 16);
        b.store(value, slot);
        slot
    };
    let returned = b.call(&export.name, &arguments, &outputs);
    for (index, (ty, value)) in export.results.iter().zip(returned).enumerate() {
        let fields = match ty.kind {
            Kind::Scalar => {
                let scalar = spill(reinterpret(&b, value, stored_type(&b, ty.element)), ty.element.bytes());
                descriptor::build(&b, [scalar; 2], b.int(0, b.word_type()), &[], &[])
            }
            _ => reinterpret(&b, value, descriptor::struct_type(&b, ty.shape.len())),
        };
        lowering.call(
            &b,
            "rlinalg_return",
            &[b.int(index as i64, b.word_type()), spill(fields, footprint::descriptor_bytes(ty.shape.len()))],
            &[],
        );
    }
    b.op("scf.yield", &[]).build(&[]);

    let int = top.element_type(ElementType::I32);
    let jumped = lowering.call(&top, "_setjmp", &[escape], &[int])[0];
    let is_first = top.compare(Predicate::Equal, jumped, top.int(0, int));
    top.op("scf.if", &[is_first]).region(then).region(Region::new()).build(&[]);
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
