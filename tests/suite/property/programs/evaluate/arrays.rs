//! Arrays as values: each function here leaves its operands as they are.

use super::{Result, require};
use crate::property::programs::model::{Array, Slice};
use itertools::{Itertools, izip};

const MOST_ELEMENTS: usize = 2000;

/// Every index of a shape, in row-major order.
pub fn points(shape: &[usize]) -> impl Iterator<Item = Vec<i64>> + use<> {
    let shape = shape.to_vec();
    (0..shape.iter().product()).map(move |mut position: usize| {
        let mut point = vec![0; shape.len()];
        for axis in (0..shape.len()).rev() {
            (point[axis], position) = ((position % shape[axis]) as i64, position / shape[axis]);
        }
        point
    })
}

pub fn shape_of(sizes: &[i64]) -> Result<Vec<usize>> {
    require(sizes.iter().all(|&size| size >= 0), "a size is negative")?;
    let count = sizes.iter().fold(1, |count: usize, &size| count.saturating_mul(size.max(1) as usize));
    require(count <= MOST_ELEMENTS, "an array is too large")?;
    Ok(sizes.iter().map(|&size| size as usize).collect())
}

impl Array {
    pub fn build(shape: &[usize], mut element: impl FnMut(&[i64]) -> Result<Option<i64>>) -> Result<Self> {
        Ok(Self {
            shape: shape.to_vec(),
            elements: points(shape).map(|point| element(&point)).try_collect()?,
        })
    }

    pub fn sizes(&self) -> Vec<i64> {
        self.shape.iter().map(|&size| size as i64).collect()
    }

    pub fn position(&self, point: &[i64]) -> Result<usize> {
        let mut position = 0;
        for (&index, &size) in point.iter().zip_eq(&self.shape) {
            require(0 <= index && index < size as i64, "an index is out of bounds")?;
            position = position * size + index as usize;
        }
        Ok(position)
    }

    pub fn at(&self, point: &[i64]) -> Result<Option<i64>> {
        Ok(self.elements[self.position(point)?])
    }

    pub fn numbers(&self) -> Result<Vec<i64>> {
        self.elements.iter().map(|element| element.ok_or(super::UNDEFINED)).collect()
    }

    pub fn reshaped(&self, sizes: &[i64]) -> Result<Self> {
        let shape = shape_of(sizes)?;
        require(shape.iter().product::<usize>() == self.elements.len(), "a reshape changes the count")?;
        Ok(Self { shape, elements: self.elements.clone() })
    }

    pub fn read(&self, part: &Part) -> Self {
        let elements = part.positions.iter().map(|&position| self.elements[position]).collect();
        Self { shape: part.shape.clone(), elements }
    }

    pub fn with(&self, part: &Part, source: &Self) -> Result<Self> {
        require(part.shape == source.shape, "the sizes of a slice and its source differ")?;
        require(part.positions.iter().all_unique(), "an element is written twice")?;
        let mut result = self.clone();
        part.positions.iter().zip(&source.elements).for_each(|(&at, &element)| result.elements[at] = element);
        Ok(result)
    }

    /// `entries` are the slice's, with its operands filled in.
    pub fn slice(&self, slice: &Slice, entries: &[i64]) -> Result<Part> {
        let [offsets, sizes, strides] =
            [0, 1, 2].map(|list| &entries[list * self.shape.len()..][..self.shape.len()]);
        let starts_inside = |(&offset, size): (&i64, i64)| 0 <= offset && offset < size.max(1);
        require(offsets.iter().zip(self.sizes()).all(starts_inside), "a slice starts outside")?;
        require(strides.iter().all(|&stride| 0 < stride && stride < 100), "a stride is unusual")?;
        let shape = shape_of(sizes)?;
        let place =
            |point: Vec<i64>| izip!(offsets, point, strides).map(|(at, i, step)| at + i * step).collect_vec();
        let positions = points(&shape).map(|point| self.position(&place(point))).try_collect()?;
        let kept = (0..shape.len()).filter(|axis| !slice.dropped.contains(axis));
        Ok(Part { shape: kept.map(|axis| shape[axis]).collect(), positions })
    }

    /// The whole slices across `axis` at `indices`, one after another, as an array of `rank`.
    pub fn picked(&self, axis: usize, indices: &[i64], rank: usize) -> Result<Part> {
        let mut shape = [&[indices.len()], &self.shape[..]].concat();
        shape[1 + axis] = 1;
        let position = |mut point: Vec<i64>| {
            point[1 + axis] = indices[point[0] as usize];
            self.position(&point[1..])
        };
        let positions = points(&shape).map(position).try_collect()?;
        if rank < shape.len() {
            shape.remove(1 + axis);
        }
        Ok(Part { shape, positions })
    }

    /// Where each lane of a vector lies, if the first is at `start` and the rest go along the last axes.
    pub fn lanes(&self, start: &[i64], shape: &[usize], in_bounds: bool) -> Result<Vec<Option<usize>>> {
        self.position(start)?;
        let position = |lane: Vec<i64>| {
            let mut point = start.to_vec();
            point.iter_mut().rev().zip(lane.iter().rev()).for_each(|(index, step)| *index += step);
            self.position(&point).ok()
        };
        let lanes = points(shape).map(position).collect_vec();
        require(!in_bounds || !lanes.contains(&None), "a lane is out of bounds")?;
        Ok(lanes)
    }

    pub fn concat(parts: &[&Self], axis: usize) -> Result<Self> {
        let across = |part: &&Self| [&part.shape[..axis], &part.shape[axis + 1..]].concat();
        require(parts.iter().map(across).all_equal(), "the sizes of concatenated arrays differ")?;
        let mut sizes = parts[0].sizes();
        sizes[axis] = parts.iter().map(|part| part.shape[axis] as i64).sum();
        Self::build(&shape_of(&sizes)?, |point| {
            let (mut point, mut part) = (point.to_vec(), 0);
            while point[axis] >= parts[part].shape[axis] as i64 {
                point[axis] -= parts[part].shape[axis] as i64;
                part += 1;
            }
            parts[part].at(&point)
        })
    }
}

/// Some elements of an array, and the shape that they make.
pub struct Part {
    shape: Vec<usize>,
    pub positions: Vec<usize>,
}
