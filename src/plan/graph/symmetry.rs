//! Computes little more than half of a symmetric result, such as a Gram matrix, and copies the rest.
//!
//! The rows are cut into strips. Each is computed from its square on the diagonal onwards, and what lies past that
//! square is also the strip's columns below it.

use super::oversized;
use crate::nest::{Body, Graph, Loop, Math, Nest, Node, NodeId, Opcode, Poly};
use itertools::Itertools;

const MOST_STRIPS: i64 = 8;
/// A strip has a multiple of so many rows, which tiles of the usual sizes fill.
const GRANULE: i64 = 24;
/// Each strip packs its columns again, which takes so many rows to pay.
const FEWEST_ROWS: i64 = 48;
/// With fewer, an element is computed about as fast as it is copied.
const FEWEST_TERMS: i64 = 96;
/// With fewer, the strips would be too small for threads to share.
const FEWEST_STEPS: i64 = 1 << 21;

pub fn mirror_halves(graph: &mut Graph) {
    let oversized = oversized::find(graph);
    for stage in std::mem::take(&mut graph.stages) {
        let is_stored = !stage.writes().any(|buffer| oversized[buffer]);
        match is_stored.then(|| symmetric_loops(graph, &stage.nest)).flatten() {
            Some(loops) => graph.stages.extend(in_strips(&stage.nest, loops).map(|nest| stage.with(nest))),
            None => graph.stages.push(stage),
        }
    }
}

/// The loops of the result's rows and columns, if they are long enough and can trade places.
fn symmetric_loops(graph: &Graph, nest: &Nest) -> Option<[usize; 2]> {
    let is_long = nest.terms().constant()? >= FEWEST_TERMS && nest.iterations().constant()? >= FEWEST_STEPS;
    (is_long && !nest.is_indirect() && graph.covers(nest, nest.stores[0].access.buffer)).then_some(())?;
    let length = |axis: usize| nest.loops[axis].extent.constant().filter(|&length| length >= 2 * FEWEST_ROWS);
    let pairs = nest.store_order().into_iter().tuple_combinations().map(|(rows, columns)| [rows, columns]);
    pairs.filter(|&[rows, columns]| length(rows).is_some() && length(rows) == length(columns)).find(
        |&loops| {
            let mut body = Body::default();
            canonical(nest, &nest.positions(), &mut body) == canonical(nest, &swapped(nest, loops), &mut body)
        },
    )
}

fn swapped(nest: &Nest, [rows, columns]: [usize; 2]) -> Vec<Poly> {
    let mut positions = nest.positions();
    positions.swap(rows, columns);
    positions
}

/// Adds what the nest computes at these positions to `body`, with operands in one order wherever no bit depends on it.
fn canonical(nest: &Nest, positions: &[Poly], body: &mut Body) -> Vec<NodeId> {
    use Opcode::*;
    let without_sign = |body: &mut Body, id| match body.applied(id) {
        Some((SubF, &[a, b])) => body.apply(SubF, &[a.min(b), a.max(b)]),
        _ => id,
    };
    nest.body.copy_into(body, &nest.roots().collect_vec(), &mut |body, node, ty| {
        let Node::Apply(op, mut operands) = node else {
            return body.add(node.map_indices(|index| index.at(positions)), ty);
        };
        match op {
            MulF | Math(self::Math::AbsF) if operands.iter().all_equal() => {
                let size = without_sign(body, operands[0]);
                operands.fill(size);
            }
            AddF | MulF | MaximumF | MinimumF | AddI | MulI | AndI | OrI | XOrI => operands.sort(),
            _ => {}
        }
        body.add(Node::Apply(op, operands), ty)
    })
}

fn in_strips(nest: &Nest, loops @ [rows, columns]: [usize; 2]) -> impl Iterator<Item = Nest> {
    let length = nest.loops[rows].extent.offset();
    let strips = (length / FEWEST_ROWS).min(MOST_STRIPS);
    let begin =
        move |strip: i64| if strip == strips { length } else { length * strip / strips / GRANULE * GRANULE };
    let part = move |nest: &Nest, first_row: i64, end: i64, first_column: i64| {
        let strip = nest.restricted(rows, &first_row.into(), (end - first_row).into());
        strip.restricted(columns, &first_column.into(), (length - first_column).into())
    };

    let (stored, ty) = (&nest.stores[0].access, nest.body.ty(nest.stores[0].value));
    let once = nest.loops.iter().map(|each| if each.reduces { Loop::parallel(1) } else { each.clone() });
    let mirrored = stored.map(|index| index.at(&swapped(nest, loops)));
    let mirror = Nest::storing(once.collect(), Node::Load(stored.clone()), ty, mirrored);
    let both = (0..=strips).map(begin).tuple_windows();
    let both =
        both.flat_map(move |(first, end)| [part(nest, first, end, first), part(&mirror, first, end, end)]);
    both.filter(|nest| nest.outputs() != 0.into())
}
