//! Shapes for the outputs that a call leaves open.
//!
//! This only proposes sizes. The verifier then checks them as it does any use.

use super::{
    ArgumentType,
    size::{self, Size},
};
use crate::{
    affine::{Expr, Poly},
    diagnostic::Diagnostic,
    spec::{Axis, OpSpec, OperandKind},
    verify::Attributes,
};
use itertools::Itertools;
use std::collections::BTreeMap;

/// No loop that an array bounds is this long.
const UNBOUNDED: i64 = 1 << 48;

/// The shape of each operand.
pub fn infer(
    op: &OpSpec,
    given: &[Option<ArgumentType>],
    shapes: &BTreeMap<String, Vec<usize>>,
    attributes: &Attributes,
) -> Result<Vec<Vec<Size>>, Diagnostic> {
    let mut parameters = (0..).map(Poly::param);
    let mut size = |&value: &usize| Size { value: value as i64, formula: parameters.next() };
    let known = known_shapes(op, given, shapes)?.into_iter();
    let known = known.map(|shape| Some(shape?.iter().map(&mut size).collect_vec())).collect_vec();
    if known.iter().all(Option::is_some) {
        return Ok(known.into_iter().flatten().collect());
    }
    let inference = Inference { op, known: &known, attributes, subscripts: subscripts(op, attributes)? };
    let loops = inference.loop_sizes();
    let shape = |(operand, shape): (usize, &Option<Vec<Size>>)| {
        shape.clone().or_else(|| inference.shape(operand, &loops)).ok_or_else(|| {
            let name = &op.operands[operand].name;
            Diagnostic::error(format!("the inputs of '{}' do not decide the shape of '{name}'", op.name))
                .hint(format!("give it, with --shape {name}=4x16 or shape="))
        })
    };
    known.iter().enumerate().map(shape).collect()
}

fn known_shapes<'a>(
    op: &OpSpec,
    given: &'a [Option<ArgumentType>],
    shapes: &'a BTreeMap<String, Vec<usize>>,
) -> Result<Vec<Option<&'a [usize]>>, Diagnostic> {
    let mut known = Vec::new();
    for (position, (operand, argument)) in op.operands.iter().zip(given).enumerate() {
        let (passed, asked) =
            (argument.as_ref().map(ArgumentType::shape), shapes.get(&operand.name).map(Vec::as_slice));
        let fail =
            |fault| Err(Diagnostic::error(format!("operand '{}' of '{}' {fault}", operand.name, op.name)));
        let rank = op.rank(position);
        let any_rank = op.is_rank_polymorphic() && operand.kind != OperandKind::Scalar;
        match (passed.or(asked), asked) {
            (Some(shape), Some(asked)) if shape != asked => {
                return fail(format!("has the shape {shape:?}, not {asked:?}"));
            }
            (Some(shape), _) if shape.len() != rank && !any_rank => {
                return fail(format!("must have rank {rank}, but has the shape {shape:?}"));
            }
            (Some(shape), _) if crate::array::count(shape).is_none() => return fail("is too large".into()),
            (shape, _) => known.push(shape),
        }
    }
    Ok(known)
}

/// Each affine subscript with its axis, and with the attributes' values in it.
fn subscripts(op: &OpSpec, attributes: &Attributes) -> Result<Vec<(Axis, Expr)>, Diagnostic> {
    let all = op
        .accesses
        .iter()
        .flat_map(|access| access.indices.iter().enumerate().map(move |index| (access, index)))
        .filter_map(|(access, (dimension, index))| Some((access, dimension, index.affine()?)));
    all.map(|(access, dimension, index)| {
        let bound = index.bind_symbols(|symbol| attributes.symbol(op, symbol)).map_err(|fault| {
            Diagnostic::error(format!(
                "with these attributes, {} in '{}' {fault}",
                op.access_text(access),
                op.name
            ))
        })?;
        Ok((Axis { operand: access.operand, dimension }, bound))
    })
    .collect()
}

struct Inference<'a> {
    op: &'a OpSpec,
    known: &'a [Option<Vec<Size>>],
    attributes: &'a Attributes,
    subscripts: Vec<(Axis, Expr)>,
}

