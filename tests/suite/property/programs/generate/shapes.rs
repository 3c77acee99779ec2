//! Steps that change sizes or ranks: concatenations, pads and reshapes.

use super::{
    Generator,
    form::{Dim, Extent, Form},
};
use crate::property::programs::model::{Block, Element, Id, Kind, Mixed};
use itertools::Itertools;

impl Generator<'_> {
    /// The region of a `tensor.generate` or `tensor.pad` whose result has this form.
    pub fn element_region(&mut self, form: &Form, read: Option<Id>) -> Block {
        self.block(&vec![Form::INDEX; form.rank()], |g, indices| {
            for (&index, dim) in indices.iter().zip(&form.dims) {
                g.facts[index].below = Some(dim.extent);
            }
            let terms = indices.iter().copied().filter(|_| g.c.percent(60)).collect_vec();
            vec![g.body_result(&terms, read, form.element)]
        })
    }

    /// A tensor that is longer or shorter along `axis`.
    pub fn resized(&mut self, tensor: Id, axis: usize) -> Id {
        match self.c.below(3) {
            0 => self.concatenated(tensor, axis),
            1 => self.padded(tensor, &[axis]),
            _ => self.view_of(tensor, Some(axis)),
        }
    }

    /// A tensor that may lie in the same memory. Only its size along `open_axis` may differ.
    pub fn view_of(&mut self, tensor: Id, open_axis: Option<usize>) -> Id {
        let form = self.form(tensor);
        match open_axis {
            _ if form.rank() == 0 || form.is_known_empty() => tensor,
            None if form.rank() > 1 && self.c.percent(50) => {
                let flat = self.collapsed(tensor, 0);
                self.expanded(flat, 0, [form.dims[0], form.dims[1]])
            }
            None if self.c.percent(50) => self.reshaped(tensor, form),
            _ => self.sliced_along(tensor, open_axis),
        }
    }

    pub fn concat(&mut self) {
        let tensor = self.tensor_where(|form| form.rank() > 0);
        let axis = self.c.below(self.form(tensor).rank());
        self.concatenated(tensor, axis);
    }

    fn concatenated(&mut self, tensor: Id, axis: usize) -> Id {
        let form = self.form(tensor);
        let mut parts = vec![tensor];
        for _ in 0..self.c.weighted(&[(2, 0), (80, 1), (18, 2)]) {
            parts.push(self.tensor_like(&form.with_dim(axis, Dim::ANY)));
        }
        self.c.disorder(50, &mut parts);
        let dims = parts.iter().map(|&part| self.form(part).dims[axis]).collect_vec();
        self.value(
            Kind::Concat { axis },
            &parts,
            form.with_dim(axis, Dim::derived(&dims, |sizes| sizes.iter().sum())),
        )
    }

    pub fn pad(&mut self) {
        let tensor = self.tensor_where(|form| form.rank() > 0);
        let axes = (0..self.form(tensor).rank()).filter(|_| self.c.percent(75)).collect_vec();
        self.padded(tensor, &axes);
    }

    fn padded(&mut self, tensor: Id, axes: &[usize]) -> Id {
        let mut form = self.form(tensor);
        let (mut amounts, mut operands): (Mixed, _) = (vec![Some(0); 2 * form.rank()], vec![tensor]);
        for (position, amount) in amounts.iter_mut().enumerate() {
            let axis = position % form.rank();
            let (dim, source) = (&mut form.dims[axis], self.form(tensor).dims[axis]);
            if !axes.contains(&axis) {
                continue;
            }
            if self.c.percent(12) {
                operands.push(self.index_below(Extent::Known(3)));
                (*amount, *dim) = (None, Dim::ANY);
                continue;
            }
            let may_crop = u32::from(source.extent.known().is_none_or(|size| size > 2));
            let number = self.c.weighted(&[(3, 0), (4, 1), (2, 2), (may_crop, -1)]);
            *dim = Dim::derived(&[*dim], |sizes| sizes[0].strict_add_signed(number as isize));
            *amount = Some(number);
            if self.c.percent(10) {
                operands.push(self.constant(number, Element::Index));
                (*amount, dim.is_dynamic) = (None, true);
            }
        }
        let region = if self.c.percent(60) {
            let number = self.number(form.element);
            self.block(&vec![Form::INDEX; form.rank()], |_, _| vec![number])
        } else {
            let read = self.c.percent(60).then_some(tensor);
            self.element_region(&form, read)
        };
        self.emit(Kind::Pad(amounts), &operands, &[form], vec![region])[0]
    }

    pub fn reshape(&mut self) {
        let tensor = self.tensor_where(|form| form.rank() > 0);
        let form = self.form(tensor);
        let axis = self.c.below(form.rank());
        match self.c.below(4) {
            0 => {
                let mut result = self.retyped(&form);
                result.dims.rotate_left(1);
                self.reshaped(tensor, result)
            }
            1 | 2 if form.rank() > 1 => self.collapsed(tensor, axis.min(form.rank() - 2)),
            _ if form.rank() > 2 => self.collapsed(tensor, 0),
            _ => {
                let dim = form.dims[axis];
                let size = dim.extent.known().unwrap_or(1);
                let factor =
                    self.c.pick(&(1..=size).filter(|&factor| size.is_multiple_of(factor)).collect_vec());
                let rest = if factor == 1 { dim } else { Dim::derived(&[dim], |sizes| sizes[0] / factor) };
                let mut parts = [rest, Dim::fixed(factor)];
                self.c.disorder(100, &mut parts);
                self.expanded(tensor, axis, parts)
            }
        };
    }

    fn collapsed(&mut self, tensor: Id, axis: usize) -> Id {
        let mut form = self.form(tensor);
        let merged = Dim::derived(&form.dims[axis..axis + 2], |sizes| sizes.iter().product());
        form.dims.splice(axis..axis + 2, [merged]);
        self.value(Kind::Collapse { axis }, &[tensor], form)
    }

    fn expanded(&mut self, tensor: Id, axis: usize, parts: [Dim; 2]) -> Id {
        let mut form = self.form(tensor);
        form.dims.splice(axis..=axis, parts);
        let operands = [vec![tensor], self.dynamic_sizes(&form)].concat();
        self.value(Kind::Expand { axis }, &operands, form)
    }

    fn reshaped(&mut self, tensor: Id, form: Form) -> Id {
        let sizes = form.dims.iter().map(|dim| self.size(dim.extent)).collect_vec();
        let shape = self.index_tensor(&sizes, &[sizes.len()]);
        self.value(Kind::Reshape, &[tensor, shape], form)
    }

    /// A tensor of these indices, which no other step sees.
    pub fn index_tensor(&mut self, indices: &[Id], shape: &[usize]) -> Id {
        let element = self.c.pick(&[Element::Index, Element::Index, Element::I32, Element::I64]);
        let cast = |&index: &Id| match element {
            Element::Index => index,
            _ => self.value(Kind::Convert { is_unsigned: false }, &[index], Form::scalar(element)),
        };
        let elements = indices.iter().map(cast).collect_vec();
        let form = Form::tensor(element, shape.iter().copied().map(Dim::fixed).collect());
        let tensor = self.value(Kind::FromElements, &elements, form);
        self.hide(&[tensor]);
        tensor
    }
}
