//! How the axes of a use's operands fit its loops.

use super::{Accessed, Attributes, Axis, Nests, OperandType, Space, op_error};
use crate::{
    affine::{BinaryOp, Expr},
    diagnostic::Result,
    scalar::ElementType,
    spec::{self, NodeId, OpSpec, Subscript, Tie},
};
use itertools::Itertools;

const USE_A_BORDER: &str =
    "to read outside an input, give it a border, as in TensorDef(..., pad=\"edge\") or pad=0";

#[derive(Clone, Debug)]
pub struct BoundAccess {
    pub operand: usize,
    pub element: ElementType,
    /// With attribute values in place of symbols.
    pub indices: Vec<Subscript>,
    /// For each dimension that may be longer than the loop that subscripts it, as a stencil's `I[i]` is, the
    /// axis that gives that loop's size. Linalg wants the two equal, so the operand is cut to it.
    pub cuts: Vec<Option<spec::Axis>>,
    /// For each dimension, whether the subscript may reach the operand's border.
    pub bordered: Vec<bool>,
}

impl BoundAccess {
    /// Its indexing map, if it can be an operand of a `linalg.generic`.
    pub fn map(&self) -> Option<Vec<Expr>> {
        self.indices
            .iter()
            .zip(&self.bordered)
            .map(|(index, bordered)| index.affine().filter(|_| !bordered).cloned())
            .collect()
    }
}

/// The sizes that must be equal in an op of several nests, as the space of a generic that runs no iteration.
/// Its last loop and its last operand are the empty ones, and an axis that no loop runs over is read at 0.
#[derive(Clone, Debug)]
pub struct Frame {
    pub space: Space,
    /// For each operand of the space but the last, the op's operand.
    pub operands: Vec<usize>,
}

/// Checks the sizes of a use. Gives its accesses, the axis that sizes each loop, and what is left to check.
pub(super) fn bind(
    spec: &OpSpec,
    op: &str,
    operands: &[OperandType],
    attributes: &Attributes,
) -> Result<(Vec<BoundAccess>, Vec<spec::Axis>, Nests)> {
    let axes = Axes { spec, op, operands, of_loops: spec.loop_axes(), ties: spec.ties() };
    let accesses: Vec<_> =
        spec.accesses.iter().map(|access| axes.access(access, attributes)).try_collect()?;
    let nests = if spec.is_plain() {
        let space = axes.one_nest(&accesses);
        space.conditions()?;
        Nests::One(space)
    } else {
        let frame = axes.frame();
        frame.space.conditions()?;
        axes.ranges(&frame, &[&accesses[..], &axes.linear_accesses(&accesses, attributes)].concat())
            .conditions()?;
        Nests::Several(frame)
    };
    Ok((accesses, (0..spec.loops.len()).map(|dim| axes.trip(dim)).collect(), nests))
}

struct Axes<'a> {
    spec: &'a OpSpec,
    op: &'a str,
    operands: &'a [OperandType],
    of_loops: Vec<Vec<spec::Axis>>,
    ties: Vec<Tie>,
}

