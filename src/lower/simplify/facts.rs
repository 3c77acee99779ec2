//! Finds which values are equal, which integers are constant, and what size each array has.
//!
//! What a loop carries is first assumed to stay as it starts. Where a trip changes it, the search runs again
//! without that assumption. It changes no op, though it adds some that compute sizes.

use super::integers;
use crate::{
    lower::{
        decompose::pads::Padding,
        flow::{self, Channel},
        int::{self, Int},
        lowering::Lowering,
        shapes::Sizes,
        slice::{self, Groups, Slice},
    },
    mlir::{
        attributes,
        builder::{Builder, Op, Value, results},
        inspect::{self, value_key},
        ir, types,
    },
};
use indexmap::IndexMap;
use melior::{
    Context,
    ir::{TypeLike, ValueLike},
};
use rustc_hash::{FxBuildHasher, FxHashSet};

/// How often the search may run before it assumes nothing of any loop. Each run drops all that it sees fail.
const ROUNDS: usize = 8;

pub struct Facts<'c> {
    context: &'c Context,
    /// By a value's key: that value, and the constant or the earlier value that it equals.
    pub equals: IndexMap<usize, (Value<'c>, Int<'c>), FxBuildHasher>,
    pub sizes: Sizes<'c>,
    /// The facts that differ between the sources of a channel: the key of its first target, and a position
    /// in [`Facts::about`].
    varying: FxHashSet<(usize, usize)>,
    assumes: bool,
    assumed_wrongly: bool,
}

impl<'c> Facts<'c> {
    pub fn find(lowering: &Lowering<'c>) -> Self {
        let (context, mut varying) = (lowering.context, FxHashSet::default());
        for round in 1.. {
            let (equals, sizes, assumes) = (IndexMap::default(), Sizes::new(context), round < ROUNDS);
            let mut facts = Self { context, equals, sizes, varying, assumes, assumed_wrongly: false };
            facts.visit(lowering.root());
            if !facts.assumed_wrongly {
                return facts;
            }
            varying = facts.varying;
        }
        unreachable!("the last round assumes nothing")
    }

    fn visit(&mut self, op: Op<'c>) {
        let channels = flow::channels(op);
        for block in ir::blocks(op) {
            let is_argument = |target: &Value| target.is_block_argument() && inspect::owner(*target) == block;
            self.arrive(op, &channels, is_argument);
            ir::ops(block).for_each(|inner| self.visit(inner));
        }
        channels.iter().for_each(|channel| self.compare_sources(op, channel));
        self.arrive(op, &channels, Value::is_operation_result);
        for (position, result) in results(op).into_iter().enumerate() {
            if types::shape(result.r#type()).is_some_and(|shape| shape.contains(&None)) {
                self.infer_sizes(op, position, result);
            } else if let Some(equal) = self.evaluate(op, result) {
                self.note(result, equal);
            }
        }
    }

    fn note(&mut self, value: Value<'c>, equal: Int<'c>) {
        if equal != Int::Dynamic(value) {
            self.equals.insert(value_key(value), (value, equal));
        }
    }

