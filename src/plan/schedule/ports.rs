//! What instructions cost, counted by the execution ports that they occupy.

use super::{Pattern, Tile};
use crate::{
    nest::{Math, Opcode},
    scalar::ElementType,
    target::{Prices, Speeds, Target},
};

/// The instructions that advance a loop.
const LOOP_INSTRUCTIONS: f64 = 2.0;
/// A divider or a library call runs about one instruction in so many cycles.
const CYCLES_PER_SLOW_INSTRUCTION: f64 = 8.0;

#[derive(Clone, Copy, Default)]
pub struct Ports {
    pub multiplies: f64,
    /// Float additions, which the multipliers can do as well.
    pub adds: f64,
    /// What only the adders do.
    pub compares: f64,
    /// What any vector port does.
    pub logic: f64,
    pub shuffles: f64,
    pub loads: f64,
    pub stores: f64,
    /// Cycles in a divider or in a library call.
    pub slow: f64,
    /// Cycles that cache lines take to arrive.
    pub transfers: f64,
}

impl Ports {
    /// The numbers in it count the instructions that LLVM makes of an op.
    pub fn apply(&mut self, op: Opcode, ty: ElementType, count: f64, lanes: f64, target: &Target) {
        use Opcode::*;
        let (speeds, prices) = (&target.core.speeds, &target.core.prices);
        match op {
            NegF | Bitcast => {}
            // Vectors have no product of bytes or of whole words, so it is built from others.
            MulI if matches!(ty.bits(), 8 | 64) => {
                self.multiplies += 2.5 * count;
                self.logic += 3.5 * count;
            }
            AddF | SubF => self.adds += count,
            _ if op.multiplies() => self.multiplies += count,
            MaximumF | MinimumF | MaxNumF | MinNumF if target.is_x86() => {
                self.compares += count;
                self.multiplies += 2.0 * count;
            }
            RaiseTo | LowerTo | MaximumF | MinimumF | MaxNumF | MinNumF | SIToFP | FPToSI => {
                self.compares += count
            }
            ExtF | TruncF | ExtSI | ExtUI | WidenPair { .. } => self.shuffles += count,
            TruncI | UIToFP | FPToUI | Fault(_) => self.shuffles += 3.0 * count,
            // A test and a branch. The call is too rare to count.
            Amend(_) => self.logic += 2.0 * count,
            Checked(_) => self.logic += 3.0 * count,
            DivF | Math(self::Math::Sqrt) => self.slow += speeds.division_cycles * count,
            Math(self::Math::Rsqrt) => self.slow += 2.0 * speeds.division_cycles * count,
            Math(function) if function.is_instruction() => self.logic += count,
            Math(_) | RemF => self.slow += prices.library_call_cycles * lanes * count,
            _ if op.is_integer_division() => self.slow += prices.integer_division_cycles * lanes * count,
            _ => self.logic += count,
        }
    }

    pub fn add_moves(&mut self, count: f64, is_load: bool) {
        *(if is_load { &mut self.loads } else { &mut self.stores }) += count;
    }

    /// How many additions to move to the multipliers, to keep both kinds of port equally busy.
    pub fn moved_adds(&self, target: &Target) -> f64 {
        let excess = (self.adds + self.compares - self.multiplies) / 2.0;
        if target.core.has_own_adders { excess.clamp(0.0, self.adds) } else { 0.0 }
    }

    pub fn instructions(&self) -> f64 {
        self.arithmetic() + self.loads + self.stores + self.slow / CYCLES_PER_SLOW_INSTRUCTION
    }

    fn arithmetic(&self) -> f64 {
        self.multiplies + self.adds + self.compares + self.logic + self.shuffles
    }

    /// The busiest resource sets the time. The others add a little, since no schedule is perfect.
    pub fn cycles(&self, moved_adds: f64, target: &Target) -> f64 {
        let (speeds, prices) = (&target.core.speeds, &target.core.prices);
        let instructions = self.instructions() + LOOP_INSTRUCTIONS;
        let (multiplies, adds) = (self.multiplies + moved_adds, self.adds + self.compares - moved_adds);
        let floats = if target.core.has_own_adders { multiplies.max(adds) } else { multiplies + adds };
        let bounds = [
            floats / speeds.multiplies_per_cycle,
            self.arithmetic() / speeds.ops_per_cycle,
            self.shuffles / prices.shuffles_per_cycle,
            (self.loads + self.stores) / speeds.loads_per_cycle,
            self.stores / speeds.stores_per_cycle,
            instructions / prices.instructions_per_cycle,
            self.slow,
            self.transfers,
        ];
        bounds.into_iter().fold(0.0, f64::max)
            + prices.instruction_cycles * instructions
            + prices.load_cycles * (self.loads + self.transfers)
    }
}

/// Cycles from an op's operands to its result.
pub fn latency(op: Opcode, speeds: &Speeds) -> f64 {
    use Opcode::*;
    match op {
        Opcode::FMA | MulTiny | DotQuads => speeds.multiply_add_latency_cycles,
        // The second comparison is for NaN.
        MaximumF | MinimumF | MaxNumF | MinNumF => 2.0 * speeds.compare_latency_cycles,
        AddF | SubF => speeds.add_latency_cycles,
        MulF | MulI => speeds.multiply_latency_cycles,
        DivF => speeds.division_latency_cycles,
        RaiseTo | LowerTo | CmpF(_) => speeds.compare_latency_cycles,
        _ => speeds.simple_latency_cycles,
    }
}

/// The loads or stores, and the shuffles, that move one vector of elements of this size.
pub fn moves_and_shuffles(
    pattern: Pattern,
    tile: &Tile,
    sizes: &[i64],
    bytes: i64,
    prices: &Prices,
) -> (f64, f64) {
    let (lanes, run) = (tile.lanes as f64, tile.run(bytes));
    match pattern {
        Pattern::Uniform | Pattern::Contiguous => (1.0, 0.0),
        Pattern::Strided(2) if tile.swaps_quarters => (2.0, 1.0),
        Pattern::Interleaved(axis) => (1.0, sizes[axis].min(3) as f64),
        Pattern::Strided(stride) => (stride.abs() as f64, prices.strided_ops * stride.abs() as f64),
        Pattern::Transposed(axis) => {
            let used = sizes[axis] as f64;
            let waste = (used / run as f64).ceil() * run as f64 / used;
            let runs = lanes / run as f64 * waste;
            // A short run moves in two parts.
            let (pieces, join) = if waste > 1.0 {
                (2.0 * runs, prices.short_run_join_ops)
            } else {
                (runs, prices.run_join_ops)
            };
            (pieces, run.ilog2() as f64 * waste + (pieces - 1.0) * join)
        }
        Pattern::Scattered => (prices.scattered_ops * lanes, prices.scattered_ops * lanes),
    }
}
