//! Scatters: loops that update one element of each tensor that they carry, at a subscript from data.

use super::{
    Importer,
    region::{self, Region},
    views::{self, View},
};
use crate::{
    mlir::{
        builder::{Op, Value, results},
        edit, inspect, ir,
    },
    nest::{Loop, Nest, Node, Poly, Store},
};
use itertools::Itertools;
use melior::ir::{TypeLike, ValueLike};

/// The operands of an `scf.for` before those that it carries.
const BOUNDS: usize = 3;

pub struct Scatter<'c> {
    /// Each `scf.for`, outermost first.
    loops: Vec<Op<'c>>,
    /// The ops of the innermost, but for those that read and write what it carries.
    scalar_ops: Vec<Op<'c>>,
    /// The `tensor.insert` of each tensor that is carried.
    inserts: Vec<Op<'c>>,
}

fn body_of<'c>(each: Op<'c>) -> ir::Block<'c> {
    ir::blocks(each).next().expect("a loop has a body")
}

fn carried<'c>(each: Op<'c>) -> Vec<Value<'c>> {
    ir::arguments(body_of(each)).split_off(1)
}

/// The loop that is all that `outer` runs.
fn only_inner_loop<'c>(outer: Op<'c>) -> Option<Op<'c>> {
    let (inner, end) =
        ir::ops(body_of(outer)).filter(|&op| ir::name(op) != "arith.constant").collect_tuple()?;
    (ir::name(inner) == "scf.for"
        && ir::operands(inner)[BOUNDS..] == carried(outer)
        && ir::operands(end) == results(inner))
    .then_some(inner)
}

impl<'c> Scatter<'c> {
    /// `None` if `op` is anything else.
    pub fn new(op: Op<'c>) -> Option<Self> {
        let outermost = Some(op)
            .filter(|&op| ir::name(op) == "scf.for" && results(op).into_iter().all(views::can_be_read));
        let loops = std::iter::successors(outermost, |&outer| only_inner_loop(outer)).collect_vec();
        let counters = loops.iter().map(|&each| ir::arguments(body_of(each))[0]).collect_vec();
        let counts_up = |&each: &Op<'c>| {
            let [first, end, step] = [0, 1, 2].map(|index| ir::operand(each, index));
            [first, step].map(inspect::integer_constant) == [Some(0), Some(1)]
                && end.r#type().is_index()
                && !counters.contains(&end)
        };
        let innermost =
            *loops.last().filter(|_| loops.len() <= Nest::MAX_LOOPS && loops.iter().all(counts_up))?;

        let end = edit::terminator(body_of(innermost));
        let insert = |(given, updated): (Value<'c>, Value<'c>)| {
            let insert =
                inspect::defined_by(updated, "tensor.insert").filter(|_| ir::uses(updated).len() == 1)?;
            let reads_its_element = |user| {
                ir::name(user) == "tensor.extract" && ir::operands(user)[1..] == ir::operands(insert)[2..]
            };
            let is_only_updated =
                ir::uses(given).into_iter().all(|(user, _)| user == insert || reads_its_element(user));
            (ir::operand(insert, 1) == given && is_only_updated).then_some(insert)
        };
        let inserts: Vec<_> =
            carried(innermost).into_iter().zip(ir::operands(end)).map(insert).collect::<Option<_>>()?;
        let scalar_ops =
            ir::ops(body_of(innermost)).filter(|op| *op != end && !inserts.contains(op)).collect_vec();
        let inner_values = scalar_ops.iter().flat_map(|&op| ir::walk(op)).flat_map(ir::operands);
        let outer_tensors = loops[..loops.len() - 1].iter().flat_map(|&each| carried(each)).collect_vec();
        let is_computed = |subscript: &Value<'c>| {
            ir::defining_op(*subscript)
                .is_some_and(|op| scalar_ops.contains(&op) && ir::name(op) != "arith.constant")
        };
        let fits = inserts.iter().any(|&insert| ir::operands(insert)[2..].iter().any(is_computed))
            && !inner_values.into_iter().any(|value| outer_tensors.contains(&value))
            && scalar_ops.iter().flat_map(|&op| ir::walk(op)).all(|op| ir::name(op) != "linalg.index")
            && region::check(scalar_ops.iter().copied()).is_ok();
        fits.then_some(Self { loops, scalar_ops, inserts })
    }

    /// What the tensors are before the loops.
    pub fn inits(&self) -> Vec<Value<'c>> {
        ir::operands(self.loops[0]).split_off(BOUNDS)
    }

    /// The op that knows the name of the op which the loops stand for.
    pub fn named(&self) -> Op<'c> {
        self.inserts[0]
    }

    /// `outputs` are the tensors, which hold their first values already.
    pub(super) fn nest(&self, importer: &mut Importer<'c>, outputs: &[View]) -> Nest {
        let counters = self.loops.iter().map(|&each| ir::arguments(body_of(each))[0]).collect_vec();
        let subscripts = self.inserts.iter().map(|&insert| ir::operands(insert).split_off(2)).collect_vec();
        let a_loop = |(&each, counter): (&Op<'c>, _)| Loop {
            extent: importer.trips(ir::operand(each, 1), counters.len()),
            reduces: false,
            collides: !subscripts.iter().all(|subscripts| subscripts.contains(counter)),
        };
        let mut nest =
            Nest { loops: self.loops.iter().zip(&counters).map(a_loop).collect(), ..Nest::default() };
        let innermost = self.loops[self.loops.len() - 1];
        carried(innermost)
            .into_iter()
            .zip(outputs)
            .for_each(|(tensor, view)| importer.define(tensor, view.clone()));

        let extents = nest.extents();
        let mut region = Region::new(importer, &mut nest.body, extents);
        for (axis, &counter) in counters.iter().enumerate() {
            let position = region.body.index(Poly::of_loop(axis));
            region.define(counter, position);
        }
        for &op in &self.scalar_ops {
            let read = ir::operands(op)
                .first()
                .and_then(|tensor| carried(innermost).iter().position(|it| it == tensor));
            let Some(output) = read else {
                region.add(op);
                continue;
            };
            // The store's check serves the load too.
            let access = region.element(self.inserts[output], &outputs[output], &subscripts[output]);
            let old = region.body.add(Node::Load(access), region::type_of(results(op)[0]));
            region.define(results(op)[0], old);
        }
        for ((&insert, output), subscripts) in self.inserts.iter().zip(outputs).zip(&subscripts) {
            let (access, value) =
                (region.element(insert, output, subscripts), region.node(ir::operand(insert, 0)));
            nest.stores.push(Store { access, value });
        }
        nest.pruned()
    }
}
