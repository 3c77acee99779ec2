//! Where a load or a store finds its element.

use super::{BufferId, LoopSet, Poly};

/// An element of a buffer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub buffer: BufferId,
    position: Position,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Position {
    /// One for each dimension of the buffer. The nests of a graph have these.
    Indices(Vec<Poly>),
    /// From the start of the buffer. The nest of a kernel has this, from [`super::Graph::flatten`] on.
    ByteOffset(Poly),
}

impl Access {
    pub fn at_indices(buffer: BufferId, indices: Vec<Poly>) -> Self {
        Self { buffer, position: Position::Indices(indices) }
    }

    pub fn at_byte_offset(buffer: BufferId, offset: Poly) -> Self {
        Self { buffer, position: Position::ByteOffset(offset) }
    }

    /// The same position in another buffer.
    pub fn in_buffer(&self, buffer: BufferId) -> Self {
        Self { buffer, position: self.position.clone() }
    }

    pub fn indices(&self) -> &[Poly] {
        match &self.position {
            Position::Indices(indices) => indices,
            Position::ByteOffset(_) => panic!("a flattened access has no indices"),
        }
    }

    pub fn indices_mut(&mut self) -> &mut [Poly] {
        match &mut self.position {
            Position::Indices(indices) => indices,
            Position::ByteOffset(_) => panic!("a flattened access has no indices"),
        }
    }

    pub fn byte_offset(&self) -> &Poly {
        match &self.position {
            Position::ByteOffset(offset) => offset,
            Position::Indices(_) => panic!("only a flattened access has a byte offset"),
        }
    }

    /// The indices or the offset, whichever it has.
    pub fn polys(&self) -> &[Poly] {
        match &self.position {
            Position::Indices(indices) => indices,
            Position::ByteOffset(offset) => std::slice::from_ref(offset),
        }
    }

    pub fn loops(&self) -> LoopSet {
        LoopSet::union(self.polys().iter().map(Poly::loops))
    }

    pub fn map(&self, change: impl Fn(&Poly) -> Poly) -> Self {
        match &self.position {
            Position::Indices(indices) => Self::at_indices(self.buffer, indices.iter().map(change).collect()),
            Position::ByteOffset(offset) => Self::at_byte_offset(self.buffer, change(offset)),
        }
    }
}
