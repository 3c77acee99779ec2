//! What the planner knows about a processor.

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
    /// Bytes of data cache that one core has at each of the two nearest levels.
    pub l1_bytes: i64,
    pub l2_bytes: i64,
    /// Below this much work for each thread, starting one costs more than it saves.
    pub cycles_per_thread: i64,
    /// Whether adders and multipliers sit on separate ports, as on AMD's Zen.
    pub separate_adders: bool,
}

impl Target {
    /// A typical core of this family.
    pub fn generic(isa: Isa) -> Self {
        let (l1_kib, l2_kib) = match isa {
            Isa::Sse | Isa::Avx2 => (32, 256),
            Isa::Avx512 => (32, 1024),
            Isa::Neon => (64, 1024),
        };
        Self {
            isa,
            l1_bytes: l1_kib << 10,
            l2_bytes: l2_kib << 10,
            cycles_per_thread: 9000,
            separate_adders: false,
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

    /// How many vector instructions of any kind can start in one cycle.
    pub fn vector_ports(&self) -> f64 {
        match self.isa {
            _ if self.separate_adders => 4.0,
            Isa::Sse | Isa::Avx2 => 3.0,
            Isa::Avx512 | Isa::Neon => 2.0,
        }
    }

    pub fn shuffle_ports(&self) -> f64 {
        if self.separate_adders || self.isa == Isa::Neon { 2.0 } else { 1.0 }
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

    /// Whether such a store is quick too. Zen's with AVX2 takes a dozen cycles.
    pub fn has_masked_stores(&self, element_bytes: usize) -> bool {
        self.has_masked_loads(element_bytes) && !(self.isa == Isa::Avx2 && self.separate_adders)
    }
}

/// The size of a cache line on every target.
pub const LINE_BYTES: i64 = 64;
/// No prefetcher follows a longer stride, and multiples of it compete for few cache sets.
pub const FAR_BYTES: i64 = 1024;
