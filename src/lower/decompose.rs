//! Rewrites `linalg.pack` and `unpack` as generics, pads and reshapes.

use super::{
    int::{self, Int},
    module::Lowering,
    shapes::Sizes,
};
use crate::{
    affine::Expr,
    mlir::{
        attributes,
        builder::{Builder, Op, Value, results},
        generic::{self, Loops},
        inspect, ir, types,
    },
};
use melior::ir::{
    Attribute, Type, TypeLike, ValueLike,
    attribute::ArrayAttribute,
    r#type::{MemRefType, RankedTensorType},
};

pub fn composite_ops(lowering: &mut Lowering<'_>) {
    for op in lowering.ops() {
        let result = match ir::name(op) {
            "linalg.pack" => Tiling::new(lowering, op, 1).pack(op),
            "linalg.unpack" => Tiling::new(lowering, op, 0).unpack(op),
            _ => continue,
        };
        ir::replace(op, &[result]);
    }
}

/// A new tensor or memref, whose elements are not yet set.
pub fn create<'c>(b: &Builder<'c>, ty: Type<'c>, dynamic_sizes: &[Value<'c>]) -> Value<'c> {
    if ty.is_tensor() {
        return b.op("tensor.empty", dynamic_sizes).value(ty);
    }
    b.op("memref.alloc", dynamic_sizes).segments(&[dynamic_sizes.len(), 0]).value(ty)
}

/// Builds a generic with one output, and gives that output. Loops that it does not index are reductions.
pub fn compute<'c>(
    b: &Builder<'c>,
    loops: usize,
    inputs: &[(Value<'c>, &[Expr])],
    output: (Value<'c>, &[Expr]),
    body: impl FnOnce(&Builder<'c>, &[Value<'c>]) -> Value<'c>,
) -> Value<'c> {
    let (operands, maps): (Vec<_>, Vec<_>) =
        inputs.iter().chain([&output]).map(|&(v, map)| (v, map.to_vec())).unzip();
    let elements: Vec<_> = operands.iter().map(|operand| types::element(operand.r#type())).collect();
    let (region, inside, arguments) = b.region(&elements);
    inside.op("linalg.yield", &[body(&inside, &arguments)]).build(&[]);
    let reductions: Vec<_> = (0..loops).map(|dim| !output.1.contains(&Expr::Dim(dim))).collect();
    let loops = Loops::new(b.context, &maps, &reductions);
    let op = generic::build(b, &operands[..inputs.len()], &[output.0], loops, region);
    results(op).pop().unwrap_or(output.0)
}

pub fn identity(rank: usize) -> Vec<Expr> {
    (0..rank).map(Expr::Dim).collect()
}

/// The type of `like`, with other sizes.
fn resized<'c>(like: Value<'c>, sizes: &[Int<'c>]) -> Type<'c> {
    array_type(like, sizes, types::element(like.r#type()))
}

/// A tensor type if `like` is a tensor, and otherwise a memref type.
fn array_type<'c>(like: Value<'c>, sizes: &[Int<'c>], element: Type<'c>) -> Type<'c> {
    let shape = sizes.iter().map(|size| size.known().unwrap_or(inspect::DYNAMIC));
    if like.r#type().is_tensor() {
        RankedTensorType::new(&shape.map(|size| size as u64).collect::<Vec<_>>(), element, None).into()
    } else {
        MemRefType::new(element, &shape.collect::<Vec<_>>(), None, None).into()
    }
}

pub fn create_like<'c>(b: &Builder<'c>, like: Value<'c>, sizes: &[Int<'c>]) -> Value<'c> {
    create_of(b, like, sizes, types::element(like.r#type()))
}

/// As [`create_like`], with other elements.
pub fn create_of<'c>(b: &Builder<'c>, like: Value<'c>, sizes: &[Int<'c>], element: Type<'c>) -> Value<'c> {
    create(b, array_type(like, sizes, element), &int::split_list(b, sizes).1)
}

pub fn cast<'c>(b: &Builder<'c>, value: Value<'c>, ty: Type<'c>) -> Value<'c> {
    if value.r#type() == ty { value } else { b.op("tensor.cast", &[value]).value(ty) }
}

/// How a packed tensor relates to the plain one. Between them stands the split tensor, which has the
/// plain one's order, and a count and a tile in place of each tiled dimension.
struct Tiling<'c> {
    b: Builder<'c>,
    plain_sizes: Vec<Int<'c>>,
    /// The plain sizes, rounded up to whole tiles.
    padded_sizes: Vec<Int<'c>>,
    split_sizes: Vec<Int<'c>>,
    /// The packed dimension that each split one is.
    split_map: Vec<Expr>,
    reassociation: Attribute<'c>,
}

