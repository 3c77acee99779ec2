//! Adds arrays to a program: arguments in every layout, and new, padded, sliced and reshaped arrays.

use super::Generator;
use crate::property::model::{Array, Buffer, Contents, Id, Placement, Size, Step, row_major};
use rlinalg::scalar::ElementType;

impl Generator<'_> {
    pub fn add(&mut self, array: Array) -> Id {
        self.program.arrays.push(array);
        self.program.arrays.len() - 1
    }

    /// The array that holds what a step writes into `destination`.
    pub fn written(&mut self, destination: Id) -> Id {
        if self.program.on_memrefs { destination } else { self.add(self.program.arrays[destination].clone()) }
    }

    fn array(&mut self, ty: ElementType, shape: &[usize]) -> Id {
        let dynamic = shape.iter().map(|_| self.dynamic && !self.c.percent(15)).collect();
        self.add(Array { ty, shape: shape.to_vec(), dynamic, is_scalar: false })
    }

    pub fn scalar(&mut self, ty: ElementType, contents: Contents) -> Id {
        let id = self.argument(ty, &[], contents);
        self.program.arrays[id].is_scalar = true;
        id
    }

    pub fn argument(&mut self, ty: ElementType, shape: &[usize], contents: Contents) -> Id {
        let guard_end = !self.c.percent(30);
        self.program.buffers.push(Buffer { ty, length: 0, contents, guard_end });
        self.argument_in(self.program.buffers.len() - 1, shape, 0)
    }

    /// An argument none of whose elements coincide.
    pub fn destination_argument(&mut self, ty: ElementType, shape: &[usize], contents: Contents) -> Id {
        let id = self.argument(ty, shape, contents);
        let (_, placement) = self.program.arguments.last_mut().unwrap();
        if placement.strides.contains(&0) {
            (placement.offset, placement.strides) = (0, row_major(shape));
            self.program.buffers[placement.buffer].length = shape.iter().product();
        }
        id
    }

    /// An argument that shares memory with `other`: element for element, or shifted.
    pub fn alias(&mut self, other: Id, shape: &[usize]) -> Option<Id> {
        let placement = self.program.placement(other)?.clone();
        if self.program.arrays[other].shape != shape || self.c.percent(40) {
            let start = self.c.below(20);
            return Some(self.argument_in(placement.buffer, shape, start));
        }
        let id = self.array(self.program.arrays[other].ty, shape);
        self.program.arguments.push((id, placement));
        Some(id)
    }

    fn argument_in(&mut self, buffer: usize, shape: &[usize], start: usize) -> Id {
        let strides = if self.strided && self.c.percent(60) { self.strides(shape) } else { row_major(shape) };
        let reaches = shape.iter().zip(&strides).map(|(&size, stride)| (size as isize - 1).max(0) * stride);
        let offset = start as isize - reaches.clone().map(|reach| reach.min(0)).sum::<isize>();
        let end = if shape.contains(&0) {
            0
        } else {
            offset + reaches.map(|reach| reach.max(0)).sum::<isize>() + 1
        };
        let Buffer { ty, length, .. } = &mut self.program.buffers[buffer];
        *length = (*length).max(end as usize);
        let ty = *ty;
        let static_strides = !self.strided || !self.c.percent(50);
        let id = self.array(ty, shape);
        self.program.arguments.push((id, Placement { buffer, offset, strides, static_strides }));
        id
    }

    /// Permuted, padded, spaced, reversed or broadcast.
    fn strides(&mut self, shape: &[usize]) -> Vec<isize> {
        let mut order: Vec<usize> = (0..shape.len()).rev().collect();
        self.c.disorder(35, &mut order);
        let (mut strides, mut step) = (vec![0; shape.len()], self.c.weighted(&[(80, 1), (15, 2), (5, 3)]));
        for axis in order {
            strides[axis] = step * self.c.weighted(&[(80, 1), (14, -1), (6, 0)]);
            step = step * shape[axis].max(1) as isize + self.c.weighted(&[(60, 0), (20, 1), (20, 5)]);
        }
        strides
    }

    /// `like` names, for each axis, one of the same size that the program can ask.
    pub fn allocate(&mut self, ty: ElementType, shape: &[usize], like: &[Option<Size>]) -> Id {
        let id = self.array(ty, shape);
        let sizes = self.dynamic_sizes(id, like);
        self.program.steps.push(Step::Allocate(id, sizes));
        id
    }

    fn dynamic_sizes(&mut self, id: Id, like: &[Option<Size>]) -> Vec<Size> {
        let Array { shape, dynamic, .. } = self.program.arrays[id].clone();
        let size = |axis: usize| {
            let value = Contents::Whole(shape[axis] as i64, shape[axis] as i64);
            like[axis].unwrap_or_else(|| Size::Argument(self.scalar(ElementType::Index, value)))
        };
        (0..shape.len()).filter(|&axis| dynamic[axis]).map(size).collect()
    }

    pub fn fill(&mut self, into: Id, value: f64) -> Id {
        let result = self.written(into);
        self.program.steps.push(Step::Fill { value, into, result });
        result
    }

    pub fn pad(&mut self, source: Id) -> Id {
        let mut padded = self.program.arrays[source].clone();
        let mut low = Vec::new();
        for size in &mut padded.shape {
            let (before, after) = self.c.pick(&[(0, 0), (0, 0), (1, 1), (1, 1), (0, 2), (3, 0)]);
            low.push(before);
            *size += before + after;
        }
        let lowest = if padded.ty.is_float() { f64::NEG_INFINITY } else { -1.0 };
        let (value, result) = (self.c.weighted(&[(75, 0.0), (20, 1.0), (5, lowest)]), self.add(padded));
        self.program.steps.push(Step::Pad { source, low, value, result });
        result
    }

    /// Joins the source with itself or with a new argument.
    pub fn concat(&mut self, source: Id) -> Id {
        let mut both = self.program.arrays[source].clone();
        let (axis, mut shape) = (self.c.below(both.shape.len()), both.shape.clone());
        shape[axis] = self.c.below(shape[axis] + 2);
        let other =
            if self.c.percent(25) { source } else { self.argument(both.ty, &shape, Contents::Whole(-3, 3)) };
        both.shape[axis] += self.program.arrays[other].shape[axis];
        both.dynamic[axis] |= self.program.arrays[other].dynamic[axis];
        let mut sources = [source, other];
        self.c.disorder(50, &mut sources);
        let result = self.add(both);
        self.program.steps.push(Step::Concat { sources, axis, result });
        result
    }

    pub fn slice(&mut self, source: Id) -> Id {
        let mut part = self.program.arrays[source].clone();
        let (mut offsets, mut steps) = (Vec::new(), Vec::new());
        for size in &mut part.shape {
            let (offset, step) = (self.c.below((*size).clamp(1, 3)), self.c.weighted(&[(75, 1), (25, 2)]));
            *size = (*size - offset).div_ceil(step);
            offsets.push(offset);
            steps.push(step);
        }
        part.dynamic.fill(false);
        let result = self.add(part);
        self.program.steps.push(Step::Slice { source, offsets, steps, result });
        result
    }

    /// The source has at least one axis.
    pub fn reshape(&mut self, source: Id) -> Id {
        let mut array = self.program.arrays[source].clone();
        let axis = self.c.below(array.shape.len());
        let (size, is_merge) = (array.shape[axis], axis + 1 < array.shape.len() && self.c.percent(60));
        if is_merge {
            array.shape[axis] = size * array.shape.remove(axis + 1);
            let next = array.dynamic.remove(axis + 1);
            array.dynamic[axis] |= next;
        } else {
            let factors: Vec<usize> =
                (1..=size.clamp(1, 32)).rev().filter(|&n| size.is_multiple_of(n)).collect();
            let factor = self.c.pick(&factors);
            array.shape.splice(axis..=axis, [size / factor, factor]);
            array.dynamic.insert(axis + 1, false);
        }
        let kept = |at: usize| (at != axis).then_some(Size::Axis(source, at - usize::from(at > axis)));
        let like: Vec<_> = (0..array.shape.len()).map(kept).collect();
        let result = self.add(array);
        let sizes = if is_merge { Vec::new() } else { self.dynamic_sizes(result, &like) };
        self.program.steps.push(Step::Reshape { source, axis, sizes, result });
        result
    }
}
