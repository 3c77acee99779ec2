//! Interprets a program. A tensor is a value that nothing changes, and only a memref has an identity.

mod arrays;
mod numbers;

pub use arrays::points;

use super::model::{Array, Binary, Block, Container, Id, Kind, Mixed, Op, Program, Slice, Type};
use crate::property::memory::Amount;
use arrays::shape_of;
use itertools::{Itertools, izip};
use std::{cell::RefCell, rc::Rc};

/// The error says why a program has no defined result, or is too costly for a test.
pub type Result<T> = std::result::Result<T, &'static str>;

const UNDEFINED: &str = "an undefined element is used";
const MOST_STEPS: usize = 150_000;
const MOST_CALLS_AT_ONCE: usize = 12;

fn require(holds: bool, otherwise: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(otherwise) }
}

pub struct Outcome {
    pub results: Vec<Array>,
    /// What the arguments hold afterwards.
    pub arguments: Vec<Array>,
    /// The most that was live at once. An array is live until its block ends.
    pub peak: Amount,
    /// What each value was when it was first computed.
    pub first_values: Vec<Option<Array>>,
}

pub fn run(program: &Program) -> Result<Outcome> {
    run_spoiling(program, None)
}

/// Runs the program as a faulty compiler might: each element of the tensor `spoiled` comes out wrong.
pub fn run_spoiling(program: &Program, spoiled: Option<Id>) -> Result<Outcome> {
    let (main, count) = (&program.functions[0].body, program.types.len());
    let mut machine = Machine {
        program,
        spoiled,
        frame: vec![Value::Scalar(None); count],
        first_values: vec![None; count],
        live: Amount::default(),
        peak: Amount::default(),
        steps: 0,
        calls: 0,
    };
    let argument = |(&id, input): (&Id, &Array)| Value::new(input.clone(), &program.types[id]);
    let arguments = main.arguments.iter().zip_eq(&program.inputs).map(argument).collect_vec();
    let results = machine.block(main, arguments.clone())?;
    let defined = |value: &Value| value.array().numbers().map(|_| Array::clone(&value.array()));
    Ok(Outcome {
        results: results.iter().map(defined).try_collect()?,
        arguments: arguments.iter().map(defined).try_collect()?,
        peak: machine.peak,
        first_values: machine.first_values,
    })
}

#[derive(Clone)]
enum Value {
    Scalar(Option<i64>),
    Array(Rc<Array>),
    Memref(Rc<RefCell<Rc<Array>>>),
}

impl Value {
    fn new(array: Array, ty: &Type) -> Self {
        match ty.container {
            Container::Scalar => Self::Scalar(array.elements[0]),
            Container::Tensor | Container::Vector => Self::Array(array.into()),
            Container::Memref => Self::Memref(Rc::new(RefCell::new(array.into()))),
        }
    }

    /// What it holds now.
    fn array(&self) -> Rc<Array> {
        match self {
            Self::Scalar(element) => Array { shape: Vec::new(), elements: vec![*element] }.into(),
            Self::Array(array) => array.clone(),
            Self::Memref(memory) => memory.borrow().clone(),
        }
    }

    fn number(&self) -> Result<i64> {
        if let Self::Scalar(Some(number)) = self { Ok(*number) } else { Err(UNDEFINED) }
    }

    /// The results of an op that gives its destination these contents: a new tensor, or none for a memref.
    fn written(&self, contents: Array) -> Vec<Self> {
        let Self::Memref(memory) = self else { return vec![Self::Array(contents.into())] };
        memory.replace(contents.into());
        Vec::new()
    }
}

fn numbers_of(values: &[Value]) -> Result<Vec<i64>> {
    values.iter().map(Value::number).collect()
}

fn scalars(numbers: &[i64]) -> Vec<Value> {
    numbers.iter().map(|&number| Value::Scalar(Some(number))).collect()
}

fn fill_in(entries: &Mixed, operands: &[Value]) -> Result<Vec<i64>> {
    let mut operands = operands.iter();
    entries.iter().map(|entry| entry.map_or_else(|| operands.next().unwrap().number(), Ok)).collect()
}

