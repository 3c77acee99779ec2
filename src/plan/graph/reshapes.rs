//! Undoes reshapes. Where one nest sees two dimensions and another sees one, the loops and the buffers of both are
//! cut in two. Each index is then a loop again, which is what bands and the choice of layouts can follow.

use crate::nest::{Access, Atom, BufferId, Graph, Nest, Poly};
use itertools::Itertools;
use std::collections::BTreeSet;

pub fn factor(graph: &mut Graph) {
    let users = graph.users();
    let shares_a_temporary = |(buffer, _): &(BufferId, &Vec<usize>)| graph.is_temporary(*buffer);
    let mut due: BTreeSet<_> =
        users.iter().enumerate().filter(shares_a_temporary).flat_map(|it| it.1).copied().collect();
    while let Some(stage) = due.pop_first() {
        let nest = &mut graph.stages[stage].nest;
        if nest.scatters() {
            continue;
        }
        *nest = std::mem::take(nest).with_quotients_as_loops(Nest::MAX_LOOPS);
        let nest = &graph.stages[stage].nest;
        let mut cuts = nest.accesses().flat_map(|(_, access)| Cut::wanted_by(nest, access));
        if let Some(cut) = cuts.find(|cut| cut.suits(graph, &users[cut.buffer])) {
            drop(cuts);
            cut.apply(graph, &users[cut.buffer]);
            due.extend(&users[cut.buffer]);
        }
    }
}

/// Makes two dimensions of one, the second with `inner` elements.
struct Cut {
    buffer: BufferId,
    dim: usize,
    inner: i64,
}

impl Cut {
    /// One for each index that several loops of one kind make up.
    fn wanted_by(nest: &Nest, access: &Access) -> impl Iterator<Item = Self> {
        access.indices().iter().enumerate().filter(|pair| !nest.slides(pair.1)).filter_map(|(dim, index)| {
            let moving = index.loops().iter().filter(|&axis| !nest.is_unit(axis));
            let steps = moving.map(|axis| index.step(axis)?.constant()).collect::<Option<Vec<_>>>()?;
            let inner = steps.into_iter().sorted().skip(1).last().filter(|&inner| inner > 1)?;
            Some(Self { buffer: access.buffer, dim, inner })
        })
    }

    /// Whether each access would have loops for both parts.
    fn suits(&self, graph: &Graph, users: &[usize]) -> bool {
        let size = &graph.buffers[self.buffer].shape[self.dim];
        let has_parts = |nest: &Nest, access: &Access| {
            let mut is_even = !access.is_indirect() && !nest.slides(&access.indices()[self.dim]);
            self.outer(nest, access).visit(&mut |atom| {
                is_even &= !matches!(atom, Atom::FloorDiv(..)) || nest.even_quotient(atom).is_some();
            });
            is_even
        };
        size.modulo(self.inner) == 0.into()
            && *size != self.inner.into()
            && graph.buffers[self.buffer].shape.len() < Nest::MAX_LOOPS
            && users.iter().map(|&user| &graph.stages[user].nest).all(|nest| {
                let mut own = nest.accesses().filter(|pair| pair.1.buffer == self.buffer);
                !nest.scatters()
                    && nest.loops.len() < Nest::MAX_LOOPS
                    && own.all(|pair| has_parts(nest, pair.1))
            })
    }

    fn outer(&self, nest: &Nest, access: &Access) -> Poly {
        access.indices()[self.dim].floor_div(self.inner).within(&nest.extents())
    }

    fn apply(&self, graph: &mut Graph, users: &[usize]) {
        let (buffer, dim) = (&mut graph.buffers[self.buffer], self.dim);
        buffer.shape.splice(dim..=dim, [buffer.shape[dim].floor_div(self.inner), self.inner.into()]);
        buffer.strides.insert(dim, &buffer.strides[dim] * self.inner);
        graph.map_accesses_to(self.buffer, users, |nest, access| {
            let (mut indices, outer) = (access.indices().to_vec(), self.outer(nest, access));
            indices.splice(dim..=dim, [outer.clone(), &indices[dim] - outer * self.inner]);
            Access::at_indices(self.buffer, indices)
        });
    }
}