    fn value(&self, value: Value<'c>) -> Int<'c> {
        let plain = || if value.r#type().is_shaped() { Int::Dynamic(value) } else { Int::of(value) };
        self.equals.get(&value_key(value)).map_or_else(plain, |known| known.1)
    }

    /// What a value equals, and then each of its sizes.
    fn about(&mut self, value: Value<'c>) -> Vec<Int<'c>> {
        [vec![self.value(value)], self.sizes.of(value)].concat()
    }

    /// Gives those targets that `is_due` picks the facts of their channel's first source.
    fn arrive(&mut self, op: Op<'c>, channels: &[Channel<'c>], is_due: impl Fn(&Value<'c>) -> bool) {
        for channel in channels.iter().filter(|_| self.assumes || !flow::is_loop(op)).collect::<Vec<_>>() {
            let Some((&target, first)) =
                channel.targets.iter().find(|it| is_due(it)).zip(channel.values().next())
            else {
                continue;
            };
            let holds = |varying: &FxHashSet<_>, (position, fact): (usize, Int<'c>)| {
                let is_visible = !matches!(fact, Int::Dynamic(value) if flow::is_inside(value, op));
                (is_visible && !varying.contains(&(value_key(channel.targets[0]), position))).then_some(fact)
            };
            let facts: Vec<_> =
                self.about(first).into_iter().enumerate().map(|it| holds(&self.varying, it)).collect();
            facts[0].into_iter().for_each(|equal| self.note(target, equal));
            self.sizes.set(target, &facts[1..]);
        }
    }

    fn compare_sources(&mut self, op: Op<'c>, channel: &Channel<'c>) {
        let sources: Vec<_> = channel.values().map(|source| self.about(source)).collect();
        for source in sources.iter().skip(1) {
            for position in (0..source.len()).filter(|&position| source[position] != sources[0][position]) {
                let is_news = self.varying.insert((value_key(channel.targets[0]), position));
                self.assumed_wrongly |= is_news && self.assumes && flow::is_loop(op);
            }
        }
    }

    fn evaluate(&mut self, op: Op<'c>, result: Value<'c>) -> Option<Int<'c>> {
        match ir::name(op) {
            _ if result.r#type().is_shaped() => None,
            "tensor.dim" | "memref.dim" => {
                let axis = usize::try_from(self.value(ir::operand(op, 1)).known()?).ok()?;
                self.sizes.of(ir::operand(op, 0)).get(axis).copied()
            }
            "tensor.rank" | "memref.rank" => {
                Some(Int::Const(types::shape(ir::operand(op, 0).r#type())?.len() as i128))
            }
            "tensor.extract" => match ir::operands(op)[..] {
                [list] => self.element(list, 0),
                [list, index] => self.element(list, usize::try_from(self.value(index).known()?).ok()?),
                _ => None,
            },
            _ => integers::evaluate(op, &|value| self.value(value)),
        }
    }

    /// An element of a list that the program spells out, as it does a shape.
    fn element(&self, list: Value<'c>, position: usize) -> Option<Int<'c>> {
        let op = ir::defining_op(list)?;
        match ir::name(op) {
            "tensor.from_elements" => ir::operands(op).get(position).map(|&element| self.value(element)),
            "arith.constant" => {
                attributes::dense_integer(ir::attribute(op, "value")?, position).map(Int::from)
            }
            _ => None,
        }
    }

    fn infer_sizes(&mut self, op: Op<'c>, position: usize, result: Value<'c>) {
        let b = &Builder::before(self.context, op);
        let (name, shape) = (ir::name(op), types::shape(result.r#type()).unwrap_or_default());
        let sizes = match name.split_once('.').unwrap_or_default() {
            _ if let Some(destination) = flow::destinations(op).nth(position) => {
                self.sizes.of(ir::operand(op, destination))
            }
            ("tensor" | "memref", "cast")
            | ("bufferization", "to_tensor" | "to_buffer" | "materialize_in_destination") => {
                self.sizes.of(ir::operand(op, 0))
            }
            ("tensor", "empty") | ("memref", "alloc" | "alloca") => {
                self.resolved(int::fill(shape, &mut ir::operands(op).into_iter()))
            }
            ("tensor", "extract_slice") | ("memref", "subview") => {
                let sizes = self.resolved(Slice::of(op).sizes);
                let kept = if sizes.len() == shape.len() {
                    (0..sizes.len()).collect()
                } else {
                    slice::kept_axes(op, result.r#type())
                };
                kept.into_iter().map(|axis| sizes[axis]).collect()
            }
            ("tensor" | "memref", "expand_shape") => self.resolved(slice::expanded_sizes(op)),
            ("tensor" | "memref", "collapse_shape") => {
                Groups::of(op).products(b, &self.sizes.of(ir::operand(op, 0)))
            }
            ("tensor", "pad") => {
                let Padding { low, high } = Padding::of(op);
                Padding { low: self.resolved(low), high: self.resolved(high) }
                    .padded(b, &self.sizes.of(ir::operand(op, 0)))
            }
            ("tensor", "concat") => self.concatenated(b, op),
            ("tensor", "reshape") => {
                let as_size = |size: Int<'c>| {
                    size.known().is_some() || matches!(size, Int::Dynamic(it) if it.r#type().is_index())
                };
                let listed = (0..shape.len())
                    .map(|axis| self.element(ir::operand(op, 1), axis).filter(|&it| as_size(it)));
                return self.sizes.set(result, &listed.collect::<Vec<_>>());
            }
            _ => return,
        };
        self.sizes.set(result, &sizes.into_iter().map(|size| Some(size.narrow(b))).collect::<Vec<_>>());
    }

    fn resolved(&self, list: Vec<Int<'c>>) -> Vec<Int<'c>> {
        list.into_iter()
            .map(|entry| if let Int::Dynamic(value) = entry { self.value(value) } else { entry })
            .collect()
    }

    fn concatenated(&mut self, b: &Builder<'c>, op: Op<'c>) -> Vec<Int<'c>> {
        let joined = inspect::integer(op, "dim").unwrap_or(0) as usize;
        let parts: Vec<_> = ir::operands(op).into_iter().map(|part| self.sizes.of(part)).collect();
        let mut sizes = parts[0].clone();
        sizes[joined] = parts.iter().fold(Int::ZERO, |sum, part| sum.plus(b, part[joined]));
        sizes
    }
}
