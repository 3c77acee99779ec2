//! One call of a compiled function: the calling convention, and what happens when it fails.
//!
//! A call owns every block that its code allocates. A failed check jumps straight back to the entry
//! function, and the call then frees what is left, so no path through the code can leak.

use super::{
    memory::{self, Block},
    sys::{self, JumpBuffer},
    threads,
};
use core::{fmt, iter::successors, mem::MaybeUninit, ptr, slice};

/// An argument or a result. A scalar has rank 0.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawOperand {
    /// The element whose indices are all 0. For a result: where to put it, or null to get a [`Block`]'s data.
    pub data: *mut u8,
    /// For a result without `data`, the call fills it in.
    pub shape: *mut i64,
    /// In elements. Read only if the type leaves a stride open; results are row-major.
    pub strides: *const i64,
    pub rank: usize,
    pub element_bytes: usize,
}

/// Calls `setjmp` on the buffer, unpacks the arguments, and hands each result to [`deliver`].
pub type Entry = unsafe extern "C" fn(arguments: *const RawOperand, escape: *mut JumpBuffer);

/// The number of the fault that every module has first.
pub const OUT_OF_MEMORY: usize = 0;
const MAX_VALUES: usize = 16;

/// Which of a module's faults ended a call, and the numbers for its message.
#[derive(Clone, Copy, Default)]
pub struct Failure {
    pub fault: usize,
    values: [i64; MAX_VALUES],
    count: usize,
}

impl Failure {
    /// Adds a number to its message.
    pub fn add(&mut self, value: i64) {
        if let Some(place) = self.values.get_mut(self.count) {
            *place = value;
            self.count += 1;
        }
    }

    /// Writes `template` with the numbers in place of its first `{}`s.
    pub fn describe(&self, template: &str, out: &mut impl fmt::Write) -> fmt::Result {
        let mut values = self.values[..self.count].iter();
        for piece in template.splitn(self.count + 1, "{}") {
            out.write_str(piece)?;
            values.next().map_or(Ok(()), |value| write!(out, "{value}"))?;
        }
        Ok(())
    }
}

struct Call {
    escape: MaybeUninit<JumpBuffer>,
    results: *mut RawOperand,
    /// The newest of the blocks that the call owns.
    blocks: *mut Block,
    failure: Failure,
    failed: bool,
    find_stack_end: fn() -> usize,
    /// Its answer, once a function has asked.
    stack_end: Option<usize>,
}

static CURRENT: sys::PerThread = sys::PerThread::new();

extern "C" fn start_runtime() {
    CURRENT.create(None);
    sys::pthread_atfork(None, None, Some(threads::forget_workers));
}

/// Runs a compiled function. On success, the caller owns the block of each result that came without `data`.
/// `find_stack_end` gives the lowest address of the current stack, or 0.
///
/// # Safety
/// The operands fit the function's signature, and `results` overlap no argument.
#[allow(clippy::result_large_err, reason = "`core` has no `Box`")]
pub unsafe fn run(
    entry: Entry,
    arguments: &[RawOperand],
    results: &mut [RawOperand],
    find_stack_end: fn() -> usize,
) -> Result<(), Failure> {
    static STARTED: sys::Once = sys::Once::new();
    STARTED.run(start_runtime);
    let mut call = Call {
        escape: MaybeUninit::uninit(),
        results: results.as_mut_ptr(),
        blocks: ptr::null_mut(),
        failure: Failure::default(),
        failed: false,
        find_stack_end,
        stack_end: None,
    };
    let outer = CURRENT.get();
    // SAFETY: the call outlives its time as the current one, and its list holds only live blocks.
    unsafe {
        let shared = &raw mut call;
        if !CURRENT.set(shared.cast()) {
            return Err(Failure::default());
        }
        entry(arguments.as_ptr(), (&raw mut (*shared).escape).cast());
        CURRENT.set(outer);
        for block in call.owned() {
            if call.failed || !(*block).is_result {
                memory::release(block);
            }
        }
    }
    if call.failed { Err(call.failure) } else { Ok(()) }
}

impl Call {
    /// # Safety
    /// This thread is inside [`run`], and holds no other reference to the call.
    unsafe fn current<'a>() -> &'a mut Self {
        // SAFETY: the caller's promise.
        unsafe { &mut *CURRENT.get().cast() }
    }

    /// A block may be released once it has been yielded.
    fn owned(&self) -> impl Iterator<Item = *mut Block> + use<> {
        let live = |block: *mut Block| (!block.is_null()).then_some(block);
        // SAFETY: the list holds only live blocks.
        successors(live(self.blocks), move |&block| live(unsafe { (*block).next }))
    }
}

// Compiled code calls the functions below, on the thread that is inside `run`. That, and that its
// descriptors are true, is the reason for each `unsafe` block in them.

/// Whether the stack has room for one more function, and for the kernels and the C library that it calls.
pub unsafe extern "C" fn has_stack() -> bool {
    /// What a call may use before it asks where the stack ends, which is slow on the main thread.
    const UNASKED: usize = 8 << 10;
    const RESERVE: usize = 64 << 10;
    let call = unsafe { Call::current() };
    let here = (&raw const call).addr();
    // On a stack that nobody knows of, such as a coroutine's, the difference is large.
    (&raw const *call).addr().wrapping_sub(here) < UNASKED
        || here.wrapping_sub(*call.stack_end.get_or_insert_with(call.find_stack_end)) > RESERVE
}

