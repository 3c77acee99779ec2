//! Rewrites that add, merge and group stages.

pub mod band;
pub mod borders;
pub mod bounds;
pub mod constants;
pub mod copies;
pub mod hoist;
pub mod inline;
pub mod layouts;
pub mod oversized;
pub mod probe;
pub mod quantized;
pub mod quotients;
pub mod reshapes;
pub mod scales;
pub mod scatter;
pub mod signs;
pub mod split;
pub mod windows;
pub mod winograd;

use super::PlanOptions;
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
    while oversized::write_out_short_reductions(graph, options) {
        inline::inline_producers(graph);
    }
    borders::settle(graph);
    reshapes::factor(graph);
    layouts::choose(graph, target.vector_bytes());
    bounds::propagate(graph);
    quantized::narrow_products(graph);
    if !strict_fp {
        scales::fold_into_weights(graph);
        graph.count_terms();
        signs::mark_differences(graph);
        quotients::through_reciprocals(graph);
    }
    borders::split(graph, options);
    oversized::reduce_by_rows(graph, strict_fp);
    scatter::share(graph, strict_fp);
    hoist::hoist_slow_values(graph);
    windows::separate(graph, strict_fp);
    if !strict_fp {
        winograd::transform(graph);
    }
    if target.is_x86() {
        split::peel_odd_steps(graph);
        if !strict_fp {
            probe::guard_extrema(graph);
        }
    }
    copies::remove(graph);
}
