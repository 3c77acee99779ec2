//! Further plans of a graph with dynamic sizes, for the calls in which some of those are small.
//!
//! The general plan expects long loops. With short ones its tiles would be mostly idle lanes and tails, and its
//! packs would serve few tiles. So the graph is planned again, with some sizes replaced by a number or by
//! `min(size, limit)`, and each call takes the first version that its sizes fit.

use super::{Call, Kernel, Plan, Planner, Tiled};
use crate::{
    nest::{Buffer, Graph, IndexCondition, Poly, Stage},
    target::FAR_BYTES,
};
use itertools::Itertools;
use std::fmt;

/// Versions multiply the time to compile, so only a function of up to so many nests has any.
const MOST_NESTS: usize = 24;
/// The most sizes that one item of a batch has, as with a product of two matrices.
const MOST_ITEM_SIZES: usize = 3;
/// A row that fills no more than two vectors of AVX2, and a number of rows that fills few tiles.
const SHORT: i64 = 16;
/// The side of a matrix whose products need no packs.
const SMALL_MATRIX: i64 = 24;
/// A row of which a band needs several.
const THIN_BAND: i64 = 128;
/// The length to plan for where it is no multiple of a large power of two.
const UNALIASED_ROW: i64 = 1000;

/// A plan, and the calls that it is for.
pub struct Version {
    pub condition: IndexCondition,
    /// The condition in words.
    pub purpose: String,
    pub plan: Plan,
}

/// Some of a graph's sizes.
#[derive(Clone)]
struct Sizes {
    params: Vec<usize>,
    name: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Class {
    Exactly(i64),
    UpTo(i64),
    /// Rows of such a length fall into different sets of the cache.
    NoMultipleOf(i64),
}

impl Planner {
    /// The general plan, and the versions that gain over it. The function around the graph has so many `nests`.
    pub fn plan_versions(&mut self, graph: Graph, nests: usize) -> (Plan, Vec<Version>) {
        // Each version would keep its own packs of the weights.
        let weights = graph.buffers.iter().filter(|buffer| buffer.is_constant);
        let weights = weights.map(|buffer| graph.estimate(&buffer.bytes())).fold(0, i64::saturating_add);
        if graph.typical.is_empty() || nests > MOST_NESTS || weights > self.options.target.l2_bytes {
            return (self.plan(graph), Vec::new());
        }
        let general = self.plan(graph.clone());
        let versions = self.versions(&graph, &general);
        (general, versions)
    }

    fn versions(&mut self, graph: &Graph, general: &Plan) -> Vec<Version> {
        let cases = self.cases(graph, general).into_iter().filter(|case| !case.0.params.is_empty());
        let mut versions = Vec::new();
        for (Sizes { params, name }, class) in cases.unique_by(|case| (case.0.params.clone(), case.1)) {
            let known = self.kernels.len();
            let plan = self.plan(class.applied(graph, &params));
            if !self.gains(class, &plan, general) {
                self.kernels.truncate(known);
                continue;
            }
            let condition =
                IndexCondition::all(params.iter().flat_map(|&param| class.tests(param)).collect());
            versions.push(Version { condition, purpose: format!("{name} {class}"), plan });
        }
        versions
    }

    /// In the order in which a call tries them. Points, colours and their transforms have two to four entries.
    fn cases(&self, graph: &Graph, general: &Plan) -> Vec<(Sizes, Class)> {
        let Some(roles) = Roles::of(graph) else { return Vec::new() };
        let mut cases = (2..=4).map(|size| (roles.item.clone(), Class::Exactly(size))).collect_vec();
        if roles.item.params.len() > 1 {
            cases.extend([SHORT / 2, SMALL_MATRIX].map(|side| (roles.item.clone(), Class::UpTo(side))));
        }
        cases.push((roles.row.clone(), Class::Exactly(3)));
        cases.extend(
            [&roles.row, &roles.result_row, &roles.counts].map(|it| (it.clone(), Class::UpTo(SHORT))),
        );
        if general.launches.iter().any(|launch| !launch.bands.is_empty()) {
            cases.push((roles.row.clone(), Class::UpTo(THIN_BAND)));
        }
        let transposes = |kernel: &Kernel| kernel.main.nest.reductions.is_empty() && !kernel.packs.is_empty();
        if self.kernels_of(general).any(transposes) {
            let params = [roles.row.params, roles.result_row.params].concat();
            cases.push((
                Sizes { params, name: "the lengths of rows are" },
                Class::NoMultipleOf(FAR_BYTES / 4),
            ));
        }
        cases
    }