/// Adds a number to the message of the failure that follows.
pub unsafe extern "C" fn note(value: i64) {
    unsafe { Call::current() }.failure.add(value);
}

/// Ends the call. No frame that it skips has anything to drop.
pub unsafe extern "C" fn fail(fault: usize) -> ! {
    let call = unsafe { Call::current() };
    (call.failed, call.failure.fault) = (true, fault);
    unsafe { sys::_longjmp(call.escape.as_mut_ptr(), 1) }
}

/// Memory until [`release`] or the end of the call; or null. If it is sure to be returned, `result` is
/// that result's number, else negative.
pub unsafe extern "C" fn allocate(bytes: usize, result: isize) -> *mut u8 {
    unsafe {
        let call = Call::current();
        if result >= 0 {
            let RawOperand { data, shape, rank, element_bytes, .. } = *call.results.offset(result);
            let room = || (0..rank).map(|dim| *shape.add(dim) as usize).product::<usize>() * element_bytes;
            if !data.is_null() && bytes <= room() {
                return data;
            }
        }
        let block = memory::allocate(bytes);
        if block.is_null() {
            return ptr::null_mut();
        }
        (*block).next = call.blocks;
        if let Some(next) = call.blocks.as_mut() {
            next.previous = block;
        }
        call.blocks = block;
        Block::data(block)
    }
}

/// Frees memory from [`allocate`]. Any other address, such as an argument's or one that was freed
/// before, is left alone.
pub unsafe extern "C" fn release(data: *mut u8) {
    unsafe {
        let call = Call::current();
        let Some(block) = call.owned().find(|&block| Block::data(block) == data) else { return };
        let Block { previous, next, .. } = *block;
        *previous.as_mut().map_or(&mut call.blocks, |previous| &mut previous.next) = next;
        if let Some(next) = next.as_mut() {
            next.previous = previous;
        }
        memory::release(block);
    }
}

/// The start of MLIR's memref descriptor. The sizes and then the strides follow it.
#[repr(C)]
pub struct Descriptor {
    allocated: *mut u8,
    aligned: *mut u8,
    offset: isize,
}

struct Strided<'a> {
    data: *mut u8,
    sizes: &'a [i64],
    strides: &'a [i64],
}

impl Strided<'_> {
    unsafe fn new(descriptor: *const Descriptor, rank: usize, element_bytes: usize) -> Self {
        unsafe {
            let Descriptor { aligned, offset, .. } = *descriptor;
            let (sizes, strides) = slice::from_raw_parts(descriptor.add(1).cast(), 2 * rank).split_at(rank);
            Self { data: aligned.wrapping_offset(offset * element_bytes as isize), sizes, strides }
        }
    }

    fn count(&self) -> usize {
        self.sizes.iter().fold(1, |count, &size| count.saturating_mul(size as usize))
    }

    fn is_row_major(&self) -> bool {
        let mut dims = self.sizes.iter().zip(self.strides).rev();
        let next =
            |step: i64, (&size, &stride)| (size == 1 || stride == step).then(|| step.wrapping_mul(size));
        dims.try_fold(1, next).is_some()
    }

    /// The address of the element that is `index`th in row-major order.
    fn element(&self, mut index: usize, element_bytes: usize) -> *mut u8 {
        let mut offset = 0;
        for (&size, &stride) in self.sizes.iter().zip(self.strides).rev() {
            offset += (index % size as usize) as isize * stride as isize;
            index /= size as usize;
        }
        self.data.wrapping_offset(offset * element_bytes as isize)
    }
}

/// Hands result `index` to the caller: as it is if it starts a block of its own, else as a copy.
pub unsafe extern "C" fn deliver(index: usize, descriptor: *const Descriptor) {
    unsafe {
        let result = Call::current().results.add(index);
        let RawOperand { data: wanted, shape, rank, element_bytes, .. } = *result;
        let value = Strided::new(descriptor, rank, element_bytes);
        value.sizes.iter().enumerate().for_each(|(dim, &size)| shape.add(dim).write(size));
        let is_free_block = |block| Block::data(block) == value.data && !(*block).is_result;
        let in_place =
            if wanted.is_null() { Call::current().owned().any(is_free_block) } else { wanted == value.data };
        let mut data = value.data;
        if !(in_place && value.is_row_major()) {
            let bytes = value.count().saturating_mul(element_bytes);
            data = allocate(bytes, index as isize);
            if data.is_null() {
                fail(OUT_OF_MEMORY);
            } else if value.is_row_major() && bytes > 0 {
                ptr::copy(value.data, data, bytes);
            } else {
                for i in 0..value.count() {
                    ptr::copy(value.element(i, element_bytes), data.add(i * element_bytes), element_bytes);
                }
            }
        }
        if wanted.is_null() {
            (*Block::of(data)).is_result = true;
            (*result).data = data;
        }
    }
}

#[repr(C)]
pub struct Unranked {
    rank: usize,
    descriptor: *const Descriptor,
}

/// `memref.copy` between memrefs whose rank is known only at run time.
pub unsafe extern "C" fn copy_unranked(element_bytes: usize, from: &Unranked, to: &Unranked) {
    unsafe {
        let [from, to] = [from, to].map(|side| Strided::new(side.descriptor, side.rank, element_bytes));
        for i in 0..from.count().min(to.count()) {
            ptr::copy(from.element(i, element_bytes), to.element(i, element_bytes), element_bytes);
        }
    }
}
