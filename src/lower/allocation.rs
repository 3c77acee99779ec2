//! Lowers `memref.alloc` and `memref.dealloc` to the runtime's allocator, which may fail.

use super::{
    arrays, descriptor, footprint,
    int::{self, Flag, Int},
    lowering::Lowering,
    number::Number,
};
use crate::{
    mlir::{
        builder::{Builder, Op, Value, results},
        inspect, ir, symbols, types,
    },
    runtime::Signature,
    scalar::ElementType,
    target::LINE_BYTES,
};
use melior::ir::{AttributeLike, Type, ValueLike, r#type::MemRefType};
use rustc_hash::{FxHashMap, FxHashSet};

const MALLOC_ALIGNMENT: i64 = 16;

pub fn lower(lowering: &mut Lowering<'_>, exports: &[Signature]) {
    let returned = returned_allocations(lowering, exports);
    for op in lowering.ops() {
        match ir::name(op) {
            "memref.alloc" => {
                let result = returned.get(&inspect::op_key(op)).copied();
                if let Some(memref) = allocate(lowering, op, Source::Runtime { result }) {
                    ir::replace(op, &[memref]);
                }
            }
            "memref.dealloc" => {
                let b = Builder::before(lowering.context, op);
                release(lowering, &b, address(&b, ir::operand(op, 0)));
                ir::erase(op);
            }
            _ => {}
        }
    }
}

/// For other tools, which lower `memref.alloc` to `malloc`, but only for row-major arrays.
pub fn lower_strided(lowering: &mut Lowering<'_>) {
    let is_strided =
        |&op: &Op| ir::name(op) == "memref.alloc" && !inspect::has_identity_layout(results(op)[0].r#type());
    for op in lowering.ops().into_iter().filter(is_strided) {
        if let Some(memref) = allocate(lowering, op, Source::Malloc) {
            ir::replace(op, &[memref]);
        }
    }
}

#[derive(Clone, Copy)]
enum Source {
    /// With the number of the result that the memory is sure to become.
    Runtime {
        result: Option<usize>,
    },
    Malloc,
}

impl Source {
    fn alignment(self) -> i64 {
        match self {
            Self::Runtime { .. } => LINE_BYTES,
            Self::Malloc => MALLOC_ALIGNMENT,
        }
    }

    /// A pointer to this many bytes, or null.
    fn obtain<'c>(
        self,
        lowering: &mut Lowering<'c>,
        bytes: Number<'c>,
        may_be_the_callers: bool,
    ) -> Value<'c> {
        let b = &bytes.b;
        match self {
            Self::Runtime { result } => {
                let result = result.filter(|_| may_be_the_callers).map_or(-1, |index| index as i128);
                let arguments = [bytes.value, bytes.literal(result).value];
                lowering.call(b, "rlinalg_allocate", &arguments, &[b.pointer_type()])[0]
            }
            Self::Malloc => {
                let flat = types::memref(b.element_type(ElementType::I8), &[None]);
                address(b, arrays::create(b, flat, &[bytes.resize(Type::index(b.context)).value]))
            }
        }
    }
}

