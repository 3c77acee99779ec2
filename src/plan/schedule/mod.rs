//! Decides how one nest runs: its register tile, what is packed, and its cache and thread blocks.

mod blocks;
mod contest;
mod cost;
mod layout;
mod lookahead;
mod pack;
mod ports;
pub mod runs;
mod search;
mod tails;
mod tile;
mod traffic;
mod unroll;

pub use blocks::Block;
pub use contest::{Contest, Pin};
pub use pack::Pack;
pub use runs::Runs;
pub use tile::{Pattern, Tail, Tile, Tiled};

use super::PlanOptions;
use crate::nest::{Nest, Poly};
use layout::Layout;

/// A scheduled nest. Its buffers and parameters are numbered from zero, so that equal kernels compare equal.
///
/// ```text
/// for each block of the parallel loops        (the tasks that threads share)
///   for each block of the first reduction loop
///     for each tile of the parallel loops     (packs are filled between these loops)
///       start or reload the accumulators; reduce; finish or save them
/// ```
#[derive(Debug)]
pub struct Kernel {
    pub main: Tiled,
    /// For each loop.
    pub blocks: Vec<Block>,
    /// The cut parallel loops, from the one that changes slowest between tasks.
    pub task_order: Vec<usize>,
    pub packs: Vec<Pack>,
    /// How its sums are cut, if they may be long.
    pub runs: Option<Runs>,
    /// How many buffers and parameters the caller passes. Packs are numbered after the buffers.
    pub buffers: usize,
    pub params: usize,
    /// The bytes that packs and totals take: those that each call fills, and those of constants.
    pub scratch: Poly,
    pub kept_bytes: i64,
    /// The model's time for one iteration of the nest, on one thread.
    pub cycles_per_iteration: f64,
}

/// What the scheduler knows besides the nest.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    pub nest: Nest,
    /// For each buffer, whether it holds the same in every call.
    pub constant: Vec<bool>,
    /// For each buffer, whether it was laid out for a vector to run along its rows.
    pub rows_in_lanes: Vec<bool>,
    /// For each buffer, whether threads hand it from kernel to kernel.
    pub handed_on: Vec<bool>,
    pub typical: Vec<i64>,
    /// The length of the sums of `f32` that the nest computes, wholly or in part.
    pub terms: Poly,
    /// Whether even without `strict_fp` its floats are reduced in the order of its loops.
    pub keeps_order: bool,
    pub threads: usize,
    /// It seldom runs, so small code matters more than speed.
    pub rare: bool,
}

impl Kernel {
    pub fn tasks(&self) -> Poly {
        self.task_order
            .iter()
            .map(|&axis| self.blocks[axis].count(&self.main.nest.loops[axis].extent))
            .product()
    }
}

/// What the model expects the best tile to take, on one thread.
pub fn cycles(request: &Request, options: &PlanOptions) -> f64 {
    search::best(&Layout::new(request, options), request.rare, None).cycles
}

/// Threads only cut parallel loops, into whole tiles, so their number changes no result.
pub fn schedule(request: &Request, options: &PlanOptions) -> Kernel {
    let layout = Layout::new(request, options);
    let pin = options.pin.as_ref().filter(|pin| pin.request == *request);
    let choice = search::best(&layout, request.rare, pin.map(|pin| pin.candidate));
    let sketches: Vec<_> =
        choice.packed.iter().map(|&node| pack::Sketch::new(&layout, &choice, node)).collect();
    let cycles = choice.cycles;
    let threads = match request.nest.iterations().constant() {
        Some(_) => ((cycles as i64 / options.target.cycles_per_thread) as usize).clamp(1, request.threads),
        None => request.threads,
    };
    let (blocks, task_order) = blocks::choose(&layout, &choice, &sketches, threads as i64);
    let (nest, packs, [mut scratch, kept]) =
        pack::lay_out(&layout, &choice, &sketches, &blocks, request.constant.len());
    let mut main = Tiled::new(nest, choice.order, choice.tile, options.strict_fp || request.keeps_order);
    main.lookahead = lookahead::gathered_rows(&layout, &mut main, request.constant.len())
        .or_else(|| lookahead::scattered_rows(&layout, &mut main, request.constant.len()))
        .or_else(|| lookahead::next_weights(&layout, &mut main, &packs, &blocks));
    Kernel {
        runs: Runs::plan(&main, &blocks, &request.terms, &mut scratch),
        main,
        blocks,
        task_order,
        packs,
        buffers: request.constant.len(),
        kept_bytes: kept.offset(),
        params: request.typical.len(),
        scratch,
        cycles_per_iteration: cycles / layout.extents.iter().map(|&extent| extent as f64).product::<f64>(),
    }
}
