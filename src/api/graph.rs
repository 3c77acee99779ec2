//! A function made of a few uses of named ops, and its IR.

use crate::{
    affine::Expr,
    array::{Array, DType, Dims, Number},
    diagnostic::Result,
    generalize,
    infer::ArrayType,
    library::Definition,
    mlir::{
        self,
        builder::{Builder, Value, results},
        generic::{self, Loops},
        types,
    },
    runtime::Layout,
    scalar::ElementType,
    spec::Axis,
    verify::{self, AttributeValue},
};
use melior::{
    Context,
    ir::{
        Location, Module, Type, ValueLike,
        attribute::{StringAttribute, TypeAttribute},
        r#type::{FunctionType, MemRefType, RankedTensorType},
    },
};
use std::hash::Hash;

/// Values are numbered in order: the parameters, then the results of each step. After the parameters, the
/// function takes each dynamic size of its new tensors.
pub(crate) struct Graph {
    pub name: String,
    pub parameters: Vec<(Passing, Shaped)>,
    pub steps: Vec<Step>,
    /// The types of the last step's results, which the function returns.
    pub results: Vec<DType>,
    /// The user's op, whose address is in the cache's key.
    pub origin: Option<Definition>,
}

#[derive(Hash)]
pub(crate) enum Passing {
    Scalar,
    Tensor,
    MemRef(Layout),
}

/// The type of an array.
#[derive(Hash)]
pub(crate) struct Shaped {
    pub dtype: DType,
    /// `None` is a dynamic size.
    sizes: Vec<Option<i64>>,
}

pub(crate) struct Step {
    pub op: Definition,
    pub attributes: Vec<(String, AttributeValue)>,
    pub operands: Vec<StepOperand>,
}

#[derive(Hash)]
pub(crate) enum StepOperand {
    Value(usize),
    /// A parameter that is a memref, which is first filled with the number.
    Filled(usize, Number),
    /// A new tensor, filled with the number if there is one.
    New(Shaped, Option<Number>),
}

impl Graph {
    /// Checks each use, and builds it as a `linalg.generic`.
    pub fn build<'c>(&self, context: &'c Context) -> Result<Module<'c>> {
        mlir::load_dialects(context, &["func", "linalg", "complex"]);
        let location = Location::unknown(context);
        let module = Module::new(location);
        self.function(&Builder::at_end(context, module.body(), location))?;
        Ok(module)
    }

    /// Gives back the signs that MLIR's integers do not carry.
    pub fn restore_signs(&self, results: &mut [Array]) {
        let unsigned = results.iter_mut().zip(&self.results).filter(|(_, dtype)| dtype.unsigned);
        unsigned.for_each(|(result, _)| result.mark_unsigned());
    }

    /// Makes each size dynamic, unless an op declares it as a number. Gives those that the new tensors had.
    pub fn make_dynamic(&mut self) -> Dims<usize> {
        let mut new_sizes = Dims::new();
        for Step { op, operands, .. } in &mut self.steps {
            for (position, operand) in operands.iter_mut().enumerate() {
                let (shaped, is_new) = match operand {
                    StepOperand::New(shaped, _) => (shaped, true),
                    StepOperand::Value(value) | StepOperand::Filled(value, _)
                        if *value < self.parameters.len() =>
                    {
                        (&mut self.parameters[*value].1, false)
                    }
                    StepOperand::Value(_) | StepOperand::Filled(..) => continue,
                };
                for (dimension, size) in shaped.sizes.iter_mut().enumerate() {
                    if op.is_rank_polymorphic()
                        || op.literal_size(Axis { operand: position, dimension }).is_none()
                    {
                        new_sizes.extend(size.take().filter(|_| is_new).map(|size| size as usize));
                    }
                }
            }
        }
        new_sizes
    }

    /// Its ops. A gradient derives another one for some sizes, such as those of an empty input.
    pub fn form(&self) -> impl Hash {
        self.steps.iter().map(|step| &*step.op).collect::<Vec<_>>()
    }

    /// Its types, and which value goes where.
    pub fn outline(&self) -> impl Hash {
        (&self.parameters, self.steps.iter().map(|step| &step.operands).collect::<Vec<_>>())
    }

    fn function(&self, b: &Builder) -> Result<()> {
        let declared = self.parameters.iter().map(|(passing, shaped)| shaped.ty(b, passing));
        let size_count = self.steps.iter().flat_map(|step| &step.operands).map(StepOperand::size_count).sum();
        let parameters: Vec<_> =
            declared.chain(vec![b.element_type(ElementType::Index); size_count]).collect();
        let (body, inside, mut values) = b.region(&parameters);
        let mut sizes = values.split_off(self.parameters.len()).into_iter();
        for step in &self.steps {
            let operand = |operand: &StepOperand| match operand {
                StepOperand::Value(index) => values[*index],
                StepOperand::Filled(index, number) => {
                    self.parameters[*index].1.fill(&inside, values[*index], *number, &step.op);
                    values[*index]
                }
                StepOperand::New(shaped, fill) => {
                    let sizes: Vec<_> = sizes.by_ref().take(operand.size_count()).collect();
                    let empty = inside.op("tensor.empty", &sizes).value(shaped.ty(&inside, &Passing::Tensor));
                    fill.map_or(empty, |number| shaped.fill(&inside, empty, number, &step.op)[0])
                }
            };
            let operands: Vec<_> = step.operands.iter().map(operand).collect();
            values.extend(step.build(&inside, &operands)?);
        }
        let returned = &values[values.len() - self.results.len()..];
        inside.op("func.return", returned).build(&[]);
        let results: Vec<_> = returned.iter().map(ValueLike::r#type).collect();
        b.op("func.func", &[])
            .attribute("sym_name", StringAttribute::new(b.context, &self.name))
            .attribute(
                "function_type",
                TypeAttribute::new(FunctionType::new(b.context, &parameters, &results).into()),
            )
            .region(body)
            .build(&[]);
        Ok(())
    }
}

