//! Evaluates a formula as NumPy would: each term becomes a whole array over its dimensions.

use super::{Faults, Value, complex, fold, scalar, subscript, value::part_of};
use crate::property::formula::{
    Border, Dim, Formula, Output, Subscript, Symbol, Term, TermId, TermKind, Update, is_search,
};
use itertools::Itertools;
use rlinalg::{scalar::ElementType, spec::Function};

pub struct Evaluator<'a> {
    formula: &'a Formula,
    /// The elements of each, in row-major order.
    inputs: &'a [Vec<Value>],
    /// Whether a sum of halves must have been kept in `f32`.
    widens_halves: bool,
    faults: &'a mut Faults,
    /// Whether a result needs each value that is being computed.
    is_needed: bool,
    /// The values of the terms so far, in row-major order.
    tables: Vec<Vec<Value>>,
    /// The counter of each dimension.
    point: Vec<i64>,
}

/// Where subscripts lead.
enum Place {
    Element(usize),
    /// Into a border that is a number.
    Beyond(f64),
    Unknown,
}

impl<'a> Evaluator<'a> {
    pub fn new(
        formula: &'a Formula,
        inputs: &'a [Vec<Value>],
        widens_halves: bool,
        faults: &'a mut Faults,
    ) -> Self {
        let point = vec![0; formula.dimensions.len()];
        Self { formula, inputs, widens_halves, faults, is_needed: false, tables: Vec::new(), point }
    }

    /// Updates the elements of the outputs.
    pub fn run(mut self, outputs: &mut [Vec<Value>]) {
        let formula = self.formula;
        for (term, is_needed) in formula.terms.iter().zip(needed_terms(formula)) {
            self.is_needed = is_needed;
            let mut table = Vec::with_capacity(formula.points(&term.dims));
            self.each_point(&term.dims, &mut |this| table.push(this.term(term)));
            self.tables.push(table);
        }
        self.is_needed = true;
        // A position is found from the values that the output before it starts with.
        for number in (0..outputs.len()).rev() {
            let (earlier, rest) = outputs.split_at_mut(number);
            self.assign(number, &mut rest[0], earlier.last());
        }
    }

    /// The last of `dims` moves fastest.
    fn each_point(&mut self, dims: &[Dim], visit: &mut dyn FnMut(&mut Self)) {
        let Some((&dim, inner)) = dims.split_first() else { return visit(self) };
        for counter in 0..self.formula.size(dim) {
            self.point[dim] = counter as i64;
            self.each_point(inner, visit);
        }
    }

    /// The number of the present point, in row-major order of these dimensions.
    fn position(&self, dims: &[Dim]) -> usize {
        let mut position = 0;
        for &dim in dims {
            position = position * self.formula.size(dim) + self.point[dim] as usize;
        }
        position
    }

    fn value(&self, term: TermId) -> Value {
        self.tables[term][self.position(&self.formula.terms[term].dims)]
    }

    fn term(&mut self, Term { ty, kind, .. }: &Term) -> Value {
        match kind {
            TermKind::Read(number, subscripts) => {
                let input = &self.formula.inputs[*number];
                match self.place(&input.axes, subscripts, input.border) {
                    Place::Element(position) => self.inputs[*number][position],
                    Place::Beyond(value) => Value::of(value, *ty),
                    Place::Unknown => Value::Unknown,
                }
            }
            TermKind::Number(value) => Value::of(*value, *ty),
            TermKind::Imaginary(value) => Value::from_parts([0.0, *value].map(Value::exact)),
            TermKind::Size(symbol) => Value::of(self.formula.sizes[*symbol] as f64, *ty),
            TermKind::Counter(dim) => Value::Int(self.point[*dim]),
            TermKind::Call(function, arguments) => self.call(*function, arguments, *ty),
            TermKind::Reduce(function, dims, term) => {
                let mut terms = Vec::new();
                self.each_point(dims, &mut |this| terms.push(this.value(*term)));
                if is_search(*function) {
                    return fold::search(*function, &(0..terms.len() as i64).collect_vec(), &terms);
                }
                fold::fold(*function, *ty, self.kept_in(*ty), fold::identity(*function, *ty), &terms)
            }
        }
    }

    fn kept_in(&self, ty: ElementType) -> ElementType {
        if self.widens_halves && ty.bits() == 16 { ElementType::F32 } else { ty }
    }

    fn call(&mut self, function: Function, arguments: &[TermId], result: ElementType) -> Value {
        let (first, last) = (arguments[0], arguments[arguments.len() - 1]);
        let (ty, a, b) = (self.formula.terms[first].ty, self.value(first), self.value(last));
        match (function, a) {
            (Function::CastSigned | Function::CastUnsigned, _) => scalar::cast(function, ty, result, a),
            (Function::Select, Value::Int(0)) => b,
            (Function::Select, Value::Int(_)) => self.value(arguments[1]),
            (Function::Select, _) => Value::Unknown,
            _ if part_of(ty) != ty || part_of(result) != result => complex::call(function, part_of(ty), a, b),
            _ => scalar::call(function, ty, a, b).unwrap_or_else(|_| {
                self.faults.in_division = true;
                self.faults.must_fail |= self.is_needed;
                Value::Unknown
            }),
        }
    }

