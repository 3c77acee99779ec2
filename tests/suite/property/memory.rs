//! The data of a case, and memory for it in which a stray access is a crash.

use super::{
    model::{Buffer, Case, Contents},
    reference::{Value, part_of},
};
use rand::{Rng, SeedableRng, rngs::SmallRng, seq::IndexedRandom};
use rlinalg::{runtime::Allocator, scalar::ElementType};
use std::{cell::RefCell, collections::VecDeque, ptr, slice};

/// The elements of each buffer, those between an array's strides included.
pub fn data(case: &Case) -> Vec<Vec<Value>> {
    let random = &mut SmallRng::seed_from_u64(case.data_seed);
    case.program.buffers.iter().map(|buffer| elements(buffer, random)).collect()
}

fn elements(buffer @ &Buffer { ty, length, contents, .. }: &Buffer, random: &mut SmallRng) -> Vec<Value> {
    if let ElementType::Complex(_) = ty {
        return paired(&elements(&Buffer { ty: part_of(ty), length: 2 * length, ..*buffer }, random));
    }
    let scale = *[1.0, 1.0, 10.0, 100.0, 1e-3].choose(random).unwrap();
    // One special value must be found among many, so they are mostly rare.
    let special_chance = (*[1.0, 3.0, 20.0].choose(random).unwrap() / length as f64).min(0.3);
    let lowest = i64::MIN >> (64 - ty.bits());
    let element = |_| match contents {
        Contents::Whole(low, high) => Value::of(random.random_range(low..=high) as f64, ty),
        Contents::Special if !random.random_bool(special_chance) => {
            Value::of(random.random_range(-9..=9).into(), ty)
        }
        Contents::Special if ty.is_float() => Value::exact(
            *[f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0].choose(random).unwrap(),
        ),
        Contents::Special => Value::Int(*[lowest, !lowest].choose(random).unwrap()),
        Contents::Wide if ty.is_float() => Value::of(random.random_range(-scale..scale), ty),
        Contents::Wide => Value::wrapped(random.random(), ty),
        Contents::Divisors => Value::Int(*[1, 2, 3, 7, 100, -2, -9].choose(random).unwrap()),
        Contents::Strays(last) if random.random_bool(special_chance) => {
            // The low half of the last one is in range.
            let far = if ty.bits() == 64 { 1 << 32 } else { last + 9 };
            Value::Int(*[-1, -2, last + 1, last + 2, lowest, !lowest, far].choose(random).unwrap())
        }
        Contents::Strays(last) => Value::Int(random.random_range(0..=last)),
    };
    (0..length).map(element).collect()
}

fn paired(parts: &[Value]) -> Vec<Value> {
    parts.as_chunks().0.iter().copied().map(Value::from_parts).collect()
}

pub fn encode(values: &[Value], ty: ElementType) -> Vec<u8> {
    if let ElementType::Complex(_) = ty {
        return encode(&values.iter().flat_map(|value| value.parts()).collect::<Vec<_>>(), part_of(ty));
    }
    let (mut bytes, size) = (Vec::new(), ty.bytes());
    values.iter().for_each(|value| bytes.extend_from_slice(&value.bits(ty).to_le_bytes()[..size]));
    bytes
}

pub fn decode(bytes: &[u8], ty: ElementType) -> Vec<Value> {
    if let ElementType::Complex(_) = ty {
        return paired(&decode(bytes, part_of(ty)));
    }
    let bits = |element: &[u8]| element.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    bytes.chunks(ty.bytes()).map(|element| Value::from_bits(bits(element), ty)).collect()
}

/// Wider than any stride that a stray access could jump by.
const GUARD: usize = 16 << 20;
/// Fills what is left of the pages. As a float it is a NaN, which spreads.
const CANARY: u8 = 0xFF;

/// Bytes between inaccessible pages. One end touches them, and a canary lies at the other.
pub struct Guarded {
    mapping: *mut u8,
    open: usize,
    start: usize,
    length: usize,
}

impl Guarded {
    pub fn new(bytes: &[u8], guard_end: bool, writable: bool) -> Self {
        // SAFETY: the calls make a private mapping, and touch only its accessible middle.
        unsafe {
            let open = bytes.len().next_multiple_of(libc::sysconf(libc::_SC_PAGESIZE) as usize);
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let mapping = libc::mmap(ptr::null_mut(), open + 2 * GUARD, libc::PROT_NONE, flags, -1, 0);
            assert_ne!(mapping, libc::MAP_FAILED);
            let (middle, start) = (mapping.byte_add(GUARD), if guard_end { open - bytes.len() } else { 0 });
            assert_eq!(libc::mprotect(middle, open, libc::PROT_READ | libc::PROT_WRITE), 0);
            middle.cast::<u8>().write_bytes(CANARY, open);
            middle.cast::<u8>().add(start).copy_from(bytes.as_ptr(), bytes.len());
            if !writable {
                assert_eq!(libc::mprotect(middle, open, libc::PROT_READ), 0);
            }
            Self { mapping: mapping.cast(), open, start, length: bytes.len() }
        }
    }

