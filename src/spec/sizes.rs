//! What a definition says about sizes: which axes fix each loop, and which axes are declared equal.

use super::{OpSpec, Subscript};
use crate::affine::{BinaryOp, Expr};
use itertools::Itertools;
use std::collections::BTreeMap;

/// One dimension of one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Axis {
    pub operand: usize,
    pub dimension: usize,
}

/// Axes that are declared with one plain symbol, and so must have one size.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tie {
    pub symbol: usize,
    pub axes: Vec<Axis>,
}

/// A declared shape that the subscripts contradict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contradiction {
    Rank {
        operand: usize,
    },
    /// One loop runs over two axes that are declared with different symbols.
    Sizes {
        loop_index: usize,
        axes: [Axis; 2],
    },
    /// An axis is declared with the size of a loop, and its subscript goes further than that loop.
    Window {
        loop_index: usize,
        axis: Axis,
    },
}

impl OpSpec {
    /// For each loop, the axes whose size is its trip count: those that *every* access of their operand
    /// subscripts with that loop alone. The `I[i]` of a stencil `I[i] + I[i + 1]` is not one, nor is an axis
    /// with a border. A loop that has no such axis borrows some.
    pub fn loop_axes(&self) -> Vec<Vec<Axis>> {
        let mut axes = vec![Vec::new(); self.loops.len()];
        for axis in self.axes().filter(|&axis| !self.has_border(axis)) {
            if let Ok(Some(dim)) = self.subscripts(axis).map(Subscript::as_dim).all_equal_value() {
                axes[dim].push(axis);
            }
        }
        for (dim, axes) in axes.iter_mut().enumerate().filter(|(_, axes)| axes.is_empty()) {
            *axes = self.borrowed_axes(dim);
        }
        axes
    }

    /// The axes that are read at `dim` alone and otherwise without it, as in `X[i] - X[j]`. Failing those,
    /// one with a border.
    fn borrowed_axes(&self, dim: usize) -> Vec<Axis> {
        let is_alone = |&axis: &Axis| {
            let own = self.subscripts(axis).filter(|index| index.loops().contains(dim));
            !self.has_border(axis) && own.map(Subscript::as_dim).all_equal_value() == Ok(Some(dim))
        };
        let alone = self.axes().filter(is_alone).collect_vec();
        if alone.is_empty() { Vec::from_iter(self.bordered_axis(dim)) } else { alone }
    }

    /// The first axis with a border that a loop steps along, one element at a time.
    pub fn bordered_axis(&self, dim: usize) -> Option<Axis> {
        let is_shifted = |index: &Expr| match index {
            Expr::Binary(BinaryOp::Add, counter, shift) => counter.as_dim() == Some(dim) && !shift.has_dims(),
            _ => false,
        };
        let first = |steps: &dyn Fn(&Expr) -> bool| {
            let mut bordered = self.axes().filter(|&axis| self.has_border(axis));
            bordered.find(|&axis| self.subscripts(axis).filter_map(Subscript::affine).any(steps))
        };
        first(&|index| index.as_dim() == Some(dim)).or_else(|| first(&is_shifted))
    }

    pub fn has_border(&self, axis: Axis) -> bool {
        self.operands[axis.operand].border.is_some()
    }

    /// The first axis that is declared with a symbol alone, whose size is then the symbol's value.
    pub fn symbol_axis(&self, symbol: usize) -> Option<Axis> {
        self.axes().find(|&axis| self.declared_symbol(axis) == Some(symbol))
    }

    /// The ties of two axes or more, without the symbols that a contradiction involves.
    pub fn ties(&self) -> Vec<Tie> {
        let mut by_symbol = BTreeMap::<usize, Vec<Axis>>::new();
        for axis in self.axes() {
            if let Some(symbol) = self.declared_symbol(axis) {
                by_symbol.entry(symbol).or_default().push(axis);
            }
        }
        for contradiction in self.contradictions() {
            let axes = match &contradiction {
                Contradiction::Rank { .. } => &[][..],
                Contradiction::Sizes { axes, .. } => axes,
                Contradiction::Window { axis, .. } => std::slice::from_ref(axis),
            };
            for symbol in axes.iter().filter_map(|&axis| self.declared_symbol(axis)) {
                by_symbol.remove(&symbol);
            }
        }
        by_symbol
            .into_iter()
            .filter(|(_, axes)| axes.len() > 1)
            .map(|(symbol, axes)| Tie { symbol, axes })
            .collect()
    }

    pub fn contradictions(&self) -> Vec<Contradiction> {
        let mut found: Vec<_> = (0..self.operands.len())
            .filter(|&operand| self.operands[operand].shape.len() != self.rank(operand))
            .map(|operand| Contradiction::Rank { operand })
            .collect();
        for (loop_index, axes) in self.loop_axes().into_iter().enumerate() {
            let mut declared = axes.into_iter().filter_map(|axis| Some((axis, self.declared_symbol(axis)?)));
            let Some((first, symbol)) = declared.next() else { continue };
            if let Some((second, _)) = declared.find(|(_, other)| *other != symbol) {
                found.push(Contradiction::Sizes { loop_index, axes: [first, second] });
            }
            let overruns = |&axis: &Axis| {
                self.declared_symbol(axis) == Some(symbol)
                    && !self.has_border(axis)
                    && self
                        .subscripts(axis)
                        .filter_map(Subscript::affine)
                        .any(|index| self.goes_past(index, loop_index))
            };
            found.extend(self.axes().filter(overruns).map(|axis| Contradiction::Window { loop_index, axis }));
        }
        found
    }

    /// The size that an axis is declared with, unless the declared rank is wrong.
    pub fn declared_size(&self, axis: Axis) -> Option<&Expr> {
        let shape = &self.operands[axis.operand].shape;
        (shape.len() == self.rank(axis.operand)).then(|| &shape[axis.dimension])
    }

    /// The number that an axis is declared with, which each use must have as its size.
    pub fn literal_size(&self, axis: Axis) -> Option<i64> {
        self.declared_size(axis)?.as_const()
    }

    fn declared_symbol(&self, axis: Axis) -> Option<usize> {
        self.declared_size(axis)?.as_symbol()
    }

    /// Whether `index` exceeds the loop's counter at a far corner, with all attributes 1.
    fn goes_past(&self, index: &Expr, loop_index: usize) -> bool {
        const LAST: i64 = 1 << 20;
        let mut corner = vec![1; self.loops.len()];
        corner[loop_index] = LAST;
        index.dims().contains(&loop_index)
            && index.evaluate(&corner, &vec![1; self.symbols.len()]).is_ok_and(|value| value > LAST)
    }

    pub fn axes(&self) -> impl Iterator<Item = Axis> {
        (0..self.operands.len())
            .flat_map(|operand| (0..self.rank(operand)).map(move |dimension| Axis { operand, dimension }))
    }

    pub fn subscripts(&self, axis: Axis) -> impl Iterator<Item = &Subscript> {
        self.accesses_of(axis.operand).iter().map(move |access| &access.indices[axis.dimension])
    }
}
