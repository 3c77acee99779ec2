//! Brings the vector ops on memory into the forms that MLIR lowers rightly: one dimension, a stride of one, and
//! elements that fill their bytes.

use super::{
    gathers,
    rows::{for_each_row, row, row_type},
    transfers,
};
use crate::{
    diagnostic::Result,
    lower::{
        descriptor, footprint,
        int::Int,
        lowering::{self, Lowering},
        number::{self, Number},
        rewrite,
    },
    mlir::{
        builder::{Builder, Op, Value, results},
        ir, types,
    },
    scalar::ElementType,
};
use itertools::Itertools;
use melior::{
    Context,
    ir::{Type, TypeLike, ValueLike},
};

/// A vector op on a memref, with its operands by role.
pub struct Access<'c> {
    pub op: Op<'c>,
    /// Its name within the dialect.
    pub name: &'c str,
    /// The position of the memref among the operands. The indices follow it.
    memref_at: usize,
    pub memref: Value<'c>,
    pub indices: Vec<Value<'c>>,
    /// For each lane of a gather or a scatter, what it adds to the last index.
    pub offsets: Option<Number<'c>>,
    pub mask: Option<Number<'c>>,
    /// The position of what is stored, or of what inactive lanes read.
    data_at: Option<usize>,
}

impl<'c> Access<'c> {
    pub fn of(context: &'c Context, op: Op<'c>) -> Option<Self> {
        let name = ir::name(op).strip_prefix("vector.")?;
        // The last two are counted from the end of the indices.
        let (memref_at, mask_at, data_at) = match name {
            "load" => (0, None, None),
            "store" => (1, None, None),
            "transfer_write" => (1, Some(0), None),
            "transfer_read" => (0, Some(1), Some(0)),
            "maskedload" | "maskedstore" | "expandload" | "compressstore" => (0, Some(0), Some(1)),
            "gather" | "scatter" => (0, Some(1), Some(2)),
            _ => return None,
        };
        let operands = number::operands(context, op);
        let memref = Some(operands[memref_at].value).filter(|memref| memref.r#type().is_mem_ref())?;
        let rest = memref_at + 1 + types::shape(memref.r#type())?.len();
        Some(Self {
            op,
            name,
            memref_at,
            memref,
            indices: operands[memref_at + 1..rest].iter().map(|index| index.value).collect(),
            offsets: matches!(name, "gather" | "scatter").then(|| operands[rest]),
            mask: mask_at.and_then(|at| operands.get(rest + at).copied()),
            data_at: if memref_at == 1 { Some(0) } else { data_at.map(|at| rest + at) },
        })
    }

    pub fn data(&self) -> Option<Value<'c>> {
        Some(ir::operands(self.op)[self.data_at?])
    }

    /// The type of the vector that is loaded or stored.
    pub fn moved(&self) -> Type<'c> {
        results(self.op).first().copied().or(self.data()).expect("it loads or stores").r#type()
    }

    pub fn element(&self) -> Type<'c> {
        types::element(self.memref.r#type())
    }
}

pub fn simplify_accesses(lowering: &Lowering) {
    type Step = for<'c> fn(&Builder<'c>, &Access<'c>) -> Option<()>;
    let steps: [Step; 4] = [transfers::split, split_rows, gathers::as_flat_gather, in_whole_bytes];
    for step in steps {
        let accesses = lowering.ops().into_iter().filter_map(|op| Access::of(lowering.context, op));
        for access in accesses.filter(|access| !access.element().is_vector()) {
            step(&Builder::before(lowering.context, access.op), &access);
        }
    }
}

/// `vector.type_cast` reads a memref as one vector, but LLVM pads and packs the rows of a vector in memory. Where
/// that matters, the loads and stores of the vector go to the memref itself, and any other use is refused.
pub fn undo_type_casts(lowering: &Lowering) -> Result<()> {
    for cast in lowering.ops_named("vector.type_cast") {
        let (source, whole) = (ir::operand(cast, 0), results(cast)[0]);
        let (element, vector) = (types::element(source.r#type()), types::element(whole.r#type()));
        let bits = number::shape(vector).into_iter().product::<u64>() * u64::from(number::bits(element));
        if element.is_vector() || bits == 8 * footprint::element_bytes(vector) {
            continue;
        }
        for (user, at) in ir::uses(whole) {
            let name = match ir::name(user) {
                "memref.load" => "vector.load",
                "memref.store" if at == 1 => "vector.store",
                _ => return Err(lowering::refuse(cast).into()),
            };
            let (b, mut operands) = (Builder::before(lowering.context, user), ir::operands(user));
            operands[at] = source;
            operands.extend(vec![Int::ZERO.index(&b); number::shape(vector).len()]);
            let types: Vec<_> = results(user).iter().map(ValueLike::r#type).collect();
            ir::replace(user, &results(b.op(name, &operands).build(&types)));
        }
        ir::erase(cast);
    }
    Ok(())
}

/// Splits a load or a store, which runs along the last dimensions of its memref.
fn split_rows<'c>(b: &Builder<'c>, access: &Access<'c>) -> Option<()> {
    let (op, shape) = (access.op, number::shape(access.moved()));
    (shape.len() > 1 && matches!(access.name, "load" | "store" | "maskedload" | "maskedstore"))
        .then_some(())?;
    let first_axis = access.memref_at + 1 + access.indices.len().checked_sub(shape.len())?;
    let loaded = for_each_row(&shape, |position| {
        let part = |x: Number<'c>| if x.ty().is_vector() { row(x, position) } else { x };
        let mut operands = number::operands(b.context, op).into_iter().map(part).collect_vec();
        for (index, &step) in operands[first_axis..].iter_mut().zip(position) {
            *index = *index + i128::from(step);
        }
        let types = results(op).into_iter().map(|value| row_type(Number { b: *b, value })).collect_vec();
        let new = b.op(ir::name(op), &operands.iter().map(|it| it.value).collect_vec()).build(&types);
        results(new).first().map(|&value| Number { b: *b, value })
    });
    rewrite::replace(op, loaded.as_slice());
    Some(())
}

/// LLVM packs the lanes of a vector bit by bit, but a memref gives each element whole bytes.
fn in_whole_bytes<'c>(b: &Builder<'c>, access: &Access<'c>) -> Option<()> {
    let (op, element) = (access.op, access.element());
    let (bits, stored) = (number::bits(element), footprint::element_bytes(element) as u32 * 8);
    (bits < stored && (element.is_integer() || element.is_float())).then_some(())?;
    let integer = |bits| b.element_type(ElementType::Int(bits));
    ir::set_operand(op, access.memref_at, descriptor::with_elements(b, access.memref, integer(stored)));
    if let Some(at) = access.data_at {
        rewrite::change_operand(b.context, op, at, |data| data.to_bits().resize_unsigned(integer(stored)));
    }
    let wide = number::shaped(results(op).first()?.r#type(), integer(stored));
    rewrite::change_result(b.context, op, 0, wide, |x| {
        x.resize(integer(bits)).cast("arith.bitcast", element)
    });
    Some(())
}