impl Axes<'_> {
    fn size(&self, axis: spec::Axis) -> Option<i64> {
        self.operands[axis.operand].shape()[axis.dimension]
    }

    fn trip(&self, dim: usize) -> spec::Axis {
        let axes = self.of_loops[dim].iter().copied();
        axes.min_by_key(|&axis| self.size(axis).is_none()).expect("a definition gives each loop a size")
    }

    fn name(&self, operand: usize) -> String {
        format!("'{}'", self.spec.operands[operand].name)
    }

    /// Whether an axis is as long as a loop in every use that passes its checks.
    fn matches(&self, axis: spec::Axis, dim: usize) -> bool {
        let own = &self.of_loops[dim];
        let is_tied = |tie: &Tie| tie.axes.contains(&axis) && own.iter().any(|it| tie.axes.contains(it));
        let is_exact = self.size(axis).is_some() && self.size(axis) == self.size(self.trip(dim));
        own.contains(&axis) || self.ties.iter().any(is_tied) || is_exact
    }

    fn cut(&self, axis: spec::Axis, index: &Subscript) -> Option<spec::Axis> {
        let spec = self.spec;
        let dim = index.as_dim().filter(|_| !spec.is_rank_polymorphic() && !spec.has_border(axis))?;
        // A declared number that is still in doubt needs one access that shows the whole axis.
        let is_in_doubt = spec.literal_size(axis).is_some_and(|literal| self.size(axis) != Some(literal))
            && spec.subscripts(axis).all(|index| index.as_dim().is_some())
            && spec.subscripts(axis).next() == Some(index);
        (!self.matches(axis, dim) && !is_in_doubt).then(|| self.trip(dim))
    }

    fn access(&self, access: &spec::Access, attributes: &Attributes) -> Result<BoundAccess> {
        let (spec, operand) = (self.spec, access.operand);
        let bind = |index: &Subscript| -> Result<Subscript> {
            let Subscript::Affine(index) = index else { return Ok(Subscript::Computed) };
            index.bind_symbols(|symbol| attributes.symbol(spec, symbol)).map(Subscript::Affine).map_err(
                |fault| {
                    let message = format!("index {} {fault} with these attributes", spec.index_text(index));
                    op_error(self.op, message).note("the index is here", spec.place(access.span)).into()
                },
            )
        };
        let indices: Vec<_> = match spec.is_rank_polymorphic() {
            true => (0..self.operands[operand].shape().len()).map(Expr::Dim).map(Subscript::Affine).collect(),
            false => access.indices.iter().map(bind).try_collect()?,
        };
        let axes = || (0..).map(|dimension| spec::Axis { operand, dimension }).zip(&indices);
        let cuts = axes().map(|(axis, index)| self.cut(axis, index)).collect();
        let is_bordered = |(axis, index): (_, &Subscript)| {
            let is_inside = |dim| spec.is_rank_polymorphic() || self.matches(axis, dim);
            spec.has_border(axis) && !index.as_dim().is_some_and(is_inside)
        };
        let bordered = axes().map(is_bordered).collect();
        Ok(BoundAccess { operand, element: self.operands[operand].element, indices, cuts, bordered })
    }

    /// A subscript that only the running program can check stands as 0 on an axis of unknown size.
    fn accessed(&self, access: &BoundAccess) -> Accessed {
        let axis = |(dimension, &own): (usize, &Option<i64>)| {
            match access.indices[dimension].affine().filter(|_| !access.bordered[dimension]) {
                // A cut never lengthens, so an operand that is too short still disagrees with its loop.
                Some(index) => (
                    access.cuts[dimension].map_or(own, |trip| Some(own?.min(self.size(trip)?))),
                    index.clone(),
                ),
                None => (None, Expr::Const(0)),
            }
        };
        let (sizes, indices) = self.operands[access.operand].shape().iter().enumerate().map(axis).unzip();
        Accessed { name: self.name(access.operand), sizes, indices }
    }

    /// The op's space around `operands`. `locate` finds an axis of the op among them.
    fn space(&self, operands: Vec<Accessed>, locate: impl Fn(spec::Axis) -> Option<Axis>) -> Space {
        let spec = self.spec;
        let loops = match spec.is_rank_polymorphic() {
            true => {
                (0..self.operands[spec.inputs().len()].shape().len()).map(|dim| format!("d{dim}")).collect()
            }
            false => spec.loops.iter().map(|it| it.name.clone()).collect(),
        };
        // Axes that one loop runs over are equal already.
        let loop_of = |axis: &Axis| operands[axis.operand].indices[axis.dim].as_dim().ok_or(*axis);
        let pairs = |tie: &Tie| {
            let axes = tie.axes.iter().filter_map(|&axis| locate(axis)).unique_by(loop_of).collect_vec();
            axes.iter().skip(1).map(|&axis| [axes[0], axis]).collect_vec()
        };
        let ties = self.ties.iter().flat_map(pairs).collect();
        let literals =
            spec.axes().filter_map(|axis| Some((locate(axis)?, spec.literal_size(axis)?))).collect();
        Space { op: self.op.into(), loops, operands, ties, literals, advice: Some(USE_A_BORDER) }
    }

    fn one_nest(&self, accesses: &[BoundAccess]) -> Space {
        let uncut = |axis: spec::Axis| {
            let is_whole = |it: &BoundAccess| it.operand == axis.operand && it.cuts[axis.dimension].is_none();
            Some(Axis { operand: accesses.iter().position(is_whole)?, dim: axis.dimension })
        };
        self.space(accesses.iter().map(|access| self.accessed(access)).collect(), uncut)
    }

    fn frame(&self) -> Frame {
        let (mut operands, mut accessed) = (Vec::new(), Vec::new());
        for (operand, given) in self.operands.iter().enumerate().filter(|(_, it)| !it.shape().is_empty()) {
            let loops_over = |dimension| {
                let axis = spec::Axis { operand, dimension };
                self.of_loops.iter().positions(|axes| axes.contains(&axis)).collect_vec()
            };
            let loops = (0..given.shape().len()).map(loops_over).collect_vec();
            // The operand appears once for each loop that runs over one of its axes.
            for copy in 0..loops.iter().map(Vec::len).fold(1, usize::max) {
                let index =
                    |loops: &Vec<usize>| loops.get(copy).map_or(Expr::Const(0), |&dim| Expr::Dim(dim));
                let indices = loops.iter().map(index).collect();
                accessed.push(Accessed { name: self.name(operand), sizes: given.shape().into(), indices });
                operands.push(operand);
            }
        }
        let indices = vec![Expr::Dim(self.of_loops.len())];
        accessed.push(Accessed { name: "nothing".into(), sizes: vec![Some(0)], indices });
        let locate = |axis: spec::Axis| {
            Some(Axis { operand: operands.iter().position(|&it| it == axis.operand)?, dim: axis.dimension })
        };
        let mut space = self.space(accessed, locate);
        space.loops.push("none".into());
        Frame { space, operands }
    }

    /// The reads and writes at computed subscripts that known sizes make linear, as affine accesses.
    fn linear_accesses(&self, accesses: &[BoundAccess], attributes: &Attributes) -> Vec<BoundAccess> {
        let (spec, expressions) = (self.spec, self.spec.index_expressions());
        let value = |symbol| attributes.symbol(spec, symbol).or_else(|| self.size(spec.symbol_axis(symbol)?));
        let linear = |&node: &NodeId| {
            let index = expressions[node].as_ref()?.bind_symbols(value).ok()?;
            let is_linear = |part: &Expr| {
                matches!(
                    part,
                    Expr::Dim(_) | Expr::Const(_) | Expr::Binary(BinaryOp::Add | BinaryOp::Mul, ..)
                )
            };
            // A loop alone would be taken to run over the whole axis.
            (index.walk().all(is_linear) && index.as_dim().is_none()).then_some(Subscript::Affine(index))
        };
        let reads = spec.body.iter().filter_map(|node| Some((node.kind.access()?, node.kind.arguments())));
        let all = reads.chain(spec.assignments.iter().map(|it| (it.access, &it.computed[..])));
        let known = all.filter(|(_, computed)| computed.iter().any(|node| linear(node).is_some())).map(
            |(access, computed)| {
                let mut access = accesses[access].clone();
                let holes = access.indices.iter_mut().filter(|index| **index == Subscript::Computed);
                holes
                    .zip(computed)
                    .for_each(|(hole, node)| *hole = linear(node).unwrap_or(Subscript::Computed));
                access
            },
        );
        known.collect()
    }

    /// The space in which a subscript is out of range if it is in its own nest. An empty loop excuses only
    /// the accesses that use it.
    fn ranges(&self, frame: &Frame, accesses: &[BoundAccess]) -> Space {
        let mut operands = frame.space.operands[..frame.operands.len()].to_vec();
        for Accessed { sizes, indices, .. } in &mut operands {
            let is_unchecked =
                |(size, index): &(&mut _, &Expr)| **size == Some(0) || index.as_dim().is_none();
            sizes.iter_mut().zip(indices.iter()).filter(is_unchecked).for_each(|(size, _)| *size = None);
        }
        let runs = |access: &&BoundAccess| {
            let mut loops = access.indices.iter().flat_map(|index| index.loops().iter());
            loops.all(|dim| self.size(self.trip(dim)) != Some(0))
        };
        operands.extend(accesses.iter().filter(runs).map(|access| self.accessed(access)));
        self.space(operands, |_| None)
    }
}
