//! Where the lanes of a load or a store lie.

use super::evaluate::{Active, Evaluator, Point, moved};
use crate::{
    mlir::builder::Value,
    nest::{Access, Poly},
    plan::Pattern,
    scalar::ElementType,
};

impl<'c> Evaluator<'_, 'c> {
    pub(super) fn pattern(&self, access: &Access, ty: ElementType, is_load: bool) -> Pattern {
        match self.environment.packs.contains_key(&access.buffer) {
            true if self.tile.is_vector(access.loops()) => Pattern::Contiguous,
            true => Pattern::Uniform,
            false => self.tile.pattern(
                |axis| access.byte_offset().step(axis)?.constant(),
                ty.bytes() as i64,
                is_load,
            ),
        }
    }

    /// A pack has room for whole vectors.
    pub(super) fn moved_lanes(&self, access: &Access, point: &Point) -> Active {
        if self.environment.packs.contains_key(&access.buffer) { Active::All } else { self.active(point) }
    }

    pub(super) fn address(&self, access: &Access, point: &Point) -> Poly {
        let mut positions = self.positions(point);
        for (position, first) in
            positions.iter_mut().zip(self.environment.packs.get(&access.buffer).into_iter().flatten())
        {
            *position = &*position - first;
        }
        access.byte_offset().at(&positions)
    }

    pub(super) fn pointer(&mut self, access: &Access, address: &Poly) -> Value<'c> {
        self.scope.offset(self.environment.pointers[access.buffer], address)
    }

    /// Where one lane is, unless it is known to be inactive. If it may be, the last active one stands in.
    pub(super) fn lane_pointer(&mut self, access: &Access, point: &Point, lane: i64) -> Option<Value<'c>> {
        let vector = self.tile.vector.expect("only a vector has lanes");
        let mut positions = self.positions(point);
        positions[vector] = &positions[vector]
            + match self.active(point) {
                Active::First(count) if lane >= count => return None,
                Active::Dynamic(count) => (count - 1).least(&lane.into()),
                _ => lane.into(),
            };
        Some(self.pointer(access, &access.byte_offset().at(&positions)))
    }

    /// The points along a contiguous loop that are moved together with this one.
    pub(super) fn run_of(&self, point: &Point, along: usize, ty: ElementType) -> Vec<Point> {
        let run = self.tile.run(ty.bytes() as i64);
        let first = point[along] - point[along] % run;
        (first..self.ranges[along].size.min(first + run)).map(|offset| moved(point, along, offset)).collect()
    }
}
