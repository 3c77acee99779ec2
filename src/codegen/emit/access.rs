//! Where the lanes of a load or a store lie.

use super::{
    evaluate::{Active, Evaluator, Point, moved},
    vector::lanes_of,
};
use crate::{
    mlir::{builder::Value, inspect::value_key},
    nest::{Access, NodeId, Opcode, Poly},
    plan::Pattern,
    scalar::ElementType,
};
use itertools::Itertools;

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

    pub(super) fn address(&mut self, access: &Access, point: &Point) -> Poly {
        let mut positions = self.positions(point);
        for (position, first) in
            positions.iter_mut().zip(self.environment.packs.get(&access.buffer).into_iter().flatten())
        {
            *position = &*position - first;
        }
        self.offset_of_lane(access, point, 0).at(&positions)
    }

    pub(super) fn pointer(&mut self, access: &Access, address: &Poly) -> Value<'c> {
        let start = self.environment.pointers[access.buffer];
        let pointer = match self.start_of_row(access, address) {
            Some(row) => {
                let hidden = self.rows.entry((access.buffer, row.clone())).or_insert_with(|| {
                    let pointer = self.scope.offset(start, &row);
                    self.scope.hidden(pointer)
                });
                self.scope.offset(*hidden, &(address - row))
            }
            None => self.scope.offset(start, address),
        };
        let body = &self.tiled.nest.body;
        let Some(&has_elements) = access.subscripts.last().filter(|&&id| body.ty(id) == ElementType::I1)
        else {
            return pointer;
        };
        let choices =
            [self.value(has_elements, &vec![0; self.ranges.len()]), pointer, self.environment.nowhere];
        self.scope.builder.op("llvm.select", &choices).value(self.scope.pointer_type())
    }

    /// A tile that spans two dynamic strides has more addresses than there are registers, and LLVM would keep each in
    /// memory and advance it there. So the start of each row is hidden from it, and only the columns are kept.
    fn start_of_row(&self, access: &Access, address: &Poly) -> Option<Poly> {
        let spanned = (0..self.ranges.len()).filter(|&axis| self.ranges[axis].size > self.tile.stride(axis));
        let steps = spanned.filter_map(|axis| access.byte_offset().step(axis));
        let strides = steps.filter_map(|step| Some(step.terms().last()?.0.clone()));
        let strides =
            strides.filter(|factors| !factors.is_empty()).sorted_by_key(Vec::len).unique().collect_vec();
        let [shortest, _, ..] = &strides[..] else { return None };
        Some(address.filtered(|factors, _| !factors.is_empty() && factors != shortest))
    }

    /// The offset of an access, with the values that its subscripts have in one lane.
    fn offset_of_lane(&mut self, access: &Access, point: &Point, lane: i64) -> Poly {
        if !access.is_indirect() {
            return access.byte_offset().clone();
        }
        let values: Vec<_> = access.subscripts.iter().map(|&id| self.subscript(id, point, lane)).collect();
        access.byte_offset().with_data(|place| Some(values[place].clone()))
    }

    /// A lane past the end of its loop takes the subscript 0.
    fn subscript(&mut self, id: NodeId, point: &Point, lane: i64) -> Poly {
        let (mut value, ty) = (self.value(id, point), self.tiled.nest.body.ty(id));
        let key = (value_key(value), lanes_of(value).map(|_| lane));
        if let Some(known) = self.subscripts.get(&key) {
            return known.clone();
        }
        if lanes_of(value).is_some() {
            if let active @ Active::Dynamic(_) = self.active(point) {
                let mask = self.mask(&active).expect("some lanes may be inactive");
                value = self.apply(Opcode::Select, &[mask, value, self.scope.constant(0, ty)], ty);
            }
            value = self.scope.lane(value, lane, ty);
        }
        if ty != ElementType::I64 {
            value = self.apply(Opcode::ExtSI, &[value], ElementType::I64);
        }
        let named = self.scope.name(value);
        self.subscripts.insert(key, named.clone());
        named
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
        let address = self.offset_of_lane(access, point, lane).at(&positions);
        Some(self.pointer(access, &address))
    }

    /// The points along a contiguous loop that are moved together with this one.
    pub(super) fn run_of(&self, point: &Point, along: usize, ty: ElementType) -> Vec<Point> {
        let run = self.tile.run(ty.bytes() as i64);
        let first = point[along] - point[along] % run;
        (first..self.ranges[along].size.min(first + run)).map(|offset| moved(point, along, offset)).collect()
    }
}
