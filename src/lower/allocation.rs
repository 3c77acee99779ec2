//! Lowers `memref.alloc` and `memref.dealloc` to the runtime's allocator, which may fail.

use super::{
    descriptor,
    int::{self, Flag, Int},
    module::{self, Lowering},
};
use crate::{
    mlir::{
        builder::{Builder, Op, Predicate, Value, results},
        inspect, ir, types,
    },
    runtime::Signature,
};
use melior::ir::{Type, ValueLike, r#type::MemRefType};
use rustc_hash::{FxHashMap, FxHashSet};

pub fn lower(lowering: &mut Lowering<'_>, exports: &[Signature]) {
    let returned = returned_allocations(lowering, exports);
    for op in lowering.ops() {
        match ir::name(op) {
            "memref.alloc" if inspect::has_identity_layout(results(op)[0].r#type()) => {
                let memref = allocate(lowering, op, returned.get(&inspect::op_key(op)).copied());
                ir::replace(op, &[memref]);
            }
            "memref.dealloc" => {
                let b = Builder::before(lowering.context, op);
                let address = b.op("memref.extract_aligned_pointer_as_index", &ir::operands(op));
                lowering.call(&b, "rlinalg_release", &[address.value(Type::index(b.context))], &[]);
                ir::erase(op);
            }
            _ => {}
        }
    }
}

/// The allocations that an export returns whole, with their results' numbers. A caller in C may supply
/// their memory.
fn returned_allocations<'c>(lowering: &Lowering<'c>, exports: &[Signature]) -> FxHashMap<usize, usize> {
    let referenced = lowering.referenced();
    let names: FxHashSet<_> =
        exports.iter().map(|it| &it.name).filter(|&name| !referenced.contains(name)).collect();
    let mut returned = FxHashMap::default();
    for block in lowering.functions().filter(|&f| names.contains(&module::symbol(f))).map(module::body) {
        let Some(last) = ir::ops(block).last().filter(|&op| ir::name(op) == "func.return") else { continue };
        for (index, value) in ir::operands(last).into_iter().enumerate() {
            let is_reshape =
                |op| matches!(ir::name(op), "memref.cast" | "memref.expand_shape" | "memref.collapse_shape");
            let source = |&op: &Op<'c>| is_reshape(op).then(|| ir::defining_op(ir::operands(op)[0]))?;
            if let Some(origin) = std::iter::successors(ir::defining_op(value), source).last() {
                returned.entry(inspect::op_key(origin)).or_insert(index);
            }
        }
    }
    returned
}

fn allocate<'c>(lowering: &mut Lowering<'c>, op: Op<'c>, result: Option<usize>) -> Value<'c> {
    let (b, ty) = (&Builder::before(lowering.context, op), results(op)[0].r#type());
    let (word, element) = (b.word_type(), types::element(ty));
    let shape = types::shape(ty).unwrap_or_default();
    let sizes = int::fill(shape.iter().copied(), &mut ir::operands(op).into_iter());
    let array = format!("{}{element}", "{}x".repeat(sizes.len()));
    let natural = sizes.iter().fold(Flag::Known(true), |all, &size| all.and(b, Int::ZERO.at_most(b, size)));
    lowering.require(b, natural, &format!("cannot allocate an array of {array}: a size is negative"), &sizes);

    let as_word = |size: &Int<'c>| match size.known() {
        Some(size) => b.int(size, word),
        None => b.op("arith.index_cast", &[size.index(b)]).value(word),
    };
    let words: Vec<_> = sizes.iter().map(as_word).collect();
    let known = sizes.iter().filter_map(|size| size.known());
    let fixed =
        known.fold(descriptor::element_bytes(element), |bytes, size| bytes.saturating_mul(size as u64));
    let open = sizes.iter().zip(&words).filter(|(size, _)| size.known().is_none());
    let bytes = open.fold(b.int(fixed as i64, word), |bytes, (_, &size)| saturating_product(b, bytes, size));
    let result = b.int(result.map_or(-1, |index| index as i64), word);
    let data = lowering.call(b, "rlinalg_allocate", &[bytes, result], &[b.pointer_type()])[0];
    let failed = is_zero(b, b.op("llvm.ptrtoint", &[data]).value(word));
    lowering.require(
        b,
        Flag::Dynamic(failed).not(b),
        &format!("not enough memory for an array of {array}"),
        &sizes,
    );

    let fields = descriptor::build(b, data, 0, &words, &descriptor::row_major_strides(b, &words));
    let shape: Vec<_> = shape.into_iter().map(|size| size.unwrap_or(inspect::DYNAMIC)).collect();
    let memref = descriptor::reinterpret(b, fields, MemRefType::new(element, &shape, None, None).into());
    if memref.r#type() == ty { memref } else { b.op("memref.memory_space_cast", &[memref]).value(ty) }
}

fn is_zero<'c>(b: &Builder<'c>, value: Value<'c>) -> Value<'c> {
    b.compare(Predicate::Equal, value, b.int(0, value.r#type()))
}

fn saturating_product<'c>(b: &Builder<'c>, x: Value<'c>, y: Value<'c>) -> Value<'c> {
    let word = x.r#type();
    let halves = results(b.op("arith.mului_extended", &[x, y]).build(&[word, word]));
    b.op("arith.select", &[is_zero(b, halves[1]), halves[0], b.int(-1, word)]).value(word)
}
