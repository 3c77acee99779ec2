//! One checked use of an op: its types, its attribute values and its indexing maps.

use super::{
    AttributeValue, BoundAccess, Definition, Frame, Space, attributes::Attributes, axes, op_error, types,
};
use crate::{
    diagnostic::{Diagnostic, Error, Result},
    limits,
    scalar::ElementType,
    spec::{self, Callee, Function, NodeId, NodeKind, OpSpec, OperandKind},
};
use itertools::Itertools;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OperandType {
    pub element: ElementType,
    /// `None` for a scalar. A size of `None` is dynamic.
    pub sizes: Option<Vec<Option<i64>>>,
}

impl OperandType {
    pub fn scalar(element: ElementType) -> Self {
        Self { element, sizes: None }
    }

    pub fn array(element: ElementType, sizes: &[i64]) -> Self {
        Self { element, sizes: Some(sizes.iter().copied().map(Some).collect()) }
    }

    /// The sizes; none for a scalar.
    pub fn shape(&self) -> &[Option<i64>] {
        self.sizes.as_deref().unwrap_or_default()
    }
}

/// A use that has passed every static check. Only [`bind`] makes one.
#[derive(Clone, Debug)]
pub struct Binding<'d> {
    pub spec: &'d OpSpec,
    pub operands: Vec<OperandType>,
    /// One for each access of the spec.
    pub accesses: Vec<BoundAccess>,
    /// For each loop, the axis that gives its size: a static one if there is any.
    pub trips: Vec<spec::Axis>,
    pub nests: Nests,
    types: Vec<ElementType>,
    attributes: Attributes,
}

/// What must hold of the sizes of a use.
#[derive(Clone, Debug)]
pub enum Nests {
    /// The op is one `linalg.generic`, with one operand for each access.
    One(Space),
    /// Each generic then checks its own subscripts.
    Several(Frame),
}

/// Checks a use of an op. `operands` are its inputs, then its outputs.
pub fn bind<'d>(
    definition: &'d Definition,
    operands: &[OperandType],
    attributes: &[(String, AttributeValue)],
) -> Result<Binding<'d>> {
    Binding::new(definition, &definition.name, operands, attributes)
}

impl<'d> Binding<'d> {
    /// As [`bind`], for a use that messages call `op`.
    pub fn new(
        definition: &'d Definition,
        op: &str,
        operands: &[OperandType],
        attributes: &[(String, AttributeValue)],
    ) -> Result<Self> {
        let spec: &OpSpec = definition;
        let counted = match operands.len() == spec.operands.len() {
            true => Ok(()),
            false => Err(Self::count_error(spec, op, format!("{} operands", operands.len())).into()),
        };
        let (attributes, ()) = both(Attributes::bind(spec, op, attributes), counted)?;
        let elements: Vec<_> = operands.iter().map(|operand| operand.element).collect();
        let sized =
            check_ranks(spec, op, operands).and_then(|()| axes::bind(spec, op, operands, &attributes));
        let (types, (accesses, trips, nests)) = both(types::bind(spec, op, &elements, &attributes), sized)?;
        let binding = Self { spec, operands: operands.into(), accesses, trips, nests, types, attributes };
        binding.check_symbols(op).map(|()| binding)
    }

    /// Like a literal, a size that is known must fit the integer type that it takes.
    fn check_symbols(&self, op: &str) -> Result<()> {
        for (node, &ty) in self.spec.body.iter().zip(&self.types) {
            if let (NodeKind::Call(callee, arguments), ElementType::Int(bits @ ..64)) = (&node.kind, ty)
                && let cast = self.function(*callee)
                && cast.is_cast()
                && let NodeKind::Symbol(symbol) = self.spec.body[arguments[0]].kind
                && let Some(value) = self.symbol(symbol)
                && let digits = bits - u32::from(cast == Function::CastSigned)
                && !matches!(value >> digits, 0 | -1)
            {
                let message =
                    format!("cannot represent {}, which is {value}, in {ty}", self.spec.symbols[symbol].name);
                return Err(op_error(op, message)
                    .note("in this part of its definition", self.spec.place(node.span))
                    .into());
            }
        }
        Ok(())
    }

    /// The value of a symbol, unless it is a dynamic size.
    pub fn symbol(&self, symbol: usize) -> Option<i64> {
        self.attributes.symbol(self.spec, symbol).or_else(|| self.size(self.spec.symbol_axis(symbol)?))
    }

    /// `None` if it is dynamic.
    pub fn size(&self, axis: spec::Axis) -> Option<i64> {
        self.operands[axis.operand].shape()[axis.dimension]
    }

    /// The error for a use that has `found` in place of the operands that the op takes.
    pub fn count_error(spec: &OpSpec, op: &str, found: String) -> Diagnostic {
        let list = |operands: &[spec::Operand]| operands.iter().map(|operand| &operand.name).join(", ");
        op_error(
            op,
            format!("expects ins({}) outs({}), but has {found}", list(spec.inputs()), list(spec.outputs())),
        )
    }

    /// The type of a node of the spec's body.
    pub fn node_type(&self, node: NodeId) -> ElementType {
        self.types[node]
    }

    pub fn function(&self, callee: Callee) -> Function {
        self.attributes.function(callee)
    }
}

/// Both values, or the faults of both.
fn both<A, B>(first: Result<A>, second: Result<B>) -> Result<(A, B)> {
    match (first, second) {
        (Ok(first), Ok(second)) => Ok((first, second)),
        (first, second) => {
            let errors = first.err().into_iter().chain(second.err());
            Err(Error { diagnostics: errors.flat_map(|error| error.diagnostics).collect() })
        }
    }
}

fn check_ranks(spec: &OpSpec, op: &str, operands: &[OperandType]) -> Result<()> {
    // The rank that a rank-polymorphic op runs at.
    let loops = operands[spec.inputs().len()].shape().len();
    let mut faults = Vec::new();
    for (position, (declared, given)) in spec.operands.iter().zip(operands).enumerate() {
        let (name, rank) = (&declared.name, given.shape().len());
        let wanted = if spec.is_rank_polymorphic() { loops } else { spec.rank(position) };
        let found = if given.sizes.is_some() { format!("has rank {rank}") } else { "is a scalar".into() };
        let broadcasts = spec.is_rank_polymorphic() && declared.kind != OperandKind::Output && rank == 0;
        let expected = match declared.kind {
            _ if rank > limits::RANK => format!("to have a rank within the limit of {}", limits::RANK),
            OperandKind::Scalar if rank == 0 => continue,
            OperandKind::Scalar => "to be a scalar".into(),
            OperandKind::Output if given.sizes.is_none() => "to be a tensor or a memref".into(),
            _ if rank == wanted || broadcasts => continue,
            _ => format!("to have rank {wanted}"),
        };
        faults.push(op_error(op, format!("expects '{name}' {expected}, but it {found}")));
    }
    Error::check(faults)
}
