//! Places all the temporaries of a graph in one allocation.

use super::{Group, Launch, Planner};
use crate::{
    nest::{Graph, Nest, Poly, Storage},
    target::LINE_BYTES,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Home {
    Operand(usize),
    Fault(usize),
    /// At this offset in the memory that all threads see.
    Shared(Poly),
    /// At this offset in each thread's own memory.
    Private(Poly),
    /// At this offset in the memory that lasts from call to call.
    Kept(i64),
}

#[derive(Default)]
pub struct Memory {
    /// For each buffer that some launch uses.
    pub homes: Vec<Option<Home>>,
    pub shared_bytes: Poly,
    /// For each buffer, whether any call but the first uses it.
    pub is_used_again: Vec<bool>,
    /// For each launch, where the packs start in a thread's memory.
    pub packs: Vec<Poly>,
    /// The most that any launch needs, for each thread.
    pub private_bytes: Poly,
    /// For each call of each launch, where its packs of constants start in the kept memory.
    pub kept_packs: Vec<Vec<i64>>,
    pub kept_bytes: i64,
    /// The shape of each temporary whose size is dynamic, and so may overflow.
    pub unbounded: Vec<Vec<Poly>>,
}

/// A range of shared memory, and the last launch that uses what it holds.
struct Slot {
    offset: Poly,
    bytes: Poly,
    busy_until: usize,
}

impl Memory {
    pub(super) fn plan(graph: &Graph, groups: &[Group], launches: &[Launch], planner: &Planner) -> Self {
        let used = |launch: &Launch| {
            let buffers = launch.calls.iter().flat_map(|call| call.buffers.iter().copied());
            buffers.chain(launch.guard.map(|guard| guard.probe)).collect::<Vec<_>>()
        };
        let mut last_use = vec![0; graph.buffers.len()];
        for (time, launch) in launches.iter().enumerate() {
            used(launch).into_iter().for_each(|buffer| last_use[buffer] = time);
        }

        let homes = vec![None; graph.buffers.len()];
        let mut memory =
            Self { homes, is_used_again: used_again(graph, launches, planner), ..Self::default() };
        let mut slots = Vec::new();
        for (time, (group, launch)) in groups.iter().zip(launches).enumerate() {
            let mut private = Poly::default();
            for id in used(launch) {
                let bytes = graph.buffers[id].bytes().round_up(LINE_BYTES);
                let home = match graph.buffers[id].storage {
                    _ if memory.homes[id].is_some() => continue,
                    Storage::Operand(position) => Home::Operand(position),
                    Storage::Fault(number) => Home::Fault(number),
                    Storage::Temporary if graph.buffers[id].is_constant && memory.is_used_again[id] => {
                        Home::Kept(memory.keep(bytes.offset()))
                    }
                    Storage::Temporary if group.private.contains(&id) => {
                        private = &private + &bytes;
                        Home::Private(&private - bytes)
                    }
                    Storage::Temporary => Home::Shared(memory.claim(&mut slots, bytes, time, last_use[id])),
                };
                if graph.is_temporary(id) && graph.buffers[id].bytes().constant().is_none() {
                    memory.unbounded.push(graph.buffers[id].shape.clone());
                }
                memory.homes[id] = Some(home);
            }
            let scratch = launch.calls.iter().map(|call| call.outside(&planner.kernel(call.kernel).scratch));
            // Bands may differ in length, and a thread's memory serves them all.
            let packs = scratch.fold(Poly::default(), |most, bytes| {
                let [_, in_any_band] = bytes.bounds_over(&launch.bands);
                most.greatest(&in_any_band)
            });
            memory.private_bytes = memory.private_bytes.greatest(&(&private + packs));
            memory.packs.push(private);
            let kept =
                launch.calls.iter().map(|call| memory.keep(planner.kernel(call.kernel).kept_bytes)).collect();
            memory.kept_packs.push(kept);
        }
        memory
    }

    fn keep(&mut self, bytes: i64) -> i64 {
        self.kept_bytes += bytes;
        self.kept_bytes - bytes
    }

    /// Reuses a free slot that is known to be large enough, which is also likely to be in cache.
    fn claim(&mut self, slots: &mut Vec<Slot>, bytes: Poly, now: usize, until: usize) -> Poly {
        let spare = |slot: &Slot| (&slot.bytes - &bytes).constant().filter(|&spare| spare >= 0);
        let free = slots.iter_mut().filter(|slot| slot.busy_until < now && spare(slot).is_some());
        if let Some(slot) = free.min_by_key(|slot| spare(slot)) {
            slot.busy_until = until;
            return slot.offset.clone();
        }
        let offset = self.shared_bytes.clone();
        self.shared_bytes = &offset + &bytes;
        slots.push(Slot { offset: offset.clone(), bytes, busy_until: until });
        offset
    }
}

/// What only fills a pack of constants, or only leads to other constants, is not needed once that is done.
fn used_again(graph: &Graph, launches: &[Launch], planner: &Planner) -> Vec<bool> {
    let mut is_used = vec![false; graph.buffers.len()];
    for launch in launches.iter().filter(|launch| !launch.once) {
        let used = launch.calls.iter().flat_map(|call| {
            let kernel = planner.kernel(call.kernel);
            let refilled = kernel.packs.iter().filter(|pack| pack.level.is_some());
            let nests = refilled.map(|pack| &pack.copy.nest).chain([&kernel.main.nest]);
            // The kernel's other buffers are its packs.
            nests.flat_map(Nest::accesses).filter_map(|(_, access)| call.buffers.get(access.buffer).copied())
        });
        used.chain(launch.guard.map(|guard| guard.probe)).for_each(|buffer| is_used[buffer] = true);
    }
    is_used
}
