//! Whether strided arrays share memory.

use super::{Dims, View};
use num_integer::Integer;

/// Slices of one array take a few steps for each axis. Past this many, the answer is "maybe".
const MOST_STEPS: usize = 1000;

/// Any of `0, stride, ..., last * stride`, in bytes.
#[derive(Clone, Copy)]
struct Axis {
    stride: usize,
    last: usize,
}

impl View<'_> {
    /// Whether the two may share a byte. It is exact but for very irregular strides, so that the
    /// columns or the halves of one array do not overlap.
    pub fn may_overlap(&self, other: &View<'_>) -> bool {
        let (a, b) = (self.extent(), other.extent());
        if a.start >= b.end || b.start >= a.end {
            return false;
        }
        // They meet if steps up from the first byte of one and down from the last of the other cover the
        // distance between those bytes. Steps within the two elements cover its last part.
        let distance = b.end - 1 - a.start;
        let within_elements = self.dtype.bytes() + other.dtype.bytes() - 2;
        let mut axes: Dims<_> = self.axes().chain(other.axes()).filter(|axis| axis.stride > 0).collect();
        axes.sort_unstable_by_key(|axis| std::cmp::Reverse(axis.stride));
        axes.dedup_by(|next, kept| {
            let is_same = next.stride == kept.stride;
            kept.last += if is_same { next.last } else { 0 };
            is_same
        });
        may_reach(&axes, distance.saturating_sub(within_elements), distance, &mut { MOST_STEPS })
    }

    /// Whether two of its indices may name one element. They do not if each axis steps over all the finer ones.
    pub fn may_overlap_itself(&self) -> bool {
        let mut axes: Dims<_> = self.axes().collect();
        axes.sort_unstable_by_key(|axis| axis.stride);
        let step_over = |reach, axis: &Axis| (axis.stride > reach).then(|| reach + axis.stride * axis.last);
        !self.shape.contains(&0) && axes.iter().try_fold(0, step_over).is_none()
    }

    /// The axes along which it takes a step.
    fn axes(&self) -> impl Iterator<Item = Axis> {
        let all = self.shape.iter().zip(&self.strides).filter(|(size, _)| **size > 1);
        all.map(|(size, stride)| Axis { stride: stride.unsigned_abs() * self.dtype.bytes(), last: size - 1 })
    }
}

/// Whether steps along `axes`, the coarsest first, may add up to something from `low` to `high`.
fn may_reach(axes: &[Axis], low: usize, high: usize, steps_left: &mut usize) -> bool {
    let Some((&Axis { stride, last }, finer)) = axes.split_first() else { return low == 0 };
    let Some(left) = steps_left.checked_sub(1) else { return true };
    *steps_left = left;
    let unit = finer.iter().fold(stride, |unit, axis| unit.gcd(&axis.stride));
    let reach: usize = finer.iter().map(|axis| axis.stride * axis.last).sum();
    let mut counts = low.saturating_sub(reach).div_ceil(stride)..=last.min(high / stride);
    low.next_multiple_of(unit) <= high
        && counts.any(|count| {
            may_reach(finer, low.saturating_sub(count * stride), high - count * stride, steps_left)
        })
}
