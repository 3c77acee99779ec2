//! What a group saves, by the size of its bands.

use super::draft::{Draft, Reach, Rows};
use crate::{
    nest::{Graph, Nest, Opcode, Poly},
    target::{Limits, Target},
};
use itertools::Itertools;

/// The most rows in a band.
const MOST_ROWS: i64 = 256;
/// So many rows share the start and the end of a tile.
const TILE_ROWS: i64 = 4;

pub struct Estimate {
    pub rows: Rows,
    /// In cycles, against running the stages one by one.
    pub saving: f64,
    /// The share of the time that threads wait for the last band.
    pub idle: f64,
}

/// For the size of the innermost band that saves most.
pub fn best_size(graph: &Graph, draft: &Draft, target: &Target) -> Estimate {
    let demand = Demand::of(graph, draft, &target.core.limits);
    let exact = draft.innermost_extent().constant();
    let divides = |size: i64| size == 1 || exact.is_some_and(|extent| extent % size == 0);
    // Tiles of the usual heights fill these.
    let suits_tiles = |size: i64| size % (3 * TILE_ROWS) == 0 || size == TILE_ROWS;
    let sizes =
        (1..=(demand.rows as i64).clamp(1, MOST_ROWS)).filter(|&size| divides(size) || suits_tiles(size));
    let estimates = sizes.map(|size| demand.estimate(size, divides(size), target));
    let mut best = estimates.max_by(|a, b| a.saving.total_cmp(&b.saving)).expect("one is a size");
    if demand.thin_cycles == 0.0 && demand.row_bytes.limit().is_none() {
        best.rows.count = fitting_rows(draft, &demand.row_bytes, target);
    }
    best
}

/// The bands that stay nearest to the core, whatever their calls cost.
pub fn thin_bands(graph: &Graph, draft: &Draft, target: &Target) -> Rows {
    let row_bytes = Demand::of(graph, draft, &target.core.limits).row_bytes;
    Rows { count: fitting_rows(draft, &row_bytes, target), across_lanes: false }
}

/// As many rows as the first-level cache holds, but at least those of a tile. Fewer if they would leave the second
/// level, or the threads would have few bands. Where rows have any length, each call works that out.
fn fitting_rows(draft: &Draft, row_bytes: &Poly, target: &Target) -> Poly {
    let room = Poly::from((target.l2_bytes as f64 * target.core.limits.band_l2_share) as i64);
    let distant = room.divided_by(row_bytes);
    let near = distant.floor_div((target.l2_bytes / target.l1_bytes).max(1));
    let shares = draft.extents.iter().product::<Poly>().floor_div(target.core.sharing.plentiful_bands as i64);
    let tiles = near.least(&shares).least(&MOST_ROWS.into()).floor_div(TILE_ROWS).greatest(&1.into());
    (tiles * TILE_ROWS).least(&distant.least(&shares).greatest(&1.into()))
}

/// What a draft moves and computes, in bytes and cycles.
#[derive(Default)]
struct Demand {
    stages: f64,
    /// The extent of the innermost banded loop, and the product of the others.
    rows: f64,
    outer: f64,
    /// Buffers that move with the innermost band, and those of them that a second stage touches.
    moving_bytes: f64,
    shared_bytes: f64,
    /// What one row of a band has of the former.
    row_bytes: Poly,
    /// What each band reads, and often packs, anew.
    fixed_bytes: f64,
    /// All that is read of the buffers that move with the innermost band, but start over with an outer one.
    swept_bytes: f64,
    cycles: f64,
    /// What the halos of the outer bands compute again.
    repeated_cycles: f64,
    /// What bands of one row would waste, on halos and on tiles that share no loads.
    thin_cycles: f64,
}

/// An estimate for a nest that has no tile yet.
fn rough_cycles(graph: &Graph, nest: &Nest, limits: &Limits) -> f64 {
    let weight = |op: Opcode| {
        if op.is_slow() { limits.slow_op_cycles } else { limits.simple_op_cycles }
    };
    let computing = graph.estimate(&nest.iterations()) as f64 * nest.body.ops().map(weight).sum::<f64>();
    (computing + graph.estimate(&nest.outputs()) as f64 * limits.output_cycles) / limits.typical_lanes
}

