//! Reduces a large window one axis at a time, where its terms do not depend on their place in it. A pool of
//! 7 by 7 then takes 14 steps for each output, and not 49.

use super::partial;
use crate::nest::{Graph, Nest, Node, NodeId, Poly};
use itertools::Itertools;

/// What storing a partial result and loading it again costs, in steps.
const SPILL_STEPS: f64 = 4.0;
/// A tile shares some steps between its windows by itself, so a split has to save more than that.
const MIN_GAIN: f64 = 1.2;

/// A window that slides along a parallel loop. Terms depend on `stride * slide + dilation * window`.
struct Axis {
    slide: usize,
    window: usize,
    stride: i64,
    dilation: i64,
}

pub fn separate(graph: &mut Graph, strict_fp: bool) {
    for stage in std::mem::take(&mut graph.stages) {
        let (mut first, mut later) = (stage.nest.clone(), Vec::new());
        while let Some(axis) = best_axis(graph, &first).filter(|_| first.free_order(strict_fp).is_some()) {
            let (others, along) = split(graph, &first, &axis);
            later.push(along);
            first = others;
        }
        graph.stages.extend([first].into_iter().chain(later.into_iter().rev()).map(|nest| stage.with(nest)));
    }
}

/// Among equals the innermost, which leaves the bands of the outer loops without halos.
fn best_axis(graph: &Graph, nest: &Nest) -> Option<Axis> {
    let term = nest.folded_term()?;
    // Between the windows, a division could find a zero that no window holds.
    if nest.body.ops().any(|op| op.fault().is_some() || op.is_integer_division()) {
        return None;
    }
    let extent = |poly: &Poly| graph.estimate(poly) as f64;
    let taps = nest.reduction_loops().map(|index| Some(nest.loops[index].extent.constant()? as f64));
    let taps = taps.product::<Option<f64>>().filter(|&taps| taps > 0.0)?;
    let steps = |axis: &Axis| {
        let [positions, width] = [axis.slide, axis.window].map(|index| extent(&nest.loops[index].extent));
        extent(&axis.reach(nest)) / positions.max(1.0) * (taps / width + SPILL_STEPS) + width
    };
    let pairs = nest.reduction_loops().rev().cartesian_product(nest.parallel_loops());
    let axes = pairs.filter_map(|(window, slide)| Axis::find(nest, term, slide, window));
    axes.filter(|axis| steps(axis) * MIN_GAIN < taps).min_by(|a, b| steps(a).total_cmp(&steps(b)))
}

impl Axis {
    fn find(nest: &Nest, term: NodeId, slide: usize, window: usize) -> Option<Self> {
        let needed = nest.body.needed_by([term]);
        let indices = needed.iter().positions(|&needed| needed).flat_map(|id| match nest.body.node(id) {
            Node::Load(access) => access.indices(),
            Node::Index(index) => std::slice::from_ref(index),
            _ => &[],
        });
        let steps =
            indices.map(|index| Some((index.step(slide)?.constant()?, index.step(window)?.constant()?)));
        let steps = steps.filter(|&steps| steps != Some((0, 0))).collect::<Option<Vec<_>>>()?;
        let &(a, b) = steps.iter().all_equal_value().ok().filter(|&&(a, b)| a > 0 && b > 0)?;
        let (stride, dilation) = (a / a.min(b), b / a.min(b));
        (a.max(b) % a.min(b) == 0).then_some(Self { slide, window, stride, dilation })
    }

    /// How many positions the windows span.
    fn reach(&self, nest: &Nest) -> Poly {
        let [positions, width] = [self.slide, self.window].map(|index| &nest.loops[index].extent);
        let reach = (positions - 1) * self.stride + (width - 1) * self.dilation + 1;
        // Without a window, nothing has been proven about the operands.
        if positions.constant().is_some() { reach } else { reach * positions.least(&1.into()) }
    }
}

/// A nest that reduces all other axes at each position along this one, and a nest that reduces those results.
fn split(graph: &mut Graph, nest: &Nest, axis: &Axis) -> (Nest, Nest) {
    let combiners = nest.combiners().expect("its order is free");
    let (mut loops, mut positions) = (nest.loops.clone(), nest.positions());
    (loops[axis.slide].extent, loops[axis.window].extent) = (axis.reach(nest), 1.into());
    let (runs, rests) = if axis.stride == 1 { (axis.slide, axis.window) } else { (axis.window, axis.slide) };
    (positions[runs], positions[rests]) = (Poly::of_loop(axis.slide), 0.into());
    let others = partial::from_identities(&nest.reindexed(loops, &positions), &combiners);
    let others = partial::spilled(graph, others, &nest.store_order());

    let mut positions = nest.positions();
    positions[axis.slide] =
        Poly::of_loop(axis.slide) * axis.stride + Poly::of_loop(axis.window) * axis.dilation;
    let in_window = others.stores[0].access.map(|index| index.at(&positions));
    (others, partial::joining(nest, &combiners, axis.window, vec![in_window]))
}
