//! To NumPy any nonzero byte is true, while compiled code and Rust's `bool` take only the bytes 0 and 1.

use super::{Array, Dims, Result, View, copy};
use crate::scalar::ElementType;
use std::slice;

/// An axis, as a size and a step in bytes.
type Axis = (usize, usize);

/// A copy of a view with the same strides, so that one kernel takes both.
pub(crate) struct Twin {
    memory: Array,
    /// From the lowest element to the one whose indices are all 0.
    offset: usize,
    shape: Dims<usize>,
    strides: Dims<isize>,
}

impl Twin {
    pub fn view(&self) -> View<'_> {
        let data = self.memory.view().data.wrapping_add(self.offset);
        // SAFETY: the memory spans the extent of the view that had this shape and these strides.
        unsafe { View::from_raw(self.memory.dtype(), data, &self.shape, &self.strides, false) }
    }
}

impl View<'_> {
    /// Whether it holds booleans, of which one is neither the byte 0 nor 1.
    pub(crate) fn has_odd_booleans(&self) -> bool {
        if self.dtype.element != ElementType::I1 {
            return false;
        }
        let mut bits = 0;
        // SAFETY: a row holds only elements of the view.
        self.for_each_row(&mut |data, (size, step)| unsafe {
            bits |= match step {
                1 => slice::from_raw_parts(data, size).iter().fold(0, |bits, byte| bits | byte),
                _ => (0..size).fold(0, |bits, i| bits | *data.add(i * step)),
            }
        });
        bits > 1
    }

    /// Makes each true the byte 1, if the view may be written.
    pub(crate) fn normalize_booleans(&mut self) {
        if self.writable && self.has_odd_booleans() {
            self.for_each_row(&mut |data, (size, step)| {
                // SAFETY: a row holds only elements of the view, which may be written.
                (0..size).for_each(|i| unsafe { *data.add(i * step) = u8::from(*data.add(i * step) != 0) });
            });
        }
    }

    /// A copy of these booleans in which each true is the byte 1.
    pub(crate) fn normalized_twin(&self) -> Result<Twin> {
        let extent = self.extent();
        let mut memory = Array::zeros(self.dtype, &[extent.len()])?;
        let offset = self.data.addr() - extent.start;
        let distinct = |(&size, &stride): (&usize, &isize)| if stride == 0 { size.min(1) } else { size };
        let shape: Dims<_> = self.shape.iter().zip(&self.strides).map(distinct).collect();
        let mut all = memory.view_mut();
        // SAFETY: the new memory spans the view's extent, so it holds each element at the same distance.
        unsafe {
            copy(&shape, (self.data, &self.strides), (all.data.wrapping_add(offset), &self.strides), 1)
        };
        all.normalize_booleans();
        drop(all);
        Ok(Twin { memory, offset, shape: self.shape.clone(), strides: self.strides.clone() })
    }

    /// Visits one-byte elements in the order of memory, in rows that are as long as they can be. An
    /// element that is broadcast is visited once.
    fn for_each_row(&self, visit: &mut impl FnMut(*mut u8, Axis)) {
        if self.shape.contains(&0) {
            return;
        }
        let axes = self.shape.iter().zip(&self.strides).map(|(&size, stride)| (size, stride.unsigned_abs()));
        let mut axes: Dims<Axis> = axes.filter(|&(size, step)| size > 1 && step > 0).collect();
        axes.sort_unstable_by_key(|&(_, step)| step);
        let mut merged = Dims::<Axis>::new();
        for (size, step) in axes {
            match merged.last_mut() {
                Some((inner, inner_step)) if *inner * *inner_step == step => *inner *= size,
                _ => merged.push((size, step)),
            }
        }
        rows(self.data.with_addr(self.extent().start), &merged, visit);
    }
}

/// `axes` has the innermost first.
fn rows(data: *mut u8, axes: &[Axis], visit: &mut impl FnMut(*mut u8, Axis)) {
    match *axes {
        [] => visit(data, (1, 1)),
        [row] => visit(data, row),
        [ref inner @ .., (size, step)] => {
            (0..size).for_each(|i| rows(data.wrapping_add(i * step), inner, visit))
        }
    }
}
