//! Where an operand is read or written, and what lies outside it.

use super::Literal;
use crate::{
    affine::{Expr, LoopSet},
    diagnostic::Span,
};

/// An operand with its subscripts.
#[derive(Clone, Debug, Hash)]
pub struct Access {
    pub operand: usize,
    /// Empty for a scalar, a rank-0 tensor, and every operand of a rank-polymorphic op.
    pub indices: Vec<Subscript>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subscript {
    Affine(Expr),
    /// An integer value of the body, which each read or assignment gives.
    Computed,
}

/// The modes mean what they do in `numpy.pad`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Border {
    Edge,
    Wrap,
    Reflect,
    Symmetric,
    Constant(Literal),
}

impl Access {
    pub fn affine_indices(&self) -> impl Iterator<Item = &Expr> {
        self.indices.iter().filter_map(Subscript::affine)
    }

    /// The loops in its affine subscripts.
    pub fn loops(&self) -> LoopSet {
        LoopSet::union(self.indices.iter().map(Subscript::loops))
    }

    pub fn is_affine(&self) -> bool {
        !self.indices.contains(&Subscript::Computed)
    }

    /// The loops that its subscripts are, if each is one and no two are the same.
    pub fn projection(&self) -> Option<LoopSet> {
        let loops: LoopSet = self.indices.iter().map(Subscript::as_dim).collect::<Option<_>>()?;
        (loops.len() == self.indices.len()).then_some(loops)
    }
}

impl Subscript {
    pub fn affine(&self) -> Option<&Expr> {
        if let Self::Affine(index) = self { Some(index) } else { None }
    }

    pub fn as_dim(&self) -> Option<usize> {
        self.affine()?.as_dim()
    }

    /// The loops in it, if it is affine.
    pub fn loops(&self) -> LoopSet {
        self.affine().into_iter().flat_map(Expr::walk).filter_map(Expr::as_dim).collect()
    }

    pub fn map(&self, change: impl FnOnce(&Expr) -> Expr) -> Self {
        self.affine().map(change).map_or(Self::Computed, Self::Affine)
    }
}

impl Border {
    /// What `pad=` calls each.
    pub const NAMED: [(&str, Self); 5] = [
        ("edge", Self::Edge),
        ("wrap", Self::Wrap),
        ("reflect", Self::Reflect),
        ("symmetric", Self::Symmetric),
        ("constant", Self::Constant(Literal::Int(0))),
    ];
}
