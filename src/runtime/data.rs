//! The globals of a program, which it only declares.

use crate::{
    diagnostic::{Diagnostic, Place, Result},
    pages::{self, Pages},
};
use std::{borrow::Cow, ffi::c_void};

/// From this size on, a global has pages of its own. The smaller ones share theirs.
const LARGE_BYTES: usize = 32 << 10;

pub struct Data<'c> {
    pub symbol: String,
    pub place: Place,
    pub contents: Contents<'c>,
    pub alignment: usize,
    pub is_constant: bool,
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

/// The memory of a program's globals in this process.
pub struct Storage {
    _pages: Vec<Pages>,
}

/// Where the symbols of a program are.
pub type Addresses = Vec<(String, *mut c_void)>;

impl Storage {
    pub fn new(data: &[Data]) -> Result<(Self, Addresses)> {
        let (large, small): (Vec<_>, Vec<_>) = data.iter().partition(|data| data.length() >= LARGE_BYTES);
        let groups = large.chunks(1).chain((!small.is_empty()).then_some(&small[..]));
        let mut addresses = Vec::new();
        let pages = groups.map(|group| lay_out(group, &mut addresses)).collect::<Result<_>>()?;
        Ok((Self { _pages: pages }, addresses))
    }
}

/// Puts `group` in new pages, one global after the other.
fn lay_out(group: &[&Data], addresses: &mut Addresses) -> Result<Pages> {
    let padding =
        |data: &Data| if group.len() == 1 && data.alignment <= pages::ALIGNMENT { 0 } else { data.alignment };
    let bytes = group.iter().map(|data| data.length() + padding(data)).fold(0, usize::saturating_add);
    let mut pages = Pages::zeroed(bytes).map_err(|_| {
        Diagnostic::error(format!("not enough memory for a global of {bytes} bytes"))
            .placed(group[0].place.clone())
    })?;
    let mut free = &mut pages[..];
    for data in group {
        let start = free.as_ptr().align_offset(data.alignment);
        let (taken, rest) = std::mem::take(&mut free)[start..].split_at_mut(data.length());
        if let Contents::Bytes(bytes) = &data.contents {
            taken.copy_from_slice(bytes);
        }
        addresses.push((data.symbol.clone(), taken.as_mut_ptr().cast()));
        free = rest;
    }
    Ok(pages)
}
