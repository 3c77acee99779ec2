//! What instructions cost, counted by the execution ports that they occupy.

use super::{Pattern, Tile};
use crate::{
    nest::{Math, Opcode},
    plan::target::Target,
    scalar::ElementType,
};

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
    pub fn apply(&mut self, op: Opcode, ty: ElementType, count: f64, lanes: f64, target: &Target) {
        use Opcode::*;
        match op {
            NegF | Bitcast => {}
            // Vectors have no product of bytes or of whole words, so it is built from others.
            MulI if matches!(ty.bits(), 8 | 64) => {
                self.multiplies += 2.5 * count;
                self.logic += 3.5 * count;
            }
            AddF | SubF => self.adds += count,
            MulF | MulI | DotPairs | Opcode::FMA => self.multiplies += count,
            MaximumF | MinimumF | MaxNumF | MinNumF if target.is_x86() => {
                self.compares += count;
                self.multiplies += 2.0 * count;
            }
            RaiseTo | LowerTo | MaximumF | MinimumF | MaxNumF | MinNumF | SIToFP | FPToSI => {
                self.compares += count
            }
            ExtF | TruncF | ExtSI | ExtUI | WidenPair { .. } => self.shuffles += count,
            TruncI | UIToFP | FPToUI | Fault(_) => self.shuffles += 3.0 * count,
            DivF | Math(self::Math::Sqrt) => self.slow += 4.0 * count,
            Math(self::Math::Rsqrt) => self.slow += 8.0 * count,
            Math(function) if is_instruction(function) => self.logic += count,
            Math(_) | RemF => self.slow += 30.0 * lanes * count,
            _ if op.is_integer_division() => self.slow += 4.0 * lanes * count,
            _ => self.logic += count,
        }
    }

    /// Moves `count` vectors. `along` is how much of each transposed run the tile uses.
    pub fn access(
        &mut self,
        pattern: Pattern,
        count: f64,
        tile: &Tile,
        bytes: i64,
        along: i64,
        is_load: bool,
    ) {
        let (lanes, run) = (tile.lanes as f64, tile.run(bytes));
        let (moves, shuffles) = match pattern {
            Pattern::Uniform | Pattern::Contiguous => (1.0, 0.0),
            Pattern::Strided(2) if tile.swaps_quarters => (2.0, 1.0),
            Pattern::Interleaved(_) => (1.0, along.min(3) as f64),
            Pattern::Strided(stride) => (stride.abs() as f64, 1.5 * stride.abs() as f64),
            Pattern::Transposed(_) => {
                let waste = (along as f64 / run as f64).ceil() * run as f64 / along as f64;
                let pieces = lanes / run as f64 * waste;
                // A short run moves in two parts.
                let pieces = if waste > 1.0 { 2.0 * pieces } else { pieces };
                (pieces, run.ilog2() as f64 * waste + (pieces - 1.0) * if waste > 1.0 { 2.0 } else { 1.5 })
            }
            Pattern::Scattered => (1.5 * lanes, 1.5 * lanes),
        };
        *(if is_load { &mut self.loads } else { &mut self.stores }) += moves * count;
        self.shuffles += shuffles * count;
    }

    /// How many additions to move to the multipliers, to keep both kinds of port equally busy.
    pub fn moved_adds(&self, target: &Target) -> f64 {
        let excess = (self.adds + self.compares - self.multiplies) / 2.0;
        if target.separate_adders { excess.clamp(0.0, self.adds) } else { 0.0 }
    }

    pub fn instructions(&self) -> f64 {
        self.arithmetic() + self.loads + self.stores + self.slow / 8.0
    }

    fn arithmetic(&self) -> f64 {
        self.multiplies + self.adds + self.compares + self.logic + self.shuffles
    }

    /// The busiest resource sets the time. The others add a little, since no schedule is perfect.
    pub fn cycles(&self, moved_adds: f64, target: &Target) -> f64 {
        let (multiplies, adds) = (self.multiplies + moved_adds, self.adds + self.compares - moved_adds);
        let floats = if target.separate_adders { multiplies.max(adds) } else { multiplies + adds };
        let bounds = [
            floats / 2.0,
            self.arithmetic() / target.vector_ports(),
            self.shuffles / target.shuffle_ports(),
            (self.loads + self.stores) / 2.0,
            self.stores,
            (self.instructions() + 2.0) / 5.0,
            self.slow,
            self.transfers,
        ];
        bounds.into_iter().fold(0.0, f64::max)
            + 0.02 * (self.instructions() + 2.0)
            + 0.08 * (self.loads + self.transfers)
    }
}

fn is_instruction(function: Math) -> bool {
    use Math::*;
    matches!(
        function,
        AbsF | AbsI | Ceil | CopySign | Ctlz | CtPop | Cttz | Floor | Round | RoundEven | Trunc
    )
}

/// Cycles from an op's operands to its result.
pub fn latency(op: Opcode) -> f64 {
    match op {
        Opcode::FMA | Opcode::MaximumF | Opcode::MinimumF | Opcode::MaxNumF | Opcode::MinNumF => 4.0,
        Opcode::AddF | Opcode::SubF | Opcode::MulF | Opcode::MulI => 3.0,
        Opcode::DivF => 11.0,
        Opcode::RaiseTo | Opcode::LowerTo | Opcode::CmpF(_) => 2.0,
        _ => 1.0,
    }
}
