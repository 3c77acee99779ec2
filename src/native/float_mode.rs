//! A thread's floating-point mode: how it rounds, and whether it flushes subnormal numbers to zero.

use core::arch::asm;

/// The processor's control bits, without its record of past exceptions.
#[derive(Clone, Copy, PartialEq)]
pub struct FloatMode(u64);

impl FloatMode {
    /// Gives this thread the mode. Writing the register takes longer than reading it.
    pub fn adopt(self) {
        if self != Self::current() {
            self.write();
        }
    }
}

#[cfg(target_arch = "x86_64")]
impl FloatMode {
    pub fn current() -> Self {
        const EXCEPTION_FLAGS: u32 = 0x3f;
        let mut mxcsr = 0u32;
        // SAFETY: it writes four bytes to the local.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mxcsr, options(nostack, preserves_flags)) };
        Self((mxcsr & !EXCEPTION_FLAGS).into())
    }

    fn write(self) {
        let mxcsr = self.0 as u32;
        // SAFETY: the bits were read from this register, and the runtime's own code computes no floats.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mxcsr, options(nostack, readonly)) };
    }
}

#[cfg(target_arch = "aarch64")]
impl FloatMode {
    pub fn current() -> Self {
        let fpcr;
        // SAFETY: any thread may read the register.
        unsafe { asm!("mrs {}, fpcr", out(reg) fpcr, options(nostack, preserves_flags)) };
        Self(fpcr)
    }

    fn write(self) {
        // SAFETY: the bits were read from this register, and the runtime's own code computes no floats.
        unsafe { asm!("msr fpcr, {}", in(reg) self.0, options(nostack, preserves_flags)) };
    }
}
