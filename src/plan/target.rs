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
    /// Whether adders and multipliers sit on separate ports, as on AMD's Zen.
    pub separate_adders: bool,
    /// Whether the code runs on `isa` itself, so that its intrinsics may be used. Without them, a plan
    /// for any target runs on any host.
    pub intrinsics: bool,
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
            separate_adders: false,
            intrinsics: false,
        }
    }
}
