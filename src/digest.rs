//! Names for values that no two different values share.

use std::{
    fmt,
    hash::{Hash, Hasher},
};

/// The BLAKE3 hash of all that a value feeds to `Hash`. It lasts from one run of a build to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(value: impl Hash) -> Self {
        let mut bytes = HashedBytes::default();
        value.hash(&mut bytes);
        Self(blake3::hash(&bytes.0).into())
    }
}

/// In hexadecimal. A precision is the number of digits to show.
impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&blake3::Hash::from(self.0).to_hex())
    }
}

/// Records what is hashed. `Hash` is prefix-free, so different values give different bytes.
pub struct HashedBytes(pub Vec<u8>);

impl Default for HashedBytes {
    /// With room for the key of a call.
    fn default() -> Self {
        Self(Vec::with_capacity(512))
    }
}

impl Hasher for HashedBytes {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("only the bytes are used")
    }
}
