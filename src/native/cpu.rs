//! Which instructions this machine has.

/// The highest of the x86-64 levels, 1 to 4, that both the CPU and the kernel support.
#[cfg(target_arch = "x86_64")]
pub fn level() -> u32 {
    use core::arch::x86_64::{__cpuid, __cpuid_count, _xgetbv};
    let has = |word: u32, bits: &[u32]| bits.iter().all(|bit| word >> bit & 1 == 1);
    let (basic, extended) = (__cpuid(1).ecx, __cpuid(0x8000_0001).ecx);
    // SSE3, SSSE3, CMPXCHG16B, SSE4.1, SSE4.2 and POPCNT; LAHF.
    if !(has(basic, &[0, 9, 13, 19, 20, 23]) && has(extended, &[0])) {
        return 1;
    }
    // FMA, MOVBE, OSXSAVE, AVX and F16C; LZCNT.
    if !(has(basic, &[12, 22, 27, 28, 29]) && has(extended, &[5]) && __cpuid(0).eax >= 7) {
        return 2;
    }
    // SAFETY: OSXSAVE says that the instruction exists.
    let (saved_registers, structured) = (unsafe { _xgetbv(0) } as u32, __cpuid_count(7, 0).ebx);
    // BMI1, AVX2 and BMI2.
    if !(has(saved_registers, &[1, 2]) && has(structured, &[3, 5, 8])) {
        return 2;
    }
    // AVX-512 F, DQ, CD, BW and VL.
    if has(saved_registers, &[5, 6, 7]) && has(structured, &[16, 17, 28, 30, 31]) { 4 } else { 3 }
}

/// Every AArch64 CPU has the NEON instructions that we use.
#[cfg(not(target_arch = "x86_64"))]
pub fn level() -> u32 {
    1
}