/// The pointer by which a memref's memory is released.
pub fn address<'c>(b: &Builder<'c>, memref: Value<'c>) -> Value<'c> {
    descriptor::allocated_address(b, in_space_of(b, memref, without_space(memref.r#type())))
}

pub fn release<'c>(lowering: &mut Lowering<'c>, b: &Builder<'c>, address: Value<'c>) {
    lowering.call(b, "rlinalg_release", &[address], &[]);
}

/// The allocations that an export returns whole, with their results' numbers. A caller in C may supply
/// their memory.
fn returned_allocations<'c>(lowering: &Lowering<'c>, exports: &[Signature]) -> FxHashMap<usize, usize> {
    let referenced = lowering.referenced();
    let names: FxHashSet<_> =
        exports.iter().map(|it| &it.name).filter(|&name| !referenced.contains(name)).collect();
    let mut returned = FxHashMap::default();
    for block in lowering.functions().filter(|&f| names.contains(&symbols::name(f))).map(ir::body) {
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

/// `None` for a layout that is not strided.
fn allocate<'c>(lowering: &mut Lowering<'c>, op: Op<'c>, source: Source) -> Option<Value<'c>> {
    let (b, ty) = (&Builder::before(lowering.context, op), results(op)[0].r#type());
    let (element, mut operands) = (types::element(ty), ir::operands(op).into_iter());
    let sizes = int::fill(types::shape(ty)?, &mut operands);
    let layout = if inspect::has_identity_layout(ty) { None } else { Some(stated_layout(ty, operands)?) };
    let array = format!("{}{element}", "{}x".repeat(sizes.len()));
    let natural = sizes.iter().fold(Flag::Known(true), |all, &size| all.and(b, Int::ZERO.at_most(b, size)));
    lowering.require(b, natural, &format!("cannot allocate an array of {array}: a size is negative"), &sizes);

    let words: Vec<_> = sizes.iter().map(|&size| word(b, size)).collect();
    let element_bytes = word(b, Int::Const(footprint::element_bytes(element).into()));
    let Extent { bytes, before } = match &layout {
        None => Extent::dense(element_bytes, &words),
        Some((offset, strides)) => Extent::strided(element_bytes, *offset, &sizes, strides),
    };
    let alignment = inspect::integer(op, "alignment").unwrap_or(1);
    let padding = (alignment > source.alignment()).then(|| i128::from(alignment - 1));
    let bytes = padding.into_iter().map(|it| bytes.literal(it)).chain(before).fold(bytes, saturating_sum);
    // The caller's memory for a result has the alignment of its elements, and no gaps.
    let data = source.obtain(lowering, bytes, padding.is_none() && layout.is_none());
    let address = bytes.with(b.op("llvm.ptrtoint", &[data]).value(b.word_type()));
    let message = format!("not enough memory for an array of {array}");
    lowering.require(b, address.differs(0).any(), &message, &sizes);

    let skipped = match (padding, before) {
        (Some(mask), Some(before)) => Some(before + (-(address + before) & mask)),
        (Some(mask), None) => Some(-address & mask),
        (None, before) => before,
    };
    let aligned = skipped.map_or(data, |bytes| b.advance(data, bytes.value));
    Some(as_memref(b, ty, [data, aligned], &words, layout))
}

/// The memref `ty` at these pointers, the allocated one and the aligned one. Without a layout it is row-major.
fn as_memref<'c>(
    b: &Builder<'c>,
    ty: Type<'c>,
    pointers: [Value<'c>; 2],
    sizes: &[Number<'c>],
    layout: Option<(Int<'c>, Vec<Int<'c>>)>,
) -> Value<'c> {
    let sizes: Vec<_> = sizes.iter().map(|size| size.value).collect();
    let (offset, strides) = match layout {
        None => (Int::ZERO, descriptor::row_major_strides(b, &sizes)),
        Some((offset, strides)) => (offset, strides.into_iter().map(|it| word(b, it).value).collect()),
    };
    let fields = descriptor::build(b, pointers, word(b, offset).value, &sizes, &strides);
    in_space_of(b, descriptor::reinterpret(b, fields, without_space(ty)), ty)
}

/// The offset and the strides. Those that `strided<...>` leaves open are the `symbols` of the op, in that order.
fn stated_layout<'c>(
    ty: Type<'c>,
    mut symbols: impl ExactSizeIterator<Item = Value<'c>>,
) -> Option<(Int<'c>, Vec<Int<'c>>)> {
    let layout = types::layout(ty)?;
    let entries: Vec<_> = [layout.offset].into_iter().chain(layout.strides).collect();
    let is_map = MemRefType::try_from(ty).ok()?.layout().is_affine_map();
    if entries.contains(&None) && is_map {
        return None;
    }
    let entries = int::fill(entries, &mut symbols);
    Some((entries[0], entries[1..].to_vec()))
}

/// The memory of an array, in bytes. A number that would overflow has all bits set.
struct Extent<'c> {
    /// From the aligned pointer on.
    bytes: Number<'c>,
    /// What a negative stride or offset reaches before that.
    before: Option<Number<'c>>,
}

impl<'c> Extent<'c> {
    fn dense(element: Number<'c>, sizes: &[Number<'c>]) -> Self {
        Self { bytes: sizes.iter().copied().fold(element, saturating_product), before: None }
    }

    fn strided(element: Number<'c>, offset: Int<'c>, sizes: &[Int<'c>], strides: &[Int<'c>]) -> Self {
        let (b, one) = (&element.b, element.literal(1));
        let steps =
            sizes.iter().zip(strides).map(|(&size, &stride)| (word(b, size).max(1) - 1, word(b, stride)));
        let steps: Vec<_> = steps.chain([(one, word(b, offset))]).collect();
        let reach = |first, part: fn(Number<'c>) -> Number<'c>| {
            let lengths = steps.iter().map(|&(count, step)| saturating_product(count, part(step)));
            saturating_product(lengths.fold(first, saturating_sum), element)
        };
        // Whole lines keep the pointer aligned.
        let line = i128::from(LINE_BYTES);
        let before =
            saturating_sum(reach(one.literal(0), |step| -step.min(0)), one.literal(line - 1)) & -line;
        Self { bytes: reach(one, |step| step.max(0)), before: Some(before) }
    }
}

fn word<'c>(b: &Builder<'c>, number: Int<'c>) -> Number<'c> {
    match number.known() {
        Some(known) => Number { b: *b, value: b.int(known, b.word_type()) },
        None => Number { b: *b, value: number.index(b) }.resize(b.word_type()),
    }
}

fn saturating_sum<'c>(x: Number<'c>, y: Number<'c>) -> Number<'c> {
    x + y.binary("arith.minui", !x)
}

fn saturating_product<'c>(x: Number<'c>, y: Number<'c>) -> Number<'c> {
    if let (Some(left), Some(right)) = (x.known(), y.known()) {
        return x.literal(i128::from((left as u64).saturating_mul(right as u64)));
    }
    let halves = results(x.b.op("arith.mului_extended", &[x.value, y.value]).build(&[x.ty(); 2]));
    x.with(halves[1]).differs(0).select(-1, x.with(halves[0]))
}

/// The allocator knows one memory space.
fn without_space(ty: Type) -> Type {
    let Ok(memref) = MemRefType::try_from(ty) else { return ty };
    let shape = types::with_dynamic_marks(&types::shape(ty).unwrap_or_default());
    MemRefType::new(types::element(ty), &shape, Some(memref.layout()), None).into()
}

fn in_space_of<'c>(b: &Builder<'c>, memref: Value<'c>, ty: Type<'c>) -> Value<'c> {
    if ty == memref.r#type() { memref } else { b.op("memref.memory_space_cast", &[memref]).value(ty) }
}
