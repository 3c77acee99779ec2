//! The sizes of a use's axes and loops, with one value for all the dynamic ones that must be equal.

use super::scalars::{Scalar, Scalars};
use crate::{
    mlir::{
        builder::{Builder, Value},
        types,
    },
    scalar::ElementType,
    spec::Axis,
    verify::Binding,
};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::cell::RefCell;

#[derive(Clone, Copy)]
pub enum Size<'c> {
    Static(i64),
    Dynamic(Value<'c>),
}

impl<'c> Size<'c> {
    pub fn known(self) -> Option<i64> {
        if let Self::Static(size) = self { Some(size) } else { None }
    }

    pub fn scalar(self, scalars: &Scalars<'c>) -> Scalar<'c> {
        match self {
            Self::Static(size) => scalars.integer(size, ElementType::Index),
            Self::Dynamic(size) => Scalar::index(size),
        }
    }
}

/// A size is measured when it is first asked for. The op whose body asks is not in its block yet, so the
/// measurement comes before it.
pub struct Sizes<'a, 'c> {
    builder: Builder<'c>,
    binding: &'a Binding<'a>,
    operands: &'a [Value<'c>],
    measured: RefCell<FxHashMap<Axis, Value<'c>>>,
}

impl<'a, 'c> Sizes<'a, 'c> {
    pub fn new(builder: &Builder<'c>, binding: &'a Binding, operands: &'a [Value<'c>]) -> Self {
        Self { builder: *builder, binding, operands, measured: RefCell::default() }
    }

    pub fn of_loop(&self, dim: usize) -> Size<'c> {
        self.of_axis(self.binding.trips[dim])
    }

    pub fn of_symbol(&self, symbol: usize) -> Size<'c> {
        let axis = || self.binding.spec.symbol_axis(symbol).expect("a definition gives each symbol a value");
        self.binding.symbol(symbol).map_or_else(|| self.of_axis(axis()), Size::Static)
    }

    pub fn of_axis(&self, axis: Axis) -> Size<'c> {
        if let Some(size) = self.binding.size(axis) {
            return Size::Static(size);
        }
        let mut measured = self.measured.borrow_mut();
        if !measured.contains_key(&axis) {
            let equal = self.equal_axes(axis);
            let first = equal.iter().min_by_key(|it| (it.operand, it.dimension)).unwrap_or(&axis);
            let size = self.builder.size_of(self.operands[first.operand], first.dimension);
            measured.extend(equal.into_iter().map(|axis| (axis, size)));
        }
        Size::Dynamic(measured[&axis])
    }

    fn equal_axes(&self, axis: Axis) -> Vec<Axis> {
        let spec = self.binding.spec;
        let mut groups = spec.ties().into_iter().map(|tie| tie.axes).chain(spec.loop_axes()).collect_vec();
        let mut equal = vec![axis];
        while let Some(joined) = groups.iter().position(|group| group.iter().any(|it| equal.contains(it))) {
            equal.extend(groups.swap_remove(joined));
        }
        equal
    }
}

/// `tensor.empty`
pub fn empty<'c>(builder: &Builder<'c>, sizes: &[Size<'c>], element: ElementType) -> Value<'c> {
    let dynamic =
        sizes.iter().filter_map(|size| if let Size::Dynamic(size) = size { Some(*size) } else { None });
    let ty =
        types::tensor(builder.element_type(element), &sizes.iter().map(|size| size.known()).collect_vec());
    builder.op("tensor.empty", &dynamic.collect_vec()).value(ty)
}