fn sizes_of(ty: &Type, operands: &[Value]) -> Result<Vec<i64>> {
    fill_in(&ty.sizes.iter().map(|size| size.map(|size| size as i64)).collect(), operands)
}

fn elementwise(operands: &[Value], function: impl Fn(&[i64]) -> Result<i64>) -> Result<Value> {
    if let Value::Scalar(_) = operands[0] {
        return Ok(Value::Scalar(Some(function(&numbers_of(operands)?)?)));
    }
    let arrays = operands.iter().map(Value::array).collect_vec();
    require(arrays.iter().map(|array| &array.shape).all_equal(), "the sizes of operands differ")?;
    let element = |point: &[i64]| {
        let numbers: Vec<_> = arrays.iter().map(|array| array.at(point)?.ok_or(UNDEFINED)).try_collect()?;
        function(&numbers).map(Some)
    };
    Ok(Value::Array(Array::build(&arrays[0].shape, element)?.into()))
}

struct Machine<'a> {
    program: &'a Program,
    spoiled: Option<Id>,
    frame: Vec<Value>,
    first_values: Vec<Option<Array>>,
    live: Amount,
    peak: Amount,
    steps: usize,
    calls: usize,
}

impl Machine<'_> {
    fn bind(&mut self, ids: &[Id], values: Vec<Value>) -> Result<()> {
        for (&id, mut value) in ids.iter().zip_eq(values) {
            if let Value::Array(array) = &mut value
                && self.spoiled == Some(id)
            {
                Rc::make_mut(array).elements.iter_mut().flatten().for_each(|number| *number ^= 1);
            }
            let Type { container, element, sizes } = &self.program.types[id];
            if *container != Container::Scalar {
                let array = value.array();
                let fits = |(size, actual): (&Option<usize>, &usize)| size.is_none_or(|size| size == *actual);
                require(sizes.iter().zip_eq(&array.shape).all(fits), "a size is not its type's")?;
                self.live.blocks += 1;
                self.live.bytes += array.elements.len() * element.bytes();
                self.peak = self.peak.max(self.live);
                self.steps += array.elements.len() / 4;
            }
            self.first_values[id].get_or_insert_with(|| Array::clone(&value.array()));
            self.frame[id] = value;
        }
        Ok(())
    }

    fn values(&self, ids: &[Id]) -> Vec<Value> {
        ids.iter().map(|&id| self.frame[id].clone()).collect()
    }

    fn block(&mut self, block: &Block, arguments: Vec<Value>) -> Result<Vec<Value>> {
        self.steps += 1 + block.ops.len();
        require(self.steps < MOST_STEPS, "it takes too long")?;
        let outside = self.live;
        self.bind(&block.arguments, arguments)?;
        for op in &block.ops {
            let results = self.op(op, self.values(&op.operands))?;
            self.bind(&op.results, results)?;
        }
        self.live = outside;
        Ok(self.values(&block.yields))
    }

    fn op(&mut self, op: &Op, operands: Vec<Value>) -> Result<Vec<Value>> {
        match &op.kind {
            Kind::For => {
                let mut carried = operands[3..].to_vec();
                for index in trips(&operands)? {
                    carried = self.block(&op.regions[0], [scalars(&[index]), carried].concat())?;
                }
                Ok(carried)
            }
            Kind::Forall(slice) => self.forall(&op.regions[0], slice, &operands),
            Kind::While(_) => {
                let mut carried = operands;
                loop {
                    let mut forwarded = self.block(&op.regions[0], carried)?;
                    if forwarded.remove(0).number()? == 0 {
                        return Ok(forwarded);
                    }
                    carried = self.block(&op.regions[1], forwarded)?;
                }
            }
            Kind::If(_) => self.block(&op.regions[usize::from(operands[0].number()? == 0)], Vec::new()),
            Kind::Switch(_) => {
                let case = usize::try_from(operands[0].number()?).unwrap_or(usize::MAX);
                self.block(&op.regions[case.min(op.regions.len() - 1)], Vec::new())
            }
            Kind::ExecuteRegion => self.block(&op.regions[0], Vec::new()),
            Kind::Call(function) => {
                require(self.calls < MOST_CALLS_AT_ONCE, "it recurses too deeply")?;
                let caller = (self.frame.clone(), self.calls);
                self.calls += 1;
                let results = self.block(&self.program.functions[*function].body, operands);
                (self.frame, self.calls) = caller;
                results
            }
            Kind::Generic { maps } => self.generic(op, maps, &operands),
            Kind::Insert => {
                let mut array = Array::clone(&operands[1].array());
                let position = array.position(&numbers_of(&operands[2..])?)?;
                array.elements[position] = Some(operands[0].number()?);
                Ok(operands[1].written(array))
            }
            Kind::Materialize => {
                require(
                    operands[0].array().shape == operands[1].array().shape,
                    "the sizes of a copy differ",
                )?;
                Ok(operands[1].written(Array::clone(&operands[0].array())))
            }
            Kind::Fill | Kind::Transpose(_) => {
                let contents = self.array(op, &self.program.types[op.operands[1]], &operands)?;
                Ok(operands[1].written(contents))
            }
            Kind::Dealloc => Ok(Vec::new()),
            _ => Ok(vec![self.value(op, &operands)?]),
        }
    }

    /// The one result of an op without effects.
    fn value(&mut self, op: &Op, operands: &[Value]) -> Result<Value> {
        let ty = &self.program.types[op.results[0]];
        match op.kind {
            Kind::Constant(ref array) if ty.container == Container::Scalar => {
                Ok(Value::Scalar(array.elements[0]))
            }
            Kind::Binary(function) => {
                elementwise(operands, |x| numbers::binary(function, x[0], x[1], ty.element))
            }
            Kind::Compare(predicate) => {
                elementwise(operands, |x| Ok(numbers::compare(predicate, x[0], x[1])))
            }
            Kind::Select => match operands[0] {
                Value::Scalar(_) => Ok(operands[if operands[0].number()? == 1 { 1 } else { 2 }].clone()),
                _ => elementwise(operands, |x| Ok(if x[0] == 1 { x[1] } else { x[2] })),
            },
            Kind::Convert { is_unsigned } => {
                let from = self.program.types[op.operands[0]].element;
                elementwise(operands, |x| numbers::convert(x[0], from, ty.element, is_unsigned))
            }
            Kind::Dim => {
                let size = operands[0].array().sizes().get(operands[1].number()? as usize).copied();
                Ok(Value::Scalar(Some(size.ok_or("there is no such axis")?)))
            }
            Kind::Extract => Ok(Value::Scalar(operands[0].array().at(&numbers_of(&operands[1..])?)?)),
            // The generic has set it.
            Kind::LoopIndex(_) => Ok(self.frame[op.results[0]].clone()),
            _ => Ok(Value::new(self.array(op, ty, operands)?, ty)),
        }
    }

    fn array(&mut self, op: &Op, ty: &Type, operands: &[Value]) -> Result<Array> {
        let arrays = operands.iter().map(Value::array).collect_vec();
        let shape = |sizes: &[Value]| shape_of(&sizes_of(ty, sizes)?);
        match &op.kind {
            Kind::Constant(array) => Ok(array.clone()),
            Kind::Cast | Kind::Clone | Kind::ToTensor(_) | Kind::ToBuffer => Ok(Array::clone(&arrays[0])),
            Kind::Empty => Array::build(&shape(operands)?, |_| Ok(None)),
            Kind::Splat => Array::build(&shape(&operands[1..])?, |_| operands[0].number().map(Some)),
            Kind::Fill => Array::build(&arrays[1].shape, |_| operands[0].number().map(Some)),
            Kind::FromElements => Ok(Array {
                shape: shape(&[])?,
                elements: numbers_of(operands)?.into_iter().map(Some).collect(),
            }),
            Kind::Generate => Array::build(&shape(operands)?, |point| self.element(&op.regions[0], point)),
            Kind::ExtractSlice(slice) => {
                Ok(arrays[0].read(&arrays[0].slice(slice, &fill_in(&slice.entries, &operands[1..])?)?))
            }
            Kind::InsertSlice(slice) => arrays[1]
                .with(&arrays[1].slice(slice, &fill_in(&slice.entries, &operands[2..])?)?, &arrays[0]),
            Kind::Concat { axis } => Array::concat(&arrays.iter().map(Rc::as_ref).collect_vec(), *axis),
            Kind::Pad(amounts) => self.pad(&arrays[0], &fill_in(amounts, &operands[1..])?, &op.regions[0]),
            Kind::Collapse { axis } => {
                let mut sizes = arrays[0].sizes();
                sizes[*axis] *= sizes.remove(axis + 1);
                arrays[0].reshaped(&sizes)
            }
            Kind::Expand { axis } => {
                let expanded = arrays[0].reshaped(&sizes_of(ty, &operands[1..])?)?;
                let mut merged = expanded.shape.clone();
                merged[*axis] *= merged.remove(axis + 1);
                require(merged == arrays[0].shape, "an expansion changes a size").map(|()| expanded)
            }
            Kind::Reshape => arrays[0].reshaped(&arrays[1].numbers()?),
            Kind::Gather { axis } => {
                Ok(arrays[0].read(&arrays[0].picked(*axis, &arrays[1].numbers()?, ty.sizes.len())?))
            }
            Kind::Scatter { axis } => {
                require(arrays[2].numbers()?.iter().all_unique(), "the indices of a scatter repeat")?;
                arrays[1]
                    .with(&arrays[1].picked(*axis, &arrays[2].numbers()?, arrays[0].shape.len())?, &arrays[0])
            }
            Kind::Transpose(order) => {
                let sizes = loop_sizes(&[(0..order.len()).collect(), order.clone()], &arrays)?;
                let mut result = Array::clone(&arrays[1]);
                for point in points(&sizes) {
                    let position = result.position(&subscripts(order, &point))?;
                    result.elements[position] = arrays[0].at(&point)?;
                }
                Ok(result)
            }
            Kind::Matmul => {
                let terms = loop_sizes(&[vec![0, 2], vec![2, 1], vec![0, 1]], &arrays)?[2];
                require(terms < numbers::MOST_TERMS, "a sum is too long")?;
                self.steps += terms * arrays[2].elements.len();
                let at = |operand: usize, i, j| arrays[operand].at(&[i, j])?.ok_or(UNDEFINED);
                Array::build(&arrays[2].shape, |point| {
                    let add_term = |sum, k| {
                        let product = numbers::binary(
                            Binary::Mul,
                            at(0, point[0], k)?,
                            at(1, k, point[1])?,
                            ty.element,
                        )?;
                        numbers::binary(Binary::Add, sum, product, ty.element)
                    };
                    (0..terms as i64).try_fold(at(2, point[0], point[1])?, add_term).map(Some)
                })
            }
            Kind::TransferRead { in_bounds } => {
                let (shape, mut start) = (shape(&[])?, numbers_of(&operands[1..])?);
                let padding = start.pop();
                let lanes = arrays[0].lanes(&start, &shape, *in_bounds)?.into_iter();
                Ok(Array {
                    shape,
                    elements: lanes.map(|lane| lane.map_or(padding, |at| arrays[0].elements[at])).collect(),
                })
            }
            Kind::TransferWrite { in_bounds } => {
                let mut result = Array::clone(&arrays[1]);
                let lanes = result.lanes(&numbers_of(&operands[2..])?, &arrays[0].shape, *in_bounds)?;
                for (lane, &element) in lanes.iter().zip(&arrays[0].elements) {
                    lane.iter().for_each(|&position| result.elements[position] = element);
                }
                Ok(result)
            }
            _ => unreachable!("the op makes no array"),
        }
    }

    /// What a region of `tensor.generate` or `tensor.pad` gives at this point.
    fn element(&mut self, region: &Block, point: &[i64]) -> Result<Option<i64>> {
        self.block(region, scalars(point))?[0].number().map(Some)
    }

    fn pad(&mut self, source: &Array, amounts: &[i64], region: &Block) -> Result<Array> {
        require(amounts.iter().all(|amount| amount.unsigned_abs() < 1 << 20), "an array is too large")?;
        let (low, high) = amounts.split_at(source.shape.len());
        let crops_too_much = |(low, size, high): (&i64, i64, &i64)| low.min(&0) + size + high.min(&0) < 0;
        require(!izip!(low, source.sizes(), high).any(crops_too_much), "a pad crops more than there is")?;
        let sizes = izip!(low, source.sizes(), high).map(|(low, size, high)| low + size + high).collect_vec();
        Array::build(&shape_of(&sizes)?, |point| {
            let inside = point.iter().zip(low).map(|(index, low)| index - low).collect_vec();
            source.at(&inside).or_else(|_| self.element(region, point))
        })
    }

    fn generic(&mut self, op: &Op, maps: &[Vec<usize>], operands: &[Value]) -> Result<Vec<Value>> {
        let mut arrays = operands.iter().map(Value::array).collect_vec();
        let (sizes, inputs, body) =
            (loop_sizes(maps, &arrays)?, operands.len() - op.results.len(), &op.regions[0]);
        let terms = sizes.iter().product::<usize>() / arrays[inputs].elements.len().max(1);
        let is_float = self.program.types[op.results[0]].element.is_float();
        require(!is_float || terms < numbers::MOST_TERMS, "a sum is too long")?;
        for point in points(&sizes) {
            for inner in &body.ops {
                if let Kind::LoopIndex(number) = inner.kind {
                    self.frame[inner.results[0]] = Value::Scalar(Some(point[number]));
                }
            }
            let position = |(array, map): (&Rc<Array>, &Vec<usize>)| array.position(&subscripts(map, &point));
            let positions: Vec<_> = arrays.iter().zip(maps).map(position).try_collect()?;
            let elements =
                arrays.iter().zip(&positions).map(|(array, &at)| Value::Scalar(array.elements[at]));
            let yielded = self.block(body, elements.collect())?;
            for (output, &position, value) in izip!(&mut arrays[inputs..], &positions[inputs..], yielded) {
                // The operand is still held, so the first write makes a copy.
                Rc::make_mut(output).elements[position] = Some(value.number()?);
            }
        }
        Ok(arrays.drain(inputs..).map(Value::Array).collect())
    }

    fn forall(&mut self, body: &Block, slice: &Slice, operands: &[Value]) -> Result<Vec<Value>> {
        let shared = &operands[3..];
        let (mut results, mut written) = (shared.iter().map(Value::array).collect_vec(), Vec::new());
        for index in trips(operands)? {
            let yielded = self.block(body, [&scalars(&[index]), shared].concat())?;
            let (tiles, entries) = yielded.split_at(shared.len());
            require(results.iter().map(|result| &result.shape).all_equal(), "the sizes of operands differ")?;
            let part = results[0].slice(slice, &fill_in(&slice.entries, entries)?)?;
            for (result, tile) in results.iter_mut().zip(tiles) {
                *result = result.with(&part, &tile.array())?.into();
            }
            written.extend(part.positions);
        }
        require(written.iter().all_unique(), "parallel trips write one element")?;
        Ok(results.into_iter().map(Value::Array).collect())
    }
}

/// The indices of a loop whose first operands are its bounds and its step.
fn trips(operands: &[Value]) -> Result<impl Iterator<Item = i64> + use<>> {
    let [low, high, step] = numbers_of(&operands[..3])?[..] else { unreachable!() };
    require(step > 0, "a step is not positive")?;
    require([low, high, step].iter().all(|number| number.unsigned_abs() < 1 << 20), "it takes too long")?;
    Ok((low..high).step_by(step as usize))
}

fn subscripts(map: &[usize], point: &[i64]) -> Vec<i64> {
    map.iter().map(|&number| point[number]).collect()
}

fn loop_sizes(maps: &[Vec<usize>], arrays: &[Rc<Array>]) -> Result<Vec<usize>> {
    let uses = maps.iter().zip_eq(arrays).flat_map(|(map, array)| map.iter().zip_eq(&array.shape));
    let sizes = uses.sorted().dedup().collect_vec();
    require(sizes.iter().map(|(number, _)| number).all_unique(), "operands disagree on a loop")?;
    Ok(sizes.into_iter().map(|(_, &size)| size).collect())
}
