//! A function made of a few uses of named ops, and its IR.

use crate::{
    affine::Expr,
    array::{Array, DType, Number},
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
    scalar::ElementType,
    verify::{self, AttributeValue},
};
use melior::{
    Context,
    ir::{
        Location, Module, Type, ValueLike,
        attribute::{StridedLayoutAttribute, StringAttribute, TypeAttribute},
        r#type::{FunctionType, MemRefType, RankedTensorType},
    },
};

/// Values are numbered in order: the parameters, then the results of each step.
pub(crate) struct Graph {
    pub name: String,
    pub parameters: Vec<(Passing, ArrayType)>,
    pub steps: Vec<Step>,
    /// The types of the last step's results, which the function returns.
    pub results: Vec<DType>,
    /// The user's op, whose address is in the cache's key.
    pub _origin: Option<Definition>,
}

pub(crate) enum Passing {
    Scalar,
    Tensor,
    /// Row-major, if it has no strides.
    MemRef {
        strides: Option<Vec<isize>>,
    },
}

pub(crate) struct Step {
    pub op: Definition,
    pub attributes: Vec<(String, AttributeValue)>,
    pub operands: Vec<StepOperand>,
}

pub(crate) enum StepOperand {
    Value(usize),
    /// A new tensor, filled with the number if there is one.
    New(ArrayType, Option<Number>),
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

    fn function(&self, b: &Builder) -> Result<()> {
        let parameters: Vec<_> =
            self.parameters.iter().map(|(passing, shaped)| shaped.ty(b, passing)).collect();
        let (body, inside, mut values) = b.region(&parameters);
        for step in &self.steps {
            values.extend(step.build(&inside, &values)?);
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

impl ArrayType {
    fn ty<'c>(&self, b: &Builder<'c>, passing: &Passing) -> Type<'c> {
        let element = b.element_type(self.dtype.element);
        match passing {
            Passing::Scalar => element,
            Passing::Tensor => RankedTensorType::new(bytemuck::cast_slice(&self.shape), element, None).into(),
            Passing::MemRef { strides } => {
                let strided = |strides: &Vec<_>| {
                    StridedLayoutAttribute::new(b.context, 0, bytemuck::cast_slice(strides)).into()
                };
                MemRefType::new(
                    element,
                    bytemuck::cast_slice(&self.shape),
                    strides.as_ref().map(strided),
                    None,
                )
                .into()
            }
        }
    }

    fn new_tensor<'c>(&self, b: &Builder<'c>, fill: Option<Number>) -> Value<'c> {
        let empty = b.op("tensor.empty", &[]).value(self.ty(b, &Passing::Tensor));
        let Some(number) = fill else { return empty };
        let (body, inside, _) = b.region(&[self.ty(b, &Passing::Scalar)]);
        inside.op("linalg.yield", &[constant(&inside, number, self.dtype.element)]).build(&[]);
        let rank = self.shape.len();
        let loops = Loops::new(b.context, &[(0..rank).map(Expr::Dim).collect()], &vec![false; rank]);
        results(generic::build(b, &[], &[empty], loops, body))[0]
    }
}

impl Step {
    fn build<'c>(&self, b: &Builder<'c>, values: &[Value<'c>]) -> Result<Vec<Value<'c>>> {
        let operand = |operand: &StepOperand| match operand {
            StepOperand::Value(index) => values[*index],
            StepOperand::New(shaped, fill) => shaped.new_tensor(b, *fill),
        };
        let operands: Vec<_> = self.operands.iter().map(operand).collect();
        let operand_type = |value: &Value| verify::OperandType {
            element: types::element_type(value.r#type()).expect("it was built from an element type"),
            sizes: types::shape(value.r#type()),
        };
        let operand_types: Vec<_> = operands.iter().map(operand_type).collect();
        let binding = verify::bind(&self.op, &operand_types, &self.attributes)?;
        Ok(generalize::build(b, &binding, &operands, true))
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
