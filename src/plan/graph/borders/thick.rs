//! Stores an operand with its border around it, where a window would otherwise spend long on the edges.

use super::parts;
use crate::nest::{Access, BufferId, Graph, Loop, LoopSet, Nest, Node, NodeId, Opcode, Poly, Store};
use itertools::Itertools;

/// So many steps on an edge lose about what it takes to copy an element.
const EDGE_STEPS_FOR_AN_ELEMENT: i64 = 2;

/// One dimension of a padded copy.
struct Dimension {
    /// Where the nest reads it.
    index: Poly,
    size: i64,
    /// A loop of the nest that moves the index by one, and which way.
    pivot: (usize, i64),
}

pub fn store_padded(graph: &mut Graph, strict_fp: bool) {
    for mut stage in std::mem::take(&mut graph.stages) {
        while let Some((id, dimensions)) = worth_storing(graph, &stage.nest, strict_fp) {
            let shape = dimensions.iter().map(|it| it.size.into()).collect();
            let padded = graph.add_temporary(stage.nest.body.ty(id), shape);
            graph.stages.push(stage.with(copy(&stage.nest, id, &dimensions, padded)));
            let read = Access::at_indices(padded, dimensions.into_iter().map(|it| it.index).collect());
            stage.nest = stage.nest.rewrite_each(&mut |body, old, node, ty| {
                body.add(if old == id { Node::Load(read.clone()) } else { node }, ty)
            });
        }
        graph.stages.push(stage);
    }
}

/// A read past a border, if the edges of the nest lose more time than a padded copy takes.
fn worth_storing(graph: &Graph, nest: &Nest, strict_fp: bool) -> Option<(NodeId, Vec<Dimension>)> {
    let steps = nest.iterations().constant().filter(|&steps| steps > 0 && !nest.reductions.is_empty())?;
    let on_edges = steps - parts(graph, nest, strict_fp)?.pop()?.nest.iterations().constant()?;
    nest.body.loads().filter(|load| load.1.is_indirect()).find_map(|(load, access)| {
        let id = with_border(nest, load);
        let dimensions = dimensions(nest, id, access)?;
        let elements = dimensions.iter().map(|it| it.size).fold(1, i64::saturating_mul);
        (elements <= on_edges / EDGE_STEPS_FOR_AN_ELEMENT).then_some((id, dimensions))
    })
}

/// The node that gives a constant in place of this load where it is outside, or else the load.
fn with_border(nest: &Nest, load: NodeId) -> NodeId {
    let body = &nest.body;
    let reads_data = body.gather(|node| matches!(node, Node::Load(_) | Node::Accumulator(_)));
    let masks = |&id: &NodeId| match body.applied(id) {
        Some((Opcode::Select, operands)) => operands.iter().filter(|&&it| reads_data[it]).eq([&load]),
        _ => false,
    };
    body.ids().find(masks).unwrap_or(load)
}

/// One for each index that a node depends on, in the order in which `access` has them. `None` if two have a loop
/// in common, or the node depends on other data.
fn dimensions(nest: &Nest, id: NodeId, access: &Access) -> Option<Vec<Dimension>> {
    let (body, needed) = (&nest.body, nest.body.needed_by([id]));
    let mut indices = access.indices().iter().map(|index| index.with_data(|_| Some(0.into()))).collect_vec();
    for node in body.ids().filter(|&id| needed[id]).map(|id| body.node(id)) {
        match node {
            Node::Index(index) => indices.push(index.clone()),
            Node::Load(other) if other != access => return None,
            Node::Accumulator(_) => return None,
            _ => {}
        }
    }
    let moving = indices.iter().filter(|index| !index.loops().is_empty());
    // A mirror has an index both ways round.
    let moving = moving.map(|index| index - index.offset()).map(|index| &index * index.terms()[0].1.signum());
    let moving = moving.unique().collect_vec();
    moving.iter().flat_map(|index| index.loops().iter()).all_unique().then_some(())?;

    let place =
        |loops: LoopSet| access.indices().iter().position(|index| !(index.loops() & loops).is_empty());
    moving
        .into_iter()
        .sorted_by_key(|index| place(index.loops()))
        .map(|index| dimension(nest, index))
        .collect()
}

/// `None` if the index skips values. The copy would then check subscripts that the nest never takes.
fn dimension(nest: &Nest, index: Poly) -> Option<Dimension> {
    let steps = index.loops().iter().map(|axis| Some((axis, index.step(axis)?.constant()?)));
    let steps =
        steps.collect::<Option<Vec<_>>>()?.into_iter().sorted_by_key(|step| step.1.abs()).collect_vec();
    let mut size = 1;
    for &(axis, step) in &steps {
        (step.abs() <= size).then_some(())?;
        size = size.saturating_add(step.abs().saturating_mul(nest.loops[axis].extent.constant()? - 1));
    }
    let (first, _) = index.bounds(&nest.extents())?;
    Some(Dimension { index: index - first, size, pivot: steps[0] })
}

/// The nest that stores the node's value for each element of the copy.
fn copy(nest: &Nest, value: NodeId, dimensions: &[Dimension], padded: BufferId) -> Nest {
    let mut positions = vec![Poly::default(); nest.loops.len()];
    for (new, Dimension { index, pivot: (old, sign), .. }) in dimensions.iter().enumerate() {
        positions[*old] = (Poly::of_loop(new) - index.offset()) * *sign;
    }
    let stores = vec![Store { access: Access::at_indices(padded, Vec::new()), value }];
    let loops = dimensions.iter().map(|it| Loop::parallel(it.size)).collect();
    let mut copy = Nest { reductions: Vec::new(), stores, ..nest.clone() }.reindexed(loops, &positions);
    copy.stores[0].access = Access::at_loops(padded, dimensions.len());
    copy
}
