//! Borrowed, strided arrays.

mod booleans;
mod overlap;

pub(crate) use booleans::Twin;

use super::{Array, ArrayError, DType, Element, describe, error::Result};
use ndarray::{ArrayView, ArrayViewMut, Dimension};
use std::{marker::PhantomData, ops::Range, ptr};

/// One number for each dimension, off the heap at common ranks.
pub type Dims<T> = smallvec::SmallVec<[T; 6]>;

/// A borrowed array of any element type and strides.
///
/// A view made from a shared borrow is never written. One made from an exclusive borrow may be.
///
/// ```
/// use rlinalg::View;
///
/// let flat = [1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0];
/// assert_eq!(View::new(&flat, &[2, 3])?.strides(), [3, 1]);
///
/// let matrix = ndarray::Array2::<f32>::zeros((2, 3));
/// assert_eq!(View::from(matrix.t()).strides(), [1, 3]);
/// # Ok::<(), rlinalg::Error>(())
/// ```
#[derive(Debug)]
pub struct View<'a> {
    dtype: DType,
    data: *mut u8,
    shape: Dims<usize>,
    strides: Dims<isize>,
    writable: bool,
    borrow: PhantomData<&'a [u8]>,
}

// SAFETY: a view stands for a borrow of plain numbers, and only `&mut View` or `View` allows a write.
unsafe impl Send for View<'_> {}
// SAFETY: as above.
unsafe impl Sync for View<'_> {}

impl<'a> View<'a> {
    /// A row-major view of `data`, which must have as many elements as `shape`.
    pub fn new<T: Element>(data: &'a [T], shape: &[usize]) -> Result<Self> {
        check_count(T::DTYPE, shape, data.len())?;
        // SAFETY: the slice holds every element, and is only read.
        Ok(unsafe { Self::from_raw_row_major(T::DTYPE, data.as_ptr().cast_mut().cast(), shape, false) })
    }

    /// As [`View::new`], for an array that may be written.
    pub fn new_mut<T: Element>(data: &'a mut [T], shape: &[usize]) -> Result<Self> {
        check_count(T::DTYPE, shape, data.len())?;
        // SAFETY: the slice holds every element, and is borrowed exclusively.
        Ok(unsafe { Self::from_raw_row_major(T::DTYPE, data.as_mut_ptr().cast(), shape, true) })
    }

    /// A view of foreign memory. `data` points at the element whose indices are all 0, and `strides`
    /// count elements.
    ///
    /// # Safety
    /// `shape` and `strides` have one length. For `'a`, every element is initialized, aligned to
    /// [`DType::alignment`] and readable; and writable too, if `writable`. No other thread writes an
    /// element during a call that takes the view. A boolean may be any byte, and is true unless it is 0.
    pub unsafe fn from_raw(
        dtype: DType,
        data: *mut u8,
        shape: &[usize],
        strides: &[isize],
        writable: bool,
    ) -> Self {
        let (shape, strides) = (Dims::from_slice(shape), Dims::from_slice(strides));
        Self { dtype, data, shape, strides, writable, borrow: PhantomData }
    }

    /// As [`View::from_raw`], with row-major strides.
    ///
    /// # Safety
    /// As for [`View::from_raw`].
    pub unsafe fn from_raw_row_major(dtype: DType, data: *mut u8, shape: &[usize], writable: bool) -> Self {
        let (shape, strides) = (Dims::from_slice(shape), row_major(shape));
        Self { dtype, data, shape, strides, writable, borrow: PhantomData }
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The step along each dimension, in elements.
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    /// The address of the element whose indices are all 0.
    pub fn data(&self) -> *mut u8 {
        self.data
    }

    /// Whether compiled code may write the elements.
    pub fn is_writable(&self) -> bool {
        self.writable
    }

    /// Whether the elements lie in row-major order without gaps. A stride that is never taken does not count.
    pub fn is_row_major(&self) -> bool {
        let mut dims = itertools::izip!(&self.shape, &self.strides, row_major(&self.shape));
        self.shape.contains(&0) || dims.all(|(&size, &stride, dense)| size == 1 || stride == dense)
    }

    /// The addresses from the lowest element to the end of the highest.
    pub fn extent(&self) -> Range<usize> {
        if self.shape.contains(&0) {
            return 0..0;
        }
        let (mut low, mut high) = (self.data as usize, self.data as usize + self.dtype.bytes());
        for (&size, &stride) in self.shape.iter().zip(&self.strides) {
            let reach = (size - 1) * stride.unsigned_abs() * self.dtype.bytes();
            if stride < 0 { low -= reach } else { high += reach }
        }
        low..high
    }

    /// The same elements, to read.
    pub fn shared(&self) -> View<'_> {
        // SAFETY: `self` vouches for the elements while it is borrowed.
        unsafe { View::from_raw(self.dtype, self.data, &self.shape, &self.strides, false) }
    }

