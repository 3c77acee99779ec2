//! Steps that compute every element: Linalg's ops, and `arith` on tensors.

use super::{
    Generator,
    form::{Dim, Form},
};
use crate::property::programs::model::{Array, Binary, Element, Id, Kind, Predicate};
use itertools::Itertools;

/// A generic's operands, each with the loop that subscripts each of its axes.
type Operands = Vec<(Id, Vec<usize>)>;

impl Generator<'_> {
    /// `body` gets the elements of the operands.
    fn emit_generic(
        &mut self,
        inputs: Operands,
        outputs: Operands,
        body: impl FnOnce(&mut Self, &[Id]) -> Vec<Id>,
    ) -> Vec<Id> {
        let results = outputs.iter().map(|&(id, _)| self.form(id)).collect_vec();
        let (operands, maps): (Vec<_>, Vec<_>) = inputs.into_iter().chain(outputs).unzip();
        let elements = operands.iter().map(|&id| Form::scalar(self.form(id).element)).collect_vec();
        let body = self.block(&elements, |g, elements| {
            // Only `body` knows which of them are defined, and which may be used in any order.
            g.hide(elements);
            body(g, elements)
        });
        self.emit(Kind::Generic { maps }, &operands, &results, vec![body])
    }

    fn loop_index(&mut self, loops: &Form, number: usize) -> Id {
        let id = self.value(Kind::LoopIndex(number), &[], Form::INDEX);
        self.facts[id].below = Some(loops.dims[number].extent);
        id
    }

    fn some_loop_indices(&mut self, loops: &Form, chance: u32) -> Vec<Id> {
        let numbers = (0..loops.rank()).filter(|_| self.c.percent(chance)).collect_vec();
        numbers.into_iter().map(|number| self.loop_index(loops, number)).collect()
    }

    fn permutation(&mut self, rank: usize, chance: u32) -> Vec<usize> {
        let mut order = (0..rank).collect_vec();
        self.c.disorder(chance, &mut order);
        order
    }

    /// Up to two tensors that fit the loops, permuted or broadcast.
    fn more_inputs(&mut self, loops: &Form) -> Operands {
        let count = self.c.weighted(&[(45, 0), (45, 1), (10, 2)]);
        let input = |_| {
            let mut map = self.permutation(loops.rank(), 50);
            map.retain(|_| self.c.percent(88));
            (self.tensor_like(&loops.axes(&map)), map)
        };
        (0..count).map(input).collect()
    }

    pub fn generic(&mut self) {
        let input = self.tensor();
        let loops = self.form(input);
        let mut inputs = [vec![(input, (0..loops.rank()).collect())], self.more_inputs(&loops)].concat();
        self.c.disorder(30, &mut inputs);
        let count = self.c.weighted(&[(85, 1), (15, 2)]);
        let output = |_| {
            let map = self.permutation(loops.rank(), 50);
            (self.destination(&loops.axes(&map)), map)
        };
        let outputs = (0..count).map(output).collect();
        self.parallel_generic(&loops, inputs, outputs);
    }

    pub fn generic_into(&mut self, output: Id) -> Id {
        let loops = self.form(output);
        let inputs = self.more_inputs(&loops);
        self.parallel_generic(&loops, inputs, vec![(output, (0..loops.rank()).collect())])[0]
    }

    pub fn generic_from(&mut self, input: Id, output: Id) -> Id {
        let loops = self.form(output);
        let [inputs, outputs] = [input, output].map(|id| vec![(id, (0..loops.rank()).collect())]);
        self.parallel_generic(&loops, inputs, outputs)[0]
    }

    fn parallel_generic(&mut self, loops: &Form, inputs: Operands, outputs: Operands) -> Vec<Id> {
        let (count, targets) = (inputs.len(), outputs.iter().map(|&(id, _)| id).collect_vec());
        self.emit_generic(inputs, outputs, |g, elements| {
            let result = |(&target, &old): (&Id, &Id)| {
                let mut terms = elements[..count].to_vec();
                if !g.facts[target].is_undefined && (count == 0 || g.c.percent(55)) {
                    terms.push(old);
                }
                let read = g.c.percent(15).then_some(target);
                terms.extend(g.some_loop_indices(loops, if read.is_some() { 70 } else { 15 }));
                g.c.disorder(50, &mut terms);
                g.body_result(&terms, read, g.form(target).element)
            };
            targets.iter().zip(&elements[count..]).map(result).collect()
        })
    }

    pub fn reduction(&mut self) {
        let input = self.tensor_where(|form| form.rank() > 0);
        let loops = self.form(input);
        let mut map = self.permutation(loops.rank(), 100);
        map.truncate(self.c.below(loops.rank()));
        let inputs = [vec![(input, (0..loops.rank()).collect())], self.more_inputs(&loops)].concat();
        let output = self.tensor_like(&loops.axes(&map));
        self.emit_generic(inputs, vec![(output, map)], |g, elements| {
            let (&old, terms) = elements.split_last().unwrap();
            let (terms, read) =
                ([terms, &g.some_loop_indices(&loops, 20)].concat(), g.c.percent(10).then_some(output));
            let term = g.body_result(&terms, read, loops.element);
            let function = g.c.weighted(&[(85, Binary::Add), (15, Binary::Max)]);
            vec![g.binary(function, old, term)]
        });
    }

    /// An `i32` that depends on every element and on where it lies.
    pub fn checksum(&mut self, tensor: Id) -> Id {
        let loops = self.form(tensor);
        let zero = self.value(Kind::Constant(Array::scalar(0)), &[], Form::tensor(Element::I32, Vec::new()));
        let inputs = vec![(tensor, (0..loops.rank()).collect())];
        let sum = self.emit_generic(inputs, vec![(zero, Vec::new())], |g, elements| {
            let mut term = g.convert(elements[0], Element::I32);
            for index in g.some_loop_indices(&loops, 100) {
                let index = g.convert(index, Element::I32);
                term = g.binary_with(Binary::Mul, term, 5);
                term = g.binary(Binary::Xor, term, index);
            }
            vec![g.binary(Binary::Add, elements[1], term)]
        })[0];
        self.hide(&[zero, sum]);
        self.extract(sum)
    }

    pub fn matmul(&mut self) {
        let left = self.tensor_where(|form| form.rank() == 2);
        let form = self.form(left);
        let right = self.tensor_like(&form.axes(&[1, 1]).with_dim(1, Dim::ANY));
        let output = self.tensor_like(&form.with_dim(1, self.form(right).dims[1]));
        self.value(Kind::Matmul, &[left, right, output], self.form(output));
    }

    pub fn fill(&mut self, output: Id) -> Id {
        let number = self.number(self.form(output).element);
        self.value(Kind::Fill, &[number, output], self.form(output))
    }

    /// A fill, a copy or a transpose.
    pub fn named_op(&mut self) {
        let input = self.tensor();
        if self.c.percent(25) {
            self.fill(input);
            return;
        }
        let form = self.form(input);
        let order = self.permutation(form.rank(), 100);
        let output = self.destination(&form.axes(&order));
        // The two types must leave out the same sizes.
        let inverse = (0..order.len()).sorted_by_key(|&axis| order[axis]).collect_vec();
        let input = self.cast(input, &self.form(output).axes(&inverse));
        self.value(Kind::Transpose(order), &[input, output], self.form(output));
    }

    pub fn elementwise(&mut self) {
        let left = self.tensor();
        let form = self.form(left);
        if self.c.percent(15) {
            let element = self.c.pick(&[self.element, Element::I8, Element::I32, Element::I64, Element::F32]);
            self.convert(left, element);
            return;
        }
        let right = self.tensor_of(&form);
        if self.c.percent(15) {
            let mask = self.compare(Predicate::Less, left, right);
            self.hide(&[mask]);
            let other = self.tensor_of(&form);
            self.value(Kind::Select, &[mask, other, right], form);
        } else {
            let function = if left == right { Binary::Add } else { self.arithmetic(form.element) };
            self.binary(function, left, right);
        }
    }
}
