//! A plain evaluator: one op after another, one point after another. It uses none of the compiler.

mod complex;
mod faults;
mod fold;
mod formula;
mod scalar;
mod value;

pub use faults::Faults;
pub use scalar::is_approximate;
pub use value::{Value, part_of};

use super::model::{Division, Expr, ExprKind, Id, Index, Op, Placement, Program, Step, row_major};
use rlinalg::{scalar::ElementType, spec::Function};
use scalar::{DivisionFault, Sum};

/// What a call leaves behind.
#[derive(Default)]
pub struct Outcome {
    pub buffers: Vec<Vec<Value>>,
    /// The elements of each, in row-major order.
    pub results: Vec<Vec<Value>>,
    pub faults: Faults,
}

pub fn run(program: &Program, buffers: &[Vec<Value>], strict_fp: bool) -> Outcome {
    let places = (0..program.arrays.len()).map(|id| program.placement(id).cloned()).collect();
    // A memref's elements may coincide, and a sum is then rounded wherever another index takes it over.
    let widens_halves = !strict_fp && !program.on_memrefs;
    let mut machine =
        Machine { program, memory: buffers.to_vec(), places, widens_halves, faults: Faults::default() };
    for step in &program.steps {
        // Of a formula that another op follows, only a part may be needed.
        machine.faults.must_fail = false;
        if machine.step(step).is_err() {
            return Outcome {
                faults: Faults { in_division: true, must_fail: true, ..machine.faults },
                ..Outcome::default()
            };
        }
    }
    let results = program.results.iter().map(|&id| machine.elements(id)).collect();
    machine.memory.truncate(buffers.len());
    Outcome { buffers: machine.memory, results, faults: machine.faults }
}

/// The positions of an array's elements in its buffer, in row-major order.
pub fn positions(shape: &[usize], offset: isize, strides: &[isize]) -> Vec<usize> {
    let mut all = vec![offset];
    for (&size, &stride) in shape.iter().zip(strides) {
        all = all.iter().flat_map(|start| (0..size as isize).map(move |i| start + i * stride)).collect();
    }
    all.into_iter().map(|position| position as usize).collect()
}

struct Machine<'a> {
    program: &'a Program,
    memory: Vec<Vec<Value>>,
    places: Vec<Option<Placement>>,
    /// Whether a sum of halves must have been kept in `f32`.
    widens_halves: bool,
    faults: Faults,
}

impl Machine<'_> {
    fn place(&self, id: Id) -> &Placement {
        self.places[id].as_ref().expect("an array is defined before its use")
    }

    fn positions(&self, id: Id) -> Vec<usize> {
        positions(&self.program.arrays[id].shape, self.place(id).offset, &self.place(id).strides)
    }

    fn elements(&self, id: Id) -> Vec<Value> {
        let buffer = &self.memory[self.place(id).buffer];
        self.positions(id).into_iter().map(|position| buffer[position]).collect()
    }

    fn define(&mut self, id: Id, elements: Vec<Value>) {
        let strides = row_major(&self.program.arrays[id].shape);
        self.places[id] =
            Some(Placement { buffer: self.memory.len(), offset: 0, strides, static_strides: true });
        self.memory.push(elements);
    }

    fn store(&mut self, id: Id, elements: impl IntoIterator<Item = Value>) {
        let buffer = self.place(id).buffer;
        self.positions(id)
            .into_iter()
            .zip(elements)
            .for_each(|(at, element)| self.memory[buffer][at] = element);
    }

    /// A tensor is never changed, so its successor starts as a copy.
    fn open(&mut self, destination: Id, result: Id) {
        if destination != result {
            self.define(result, self.elements(destination));
        }
    }

    fn step(&mut self, step: &Step) -> Result<(), DivisionFault> {
        let arrays = &self.program.arrays;
        let dot = |a: &[usize], b: &[isize]| a.iter().zip(b).map(|(&a, b)| a as isize * b).sum::<isize>();
        match step {
            &Step::Allocate(id, _) => self.define(id, vec![Value::Unknown; arrays[id].count()]),
            &Step::Fill { value, into, result } => {
                self.open(into, result);
                self.store(result, std::iter::repeat(Value::of(value, arrays[result].ty)));
            }
            Step::Apply { op, operands, results } => {
                let (inputs, outputs) = operands.split_at(op.first_output());
                outputs.iter().zip(results).for_each(|(&output, &result)| self.open(output, result));
                self.apply(op, &[inputs, results].concat())?;
            }
            Step::Formula { formula, operands, results } => {
                let mut arrays: Vec<_> = operands.iter().map(|&id| self.elements(id)).collect();
                let (inputs, outputs) = arrays.split_at_mut(formula.inputs.len());
                formula::Evaluator::new(formula, inputs, self.widens_halves, &mut self.faults).run(outputs);
                for (&output, &result, elements) in
                    itertools::izip!(&operands[inputs.len()..], results, outputs)
                {
                    self.open(output, result);
                    self.store(result, std::mem::take(elements));
                }
            }
            Step::Pad { source, low, value, result } => {
                let (padded, strides) = (&arrays[*result], row_major(&arrays[*result].shape));
                let mut elements = vec![Value::of(*value, padded.ty); padded.count()];
                let inside = positions(&arrays[*source].shape, dot(low, &strides), &strides);
                inside
                    .into_iter()
                    .zip(self.elements(*source))
                    .for_each(|(at, element)| elements[at] = element);
                self.define(*result, elements);
            }
            Step::Slice { source, offsets, steps, result } => {
                let mut part = self.place(*source).clone();
                part.offset += dot(offsets, &part.strides);
                part.strides.iter_mut().zip(steps).for_each(|(stride, &step)| *stride *= step as isize);
                self.places[*result] = Some(part);
            }
            &Step::Concat { sources, axis, result } => {
                let rows = arrays[result].shape[..axis].iter().product();
                let parts = sources.map(|source| {
                    (self.elements(source), arrays[source].shape[axis..].iter().product::<usize>())
                });
                let row = |row: usize| {
                    parts.iter().flat_map(move |(part, length)| &part[row * length..][..*length])
                };
                self.define(result, (0..rows).flat_map(row).copied().collect());
            }
            &Step::Reshape { source, result, .. } => self.define(result, self.elements(source)),
        }
        Ok(())
    }

    fn apply(&mut self, op: &Op, arrays: &[Id]) -> Result<(), DivisionFault> {
        let addresses = op.operands.iter().zip(arrays).map(|(operand, &id)| {
            operand.accesses.iter().map(|indices| Address::new(indices, self.place(id))).collect()
        });
        let addresses: Vec<Vec<Address>> = addresses.collect();
        let outputs = &addresses[op.first_output()..];
        let mut sums: Vec<_> =
            outputs.iter().map(|output| vec![Sum::default(); self.memory[output[0].buffer].len()]).collect();
        let (mut point, mut values) = (vec![0; op.loops.len()], vec![Value::Unknown; outputs.len()]);
        for _ in 0..op.loops.iter().map(|each| each.size).product() {
            let scope = Scope { memory: &self.memory, addresses: &addresses, point: &point };
            for (value, assignment) in values.iter_mut().zip(&op.assignments) {
                *value = scope.evaluate(&assignment.value)?;
            }
            for (output, assignment) in op.assignments.iter().enumerate() {
                let (address, value, ty) = (&outputs[output][0], values[output], assignment.value.ty);
                let position = address.at(&point);
                let element = &mut self.memory[address.buffer][position];
                *element = match assignment.fold {
                    None => value,
                    Some(Function::Add) if ty.is_float() => {
                        let kept_in =
                            if self.widens_halves && ty.bits() == 16 { ElementType::F32 } else { ty };
                        sums[output][position].add(ty, kept_in, *element, value)
                    }
                    Some(fold) => scalar::call(fold, ty, *element, value)?,
                };
            }
            for &counter in op.order.iter().rev() {
                point[counter] = (point[counter] + 1) % op.loops[counter].size as i64;
                if point[counter] > 0 {
                    break;
                }
            }
        }
        Ok(())
    }
}

