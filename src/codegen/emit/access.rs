//! Loads and stores of vectors, in each pattern. None touches memory outside its active lanes' span.

use super::evaluate::{Active, Evaluator, Point};
use crate::{
    mlir::builder::Value,
    nest::{Access, Poly},
    plan::Pattern,
    scalar::ElementType,
};
use itertools::Itertools;
use rustc_hash::FxHashMap;

impl<'c> Evaluator<'_, 'c> {
    pub(super) fn pattern(&self, access: &Access, ty: ElementType, is_load: bool) -> Pattern {
        match self.environment.packs.contains_key(&access.buffer) {
            true if self.tile.is_vector(access.loops()) => Pattern::Contiguous,
            true => Pattern::Uniform,
            false => {
                self.tile.pattern(|each| access.address().step(each)?.constant(), ty.bytes() as i64, is_load)
            }
        }
    }

    /// A pack has room for whole vectors.
    fn moved_lanes(&self, access: &Access, point: &Point) -> Active {
        if self.environment.packs.contains_key(&access.buffer) { Active::All } else { self.active(point) }
    }

    fn address(&self, access: &Access, point: &Point) -> Poly {
        let mut positions = self.positions(point);
        for (position, first) in
            positions.iter_mut().zip(self.environment.packs.get(&access.buffer).into_iter().flatten())
        {
            *position = &*position - first;
        }
        access.address().at(&positions)
    }

    fn pointer(&mut self, access: &Access, address: &Poly) -> Value<'c> {
        self.scope.offset(self.environment.pointers[access.buffer], address)
    }

    /// Where one lane is, unless it is known to be inactive. If it may be, the last active one stands in.
    fn lane_pointer(&mut self, access: &Access, point: &Point, lane: i64) -> Option<Value<'c>> {
        let vector = self.tile.vector.expect("only a vector has lanes");
        let mut positions = self.positions(point);
        positions[vector] = &positions[vector]
            + match self.active(point) {
                Active::First(count) if lane >= count => return None,
                Active::Dynamic(count) => (count - 1).least(&lane.into()),
                _ => lane.into(),
            };
        Some(self.pointer(access, &access.address().at(&positions)))
    }

    pub(super) fn load(&mut self, access: &Access, ty: ElementType, point: &Point) -> Value<'c> {
        let pattern = self.pattern(access, ty, true);
        let active =
            if pattern == Pattern::Uniform { Active::First(0) } else { self.moved_lanes(access, point) };
        // Two accesses that start at one address share a vector only if it runs the same way in both.
        let direction = self.tile.vector.map(|vector| access.address().step(vector));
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
            Pattern::Strided(stride)
                if let Some(count) = active.count(self.tile.lanes)
                    && stride.abs() * (count - 1) >= self.tile.lanes - 1 =>
            {
                self.load_strided(access, &address, ty, stride, count)
            }
            Pattern::Transposed(along) if shareable => {
                let members = self.run_of(point, along, ty);
                let vectors = self.load_transposed(access, ty, &members);
                for (member, vector) in members.iter().zip(&vectors) {
                    self.loaded.insert(key(self.address(access, member)), *vector);
                }
                vectors[(point[along] - members[0][along]) as usize]
            }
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

    /// Covers the span with whole vectors. The last one overlaps its neighbour, to end with the span.
    fn load_strided(
        &mut self,
        access: &Access,
        address: &Poly,
        ty: ElementType,
        stride: i64,
        count: i64,
    ) -> Value<'c> {
        let lanes = self.tile.lanes;
        let (low, high) = ((stride * (count - 1)).min(0), (stride * (count - 1)).max(0));
        let mut result = self.zeros(ty, lanes);
        for start in (low..=high).step_by(lanes as usize).map(|start| start.min(high + 1 - lanes)) {
            let pointer = self.pointer(access, &(address + start * ty.bytes() as i64));
            let source = |lane: i64| Some(lane * stride - start).filter(|place| (0..lanes).contains(place));
            let part = self.load_prefix(pointer, ty, lanes, lanes);
            result = self.scope.shuffle(
                [result, part],
                ty,
                (0..lanes).map(|lane| source(lane).map_or(lane, |place| lanes + place)),
            );
        }
        result
    }

    /// The points along a contiguous loop that are moved together with this one.
    fn run_of(&self, point: &Point, along: usize, ty: ElementType) -> Vec<Point> {
        let run = self.tile.run(ty.bytes() as i64);
        let first = point[along] - point[along] % run;
        let member = |offset| {
            let mut member = point.clone();
            member[along] = offset;
            member
        };
        (first..self.ranges[along].size.min(first + run)).map(member).collect()
    }

    /// Joining the runs of distant lanes while loading leaves only shuffles within 16 bytes.
    fn load_transposed(&mut self, access: &Access, ty: ElementType, members: &[Point]) -> Vec<Value<'c>> {
        let (run, lanes) = (self.tile.run(ty.bytes() as i64), self.tile.lanes);
        let row = |first: i64| {
            let pieces = (first..lanes).step_by(run as usize).map(|lane| {
                match self.lane_pointer(access, &members[0], lane) {
                    Some(pointer) => (self.load_prefix(pointer, ty, members.len() as i64, run), run),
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

    /// Stores one value for each point of the tile.
    pub(super) fn store(&mut self, access: &Access, ty: ElementType, points: &[Point], values: &[Value<'c>]) {
        let values: FxHashMap<_, _> =
            points.iter().zip(values.iter().map(|&value| self.widened(value))).collect();
        let pattern = self.pattern(access, ty, false);
        // A stand-in lane must be overwritten by the real one, so masked tiles and their lanes go backwards.
        let masked = matches!(self.active(&points[0]), Active::Dynamic(_));
        for point in if masked { points.iter().rev().collect_vec() } else { points.iter().collect() } {
            match pattern {
                Pattern::Uniform | Pattern::Contiguous => {
                    self.store_contiguous(access, ty, point, values[point])
                }
                Pattern::Transposed(along) => {
                    let members = self.run_of(point, along, ty);
                    if members[0] == *point {
                        self.store_transposed(
                            access,
                            ty,
                            point,
                            members.iter().map(|member| values[member]).collect(),
                        );
                    }
                }
                Pattern::Strided(_) | Pattern::Scattered => {
                    for lane in (0..self.tile.lanes).rev() {
                        if let Some(pointer) = self.lane_pointer(access, point, lane) {
                            self.scope.store(self.scope.lane(values[point], lane, ty), pointer);
                        }
                    }
                }
            }
        }
    }

    fn store_contiguous(&mut self, access: &Access, ty: ElementType, point: &Point, value: Value<'c>) {
        let pointer = self.pointer(access, &self.address(access, point));
        match self.moved_lanes(access, point) {
            Active::All => self.scope.store(value, pointer),
            Active::First(count) => self.scope.store(self.scope.shuffle([value; 2], ty, 0..count), pointer),
            dynamic => {
                let operands = [value, pointer, self.mask(&dynamic).expect("some lanes may be inactive")];
                let alignment = self.scope.integer_attribute(1, ElementType::I32);
                self.scope
                    .builder
                    .op("llvm.intr.masked.store", &operands)
                    .attribute("alignment", alignment)
                    .build(&[]);
            }
        }
    }

    fn store_transposed(
        &mut self,
        access: &Access,
        ty: ElementType,
        first: &Point,
        mut vectors: Vec<Value<'c>>,
    ) {
        let (run, count) = (self.tile.run(ty.bytes() as i64), vectors.len() as i64);
        vectors.resize(run as usize, vectors[0]);
        let rows = self.scope.transpose(vectors, ty);
        for lane in (0..self.tile.lanes).rev() {
            if let Some(pointer) = self.lane_pointer(access, first, lane) {
                let start = lane - lane % run;
                self.scope.store(
                    self.scope.shuffle([rows[(lane % run) as usize]; 2], ty, start..start + count),
                    pointer,
                );
            }
        }
    }
}
