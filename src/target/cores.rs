//! The table of each kind of core. `scripts/fit_costs` derives one for the machine that it runs on.

use super::quantities::{Core, Limits, Prices, Sharing, Speeds};

/// AMD's Zen with AVX2. It was fitted by hand, on a Zen 3.
pub const ZEN_3: Core = Core {
    name: "ZEN_3",
    has_own_adders: true,
    has_quick_integer_extrema: true,
    has_quick_masked_stores: false,
    speeds: Speeds {
        multiplies_per_cycle: 2.0,
        ops_per_cycle: 4.0,
        loads_per_cycle: 2.0,
        stores_per_cycle: 1.0,
        division_cycles: 4.0,
        add_latency_cycles: 3.0,
        multiply_latency_cycles: 3.0,
        multiply_add_latency_cycles: 4.0,
        division_latency_cycles: 11.0,
        compare_latency_cycles: 2.0,
        simple_latency_cycles: 1.0,
        near_bytes_per_cycle: 48.0,
        far_read_bytes_per_cycle: 26.0,
        far_write_bytes_per_cycle: 17.0,
    },
    prices: Prices {
        instructions_per_cycle: 5.0,
        shuffles_per_cycle: 2.0,
        instruction_cycles: 0.02,
        load_cycles: 0.08,
        library_call_cycles: 30.0,
        integer_division_cycles: 4.0,
        nan_test_ops: 1.1,
        broadcast_ops: 2.0,
        lane_fold_ops: 1.5,
        strided_ops: 1.5,
        run_join_ops: 1.5,
        short_run_join_ops: 2.0,
        scattered_ops: 1.5,
        scheduler_instructions: 80.0,
        in_flight_per_interleaved: 1.5,
        chain_slowdown: 0.2,
        unhidden_chain_share: 0.1,
        lookahead_instructions: 60.0,
        tile_cycles: 2.0,
        loop_entry_cycles: 3.0,
        rolled_ends_share: 0.8,
        unrolled_ends_share: 0.5,
        smooth_accumulators: 8.5,
        surplus_accumulator_cycles: 6.0,
        code_cycles: 0.25,
        code_slowdown: 2e-5,
        tail_slowdown: 0.006,
        tight_registers_slowdown: 0.06,
        crowded_body_slowdown: 0.15,
        pack_bytes_per_cycle: 32.0,
        ordered_bytes_per_cycle: 32.0,
        window_bytes_per_cycle: 64.0,
        reread_bytes_per_cycle: 128.0,
        crossing_line_cycles: 0.5,
        distant_line_cycles: 3.0,
        evicted_line_cycles: 1.5,
        refetched_line_cycles: 2.0,
        set_lines: 8.0,
        surplus_row_slowdown: 0.01,
        unhidden_streaming_share: 0.3,
        followed_rows: 8.0,
        unfollowed_row_slowdown: 0.03,
        jump_slowdown: 0.3,
        aliased_jump_slowdown: 3.0,
        short_jump_slowdown: 0.7,
        leap_slowdown: 0.5,
        short_row_slowdown: 0.05,
        ragged_row_slowdown: 0.03,
        copy_cycles: 2.0,
        strided_copy_cycles: 3.0,
        transposed_copy_cycles: 3.5,
        copy_ops_per_cycle: 3.0,
    },
    limits: Limits {
        long_body_cycles: 20.0,
        instance_registers: 5.0,
        resident_l1_share: 0.5,
        least_reuse_tiles: 4.0,
        high_reuse_tiles: 16.0,
        near_step_bytes: 256.0,
        short_reduction_steps: 32.0,
        short_reduction_reuse_tiles: 64.0,
        pack_l2_share: 0.4,
        broadcast_pack_l2_share: 4.0,
        reread_l2_share: 0.5,
        shortest_run_bytes: 1024.0,
        streamed_rows: 8.0,
        transposed_run_bytes: 512.0,
        packed_run_bytes: 128.0,
        typical_lanes: 8.0,
        simple_op_cycles: 0.3,
        slow_op_cycles: 3.0,
        output_cycles: 1.5,
        call_cycles: 90.0,
        band_l2_share: 0.75,
        near_temporary_bytes_per_cycle: 40.0,
        far_temporary_bytes_per_cycle: 10.0,
        repeated_bytes_per_cycle: 32.0,
        ragged_band_slowdown: 0.04,
    },
    sharing: Sharing {
        launch_cycles: 1000.0,
        task_cycles: 30.0,
        shared_bytes_per_cycle: 64.0,
        handover_bytes_per_cycle: 20.0,
        misplaced_bytes_per_cycle: 4.0,
        contested_bytes: 512.0,
        plentiful_bands: 8.0,
        idle_band_share: 0.1,
    },
};

/// AMD's Zen with AVX-512. The prices that differ were timed on a Zen 5.
pub const ZEN_4: Core = Core {
    name: "ZEN_4",
    has_quick_masked_stores: true,
    prices: Prices { smooth_accumulators: 16.5, surplus_accumulator_cycles: 2.0, ..ZEN_3.prices },
    ..ZEN_3
};

// No table below was fitted. They take Zen 3's values where nothing else is known.

/// Any other x86 core with SSE or AVX2.
pub const NARROW_X86: Core = Core {
    name: "NARROW_X86",
    has_own_adders: false,
    has_quick_integer_extrema: false,
    has_quick_masked_stores: true,
    speeds: Speeds { ops_per_cycle: 3.0, ..ZEN_3.speeds },
    prices: Prices { shuffles_per_cycle: 1.0, ..ZEN_3.prices },
    ..ZEN_3
};

/// Any other x86 core with AVX-512.
pub const WIDE_X86: Core =
    Core { name: "WIDE_X86", speeds: Speeds { ops_per_cycle: 2.0, ..ZEN_3.speeds }, ..NARROW_X86 };

pub const ARM: Core = Core { name: "ARM", prices: ZEN_3.prices, ..WIDE_X86 };