    pub fn data(&self) -> *mut u8 {
        self.mapping.wrapping_add(GUARD + self.start)
    }

    /// Makes the bytes inaccessible too, and keeps their addresses from being used again.
    fn close(&mut self) {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
        // SAFETY: the call replaces only our own mapping.
        let mapping =
            unsafe { libc::mmap(self.mapping.cast(), self.open + 2 * GUARD, libc::PROT_NONE, flags, -1, 0) };
        assert_ne!(mapping, libc::MAP_FAILED);
    }

    /// `None` if the canary was overwritten.
    pub fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: the middle of the mapping is readable.
        let pages = unsafe { slice::from_raw_parts(self.mapping.add(GUARD), self.open) };
        let (before, rest) = pages.split_at(self.start);
        let (bytes, after) = rest.split_at(self.length);
        [before, after].iter().all(|canary| **canary == vec![CANARY; canary.len()]).then_some(bytes)
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and no view outlives it.
        unsafe { libc::munmap(self.mapping.cast(), self.open + 2 * GUARD) };
    }
}

/// Puts each block that compiled code allocates against an inaccessible page, and takes it away when it is freed.
pub const GUARDING_ALLOCATOR: Allocator = Allocator { allocate, release };

/// How many released blocks stay inaccessible.
const CLOSED_BLOCKS: usize = 1000;
/// No test's arrays, or caches' worth of packs, come near it.
const LARGEST_BLOCK: usize = 64 << 20;

/// An amount of memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Amount {
    pub blocks: usize,
    pub bytes: usize,
}

impl Amount {
    pub fn max(self, other: Self) -> Self {
        Self { blocks: self.blocks.max(other.blocks), bytes: self.bytes.max(other.bytes) }
    }
}

/// What a call did with its memory.
pub struct Usage {
    pub peak: Amount,
    /// The most bytes that it held at once beside its largest block of that moment.
    pub beside_largest: usize,
    /// What it had not released when it returned.
    pub left: Amount,
}

#[derive(Default)]
struct Blocks {
    live: Vec<Guarded>,
    closed: VecDeque<Guarded>,
    /// Whether the next block ends at its guard, and does not start there.
    guard_end: bool,
    peak: Amount,
    beside_largest: usize,
    misuse: Option<&'static str>,
}

impl Blocks {
    fn amount(&self) -> Amount {
        Amount { blocks: self.live.len(), bytes: self.live.iter().map(|block| block.length).sum() }
    }

    fn close(&mut self, mut block: Guarded) {
        if block.bytes().is_none() {
            self.misuse = Some("it writes outside the memory that it allocates");
        }
        block.close();
        self.closed.push_front(block);
        self.closed.truncate(CLOSED_BLOCKS);
    }
}

thread_local!(static BLOCKS: RefCell<Blocks> = RefCell::default());

extern "C" fn allocate(bytes: usize, _result: isize) -> *mut u8 {
    BLOCKS.with_borrow_mut(|blocks| {
        if bytes > LARGEST_BLOCK {
            blocks.misuse = Some("it asks for far more memory than its arrays have");
            return ptr::null_mut();
        }
        blocks.live.push(Guarded::new(&vec![CANARY; bytes], blocks.guard_end, true));
        blocks.peak = blocks.peak.max(blocks.amount());
        let largest = blocks.live.iter().map(|block| block.length).max().unwrap_or(0);
        blocks.beside_largest = blocks.beside_largest.max(blocks.amount().bytes - largest);
        blocks.live[blocks.live.len() - 1].data()
    })
}

extern "C" fn release(data: *mut u8) {
    BLOCKS.with_borrow_mut(|blocks| {
        if let Some(position) = blocks.live.iter().position(|block| block.data() == data) {
            let block = blocks.live.swap_remove(position);
            blocks.close(block);
        } else if blocks.closed.iter().any(|block| block.data() == data) {
            blocks.misuse = Some("it releases a block twice");
        }
    });
}

/// Runs a call that uses [`GUARDING_ALLOCATOR`]. Fails if it misused one of its blocks.
pub fn watching_blocks<T>(guard_end: bool, call: impl FnOnce() -> T) -> Result<(T, Usage), String> {
    BLOCKS.set(Blocks { guard_end, ..Blocks::default() });
    let (outcome, mut blocks) = (call(), BLOCKS.take());
    let usage = Usage { peak: blocks.peak, beside_largest: blocks.beside_largest, left: blocks.amount() };
    while let Some(block) = blocks.live.pop() {
        blocks.close(block);
    }
    blocks.misuse.map_or(Ok((outcome, usage)), |misuse| Err(misuse.into()))
}
