//! Ends the command with a diagnostic and status 1 when MLIR, or the program that it runs, crashes.
//!
//! Only the command does this. A library leaves its host's signals alone.

use std::{
    ptr,
    sync::atomic::{AtomicPtr, Ordering},
};

const SIGNALS: [(i32, &str); 6] = [
    (libc::SIGSEGV, "a segmentation fault"),
    (libc::SIGBUS, "a bus error"),
    (libc::SIGILL, "an illegal instruction"),
    (libc::SIGFPE, "an arithmetic fault"),
    (libc::SIGTRAP, "a trap"),
    (libc::SIGABRT, "an abort"),
];

/// The `file: ` that starts the message. It is never freed, so that a handler can read it at any time.
static PREFIX: AtomicPtr<String> = AtomicPtr::new(ptr::null_mut());

/// Names the file that a crash from now on is reported against.
pub fn blame(file: &str) {
    PREFIX.store(Box::into_raw(Box::new(format!("{file}: "))), Ordering::Release);
}

pub fn install() {
    // The handler needs a stack of its own, because the fault may be that the stack is full.
    let memory = Vec::<u8>::with_capacity(1 << 16).leak();
    let stack = libc::stack_t { ss_sp: memory.as_mut_ptr().cast(), ss_flags: 0, ss_size: 1 << 16 };
    // SAFETY: the stack is never freed, and all zeros is a valid `sigaction` with an empty mask.
    unsafe {
        // A write past the limit on file sizes then fails like any other.
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        libc::sigaltstack(&stack, ptr::null_mut());
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handle as extern "C" fn(i32) as usize;
        action.sa_flags = libc::SA_ONSTACK;
        for (signal, _) in SIGNALS {
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    }
}

extern "C" fn handle(signal: i32) {
    let cause = SIGNALS.iter().find(|(number, _)| *number == signal).map_or("a signal", |(_, cause)| cause);
    // SAFETY: the prefix is null or leaked, and `write` and `_exit` may be called in a handler.
    unsafe {
        let prefix = PREFIX.load(Ordering::Acquire).as_ref().map_or("", String::as_str);
        for piece in [prefix, "error: MLIR or the compiled program stopped with ", cause, " on this input\n"]
        {
            libc::write(libc::STDERR_FILENO, piece.as_ptr().cast(), piece.len());
        }
        libc::_exit(1);
    }
}