impl Inference<'_> {
    /// The size of an axis, or of one that is declared with the same symbol, or the number it is declared with.
    fn size(&self, axis: Axis) -> Option<Size> {
        let tied = self.op.ties().into_iter().filter(|tie| tie.axes.contains(&axis)).flat_map(|tie| tie.axes);
        std::iter::once(axis)
            .chain(tied)
            .find_map(|axis| Some(self.known[axis.operand].as_ref()?[axis.dimension].clone()))
            .or_else(|| self.op.literal_size(axis).map(Size::fixed))
    }

    /// As [`Self::size`]. Where subscripts need not stay in bounds, an output may also be declared with a
    /// formula, such as `S.N // 2`.
    fn declared_size(&self, axis: Axis) -> Option<Size> {
        let op = self.op;
        let value = |symbol| {
            self.attributes.symbol(op, symbol).map(Size::fixed).or_else(|| self.size(op.symbol_axis(symbol)?))
        };
        self.size(axis).or_else(|| {
            let formula =
                op.declared_size(axis).filter(|_| axis.operand >= op.inputs().len() && !op.is_plain())?;
            Size::declared(formula, value)
        })
    }

    /// A loop is as long as an axis that it runs over, or else as long as its windows stay in bounds, or else
    /// as long as an axis with a border that it steps along.
    fn loop_sizes(&self) -> Vec<Option<Size>> {
        let direct = |axes: Vec<Axis>| {
            let size = |size: fn(&Self, Axis) -> Option<Size>| axes.iter().find_map(|&axis| size(self, axis));
            size(Self::size).or_else(|| size(Self::declared_size))
        };
        let mut sizes = self.op.loop_axes().into_iter().map(direct).collect_vec();
        while let Some((dim, size)) =
            sizes.iter().positions(Option::is_none).find_map(|dim| Some((dim, self.longest(dim, &sizes)?)))
        {
            sizes[dim] = Some(size);
        }
        let borrowed = |dim| self.size(self.op.bordered_axis(dim)?);
        sizes.into_iter().enumerate().map(|(dim, size)| size.or_else(|| borrowed(dim))).collect()
    }

    /// The most steps of `dim` for the subscripts in which it is the only loop of unknown size. Where not
    /// even one step fits, it is 1, so that the verifier tells why.
    fn longest(&self, dim: usize, sizes: &[Option<Size>]) -> Option<Size> {
        let alone = |index: &Expr| index.dims().into_iter().filter(|&d| sizes[d].is_none()).eq([dim]);
        let bounds =
            self.subscripts.iter().filter(|(axis, index)| alone(index) && !self.op.has_border(*axis));
        let bounds = bounds.filter_map(|(axis, index)| Some((self.size(*axis)?, index))).collect_vec();
        if bounds.iter().any(|(size, _)| size.value == 0) {
            return Some(Size { value: 0, formula: None });
        }
        let fits = |steps: i64| {
            let mut sizes = values(sizes);
            sizes[dim] = steps;
            bounds
                .iter()
                .all(|(size, index)| index.range(&sizes).is_ok_and(|r| r.min >= 0 && r.max < size.value))
        };
        let (mut low, mut high) = (1, 2);
        while fits(high) {
            (low, high) = (high, Some(high * 2).filter(|&high| high <= UNBOUNDED)?);
        }
        while high - low > 1 {
            let middle = low.midpoint(high);
            if fits(middle) { low = middle } else { high = middle }
        }
        let limits = bounds.iter().map(|(size, index)| size::most_steps(index, dim, size, sizes));
        Some(Size { value: low, formula: limits.reduce(|a, b| Some(a?.least(&b?))).flatten() })
    }

    fn shape(&self, operand: usize, loops: &[Option<Size>]) -> Option<Vec<Size>> {
        if self.op.is_rank_polymorphic() {
            let tensors =
                self.op.operands.iter().zip(self.known).filter(|(o, _)| o.kind != OperandKind::Scalar);
            return tensors
                .filter_map(|(_, shape)| shape.as_ref())
                .rev()
                .max_by_key(|shape| shape.len())
                .cloned();
        }
        let sizes = values(loops);
        let reach = |index: &Expr| {
            let steps: Vec<_> = index
                .dims()
                .into_iter()
                .map(|dim| Some(loops[dim].as_ref()?.value))
                .collect::<Option<_>>()?;
            let value = if steps.contains(&0) { 0 } else { index.range(&sizes).ok()?.max.checked_add(1)? };
            Some(Size { value: value.max(0), formula: size::reach(index, loops).filter(|_| value > 0) })
        };
        let size = |dimension| {
            let axis = Axis { operand, dimension };
            let indices = self.subscripts.iter().filter(|(own, _)| *own == axis).map(|(_, index)| index);
            let reached = || indices.map(reach).reduce(|a, b| Some(a?.max(b?)))?;
            let size = self.size(axis).or_else(reached).or_else(|| self.declared_size(axis))?;
            Some(if size.value < 0 { Size::fixed(0) } else { size })
        };
        (0..self.op.rank(operand)).map(size).collect()
    }
}

/// A loop of unknown size takes one step.
fn values(loops: &[Option<Size>]) -> Vec<i64> {
    loops.iter().map(|size| size.as_ref().map_or(1, |size| size.value)).collect()
}
