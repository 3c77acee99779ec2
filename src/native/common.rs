//! What the libraries of one program have in common, even if different versions compiled them.
//!
//! The linker keeps one copy of each function here, from any version, so none may ever change its name, its
//! type or its meaning. `compile` puts a version into the names of all other functions.

use crate::native::{memory::Block, sys};
use core::{
    ffi::{c_char, c_int},
    ptr,
    sync::atomic::{AtomicI32, Ordering::Relaxed},
};

pub const MESSAGE_BYTES: usize = 2048;

export! {
    "rlinalg_free" => free,
    "rlinalg_last_error" => last_error,
    "rlinalg_set_threads" => set_threads,
    "rlinalg_message" => message,
    "rlinalg_threads" => threads,
}

// The copies that the linker kept.
unsafe extern "C" {
    /// This thread's buffer of [`MESSAGE_BYTES`]; null if memory has run out.
    pub safe fn rlinalg_message() -> *mut u8;
    /// The count that `rlinalg_set_threads` was last given.
    pub safe fn rlinalg_threads() -> &'static AtomicI32;
}

/// The word before a result is the function that frees it.
pub unsafe extern "C" fn free(data: *mut u8) {
    const { assert!(core::mem::offset_of!(Block, free) + size_of::<usize>() == size_of::<Block>()) };
    if !data.is_null() {
        // SAFETY: the header asks for a result that has not been freed.
        unsafe { ((*Block::of(data)).free)(data) };
    }
}

extern "C" fn last_error() -> *const c_char {
    let message = rlinalg_message();
    if message.is_null() { c"".as_ptr() } else { message.cast() }
}

extern "C" fn set_threads(count: c_int) {
    rlinalg_threads().store(count, Relaxed);
}

extern "C" fn threads() -> &'static AtomicI32 {
    static COUNT: AtomicI32 = AtomicI32::new(0);
    &COUNT
}

extern "C" fn message() -> *mut u8 {
    static MESSAGES: sys::PerThread = sys::PerThread::new();
    static CREATED: sys::Once = sys::Once::new();
    extern "C" fn create() {
        MESSAGES.create(Some(sys::free));
    }
    CREATED.run(create);
    if MESSAGES.get().is_null() {
        let buffer = sys::malloc(MESSAGE_BYTES);
        // SAFETY: the buffer belongs to this thread, and is freed when it ends.
        unsafe {
            if buffer.is_null() || !MESSAGES.set(buffer) {
                sys::free(buffer);
                return ptr::null_mut();
            }
            buffer.write(0);
        }
    }
    MESSAGES.get()
}
