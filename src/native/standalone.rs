//! The runtime as a crate of its own, which `build.rs` compiles, with what only callers in C need.
//! `templates/c/` declares the same types and functions.

#![no_std]

#[path = "mod.rs"]
mod native;

use core::{
    ffi::{CStr, c_char, c_int},
    fmt::{self, Write},
    ops::Range,
    ptr, slice,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};
use native::{
    call::{self, Entry, Failure, RawOperand},
    sys, threads,
};

/// Every symbol is weak, so that all the objects in one program that have this runtime share it, and its pool.
macro_rules! export {
    ($($name:literal => $function:path,)*) => {
        $(core::arch::global_asm!(
            concat!(".weak ", $name),
            concat!(".type ", $name, ", %function"),
            concat!(".set ", $name, ", {}"),
            sym $function,
        );)*
    };
}

mod common;

native::with_symbols!(export);
export! {
    "rlinalg_call" => call_from_c,
    "rlinalg_exit" => exit_with_message,
}

unsafe extern "C" {
    safe fn abort() -> !;
    safe fn exit(status: c_int) -> !;
    fn fflush(stream: *mut u8) -> c_int;
    fn dprintf(file: c_int, format: *const c_char, ...) -> c_int;
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    abort()
}

#[repr(C)]
enum Status {
    Ok,
    Failed,
    InvalidArgument,
    UnsupportedCpu,
}

#[repr(C)]
struct Export {
    entry: Entry,
    name: *const c_char,
    cpu_level: u32,
    /// For each fault, its place and its message.
    faults: *const [*const c_char; 2],
    arguments: usize,
    results: usize,
}

static CPU_LEVEL: AtomicU32 = AtomicU32::new(0);

fn start() {
    extern "C" fn once() {
        CPU_LEVEL.store(native::cpu::level(), Relaxed);
    }
    static STARTED: sys::Once = sys::Once::new();
    STARTED.run(once);
    // Callers on many threads would fight over the line if each wrote it.
    let limit = common::rlinalg_threads().load(Relaxed).max(0) as usize;
    if threads::LIMIT.load(Relaxed) != limit {
        threads::LIMIT.store(limit, Relaxed);
    }
}

/// `operands` are the arguments and then the results, whose open sizes are -1. A result with no open size
/// goes to its entry of `destinations`.
///
/// # Safety
/// The generated wrapper describes the function truly, and its caller's arrays are as large as it says.
unsafe extern "C" fn call_from_c(
    function: &Export,
    operands: *mut RawOperand,
    destinations: *const *mut u8,
) -> Status {
    start();
    // SAFETY: the caller's promise, here and in each block below.
    let (name, operands, destinations) = unsafe {
        let operands = slice::from_raw_parts_mut(operands, function.arguments + function.results);
        (text(function.name), operands, slice::from_raw_parts(destinations, function.results))
    };
    let (needed, level) = (function.cpu_level, CPU_LEVEL.load(Relaxed));
    if level < needed {
        report(|out| {
            write!(out, "{name} needs a CPU of level x86-64-v{needed}, but this one is of level {level}")
        });
        return Status::UnsupportedCpu;
    }
    let (arguments, results) = operands.split_at_mut(function.arguments);
    if let Err((role, index, fault)) = unsafe { place_results(arguments, results, destinations) } {
        report(|out| write!(out, "{role} {index} of {name} {fault}"));
        return Status::InvalidArgument;
    }
    if let Err(failure) = unsafe { call::run(function.entry, arguments, results, stack_end) } {
        let [place, template] = unsafe { (*function.faults.add(failure.fault)).map(|part| text(part)) };
        report(|out| out.write_str(place).and_then(|()| failure.describe(template, out)));
        return Status::Failed;
    }
    for (result, &destination) in results.iter().zip(destinations) {
        if !destination.is_null() && destination != result.data {
            unsafe {
                ptr::copy_nonoverlapping(result.data, destination, extent(result).len());
                common::free(result.data);
            }
        }
    }
    Status::Ok
}

/// What a failed check calls in the code that `lower` prints, which has no call to return from.
///
/// # Safety
/// The texts end in NUL, and there are `count` numbers.
unsafe extern "C" fn exit_with_message(
    place: *const c_char,
    template: *const c_char,
    numbers: *const i64,
    count: usize,
) -> ! {
    struct StandardError;
    impl Write for StandardError {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            // SAFETY: the format reads no more than the text has.
            unsafe { dprintf(2, c"%.*s".as_ptr(), text.len() as c_int, text.as_ptr()) };
            Ok(())
        }
    }
    let (mut failure, out) = (Failure::default(), &mut StandardError);
    // SAFETY: the caller's promise. Null stands for all streams, so what the program has printed comes first.
    unsafe {
        (0..count).for_each(|index| failure.add(*numbers.add(index)));
        fflush(ptr::null_mut());
        let _ =
            out.write_str(text(place)).and(failure.describe(text(template), out)).and(out.write_str("\n"));
    }
    exit(1)
}

