//! Reads and writes at subscripts from data, in the forms that become kernels.

use super::{Generator, form::Form};
use crate::property::programs::model::{Binary, Element, Id, Kind, Predicate, Spelling};
use itertools::Itertools;

impl Generator<'_> {
    /// An element of some tensor, of which `number` chooses one subscript.
    pub fn looked_up(&mut self, number: Id) -> Option<Id> {
        let tables = self.tensors().into_iter().filter(|&id| self.form(id).rank() > 0).collect_vec();
        let table = (!tables.is_empty()).then(|| self.favourite(&tables))?;
        let form = self.form(table);
        let axis = self.c.below(form.rank());
        let (size, index) = (self.size(form.dims[axis].extent), self.convert(number, Element::Index));
        let read = |g: &mut Self, index| {
            let point = g.point_with(table, axis, index);
            g.value(Kind::Extract, &[vec![table], point].concat(), Form::scalar(form.element))
        };
        if self.c.percent(40) {
            let wrapped = self.binary(Binary::UnsignedRem, index, size);
            return Some(read(self, wrapped));
        }
        // The branch that is not taken would read outside the tensor.
        let zero = self.index(0);
        let (natural, below) =
            (self.compare(Predicate::AtLeast, index, zero), self.compare(Predicate::Less, index, size));
        let is_inside = self.binary(Binary::And, natural, below);
        let arms = vec![
            self.block(&[], |g, _| vec![read(g, index)]),
            self.block(&[], |g, _| vec![g.number(form.element)]),
        ];
        Some(self.emit(Kind::If(Spelling::Scf), &[is_inside], &[Form::scalar(form.element)], arms)[0])
    }

    fn point_with(&mut self, tensor: Id, axis: usize, index: Id) -> Vec<Id> {
        let dims = self.form(tensor).dims.into_iter().enumerate();
        dims.map(|(at, dim)| if at == axis { index } else { self.index_below(dim.extent) }).collect()
    }

    /// One `scf.for` for each axis of a tensor, whose elements choose where another tensor is updated.
    pub fn scatter_loops(&mut self) {
        let [source, target] = [(); 2].map(|()| self.tensor_where(|form| form.rank() > 0));
        let ends = self.form(source).dims.iter().map(|dim| self.size(dim.extent)).collect_vec();
        self.scatter_loop(source, target, &ends, Vec::new());
    }

    /// `counters` are those of the loops around it.
    fn scatter_loop(&mut self, source: Id, target: Id, ends: &[Id], mut counters: Vec<Id>) -> Id {
        let Some(&end) = ends.get(counters.len()) else {
            return self.scatter_step(source, target, &counters);
        };
        let (form, operands) = (self.form(target), [self.index(0), end, self.index(1), target]);
        let body = self.block(&[Form::INDEX, form.clone()], |g, arguments| {
            g.facts[arguments[0]].below = Some(g.form(source).dims[counters.len()].extent);
            counters.push(arguments[0]);
            g.hide(&arguments[1..]);
            vec![g.scatter_loop(source, arguments[1], ends, counters)]
        });
        self.emit(Kind::For, &operands, &[form], vec![body])[0]
    }

    fn scatter_step(&mut self, source: Id, target: Id, counters: &[Id]) -> Id {
        let (form, from) = (self.form(target), Form::scalar(self.form(source).element));
        let (element, axis) =
            (self.value(Kind::Extract, &[&[source], counters].concat(), from), self.c.below(form.rank()));
        let (index, size) = (self.convert(element, Element::Index), self.size(form.dims[axis].extent));
        let index = self.binary(Binary::UnsignedRem, index, size);
        let point = self.point_with(target, axis, index);
        let mut value = self.mix(&[element, counters[0]], form.element);
        if self.c.percent(75) {
            let old =
                self.value(Kind::Extract, &[&[target], &point[..]].concat(), Form::scalar(form.element));
            let function = self.arithmetic(form.element);
            value = self.binary(function, old, value);
        }
        self.value(Kind::Insert, &[&[value, target], &point[..]].concat(), form)
    }
}
