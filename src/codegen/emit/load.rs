//! Loads of vectors, in each pattern. None touches memory outside the span of the tile's active lanes.

use super::{
    Scope,
    evaluate::{Active, Evaluator, Point},
};
use crate::{
    mlir::builder::Value,
    nest::{Access, NodeId, Poly},
    plan::Pattern,
    scalar::ElementType,
    target::LINE_BYTES,
};
use itertools::Itertools;

impl<'c> Evaluator<'_, 'c> {
    pub(super) fn load(&mut self, access: &Access, ty: ElementType, point: &Point) -> Value<'c> {
        let value = self.load_in_order(access, ty, point);
        self.reordered(value, ty)
    }

    /// Asks for the lines that a load would touch at these points.
    pub(super) fn prefetch<'p>(&mut self, load: NodeId, points: impl Iterator<Item = &'p Point>) {
        let access = self.tiled.nest.body.loaded(load).expect("it is a load");
        let mut addresses = points.map(|point| self.address(access, point)).collect_vec();
        // A row need not start on a line, and then reaches into one more.
        addresses.extend(access.is_indirect().then(|| &addresses[addresses.len() - 1] + LINE_BYTES / 2));
        let line = |address: &&Poly| (*address - address.offset(), address.offset() / LINE_BYTES);
        for address in addresses.iter().unique_by(line) {
            let pointer = self.pointer(access, address);
            self.scope.prefetch(pointer);
        }
    }

    fn load_in_order(&mut self, access: &Access, ty: ElementType, point: &Point) -> Value<'c> {
        let pattern = self.pattern(access, ty, true);
        let active =
            if pattern == Pattern::Uniform { Active::First(0) } else { self.moved_lanes(access, point) };
        // Two accesses that start at one address share a vector only if it runs the same way in both.
        let direction = self.tile.vector.map(|vector| access.byte_offset().step(vector));
        let key = |address| (access.buffer, address, ty, active.clone(), direction.clone());
        let address = self.address(access, point);
        let shareable = direction != Some(None) || pattern == Pattern::Contiguous;
        if let Some(&value) = self.loaded.get(&key(address.clone())).filter(|_| shareable) {
            return value;
        }
        let value = match pattern {
            Pattern::Uniform => {
                let pointer = self.pointer(access, &address);
                self.scope.load(pointer, self.scope.ty(ty))
            }
            Pattern::Contiguous => {
                let pointer = self.pointer(access, &address);
                self.load_contiguous(pointer, ty, &active)
            }
            Pattern::Strided(stride) if let Some(value) = self.load_strided(access, ty, point, stride) => {
                value
            }
            Pattern::Transposed(_) | Pattern::Scattered
                if shareable && let Some((before, count)) = self.run_around(access, ty, point, pattern) =>
            {
                let bytes = ty.bytes() as i64;
                let vectors =
                    self.load_transposed(&access.map(|offset| offset - before * bytes), ty, point, count);
                for (place, vector) in (-before..count - before).zip(&vectors) {
                    self.loaded.insert(key(&address + place * bytes), *vector);
                }
                vectors[before as usize]
            }
            _ if !access.is_indirect()
                && let Some(value) = self.load_piecewise(access, ty, point) =>
            {
                value
            }
            _ if let Some(value) = self.load_gathered(access, ty, point) => value,
            _ => {
                let lanes = (0..self.tile.lanes).map(|lane| match self.lane_pointer(access, point, lane) {
                    Some(pointer) => self.scope.load(pointer, self.scope.ty(ty)),
                    None => self.scope.constant(0, ty),
                });
                let lanes = lanes.collect_vec();
                self.scope.assemble(&lanes)
            }
        };
        self.loaded.insert(key(address), value);
        value
    }

    /// A quotient that seldom changes leaves most vectors in one piece. The others are loaded lane by lane.
    fn load_piecewise(&mut self, access: &Access, ty: ElementType, point: &Point) -> Option<Value<'c>> {
        let (vector, lanes) =
            (self.tile.vector.filter(|_| self.active(point) == Active::All)?, self.tile.lanes);
        let (step, quotients) = access.byte_offset().piecewise_step(vector, 2 * lanes)?;
        let shaped = match step {
            0 => self.scope.ty(ty),
            _ if step == ty.bytes() as i64 => self.scope.shaped(ty, Some(lanes)),
            _ => return None,
        };
        let (first, base, zeros) =
            (self.positions(point), self.environment.pointers[access.buffer], self.zeros(ty, lanes));
        let at = |poly: &Poly, lane: &Poly| {
            let mut positions = first.clone();
            positions[vector] = &positions[vector] + lane;
            poly.at(&positions)
        };
        let load = |scope: &mut Scope<'c>, lane: &Poly, shaped| {
            let pointer = scope.offset(base, &at(access.byte_offset(), lane));
            scope.load(pointer, shaped)
        };
        let changes =
            quotients.iter().map(|quotient| at(quotient, &(lanes - 1).into()) - at(quotient, &0.into()));
        let is_one_piece = self.scope.holds(&changes.sum::<Poly>().is_at_most(0));
        let loaded = self.scope.branch(is_one_piece, &mut |scope, is_one_piece| {
            if is_one_piece {
                let whole = load(scope, &0.into(), shaped);
                return vec![scope.splat(whole, lanes)];
            }
            scope.repeat(&0.into(), &lanes.into(), vec![zeros], &mut |scope, lane, so_far| {
                let element = load(scope, &lane, scope.ty(ty));
                vec![scope.shuffle([so_far[0], scope.splat(element, lanes)], ty, 1..=lanes)]
            })
        });
        Some(loaded[0])
    }

    /// Lanes that differ in one subscript from data, and in nothing else, take one instruction.
    fn load_gathered(&mut self, access: &Access, ty: ElementType, point: &Point) -> Option<Value<'c>> {
        let (&[subscript], Some(vector)) = (&access.subscripts[..], self.tile.vector) else { return None };
        let [first, second] = [0, 1].map(|row| access.byte_offset().with_data(|_| Some(row.into())));
        let unit = (second - &first).constant().and_then(|unit| u32::try_from(unit).ok())?;
        if first.varies(vector) || !self.environment.options.target.has_masked_loads(ty.bytes()) {
            return None;
        }
        let (subscripts, active) = (self.value(subscript, point), self.active(point));
        let mask =
            self.mask(&active).unwrap_or_else(|| self.widened(self.scope.constant(1, ElementType::I1)));
        let start = self.pointer(access, &first.at(&self.positions(point)));
        Some(self.scope.gather(start, unit, self.widened(subscripts), mask, self.zeros(ty, self.tile.lanes)))
    }

    fn zeros(&self, ty: ElementType, lanes: i64) -> Value<'c> {
        self.scope.splat(self.scope.constant(0, ty), lanes)
    }

    fn load_contiguous(&mut self, pointer: Value<'c>, ty: ElementType, active: &Active) -> Value<'c> {
        let lanes = self.tile.lanes;
        let has_masks = self.environment.options.target.has_masked_loads(ty.bytes());
        match *active {
            Active::All => self.load_prefix(pointer, ty, lanes, lanes),
            Active::First(count) if count.count_ones() == 1 || !has_masks => {
                self.load_prefix(pointer, ty, count, lanes)
            }
            _ => {
                let operands =
                    [pointer, self.mask(active).expect("some lanes are inactive"), self.zeros(ty, lanes)];
                let load = self.scope.builder.op("llvm.intr.masked.load", &operands);
                let alignment = self.scope.integer_attribute(1, ElementType::I32);
                load.attribute("alignment", alignment).value(self.scope.shaped(ty, Some(lanes)))
            }
        }
    }

    /// A vector of `lanes` whose first `count` come from memory. The others are zero, which is never slow.
    fn load_prefix(&self, pointer: Value<'c>, ty: ElementType, count: i64, lanes: i64) -> Value<'c> {
        let prefix = self.scope.load(pointer, self.scope.shaped(ty, Some(count)));
        match count == lanes {
            true => prefix,
            false => self.scope.shuffle(
                [prefix, self.zeros(ty, count)],
                ty,
                (0..lanes).map(|lane| lane.min(count)),
            ),
        }
    }

    /// Covers the span with vectors, and picks the lanes from those. Points that read each other's gaps cover one
    /// span, and so share their loads. `None` if that would take masked loads which the target lacks.
    fn load_strided(
        &mut self,
        access: &Access,
        ty: ElementType,
        point: &Point,
        stride: i64,
    ) -> Option<Value<'c>> {
        let (lanes, bytes) = (self.tile.lanes, ty.bytes() as i64);
        let fills_gaps = |&axis: &usize| {
            stride > 0 && self.ranges[axis].size > 1 && access.byte_offset().step(axis) == Some(bytes.into())
        };
        let (before, after) = match (0..point.len()).find(fills_gaps) {
            Some(along) => {
                let before = point[along] % stride;
                (before, (stride - before).min(self.ranges[along].size - point[along]) - 1)
            }
            None if stride == 2 => {
                self.tiled.nest.place_in_pair(access, bytes).map_or((0, 0), |place| (place, 1 - place))
            }
            None => (0, 0),
        };
        let active = self.active(point);
        let last = stride * (active.count(lanes).unwrap_or(lanes) - 1);
        let (low, end) = (last.min(0) - before, last.max(0) + after + 1);
        let has_masks = self.environment.options.target.has_masked_loads(ty.bytes());
        let starts = (low..end).step_by(lanes as usize);
        let parts = match active {
            Active::Dynamic(count) if stride > 0 && has_masks => starts
                .map(|start| (start, Active::Dynamic((&count - 1) * stride + (after + 1 - start))))
                .collect(),
            Active::Dynamic(_) => return None,
            // The last vector overlaps its neighbour, to end with the span.
            _ if end - low >= lanes => starts.map(|start| (start.min(end - lanes), Active::All)).collect(),
            _ if has_masks => vec![(low, Active::First(end - low))],
            _ => return None,
        };
        let (address, mut result) = (self.address(access, point), self.zeros(ty, lanes));
        for (start, active) in parts {
            let pointer = self.pointer(access, &(&address + start * bytes));
            let source = |lane: i64| Some(lane * stride - start).filter(|place| (0..lanes).contains(place));
            let part = self.load_contiguous(pointer, ty, &active);
            result = self.scope.shuffle(
                [result, part],
                ty,
                (0..lanes).map(|lane| source(lane).map_or(lane, |place| lanes + place)),
            );
        }
        Some(result)
    }

    /// The elements that the tile reads side by side with this one: how many come before it, and how many there are.
    fn run_around(
        &self,
        access: &Access,
        ty: ElementType,
        point: &Point,
        pattern: Pattern,
    ) -> Option<(i64, i64)> {
        let bytes = ty.bytes() as i64;
        let (along, parts, place) = match pattern {
            Pattern::Transposed(along) => (Some(along), 1, 0),
            _ if access.is_indirect() || self.tile.run(bytes) < 2 => return None,
            _ => {
                let follows = |&axis: &usize| access.byte_offset().step(axis) == Some((2 * bytes).into());
                ((0..point.len()).find(follows), 2, self.tiled.nest.place_in_pair(access, bytes)?)
            }
        };
        let most = self.tile.run(bytes) / parts;
        let (before, left) =
            along.map_or((0, 1), |axis| (point[axis] % most, self.ranges[axis].size - point[axis]));
        Some((before * parts + place, most.min(before + left) * parts))
    }

    /// Joining the runs of distant lanes while loading leaves only shuffles within 16 bytes.
    fn load_transposed(
        &mut self,
        access: &Access,
        ty: ElementType,
        point: &Point,
        count: i64,
    ) -> Vec<Value<'c>> {
        let (run, lanes) = (self.tile.run(ty.bytes() as i64), self.tile.lanes);
        let row = |first: i64| {
            let pieces = (first..lanes).step_by(run as usize).map(|lane| {
                match self.lane_pointer(access, point, lane) {
                    Some(pointer) => (self.load_prefix(pointer, ty, count, run), run),
                    None => (self.zeros(ty, run), run),
                }
            });
            let pieces = pieces.collect_vec();
            let joined = pieces
                .into_iter()
                .tree_reduce(|a, b| (self.scope.shuffle([a.0, b.0], ty, 0..2 * a.1), 2 * a.1));
            joined.expect("a vector holds a run").0
        };
        let rows = (0..run).map(row).collect();
        self.scope.transpose(rows, ty)
    }
}
