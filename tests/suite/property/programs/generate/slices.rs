//! Steps that read or update a part of a tensor.

use super::{
    Generator,
    form::{Dim, Extent, Form},
};
use crate::property::programs::model::{Binary, Container, Id, Kind, Slice};
use itertools::Itertools;

#[derive(Clone, Copy)]
pub enum Entry {
    Static(usize),
    Dynamic(Id),
}

/// A slice along one axis.
pub struct Range {
    pub offset: Entry,
    pub size: Entry,
    pub stride: Entry,
    pub extent: Extent,
}

/// A slice with its operands, and the form of what it holds.
#[derive(Clone)]
pub struct Window {
    pub slice: Slice,
    pub operands: Vec<Id>,
    pub form: Form,
}

impl Window {
    pub fn new(of: &Form, ranges: &[Range], dropped: Vec<usize>) -> Self {
        let lists: [fn(&Range) -> Entry; 3] =
            [|range| range.offset, |range| range.size, |range| range.stride];
        let (mut entries, mut operands) = (Vec::new(), Vec::new());
        for entry in lists.into_iter().flat_map(|list| ranges.iter().map(list)) {
            match entry {
                Entry::Static(number) => entries.push(Some(number as i64)),
                Entry::Dynamic(id) => {
                    entries.push(None);
                    operands.push(id);
                }
            }
        }
        let kept = ranges.iter().enumerate().filter(|(axis, _)| !dropped.contains(axis));
        let dims = kept.map(|(_, range)| Dim {
            extent: range.extent,
            is_dynamic: matches!(range.size, Entry::Dynamic(_)),
        });
        Self { form: Form::tensor(of.element, dims.collect()), slice: Slice { entries, dropped }, operands }
    }
}