impl<'c> Tiling<'c> {
    /// `packed` is the number of the operand that is packed. Also checks that the sizes agree.
    fn new(lowering: &mut Lowering<'c>, op: Op<'c>, packed: usize) -> Self {
        let b = &Builder::before(lowering.context, op);
        let sizes = |operand: usize| Sizes::new(b.context).of(ir::operands(op)[operand]);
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
            let number = |dim| b.word_attribute(dim as i64);
            let members: Vec<_> = (split.len()..split.len() + group.len()).map(number).collect();
            groups.push(ArrayAttribute::new(b.context, &members).into());
            padded_sizes.push(padded);
            split.extend(group);
        }
        Self {
            b: *b,
            plain_sizes,
            padded_sizes,
            split_sizes: split.iter().map(|&dim| packed_sizes[dim]).collect(),
            split_map: split.into_iter().map(Expr::Dim).collect(),
            reassociation: ArrayAttribute::new(b.context, &groups).into(),
        }
    }

    fn pack(&self, op: Op<'c>) -> Value<'c> {
        let (b, rank) = (&self.b, self.split_map.len());
        let [mut plain, packed] = [0, 1].map(|index| ir::operands(op)[index]);
        if let Some(value) = padding_value(op).filter(|_| self.plain_sizes != self.padded_sizes) {
            plain = self.pad(plain, value);
        }
        let (shape, mut operands) = int::split_list(b, &self.split_sizes);
        operands.insert(0, cast(b, plain, resized(plain, &self.padded_sizes)));
        let split = (b.op("tensor.expand_shape", &operands))
            .attribute("reassociation", self.reassociation)
            .attribute("static_output_shape", shape)
            .value(resized(plain, &self.split_sizes));
        compute(b, rank, &[(split, &self.split_map)], (packed, &identity(rank)), |_, x| x[0])
    }

    fn pad(&self, plain: Value<'c>, value: Value<'c>) -> Value<'c> {
        let (b, rank) = (&self.b, self.plain_sizes.len());
        let missing =
            self.padded_sizes.iter().zip(&self.plain_sizes).map(|(padded, &size)| padded.minus(b, size));
        let (high, dynamic) = int::split_list(b, &missing.collect::<Vec<_>>());
        let (region, inside, _) = b.region(&vec![Type::index(b.context); rank]);
        inside.op("tensor.yield", &[value]).build(&[]);
        (b.op("tensor.pad", &[&[plain], &dynamic[..]].concat()))
            .attribute("static_low", int::split_list(b, &vec![Int::ZERO; rank]).0)
            .attribute("static_high", high)
            .segments(&[1, 0, dynamic.len()])
            .region(region)
            .value(resized(plain, &self.padded_sizes))
    }

    fn unpack(&self, op: Op<'c>) -> Value<'c> {
        let (b, rank) = (&self.b, self.split_map.len());
        let [packed, destination] = [0, 1].map(|index| ir::operands(op)[index]);
        let empty = create_like(b, packed, &self.split_sizes);
        let split = compute(b, rank, &[(packed, &identity(rank))], (empty, &self.split_map), |_, x| x[0]);
        let padded = (b.op("tensor.collapse_shape", &[split]))
            .attribute("reassociation", self.reassociation)
            .value(resized(packed, &self.padded_sizes));
        if self.plain_sizes == self.padded_sizes {
            return padded;
        }
        corner(b, padded, &self.plain_sizes, destination.r#type())
    }
}

/// The slice of these sizes that starts at the tensor's first element.
pub fn corner<'c>(b: &Builder<'c>, tensor: Value<'c>, sizes: &[Int<'c>], ty: Type<'c>) -> Value<'c> {
    let repeat = |value| int::split_list(b, &vec![Int::Const(value); sizes.len()]).0;
    let (known, dynamic) = int::split_list(b, sizes);
    (b.op("tensor.extract_slice", &[&[tensor], &dynamic[..]].concat()))
        .attribute("static_offsets", repeat(0))
        .attribute("static_sizes", known)
        .attribute("static_strides", repeat(1))
        .segments(&[1, 0, dynamic.len(), 0])
        .value(ty)
}

fn padding_value<'c>(pack: Op<'c>) -> Option<Value<'c>> {
    let segments = attributes::i32_array(ir::attribute(pack, "operandSegmentSizes")?)?;
    (segments[2] == 1).then(|| ir::operands(pack)[2])
}
