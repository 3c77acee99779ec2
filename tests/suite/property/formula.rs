//! An op beyond one loop nest, as plain data: a graph of terms, each of which depends on some dimensions.

use super::model::Index;
use rlinalg::{scalar::ElementType, spec::Function};

/// A position in [`Formula::sizes`].
pub type Symbol = usize;
/// A position in [`Formula::dimensions`].
pub type Dim = usize;
/// A position in [`Formula::terms`].
pub type TermId = usize;

#[derive(Default)]
pub struct Formula {
    pub sizes: Vec<usize>,
    /// The symbol that is the size of each. Their names are in this order too, and so are their loops.
    pub dimensions: Vec<Symbol>,
    pub inputs: Vec<Input>,
    /// A term refers only to those before it.
    pub terms: Vec<Term>,
    pub outputs: Vec<Output>,
}

pub struct Input {
    pub ty: ElementType,
    pub axes: Vec<Symbol>,
    pub border: Option<Border>,
    /// It is never read, and only gives this dimension its size.
    pub lends_to: Option<Dim>,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Border {
    Edge,
    Wrap,
    Reflect,
    Symmetric,
    Constant(f64),
}

pub struct Term {
    pub ty: ElementType,
    /// Those that its value depends on, in order.
    pub dims: Vec<Dim>,
    pub kind: TermKind,
}

pub enum TermKind {
    /// An element of an input.
    Read(usize, Vec<Subscript>),
    /// A bare number, which stands beside a value of its type.
    Number(f64),
    /// So many times `1j`.
    Imaginary(f64),
    /// `S.N`, which stands beside a value of its type.
    Size(Symbol),
    Counter(Dim),
    Call(Function, Vec<TermId>),
    Reduce(Function, Vec<Dim>, TermId),
}

/// The sum of its two parts.
#[derive(Clone, Default, PartialEq)]
pub struct Subscript {
    pub affine: Index,
    pub data: Option<TermId>,
}

pub struct Output {
    pub ty: ElementType,
    pub axes: Vec<Symbol>,
    pub subscripts: Vec<Subscript>,
    pub value: TermId,
    pub update: Update,
}

#[derive(Clone, PartialEq)]
pub enum Update {
    /// Of several values for one element, the last stays.
    Store,
    /// `+=`
    Add,
    /// A `ReduceFn` over these dimensions is the whole right side.
    Reduce(Function, Vec<Dim>),
    /// `select` takes the counter of this dimension whenever the value beats the output before this one.
    Position(Function, Dim),
}

impl Subscript {
    pub fn of(dim: Dim) -> Self {
        Self { affine: Index::of(dim), data: None }
    }

    pub fn from_data(term: TermId) -> Self {
        Self { affine: Index::default(), data: Some(term) }
    }

    pub fn as_dim(&self) -> Option<Dim> {
        self.affine.as_loop().filter(|_| self.data.is_none())
    }

    pub fn affine_dims(&self) -> impl Iterator<Item = Dim> {
        self.affine.terms.iter().map(|&(dim, _)| dim)
    }
}

impl TermKind {
    pub fn arguments(&self) -> Vec<TermId> {
        match self {
            Self::Read(_, subscripts) => subscripts.iter().filter_map(|subscript| subscript.data).collect(),
            Self::Call(_, arguments) => arguments.clone(),
            Self::Reduce(.., term) => vec![*term],
            _ => Vec::new(),
        }
    }
}

impl Output {
    pub fn scatters(&self) -> bool {
        self.subscripts.iter().any(|subscript| subscript.data.is_some())
    }

    /// Its value, and its subscripts from data.
    pub fn arguments(&self) -> Vec<TermId> {
        self.subscripts.iter().filter_map(|subscript| subscript.data).chain([self.value]).collect()
    }
}

impl Formula {
    pub fn size(&self, dim: Dim) -> usize {
        self.sizes[self.dimensions[dim]]
    }

    pub fn points(&self, dims: &[Dim]) -> usize {
        dims.iter().map(|&dim| self.size(dim)).product()
    }

    pub fn shape(&self, axes: &[Symbol]) -> Vec<usize> {
        axes.iter().map(|&symbol| self.sizes[symbol]).collect()
    }

    /// Those that these subscripts and these terms depend on, in order.
    pub fn dims_of(&self, subscripts: &[Subscript], terms: &[TermId]) -> Vec<Dim> {
        let inherited = terms.iter().flat_map(|&term| self.terms[term].dims.iter().copied());
        let all = subscripts.iter().flat_map(Subscript::affine_dims).chain(inherited);
        all.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    pub fn reads(&self) -> impl Iterator<Item = (&Input, &[Subscript])> {
        self.terms.iter().filter_map(|term| match &term.kind {
            TermKind::Read(input, subscripts) => Some((&self.inputs[*input], &subscripts[..])),
            _ => None,
        })
    }
}

pub fn is_search(function: Function) -> bool {
    matches!(function, Function::Argmin | Function::Argmax)
}
