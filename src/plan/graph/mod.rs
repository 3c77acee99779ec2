//! Rewrites that add, merge and group stages.

pub mod band;
mod borders;
mod bounds;
mod constants;
mod copies;
mod hoist;
mod inline;
mod layouts;
pub mod oversized;
mod partial;
mod probe;
mod quantized;
mod quotients;
mod reshapes;
mod scales;
mod scatter;
mod short_reductions;
mod short_rows;
mod signs;
pub mod split;
mod streamed;
mod symmetry;
mod windows;
mod winograd;

use super::{PlanOptions, body::with_wide_accumulators};
use crate::nest::Graph;

/// All that comes before stages are grouped into bands.
pub fn rewrite(graph: &mut Graph, options: &PlanOptions) {
    let (target, strict_fp) = (&options.target, options.strict_fp);
    graph.stages.retain(|stage| stage.nest.outputs() != 0.into());
    graph.expect_small_windows();
    borders::settle(graph);
    borders::split_copies(graph);
    constants::propagate(graph);
    inline::inline_producers(graph);
    while short_reductions::write_out(graph, options) {
        inline::inline_producers(graph);
    }
    borders::settle(graph);
    borders::store_padded(graph, strict_fp);
    reshapes::factor(graph);
    layouts::choose(graph, target.vector_bytes());
    bounds::propagate(graph);
    quantized::narrow_products(graph, target);
    if !strict_fp {
        scales::fold_into_weights(graph);
        graph.count_terms();
        signs::mark_differences(graph);
        quotients::through_reciprocals(graph);
        // Their partial results can then be stored, so the rewrites below may cut them.
        graph.stages.iter_mut().for_each(|stage| stage.nest = with_wide_accumulators(&stage.nest));
    }
    borders::split(graph, options);
    split::reduce_by_rows(graph, strict_fp);
    copies::remove_before_scatters(graph);
    scatter::share(graph, strict_fp);
    hoist::hoist_slow_values(graph);
    windows::separate(graph, strict_fp);
    short_rows::repeat_weights(graph, target);
    if !strict_fp {
        streamed::finish_apart(graph, target);
        winograd::transform(graph);
    }
    symmetry::mirror_halves(graph);
    split::peel_odd_steps(graph, target);
    if target.is_x86() && !strict_fp {
        probe::guard_extrema(graph);
    }
    copies::remove(graph);
}