impl From<&ArrayType> for Shaped {
    fn from(ArrayType { dtype, shape }: &ArrayType) -> Self {
        Self { dtype: *dtype, sizes: shape.iter().map(|&size| Some(size as i64)).collect() }
    }
}

impl Shaped {
    fn ty<'c>(&self, b: &Builder<'c>, passing: &Passing) -> Type<'c> {
        let (element, sizes) = (b.element_type(self.dtype.element), types::with_dynamic_marks(&self.sizes));
        let row_major = || MemRefType::new(element, &sizes, None, None).into();
        match passing {
            Passing::Scalar => element,
            Passing::Tensor => RankedTensorType::new(bytemuck::cast_slice(&sizes), element, None).into(),
            Passing::MemRef(Layout::Contiguous) => row_major(),
            Passing::MemRef(Layout::Strided { strides, offset }) => types::strided(
                row_major(),
                &self.sizes,
                types::Layout { strides: strides.clone(), offset: *offset },
            ),
        }
    }

    /// Gives the filled tensor, or nothing for a memref. To the user, filling is part of `op`.
    fn fill<'c>(&self, b: &Builder<'c>, array: Value<'c>, number: Number, op: &Definition) -> Vec<Value<'c>> {
        let (body, inside, _) = b.region(&[self.ty(b, &Passing::Scalar)]);
        inside.op("linalg.yield", &[constant(&inside, number, self.dtype.element)]).build(&[]);
        let rank = self.sizes.len();
        let loops = Loops::new(b.context, &[(0..rank).map(Expr::Dim).collect()], &vec![false; rank]);
        let fill = generic::build(b, &[], &[array], loops, body);
        generalize::set_names(b.context, fill, [&op.name]);
        results(fill)
    }
}

impl StepOperand {
    /// How many sizes the function takes for it.
    fn size_count(&self) -> usize {
        let Self::New(shaped, _) = self else { return 0 };
        shaped.sizes.iter().filter(|size| size.is_none()).count()
    }
}

impl Step {
    fn build<'c>(&self, b: &Builder<'c>, operands: &[Value<'c>]) -> Result<Vec<Value<'c>>> {
        let operand_type = |value: &Value| verify::OperandType {
            element: types::element_type(value.r#type()).expect("it was built from an element type"),
            sizes: types::shape(value.r#type()),
        };
        let operand_types: Vec<_> = operands.iter().map(operand_type).collect();
        let binding = verify::bind(&self.op, &operand_types, &self.attributes)?;
        Ok(generalize::build(b, &binding, operands, true))
    }
}

fn constant<'c>(b: &Builder<'c>, number: Number, element: ElementType) -> Value<'c> {
    let ty = b.element_type(element);
    match (element, number) {
        (ElementType::Complex(part), _) => {
            let part = |value| b.float(value, b.element_type(ElementType::Float(part)));
            b.op("complex.create", &<[f64; 2]>::from(number.parts()).map(part)).value(ty)
        }
        (ElementType::Int(_) | ElementType::Index, Number::Int(value)) => b.int(value as i64, ty),
        _ => b.float(number.parts().0, ty),
    }
}
