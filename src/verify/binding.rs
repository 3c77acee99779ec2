//! One checked use of an op: its types, its attribute values and its indexing maps.

use super::{Accessed, AttributeValue, Axis, Definition, Space, attributes::Attributes, op_error, types};
use crate::{
    affine::Expr,
    diagnostic::{Diagnostic, Error, Result},
    limits,
    scalar::ElementType,
    spec::{self, Callee, Function, LoopKind, NodeId, OpSpec, OperandKind},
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
    /// One for each access of the spec, and so for each operand of the `linalg.generic`.
    pub accesses: Vec<BoundAccess>,
    /// For each loop, whether it is a reduction.
    pub reductions: Vec<bool>,
    /// The sizes and indices of `accesses`.
    pub space: Space,
    types: Vec<ElementType>,
    attributes: Attributes,
}

#[derive(Clone, Debug)]
pub struct BoundAccess {
    pub operand: usize,
    pub element: ElementType,
    /// With attribute values in place of symbols.
    pub indices: Vec<Expr>,
    /// For each dimension that may be longer than the loop that subscripts it, as a stencil's `I[i]` is, the
    /// axis that gives that loop's size. Linalg wants the two equal, so the operand is cut to it.
    pub cuts: Vec<Option<spec::Axis>>,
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
        let (types, (accesses, space)) =
            both(types::bind(spec, op, &elements, &attributes), bind_sizes(spec, op, operands, &attributes))?;
        let reduces =
            |index| spec.loops.get(index).is_some_and(|it: &spec::Loop| it.kind == LoopKind::Reduction);
        let reductions = (0..space.loops.len()).map(reduces).collect();
        Ok(Self { spec, accesses, reductions, space, types, attributes })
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

fn bind_sizes(
    spec: &OpSpec,
    op: &str,
    operands: &[OperandType],
    attributes: &Attributes,
) -> Result<(Vec<BoundAccess>, Space)> {
    let rank = operands[spec.inputs().len()].shape().len();
    check_ranks(spec, op, operands, rank)?;
    let (loop_axes, ties) = (spec.loop_axes(), spec.ties());
    let size = |axis: spec::Axis| operands[axis.operand].shape()[axis.dimension];
    let cut = |axis: spec::Axis, index: &Expr| {
        let axes = loop_axes.get(index.as_dim()?)?;
        let is_tied =
            |tie: &spec::Tie| tie.axes.contains(&axis) && axes.iter().any(|it| tie.axes.contains(it));
        let trip = *axes.iter().min_by_key(|&&axis| size(axis).is_none())?;
        let is_exact = size(axis).is_some() && size(axis) == size(trip);
        // A declared number that is still in doubt needs one access that shows the whole axis.
        let is_in_doubt = spec.literal_size(axis).is_some_and(|literal| size(axis) != Some(literal))
            && spec.subscripts(axis).all(|index| index.as_dim().is_some())
            && spec.subscripts(axis).next() == Some(index);
        (!axes.contains(&axis) && !ties.iter().any(is_tied) && !is_exact && !is_in_doubt).then_some(trip)
    };
    let mut space = Space { op: op.into(), ..Space::default() };
    let mut accesses = Vec::new();
    for access in &spec.accesses {
        let (operand, shape) = (access.operand, operands[access.operand].shape());
        let indices = match spec.is_rank_polymorphic() {
            true => (0..shape.len()).map(Expr::Dim).collect(),
            false => bind_indices(spec, op, access, attributes)?,
        };
        let axes = (0..indices.len()).map(|dimension| spec::Axis { operand, dimension });
        let cuts: Vec<_> = axes.zip(&indices).map(|(axis, index)| cut(axis, index)).collect();
        // A cut never lengthens, so an operand that is too short still disagrees with its loop.
        let sizes =
            shape.iter().zip(&cuts).map(|(&own, cut)| cut.map_or(own, |trip| Some(own?.min(size(trip)?))));
        let name = format!("'{}'", spec.operands[operand].name);
        space.operands.push(Accessed { name, sizes: sizes.collect(), indices: indices.clone() });
        accesses.push(BoundAccess { operand, element: operands[operand].element, indices, cuts });
    }
    space.loops = match spec.is_rank_polymorphic() {
        true => (0..rank).map(|dim| format!("d{dim}")).collect(),
        false => spec.loops.iter().map(|it| it.name.clone()).collect(),
    };
    space.ties = ties.iter().flat_map(|tie| tied_axes(tie, &accesses)).collect();
    let literal = |axis| Some((uncut(axis, &accesses)?, spec.literal_size(axis)?));
    space.literals = spec.axes().filter_map(literal).collect();
    space.conditions()?;
    Ok((accesses, space))
}

/// The pairs of a tie that no loop makes equal already, as axes of uncut accesses.
fn tied_axes(tie: &spec::Tie, accesses: &[BoundAccess]) -> Vec<[Axis; 2]> {
    let loop_of = |axis: &Axis| accesses[axis.operand].indices[axis.dim].as_dim().ok_or(*axis);
    let axes: Vec<_> = tie.axes.iter().filter_map(|&axis| uncut(axis, accesses)).unique_by(loop_of).collect();
    axes.iter().skip(1).map(|&axis| [axes[0], axis]).collect()
}

/// An operand's axis in the first access that has all of it.
fn uncut(axis: spec::Axis, accesses: &[BoundAccess]) -> Option<Axis> {
    let is_whole = |it: &BoundAccess| it.operand == axis.operand && it.cuts[axis.dimension].is_none();
    Some(Axis { operand: accesses.iter().position(is_whole)?, dim: axis.dimension })
}

fn bind_indices(
    spec: &OpSpec,
    op: &str,
    access: &spec::Access,
    attributes: &Attributes,
) -> Result<Vec<Expr>> {
    let bind = |index: &Expr| {
        index.bind_symbols(|symbol| attributes.symbol(spec, symbol)).map_err(|fault| {
            let message = format!("index {} {fault} with these attributes", spec.index_text(index));
            op_error(op, message).note("the index is here", spec.place(access.span)).into()
        })
    };
    access.indices.iter().map(bind).collect()
}

/// `loops` is the rank that a rank-polymorphic op runs at.
fn check_ranks(spec: &OpSpec, op: &str, operands: &[OperandType], loops: usize) -> Result<()> {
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