impl Generator<'_> {
    pub fn insert(&mut self) {
        let tensor = self.tensor_where(|_| true);
        self.insert_into(tensor);
    }

    /// Gives the new tensor, or nothing for a memref.
    pub fn insert_into(&mut self, array: Id) -> Vec<Id> {
        let form = self.form(array);
        let read = self.c.percent(40).then_some(array);
        let operands =
            [vec![self.body_result(&[], read, form.element), array], self.point_in(array)].concat();
        let results = Vec::from_iter((form.container == Container::Tensor).then_some(form));
        self.emit(Kind::Insert, &operands, &results, Vec::new())
    }

    /// Sometimes an operand, although it is known.
    fn entry(&mut self, number: usize) -> Entry {
        if self.c.percent(8) { Entry::Dynamic(self.index(number)) } else { Entry::Static(number) }
    }

    pub fn whole(&mut self, dim: Dim) -> Range {
        let size = match dim.extent {
            Extent::Known(size) if !dim.is_dynamic => Entry::Static(size),
            extent => Entry::Dynamic(self.size(extent)),
        };
        Range { offset: Entry::Static(0), size, stride: Entry::Static(1), extent: dim.extent }
    }

    fn range(&mut self, dim: Dim) -> Range {
        let stride = self.c.weighted(&[(75, 1), (20, 2), (5, 3)]);
        let (offset, size, extent) = match (dim.extent, self.c.below(10)) {
            (extent, 0..2) => (Entry::Dynamic(self.index_below(extent)), Entry::Static(1), Extent::Known(1)),
            (Extent::Known(length), 2..8) => {
                let size = if self.c.percent(3) { 0 } else { self.c.between(1, length.div_ceil(stride)) };
                let starts = length - size.saturating_sub(1) * stride;
                let offset = if self.c.percent(30) {
                    Entry::Dynamic(self.index_below(Extent::Known(starts)))
                } else {
                    Entry::Static(self.c.below(starts))
                };
                (offset, self.entry(size), Extent::Known(size))
            }
            (extent, _) => {
                // All that lies after a cut, or all that lies before it.
                let (cut, is_tail) = (self.index_below(extent), self.c.percent(70));
                let mut size = cut;
                if is_tail {
                    let length = self.size(extent);
                    size = self.binary(Binary::Sub, length, cut);
                }
                if stride > 1 {
                    size = self.binary_with(Binary::Add, size, stride as i64 - 1);
                    size = self.binary_with(Binary::UnsignedDiv, size, stride as i64);
                }
                (
                    if is_tail { Entry::Dynamic(cut) } else { Entry::Static(0) },
                    Entry::Dynamic(size),
                    Extent::Index(size),
                )
            }
        };
        Range { offset, size, stride: self.entry(stride), extent }
    }

    fn window(&mut self, form: &Form) -> Window {
        let range = |&dim: &Dim| {
            if form.rank() > 1 && self.c.percent(40) { self.whole(dim) } else { self.range(dim) }
        };
        let ranges = form.dims.iter().map(range).collect_vec();
        let dropped =
            ranges.iter().positions(|range| matches!(range.size, Entry::Static(1)) && self.c.percent(55));
        Window::new(form, &ranges, dropped.collect())
    }

    pub fn read_window(&mut self, tensor: Id, window: &Window) -> Id {
        let operands = [&[tensor], &window.operands[..]].concat();
        self.value(Kind::ExtractSlice(window.slice.clone()), &operands, window.form.clone())
    }

    pub fn write_window(&mut self, source: Id, tensor: Id, window: &Window) -> Id {
        let operands = [&[self.cast(source, &window.form), tensor], &window.operands[..]].concat();
        self.value(Kind::InsertSlice(window.slice.clone()), &operands, self.form(tensor))
    }

    /// It takes every other axis whole.
    pub fn sliced_along(&mut self, tensor: Id, axis: Option<usize>) -> Id {
        let form = self.form(tensor);
        let range = |(at, &dim)| if Some(at) == axis { self.range(dim) } else { self.whole(dim) };
        let ranges = form.dims.iter().enumerate().map(range).collect_vec();
        self.read_window(tensor, &Window::new(&form, &ranges, Vec::new()))
    }

    fn tensor_and_window(&mut self) -> (Id, Window) {
        let tensor = self.tensor_where(|form| form.rank() > 0);
        (tensor, self.window(&self.form(tensor)))
    }

    pub fn extract_slice(&mut self) {
        let (tensor, window) = self.tensor_and_window();
        self.read_window(tensor, &window);
    }

    pub fn insert_slice(&mut self) {
        let (tensor, window) = self.tensor_and_window();
        let source = self.tensor_like(&window.form);
        self.write_window(source, tensor, &window);
    }

    /// A window of the same sizes that starts no later, so that the two often overlap.
    fn shifted(&mut self, window: &Window) -> Window {
        let mut shifted = window.clone();
        match &mut shifted.slice.entries[0] {
            Some(offset) => *offset = self.c.below(*offset as usize + 1).saturating_sub(1) as i64,
            None => shifted.operands[0] = self.binary_with(Binary::UnsignedDiv, window.operands[0], 2),
        }
        shifted
    }

    /// Takes a slice, changes it, perhaps by its neighbour, and puts it back: mostly where it was, or else shifted
    /// or into another tensor.
    pub fn update_slice(&mut self) {
        let (mut tensor, window) = self.tensor_and_window();
        let mut windows = [self.shifted(&window), window];
        self.c.disorder(100, &mut windows);
        let mut part = self.read_window(tensor, &windows[0]);
        match self.c.below(10) {
            0 | 1 => {}
            2..5 => {
                let neighbour = self.read_window(tensor, &windows[1]);
                part = self.generic_from(neighbour, part);
            }
            _ => part = self.updated(part),
        }
        if self.c.percent(10) {
            tensor = self.tensor_like(&self.form(tensor));
        }
        let is_moved = self.c.percent(30);
        self.write_window(part, tensor, &windows[usize::from(is_moved)]);
    }

    /// A tensor of the same sizes, which could take this one's memory.
    pub fn updated(&mut self, tensor: Id) -> Id {
        let form = self.form(tensor);
        match self.c.below(10) {
            0..2 if !form.is_known_empty() => self.insert_into(tensor)[0],
            2 => self.fill(tensor),
            3 | 4 => {
                self.some_steps();
                self.tensor_like(&form)
            }
            _ => self.generic_into(tensor),
        }
    }

    /// The form of `count` slices across `axis`, as a gather gives them.
    fn picked_form(&mut self, of: &Form, axis: usize, count: usize) -> Form {
        let mut form = of.with_dim(axis, Dim::fixed(1));
        if of.rank() > 2 || self.c.percent(70) {
            form.dims.remove(axis);
        }
        form.dims.insert(0, Dim::fixed(count));
        form
    }

    pub fn gather(&mut self) {
        let tensor = self.tensor_where(|form| form.rank() > 0);
        let (form, count) = (self.form(tensor), self.c.between(1, 4));
        let axis = self.c.below(form.rank());
        let indices = (0..count).map(|_| self.index_below(form.dims[axis].extent)).collect_vec();
        let (indices, result) =
            (self.index_tensor(&indices, &[count, 1]), self.picked_form(&form, axis, count));
        self.value(Kind::Gather { axis }, &[tensor, indices], result);
    }

    pub fn scatter(&mut self) {
        let tensor = self.tensor_where(|form| form.rank() > 0);
        let form = self.form(tensor);
        let axis = self.c.below(form.rank());
        let extent = form.dims[axis].extent;
        let (count, size) = (self.c.between(1, extent.known().unwrap_or(1).min(4)), self.size(extent));
        let mut indices = vec![self.index_below(extent)];
        for step in 1..count {
            let next = self.binary_with(Binary::Add, indices[0], step as i64);
            indices.push(self.binary(Binary::UnsignedRem, next, size));
        }
        self.c.disorder(70, &mut indices);
        let (indices, source) =
            (self.index_tensor(&indices, &[count, 1]), self.picked_form(&form, axis, count));
        let source = self.tensor_of(&source);
        self.value(Kind::Scatter { axis }, &[source, tensor, indices], form);
    }

    /// Where a vector starts, and whether all its lanes are sure to be in bounds.
    fn vector_start(&mut self, tensor: Id, lanes: &[usize]) -> (Vec<Id>, bool) {
        let (mut dims, mut in_bounds) = (self.form(tensor).dims, true);
        for (dim, &lanes) in dims.iter_mut().rev().zip(lanes.iter().rev()) {
            match dim.extent {
                Extent::Known(size) if size >= lanes && self.c.percent(75) => {
                    dim.extent = Extent::Known(size - lanes + 1)
                }
                _ => in_bounds = false,
            }
        }
        (dims.iter().map(|dim| self.index_below(dim.extent)).collect(), in_bounds)
    }

    /// Reads a vector, changes it, and writes it to the same tensor or another.
    pub fn transfer(&mut self) {
        let source = self.tensor_where(|form| form.rank() > 0);
        let Form { element, dims, .. } = self.form(source);
        let rank = if dims.len() > 1 && self.c.percent(30) { 2 } else { 1 };
        let lanes = (0..rank).map(|_| self.c.between(1, 4)).collect_vec();
        let form = Form {
            container: Container::Vector,
            element,
            dims: lanes.iter().copied().map(Dim::fixed).collect(),
        };
        let ((start, in_bounds), padding) = (self.vector_start(source, &lanes), self.number(element));
        let read =
            self.value(Kind::TransferRead { in_bounds }, &[&[source], &start[..], &[padding]].concat(), form);
        let vector = if self.c.percent(70) { self.binary(Binary::Add, read, read) } else { read };
        let mut targets = self.tensors_where(|form| form.element == element && form.rank() >= rank);
        targets.push(source);
        let target = self.favourite(&targets);
        let is_in_place = target == source && self.c.percent(40);
        let (start, in_bounds) =
            if is_in_place { (start, in_bounds) } else { self.vector_start(target, &lanes) };
        self.value(
            Kind::TransferWrite { in_bounds },
            &[vec![vector, target], start].concat(),
            self.form(target),
        );
    }
}
