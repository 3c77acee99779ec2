//! Gives a loop of its own to a reduction that shares only the name of its dimension with the rest.
//!
//! As on paper, the two sums of `add[k](A[k]) + add[k](B[k])` may have different lengths. They are one loop
//! if they share a value that depends on `k`, or run over axes that are declared with one size.

use super::finish::positions;
use crate::{
    affine::Expr,
    diagnostic::Result,
    frontend::past_limit,
    limits,
    spec::{Access, Axis, Loop, NodeId, NodeKind, OpSpec, Subscript},
};
use itertools::Itertools;
use rustc_hash::FxHashMap;

pub fn separate_loops(spec: &mut OpSpec) -> Result<()> {
    let bound = spec.bound_loops();
    let lends_shape = |&access: &usize| {
        !bound.is_empty() && !spec.reads(access) && spec.assignments.iter().all(|it| it.access != access)
    };
    let mut lending = (0..spec.accesses.len()).filter(lends_shape).collect_vec();
    for dim in bound.iter() {
        for nodes in groups_apart(spec, dim, &lending) {
            let Loop { name, span } = spec.loops[dim].clone();
            if spec.loops.len() == limits::RANK {
                return Err(past_limit(limits::RANK, "loops in an op").at(&spec.source, span).into());
            }
            let is_new = |new: &String| spec.loops.iter().all(|it| it.name != *new);
            let name =
                (2..).map(|count| format!("{name}_{count}")).find(is_new).expect("there are few loops");
            spec.loops.push(Loop { name, span });
            nodes.into_iter().for_each(|node| rename(spec, node, dim, spec.loops.len() - 1));
            order_accesses(spec, &mut lending);
        }
    }
    Ok(())
}

/// Sets of numbers that can be joined. The least number of each stands for it.
struct Sets(Vec<usize>);

impl Sets {
    fn find(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    fn join(&mut self, first: usize, second: usize) {
        let (first, second) = (self.find(first), self.find(second));
        self.0[first.max(second)] = first.min(second);
    }
}

/// The groups of nodes that need another loop than `dim`.
fn groups_apart(spec: &OpSpec, dim: usize, lending: &[usize]) -> Vec<Vec<NodeId>> {
    let (dependences, outside) = (spec.dependences(), spec.body.len());
    let binds =
        |node: NodeId| matches!(&spec.body[node].kind, NodeKind::Reduce(_, loops, _) if loops.contains(&dim));
    let depends = |&node: &NodeId| dependences[node].contains(dim);
    let users = (0..outside).filter(|node| depends(node) || binds(*node)).collect_vec();

    // `outside` stands for the outputs, and for the tensors that lend their shapes.
    let mut sets = Sets((0..=outside).collect());
    let mut accesses = lending
        .iter()
        .chain(spec.assignments.iter().map(|it| &it.access))
        .map(|&it| (outside, it))
        .collect_vec();
    for assignment in &spec.assignments {
        let searches = |&node: &NodeId| binds(node) && spec.searches_groups(assignment);
        let roots = assignment.roots();
        roots.filter(|node| depends(node) || searches(node)).for_each(|node| sets.join(node, outside));
    }
    for &node in &users {
        let kind = &spec.body[node].kind;
        kind.arguments().iter().copied().filter(depends).for_each(|argument| sets.join(node, argument));
        if let Some(access) = kind.access() {
            accesses.push((node, access));
            if spec.accesses_output(access) {
                sets.join(node, outside);
            }
        }
    }
    let mut by_size = FxHashMap::<&Expr, usize>::default();
    // An axis with a border may be shorter or longer than a loop that is lent its size.
    let is_lent = lending.iter().any(|&access| spec.accesses[access].loops().contains(dim));
    for (member, access) in accesses {
        let Access { operand, indices, .. } = &spec.accesses[access];
        if is_lent && spec.operands[*operand].border.is_some() {
            continue;
        }
        let axes = indices.iter().positions(|index| index.as_dim() == Some(dim));
        for size in axes.filter_map(|dimension| spec.declared_size(Axis { operand: *operand, dimension })) {
            sets.join(member, *by_size.entry(size).or_insert(member));
        }
    }

    // The set of `outside` keeps the name, or else the first that has a size. One without a size shares it.
    let mut sized = by_size.into_values().map(|member| sets.find(member)).sorted().dedup().collect_vec();
    let outside = sets.find(outside);
    let keeper = if sized.contains(&outside) { Some(outside) } else { sized.first().copied() };
    sized.retain(|&set| Some(set) != keeper);
    sized
        .into_iter()
        .map(|set| users.iter().copied().filter(|&node| sets.find(node) == set).collect())
        .collect()
}

fn rename(spec: &mut OpSpec, node: NodeId, old: usize, new: usize) {
    match &mut spec.body[node].kind {
        NodeKind::Index(dim) => *dim = new,
        NodeKind::Reduce(_, loops, _) => {
            loops.iter_mut().filter(|dim| **dim == old).for_each(|dim| *dim = new)
        }
        NodeKind::Read(access, _) => {
            let replace = |leaf: &Expr| (leaf.as_dim() == Some(old)).then_some(Expr::Dim(new));
            let renamed = |index: &Subscript| index.map(|index| index.substitute(&replace).simplified());
            let Access { operand, ref indices, span } = spec.accesses[*access];
            let indices = indices.iter().map(renamed).collect_vec();
            let known = spec.accesses.iter().position(|it| it.operand == operand && it.indices == indices);
            *access = known.unwrap_or(spec.accesses.len());
            spec.accesses.extend(known.is_none().then_some(Access { operand, indices, span }));
        }
        NodeKind::Const(_) | NodeKind::Symbol(_) | NodeKind::Call(..) => {}
    }
}

/// Drops the accesses that renaming has left unused, and sorts the rest by operand.
fn order_accesses(spec: &mut OpSpec, lending: &mut [usize]) {
    let (reads, writes) =
        (spec.body.iter().filter_map(|node| node.kind.access()), spec.assignments.iter().map(|it| it.access));
    let used = writes.chain(reads).chain(lending.iter().copied()).unique();
    let order = used.sorted_by_key(|&access| spec.accesses[access].operand).collect_vec();
    let new = positions(&order, spec.accesses.len());
    spec.accesses = order.iter().map(|&access| spec.accesses[access].clone()).collect();
    let reads = spec.body.iter_mut().filter_map(|node| match &mut node.kind {
        NodeKind::Read(access, _) => Some(access),
        _ => None,
    });
    let writes = spec.assignments.iter_mut().map(|assignment| &mut assignment.access);
    reads.chain(writes).chain(lending).for_each(|access| *access = new[*access]);
}
