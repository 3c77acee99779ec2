//! Splits each transfer that is anything but one dense row. MLIR's own splitting crashes on some masks, and misreads
//! others.

use super::{
    Access,
    rows::{for_each_row, row, transposed},
};
use crate::{
    affine::Expr,
    lower::{
        arrays,
        int::{Flag, Int},
        number::{self, Number},
        rewrite, shapes,
    },
    mlir::{
        affine, attributes,
        builder::{Builder, Value, results},
        inspect, ir, types,
    },
};
use itertools::Itertools;
use melior::ir::{Type, ValueLike, attribute::DenseI64ArrayAttribute};

/// A dimension of a transfer's vector that runs along one of the memref.
#[derive(Clone, Copy)]
struct Run {
    in_vector: usize,
    in_memref: usize,
    length: u64,
    is_in_bounds: bool,
}

impl Run {
    /// Whether the transfer moves what lies at `index`. A broken promise is left to the check of the access.
    fn holds<'c>(self, b: &Builder<'c>, index: Value<'c>, sizes: &[Int<'c>]) -> Flag<'c> {
        if self.is_in_bounds {
            Flag::Known(true)
        } else {
            sizes[self.in_memref].at_most(b, Int::of(index)).not(b)
        }
    }
}

pub fn split<'c>(b: &Builder<'c>, access: &Access<'c>) -> Option<()> {
    let (op, shape) = (access.op, number::shape(access.moved()));
    let map = affine::results(affine::map(ir::attribute(op, "permutation_map")?)?);
    let promises = attributes::array(ir::attribute(op, "in_bounds")?)?;
    let run = |(in_vector, index): (usize, &Expr)| {
        let &Expr::Dim(in_memref) = index else { return None };
        let is_in_bounds = promises[in_vector].to_string() == "true";
        Some(Run { in_vector, in_memref, length: shape[in_vector], is_in_bounds })
    };
    // The mask has its dimensions in this order too.
    let runs = map.iter().enumerate().filter_map(run).sorted_by_key(|run| run.in_memref).collect_vec();
    let (&inner, outer) = runs.split_last()?;
    let strides = types::layout(access.memref.r#type()).map(|layout| layout.strides).unwrap_or_default();
    let is_dense = inner.in_memref + 1 == strides.len() && strides[inner.in_memref] == Some(1);
    if is_dense && shape.len() == 1 {
        return None;
    }

    let (sizes, order) =
        (shapes::measure(b, access.memref), runs.iter().map(|run| run.in_vector).collect_vec());
    let (is_read, data) = (access.name == "transfer_read", Number { b: *b, value: access.data()? });
    let data = if is_read { data } else { transposed(data, &order) };
    let read = for_each_row(&runs.iter().map(|run| run.length).collect_vec(), |position| {
        let (mut indices, mut is_inside) = (access.indices.clone(), Flag::Known(true));
        for (run, &step) in outer.iter().zip(position) {
            let index = (data.with(indices[run.in_memref]) + i128::from(step)).value;
            indices[run.in_memref] = index;
            is_inside = is_inside.and(b, run.holds(b, index, &sizes));
        }
        let lanes = match is_read {
            true => data.with(
                b.op("vector.broadcast", &[data.value]).value(Type::vector(&[inner.length], data.ty())),
            ),
            false => row(data, position),
        };
        let row =
            Row { access, run: inner, indices, lanes, mask: access.mask.map(|mask| row(mask, position)) };
        let moves = |b: &Builder<'c>| if is_dense { row.dense(b) } else { row.lane_by_lane(b, &sizes) };
        when(b, is_inside, row.padding(), moves).pop().map(|value| data.with(value))
    });
    let result = read.map(|read| {
        let repeated = (0..shape.len()).filter(|axis| !order.contains(axis));
        let axes = repeated.chain(order.iter().copied()).collect_vec();
        let ty = Type::vector(&axes.iter().map(|&axis| shape[axis]).collect_vec(), read.element());
        let whole = read.with(b.op("vector.broadcast", &[read.value]).value(ty));
        transposed(whole, &(0..axes.len()).sorted_by_key(|&at| axes[at]).collect_vec())
    });
    rewrite::replace(op, result.as_slice());
    Some(())
}

