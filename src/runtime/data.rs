//! The globals of a program, which it only declares.

use crate::{
    diagnostic::{Diagnostic, Place, Result},
    pages::{self, Pages},
};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::{
    borrow::Cow,
    ffi::c_void,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{
            AtomicBool, AtomicU64, AtomicUsize,
            Ordering::{AcqRel, Acquire, Release},
        },
    },
};

/// From this size on, a global has pages of its own. The smaller ones share theirs.
const LARGE_BYTES: usize = 32 << 10;

pub struct Data<'c> {
    pub symbol: String,
    pub place: Place,
    pub contents: Contents<'c>,
    pub alignment: usize,
    pub is_constant: bool,
    /// For a constant that is only read to fill other globals, such as with its packed form: their numbers.
    /// Each ends in a word that is zero until it is filled.
    pub needed_until: Option<Vec<usize>>,
}

/// What a global holds before the first call.
pub enum Contents<'c> {
    Zeros(usize),
    Bytes(Cow<'c, [u8]>),
}

impl Data<'_> {
    pub fn length(&self) -> usize {
        match &self.contents {
            Contents::Zeros(length) => *length,
            Contents::Bytes(bytes) => bytes.len(),
        }
    }
}

/// Where the symbols of a program are.
pub type Addresses = Vec<(String, *mut c_void)>;

/// The memory of a program's globals in this process.
pub struct Storage {
    _lasting: Vec<Arc<Pages>>,
    passing: Mutex<Vec<Passing>>,
    has_passing: AtomicBool,
    /// The calls that began while it had, and have not ended.
    calls: AtomicUsize,
}

/// A constant that can go once these words of the lasting memory are set.
struct Passing {
    pages: Arc<Pages>,
    flags: Vec<*const AtomicU64>,
}

// SAFETY: the flags are only loaded, atomically.
unsafe impl Send for Passing {}

impl Storage {
    /// A constant whose bytes are one of `weights` shares those, and is not copied.
    pub fn new(data: &[Data], weights: &[Arc<Pages>]) -> Result<(Self, Addresses)> {
        let weights: FxHashMap<_, _> = weights.iter().map(|pages| (pages.as_ptr_range(), pages)).collect();
        let (large, small): (Vec<_>, Vec<_>) =
            (0..data.len()).partition(|&it| data[it].length() >= LARGE_BYTES);
        let mut starts = vec![std::ptr::null_mut(); data.len()];
        let mut lasting =
            Vec::from_iter((!small.is_empty()).then(|| lay_out(data, &small, &mut starts)).transpose()?);
        let mut passing = Vec::new();
        for index in large {
            let Data { contents, is_constant, alignment, needed_until, .. } = &data[index];
            let shared = match contents {
                Contents::Bytes(bytes) if *is_constant && *alignment <= pages::ALIGNMENT => {
                    weights.get(&bytes.as_ptr_range())
                }
                _ => None,
            };
            let pages = match shared {
                Some(&pages) => {
                    starts[index] = pages.as_ptr().cast_mut();
                    pages.clone()
                }
                None => lay_out(data, &[index], &mut starts)?,
            };
            match needed_until {
                Some(others) => passing.push((pages, others)),
                None => lasting.push(pages),
            }
        }
        let flag = |&index: &usize| {
            starts[index].wrapping_add(data[index].length() - size_of::<u64>()).cast_const().cast()
        };
        let passing = passing
            .into_iter()
            .map(|(pages, others)| Passing { pages, flags: others.iter().map(flag).collect() });
        let passing = passing.collect_vec();
        let addresses =
            data.iter().zip(starts).map(|(data, start)| (data.symbol.clone(), start.cast())).collect();
        let has_passing = AtomicBool::new(!passing.is_empty());
        Ok((Self { _lasting: lasting, passing: passing.into(), has_passing, calls: 0.into() }, addresses))
    }

    /// The constants that this will let go of, once calls have packed them.
    pub fn passing(&self) -> Vec<Arc<Pages>> {
        self.passing
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .map(|it| it.pages.clone())
            .collect()
    }

    /// Makes a call of the program, and then lets go of the constants that no call will read again.
    #[inline]
    pub fn during<T>(&self, call: impl FnOnce() -> T) -> T {
        let is_counted = self.has_passing.load(Acquire);
        if is_counted {
            self.calls.fetch_add(1, AcqRel);
        }
        let outcome = call();
        if is_counted {
            self.end_call();
        }
        outcome
    }

    /// A call that began before the flags were set may still be packing, so only the last one to end lets go. Any
    /// call that begins after that sees the flags. Nothing here waits, which a child of `fork` could do for ever.
    #[cold]
    fn end_call(&self) {
        let mut passing = self.passing.try_lock().ok();
        // SAFETY: the flags are aligned words of memory that `self` owns.
        let is_spent = |it: &Passing| it.flags.iter().all(|&flag| unsafe { &*flag }.load(Acquire) != 0);
        let spent = passing.iter().flat_map(|all| all.iter().map(is_spent)).collect_vec();
        if let (1, Some(passing)) = (self.calls.fetch_sub(1, AcqRel), &mut passing) {
            let mut spent = spent.into_iter();
            passing.retain(|_| spent.next() == Some(false));
            self.has_passing.store(!passing.is_empty(), Release);
        }
    }
}

/// Puts the globals of `group` in new pages, one after the other, and notes where each starts.
fn lay_out(data: &[Data], group: &[usize], starts: &mut [*mut u8]) -> Result<Arc<Pages>> {
    let padding =
        |data: &Data| if group.len() == 1 && data.alignment <= pages::ALIGNMENT { 0 } else { data.alignment };
    let bytes = group.iter().map(|&it| data[it].length() + padding(&data[it])).fold(0, usize::saturating_add);
    let mut pages = Pages::zeroed(bytes).map_err(|_| {
        Diagnostic::error(format!("not enough memory for a global of {bytes} bytes"))
            .placed(data[group[0]].place.clone())
    })?;
    let mut free = &mut pages[..];
    for &index in group {
        let start = free.as_ptr().align_offset(data[index].alignment);
        let (taken, rest) = std::mem::take(&mut free)[start..].split_at_mut(data[index].length());
        if let Contents::Bytes(bytes) = &data[index].contents {
            taken.copy_from_slice(bytes);
        }
        (starts[index], free) = (taken.as_mut_ptr(), rest);
    }
    Ok(Arc::new(pages))
}