impl Demand {
    fn of(graph: &Graph, draft: &Draft, limits: &Limits) -> Self {
        let estimate = |poly: &Poly| graph.estimate(poly).max(1) as f64;
        let (last, outer) = draft.extents.split_last().expect("a draft has a band");
        let mut demand =
            Self { rows: estimate(last), outer: outer.iter().map(estimate).product(), ..Self::default() };
        let mut touched = Vec::new();
        for (&stage, reaches) in &draft.stages {
            let (nest, band) = (&graph.stages[stage].nest, reaches[outer.len()]);
            let cycles = rough_cycles(graph, nest, limits);
            let halos: f64 = reaches[..outer.len()].iter().map(|reach| (reach.halo + 1) as f64).product();
            demand.stages += 1.0;
            demand.cycles += cycles;
            demand.repeated_cycles += cycles * (halos - 1.0);
            demand.thin_cycles += cycles * ((band.halo + 1 - band.scale).max(0) as f64 / band.scale as f64);
            for (_, access) in nest.accesses().unique_by(|pair| pair.1.buffer) {
                let bytes = estimate(&graph.buffers[access.buffer].bytes());
                let moves = |reach: &Reach| access.loops().contains(reach.axis);
                let ignored = reaches.iter().zip(outer).filter(|pair| !moves(pair.0));
                let sweeps: f64 = ignored.map(|pair| estimate(pair.1)).product();
                if moves(&band) && sweeps > 1.0 {
                    demand.swept_bytes += bytes * sweeps;
                } else if !moves(&band) {
                    let cuts = reaches.iter().zip(&draft.extents).filter(|pair| moves(pair.0));
                    demand.fixed_bytes += bytes / cuts.map(|pair| estimate(pair.1)).product::<f64>();
                    let sharing = nest.parallel_loops().filter(|&axis| !access.loops().contains(axis));
                    let sharing = sharing.filter(|&axis| reaches.iter().all(|reach| reach.axis != axis));
                    let sharing: f64 = sharing.map(|axis| estimate(&nest.loops[axis].extent)).product();
                    let is_in_step = nest.reduction_loops().any(|axis| access.loops().contains(axis));
                    demand.thin_cycles += if is_in_step { cycles / sharing } else { 0.0 };
                } else if touched.contains(&access.buffer) {
                    demand.shared_bytes += bytes;
                } else {
                    touched.push(access.buffer);
                    demand.moving_bytes += bytes;
                    let buffer = &graph.buffers[access.buffer];
                    let is_whole = |index: &Poly| reaches.iter().all(|reach| !index.varies(reach.axis));
                    let row = access.indices().iter().zip(&buffer.shape).filter(|dim| is_whole(dim.0));
                    let row = row.map(|dim| dim.1).product::<Poly>() * buffer.element.bytes() as i64;
                    demand.row_bytes = &demand.row_bytes + row;
                }
            }
        }
        demand
    }

    fn estimate(&self, count: i64, divides: bool, target: &Target) -> Estimate {
        let size = count as f64;
        let (limits, sharing) = (&target.core.limits, &target.core.sharing);
        let traffic = |footprint: f64| match footprint {
            bytes if bytes <= target.l1_bytes as f64 => 0.0,
            bytes if bytes <= target.l2_bytes as f64 * limits.band_l2_share => {
                self.shared_bytes / limits.near_temporary_bytes_per_cycle
            }
            _ => self.shared_bytes / limits.far_temporary_bytes_per_cycle,
        };
        let bands = (self.rows / size).ceil() * self.outer;
        // Bands are the units of parallel work. The thread count has no say, or it could change a result.
        let idle =
            if bands < sharing.plentiful_bands || bands % 2.0 == 1.0 { 1.0 } else { sharing.idle_band_share }
                / bands;
        let ragged = if divides {
            0.0
        } else {
            limits.ragged_band_slowdown + (bands * size / self.rows / self.outer - 1.0) / 2.0
        };
        let fused = traffic(self.moving_bytes / bands + self.fixed_bytes)
            + bands * (limits.call_cycles * self.stages + self.fixed_bytes / limits.repeated_bytes_per_cycle)
            + self.swept_bytes / limits.repeated_bytes_per_cycle
            + self.repeated_cycles
            + self.thin_cycles / size
            + self.cycles * (idle + ragged);
        // Between launches, a temporary of any size may have to go to another core.
        let saving = traffic(self.moving_bytes).max(self.shared_bytes / sharing.handover_bytes_per_cycle)
            + sharing.launch_cycles * (self.stages - 1.0)
            - fused;
        Estimate { rows: Rows { count: count.into(), across_lanes: false }, saving, idle }
    }
}
