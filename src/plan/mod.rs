//! A pure function from loop nests and a target to a printable plan.

mod affinity;
mod body;
mod explain;
mod graph;
mod kept;
mod memory;
mod request;
mod schedule;
mod versions;
mod work;

pub use explain::Explanation;
pub use memory::{Home, Memory};
pub use schedule::{Block, Contest, Kernel, Pack, Pattern, Pin, Runs, Tail, Tile, Tiled, runs};
pub use versions::Version;
pub use work::Roster;

use crate::{
    nest::{Atom, BufferId, Counter, Graph, Guard, Poly, Stage},
    target::Target,
};
use graph::band::Group;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use schedule::Request;
use std::hash::Hash;

/// Each call's work is rounded down to one of so many parts of what a thread needs.
const PARTS_PER_THREAD: i64 = 16;

#[derive(Hash)]
pub struct PlanOptions {
    pub target: Target,
    pub threads: usize,
    /// Give the result of plain loops, bit for bit.
    pub strict_fp: bool,
    /// Whether small temporaries may lie on the stack.
    pub uses_stack: bool,
    pub pin: Option<Pin>,
}

/// How one graph runs.
pub struct Plan {
    pub launches: Vec<Launch>,
    pub memory: Memory,
    /// What the rewrites have made of the graph, and the stages of each launch. Only explanations read them.
    graph: Graph,
    groups: Vec<Group>,
}

/// Work that threads share, and that ends before the next begins.
pub struct Launch {
    /// The bands of each banded loop. Each combination of them is a task that makes all the calls. Without
    /// bands, the tasks are the blocks of the one call.
    pub bands: Vec<Counter>,
    /// So many of the innermost bands in a row are one task instead.
    pub run: i64,
    pub calls: Vec<Call>,
    pub tasks: Poly,
    pub threads: Poly,
    pub guard: Option<Guard>,
    /// It reads only constants, so only the first call runs it.
    pub once: bool,
}

/// A kernel, and what its buffers and parameters are in the graph.
#[derive(Clone)]
pub struct Call {
    pub kernel: usize,
    pub buffers: Vec<BufferId>,
    pub params: Vec<usize>,
    /// The fault that is the kernel's first.
    pub first_fault: usize,
    pub origins: Vec<String>,
    /// See [`Stage::part`].
    pub part: Option<&'static str>,
}

impl Call {
    /// One of the kernel's sizes, in the graph's terms.
    pub fn outside(&self, poly: &Poly) -> Poly {
        poly.renamed(|param| self.params[param])
    }
}

/// Plans the graphs of one module, and schedules equal nests once.
pub struct Planner {
    pub options: PlanOptions,
    kernels: IndexMap<Request, Kernel, FxBuildHasher>,
}

impl Planner {
    pub fn new(options: PlanOptions) -> Self {
        Self { options, kernels: IndexMap::default() }
    }

    pub fn kernel(&self, index: usize) -> &Kernel {
        &self.kernels[index]
    }

    /// All that a kernel depends on, besides the options.
    pub fn request(&self, index: usize) -> &impl Hash {
        self.kernels.get_index(index).expect("it was scheduled").0
    }

    /// The tiles that competed for each kernel so far.
    pub fn contests(&self) -> Vec<Contest> {
        self.kernels.keys().filter_map(|request| Contest::new(request, &self.options)).collect()
    }

    fn plan(&mut self, mut graph: Graph) -> Plan {
        let strict_fp = self.options.strict_fp;
        graph::rewrite(&mut graph, &self.options);
        let mut groups = Vec::new();
        for group in graph::band::group_stages(&mut graph, &self.options) {
            if group.bands.is_empty() {
                for stage in group.stages {
                    let stages = graph::split::share_reduction(&mut graph, stage, strict_fp);
                    groups.extend(stages.into_iter().map(Group::single));
                }
            } else {
                groups.push(group);
            }
        }
        let mut launches: Vec<_> = groups.iter().map(|group| self.launch(&graph, group)).collect();
        affinity::stay_near_scatters(&groups, &mut launches);
        Plan { memory: Memory::plan(&graph, &groups, &launches, self), launches, graph, groups }
    }

    fn launch(&mut self, graph: &Graph, group: &Group) -> Launch {
        let threads = if group.bands.is_empty() { self.options.threads } else { 1 };
        let calls: Vec<_> =
            group.stages.iter().map(|stage| self.call(graph, group, stage, threads)).collect();
        let tasks = match group.bands.is_empty() {
            true => calls[0].outside(&self.kernel(calls[0].kernel).tasks()),
            false => group.tasks(),
        };
        let threads = match group.in_order {
            true => 1.into(),
            false => self
                .threads_kept_busy(group, &calls)
                .least(&tasks)
                .least(&(self.options.threads as i64).into()),
        };
        Launch {
            bands: group.bands.clone(),
            run: group.run,
            calls,
            tasks,
            threads: threads.greatest(&1.into()),
            guard: group.stages[0].guard,
            once: group.stages.iter().all(|stage| graph.is_constant(stage)),
        }
    }

    /// For how many threads the calls have enough work. Each band counts as the one in the middle.
    fn threads_kept_busy(&self, group: &Group, calls: &[Call]) -> Poly {
        let bands: Poly = group.bands.iter().map(|band| &band.count).product();
        let in_middle_band = |atom: &Atom| {
            let band = group.bands.iter().find(|band| *atom == Atom::Param(band.param))?;
            Some((&band.count - 1).floor_div(2))
        };
        let part_cycles = self.options.target.cycles_per_thread as f64 / PARTS_PER_THREAD as f64;
        let parts = calls.iter().map(|call| {
            let kernel = self.kernel(call.kernel);
            let iterations = call.outside(&kernel.main.nest.iterations()).substitute(&in_middle_band);
            (iterations * &bands).floor_div((part_cycles / kernel.cycles_per_iteration).ceil() as i64)
        });
        parts.sum::<Poly>().floor_div(PARTS_PER_THREAD)
    }

    fn call(&mut self, graph: &Graph, group: &Group, stage: &Stage, threads: usize) -> Call {
        let (request, call) = request::of(graph, group, stage, threads, &self.options);
        let kernel = self.kernels.get_index_of(&request).unwrap_or_else(|| {
            let kernel = schedule::schedule(&request, &self.options);
            self.kernels.insert_full(request, kernel).0
        });
        Call { kernel, ..call }
    }
}
