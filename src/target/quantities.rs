//! The quantities that describe one kind of core. The end of each name is its unit. A `slowdown` is a share of
//! the time that is added, so 0.1 makes it a tenth longer. An `op` is one vector instruction.

use serde::{Deserialize, Serialize};
use std::{fmt, hash};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Core {
    #[serde(skip)]
    pub name: &'static str,
    /// Floats are added on other ports than they are multiplied on.
    pub has_own_adders: bool,
    /// More ports find the extrema of integers than those of floats.
    pub has_quick_integer_extrema: bool,
    /// A masked store, if the instruction set has one, takes about as long as a plain one.
    pub has_quick_masked_stores: bool,
    pub speeds: Speeds,
    pub prices: Prices,
    pub limits: Limits,
    pub sharing: Sharing,
}

/// What a short loop can measure directly.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Speeds {
    /// Float multiply-adds that can start together. So can as many additions.
    pub multiplies_per_cycle: f64,
    /// Vector arithmetic of any kind.
    pub ops_per_cycle: f64,
    /// Vector loads, from the first-level cache.
    pub loads_per_cycle: f64,
    /// Vector stores, to the first-level cache.
    pub stores_per_cycle: f64,
    /// From the start of one division of `f32` vectors to that of the next.
    pub division_cycles: f64,
    /// From its operands to the result of an addition of floats.
    pub add_latency_cycles: f64,
    /// The same for a multiplication.
    pub multiply_latency_cycles: f64,
    /// The same for a multiply-add.
    pub multiply_add_latency_cycles: f64,
    /// The same for a division.
    pub division_latency_cycles: f64,
    /// The same for a comparison of floats, or an extremum that drops NaN.
    pub compare_latency_cycles: f64,
    /// The same for the simplest ops, such as an addition of integer vectors.
    pub simple_latency_cycles: f64,
    /// Reading in order from the second-level cache.
    pub near_bytes_per_cycle: f64,
    /// Reading in order from the last-level cache.
    pub far_read_bytes_per_cycle: f64,
    /// Writing in order to the last-level cache.
    pub far_write_bytes_per_cycle: f64,
}

/// What the cost model charges a tile. These only rank tiles, and are fitted to timings of those.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Prices {
    // Issuing instructions.
    /// Instructions of any kind that can start together.
    pub instructions_per_cycle: f64,
    /// Shuffles that can start together.
    pub shuffles_per_cycle: f64,
    /// What each instruction adds, even if its port is not the busiest.
    pub instruction_cycles: f64,
    /// What each load, and each cycle of moving lines, adds in the same way.
    pub load_cycles: f64,
    /// One lane of a call to the C library.
    pub library_call_cycles: f64,
    /// One lane of a division of integers.
    pub integer_division_cycles: f64,
    /// What an extremum in a window adds, to keep NaN.
    pub nan_test_ops: f64,
    /// What scalar arithmetic in a reduction's step adds, to reach the lanes.
    pub broadcast_ops: f64,
    /// Each step of reducing a vector across its lanes.
    pub lane_fold_ops: f64,

    // Moving lanes that are not one whole vector in memory.
    /// The shuffles for each vector that a strided load covers.
    pub strided_ops: f64,
    /// The shuffles that join one more run to a transposed vector.
    pub run_join_ops: f64,
    /// The same for part of a run.
    pub short_run_join_ops: f64,
    /// The moves, and also the shuffles, for each lane that is moved by itself.
    pub scattered_ops: f64,

    // Waiting for results.
    /// How many waiting instructions the core looks past.
    pub scheduler_instructions: f64,
    /// How many instances of a body are in flight, for each that the code interleaves.
    pub in_flight_per_interleaved: f64,
    /// How much longer than its latency a chain through an accumulator takes.
    pub chain_slowdown: f64,
    /// The share of the shorter that shows, of a step's chain and its work on the ports.
    pub unhidden_chain_share: f64,
    /// How far the core runs ahead into the following tiles.
    pub lookahead_instructions: f64,

    // Starting and ending tiles.
    /// Going from one tile of a reduction to the next.
    pub tile_cycles: f64,
    /// Starting and leaving the innermost reduction loop.
    pub loop_entry_cycles: f64,
    /// The share of a tile's start and end that the next tile does not hide, if a loop's exit lies between or
    /// the end joins lanes.
    pub rolled_ends_share: f64,
    /// The same for any other tile.
    pub unrolled_ends_share: f64,
    /// With up to so many, one tile follows another without a pause.
    pub smooth_accumulators: f64,
    /// The pause for each accumulator more.
    pub surplus_accumulator_cycles: f64,

    // Code and registers.
    /// What one more instruction of code must save, to be worth compiling and fetching.
    pub code_cycles: f64,
    /// For each instruction of a tile's code.
    pub code_slowdown: f64,
    /// For each size of tile that the tails need.
    pub tail_slowdown: f64,
    /// If the temporaries only just fit the registers, and are likely to be spilled.
    pub tight_registers_slowdown: f64,
    /// If a long body has more instances than are interleaved.
    pub crowded_body_slowdown: f64,

    // Bringing lines into the first-level cache.
    /// From a pack.
    pub pack_bytes_per_cycle: f64,
    /// From an operand that is read or written in order.
    pub ordered_bytes_per_cycle: f64,
    /// From windows, most of which a neighbour has just read.
    pub window_bytes_per_cycle: f64,
    /// From an operand of which the previous tile read the same part.
    pub reread_bytes_per_cycle: f64,
    /// For each pair of lines in a step that goes across the rows of an operand which is read once.
    pub crossing_line_cycles: f64,
    /// A line that is too far from the last for a prefetcher.
    pub distant_line_cycles: f64,
    /// A line that the tile's other rows push out of their common set.
    pub evicted_line_cycles: f64,
    /// A line that is gone again before the tile that needs the rest of it comes.
    pub refetched_line_cycles: f64,
    /// How many lines one set of the cache holds.
    pub set_lines: f64,
    /// For each distant row beyond those that one step of a contraction reads.
    pub surplus_row_slowdown: f64,

    // Streaming from and to the last-level cache. The slowdowns apply to one operand's stream.
    /// The share of the shorter that shows, of computing and streaming.
    pub unhidden_streaming_share: f64,
    /// How many rows the prefetchers follow at once.
    pub followed_rows: f64,
    /// For each row more.
    pub unfollowed_row_slowdown: f64,
    /// If the next tile is too far away for a prefetcher.
    pub jump_slowdown: f64,
    /// In its place, if the jumps also land in the same sets of the cache.
    pub aliased_jump_slowdown: f64,
    /// In addition, if less than a line is used between jumps.
    pub short_jump_slowdown: f64,
    /// If a tile reaches ahead of the sweep, so that its first pass takes all the misses.
    pub leap_slowdown: f64,
    /// If a row of the tile is less than a line.
    pub short_row_slowdown: f64,
    /// If it is no whole number of lines.
    pub ragged_row_slowdown: f64,

    // Filling a pack, for each vector of it.
    /// From whole vectors.
    pub copy_cycles: f64,
    /// From lanes that are a few elements apart.
    pub strided_copy_cycles: f64,
    /// From a source that is contiguous along another loop.
    pub transposed_copy_cycles: f64,
    /// The arithmetic that is applied on the way.
    pub copy_ops_per_cycle: f64,
}

