//! Steps between tensors and memrefs, in the ways that have a defined meaning.

use super::Generator;
use crate::property::programs::model::{Container, Id, Kind};

impl Generator<'_> {
    /// Those that any step may read and write.
    pub fn memrefs(&self) -> Vec<Id> {
        self.visible_where(|facts| facts.form.container == Container::Memref)
    }

    fn effect(&mut self, kind: Kind, operands: &[Id]) {
        self.emit(kind, operands, &[], Vec::new());
    }

    /// A memref that must not be written, so no other step sees it.
    fn read_only_buffer(&mut self, tensor: Id) -> Id {
        let buffer = self.value(Kind::ToBuffer, &[tensor], self.form(tensor).held_in(Container::Memref));
        self.hide(&[buffer]);
        buffer
    }

    fn copy_into(&mut self, tensor: Id, memref: Id) {
        if self.c.percent(60) {
            return self.effect(Kind::Materialize, &[tensor, memref]);
        }
        let (source, axes) = (self.read_only_buffer(tensor), (0..self.form(tensor).rank()).collect());
        let kind = if self.c.percent(50) { Kind::Materialize } else { Kind::Transpose(axes) };
        self.effect(kind, &[source, memref]);
    }

    fn contents(&mut self, memref: Id, attributes: &'static str) {
        self.value(Kind::ToTensor(attributes), &[memref], self.form(memref).held_in(Container::Tensor));
    }

    pub fn through_memory(&mut self) {
        let tensor = self.tensor_where(|_| true);
        let form = self.form(tensor);
        match self.c.below(7) {
            2 => drop(self.value(Kind::Clone, &[tensor], form)),
            0 => {
                let buffer = self.read_only_buffer(tensor);
                self.extract(buffer);
            }
            1 => {
                // The op asks for its destination's very memory, which nothing else may then need.
                let empty = self.new_empty(&form);
                self.hide(&[empty]);
                self.value(Kind::Materialize, &[tensor, empty], form);
            }
            _ => self.scratch_memref(tensor),
        }
    }

    /// Allocates a copy of `tensor`, lets some steps use it, and then gives it up.
    fn scratch_memref(&mut self, tensor: Id) {
        let form = self.form(tensor).held_in(Container::Memref);
        let sizes = self.dynamic_sizes(&form);
        let memref = self.value(Kind::Empty, &sizes, form);
        self.copy_into(tensor, memref);
        let first = self.facts.len();
        self.some_steps();
        self.insert_into(memref);
        // `restrict` promises that no other tensor comes from the memref, and a `dealloc` might end that tensor.
        let may_be_shared = self.facts[first..].iter().any(|facts| facts.form.container == Container::Tensor);
        match self.c.below(5) {
            0 if !may_be_shared => {
                self.extract(memref);
                self.effect(Kind::Dealloc, &[memref]);
            }
            1 | 2 if !may_be_shared => self.contents(memref, "restrict writable"),
            3 if !may_be_shared => self.contents(memref, "restrict"),
            _ => self.contents(memref, ""),
        }
        self.hide(&[memref]);
    }

    pub fn use_memref(&mut self) {
        let memrefs = self.memrefs();
        let memref = self.c.pick(&memrefs);
        match self.c.below(8) {
            0 => drop(self.extract(memref)),
            5 => {
                let number = self.number(self.form(memref).element);
                self.effect(Kind::Fill, &[number, memref]);
            }
            1 | 2 => drop(self.insert_into(memref)),
            3 | 4 => self.contents(memref, ""),
            _ => {
                let tensor = self.tensor_of(&self.form(memref).held_in(Container::Tensor));
                self.copy_into(tensor, memref);
            }
        }
    }
}
