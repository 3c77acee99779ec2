//! What a compiled function takes and returns.

use crate::{
    array::{DType, View},
    diagnostic::Place,
    scalar::ElementType,
};
use itertools::Itertools;
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub name: String,
    pub place: Place,
    pub parameters: Vec<Parameter>,
    pub results: Vec<ValueType>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub ty: ValueType,
    /// Whether a call may write to it. Only a memref can be written.
    pub written: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Scalar,
    Tensor,
    MemRef,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ValueType {
    pub kind: Kind,
    pub element: ElementType,
    /// Whether an integer is unsigned, if its type says: `ui8` and `si8` do, and `i8` takes either kind.
    pub unsigned: Option<bool>,
    /// `None` stands for a dynamic size. A scalar has no dimensions.
    pub shape: Vec<Option<i64>>,
    pub layout: Layout,
}

/// Where the elements of an array lie, counted in elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    /// Row-major, without gaps.
    Contiguous,
    /// `None` stands for a value that each call supplies.
    Strided { strides: Vec<Option<i64>>, offset: Option<i64> },
}

impl Layout {
    /// That of an array.
    pub fn of(shape: &[usize], strides: &[isize]) -> Self {
        Self::keeping(shape, strides, |_| true)
    }

    /// That which an array shares with like ones of other sizes: it keeps only the strides 1, 0 and -1.
    pub fn class_of(shape: &[usize], strides: &[isize]) -> Self {
        Self::keeping(shape, strides, |axis| shape[axis] > 1 && strides[axis].unsigned_abs() <= 1)
    }

    fn keeping(shape: &[usize], strides: &[isize], is_kept: impl Fn(usize) -> bool) -> Self {
        if Self::Contiguous.fits(shape, strides) {
            return Self::Contiguous;
        }
        let strides = (0..shape.len()).map(|axis| is_kept(axis).then_some(strides[axis] as i64)).collect();
        Self::Strided { strides, offset: Some(0) }
    }

    pub fn fits(&self, shape: &[usize], strides: &[isize]) -> bool {
        // A stride matters only if some index multiplies it.
        let agrees = |axis: usize, wanted: i64| shape[axis] == 1 || strides[axis] as i64 == wanted;
        let mut axes = (0..shape.len()).rev();
        shape.contains(&0)
            || match self {
                Self::Strided { strides, .. } => axes.all(|i| strides[i].is_none_or(|s| agrees(i, s))),
                Self::Contiguous => axes
                    .try_fold(1i64, |step, i| agrees(i, step).then(|| step.saturating_mul(shape[i] as i64)))
                    .is_some(),
            }
    }
}

impl ValueType {
    pub fn dtype(&self) -> DType {
        DType { element: self.element, unsigned: self.unsigned == Some(true) }
    }

    /// Whether `view` has this type's elements and shape.
    pub fn holds(&self, view: &View<'_>) -> bool {
        DType::from(self.element).stored().element == view.dtype().stored().element
            && self.unsigned.is_none_or(|unsigned| unsigned == view.dtype().unsigned)
            && self.fits_shape(view.shape())
    }

    pub fn fits_shape(&self, shape: &[usize]) -> bool {
        let mut sizes = self.shape.iter().zip(shape);
        self.shape.len() == shape.len()
            && sizes.all(|(wanted, &size)| wanted.is_none_or(|n| n as usize == size))
    }

    /// Whether an array of this type's rank can be passed as it lies in memory.
    pub fn fits_strides(&self, view: &View<'_>) -> bool {
        self.layout.fits(view.shape(), view.strides())
    }
}

impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |value: &Option<i64>| value.map_or("?".into(), |value| value.to_string());
        let sign = self.unsigned.map_or("", |unsigned| if unsigned { "u" } else { "s" });
        let element = format!("{sign}{}", self.element);
        let name = match self.kind {
            Kind::Scalar => return element.fmt(f),
            Kind::Tensor => "tensor",
            Kind::MemRef => "memref",
        };
        write!(f, "{name}<{}{element}", self.shape.iter().map(|size| show(size) + "x").join(""))?;
        if let (Kind::MemRef, Layout::Strided { strides, offset }) = (self.kind, &self.layout) {
            write!(f, ", strided<[{}], offset: {}>", strides.iter().map(show).join(", "), show(offset))?;
        }
        write!(f, ">")
    }
}
