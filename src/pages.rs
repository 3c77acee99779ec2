//! Memory for large data that outlives a call, such as a model's weights.

use memmap2::{Advice, MmapMut, RemapOptions};
use std::{
    io,
    ops::{Deref, DerefMut},
};

/// Every Linux aligns a mapping to at least this.
pub const ALIGNMENT: usize = 4096;

/// Bytes that come straight from the system. They take no memory until they are touched, and unlike
/// those of `malloc` they go back to the system when they are dropped.
#[derive(Debug)]
pub struct Pages(MmapMut);

impl Pages {
    pub fn zeroed(bytes: usize) -> io::Result<Self> {
        let map = MmapMut::map_anon(bytes)?;
        // Huge pages only save time, so a kernel may lack them.
        let _ = map.advise(Advice::HugePage);
        Ok(Self(map))
    }

    /// Keeps the contents without copying them.
    pub fn resize(&mut self, bytes: usize) -> io::Result<()> {
        // SAFETY: no file is mapped, so all of the new length has memory behind it.
        unsafe { self.0.remap(bytes, RemapOptions::new().may_move(true)) }
    }
}

impl Deref for Pages {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for Pages {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}