/// One row of a transfer.
struct Row<'a, 'c> {
    access: &'a Access<'c>,
    run: Run,
    indices: Vec<Value<'c>>,
    /// What is written, or the padding.
    lanes: Number<'c>,
    mask: Option<Number<'c>>,
}

/// What `then` builds if the condition holds, and else `otherwise`.
fn when<'c>(
    b: &Builder<'c>,
    condition: Flag<'c>,
    otherwise: &[Value<'c>],
    then: impl Fn(&Builder<'c>) -> Vec<Value<'c>>,
) -> Vec<Value<'c>> {
    match condition {
        Flag::Known(true) => then(b),
        Flag::Known(false) => otherwise.into(),
        Flag::Dynamic(holds) => b.branch(holds, then, |_| otherwise.into()),
    }
}

impl<'c> Row<'_, 'c> {
    /// What a read gives where it reads nothing. A write gives no value.
    fn padding(&self) -> &[Value<'c>] {
        if self.access.name == "transfer_read" { std::slice::from_ref(&self.lanes.value) } else { &[] }
    }

    /// The same kind of transfer, in the one form that MLIR converts directly.
    fn dense(&self, b: &Builder<'c>) -> Vec<Value<'c>> {
        let (access, rank) = (self.access, self.indices.len());
        let mask = self.mask.map(|mask| mask.value);
        let (memref, mask) = (&[access.memref][..], mask.as_slice());
        let groups = match access.data().filter(|_| !self.padding().is_empty()) {
            Some(padding) => [memref, &self.indices, &[padding], mask].map(<[_]>::to_vec),
            None => [&[self.lanes.value], memref, &self.indices, mask].map(<[_]>::to_vec),
        };
        let transfer = (b.op(ir::name(access.op), &groups.concat()))
            .segments(&groups.each_ref().map(Vec::len))
            .attribute("permutation_map", affine::map_attribute(b.context, rank, &[Expr::Dim(rank - 1)]))
            .attribute("in_bounds", b.parse_attribute(&format!("[{}]", self.run.is_in_bounds)));
        results(transfer.build(&self.padding().iter().map(ValueLike::r#type).collect_vec()))
    }

    fn lane_by_lane(&self, b: &Builder<'c>, sizes: &[Int<'c>]) -> Vec<Value<'c>> {
        let range = arrays::ranges(&[Int::Const(self.run.length.into())]);
        let by_operand = DenseI64ArrayAttribute::new(b.context, &[inspect::DYNAMIC]);
        arrays::for_each(b, &range, self.padding(), |b, lane, read| {
            let pick = |b: &Builder<'c>, vector: Number<'c>| {
                let op = b.op("vector.extract", &[vector.value, lane[0]]);
                op.attribute("static_position", by_operand).value(vector.element())
            };
            let (axis, mut indices) = (self.run.in_memref, self.indices.clone());
            indices[axis] = b.op("arith.addi", &[indices[axis], lane[0]]).value(lane[0].r#type());
            let is_active = self.mask.map_or(Flag::Known(true), |mask| Flag::Dynamic(pick(b, mask)));
            let place = [&[self.access.memref], &indices[..]].concat();
            when(b, is_active.and(b, self.run.holds(b, indices[axis], sizes)), read, |b| {
                let Some(&read) = read.first() else {
                    b.op("memref.store", &[&[pick(b, self.lanes)], &place[..]].concat()).build(&[]);
                    return Vec::new();
                };
                let element = b.op("memref.load", &place).value(self.lanes.element());
                let op = b.op("vector.insert", &[element, read, lane[0]]);
                vec![op.attribute("static_position", by_operand).value(read.r#type())]
            })
        })
    }
}
