//! How far apart two arrays are.

use super::{Array, ArrayError, Number};
use crate::scalar::ElementType;
use rand::{Rng, SeedableRng, rngs::SmallRng};

/// The element at which two arrays differ most.
#[derive(Debug, PartialEq)]
pub struct Difference {
    pub index: Vec<usize>,
    pub left: Number,
    pub right: Number,
    /// Infinite if a side is not finite, and 0 between zeros of opposite sign.
    pub distance: f64,
}

/// Compares arrays of one type and shape. `None` means the same bits, but for the payload of a NaN.
pub fn worst_difference(left: &Array, right: &Array) -> Option<Difference> {
    if left.bytes() == right.bytes() {
        return None;
    }
    let pairs = left.numbers().zip(right.numbers()).enumerate();
    let distances = pairs.filter_map(|(position, (a, b))| Some((position, distance(a, b)?)));
    let (position, distance) = distances.reduce(|worst, next| if next.1 > worst.1 { next } else { worst })?;
    let mut index = vec![0; left.shape().len()];
    let mut rest = position;
    for (index, size) in index.iter_mut().zip(left.shape()).rev() {
        (*index, rest) = (rest % size, rest / size);
    }
    Some(Difference { index, left: left.number(position), right: right.number(position), distance })
}

/// The largest finite magnitude of any real or imaginary part.
pub fn magnitude(array: &Array) -> f64 {
    let parts = array.numbers().flat_map(|number| <[f64; 2]>::from(number.parts()));
    parts.filter(|part| part.is_finite()).fold(0.0, |largest, part| part.abs().max(largest))
}

fn distance(a: Number, b: Number) -> Option<f64> {
    if let (Number::Int(a), Number::Int(b)) = (a, b) {
        return (a != b).then(|| a.abs_diff(b) as f64);
    }
    let between = |a: f64, b: f64| {
        let same = a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
        (!same).then(|| if a.is_finite() && b.is_finite() { (a - b).abs() } else { f64::INFINITY })
    };
    let ((a_re, a_im), (b_re, b_im)) = (a.parts(), b.parts());
    between(a_re, b_re).into_iter().chain(between(a_im, b_im)).reduce(f64::max)
}

/// A copy in which about half of the nonzero, finite floats differ in their last bit.
pub fn nudged(array: &Array) -> Result<Array, ArrayError> {
    let mut copy = array.view().to_array()?;
    if let ElementType::Float(_) | ElementType::Complex(_) = array.dtype().element {
        let mut rng = SmallRng::seed_from_u64(0);
        for (bytes, number) in copy.bytes_mut().chunks_exact_mut(array.dtype().bytes()).zip(array.numbers()) {
            bytes[0] ^= u8::from(number.parts().0.is_normal() && rng.random());
        }
    }
    Ok(copy)
}
