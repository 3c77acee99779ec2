//! A function made of a few uses of named ops, and its IR.

use crate::{
    affine::Expr,
    array::{Array, DType, Number},
    diagnostic::Result,
    generalize,
    library::{Definition, Library},
    mlir::{
        self,
        builder::{Builder, Value, results},
        generic::{self, Loops},
    },
    runtime::Kind,
    scalar::ElementType,
    spec::{AttributeKind, DataAttribute, DataForm, Function},
};
use melior::{
    Context,
    ir::{
        Attribute, Location, Module, Type, ValueLike,
        attribute::{
            ArrayAttribute, DenseElementsAttribute, FloatAttribute, IntegerAttribute, StringAttribute,
            TypeAttribute,
        },
        r#type::{FunctionType, MemRefType, RankedTensorType},
    },
};

/// Values are numbered in order: the parameters, then the results of each step.
pub(crate) struct Graph {
    pub name: String,
    pub parameters: Vec<(Kind, Shaped)>,
    pub steps: Vec<Step>,
    /// The types of the last step's results, which the function returns.
    pub results: Vec<DType>,
    /// The user's op, whose address is in the cache's key.
    pub _origin: Option<Definition>,
}

#[derive(Clone, Debug)]
pub(crate) struct Shaped {
    pub dtype: DType,
    pub shape: Vec<usize>,
}

pub(crate) struct Step {
    pub op: Definition,
    /// One for each attribute of the op.
    pub attributes: Vec<Option<Setting>>,
    pub operands: Vec<Operand>,
}

/// The value of an attribute, known to be of its kind.
#[derive(Clone)]
pub(crate) enum Setting {
    Numbers(Vec<Number>),
    Function(Function),
}

pub(crate) enum Operand {
    Value(usize),
    /// A new tensor, filled with the number if there is one.
    New(Shaped, Option<Number>),
}

impl Graph {
    /// The checked and generalized module.
    pub fn build<'c>(&self, context: &'c Context, options: generalize::Options) -> Result<Module<'c>> {
        context.set_allow_unregistered_dialects(true);
        mlir::load_dialects(context, &["func", "linalg", "complex"]);
        let mut module = Module::new(Location::unknown(context));
        self.function(&Builder::at_end(context, module.body(), Location::unknown(context)));
        let mut library = Library::standard();
        self.steps.iter().try_for_each(|step| library.add(step.op.clone()))?;
        generalize::in_place(context, &mut module, &library, options)?;
        Ok(module)
    }

    /// Gives back the signs that MLIR's integers do not carry.
    pub fn restore_signs(&self, results: &mut [Array]) {
        let unsigned = results.iter_mut().zip(&self.results).filter(|(_, dtype)| dtype.unsigned);
        unsigned.for_each(|(result, _)| result.mark_unsigned());
    }

    fn function(&self, b: &Builder) {
        let parameters: Vec<_> = self.parameters.iter().map(|(kind, shaped)| shaped.ty(b, *kind)).collect();
        let (body, inside, mut values) = b.region(&parameters);
        for step in &self.steps {
            values.extend(step.build(&inside, &values));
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
    }
}

impl Shaped {
    fn ty<'c>(&self, b: &Builder<'c>, kind: Kind) -> Type<'c> {
        let element = b.element_type(self.dtype.element);
        match kind {
            Kind::Scalar => element,
            Kind::Tensor => RankedTensorType::new(bytemuck::cast_slice(&self.shape), element, None).into(),
            Kind::MemRef => MemRefType::new(element, bytemuck::cast_slice(&self.shape), None, None).into(),
        }
    }

    fn new_tensor<'c>(&self, b: &Builder<'c>, fill: Option<Number>) -> Value<'c> {
        let empty = b.op("tensor.empty", &[]).value(self.ty(b, Kind::Tensor));
        let Some(number) = fill else { return empty };
        let (body, inside, _) = b.region(&[self.ty(b, Kind::Scalar)]);
        inside.op("linalg.yield", &[constant(&inside, number, self.dtype.element)]).build(&[]);
        let rank = self.shape.len();
        let loops = Loops::new(b.context, &[(0..rank).map(Expr::Dim).collect()], &vec![false; rank]);
        results(generic::build(b, &[], &[empty], loops, body))[0]
    }
}

impl Step {
    fn build<'c>(&self, b: &Builder<'c>, values: &[Value<'c>]) -> Vec<Value<'c>> {
        let operand = |operand: &Operand| match operand {
            Operand::Value(index) => values[*index],
            Operand::New(shaped, fill) => shaped.new_tensor(b, *fill),
        };
        let operands: Vec<_> = self.operands.iter().map(operand).collect();
        let outputs = operands[self.op.inputs().len()..].iter().map(ValueLike::r#type);
        let result_types: Vec<_> = outputs.filter(melior::ir::TypeLike::is_tensor).collect();
        let mut op = b.op(&format!("rlinalg.{}", self.op.name), &operands);
        for (declared, setting) in self.op.attributes.iter().zip(&self.attributes) {
            let value = match (&declared.kind, setting) {
                (AttributeKind::Data(data), Some(Setting::Numbers(numbers))) => {
                    data_attribute(b, data, numbers)
                }
                // The C API has no constructor for the dialect's enums.
                (AttributeKind::Function { kind, .. }, Some(Setting::Function(function))) => {
                    Attribute::parse(b.context, &format!("#linalg.{kind}_fn<{function}>"))
                        .expect("linalg has each function of these kinds")
                }
                _ => continue,
            };
            op = op.attribute(&declared.name, value);
        }
        results(op.build(&result_types))
    }
}

fn data_attribute<'c>(b: &Builder<'c>, data: &DataAttribute, numbers: &[Number]) -> Attribute<'c> {
    let elements: Vec<_> = numbers.iter().map(|&number| number_attribute(b, number, data.element)).collect();
    match &data.form {
        DataForm::Scalar => elements[0],
        DataForm::Array => ArrayAttribute::new(b.context, &elements).into(),
        DataForm::Dense(shape) => {
            let ty = Shaped { dtype: data.element.into(), shape: shape.clone() }.ty(b, Kind::Tensor);
            DenseElementsAttribute::new(ty, &elements).expect("the type is a tensor").into()
        }
    }
}

fn number_attribute<'c>(b: &Builder<'c>, number: Number, element: ElementType) -> Attribute<'c> {
    match number {
        Number::Int(value) if !element.is_float() => {
            IntegerAttribute::new(b.element_type(element), value as i64).into()
        }
        _ => FloatAttribute::new(b.context, b.element_type(element), number.parts().0).into(),
    }
}

fn constant<'c>(b: &Builder<'c>, number: Number, element: ElementType) -> Value<'c> {
    let ty = b.element_type(element);
    let ElementType::Complex(part) = element else {
        return b
            .op("arith.constant", &[])
            .attribute("value", number_attribute(b, number, element))
            .value(ty);
    };
    let parts =
        <[f64; 2]>::from(number.parts()).map(|x| b.float(x, b.element_type(ElementType::Float(part))));
    b.op("complex.create", &parts).value(ty)
}