    /// The same elements, for a shorter time.
    pub fn reborrow(&mut self) -> View<'_> {
        View { writable: self.writable, ..self.shared() }
    }

    /// The same elements with the dimensions in the opposite order.
    pub(super) fn transposed(mut self) -> Self {
        self.shape.reverse();
        self.strides.reverse();
        self
    }

    /// A row-major copy.
    pub fn to_array(&self) -> Result<Array> {
        let mut copy = Array::zeros(self.dtype, &self.shape)?;
        copy.view_mut().assign(self)?;
        Ok(copy)
    }

    /// Overwrites each element with that of `source`, which has the same shape and element size. A
    /// boolean is written as the byte 0 or 1, whichever nonzero byte stood for true.
    pub fn assign(&mut self, source: &View<'_>) -> Result<()> {
        let describe = |view: &View<'_>| describe(view.dtype, &view.shape);
        if self.shape != source.shape || self.dtype.stored().element != source.dtype.stored().element {
            return Err(ArrayError::Mismatch { found: describe(source), wanted: describe(self) });
        }
        if !self.writable {
            return Err(ArrayError::ReadOnly { array: describe(self) });
        }
        let bytes = self.dtype.bytes();
        // SAFETY: both views hold every index of the one shape, and `self` may be written.
        unsafe {
            if self.is_row_major() && source.is_row_major() {
                ptr::copy(source.data, self.data, self.extent().len());
            } else {
                copy(&self.shape, (source.data, &source.strides), (self.data, &self.strides), bytes);
            }
        }
        self.normalize_booleans();
        Ok(())
    }
}

/// # Safety
/// Each side is the address and strides of an array of `shape`, with elements of `bytes`.
unsafe fn copy(shape: &[usize], from: (*mut u8, &[isize]), to: (*mut u8, &[isize]), bytes: usize) {
    let step = |(data, strides): (*mut u8, &[isize]), i: usize| {
        data.wrapping_offset(i as isize * strides[0] * bytes as isize)
    };
    // SAFETY: each index is within `shape`.
    unsafe {
        match (shape, bytes) {
            ([], _) => ptr::copy(from.0, to.0, bytes),
            (&[size], _) if from.1 == [1] && to.1 == [1] => ptr::copy(from.0, to.0, size * bytes),
            // A length that the compiler knows makes each copy one move.
            (&[size], 4) => (0..size).for_each(|i| ptr::copy(step(from, i), step(to, i), 4)),
            (&[size], 8) => (0..size).for_each(|i| ptr::copy(step(from, i), step(to, i), 8)),
            (&[size, ref rest @ ..], _) => (0..size)
                .for_each(|i| copy(rest, (step(from, i), &from.1[1..]), (step(to, i), &to.1[1..]), bytes)),
        }
    }
}

fn row_major(shape: &[usize]) -> Dims<isize> {
    let mut strides: Dims<isize> = smallvec::smallvec![1; shape.len()];
    for dim in (1..shape.len()).rev() {
        // Only an array without elements can overflow, and its strides are never taken.
        strides[dim - 1] = strides[dim].wrapping_mul(shape[dim] as isize);
    }
    strides
}

/// The number of elements, unless it overflows.
pub fn count(shape: &[usize]) -> Option<usize> {
    let nonzero =
        shape.iter().try_fold(1isize, |count, &size| count.checked_mul(size.max(1).try_into().ok()?));
    nonzero.map(|count| if shape.contains(&0) { 0 } else { count as usize })
}

fn check_count(dtype: DType, shape: &[usize], given: usize) -> Result<()> {
    if count(shape) == Some(given) {
        return Ok(());
    }
    Err(ArrayError::Count { given, array: describe(dtype, shape) })
}

impl<'a, T: Element, D: Dimension> From<ArrayView<'a, T, D>> for View<'a> {
    fn from(array: ArrayView<'a, T, D>) -> Self {
        let data = array.as_ptr().cast_mut().cast();
        // SAFETY: ndarray's view has the same meaning, and is only read.
        unsafe { Self::from_raw(T::DTYPE, data, array.shape(), array.strides(), false) }
    }
}

impl<'a, T: Element, D: Dimension> From<ArrayViewMut<'a, T, D>> for View<'a> {
    fn from(mut array: ArrayViewMut<'a, T, D>) -> Self {
        let data = array.as_mut_ptr().cast();
        // SAFETY: ndarray's view has the same meaning, and is an exclusive borrow.
        unsafe { Self::from_raw(T::DTYPE, data, array.shape(), array.strides(), true) }
    }
}
