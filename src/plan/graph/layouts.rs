//! Chooses the order in which the dimensions of each temporary lie in memory.
//!
//! A sum of products with weights is fastest with its *channels* in the lanes of a vector: the parallel loops that the
//! weights vary with. Windows then need no shuffles, and small images waste no lanes. So its result has the channels
//! last, and what is computed from that result follows it.

use crate::nest::{Access, Buffer, BufferId, Graph, LoopSet, Nest, Stage};
use itertools::Itertools;

pub fn choose(graph: &mut Graph, vector_bytes: i64) {
    let (users, writers) = (graph.users(), graph.stages_by_buffer(Stage::writes));
    let mut chooser = Chooser { channels: vec![0; graph.buffers.len()], graph, vector_bytes };
    let written = (0..writers.len()).filter_map(|buffer| Some((*writers[buffer].last()?, buffer)));
    for (_, buffer) in written.sorted() {
        if let Some(dims) = chooser.channels_of(buffer, &users[buffer]) {
            chooser.move_last(buffer, &dims, &users[buffer]);
        }
    }
}

struct Chooser<'a> {
    graph: &'a mut Graph,
    vector_bytes: i64,
    /// For each buffer, how many of its last dimensions are known to be channels.
    channels: Vec<usize>,
}

impl Chooser<'_> {
    /// The dimensions that should come last. Its writers have the first say, and then the windows that read it.
    fn channels_of(&self, id: BufferId, users: &[usize]) -> Option<Vec<usize>> {
        let (buffer, nests) =
            (&self.graph.buffers[id], users.iter().map(|&user| &self.graph.stages[user].nest));
        if !self.graph.is_temporary(id) || buffer.is_constant || nests.clone().any(Nest::scatters) {
            return None;
        }
        let stores =
            nests.clone().flat_map(|nest| nest.stores.iter().map(move |store| (nest, &store.access)));
        let of_writers = stores.filter(|pair| pair.1.buffer == id).filter_map(|(nest, access)| {
            Some(dims_along(access, self.weighted_loops(nest).or_else(|| self.inherited_loops(nest))?))
        });
        let loads = nests.flat_map(|nest| nest.body.loads().map(move |load| (nest, load.1)));
        let windows = loads.filter(|&(nest, access)| access.buffer == id && nest.has_window(access));
        let of_windows = windows.filter_map(|(nest, access)| {
            // A result that leaves the graph keeps the program's order, and is computed fastest from the same.
            let loops = self
                .weighted_loops(nest)
                .filter(|_| self.graph.is_temporary(nest.stores[0].access.buffer))?;
            let mut dims = dims_along(access, loops);
            dims.retain(|&dim| !nest.slides(&access.indices()[dim]));
            Some(dims)
        });
        of_writers.chain(of_windows).find(|dims: &Vec<_>| self.fills_a_vector(id, dims))
    }

    fn fills_a_vector(&self, id: BufferId, dims: &[usize]) -> bool {
        let buffer = &self.graph.buffers[id];
        let count = self.graph.estimate(&dims.iter().map(|&dim| &buffer.shape[dim]).product());
        count >= self.vector_bytes / buffer.element.bytes().max(4) as i64
    }

    /// The loops that the weights of a sum of products vary with. Weights are constants, or else an operand of the
    /// graph that meets windows or channels.
    fn weighted_loops(&self, nest: &Nest) -> Option<LoopSet> {
        let loads = nest.loads_in_step().collect_vec();
        let is_image = |access: &Access| nest.has_window(access) || self.channels[access.buffer] > 0;
        let is_weight = |access: &Access| {
            self.graph.buffers[access.buffer].is_constant
                || !self.graph.is_temporary(access.buffer)
                    && !is_image(access)
                    && loads.iter().any(|it| is_image(it))
        };
        let weighted =
            LoopSet::union(loads.iter().filter(|access| is_weight(access)).map(|access| access.loops()));
        let moves = |axis: &usize| !nest.is_unit(*axis);
        let (own, shared): (Vec<_>, Vec<_>) =
            nest.parallel_loops().filter(moves).partition(|&axis| weighted.contains(axis));
        (!own.is_empty() && !shared.is_empty()).then_some(weighted)
    }

    /// The loops along the channels of the largest input, if the nest only maps or pools it.
    fn inherited_loops(&self, nest: &Nest) -> Option<LoopSet> {
        let size = |access: &&Access| {
            (self.graph.estimate(&self.graph.buffers[access.buffer].elements()), self.channels[access.buffer])
        };
        let largest = nest.body.loads().map(|load| load.1).max_by_key(size)?;
        let indices = largest.indices().iter().rev().take(self.channels[largest.buffer]);
        let covers = nest.parallel_loops().all(|axis| largest.loops().contains(axis) || nest.is_unit(axis));
        (covers || nest.reductions.is_empty()).then(|| LoopSet::union(indices.map(|index| index.loops())))
    }

    fn move_last(&mut self, id: BufferId, dims: &[usize], users: &[usize]) {
        let Buffer { element, shape, storage, bounds, .. } = self.graph.buffers[id].clone();
        // Rows of channels are all that vectors need. If the program has those, it may have its reasons for the rest.
        let in_place = (0..shape.len())
            .rev()
            .take_while(|dim| dims.contains(dim) || shape[*dim] == 1.into())
            .collect_vec();
        if self.fills_a_vector(id, &in_place) {
            self.channels[id] = in_place.len();
            return;
        }
        let order = (0..shape.len()).sorted_by_key(|dim| dims.contains(dim)).collect_vec();
        self.channels[id] = dims.len();
        let shape = order.iter().map(|&dim| shape[dim].clone()).collect();
        self.graph.buffers[id] = Buffer { bounds, ..Buffer::dense(element, shape, storage) };
        self.graph.map_accesses_to(id, users, |_, access| {
            let mut moved = access.clone();
            for (index, &dim) in moved.indices_mut().iter_mut().zip(&order) {
                *index = access.indices()[dim].clone();
            }
            moved
        });
    }
}

fn dims_along(access: &Access, loops: LoopSet) -> Vec<usize> {
    access.indices().iter().positions(|index| !(index.loops() & loops).is_empty()).collect()
}
