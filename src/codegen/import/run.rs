//! Finds the runs of ops on tensors that can be planned together.

use super::{body, scatter::Scatter, views};
use crate::mlir::{
    builder::{Op, Value, results},
    generic::Generic,
    inspect::{self, op_key, value_key},
    ir,
};
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::FxHashSet;

/// Ops of one block whose results nothing else needs before `end`.
pub struct Run<'c> {
    pub members: Vec<Op<'c>>,
    /// Reshapes and slices of the members' results. The members read through them.
    pub views: Vec<Op<'c>>,
    pub end: Op<'c>,
}

pub fn runs<'c>(block: ir::Block<'c>) -> Vec<Run<'c>> {
    let mut runs = Vec::new();
    let (mut members, mut views, mut pending) = (Vec::new(), Vec::new(), FxHashSet::default());
    for op in ir::ops(block) {
        let is_pending = |value: &Value| pending.contains(&value_key(*value));
        if is_member(op) {
            members.push(op);
        } else if members.is_empty() {
            continue;
        } else if views::source(op).is_some_and(|source| is_pending(&source)) {
            views.push(op);
        } else if has_no_effect(op)
            && !ir::walk(op).into_iter().flat_map(ir::operands).any(|value| is_pending(&value))
        {
            continue;
        } else {
            runs.push(Run {
                members: std::mem::take(&mut members),
                views: std::mem::take(&mut views),
                end: op,
            });
            pending.clear();
            continue;
        }
        pending.extend(results(op).into_iter().map(value_key));
    }
    runs
}

/// Work does not move across anything that could observe when it is done, such as a call to a clock.
fn has_no_effect(op: Op) -> bool {
    ["arith.", "tensor.", "affine.apply", "math."].iter().any(|prefix| ir::name(op).starts_with(prefix))
}

fn is_member(op: Op) -> bool {
    let Some(generic) = Generic::new(op) else {
        return padding(op).is_some() || is_concatenation(op) || Scatter::new(op).is_some();
    };
    let is_plain = |value: Value| !value.r#type().is_shaped() || value.r#type().is_ranked_tensor();
    // An output that is written in part, or more than once, is planned after bufferization.
    generic.operands().all(is_plain)
        && body::supported_maps(&generic)
            .is_ok_and(|maps| maps[generic.inputs.len()..].iter().all(|map| body::is_whole(map)))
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

impl Run<'_> {
    /// The keys of the values that something outside the run needs, directly or through its views.
    pub fn escaping(&self) -> FxHashSet<usize> {
        let members: FxHashSet<_> = self.members.iter().flat_map(|&op| ir::walk(op)).map(op_key).collect();
        let views: FxHashSet<_> = self.views.iter().map(|&op| op_key(op)).collect();
        let mut escaping = FxHashSet::default();
        for value in self.views.iter().rev().chain(&self.members).flat_map(|&op| results(op)) {
            let needs = |(user, _): &(Op, usize)| match views.contains(&op_key(*user)) {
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
