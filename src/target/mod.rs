//! What the planner knows about a processor.

pub mod cores;
mod quantities;

pub use quantities::{Core, Limits, Prices, Sharing, Speeds};

/// A family of vector instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Isa {
    /// 128-bit x86 vectors without fused multiply-add.
    Sse,
    /// With FMA and F16C.
    Avx2,
    Avx512,
    Neon,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub isa: Isa,
    /// Whether one instruction adds four products of bytes to each word, as x86's VNNI does.
    pub has_byte_dots: bool,
    /// Bytes of data cache that one core has at each of the two nearest levels.
    pub l1_bytes: i64,
    pub l2_bytes: i64,
    /// Below this much work for each thread, starting one costs more than it saves.
    pub cycles_per_thread: i64,
    pub core: Core,
}

impl Target {
    /// A typical core of this family.
    pub fn generic(isa: Isa) -> Self {
        let (l1_kib, l2_kib, core) = match isa {
            Isa::Sse | Isa::Avx2 => (32, 256, cores::NARROW_X86),
            Isa::Avx512 => (32, 1024, cores::WIDE_X86),
            Isa::Neon => (64, 1024, cores::ARM),
        };
        Self {
            isa,
            has_byte_dots: false,
            l1_bytes: l1_kib << 10,
            l2_bytes: l2_kib << 10,
            cycles_per_thread: 9000,
            core,
        }
    }

    pub fn vector_bytes(&self) -> i64 {
        match self.isa {
            Isa::Sse | Isa::Neon => 16,
            Isa::Avx2 => 32,
            Isa::Avx512 => 64,
        }
    }

    pub fn vector_registers(&self) -> i64 {
        match self.isa {
            Isa::Sse | Isa::Avx2 => 16,
            Isa::Avx512 | Isa::Neon => 32,
        }
    }

    /// The bytes that an operand may take, and still stay in the first-level cache.
    pub fn resident_bytes(&self) -> f64 {
        self.l1_bytes as f64 * self.core.limits.resident_l1_share
    }

    pub fn has_fma(&self) -> bool {
        self.isa != Isa::Sse
    }

    /// x86 has a multiply-add of integer pairs, and no minimum or maximum that keeps NaN.
    pub fn is_x86(&self) -> bool {
        self.isa != Isa::Neon
    }

    /// Whether one instruction loads some lanes of this size without touching the others.
    pub fn has_masked_loads(&self, element_bytes: usize) -> bool {
        self.isa == Isa::Avx512 || self.isa == Isa::Avx2 && element_bytes >= 4
    }

    /// Whether such a store is quick too.
    pub fn has_masked_stores(&self, element_bytes: usize) -> bool {
        self.has_masked_loads(element_bytes) && self.core.has_quick_masked_stores
    }
}

/// The size of a cache line on every target.
pub const LINE_BYTES: i64 = 64;
/// No prefetcher follows a longer stride, and multiples of it compete for few cache sets.
pub const FAR_BYTES: i64 = 1024;