    /// A small size gains nothing if its loop is joined with a long one, as in an element-wise op.
    fn gains(&self, class: Class, plan: &Plan, general: &Plan) -> bool {
        let short_loops = |plan| {
            let loops = self.kernels_of(plan).flat_map(|kernel| &kernel.main.nest.loops);
            loops.filter(|each| each.extent.limit().is_some()).count()
        };
        // A few rows more or less in a tile are not worth the code.
        let choices = |plan| {
            self.kernels_of(plan).map(|Kernel { main: Tiled { tile, .. }, packs, .. }| {
                (tile.vector.map(|vector| (vector, tile.sizes[vector])), packs.len())
            })
        };
        let (is_shorter, differs) =
            (short_loops(plan) > short_loops(general), choices(plan).ne(choices(general)));
        match class {
            Class::Exactly(_) => is_shorter,
            Class::UpTo(_) => is_shorter && differs,
            Class::NoMultipleOf(_) => differs,
        }
    }

    fn kernels_of<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = &'a Kernel> {
        plan.launches.iter().flat_map(|launch| &launch.calls).map(|call: &Call| self.kernel(call.kernel))
    }
}

/// The dynamic sizes that tend to be small together. Those of windows are expected to be small in any case.
struct Roles {
    /// Those of each item of a batch, as with many small matrices.
    item: Sizes,
    /// The length of the rows of the first operand with the most dimensions, as with channels and coordinates.
    row: Sizes,
    result_row: Sizes,
    /// Those of the results that are the length of no row, as with a few vectors or a small image.
    counts: Sizes,
}

impl Roles {
    fn of(graph: &Graph) -> Option<Self> {
        let operand = |id: usize| (!graph.is_temporary(id)).then_some(&graph.buffers[id]);
        let operands = (0..graph.buffers.len()).filter_map(operand).collect_vec();
        let results = graph.stages.iter().flat_map(Stage::writes).filter_map(operand).collect_vec();
        let main = operands.iter().rev().max_by_key(|buffer| buffer.shape.len())?;

        let (all, windows) = (operands.iter().flat_map(|buffer| &buffer.shape), graph.window_sizes());
        let all = all.filter_map(Poly::as_param).filter(|param| !windows.contains(param)).sorted().dedup();
        let sizes = |name, keep: &dyn Fn(usize) -> bool| Sizes {
            params: all.clone().filter(|&param| keep(param)).collect(),
            name,
        };
        let batch = main.shape.first()?.as_param();
        let in_item = all.clone().filter(|&param| Some(param) != batch).count();
        let is_batch = main.shape.len() > 1 && in_item <= MOST_ITEM_SIZES && !graph.has_windows();
        let counted = results.iter().flat_map(|buffer| buffer.elements().params()).collect_vec();
        Some(Self {
            item: sizes("all sizes but the first are", &|param| is_batch && Some(param) != batch),
            row: sizes("the length of the rows is", &|param| row_length(main) == Some(param)),
            result_row: sizes("the length of the result's rows is", &|param| {
                results.last().and_then(|result| row_length(result)) == Some(param)
            }),
            counts: sizes("the result's numbers of rows are", &|param| {
                counted.contains(&param) && operands.iter().all(|buffer| row_length(buffer) != Some(param))
            }),
        })
    }
}

/// The size along which the elements of a matrix or a larger array lie side by side, if it is dynamic.
fn row_length(buffer: &Buffer) -> Option<usize> {
    let innermost = buffer.strides.iter().rposition(|stride| *stride == 1.into())?;
    buffer.shape[innermost].as_param().filter(|_| buffer.shape.len() > 1)
}

impl Class {
    fn tests(self, param: usize) -> Vec<IndexCondition> {
        let size = Poly::param(param);
        match self {
            Self::Exactly(value) => vec![size.is_at_least(value), size.is_at_most(value)],
            Self::UpTo(limit) => vec![size.is_at_most(limit)],
            Self::NoMultipleOf(factor) => vec![size.modulo(factor).is_above(0)],
        }
    }

    /// The graph as it is if these parameters are of this class.
    fn applied(self, graph: &Graph, params: &[usize]) -> Graph {
        let (mut graph, mut sizes) = (graph.clone(), (0..graph.typical.len()).map(Poly::param).collect_vec());
        for &param in params {
            (sizes[param], graph.typical[param]) = match self {
                Self::Exactly(value) => (value.into(), value),
                Self::UpTo(limit) => (Poly::param(param).least(&limit.into()), limit * 3 / 4),
                Self::NoMultipleOf(_) => (Poly::param(param), UNALIASED_ROW),
            };
        }
        graph.substitute(&sizes);
        graph
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exactly(value) => write!(f, "{value}"),
            Self::UpTo(limit) => write!(f, "at most {limit}"),
            Self::NoMultipleOf(factor) => write!(f, "no multiples of {factor}"),
        }
    }
}
