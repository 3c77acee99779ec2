//! Finds bounds on the elements of each temporary, from the types and the constants that it is computed from.

use crate::nest::{Graph, Stage};

pub fn propagate(graph: &mut Graph) {
    let writers = graph.stages_by_buffer(Stage::writes);
    for (index, Stage { nest, .. }) in graph.stages.iter().enumerate() {
        let nodes = nest.body.bounds(&graph.buffers);
        for store in &nest.stores {
            let (id, stored) = (store.access.buffer, nodes[store.value].filter(|_| !nest.scatters()));
            if graph.is_temporary(id) {
                let bounds = &mut graph.buffers[id].bounds;
                let earlier = if writers[id][0] == index { stored } else { *bounds };
                *bounds = earlier.zip(stored).map(|(a, b)| a.union(b));
            }
        }
    }
}