/// Subscripts joined with an array's strides.
struct Address {
    buffer: usize,
    /// All the subscripts that have no division, as one.
    linear: Index,
    divided: Vec<(Index, i64)>,
}

impl Address {
    fn new(indices: &[Index], place: &Placement) -> Self {
        let linear = Index { offset: place.offset as i64, ..Index::default() };
        let mut address = Self { buffer: place.buffer, linear, divided: Vec::new() };
        for (index, stride) in indices.iter().zip(place.strides.iter().map(|&stride| stride as i64)) {
            if index.division.is_some() {
                address.divided.push((index.clone(), stride));
            } else {
                address.linear.offset += index.offset * stride;
                address
                    .linear
                    .terms
                    .extend(index.terms.iter().map(|&(counter, factor)| (counter, factor * stride)));
            }
        }
        address
    }

    fn at(&self, point: &[i64]) -> usize {
        let mut position = subscript(&self.linear, point);
        for (index, stride) in &self.divided {
            position += subscript(index, point) * stride;
        }
        position as usize
    }
}

fn subscript(index: &Index, point: &[i64]) -> i64 {
    let mut sum = index.offset;
    for &(counter, coefficient) in &index.terms {
        sum += point[counter] * coefficient;
    }
    match index.division {
        None => sum,
        Some((Division::Floor, divisor)) => sum.div_euclid(divisor),
        Some((Division::Ceil, divisor)) => (sum + divisor - 1).div_euclid(divisor),
        Some((Division::Remainder, divisor)) => sum.rem_euclid(divisor),
    }
}

struct Scope<'a> {
    memory: &'a [Vec<Value>],
    addresses: &'a [Vec<Address>],
    point: &'a [i64],
}

impl Scope<'_> {
    fn evaluate(&self, expr: &Expr) -> Result<Value, DivisionFault> {
        let (function, arguments) = match expr.kind {
            ExprKind::Read { operand, access } => {
                let address = &self.addresses[operand][access];
                return Ok(self.memory[address.buffer][address.at(self.point)]);
            }
            ExprKind::Const(value) => return Ok(Value::of(value, expr.ty)),
            ExprKind::Counter(counter) => return Ok(Value::Int(self.point[counter])),
            ExprKind::Call(function, ref arguments) => (function, &arguments[..]),
        };
        let (ty, first) = (arguments[0].ty, self.evaluate(&arguments[0])?);
        match (function, arguments) {
            (Function::CastSigned | Function::CastUnsigned, _) => {
                Ok(scalar::cast(function, ty, expr.ty, first))
            }
            (_, [_, second]) => scalar::call(function, ty, first, self.evaluate(second)?),
            (_, [_, chosen, otherwise]) => match first {
                Value::Int(0) => self.evaluate(otherwise),
                Value::Int(_) => self.evaluate(chosen),
                _ => Ok(Value::Unknown),
            },
            _ => scalar::call(function, ty, first, first),
        }
    }
}
