//! Finds a tensor of a wanted form among those in scope, or else makes one.

use super::{
    Generator,
    form::{Dim, Extent, Form},
};
use crate::property::programs::model::{Array, Container, Id, Kind};
use itertools::Itertools;

impl Generator<'_> {
    pub fn data(&mut self, shape: &[usize]) -> Array {
        let elements = (0..shape.iter().product()).map(|_| Some(self.c.below(19) as i64 - 9)).collect();
        Array { shape: shape.to_vec(), elements }
    }

    pub fn new_dim(&mut self) -> Dim {
        let size = self.sizes[usize::from(self.c.percent(35))];
        Dim { extent: Extent::Known(size), is_dynamic: self.c.percent(30) }
    }

    pub fn new_form(&mut self) -> Form {
        let rank = self.c.weighted(&[(3, 0), (45, 1), (45, 2), (7, 3)]);
        Form::tensor(self.element, (0..rank).map(|_| self.new_dim()).collect())
    }

    /// Those whose elements are defined.
    pub fn tensors(&self) -> Vec<Id> {
        self.visible_where(|facts| facts.form.container == Container::Tensor && !facts.is_undefined)
    }

    /// It leaves out those that are known to be empty.
    pub fn tensors_where(&self, test: impl Fn(&Form) -> bool) -> Vec<Id> {
        let passes = |form: &Form| !form.is_known_empty() && test(form);
        self.tensors().into_iter().filter(|&id| passes(&self.facts[id].form)).collect()
    }

    pub fn tensor(&mut self) -> Id {
        let tensors = self.tensors();
        if tensors.is_empty() { self.tensor_where(|_| true) } else { self.favourite(&tensors) }
    }

    pub fn tensor_where(&mut self, test: impl Fn(&Form) -> bool) -> Id {
        let tensors = self.tensors_where(&test);
        if !tensors.is_empty() {
            return self.favourite(&tensors);
        }
        let form = std::iter::repeat_with(|| self.new_form()).find(test).unwrap();
        self.make(&form)
    }

    /// A tensor that `form` admits. Its type may differ in which sizes it leaves out.
    pub fn tensor_like(&mut self, form: &Form) -> Id {
        let fitting =
            self.tensors().into_iter().filter(|&id| form.admits(&self.facts[id].form)).collect_vec();
        if !fitting.is_empty() && self.c.percent(92) { self.favourite(&fitting) } else { self.make(form) }
    }

    pub fn tensor_of(&mut self, form: &Form) -> Id {
        let tensor = self.tensor_like(form);
        self.cast(tensor, form)
    }

    /// A tensor to pass or yield together with `others`: often one of them again, a view of one, or a constant.
    pub fn tensor_beside(&mut self, form: &Form, others: &[Id]) -> Id {
        let is_twin = |&id: &Id| {
            self.facts[id].form.container == Container::Tensor && form.admits(&self.facts[id].form)
        };
        let twin = others.iter().copied().rfind(is_twin);
        let open_axis = form.dims.iter().position(|dim| dim.extent == Extent::Any);
        let tensor = match (self.c.below(100), twin, open_axis) {
            (0..15, Some(twin), _) => twin,
            (15..25, Some(twin), _) => self.view_of(twin, open_axis),
            (25..32, ..) => self.literal(form),
            (32..60, _, Some(axis)) => {
                let tensor = self.tensor_like(form);
                self.resized(tensor, axis)
            }
            _ => self.tensor_like(form),
        };
        self.cast(tensor, form)
    }

    /// Gives `tensor` the type of `form`.
    pub fn cast(&mut self, tensor: Id, form: &Form) -> Id {
        let mut result = self.form(tensor);
        if result.ty() == form.ty() {
            return tensor;
        }
        result
            .dims
            .iter_mut()
            .zip_eq(&form.dims)
            .for_each(|(dim, wanted)| dim.is_dynamic = wanted.is_dynamic);
        self.value(Kind::Cast, &[tensor], result)
    }

    /// The same sizes, of which the type leaves out others.
    pub fn retyped(&mut self, form: &Form) -> Form {
        form.map_dims(|dim| Dim { is_dynamic: dim.extent.known().is_none() || self.c.percent(50), ..dim })
    }

    pub fn recast(&mut self) {
        let tensor = self.tensor();
        let form = self.retyped(&self.form(tensor));
        self.cast(tensor, &form);
    }

    /// A tensor to overwrite whole. It may be live, dead or undefined.
    pub fn destination(&mut self, form: &Form) -> Id {
        if self.c.percent(55) { self.tensor_like(form) } else { self.empty(form) }
    }

    /// Often one that other ops use too.
    pub fn empty(&mut self, form: &Form) -> Id {
        let earlier = self.visible_where(|facts| facts.is_undefined && form.admits(&facts.form));
        if !earlier.is_empty() && self.c.percent(75) { self.c.pick(&earlier) } else { self.new_empty(form) }
    }

    pub fn new_empty(&mut self, form: &Form) -> Id {
        let sizes = self.dynamic_sizes(form);
        let id = self.value(Kind::Empty, &sizes, form.clone());
        self.facts[id].is_undefined = true;
        id
    }

    pub fn new_tensor(&mut self) {
        let mut form = self.new_form();
        if form.rank() > 0 && self.c.percent(40) {
            let size = self.index_below(Extent::Known(6));
            form.dims[0] = Dim::dynamic(Extent::Index(size));
        }
        self.make(&form);
    }

    fn settled(&mut self, form: &Form) -> Form {
        form.map_dims(|dim| if dim.extent == Extent::Any { self.new_dim() } else { dim })
    }

    /// A constant, if the sizes are known.
    fn literal(&mut self, form: &Form) -> Id {
        let form = self.settled(form);
        if !form.is_known() {
            return self.make(&form);
        }
        let mut array = self.data(&form.shape());
        if self.c.percent(35) {
            array.elements.fill(Some(self.c.pick(&[0, 0, 1, 7])));
        }
        self.value(Kind::Constant(array), &[], form.map_dims(|dim| Dim { is_dynamic: false, ..dim }))
    }

    fn make(&mut self, form: &Form) -> Id {
        let form = self.settled(form);
        let count = form.shape().iter().product();
        match self.c.below(10) {
            0..4 if form.is_known() => self.literal(&form),
            4..6 if form.is_known() && (1..=6).contains(&count) => {
                let elements = (0..count).map(|_| self.number(form.element)).collect_vec();
                self.value(
                    Kind::FromElements,
                    &elements,
                    form.map_dims(|dim| Dim { is_dynamic: false, ..dim }),
                )
            }
            6 => {
                let operands = [vec![self.number(form.element)], self.dynamic_sizes(&form)].concat();
                self.value(Kind::Splat, &operands, form)
            }
            7 => {
                let empty = self.empty(&form);
                self.fill(empty)
            }
            _ => {
                let (sizes, sources) = (self.dynamic_sizes(&form), self.tensors_where(|_| true));
                let read = (!sources.is_empty() && self.c.percent(60)).then(|| self.favourite(&sources));
                let body = self.element_region(&form, read);
                self.emit(Kind::Generate, &sizes, &[form], vec![body])[0]
            }
        }
    }
}
