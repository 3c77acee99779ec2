//! Slices and reshapes of tensors and memrefs, as their ops spell them.

use super::{
    arrays,
    int::{self, Int},
};
use crate::mlir::{
    builder::{Builder, NewOp, Op, Value},
    inspect, ir,
    types::{self, Layout},
};
use melior::ir::{Attribute, Type, TypeLike, ValueLike, attribute::ArrayAttribute};

#[derive(Clone, PartialEq)]
pub struct Slice<'c> {
    pub offsets: Vec<Int<'c>>,
    pub sizes: Vec<Int<'c>>,
    pub steps: Vec<Int<'c>>,
}

const LISTS: [&str; 3] = ["static_offsets", "static_sizes", "static_strides"];

impl<'c> Slice<'c> {
    /// That of an op that extracts, inserts or views a slice.
    pub fn of(op: Op<'c>) -> Self {
        let arrays = if ir::name(op).ends_with("insert_slice") { 2 } else { 1 };
        let mut operands = ir::operands(op).into_iter().skip(arrays);
        let [offsets, sizes, steps] = LISTS.map(|list| int::read_list(op, list, &mut operands));
        Self { offsets, sizes, steps }
    }

    /// A slice without gaps.
    pub fn block(offsets: Vec<Int<'c>>, sizes: &[Int<'c>]) -> Self {
        Self { offsets, sizes: sizes.to_vec(), steps: vec![Int::Const(1); sizes.len()] }
    }

    /// The block that starts at the first element.
    pub fn corner(sizes: &[Int<'c>]) -> Self {
        Self::block(vec![Int::ZERO; sizes.len()], sizes)
    }

    /// Starts an op that takes `leading` and then these lists.
    pub fn op(&self, b: &Builder<'c>, name: &str, leading: &[Value<'c>]) -> NewOp<'c> {
        let lists = [&self.offsets, &self.sizes, &self.steps].map(|list| int::split_list(b, list));
        let operands = leading.iter().chain(lists.iter().flat_map(|list| &list.1)).copied();
        let segments = leading.iter().map(|_| 1).chain(lists.iter().map(|list| list.1.len()));
        let op = b.op(name, &operands.collect::<Vec<_>>()).segments(&segments.collect::<Vec<_>>());
        LISTS.into_iter().zip(&lists).fold(op, |op, (name, list)| op.attribute(name, list.0))
    }

    /// This part of a tensor or of a strided memref, with all of its dimensions.
    pub fn extract(&self, b: &Builder<'c>, array: Value<'c>) -> Value<'c> {
        if array.r#type().is_tensor() {
            return self.op(b, "tensor.extract_slice", &[array]).value(arrays::resized(array, &self.sizes));
        }
        let mut spelt = self.clone();
        // An empty slice may start anywhere, but MLIR's verifier refuses that of an offset that it can see.
        for (offset, size) in spelt.offsets.iter_mut().zip(types::shape(array.r#type()).unwrap_or_default()) {
            if offset.known().is_some_and(|offset| !(0..size.unwrap_or(i64::MAX)).contains(&offset)) {
                *offset = Int::Dynamic(offset.index(b));
            }
        }
        spelt.op(b, "memref.subview", &[array]).value(spelt.view_type(array.r#type()))
    }

    /// The tensor `whole` with this part replaced.
    pub fn insert(&self, b: &Builder<'c>, part: Value<'c>, whole: Value<'c>) -> Value<'c> {
        self.op(b, "tensor.insert_slice", &[part, whole]).value(whole.r#type())
    }

    /// MLIR's verifier wants just the strides and the offset that it can work out itself.
    fn view_type(&self, whole: Type<'c>) -> Type<'c> {
        let Layout { strides, offset } = types::layout(whole).expect("the memref is strided");
        let scaled = |(factor, stride): (&Int, &Option<i64>)| match (factor.known(), *stride) {
            (Some(0), _) | (_, Some(0)) => Some(0),
            (factor, stride) => Some(factor?.wrapping_mul(stride?)),
        };
        let mut terms = self.offsets.iter().zip(&strides).map(scaled);
        let offset =
            offset.and_then(|offset| terms.try_fold(offset, |sum, term| Some(sum.wrapping_add(term?))));
        let strides = self.steps.iter().zip(&strides).map(scaled).collect();
        types::strided(whole, &arrays::shape(&self.sizes), Layout { strides, offset })
    }
}

/// The dimensions of the slice in `op` that `part` has. An op may leave out dimensions of size 1.
pub fn kept_axes(op: Op, part: Type) -> Vec<usize> {
    let (sizes, shape) = (inspect::i64_array(op, "static_sizes"), types::shape(part).unwrap_or_default());
    let mut kept = Vec::new();
    for (axis, &size) in sizes.iter().enumerate() {
        if size != 1 || shape.get(kept.len()) == Some(&Some(1)) {
            kept.push(axis);
        }
    }
    kept
}

/// For each dimension on the flatter side of a reshape, those on the other side that it stands for.
#[derive(PartialEq)]
pub struct Groups(pub Vec<Vec<usize>>);

impl Groups {
    pub fn of(op: Op) -> Self {
        Self(inspect::reshape_groups(op))
    }

    /// Joins each of `rank` dimensions that is not in `kept` to a neighbour that is.
    pub fn keeping(kept: &[usize], rank: usize) -> Self {
        let start = |index: usize| if index == 0 { 0 } else { kept.get(index).copied().unwrap_or(rank) };
        Self((0..kept.len()).map(|index| (start(index)..start(index + 1)).collect()).collect())
    }

    /// The sizes on the flatter side.
    pub fn products<'c>(&self, b: &Builder<'c>, sizes: &[Int<'c>]) -> Vec<Int<'c>> {
        let factors = |group: &Vec<usize>| group.iter().map(|&axis| sizes[axis]).collect::<Vec<_>>();
        self.0.iter().map(|group| Int::product(b, &factors(group))).collect()
    }

    /// The strides on the other side, from those on the flatter one.
    pub fn split_strides<'c>(&self, b: &Builder<'c>, flat: &[Int<'c>], sizes: &[Int<'c>]) -> Vec<Int<'c>> {
        let mut strides = vec![Int::Const(1); sizes.len()];
        for (group, &(mut stride)) in self.0.iter().zip(flat) {
            for &axis in group.iter().rev() {
                strides[axis] = stride.narrow(b);
                stride = stride.times(b, sizes[axis]);
            }
        }
        strides
    }

    /// Whether the reshape only adds or removes dimensions of size 1. `shape` is that of its less flat side.
    pub fn moves_only_units(&self, shape: &[Option<i64>]) -> bool {
        self.0.iter().all(|group| group.iter().filter(|&&axis| shape[axis] != Some(1)).count() <= 1)
    }

    fn flatter_type<'c>(&self, like: Value<'c>, shape: &[Option<i64>]) -> Type<'c> {
        let product =
            |group: &Vec<usize>| group.iter().try_fold(1, |n: i64, &axis| n.checked_mul(shape[axis]?));
        arrays::array_type(
            like,
            types::element(like.r#type()),
            &self.0.iter().map(product).collect::<Vec<_>>(),
        )
    }

    fn op<'c>(&self, b: &Builder<'c>, name: &str, operands: &[Value<'c>]) -> NewOp<'c> {
        let list = |items: Vec<Attribute<'c>>| Attribute::from(ArrayAttribute::new(b.context, &items));
        let group =
            |axes: &Vec<usize>| list(axes.iter().map(|&axis| b.word_attribute(axis as i64)).collect());
        let dialect = if operands[0].r#type().is_tensor() { "tensor" } else { "memref" };
        b.op(&format!("{dialect}.{name}"), operands)
            .attribute("reassociation", list(self.0.iter().map(group).collect()))
    }

    /// Joins dimensions of a tensor or a row-major memref.
    pub fn collapse<'c>(&self, b: &Builder<'c>, array: Value<'c>) -> Value<'c> {
        let ty = self.flatter_type(array, &types::shape(array.r#type()).unwrap_or_default());
        self.op(b, "collapse_shape", &[array]).value(ty)
    }

    /// Splits dimensions of a tensor or a row-major memref.
    pub fn expand<'c>(&self, b: &Builder<'c>, array: Value<'c>, sizes: &[Int<'c>]) -> Value<'c> {
        let (known, mut operands) = int::split_list(b, sizes);
        operands.insert(0, arrays::cast(b, array, self.flatter_type(array, &arrays::shape(sizes))));
        (self.op(b, "expand_shape", &operands))
            .attribute("static_output_shape", known)
            .value(arrays::resized(array, sizes))
    }
}

/// The sizes that an `expand_shape` asks for.
pub fn expanded_sizes<'c>(op: Op<'c>) -> Vec<Int<'c>> {
    int::read_list(op, "static_output_shape", &mut ir::operands(op).into_iter().skip(1))
}
