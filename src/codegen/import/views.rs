//! Reads tensors through reshapes, slices and casts, which then cost nothing.

use super::{Importer, body};
use crate::{
    mlir::{
        builder::{Op, Value, results},
        inspect::{self, DYNAMIC, value_key},
        ir, types,
    },
    nest::{Access, BufferId, Loop, Nest, Node, Poly},
};
use itertools::Itertools;
use melior::ir::{TypeLike, ValueLike};

/// A tensor's shape, and its element as a function of its indices, which stand as loops.
#[derive(Clone)]
pub struct View {
    pub shape: Vec<Poly>,
    pub element: Node,
}

impl View {
    pub fn whole(buffer: BufferId, shape: Vec<Poly>) -> Self {
        Self { element: Node::Load(Access::at_loops(buffer, shape.len())), shape }
    }

    /// One for each dimension.
    pub fn loops(&self) -> Vec<Loop> {
        self.shape.iter().map(Loop::parallel).collect()
    }

    pub fn at(&self, indices: &[Poly]) -> Node {
        self.element.clone().map_indices(|index| index.at(indices))
    }
}

/// Whether the value is a tensor that a graph can hold.
pub fn can_be_read(tensor: Value) -> bool {
    tensor.r#type().is_ranked_tensor()
        && body::machine_type(tensor.r#type()).is_some()
        && types::shape(tensor.r#type()).is_some_and(|shape| shape.len() <= Nest::MAX_LOOPS)
}

/// The tensor that an op only looks at in another way.
pub fn source<'c>(op: Op<'c>) -> Option<Value<'c>> {
    let source = *ir::operands(op).first().filter(|source| source.r#type().is_ranked_tensor())?;
    let (before, after) = (types::shape(source.r#type())?, types::shape(results(op).first()?.r#type())?);
    let is_view = match ir::name(op) {
        "tensor.cast" | "tensor.expand_shape" => true,
        "tensor.collapse_shape" => {
            let inner = joined_dims(op, &before).into_iter().flat_map(|dims| dims.into_iter().skip(1));
            inner.map(|dim| before[dim]).all(|size| size.is_some_and(|size| size > 0))
        }
        "tensor.reshape" => before.iter().chain(&after).all(|size| size.is_some_and(|size| size > 0)),
        "tensor.extract_slice" => {
            let open_steps =
                inspect::i64_array(op, "static_strides").into_iter().filter(|&it| it == DYNAMIC).count();
            ir::operands(op)
                .into_iter()
                .rev()
                .take(open_steps)
                .all(|step| inspect::integer_constant(step).is_some())
        }
        _ => false,
    };
    (is_view && before.len().max(after.len()) <= Nest::MAX_LOOPS).then_some(source)
}

/// The groups of a `collapse_shape` without their dimensions of size 1, whose index is always 0.
fn joined_dims(op: Op, source: &[Option<i64>]) -> Vec<Vec<usize>> {
    let mut groups = inspect::reshape_groups(op);
    groups.iter_mut().for_each(|dims| dims.retain(|&dim| source[dim] != Some(1)));
    groups
}

impl<'c> Importer<'c> {
    pub(super) fn define(&mut self, value: Value, view: View) {
        self.views.insert(value_key(value), view);
    }

    pub(super) fn view(&mut self, value: Value<'c>) -> View {
        let unknown = |&value: &Value| !self.views.contains_key(&value_key(value));
        let chain =
            std::iter::successors(Some(value), |&value| source(ir::defining_op(value)?)).take_while(unknown);
        for value in chain.collect_vec().into_iter().rev() {
            let view = match ir::defining_op(value).and_then(|op| Some((op, source(op)?))) {
                Some((op, source)) => {
                    let view = self.through(op, &self.views[&value_key(source)].clone());
                    self.stored_if_intricate(op, view)
                }
                None => self.leaf(value),
            };
            self.define(value, view);
        }
        self.views[&value_key(value)].clone()
    }

    fn leaf(&mut self, value: Value<'c>) -> View {
        let sizes =
            types::shape(value.r#type()).unwrap_or_default().into_iter().map(|size| size.unwrap_or(DYNAMIC));
        // What an empty tensor holds is anyone's choice.
        if let Some(empty) = inspect::defined_by(value, "tensor.empty") {
            return View {
                shape: self.list(sizes, &mut ir::operands(empty).into_iter()),
                element: Node::Const(0),
            };
        }
        if let Some(bits) = body::constant_bits(value) {
            return View { shape: sizes.map(Poly::from).collect(), element: Node::Const(bits) };
        }
        let buffer = self.operand(value);
        View::whole(buffer, self.imported.graph.buffers[buffer].shape.clone())
    }

    fn through(&mut self, op: Op<'c>, source: &View) -> View {
        let (shape, indices) = match ir::name(op) {
            "tensor.expand_shape" => {
                let sizes = inspect::i64_array(op, "static_output_shape").into_iter();
                let shape = self.list(sizes, &mut ir::operands(op).into_iter().skip(1));
                let joined = |dims: Vec<usize>| {
                    dims.iter().fold(Poly::default(), |index, &dim| index * &shape[dim] + Poly::of_loop(dim))
                };
                let indices = inspect::reshape_groups(op).into_iter().map(joined).collect_vec();
                (shape, indices)
            }
            "tensor.collapse_shape" => {
                let groups = joined_dims(op, &types::shape(ir::operand(op, 0).r#type()).unwrap_or_default());
                collapsed(&source.shape, &groups)
            }
            "tensor.extract_slice" => {
                let [offsets, shape, strides] = self.slice(op, 1);
                let indices = offsets.iter().zip(strides).enumerate();
                (shape, indices.map(|(dim, (offset, stride))| Poly::of_loop(dim) * stride + offset).collect())
            }
            "tensor.reshape" => {
                let [before, after] = [ir::operand(op, 0), results(op)[0]]
                    .map(|side| types::shape(side.r#type()).into_iter().flatten().flatten().collect_vec());
                let after = after.into_iter().map(Poly::from).collect_vec();
                (after.clone(), reshaped(&before, &after))
            }
            _ => (source.shape.clone(), (0..source.shape.len()).map(Poly::of_loop).collect()),
        };
        View { shape: self.known_sizes(results(op)[0], shape), element: source.at(&indices) }
    }
}

/// The shape with each group of dimensions as one, and the old indices of the element that the loops pick in it.
fn collapsed(shape: &[Poly], groups: &[Vec<usize>]) -> (Vec<Poly>, Vec<Poly>) {
    let elements = |dims: &[usize]| dims.iter().map(|&dim| &shape[dim]).product::<Poly>();
    let mut indices = vec![Poly::default(); shape.len()];
    for (flat, dims) in groups.iter().enumerate() {
        let quotient = |from: usize| Poly::of_loop(flat).floor_div(elements(&dims[from..]).offset());
        for (place, &dim) in dims.iter().enumerate() {
            let above = if place == 0 { Poly::default() } else { quotient(place) * &shape[dim] };
            indices[dim] = quotient(place + 1) - above;
        }
    }
    (groups.iter().map(|dims| elements(dims)).collect(), indices)
}

/// The indices in the shape `before` of the element that the loops pick in the shape `after`.
fn reshaped(before: &[i64], after: &[Poly]) -> Vec<Poly> {
    let flat =
        after.iter().enumerate().fold(Poly::default(), |flat, (dim, size)| flat * size + Poly::of_loop(dim));
    let quotient = |from: usize| flat.floor_div(before[from..].iter().product()).within(after);
    (0..before.len()).map(|dim| quotient(dim + 1) - quotient(dim) * before[dim]).collect()
}
