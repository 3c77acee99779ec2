//! A plan in words.

use super::{Block, Call, Kernel, Launch, Plan, Planner, Version, kept};
use indicatif::HumanBytes;
use itertools::Itertools;
use rustc_hash::FxHashSet;
use std::fmt;

/// What `explain` prints for a module: a summary, and then the plan of each op.
#[derive(Default)]
pub struct Explanation {
    summary: Summary,
    plans: String,
}

impl Explanation {
    pub fn add_plan(&mut self, planner: &Planner, general: &Plan, versions: &[Version]) {
        self.summary.add(general, versions);
        self.plans += &planner.explain_plan(general);
        for Version { purpose, plan, .. } in versions {
            self.plans += &format!("instead, if {purpose}:\n");
            planner.explain_plan(plan).lines().for_each(|line| self.add_remark(line));
        }
    }

    /// An op that has no plan.
    pub fn add_plain_loops(&mut self, origin: &str, reason: &str) {
        self.summary.plain += 1;
        self.plans += &format!("plain loops: {origin}\n  because {reason}\n");
    }

    /// One more line under what was added last.
    pub fn add_remark(&mut self, line: &str) {
        self.plans += &format!("  {line}\n");
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n\n{}", self.summary, self.plans)
    }
}

/// The totals over the plans of a module.
#[derive(Default)]
struct Summary {
    /// The ops that have no plan.
    plain: usize,
    calls: usize,
    kernels: FxHashSet<usize>,
    banded: usize,
    once: usize,
    versions: usize,
    /// The most that one plan takes, of those that have a limit.
    temporary_bytes: i64,
    has_open_sizes: bool,
    kept_bytes: i64,
}

impl Summary {
    fn add(&mut self, plan: &Plan, versions: &[Version]) {
        self.versions += versions.len();
        for launch in &plan.launches {
            self.kernels.extend(launch.calls.iter().map(|call| call.kernel));
            self.calls += launch.calls.len();
            self.banded += if launch.bands.is_empty() { 0 } else { launch.calls.len() };
            self.once += if launch.once { launch.calls.len() } else { 0 };
        }
        let bytes = &plan.memory.shared_bytes + &plan.memory.private_bytes;
        let bytes = bytes.constant().or_else(|| bytes.limit());
        self.temporary_bytes = self.temporary_bytes.max(bytes.unwrap_or(0));
        self.has_open_sizes |= bytes.is_none();
        self.kept_bytes += plan.memory.kept_bytes;
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counted = |count: usize, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let bytes = |bytes: i64| (bytes > 0).then_some(HumanBytes(bytes as u64));
        let kernels = [
            Some(counted(self.calls, "kernel")),
            (self.kernels.len() < self.calls).then(|| format!("{} distinct", self.kernels.len())),
            (self.banded > 0).then(|| format!("{} in bands", self.banded)),
            (self.once > 0).then(|| format!("{} in the first call only", self.once)),
        ];
        let temporaries = match self.has_open_sizes {
            true => Some("temporaries that grow with the sizes".into()),
            false => bytes(self.temporary_bytes).map(|bytes| format!("{bytes} of temporaries")),
        };
        let parts = [
            Some(kernels.into_iter().flatten().join(", ")),
            (self.plain > 0).then(|| format!("{} as plain loops", counted(self.plain, "op"))),
            (self.versions > 0)
                .then(|| format!("{} for other sizes", counted(self.versions, "more version"))),
            temporaries,
            bytes(self.kept_bytes).map(|bytes| format!("{bytes} of prepared constants")),
        ];
        write!(f, "summary: {}", parts.into_iter().flatten().join("; "))
    }
}

impl Planner {
    fn explain_plan(&self, plan: &Plan) -> String {
        let kept = kept::intermediates(&plan.graph, &plan.groups, self.options.strict_fp);
        let kept = kept.iter().map(|kept| format!("kept in memory: {kept}\n"));
        plan.launches.iter().map(|launch| self.explain_launch(launch)).chain(kept).join("")
    }

