//! The machine that this process runs on, and the CPUs that code can be compiled for.

use super::llvm::{Machine, host_cpu_name};
pub use crate::native::threads::MAX_THREADS;
use crate::{
    diagnostic::{Diagnostic, Result},
    native,
    target::{Isa, Target, cores},
};
use std::{
    cell::Cell,
    fs,
    sync::LazyLock,
    thread,
    time::{Duration, Instant},
};

/// The cores available to this process, even if the calling thread is pinned to fewer.
pub fn cores() -> usize {
    // The standard library knows a container's quota, but counts only the CPUs of the thread that asks.
    let count = || {
        native::sys::unpin();
        thread::available_parallelism().map_or(1, usize::from)
    };
    thread::Builder::new().spawn(count).ok().and_then(|asker| asker.join().ok()).unwrap_or(1)
}

/// The count of CPUs that the process may run on, which changes when it is pinned. To spare a small call
/// the system calls, the answer may be as old as `age`.
pub fn allowed_cpus(age: Duration) -> usize {
    thread_local!(static LAST: Cell<Option<(Instant, usize)>> = const { Cell::new(None) });
    let now = Instant::now();
    let recent = LAST.get().filter(|&(then, _)| now - then < age);
    let last = recent.unwrap_or_else(|| (now, native::sys::allowed_cpu_count()));
    LAST.set(Some(last));
    last.1
}

/// A CPU to generate code for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cpu {
    /// LLVM's name, which sets the tuning.
    pub name: String,
    /// The x86-64 level, 1 to 4. It is 1 on AArch64.
    pub level: u32,
    pub target: Target,
}

/// Names, levels, and KiB of level 1 and level 2 cache.
#[cfg(target_arch = "x86_64")]
const CPUS: &[(&[&str], u32, i64, i64)] = &[
    (&["x86-64"], 1, 32, 256),
    (&["x86-64-v2", "nehalem", "westmere", "sandybridge", "ivybridge"], 2, 32, 256),
    (&["x86-64-v3", "haswell", "broadwell", "skylake"], 3, 32, 256),
    (&["alderlake", "raptorlake", "meteorlake", "arrowlake", "lunarlake"], 3, 48, 1280),
    (&["znver1", "znver2", "znver3"], 3, 32, 512),
    (&["x86-64-v4", "skylake-avx512", "cascadelake", "cooperlake", "znver4"], 4, 32, 1024),
    (&["icelake-client", "rocketlake"], 4, 48, 512),
    (&["icelake-server", "tigerlake", "znver5"], 4, 48, 1024),
    (&["sapphirerapids", "emeraldrapids", "graniterapids"], 4, 48, 2048),
];
#[cfg(not(target_arch = "x86_64"))]
const CPUS: &[(&[&str], u32, i64, i64)] = &[
    (&["generic", "neoverse-n1", "neoverse-n2", "neoverse-v1", "neoverse-v2"], 1, 64, 1024),
    (&["cortex-a72"], 1, 32, 512),
    (&["cortex-a76", "cortex-a78"], 1, 64, 512),
];

impl Cpu {
    pub fn host() -> &'static Self {
        static HOST: LazyLock<Cpu> = LazyLock::new(|| {
            let mut cpu = Cpu::new(host_cpu_name(), native::cpu::level());
            cpu.target.l1_bytes = data_cache_bytes(1).unwrap_or(cpu.target.l1_bytes);
            cpu.target.l2_bytes = data_cache_bytes(2).unwrap_or(cpu.target.l2_bytes);
            let features = Machine::host().features;
            cpu.target.has_byte_dots = features.split(',').any(|name| Some(name) == cpu.byte_dots());
            cpu
        });
        &HOST
    }

    /// `native`, or a CPU of the host's architecture by LLVM's name.
    pub fn named(name: &str) -> Result<Self> {
        if name == "native" {
            return Ok(Self::host().clone());
        }
        let Some(&(_, level, l1_kib, l2_kib)) = CPUS.iter().find(|(names, ..)| names.contains(&name)) else {
            let known = itertools::join(CPUS.iter().flat_map(|(names, ..)| *names), ", ");
            let error = Diagnostic::error(format!("unknown {} CPU '{name}'", std::env::consts::ARCH));
            return Err(error.hint(format!("the known CPUs are native, {known}")).into());
        };
        let mut cpu = Self::new(name.into(), level);
        (cpu.target.l1_bytes, cpu.target.l2_bytes) = (l1_kib << 10, l2_kib << 10);
        Ok(cpu)
    }

    fn new(name: String, level: u32) -> Self {
        let isa = match level {
            _ if cfg!(target_arch = "aarch64") => Isa::Neon,
            ..=2 => Isa::Sse,
            3 => Isa::Avx2,
            _ => Isa::Avx512,
        };
        let generic = Target::generic(isa);
        let core = match (name.starts_with("znver"), isa) {
            (false, _) => generic.core,
            (true, Isa::Avx512) => cores::ZEN_4,
            (true, _) => cores::ZEN_3,
        };
        Self { name, level, target: Target { core, ..generic } }
    }

    pub fn machine(&self) -> Machine {
        let features = self.byte_dots().filter(|_| self.target.has_byte_dots).unwrap_or_default().into();
        Machine { cpu: self.baseline(), features, tuning: self.name.clone() }
    }

    /// With the instructions of its level and no others, so that a library can tell exactly whether a machine runs it.
    pub fn within_level(&self) -> Self {
        Self { target: Target { has_byte_dots: false, ..self.target.clone() }, ..self.clone() }
    }

    /// LLVM's name for the products of bytes that suit its vectors.
    fn byte_dots(&self) -> Option<&'static str> {
        match self.target.isa {
            Isa::Avx2 => Some("+avxvnni"),
            Isa::Avx512 => Some("+avx512vnni"),
            Isa::Sse | Isa::Neon => None,
        }
    }

    /// LLVM's name for the CPU that has the instructions of this one's level and no others.
    pub fn baseline(&self) -> String {
        match self.level {
            1 => CPUS[0].0[0].into(),
            level => format!("x86-64-v{level}"),
        }
    }
}

fn data_cache_bytes(level: u32) -> Option<i64> {
    let read = |index: u32, field: &str| {
        let text = fs::read_to_string(format!("/sys/devices/system/cpu/cpu0/cache/index{index}/{field}"));
        text.map(|text| text.trim().to_owned()).unwrap_or_default()
    };
    let index =
        (0..4).find(|&i| read(i, "level") == level.to_string() && read(i, "type") != "Instruction")?;
    let kib: i64 = read(index, "size").strip_suffix('K')?.parse().ok()?;
    (kib > 0).then_some(kib << 10)
}
