//! What a call takes.

use super::Result;
use crate::{
    array::{Array, DType, Element, Number, View},
    infer::{ArgumentType, ArrayType},
};
use ndarray::{ArrayView, ArrayViewMut, Dimension};
use std::hash::{Hash, Hasher};

/// One argument of a call. Numbers, [`View`]s, references to [`Array`]s and `ndarray` views convert to it.
#[derive(Debug)]
pub enum Argument<'a> {
    /// An array. One of rank 0 can also stand for a scalar.
    Array(View<'a>),
    /// A number, which takes the type of its parameter and must fit it.
    Number(Number),
}

pub(super) type Arguments<'a> = smallvec::SmallVec<[Argument<'a>; 4]>;

impl<'a> Argument<'a> {
    pub(super) fn view(&self) -> Option<&View<'a>> {
        if let Self::Array(view) = self { Some(view) } else { None }
    }

    pub(super) fn shape(&self) -> &[usize] {
        self.view().map_or(&[], View::shape)
    }

    /// The type of an array, or the one that NumPy gives a number on its own.
    pub(super) fn dtype(&self) -> DType {
        match self {
            Self::Array(view) => view.dtype(),
            Self::Number(Number::Bool(_)) => bool::DTYPE,
            Self::Number(Number::Int(value)) if *value > i64::MAX.into() => u64::DTYPE,
            Self::Number(Number::Int(_)) => i64::DTYPE,
            Self::Number(Number::Float(_)) => f64::DTYPE,
            Self::Number(Number::Complex(..)) => num_complex::Complex64::DTYPE,
        }
    }

    /// All of it but its value.
    pub fn ty(&self) -> ArgumentType {
        match self {
            Self::Array(view) => {
                ArgumentType::Array(ArrayType { dtype: view.dtype(), shape: view.shape().into() })
            }
            Self::Number(_) => ArgumentType::Number(self.dtype()),
        }
    }

    /// Whether it may share memory with one of `others`.
    pub(super) fn overlaps<'b>(&self, mut others: impl Iterator<Item = &'b Self>) -> bool
    where
        Self: 'b,
    {
        others.any(|other| self.view().zip(other.view()).is_some_and(|(a, b)| a.may_overlap(b)))
    }

    /// Whether the two have each element at the same place. Booleans never do, since inputs may be normalized.
    pub(super) fn is_same_array(&self, other: &Self) -> bool {
        let place = |view: &View| (view.dtype(), view.data());
        self.view().zip(other.view()).is_some_and(|(a, b)| {
            (place(a), a.shape(), a.strides()) == (place(b), b.shape(), b.strides())
                && a.dtype() != bool::DTYPE
        })
    }

    pub(super) fn reborrow(&mut self) -> Argument<'_> {
        match self {
            Self::Array(view) => Argument::Array(view.reborrow()),
            Self::Number(number) => Argument::Number(*number),
        }
    }
}

/// Runs `work` with a row-major copy in place of each array at `positions`.
pub(super) fn with_copies<T>(
    arguments: &mut [Argument],
    positions: &[usize],
    work: impl FnOnce(&mut [Argument]) -> Result<T>,
) -> Result<T> {
    if positions.is_empty() {
        return work(arguments);
    }
    let copy = |(i, argument): (usize, &Argument)| {
        argument.view().filter(|_| positions.contains(&i)).map(View::to_array).transpose()
    };
    let mut copies = arguments.iter().enumerate().map(copy).collect::<Result<Vec<_>, _>>()?;
    let pairs = arguments.iter_mut().zip(&mut copies);
    let replaced =
        pairs.map(|(argument, copy)| copy.as_mut().map_or_else(|| argument.reborrow(), Into::into));
    work(&mut replaced.collect::<Arguments>())
}

/// All of some arguments that a specialized kernel depends on: not their addresses or values.
pub(super) struct Layouts<'a, 'b>(pub &'b [Argument<'a>]);

impl Hash for Layouts<'_, '_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.len().hash(state);
        for argument in self.0 {
            (argument.dtype(), argument.view().map(|view| (view.shape(), view.strides()))).hash(state);
        }
    }
}

impl<'a> From<View<'a>> for Argument<'a> {
    fn from(view: View<'a>) -> Self {
        Self::Array(view)
    }
}

impl<'a> From<&'a Array> for Argument<'a> {
    fn from(array: &'a Array) -> Self {
        Self::Array(array.view())
    }
}

impl<'a> From<&'a mut Array> for Argument<'a> {
    fn from(array: &'a mut Array) -> Self {
        Self::Array(array.view_mut())
    }
}

impl<'a, T: Element, D: Dimension> From<ArrayView<'a, T, D>> for Argument<'a> {
    fn from(array: ArrayView<'a, T, D>) -> Self {
        Self::Array(array.into())
    }
}

impl<'a, T: Element, D: Dimension> From<ArrayViewMut<'a, T, D>> for Argument<'a> {
    fn from(array: ArrayViewMut<'a, T, D>) -> Self {
        Self::Array(array.into())
    }
}

impl<T: Element> From<T> for Argument<'_> {
    fn from(number: T) -> Self {
        Self::Number(number.into())
    }
}