    fn explain_launch(&self, launch: &Launch) -> String {
        let mut lines = Vec::new();
        for call in &launch.calls {
            lines.extend(explain_call(call, self.kernel(call.kernel)));
        }
        if !launch.bands.is_empty() {
            let bands = launch.bands.iter().map(|band| &band.count).join(" x ");
            lines.iter_mut().for_each(|line| line.insert_str(0, "  "));
            let plural = if bands == "1" { "" } else { "s" };
            lines.insert(
                0,
                format!("fused in {bands} band{plural}, with the temporaries of one band kept in cache:"),
            );
        }
        if let Some(guard) = launch.guard {
            let when = if guard.on_nan { "could give a NaN" } else { "cannot give a NaN" };
            lines.push(field("runs", format!("if the inputs {when}")));
        }
        lines.extend(
            launch.once.then(|| field("runs", "once for all calls, because it reads only constants")),
        );
        let threads = match launch.threads.constant() {
            Some(1) => "1, the caller".into(),
            Some(threads) => format!("{threads}, sharing {} tasks", launch.tasks),
            None => format!("up to {}, by the sizes at run time", self.options.threads),
        };
        lines.push(field("threads", threads));
        lines.iter().map(|line| format!("{line}\n")).join("")
    }
}

fn field(name: &str, value: impl fmt::Display) -> String {
    format!("  {:<9}{value}", format!("{name}:"))
}

fn explain_call(call: &Call, kernel: &Kernel) -> Vec<String> {
    let (nest, order, tile) = (&kernel.main.nest, &kernel.main.order, &kernel.main.tile);
    // Loops are renumbered and joined on the way, so they are named by their place in the final order.
    let name = |index: usize| {
        let (letter, among) = match nest.loops[index].reduces {
            true => ('r', kernel.main.reduction_order()),
            false => ('p', kernel.main.parallel_order()),
        };
        format!("{letter}{}", among.iter().take_while(|&&axis| axis != index).count())
    };
    let list = |value: &dyn Fn(usize) -> Option<String>| {
        let items =
            order.iter().filter_map(|&axis| Some(format!("{}={}", name(axis), value(axis)?))).join(" ");
        if items.is_empty() { "none".into() } else { items }
    };
    let block = |axis: usize| match &kernel.blocks[axis] {
        Block::Whole => None,
        Block::Size(size) => Some(size.to_string()),
        Block::Parts { .. } => Some("?".into()),
    };
    let vector = match tile.vector {
        Some(vector) => format!("{}, {} lanes", name(vector), tile.lanes),
        None if nest.loops.is_empty() => "none, because there is one element".into(),
        None => "none, because there is one output and the order of its reduction is fixed".into(),
    };
    let pack = |pack: &super::Pack| {
        let loops =
            order.iter().filter(|axis| pack.copy.order.contains(axis)).map(|&axis| name(axis)).join(", ");
        let when =
            pack.level.map_or("once for all calls".into(), |level| format!("outside {}", name(order[level])));
        format!("the operand along ({loops}), {when}")
    };
    let (last, fused) = call.origins.split_last().expect("a stage has an origin");
    let mut lines = vec![format!("kernel {}: {last}", call.kernel)];
    lines.extend(call.part.map(|part| field("part", part)));
    lines.extend(fused.iter().map(|origin| field("fuses", origin)));
    lines.extend([
        field("loops", list(&|axis| Some(nest.loops[axis].extent.to_string()))),
        field("vector", vector),
        field("tile", list(&|axis| (tile.sizes[axis] > 1).then(|| tile.sizes[axis].to_string()))),
        field("blocks", list(&block)),
    ]);
    let gathers = nest
        .body
        .loads()
        .filter(|load| load.1.is_indirect())
        .filter(|load| !nest.stores.iter().any(|store| store.access == *load.1));
    let gathers = gathers
        .map(|load| if tile.is_vector(load.1.indirect_loops()) { "lane by lane" } else { "whole rows" });
    lines.extend(gathers.unique().map(|how| field("gathers", how)));
    let colliding = nest.colliding_loops().map(name).join(", ");
    lines.extend((!colliding.is_empty()).then(|| field("scatter", format!("in order along {colliding}"))));
    lines.extend(tile.shares_partials.then(|| field("windows", "neighbours share partial results")));
    lines.extend(
        (tile.interleave > 1)
            .then(|| field("body", format!("up to {} instances advance together", tile.interleave))),
    );
    lines.extend(kernel.runs.as_ref().map(|runs| match runs.length.constant() {
        Some(length) => field("sums", format!("in runs of {length} terms, which are totalled in f64")),
        None => field("sums", "if long, in runs which are totalled in f64"),
    }));
    lines.extend(kernel.packs.iter().map(|each| field("packs", pack(each))));
    lines
}
