//! Removes what a program does not use: ops, carried values, parameters, results and functions.

use super::model::{Block, Function, Id, Kind, Op, Program};
use itertools::Itertools;
use std::collections::HashSet;

impl Program {
    pub fn walk(&self) -> Vec<&Op> {
        self.functions.iter().flat_map(|function| function.body.walk()).collect()
    }

    /// Visits inner blocks first.
    pub fn each_block(&mut self, visit: &mut impl FnMut(&mut Block)) {
        fn descend(block: &mut Block, visit: &mut impl FnMut(&mut Block)) {
            block.ops.iter_mut().flat_map(|op| &mut op.regions).for_each(|inner| descend(inner, visit));
            visit(block);
        }
        self.functions.iter_mut().for_each(|function| descend(&mut function.body, visit));
    }

    fn each_op(&mut self, mut visit: impl FnMut(&mut Op)) {
        self.each_block(&mut |block| block.ops.iter_mut().for_each(&mut visit));
    }

    /// Each use of a value.
    pub fn uses(&self) -> Vec<Id> {
        let ops = self.walk();
        let blocks =
            ops.iter().flat_map(|op| &op.regions).chain(self.functions.iter().map(|function| &function.body));
        blocks
            .flat_map(|block| &block.yields)
            .chain(ops.iter().flat_map(|op| &op.operands))
            .copied()
            .collect()
    }

    /// The number of its functions, its ops and their operands.
    pub fn size(&self) -> usize {
        self.functions.len() + self.walk().len() + self.uses().len()
    }

    pub fn pruned(&self) -> Self {
        let mut program = self.clone();
        loop {
            let (before, used) = (program.size(), HashSet::from_iter(program.uses()));
            let is_needed = |op: &Op| op.results.iter().any(|id| used.contains(id)) || writes_memory(op);
            program.each_block(&mut |block| block.ops.retain(is_needed));
            program.each_op(|op| prune_slots(op, &used));
            (0..program.functions.len()).rev().for_each(|number| program.prune_function(number, &used));
            if program.size() == before {
                return program;
            }
        }
    }

    fn prune_function(&mut self, number: usize, used: &HashSet<Id>) {
        let is_call = |op: &Op| matches!(op.kind, Kind::Call(callee) if callee == number);
        let (calls, body) =
            (self.walk().into_iter().filter(|op| is_call(op)).collect_vec(), &self.functions[number].body);
        if number > 0 && calls.len() == body.walk().into_iter().filter(|op| is_call(op)).count() {
            self.functions.remove(number);
            return self.each_op(|op| match &mut op.kind {
                Kind::Call(callee) if *callee > number => *callee -= 1,
                _ => {}
            });
        }
        let parameters = flags(&body.arguments, used);
        let is_wanted = |at: usize| number == 0 || calls.iter().any(|call| used.contains(&call.results[at]));
        let results = (0..body.yields.len()).map(is_wanted).collect_vec();
        self.each_op(|op| {
            if is_call(op) {
                keep(&mut op.operands, 0, &parameters);
                keep(&mut op.results, 0, &results);
            }
        });
        let Function { body, .. } = &mut self.functions[number];
        keep(&mut body.arguments, 0, &parameters);
        keep(&mut body.yields, 0, &results);
        if number == 0 {
            keep(&mut self.inputs, 0, &parameters);
        }
    }
}

fn writes_memory(op: &Op) -> bool {
    let only_has_effects =
        op.results.is_empty() && op.regions.is_empty() && !matches!(op.kind, Kind::Call(_));
    only_has_effects || op.regions.iter().flat_map(|region| &region.ops).any(writes_memory)
}

fn flags(ids: &[Id], used: &HashSet<Id>) -> Vec<bool> {
    ids.iter().map(|id| used.contains(id)).collect()
}

/// Keeps the first `skipped` items, and those of the rest whose flag is set.
fn keep<T>(items: &mut Vec<T>, skipped: usize, flags: &[bool]) {
    let mut flags = std::iter::repeat_n(&true, skipped).chain(flags);
    items.retain(|_| *flags.next().unwrap());
}

/// Removes the values that pass through the op's regions in vain.
fn prune_slots(op: &mut Op, used: &HashSet<Id>) {
    let results = flags(&op.results, used);
    let with_arguments =
        |ids: &[Id]| results.iter().zip(flags(ids, used)).map(|(one, other)| one | other).collect_vec();
    match (&op.kind, &mut op.regions[..]) {
        (Kind::If(_) | Kind::Switch(_) | Kind::ExecuteRegion, arms) => {
            arms.iter_mut().for_each(|arm| keep(&mut arm.yields, 0, &results));
            keep(&mut op.results, 0, &results);
        }
        (Kind::For, [body]) => {
            let carried = with_arguments(&body.arguments[1..]);
            for (ids, skipped) in
                [(&mut op.operands, 3), (&mut body.arguments, 1), (&mut body.yields, 0), (&mut op.results, 0)]
            {
                keep(ids, skipped, &carried);
            }
        }
        (Kind::While(_), [before, after]) => {
            let (carried, forwarded) = (flags(&before.arguments, used), with_arguments(&after.arguments));
            for ids in [&mut op.operands, &mut before.arguments, &mut after.yields] {
                keep(ids, 0, &carried);
            }
            for (ids, skipped) in [(&mut before.yields, 1), (&mut after.arguments, 0), (&mut op.results, 0)] {
                keep(ids, skipped, &forwarded);
            }
        }
        _ => {}
    }
}
