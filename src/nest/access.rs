//! Where a load or a store finds its element.

use super::{Atom, BufferId, LoopSet, NodeId, Poly};

/// An element of a buffer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub buffer: BufferId,
    position: Position,
    /// The nodes that its [`Atom::Data`] stand for. Each is an integer inside its dimension, if that has
    /// any. If it may have none, a condition follows them, which holds if the buffer can be touched.
    pub subscripts: Vec<NodeId>,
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
        Self { buffer, position: Position::Indices(indices), subscripts: Vec::new() }
    }

    pub fn at_byte_offset(buffer: BufferId, offset: Poly) -> Self {
        Self { buffer, position: Position::ByteOffset(offset), subscripts: Vec::new() }
    }

    /// The element that the first `rank` loops pick.
    pub fn at_loops(buffer: BufferId, rank: usize) -> Self {
        Self::at_indices(buffer, (0..rank).map(Poly::of_loop).collect())
    }

    /// The same element, by its offset.
    pub fn flattened(&self, offset: Poly) -> Self {
        Self { subscripts: self.subscripts.clone(), ..Self::at_byte_offset(self.buffer, offset) }
    }

    /// Whether the body computes a part of its position: it is a gather or a scatter.
    pub fn is_indirect(&self) -> bool {
        !self.subscripts.is_empty()
    }

    /// The loop along the rows that it gathers or scatters, if it takes them whole.
    pub fn loop_along_rows(&self) -> Option<usize> {
        self.indices()
            .last()?
            .as_loop()
            .filter(|&axis| self.is_indirect() && !self.indirect_loops().contains(axis))
    }

    /// The same position in another buffer.
    pub fn in_buffer(&self, buffer: BufferId) -> Self {
        Self { buffer, ..self.clone() }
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

    /// Whether some index holds several loops, of whatever kinds. Different points may then pick one element.
    pub fn mixes_loops(&self) -> bool {
        self.indices().iter().any(|index| index.loops().len() > 1)
    }

    /// The loops that its computed subscripts vary with.
    pub fn indirect_loops(&self) -> LoopSet {
        let mut loops = LoopSet::default();
        self.polys().iter().for_each(|poly| {
            poly.visit(&mut |atom| {
                if let Atom::Data(_, own) = atom {
                    loops = loops | *own;
                }
            })
        });
        loops
    }

    pub fn map(&self, change: impl Fn(&Poly) -> Poly) -> Self {
        let position = match &self.position {
            Position::Indices(indices) => Position::Indices(indices.iter().map(change).collect()),
            Position::ByteOffset(offset) => Position::ByteOffset(change(offset)),
        };
        Self { buffer: self.buffer, position, subscripts: self.subscripts.clone() }
    }
}
