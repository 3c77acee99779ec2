//! The least that each launch has to do, which a profile sets against the time that it takes.

use super::{Call, Launch, Planner};
use crate::{
    nest::{Access, Counter, LoopSet, Nest, Opcode, Poly},
    target::Target,
};
use itertools::Itertools;
use std::{
    fmt, hash,
    sync::{Arc, Mutex, PoisonError},
};

/// Compiled code reports the times of its launches under the numbers that they have in here.
#[derive(Clone, Default)]
pub struct Roster(Arc<Mutex<Vec<Arc<Workload>>>>);

/// What a launch computes. It outlives the planner.
pub struct Workload {
    /// The graph's parameters that its work depends on. The code reports their values.
    pub params: Vec<usize>,
    /// Each call, and its nest before anything was packed.
    pub calls: Vec<(Call, Nest)>,
    bands: Vec<Counter>,
}

/// What one kernel does in one launch.
#[derive(Default)]
pub struct Work {
    /// The extents of its loops, in the first band if it has bands.
    pub extents: Vec<i64>,
    /// The time that its arithmetic takes one core, if every vector is full and nothing waits.
    pub cycles: f64,
    /// Each element that it reads, and each that it writes, counted once in each band.
    pub bytes: f64,
    pub bands: usize,
}

impl Roster {
    /// Gives the launch's number.
    pub fn add(&self, planner: &Planner, launch: &Launch) -> usize {
        let counts = launch.bands.iter().flat_map(|band| band.count.params());
        let params = launch.calls.iter().flat_map(|call| call.params.clone()).chain(counts).unique();
        let nest =
            |call: &Call| planner.kernels.get_index(call.kernel).expect("it was scheduled").0.nest.clone();
        let mut workloads = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        workloads.push(Arc::new(Workload {
            params: params.filter(|&param| launch.bands.iter().all(|band| band.param != param)).collect(),
            calls: launch.calls.iter().map(|call| (call.clone(), nest(call))).collect(),
            bands: launch.bands.clone(),
        }));
        workloads.len() - 1
    }

    pub fn get(&self, number: usize) -> Arc<Workload> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)[number].clone()
    }
}

impl Workload {
    /// The work of one of its calls, where [`Self::params`] have these values.
    pub fn work(&self, call: usize, values: &[i64], target: &Target) -> Work {
        let (call, nest) = &self.calls[call];
        let all = self.params.iter().copied().chain(self.bands.iter().map(|band| band.param));
        let mut known = vec![0; all.max().map_or(0, |last| last + 1)];
        self.params.iter().zip(values).for_each(|(&param, &value)| known[param] = value);
        let counts = self.bands.iter().map(|band| 0..band.count.estimate(&known)).collect_vec();
        let mut work = Work::default();
        for position in counts.into_iter().multi_cartesian_product() {
            self.bands.iter().zip(position).for_each(|(band, index)| known[band.param] = index);
            let own = call.params.iter().map(|&param| known[param].into()).collect_vec();
            let instance = Instance::new(nest, own);
            work.cycles += instance.cycles(target);
            work.bytes += instance.bytes();
            work.bands += 1;
            if work.bands == 1 {
                work.extents = instance.extents;
            }
        }
        work
    }
}

/// A nest with values for its parameters.
struct Instance<'a> {
    nest: &'a Nest,
    params: Vec<Poly>,
    extents: Vec<i64>,
}

impl<'a> Instance<'a> {
    fn new(nest: &'a Nest, params: Vec<Poly>) -> Self {
        let extent = |extent: &Poly| extent.with_params(&params).constant().unwrap_or(0).max(0);
        Self { nest, extents: nest.extents().iter().map(extent).collect(), params }
    }

    fn points(&self, loops: LoopSet) -> f64 {
        let counted =
            |(axis, &extent): (usize, &i64)| if loops.contains(axis) { extent } else { extent.min(1) };
        self.extents.iter().enumerate().map(|each| counted(each) as f64).product()
    }

    /// A value counts once for each point of the loops that it varies along.
    fn cycles(&self, target: &Target) -> f64 {
        let (nest, body, speeds) = (self.nest, &self.nest.body, &target.core.speeds);
        let is_in_step = nest.in_step();
        let reducing = LoopSet::union(nest.reduction_loops().map(LoopSet::of));
        let (mut multiplies, mut divisions, mut all) = (0.0, 0.0, 0.0);
        for (id, loops) in nest.dependences().into_iter().enumerate() {
            let Some((op, _)) = body.applied(id) else { continue };
            let points = self.points(if is_in_step[id] { loops } else { loops.without(reducing) });
            let vectors = points * body.ty(id).bytes() as f64 / target.vector_bytes() as f64;
            match op {
                Opcode::Bitcast | Opcode::NegF => continue,
                _ if op.multiplies() => multiplies += vectors,
                Opcode::DivF => divisions += vectors,
                _ => {}
            }
            all += vectors;
        }
        (multiplies / speeds.multiplies_per_cycle)
            .max(divisions * speeds.division_cycles)
            .max(all / speeds.ops_per_cycle)
    }

    /// Several loads from one buffer mostly read the same elements, so only the largest counts.
    fn bytes(&self) -> f64 {
        let (body, stores) = (&self.nest.body, &self.nest.stores);
        let reached =
            |(id, access): (usize, &Access)| (access.buffer, self.reach(access, body.ty(id).bytes()));
        let read = body.loads().map(reached).into_grouping_map().reduce(|most, _, next| most.max(next));
        let written = stores.iter().map(|store| reached((store.value, &store.access)).1);
        read.into_values().chain(written).sum()
    }

    /// Windows come back to the same elements, and so cover less than they have points.
    fn reach(&self, access: &Access, element_bytes: usize) -> f64 {
        let extents = self.extents.iter().map(|&extent| extent.into()).collect_vec();
        let bounds = access.byte_offset().with_params(&self.params).bounds(&extents);
        let span = bounds.map_or(f64::INFINITY, |(low, high)| (high - low) as f64 + element_bytes as f64);
        span.min(self.points(access.loops()) * element_bytes as f64).max(0.0)
    }
}

// Code is numbered for one roster, so each is equal only to its clones.
impl PartialEq for Roster {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Roster {}

impl hash::Hash for Roster {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl fmt::Debug for Roster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Roster")
    }
}
