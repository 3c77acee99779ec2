//! Finds the runs of ops on tensors that can be planned together.

use super::{body, region, scatter::Scatter, slices, views};
use crate::{
    mlir::{
        builder::{Op, Value, results},
        generic::Generic,
        inspect::{self, op_key, value_key},
        ir,
    },
    nest::Opcode,
};
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::FxHashSet;

/// Ops of one block whose results nothing else needs before `end`.
pub struct Run<'c> {
    pub ops: Vec<(Op<'c>, Role)>,
    pub end: Op<'c>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The graph does its work.
    Member,
    /// A reshape or a slice of a result of the run. The members read through it.
    View,
    /// An element of a result of the run, or a cast of one. Like a view, it stays if anything outside needs it.
    Scalar,
}

pub fn runs<'c>(block: ir::Block<'c>) -> Vec<Run<'c>> {
    let (mut runs, mut ops, mut pending) = (Vec::new(), Vec::new(), FxHashSet::default());
    for op in ir::ops(block) {
        let is_pending = |value: Value| pending.contains(&value_key(value));
        if let Some(role) = role(op, &is_pending) {
            ops.push((op, role));
            pending.extend(results(op).into_iter().map(value_key));
        } else if !ops.is_empty()
            && (!can_be_passed(op) || ir::walk(op).into_iter().flat_map(ir::operands).any(is_pending))
        {
            runs.push(Run { ops: std::mem::take(&mut ops), end: op });
            pending.clear();
        }
    }
    runs
}

/// Work does not move across anything that could observe when it is done, such as a call to a clock.
fn can_be_passed(op: Op) -> bool {
    ["arith.", "tensor.", "affine.apply", "math.", "cf.assert"]
        .iter()
        .any(|prefix| ir::name(op).starts_with(prefix))
}

fn role<'c>(op: Op<'c>, is_pending: &impl Fn(Value<'c>) -> bool) -> Option<Role> {
    if is_member(op) || slices::is_update(op, is_pending) {
        Some(Role::Member)
    } else if views::source(op).is_some_and(is_pending) {
        Some(Role::View)
    } else {
        (picks_or_casts(op) && is_pending(ir::operand(op, 0))).then_some(Role::Scalar)
    }
}

fn is_member(op: Op) -> bool {
    let Some(generic) = Generic::new(op) else {
        return padding(op).is_some() || is_concatenation(op) || Scatter::new(op).is_some();
    };
    let is_plain = |value: Value| !value.r#type().is_shaped() || value.r#type().is_ranked_tensor();
    // An output that is written in part, or more than once, is planned after bufferization.
    generic.operands().all(is_plain) && body::writes_whole_outputs(&generic)
}

/// An `index` may be a size, which has to be known before the graph starts.
fn picks_or_casts(op: Op) -> bool {
    (ir::name(op) == "tensor.extract" || Opcode::from_mlir(ir::name(op)).is_some_and(Opcode::is_cast))
        && !results(op)[0].r#type().is_index()
        && region::check([op].into_iter()).is_ok()
}

fn is_concatenation(op: Op) -> bool {
    ir::name(op) == "tensor.concat" && views::can_be_read(results(op)[0])
}

/// A `tensor.pad` by fixed amounts: its value, which by now is from outside it, and the amounts before and after.
pub fn padding<'c>(op: Op<'c>) -> Option<(Value<'c>, [Vec<i64>; 2])> {
    let block = ir::blocks(op).next().filter(|_| ir::name(op) == "tensor.pad")?;
    let value = *ir::operands(ir::ops(block).last()?).first()?;
    let amounts = ["static_low", "static_high"].map(|name| inspect::i64_array(op, name));
    let supported = views::can_be_read(results(op)[0]) && amounts.iter().flatten().all(|&amount| amount >= 0);
    supported.then_some((value, amounts))
}

impl<'c> Run<'c> {
    pub fn members(&self) -> impl DoubleEndedIterator<Item = Op<'c>> {
        self.ops.iter().filter(|pair| pair.1 == Role::Member).map(|pair| pair.0)
    }

    /// The views and the scalars.
    pub fn followers(&self) -> impl DoubleEndedIterator<Item = Op<'c>> {
        self.ops.iter().filter(|pair| pair.1 != Role::Member).map(|pair| pair.0)
    }

    /// The keys of the values that something outside the run needs, directly or through its views and scalars.
    pub fn escaping(&self) -> FxHashSet<usize> {
        let members: FxHashSet<_> = self.members().flat_map(ir::walk).map(op_key).collect();
        let followers: FxHashSet<_> = self.followers().map(op_key).collect();
        let mut escaping = FxHashSet::default();
        for value in self.ops.iter().rev().flat_map(|pair| results(pair.0)) {
            let needs = |(user, _): &(Op, usize)| match followers.contains(&op_key(*user)) {
                true => escaping.contains(&value_key(results(*user)[0])),
                false => !members.contains(&op_key(*user)),
            };
            if ir::uses(value).iter().any(needs) {
                escaping.insert(value_key(value));
            }
        }
        escaping
    }
}
