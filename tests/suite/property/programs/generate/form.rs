//! A type, together with what the generator knows of the sizes that it leaves out.

use crate::property::programs::model::{Container, Element, Id, Type};

/// Equal extents are equal sizes whenever the program runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Known(usize),
    /// The value of an index.
    Index(Id),
    /// The size of a tensor along an axis.
    Axis(Id, usize),
    /// Asks for no size in particular. A value that is defined with it gets an `Axis` of its own.
    Any,
}

impl Extent {
    pub fn known(self) -> Option<usize> {
        if let Self::Known(size) = self { Some(size) } else { None }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Dim {
    pub extent: Extent,
    pub is_dynamic: bool,
}

impl Dim {
    pub const ANY: Self = Self::dynamic(Extent::Any);

    pub const fn dynamic(extent: Extent) -> Self {
        Self { extent, is_dynamic: true }
    }

    pub fn fixed(size: usize) -> Self {
        Self { extent: Extent::Known(size), is_dynamic: false }
    }

    /// The dimension whose size follows from those of `dims`.
    pub fn derived(dims: &[Self], size: impl FnOnce(Vec<usize>) -> usize) -> Self {
        let sizes: Option<Vec<_>> = dims.iter().map(|dim| dim.extent.known()).collect();
        let is_dynamic = dims.iter().any(|dim| dim.is_dynamic);
        sizes.map_or(Self::ANY, |sizes| Self { extent: Extent::Known(size(sizes)), is_dynamic })
    }
}

#[derive(Clone, PartialEq)]
pub struct Form {
    pub container: Container,
    pub element: Element,
    pub dims: Vec<Dim>,
}

impl Form {
    pub const INDEX: Self = Self::scalar(Element::Index);

    pub const fn scalar(element: Element) -> Self {
        Self { container: Container::Scalar, element, dims: Vec::new() }
    }

    pub fn tensor(element: Element, dims: Vec<Dim>) -> Self {
        Self { container: Container::Tensor, element, dims }
    }

    pub fn ty(&self) -> Type {
        let sizes = self.dims.iter().map(|dim| dim.extent.known().filter(|_| !dim.is_dynamic)).collect();
        Type { container: self.container, element: self.element, sizes }
    }

    pub fn rank(&self) -> usize {
        self.dims.len()
    }

    /// The sizes that are known.
    pub fn shape(&self) -> Vec<usize> {
        self.dims.iter().filter_map(|dim| dim.extent.known()).collect()
    }

    pub fn is_known(&self) -> bool {
        self.shape().len() == self.rank()
    }

    pub fn is_known_empty(&self) -> bool {
        self.shape().contains(&0)
    }

    /// Whether a value of `other` can stand for this, after at most a cast.
    pub fn admits(&self, other: &Self) -> bool {
        let agree =
            |(wanted, given): (&Dim, &Dim)| wanted.extent == Extent::Any || wanted.extent == given.extent;
        (self.element, self.rank()) == (other.element, other.rank())
            && self.dims.iter().zip(&other.dims).all(agree)
    }

    pub fn with_dim(&self, axis: usize, dim: Dim) -> Self {
        let mut form = self.clone();
        form.dims[axis] = dim;
        form
    }

    pub fn map_dims(&self, change: impl FnMut(Dim) -> Dim) -> Self {
        Self { dims: self.dims.iter().copied().map(change).collect(), ..*self }
    }

    pub fn axes(&self, axes: &[usize]) -> Self {
        Self { dims: axes.iter().map(|&axis| self.dims[axis]).collect(), ..*self }
    }

    pub fn held_in(&self, container: Container) -> Self {
        Self { container, ..self.clone() }
    }
}