    /// Notes each subscript that is out of range.
    fn place(&mut self, axes: &[Symbol], subscripts: &[Subscript], border: Option<Border>) -> Place {
        let (mut position, mut elsewhere) = (0, None);
        for (&symbol, subscript) in axes.iter().zip(subscripts) {
            let size = self.formula.sizes[symbol] as i64;
            let index = self.subscript(subscript);
            match (index.map(|index| (index, repeated(border, index, size))), border) {
                (Some((_, Some(inside))), _) => position = position * size + inside,
                (Some(_), Some(Border::Constant(value))) => _ = elsewhere.get_or_insert(Place::Beyond(value)),
                (outside, _) => {
                    self.faults.subscripts.extend(outside.map(|(index, _)| index));
                    self.faults.in_any_subscript |=
                        if border.is_some() { size == 0 } else { outside.is_none() };
                    self.faults.must_fail |= self.is_needed && outside.is_some();
                    elsewhere = Some(Place::Unknown);
                }
            }
        }
        elsewhere.unwrap_or(Place::Element(position as usize))
    }

    fn subscript(&self, Subscript { affine, data }: &Subscript) -> Option<i64> {
        let from_data = match data.map(|term| (self.value(term), self.formula.terms[term].ty)) {
            None => 0,
            // True is 1.
            Some((Value::Int(truth), ElementType::I1)) => -truth,
            Some((Value::Int(value), _)) => value,
            Some(_) => return None,
        };
        Some(subscript(affine, &self.point).wrapping_add(from_data))
    }

    /// `before` has the elements of the output before this one.
    fn assign(&mut self, number: usize, elements: &mut [Value], before: Option<&Vec<Value>>) {
        let output = &self.formula.outputs[number];
        let Some(groups) = self.groups(output) else { return elements.fill(Value::Unknown) };
        let (ty, kept_in) = (output.ty, self.kept_in(output.ty));
        for (position, (element, (labels, terms))) in elements.iter_mut().zip(groups).enumerate() {
            *element = match output.update {
                Update::Store => terms.last().copied().unwrap_or(*element),
                Update::Add => fold::fold(Function::Add, ty, kept_in, *element, &terms),
                Update::Reduce(function, _) if is_search(function) => fold::search(function, &labels, &terms),
                Update::Reduce(function, _) => fold::fold(function, ty, kept_in, *element, &terms),
                Update::Position(comparison, _) => {
                    let (ty, start) = (self.formula.outputs[number - 1].ty, before.unwrap()[position]);
                    last_win(comparison, ty, (start, *element), &labels, &terms)
                }
            };
        }
    }

    /// For each element of the output, the values that land on it in turn, and the position that each would be
    /// found at. `None` if it is not known where one lands.
    fn groups(&mut self, output: &Output) -> Option<Vec<(Vec<i64>, Vec<Value>)>> {
        let mut dims = self.formula.dims_of(&output.subscripts, &output.arguments());
        let labelled = match &output.update {
            Update::Reduce(function, searched) if is_search(*function) => {
                dims.sort_by_key(|dim| searched.iter().position(|other| other == dim));
                searched.clone()
            }
            Update::Position(_, dim) => vec![*dim],
            _ => Vec::new(),
        };
        let count = self.formula.shape(&output.axes).iter().product();
        let (mut groups, mut is_known) = (vec![(Vec::new(), Vec::new()); count], true);
        self.each_point(&dims, &mut |this| match this.place(&output.axes, &output.subscripts, None) {
            Place::Element(position) => {
                groups[position].0.push(this.position(&labelled) as i64);
                groups[position].1.push(this.value(output.value));
            }
            _ => is_known = false,
        });
        is_known.then_some(groups)
    }
}

/// The index inside an axis that `index` stands for, as in `numpy.pad`.
fn repeated(border: Option<Border>, index: i64, size: i64) -> Option<i64> {
    if (0..size).contains(&index) {
        return Some(index);
    }
    // Mirrors lie side by side, each so long, and every other one runs backwards from the last element.
    let mirrored = |length: i64| {
        let (mirror, offset) = (index.div_euclid(length), index.rem_euclid(length));
        if mirror % 2 == 0 { offset } else { size - 1 - offset }
    };
    match border.filter(|_| size > 0)? {
        Border::Edge => Some(if index < 0 { 0 } else { size - 1 }),
        Border::Wrap => Some(index.rem_euclid(size)),
        Border::Reflect if size == 1 => Some(0),
        Border::Reflect => Some(mirrored(size - 1)),
        Border::Symmetric => Some(mirrored(size)),
        Border::Constant(_) => None,
    }
}

/// The label of the last term that beats the extremum so far. Both start as in `start`.
fn last_win(
    comparison: Function,
    ty: ElementType,
    start: (Value, Value),
    labels: &[i64],
    terms: &[Value],
) -> Value {
    let is_least = matches!(comparison, Function::Lt | Function::Le);
    let extremum = if is_least { Function::MinSigned } else { Function::MaxSigned };
    let step = |(best, label), (&next, &term)| {
        let call = |function| scalar::call(function, ty, term, best).expect("it does not divide");
        let label = match call(comparison) {
            Value::Int(0) => label,
            Value::Int(_) => Value::Int(next),
            _ => Value::Unknown,
        };
        (call(extremum), label)
    };
    labels.iter().zip(terms).fold(start, step).1
}

/// For each term, whether a result needs all its values: nothing on the way is empty, or a branch of a `select`.
fn needed_terms(formula: &Formula) -> Vec<bool> {
    let mut is_needed = vec![false; formula.terms.len()];
    for output in &formula.outputs {
        let runs = formula.points(&formula.dims_of(&output.subscripts, &output.arguments())) > 0;
        output.arguments().into_iter().for_each(|term| is_needed[term] |= runs);
    }
    for (id, Term { dims, kind, .. }) in formula.terms.iter().enumerate().rev() {
        let count = if matches!(kind, TermKind::Call(Function::Select, _)) { 1 } else { usize::MAX };
        let runs = is_needed[id] && formula.points(dims) > 0;
        kind.arguments().into_iter().take(count).for_each(|term| is_needed[term] |= runs);
    }
    is_needed
}
