//! Reads tensors through reshapes, slices and casts, which then cost nothing.

use super::{Importer, Source, body, origin};
use crate::{
    affine::Expr,
    mlir::{
        affine,
        builder::{Op, Value, results},
        inspect::{self, DYNAMIC, value_key},
        ir, types,
    },
    nest::{Access, Body, BufferId, Loop, Nest, Node, Poly, Stage, Store},
    scalar::ElementType,
};
use itertools::Itertools;
use melior::ir::{TypeLike, ValueLike};

/// How many ops deep a size is followed to what it was computed from.
pub const FORMULA_DEPTH: usize = 8;

/// A tensor's shape, and its element as a function of its indices, which stand as loops.
#[derive(Clone)]
pub struct View {
    pub shape: Vec<Poly>,
    pub element: Node,
}

impl View {
    pub fn whole(buffer: BufferId, shape: Vec<Poly>) -> Self {
        Self {
            element: Node::Load(Access::at_indices(buffer, (0..shape.len()).map(Poly::of_loop).collect())),
            shape,
        }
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
                    stored_if_intricate(self, op, view)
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
        let inner = |shape: &[Poly], dims: &[usize]| dims.iter().map(|&dim| &shape[dim]).product::<Poly>();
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
                let mut indices = vec![Poly::default(); source.shape.len()];
                let groups = joined_dims(op, &types::shape(ir::operand(op, 0).r#type()).unwrap_or_default());
                for (flat, dims) in groups.iter().enumerate() {
                    let quotient = |from: usize| {
                        Poly::of_loop(flat).floor_div(inner(&source.shape, &dims[from..]).offset())
                    };
                    for (place, &dim) in dims.iter().enumerate() {
                        let above =
                            if place == 0 { Poly::default() } else { quotient(place) * &source.shape[dim] };
                        indices[dim] = quotient(place + 1) - above;
                    }
                }
                (groups.iter().map(|dims| inner(&source.shape, dims)).collect(), indices)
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
        View { shape: known_sizes(self, results(op)[0], shape), element: source.at(&indices) }
    }

    /// The offsets, the sizes and the steps of an op whose first so many operands are tensors.
    pub(super) fn slice(&mut self, op: Op<'c>, tensors: usize) -> [Vec<Poly>; 3] {
        let mut operands = ir::operands(op).into_iter().skip(tensors);
        ["static_offsets", "static_sizes", "static_strides"]
            .map(|name| self.list(inspect::i64_array(op, name).into_iter(), &mut operands))
    }

    /// Reads a list that MLIR splits into an attribute and operands.
    fn list(
        &mut self,
        known: impl ExactSizeIterator<Item = i64>,
        operands: &mut impl Iterator<Item = Value<'c>>,
    ) -> Vec<Poly> {
        let rank = known.len();
        let entry = |known| match known {
            DYNAMIC => self.index(operands.next().expect("each dynamic entry has an operand"), rank),
            _ => known.into(),
        };
        known.map(entry).collect()
    }

    pub(super) fn index(&mut self, value: Value<'c>, rank: usize) -> Poly {
        self.formula(value, FORMULA_DEPTH).unwrap_or_else(|| {
            self.operand(value);
            self.imported.size(Source::Value(self.known[&value_key(value)].0), rank)
        })
    }

    /// How often a loop from zero to `end` runs.
    pub(super) fn trips(&mut self, end: Value<'c>, rank: usize) -> Poly {
        let params = self.imported.params.len();
        let count = self.index(end, rank);
        // A number that is new to the graph has not been checked as a size.
        let is_new = self.imported.params[params..].iter().any(|source| matches!(source, Source::Value(_)));
        if count.is_natural() && !is_new { count } else { count.greatest(&0.into()) }
    }

    /// A number in terms of the sizes of known tensors, so that equal sizes are seen to be. No other value will
    /// do for a term, since the planner takes its parameters to be natural.
    pub(super) fn formula(&mut self, value: Value<'c>, depth: usize) -> Option<Poly> {
        if let Some(constant) = inspect::integer_constant(value) {
            return Some(constant.into());
        }
        let is_wide = types::scalar_type(value.r#type())?.bits() >= 64;
        let op = ir::defining_op(value).filter(|_| is_wide && depth > 0)?;
        let mut term = |index| {
            let operand = ir::operand(op, index);
            self.formula(operand, depth - 1).or_else(|| self.given_size(operand))
        };
        let formula = match ir::name(op) {
            "tensor.dim" => {
                let dim = usize::try_from(inspect::integer_constant(ir::operand(op, 1))?).ok()?;
                let tensor = ir::operand(op, 0);
                // No map will tie the sizes of a tensor that is gathered from to those of the loops.
                let is_gathered = || ir::uses(tensor).iter().any(|user| ir::name(user.0) == "tensor.extract");
                let is_known =
                    self.views.contains_key(&value_key(tensor)) || can_be_read(tensor) && is_gathered();
                is_known.then(|| self.view(tensor))?.shape.get(dim)?.clone()
            }
            "arith.index_cast" => term(0)?,
            "arith.addi" => term(0)? + term(1)?,
            "arith.subi" => term(0)? - term(1)?,
            "arith.muli" => term(0)? * term(1)?,
            "arith.minsi" => term(0)?.least(&term(1)?),
            "arith.maxsi" => term(0)?.greatest(&term(1)?),
            "arith.maxui" => term(0).filter(is_count)?.greatest(&term(1).filter(is_count)?),
            "arith.divsi" => {
                let divisor = term(1)?.constant().filter(|&divisor| divisor > 0)?;
                term(0).filter(is_count)?.floor_div(divisor)
            }
            "affine.apply" => {
                let map = affine::map(ir::attribute(op, "map")?)?;
                let as_dim = |leaf: &Expr| leaf.as_symbol().map(|symbol| Expr::Dim(map.dim_count() + symbol));
                let terms = (0..ir::operands(op).len()).map(term).collect::<Option<Vec<_>>>()?;
                Poly::from_affine(&affine::results(map)[0].substitute(&as_dim))?.at(&terms)
            }
            _ => return None,
        };
        (!formula.is_intricate()).then_some(formula)
    }

    /// The parameter for a number from outside, if it is the size of a new tensor.
    fn given_size(&self, value: Value<'c>) -> Option<Poly> {
        let source = Source::Value(self.known.get(&value_key(value))?.0);
        let param = self.imported.params.iter().position(|&known| known == source)?;
        ir::uses(value).iter().any(|user| ir::name(user.0) == "tensor.empty").then(|| Poly::param(param))
    }
}

/// Whether a formula is natural, and so small a multiple of sizes that the program's own integers have not wrapped.
fn is_count(formula: &Poly) -> bool {
    let is_small = |(factors, times): &(Vec<_>, i64)| factors.len() <= 1 && times.unsigned_abs() < 1 << 16;
    formula.is_natural() && formula.terms().iter().all(is_small)
}

/// The indices in the shape `before` of the element that the loops pick in the shape `after`.
fn reshaped(before: &[i64], after: &[Poly]) -> Vec<Poly> {
    let flat =
        after.iter().enumerate().fold(Poly::default(), |flat, (dim, size)| flat * size + Poly::of_loop(dim));
    let quotient = |from: usize| flat.floor_div(before[from..].iter().product()).within(after);
    (0..before.len()).map(|dim| quotient(dim + 1) - quotient(dim) * before[dim]).collect()
}

/// Copies a view whose indices have grown long, so that the next view starts from plain ones.
fn stored_if_intricate(importer: &mut Importer, op: Op, view: View) -> View {
    let Node::Load(access) = &view.element else { return view };
    if !access.indices().iter().any(Poly::is_intricate) {
        return view;
    }
    let element = importer.imported.graph.buffers[access.buffer].element;
    stored(importer, op, view, element)
}

/// Copies a view into a temporary.
pub fn stored(importer: &mut Importer, op: Op, view: View, element: ElementType) -> View {
    let buffer = importer.imported.graph.add_temporary(element, view.shape.clone());
    copy(importer, op, buffer, &view);
    View::whole(buffer, view.shape)
}

/// Adds a stage that sets a whole buffer.
pub fn copy(importer: &mut Importer, op: Op, buffer: BufferId, view: &View) {
    let whole = view.shape.iter().map(|size| (Poly::default(), size.clone())).collect_vec();
    write(importer, op, buffer, view.element.clone(), &whole);
}

/// Adds a stage that sets a part of a buffer. `part` has the first index and the size for each dimension.
pub fn write(importer: &mut Importer, op: Op, buffer: BufferId, node: Node, part: &[(Poly, Poly)]) {
    let (graph, mut body) = (&mut importer.imported.graph, Body::default());
    let indices = part.iter().enumerate().map(|(dim, (first, _))| Poly::of_loop(dim) + first).collect();
    let value = body.add(node, graph.buffers[buffer].element);
    let stores = vec![Store { access: Access::at_indices(buffer, indices), value }];
    let loops = part.iter().map(|dim| Loop::parallel(&dim.1)).collect();
    graph.stages.push(Stage::new(Nest { loops, body, reductions: Vec::new(), stores }, origin(op)));
}

/// A shape in which each size that the value's type states is that number.
pub fn known_sizes(importer: &mut Importer, value: Value, shape: Vec<Poly>) -> Vec<Poly> {
    let stated = types::shape(value.r#type()).unwrap_or_default();
    let sizes = shape.into_iter().zip(stated).map(|(size, stated)| match stated {
        Some(stated) if size != stated.into() => {
            importer.equal.push((size, stated.into()));
            stated.into()
        }
        _ => size,
    });
    sizes.collect()
}