/// Checks the pointers and the sizes. Then it lets each result be computed in its destination, unless that
/// overlaps an argument.
unsafe fn place_results(
    arguments: &[RawOperand],
    results: &mut [RawOperand],
    destinations: &[*mut u8],
) -> Result<(), (&'static str, usize, &'static str)> {
    // SAFETY: the promise of `call_from_c`.
    unsafe {
        let is_missing =
            |operand: &RawOperand| operand.data.is_null() && shape(operand).iter().all(|&size| size > 0);
        for (index, argument) in arguments.iter().enumerate() {
            if shape(argument).iter().any(|&size| size < 0) {
                return Err(("argument", index, "has a negative size"));
            } else if is_missing(argument) {
                return Err(("argument", index, "is null"));
            }
        }
        for (index, (result, &destination)) in results.iter_mut().zip(destinations).enumerate() {
            result.data = destination;
            if is_missing(result) {
                return Err(("result", index, "is null"));
            }
            let written = extent(result);
            if arguments
                .iter()
                .map(|it| extent(it))
                .any(|read| read.start < written.end && written.start < read.end)
            {
                result.data = ptr::null_mut();
            } else if destination.is_null() && !shape(result).contains(&-1) {
                // It has no elements, and must not become a block that no one frees.
                result.data = ptr::dangling_mut();
            }
        }
    }
    Ok(())
}

unsafe fn text<'a>(string: *const c_char) -> &'a str {
    // SAFETY: the wrapper's strings are literals.
    unsafe { CStr::from_ptr(string) }.to_str().unwrap_or_default()
}

unsafe fn shape(operand: &RawOperand) -> &[i64] {
    // SAFETY: the wrapper gives even a scalar a list.
    unsafe { slice::from_raw_parts(operand.shape, operand.rank) }
}

/// The addresses from the lowest element to the end of the highest.
unsafe fn extent(operand: &RawOperand) -> Range<usize> {
    let (mut range, mut dense) = (operand.data as usize..operand.data as usize + operand.element_bytes, 1);
    // SAFETY: the strides are null, or as many as the sizes.
    for (axis, &size) in unsafe { shape(operand) }.iter().enumerate().rev() {
        let stride = if operand.strides.is_null() { dense } else { unsafe { *operand.strides.add(axis) } };
        let reach = (size - 1) as usize * stride.unsigned_abs() as usize * operand.element_bytes;
        match size {
            ..=0 => return 0..0,
            _ if stride < 0 => range.start -= reach,
            _ => range.end += reach,
        }
        dense *= size;
    }
    range
}

/// Sets this thread's message. One that is too long is cut.
fn report(write: impl FnOnce(&mut Message) -> fmt::Result) {
    let buffer = common::rlinalg_message();
    if !buffer.is_null() {
        // SAFETY: the buffer has this many bytes, and belongs to this thread.
        let buffer = unsafe { slice::from_raw_parts_mut(buffer, common::MESSAGE_BYTES) };
        buffer.fill(0);
        let _ = write(&mut Message(buffer[..common::MESSAGE_BYTES - 1].iter_mut()));
    }
}

struct Message<'a>(slice::IterMut<'a, u8>);

impl Write for Message<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.bytes().zip(&mut self.0).for_each(|(byte, place)| *place = byte);
        Ok(())
    }
}

/// The lowest address of this thread's stack, or 0 if the C library does not know it.
fn stack_end() -> usize {
    /// Room for a `pthread_attr_t`.
    type Attributes = [u64; 8];
    unsafe extern "C" {
        safe fn pthread_self() -> usize;
        fn pthread_getattr_np(thread: usize, attributes: *mut Attributes) -> c_int;
        fn pthread_attr_getstack(attributes: *const Attributes, end: *mut usize, bytes: *mut usize) -> c_int;
        fn pthread_attr_destroy(attributes: *mut Attributes) -> c_int;
    }
    let (mut attributes, mut end, mut bytes) = ([0; _], 0, 0);
    // SAFETY: each pointer is to a live local, and the attributes are used only once they are filled.
    unsafe {
        if pthread_getattr_np(pthread_self(), &mut attributes) == 0 {
            pthread_attr_getstack(&attributes, &mut end, &mut bytes);
            pthread_attr_destroy(&mut attributes);
        }
    }
    end
}