/// What decides interleaving, packs, blocks and bands. These are fitted to timings of whole plans.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    /// A body is interleaved if its longest path takes longer than this.
    pub long_body_cycles: f64,
    /// What each interleaved instance is expected to hold.
    pub instance_registers: f64,

    // Whether to pack.
    /// An operand that takes no more of the first-level cache stays there.
    pub resident_l1_share: f64,
    /// An operand whose vectors are whole is packed only if so many tiles read it.
    pub least_reuse_tiles: f64,
    /// If so many read it, it is packed unless its steps stay within a line.
    pub high_reuse_tiles: f64,
    /// If fewer read it, or it is broadcast, its steps may be about this far apart.
    pub near_step_bytes: f64,
    /// A reduction of fewer steps is short.
    pub short_reduction_steps: f64,
    /// The operand of a short reduction is packed only if so many tiles read it.
    pub short_reduction_reuse_tiles: f64,

    // The sizes of blocks.
    /// For a pack that is swept again and again.
    pub pack_l2_share: f64,
    /// For a pack that is broadcast. It streams a tile at a time, so the next level of cache will do.
    pub broadcast_pack_l2_share: f64,
    /// For an operand that is swept again and again in place.
    pub reread_l2_share: f64,
    /// The shortest run along a row that does not waste what the prefetcher brings in after it.
    pub shortest_run_bytes: f64,
    /// How many rows of an operand that is read once, across its rows, advance together.
    pub streamed_rows: f64,
    /// The run on each side of a large transpose.
    pub transposed_run_bytes: f64,
    /// The run on the side that is read, if the transpose goes through a pack.
    pub packed_run_bytes: f64,

    // The sizes of bands, which are chosen before any tile.
    /// The elements of a typical vector.
    pub typical_lanes: f64,
    /// A simple op on such a vector.
    pub simple_op_cycles: f64,
    /// A division or a math function.
    pub slow_op_cycles: f64,
    /// Storing such a vector.
    pub output_cycles: f64,
    /// Calling one kernel for one band.
    pub call_cycles: f64,
    /// What a band's buffers may take of the second-level cache, and still stay there.
    pub band_l2_share: f64,
    /// Passing a temporary through the second-level cache.
    pub near_temporary_bytes_per_cycle: f64,
    /// Passing it through the last-level cache.
    pub far_temporary_bytes_per_cycle: f64,
    /// Reading, and often packing, what every band needs whole.
    pub repeated_bytes_per_cycle: f64,
    /// If the last band is shorter than the others.
    pub ragged_band_slowdown: f64,
}

/// What it costs to share work between threads. Timings on one thread cannot tell, so these are set by hand.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Sharing {
    /// Starting the threads, and waiting for all of them.
    pub launch_cycles: f64,
    /// Taking one task.
    pub task_cycles: f64,
    /// Reading again, for another task, an operand that the tasks share.
    pub shared_bytes_per_cycle: f64,
    /// Handing a temporary to another core.
    pub handover_bytes_per_cycle: f64,
    /// Using one whose parts the kernels before and after give to other cores than this one does.
    pub misplaced_bytes_per_cycle: f64,
    /// What the neighbours on a row also fetch, and fight over, where it is cut.
    pub contested_bytes: f64,
    /// With fewer, or with an odd number, a thread is expected to wait for a whole band.
    pub plentiful_bands: f64,
    /// The share of a band that it waits for otherwise.
    pub idle_band_share: f64,
}

// No quantity is NaN.
impl Eq for Core {}

impl hash::Hash for Core {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        serde_json::to_vec(self).expect("plain fields serialize").hash(state);
    }
}

impl fmt::Debug for Core {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
