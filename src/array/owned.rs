//! Arrays that own their elements.

use super::{ArrayError, DType, Dims, Element, View, describe, error::Result, view::count};
use crate::native::memory::Owned;
use std::{fmt, slice};

/// A row-major array that owns its elements.
///
/// ```
/// let array = rlinalg::Array::from_slice(&[1, 2, 3, 4, 5, 6], &[2, 3])?;
/// assert_eq!(array.as_ndarray::<i32>()?[[1, 0]], 4);
/// # Ok::<(), rlinalg::Error>(())
/// ```
pub struct Array {
    dtype: DType,
    shape: Dims<usize>,
    data: *mut u8,
    _owner: Box<dyn Send + Sync>,
}

// SAFETY: the array alone reaches its elements, which are plain numbers.
unsafe impl Send for Array {}
// SAFETY: a write needs `&mut Array`.
unsafe impl Sync for Array {}

impl Array {
    /// An array of zeros, aligned to 64 bytes. Fails when memory runs out.
    pub fn zeros(dtype: DType, shape: &[usize]) -> Result<Self> {
        let bytes = count(shape).and_then(|count| count.checked_mul(dtype.bytes()));
        let Some(owner) = bytes.and_then(Owned::zeroed) else {
            return Err(ArrayError::OutOfMemory { array: describe(dtype, shape) });
        };
        // SAFETY: the block has room for every element.
        Ok(unsafe { Self::from_raw(dtype, owner.data(), shape, owner) })
    }

    /// A copy of `data`, which must have as many elements as `shape`.
    pub fn from_slice<T: Element>(data: &[T], shape: &[usize]) -> Result<Self> {
        View::new(data, shape)?.to_array()
    }

    /// Takes over foreign memory, which dropping `owner` frees.
    ///
    /// # Safety
    /// Until then, `data` holds the elements in row-major order, initialized and aligned to
    /// [`DType::alignment`], and nothing else reaches them.
    pub unsafe fn from_raw(
        dtype: DType,
        data: *mut u8,
        shape: &[usize],
        owner: impl Send + Sync + 'static,
    ) -> Self {
        // A slice needs an aligned address even when it is empty.
        let data = if shape.contains(&0) { std::ptr::dangling_mut::<u128>().cast() } else { data };
        Self { dtype, shape: Dims::from_slice(shape), data, _owner: Box::new(owner) }
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The array, to read.
    pub fn view(&self) -> View<'_> {
        // SAFETY: the elements live as long as `self`.
        unsafe { View::from_raw_row_major(self.dtype, self.data, &self.shape, false) }
    }

    /// The array, to write.
    pub fn view_mut(&mut self) -> View<'_> {
        // SAFETY: the elements live as long as `self`, which is borrowed exclusively.
        unsafe { View::from_raw_row_major(self.dtype, self.data, &self.shape, true) }
    }

    /// The elements' bytes, in the machine's order.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the elements are dense and initialized.
        unsafe { slice::from_raw_parts(self.data, self.byte_count()) }
    }

    /// As [`Array::bytes`], to write. A boolean is true unless its byte is 0, though [`Array::as_slice`]
    /// refuses any but 0 and 1.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above, and `self` is borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.data, self.byte_count()) }
    }

    fn byte_count(&self) -> usize {
        self.shape.iter().product::<usize>() * self.dtype.bytes()
    }

    /// The elements, if they are of type `T`. An integer may be read with either sign.
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        let same = self.dtype.stored().element == T::DTYPE.element;
        bytemuck::checked::try_cast_slice(self.bytes()).ok().filter(|_| same).ok_or_else(|| {
            ArrayError::Mismatch { found: describe(self.dtype, &self.shape), wanted: T::DTYPE.to_string() }
        })
    }

    /// As [`Array::as_slice`], with the shape.
    pub fn as_ndarray<T: Element>(&self) -> Result<ndarray::ArrayViewD<'_, T>> {
        Ok(ndarray::ArrayViewD::from_shape(self.shape(), self.as_slice()?).expect("the array is dense"))
    }

    /// Makes integers read as unsigned.
    pub(crate) fn mark_unsigned(&mut self) {
        self.dtype.unsigned = true;
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Array<{}>", describe(self.dtype, &self.shape))
    }
}
