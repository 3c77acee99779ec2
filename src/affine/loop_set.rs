//! Sets of loops, which are the dimensions of index expressions.

use std::ops::{BitAnd, BitOr};

/// Loops by their numbers, which are below [`LoopSet::CAPACITY`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LoopSet(u64);

impl LoopSet {
    pub const CAPACITY: usize = u64::BITS as usize;
    /// Every loop that there could be, which is more than any nest has.
    pub const ALL: Self = Self(u64::MAX);

    pub fn of(axis: usize) -> Self {
        Self(1 << axis)
    }

    pub fn union(sets: impl IntoIterator<Item = Self>) -> Self {
        sets.into_iter().fold(Self::default(), Self::bitor)
    }

    pub fn contains(self, axis: usize) -> bool {
        self.includes(Self::of(axis))
    }

    pub fn includes(self, other: Self) -> bool {
        self & other == other
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..Self::CAPACITY).filter(move |&axis| self.contains(axis))
    }
}

impl BitOr for LoopSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for LoopSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl FromIterator<usize> for LoopSet {
    fn from_iter<I: IntoIterator<Item = usize>>(axes: I) -> Self {
        Self::union(axes.into_iter().map(Self::of))
    }
}
