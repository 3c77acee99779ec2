//! What a call on arrays leaves open: types by NumPy's rules, shapes, and where new outputs start.
//!
//! It sees only the types and shapes of the arguments, so it also serves callers that have no arrays yet.

mod body;
mod booleans;
mod floats;
mod identity;
mod instance;
mod shapes;
mod size;
mod types;

pub use body::BodyBuilder;
pub use types::declared;

use crate::{
    affine::Poly,
    array::{DType, Number},
    diagnostic::{Diagnostic, Result},
    spec::{OpSpec, OperandKind},
    verify::{self, AttributeValue, Attributes, Definition, OperandType},
};
use instance::Instance;
use std::collections::BTreeMap;
use types::Types;

/// An array without its elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArrayType {
    /// The type of its elements.
    pub dtype: DType,
    /// The size of each axis.
    pub shape: Vec<usize>,
}

/// An argument without its value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ArgumentType {
    /// An array.
    Array(ArrayType),
    /// A plain number, with the type that NumPy gives it on its own. It widens no array of its kind.
    Number(DType),
}

impl ArgumentType {
    pub(crate) fn array(&self) -> Option<&ArrayType> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    pub(crate) fn dtype(&self) -> DType {
        let (Self::Array(ArrayType { dtype, .. }) | Self::Number(dtype)) = self;
        *dtype
    }

    pub(crate) fn shape(&self) -> &[usize] {
        self.array().map_or(&[], |array| &array.shape)
    }
}

/// What a caller says.
pub struct Call<'a> {
    pub op: &'a Definition,
    /// For each operand, its argument. A new output has none.
    pub given: &'a [Option<ArgumentType>],
    pub attributes: &'a [(String, AttributeValue)],
    /// By type variable or operand.
    pub types: &'a BTreeMap<String, DType>,
    /// By output.
    pub shapes: &'a BTreeMap<String, Vec<usize>>,
}

/// What follows from it.
pub struct Inferred {
    /// The op with fixed types, which means in MLIR what the call would in NumPy.
    pub definition: Definition,
    pub operands: Vec<ArrayType>,
    /// For each size of each operand, its [formula](size::Size::formula).
    pub formulas: Vec<Vec<Option<Poly>>>,
    /// For each output, what a new one starts from: `None` if that does not matter, and an error if only
    /// the caller can know.
    pub starts: Vec<Result<Option<Number>, Diagnostic>>,
}

impl Call<'_> {
    /// Fails if the arguments do not suit the op.
    pub fn infer(&self) -> Result<Inferred> {
        let op = self.op;
        let attributes = Attributes::bind(op, &op.name, self.attributes)?;
        let types = Types::bind(op, self.given, self.types, &attributes)?;
        let shapes = shapes::infer(op, self.given, self.shapes, &attributes)?;
        let instance = Instance { op, types: &types, attributes: &attributes, given: self.attributes };
        let array = |(position, shape): (_, &Vec<size::Size>)| ArrayType {
            dtype: types.operand(position),
            shape: shape.iter().map(|size| size.value as usize).collect(),
        };
        let outputs = op.inputs().len()..op.operands.len();
        let inferred = Inferred {
            definition: instance.definition()?,
            operands: shapes.iter().enumerate().map(array).collect(),
            formulas: shapes
                .into_iter()
                .map(|shape| shape.into_iter().map(|it| it.formula).collect())
                .collect(),
            starts: outputs.map(|output| identity::start(&instance, output)).collect(),
        };
        verify::bind(&inferred.definition, &inferred.operand_types(), self.attributes)?;
        Ok(inferred)
    }
}

impl Inferred {
    /// The op, with loops of its own if it takes any rank.
    pub fn spec_at_ranks(&self) -> OpSpec {
        let spec = &self.definition;
        if !spec.is_rank_polymorphic() {
            return OpSpec::clone(spec);
        }
        let (inputs, outputs) = self.operands.split_at(spec.inputs().len());
        let have_rank: Vec<_> = inputs.iter().map(|input| !input.shape.is_empty()).collect();
        spec.at_rank(outputs[0].shape.len(), &have_rank)
    }

    pub fn operand_types(&self) -> Vec<OperandType> {
        let declared = self.definition.operands.iter().map(|operand| operand.kind);
        let operand_type = |(kind, ArrayType { dtype, shape }): (_, &ArrayType)| match kind {
            OperandKind::Scalar => OperandType::scalar(dtype.element),
            _ => OperandType::array(dtype.element, bytemuck::cast_slice(shape)),
        };
        declared.zip(&self.operands).map(operand_type).collect()
    }
}

/// "'matmul' has no attribute 'x'", with the nearest of `known` or else all of them.
pub fn unknown_name(op: &str, what: &str, name: &str, known: &[&str]) -> Diagnostic {
    let error = Diagnostic::error(format!("'{op}' has no {what} '{name}'"));
    let error = error.hint_if_any((!known.is_empty()).then(|| format!("it has: {}", known.join(", "))));
    error.suggest(name, known.iter().copied())
}
