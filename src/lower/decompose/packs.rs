//! Rewrites `linalg.pack` and `unpack` as generics, pads and reshapes.

use super::pads::Padding;
use crate::{
    affine::Expr,
    lower::{
        arrays::{cast, compute, create_like, identity},
        int::Int,
        lowering::Lowering,
        shapes,
        slice::{Groups, Slice},
    },
    mlir::{
        builder::{Builder, Op, Value},
        inspect, ir,
    },
};
use melior::ir::ValueLike;

pub fn pack<'c>(lowering: &mut Lowering<'c>, op: Op<'c>) -> Value<'c> {
    let (b, tiling) = (&Builder::before(lowering.context, op), Tiling::new(lowering, op, 1));
    let Tiling { plain_sizes, padded_sizes, split_sizes, split_map, groups } = &tiling;
    let [mut plain, packed] = [0, 1].map(|index| ir::operand(op, index));
    if let Some(value) = padding_value(op).filter(|_| plain_sizes != padded_sizes) {
        let high =
            padded_sizes.iter().zip(plain_sizes).map(|(padded, &size)| padded.minus(b, size)).collect();
        plain =
            Padding { low: vec![Int::ZERO; plain_sizes.len()], high }.apply(b, plain, value, padded_sizes);
    }
    let (split, rank) = (groups.expand(b, plain, split_sizes), split_map.len());
    compute(b, rank, &[(split, split_map)], (packed, &identity(rank)), |_, x| x[0])
}

pub fn unpack<'c>(lowering: &mut Lowering<'c>, op: Op<'c>) -> Value<'c> {
    let (b, tiling) = (&Builder::before(lowering.context, op), Tiling::new(lowering, op, 0));
    let Tiling { plain_sizes, padded_sizes, split_sizes, split_map, groups } = &tiling;
    let [packed, destination] = [0, 1].map(|index| ir::operand(op, index));
    let (empty, rank) = (create_like(b, packed, split_sizes), split_map.len());
    let split = compute(b, rank, &[(packed, &identity(rank))], (empty, split_map), |_, x| x[0]);
    let padded = groups.collapse(b, split);
    let plain =
        if plain_sizes == padded_sizes { padded } else { Slice::corner(plain_sizes).extract(b, padded) };
    cast(b, plain, destination.r#type())
}

/// How a packed tensor relates to the plain one. Between them stands the split tensor, which has the
/// plain one's order, and a count and a tile in place of each tiled dimension.
struct Tiling<'c> {
    plain_sizes: Vec<Int<'c>>,
    /// The plain sizes, rounded up to whole tiles.
    padded_sizes: Vec<Int<'c>>,
    split_sizes: Vec<Int<'c>>,
    /// The packed dimension that each split one is.
    split_map: Vec<Expr>,
    groups: Groups,
}

impl<'c> Tiling<'c> {
    /// `packed` is the number of the operand that is packed. Also checks that the sizes agree.
    fn new(lowering: &mut Lowering<'c>, op: Op<'c>, packed: usize) -> Self {
        let b = &Builder::before(lowering.context, op);
        let sizes = |operand: usize| shapes::measure(b, ir::operand(op, operand));
        let (plain_sizes, packed_sizes) = (sizes(1 - packed), sizes(packed));
        let [order, tiled] = ["outer_dims_perm", "inner_dims_pos"].map(|name| inspect::i64_array(op, name));
        let (mut padded_sizes, mut split, mut groups) = (Vec::new(), Vec::new(), Vec::new());
        for (axis, &size) in plain_sizes.iter().enumerate() {
            let position = |list: &[i64]| list.iter().position(|&dim| dim == axis as i64);
            let tile = position(&tiled).map(|index| plain_sizes.len() + index);
            let group: Vec<_> = [position(&order).unwrap_or(axis)].into_iter().chain(tile).collect();
            let padded = Int::product(b, &group.iter().map(|&dim| packed_sizes[dim]).collect::<Vec<_>>());
            let may_pad = tile.is_some() && (packed == 0 || padding_value(op).is_some());
            let holds = if may_pad { size.at_most(b, padded) } else { size.equals(b, padded) };
            let template =
                format!("'{}' op has {{}} elements in dimension {axis}, but {{}} when packed", ir::name(op));
            lowering.require(b, holds, &template, &[size, padded]);
            groups.push((split.len()..split.len() + group.len()).collect());
            padded_sizes.push(padded);
            split.extend(group);
        }
        Self {
            plain_sizes,
            padded_sizes,
            split_sizes: split.iter().map(|&dim| packed_sizes[dim]).collect(),
            split_map: split.into_iter().map(Expr::Dim).collect(),
            groups: Groups(groups),
        }
    }
}

fn padding_value<'c>(pack: Op<'c>) -> Option<Value<'c>> {
    (inspect::segments(pack)[2] == 1).then(|| ir::operand(pack, 2))
}
