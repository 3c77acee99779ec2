//! The sizes of an op. Axes and loops that every use makes equally long have one.

use crate::{
    affine::Expr,
    spec::{Axis, OpSpec},
};
use itertools::Itertools;

/// A position in [`Sizes::all`].
pub type SizeId = usize;

pub struct Sizes {
    pub all: Vec<Size>,
    /// For each operand, the size of each axis.
    pub of_axes: Vec<Vec<SizeId>>,
    pub of_loops: Vec<SizeId>,
    /// In an expression, the symbols of the sizes follow the op's own.
    first_symbol: usize,
}

pub struct Size {
    /// No two sizes have one name, and no attribute's symbol has it.
    pub name: String,
    /// The number that it is declared as.
    pub literal: Option<i64>,
    /// What it is in a call. It only chooses among forms and is no part of one, so that a dynamic kernel serves all
    /// sizes for which the same form is chosen.
    pub extent: Option<i64>,
}

impl Sizes {
    /// `shapes` has that of each operand, if a call has told them.
    pub fn of(spec: &OpSpec, shapes: Option<&[Vec<usize>]>) -> Self {
        let loop_axes = spec.loop_axes();
        let mut groups = spec.axes().map(|axis| vec![axis]).collect_vec();
        for equal in loop_axes.iter().cloned().chain(spec.ties().into_iter().map(|tie| tie.axes)) {
            let touches = |group: &Vec<Axis>| group.iter().any(|axis| equal.contains(axis));
            let Some(first) = groups.iter().position(touches) else { continue };
            let joined = groups.extract_if(first + 1.., |group| touches(group)).flatten().collect_vec();
            groups[first].extend(joined);
        }
        let of_axis =
            |axis| groups.iter().position(|it| it.contains(&axis)).expect("each axis is in a group");
        let shape =
            |operand| (0..spec.rank(operand)).map(|dimension| of_axis(Axis { operand, dimension })).collect();
        let of_axes = (0..spec.operands.len()).map(shape).collect();
        let of_loops = loop_axes.iter().map(|axes| of_axis(axes[0])).collect();

        let of_attributes = spec.symbols.iter().filter(|symbol| symbol.attribute.is_some());
        let mut taken = of_attributes.map(|symbol| symbol.name.clone()).collect_vec();
        let size = |axes: Vec<Axis>| {
            let declared = axes.iter().find_map(|&axis| spec.declared_size(axis)?.as_symbol());
            let name = declared.map_or_else(
                || format!("{}{}", spec.operands[axes[0].operand].name, axes[0].dimension),
                |symbol| spec.symbols[symbol].name.clone(),
            );
            let literal = axes.iter().find_map(|&axis| spec.literal_size(axis));
            let extent = shapes.map(|shapes| shapes[axes[0].operand][axes[0].dimension] as i64);
            Size { name: super::new_name(name, &mut taken), literal, extent }
        };
        Self {
            all: groups.into_iter().map(size).collect(),
            of_axes,
            of_loops,
            first_symbol: spec.symbols.len(),
        }
    }

    pub fn value(&self, size: SizeId) -> Expr {
        self.all[size].literal.map_or(Expr::Symbol(self.first_symbol + size), Expr::Const)
    }

    pub fn extent(&self, size: SizeId) -> Option<i64> {
        self.all[size].extent
    }

    pub fn loop_extent(&self, dim: usize) -> Option<i64> {
        self.extent(self.of_loops[dim])
    }

    pub fn is_empty(&self, operand: usize) -> bool {
        self.of_axes[operand].iter().any(|&size| self.extent(size) == Some(0))
    }

    /// The sizes whose symbols are in an expression.
    pub fn within<'a>(&self, index: &'a Expr) -> impl Iterator<Item = SizeId> + use<'a> {
        let first = self.first_symbol;
        index.walk().filter_map(move |part| part.as_symbol()?.checked_sub(first))
    }
}
