//! Numbers, indices and conditions, and the bodies that compute elements from them.

use super::{
    Generator,
    form::{Dim, Extent, Form},
};
use crate::property::programs::model::{Array, Binary, Container, Element, Id, Kind, Predicate};
use itertools::Itertools;

impl Generator<'_> {
    pub fn constant(&mut self, number: i64, element: Element) -> Id {
        let same =
            self.visible_where(|facts| facts.constant == Some(number) && facts.form.element == element);
        same.first().copied().unwrap_or_else(|| {
            let id = self.value(Kind::Constant(Array::scalar(number)), &[], Form::scalar(element));
            self.facts[id].constant = Some(number);
            id
        })
    }

    pub fn index(&mut self, number: usize) -> Id {
        self.constant(number as i64, Element::Index)
    }

    pub fn binary(&mut self, function: Binary, left: Id, right: Id) -> Id {
        self.value(Kind::Binary(function), &[left, right], self.form(left))
    }

    pub fn binary_with(&mut self, function: Binary, left: Id, right: i64) -> Id {
        let right = self.constant(right, self.form(left).element);
        self.binary(function, left, right)
    }

    pub fn compare(&mut self, predicate: Predicate, left: Id, right: Id) -> Id {
        self.value(Kind::Compare(predicate), &[left, right], Form { element: Element::I1, ..self.form(left) })
    }

    fn cast_element(&mut self, id: Id, element: Element) -> Id {
        let form = self.form(id);
        if form.element == element {
            return id;
        }
        let is_unsigned = !form.element.is_float() && self.c.percent(25);
        self.value(Kind::Convert { is_unsigned }, &[id], Form { element, ..form })
    }

    /// A float leaves through `i64`, which holds it, and arrives through `i8`, which keeps it small.
    pub fn convert(&mut self, mut id: Id, to: Element) -> Id {
        let from = self.form(id).element;
        if from != to && from.is_float() {
            id = self.cast_element(id, Element::I64);
        }
        if from != to && (to.is_float() || self.c.percent(10)) {
            id = self.cast_element(id, Element::I8);
        }
        self.cast_element(id, to)
    }

    /// The scalars that are computed, but for conditions.
    pub fn numbers(&self) -> Vec<Id> {
        self.visible_where(|facts| {
            facts.form.container == Container::Scalar
                && facts.form.element != Element::I1
                && facts.constant.is_none()
        })
    }

    pub fn number(&mut self, element: Element) -> Id {
        let (numbers, tensors) = (self.numbers(), self.tensors_where(|_| true));
        let id = match self.c.below(10) {
            0..4 if !numbers.is_empty() => self.favourite(&numbers),
            0..7 if !tensors.is_empty() => {
                // One element is not enough to count the tensor as used.
                let tensor = self.c.pick(&tensors);
                let was_used = self.facts[tensor].is_used;
                let id = self.extract(tensor);
                self.facts[tensor].is_used = was_used;
                id
            }
            _ => {
                let number = self.c.between(10, 60) as i64;
                self.constant(number, element)
            }
        };
        self.convert(id, element)
    }

    pub fn extract(&mut self, from: Id) -> Id {
        let operands = [vec![from], self.point_in(from)].concat();
        self.value(Kind::Extract, &operands, Form::scalar(self.form(from).element))
    }

    pub fn read_element(&mut self) {
        let tensor = self.tensor_where(|_| true);
        self.extract(tensor);
    }

    pub fn size(&mut self, extent: Extent) -> Id {
        let axis_of = |&id: &Id| {
            Some((id, self.facts[id].form.dims.iter().position(|&dim| dim == Dim::dynamic(extent))?))
        };
        let bearers = self.visible.iter().filter_map(axis_of).collect_vec();
        let (array, axis) = match extent {
            Extent::Known(size) if bearers.is_empty() || self.c.percent(60) => return self.index(size),
            Extent::Index(id) if bearers.is_empty() || self.c.percent(60) => return id,
            Extent::Axis(array, axis) if bearers.is_empty() => (array, axis),
            _ => self.c.pick(&bearers),
        };
        let axis = self.index(axis);
        self.value(Kind::Dim, &[array, axis], Form::INDEX)
    }

    pub fn dynamic_sizes(&mut self, form: &Form) -> Vec<Id> {
        form.dims.iter().filter(|dim| dim.is_dynamic).map(|dim| self.size(dim.extent)).collect()
    }

    /// An index of any value, which is mostly not known before the program runs.
    pub fn any_index(&mut self) -> Id {
        let indices = self.numbers().into_iter().filter(|&id| self.form(id) == Form::INDEX).collect_vec();
        if !indices.is_empty() && self.c.percent(70) {
            self.favourite(&indices)
        } else {
            self.number(Element::Index)
        }
    }

    pub fn index_below(&mut self, extent: Extent) -> Id {
        let fitting = self.visible_where(|facts| facts.below == Some(extent));
        let id = match extent {
            _ if !fitting.is_empty() && self.c.percent(45) => return self.favourite(&fitting),
            Extent::Known(size) if size == 1 || self.c.percent(50) => {
                let number = self.c.below(size);
                return self.index(number);
            }
            _ => {
                let (mut any, size) = (self.any_index(), self.size(extent));
                if self.c.percent(35) {
                    any = self.binary_with(Binary::Add, any, 1);
                }
                self.binary(Binary::UnsignedRem, any, size)
            }
        };
        self.facts[id].below = Some(extent);
        id
    }

    pub fn point_in(&mut self, array: Id) -> Vec<Id> {
        self.form(array).dims.iter().map(|dim| self.index_below(dim.extent)).collect()
    }

    pub fn condition(&mut self) -> Id {
        let earlier = self.visible_where(|facts| facts.form == Form::scalar(Element::I1));
        match self.c.below(20) {
            0 => {
                let truth = self.c.below(2) as i64;
                self.constant(truth, Element::I1)
            }
            1..6 if !earlier.is_empty() => self.c.pick(&earlier),
            1..14 => {
                let (any, zero) = (self.any_index(), self.index(0));
                let bit = self.binary_with(Binary::And, any, 1);
                self.compare(Predicate::Equal, bit, zero)
            }
            _ => {
                let left = self.number(self.element);
                self.hide(&[left]);
                let right = self.number(self.element);
                let predicate = self.c.pick(&[Predicate::Less, Predicate::AtLeast]);
                self.compare(predicate, left, right)
            }
        }
    }

    pub fn arithmetic(&mut self, element: Element) -> Binary {
        let on_integers = u32::from(!element.is_float());
        self.c.weighted(&[
            (8, Binary::Add),
            (8, Binary::Sub),
            (3 * on_integers, Binary::Xor),
            (1, Binary::Mul),
            (1, Binary::Min),
            (1, Binary::Max),
        ])
    }

    /// A number that depends on each term, and on their order.
    pub fn mix(&mut self, terms: &[Id], element: Element) -> Id {
        let Some((&first, rest)) = terms.split_first() else { return self.number(element) };
        let mut mixed = self.convert(first, element);
        for &term in rest {
            if self.c.percent(if element.is_float() { 40 } else { 70 }) {
                mixed = self.binary_with(Binary::Mul, mixed, 3);
            }
            let (term, function) = (self.convert(term, element), self.arithmetic(element));
            mixed = self.binary(function, mixed, term);
        }
        mixed
    }

    /// A body's result: a mix of `terms`, and sometimes of an element of `read`, of one that a term chooses, or of any
    /// other number.
    pub fn body_result(&mut self, terms: &[Id], read: Option<Id>, element: Element) -> Id {
        let mut terms = terms.to_vec();
        if let Some(tensor) =
            read.filter(|&id| !self.facts[id].is_undefined && !self.form(id).is_known_empty())
        {
            terms.push(self.extract(tensor));
        }
        if let Some(&number) = terms.first().filter(|_| self.c.percent(15)) {
            terms.extend(self.looked_up(number));
        }
        if self.c.percent(if terms.len() < 2 { 80 } else { 20 }) {
            terms.push(self.number(element));
        }
        self.mix(&terms, element)
    }
}
