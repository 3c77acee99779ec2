//! One register tile: start its accumulators, run the reduction loops, and store.

use super::{
    Scope,
    evaluate::{Environment, Evaluator, Point, moved},
    loops::{Range, for_each_tile},
    runs::BlockRuns,
    scope::Values,
};
use crate::{
    mlir::builder::Value,
    nest::{Atom, IndexCondition, LoopSet, Node, NodeId, Opcode, Store},
    plan::{Pattern, Tile, Tiled},
    scalar::ElementType,
};
use itertools::Itertools;

/// The fewest results of a reduction that share the branch of an amendment.
const AMENDED_TOGETHER: usize = 2;
/// With any large value for its parameters, an address tells the order in memory.
const LARGE_SIZE: i64 = 1009;

/// Where a tile stands among the blocks of its reduction.
pub struct Progress {
    pub is_first: IndexCondition,
    pub is_last: IndexCondition,
}

/// Accumulators are kept in one list: for each point, one for each reduction.
pub struct TileEmitter<'a, 'c> {
    pub environment: &'a Environment<'a, 'c>,
    pub tiled: &'a Tiled,
    /// Present if the tile's sums may be long.
    pub runs: Option<&'a BlockRuns<'a, 'c>>,
}

impl<'a, 'c> TileEmitter<'a, 'c> {
    pub fn emit(&self, scope: &mut Scope<'c>, ranges: &[Range], progress: Option<&Progress>) {
        let points = self.points(self.tiled.parallel_order(), ranges);
        if let Some(vector) = self.tiled.reduces_across_lanes() {
            let totals = match self.tiled.nest.search().filter(|_| self.tiled.combiners.is_none()) {
                Some(search) => self.search_across_lanes(scope, ranges, &points, vector, search),
                None => self.fold_across_lanes(scope, ranges, &points, vector),
            };
            let scalar = Tile::scalar(ranges.len());
            let mut evaluator = self.evaluator(scope, ranges);
            evaluator.tile = &scalar;
            return self.finish(&mut evaluator, &points, &totals);
        }
        if let Some(vector) = self.tiled.tile.vector.filter(|&vector| self.tiled.nest.loops[vector].collides)
        {
            return self.lane_after_lane(scope, ranges, &points, vector);
        }
        let is_whole = |&axis: &usize| ranges[axis].length == self.tiled.tile.sizes[axis].into();
        if self.tiled.tile.shares_partials
            && progress.is_none()
            && self.tiled.reduction_order().iter().all(is_whole)
        {
            return self.window_by_window(scope, ranges, &points);
        }
        let nest = &self.tiled.nest;
        if let Some(load) = self.tiled.lookahead.filter(|_| nest.scatters()) {
            self.evaluator(scope, ranges).prefetch(load, points.iter());
        }
        let pairs = || nest.reductions.iter().zip(&nest.stores).enumerate();
        let starts_in_place =
            pairs().all(|(_, (reduction, store))| nest.body.loaded(reduction.init) == Some(&store.access));
        let ends_in_place = nest.stores.len() == nest.reductions.len()
            && pairs().all(|(index, (_, store))| *nest.body.node(store.value) == Node::Accumulator(index));

        let is_first = progress.filter(|_| !starts_in_place).map(|progress| scope.holds(&progress.is_first));
        let started = scope.either(is_first, &mut |scope, first| {
            let mut evaluator = self.evaluator(scope, ranges);
            if first { self.start(&mut evaluator, &points) } else { self.resume(&mut evaluator, &points) }
        });
        let accumulators = self.reduce(scope, ranges, &points, started);
        let is_last = progress.filter(|_| !ends_in_place).map(|progress| scope.holds(&progress.is_last));
        scope.either(is_last, &mut |scope, last| {
            let mut evaluator = self.evaluator(scope, ranges);
            match last {
                true => self.finish(&mut evaluator, &points, &accumulators),
                false => self.suspend(&mut evaluator, &points, &accumulators),
            }
            Vec::new()
        });
    }

    pub(super) fn evaluator<'b>(
        &'b self,
        scope: &'b mut Scope<'c>,
        ranges: &'b [Range],
    ) -> Evaluator<'b, 'c> {
        Evaluator::new(scope, self.environment, self.tiled, ranges)
    }

    /// The offsets along some loops at which the tile has an instruction. The vector loop changes fastest.
    fn points(&self, loops: &[usize], ranges: &[Range]) -> Vec<Point> {
        let tile = &self.tiled.tile;
        let ordered = loops.iter().sorted_by_key(|&&axis| tile.vector == Some(axis));
        ordered.fold(vec![vec![0; ranges.len()]], |points, &axis| {
            let offsets = (0..ranges[axis].size).step_by(tile.stride(axis) as usize);
            points
                .iter()
                .cartesian_product(offsets)
                .map(|(point, offset)| moved(point, axis, offset))
                .collect()
        })
    }

    pub(super) fn start(&self, evaluator: &mut Evaluator<'_, 'c>, points: &[Point]) -> Values<'c> {
        let starts =
            points.iter().cartesian_product(&self.tiled.nest.reductions).map(|(point, reduction)| {
                let value = evaluator.value(reduction.init, point);
                evaluator.widened(value)
            });
        starts.collect()
    }

    fn resume(&self, evaluator: &mut Evaluator<'_, 'c>, points: &[Point]) -> Values<'c> {
        let nest = &self.tiled.nest;
        let saved = points.iter().cartesian_product(&nest.stores[..nest.reductions.len()]);
        let resumed = saved.map(|(point, store)| {
            let value = evaluator.load(&store.access, nest.body.ty(store.value), point);
            evaluator.widened(value)
        });
        resumed.collect()
    }

    fn suspend(&self, evaluator: &mut Evaluator<'_, 'c>, points: &[Point], accumulators: &[Value<'c>]) {
        let nest = &self.tiled.nest;
        let count = nest.reductions.len();
        let values = (0..count).map(|index| accumulators[index..].iter().copied().step_by(count).collect());
        evaluator.store_all(points, &values.collect_vec());
    }

    /// A point's values are all computed before any is stored, since an output's old contents may be read.
    fn finish(&self, evaluator: &mut Evaluator<'_, 'c>, points: &[Point], accumulators: &[Value<'c>]) {
        let nest = &self.tiled.nest;
        let (count, needed) = (nest.reductions.len(), nest.body.needed_by(nest.stored_nodes()));
        let (batch, places) = (self.stored_together(evaluator, points), (0..points.len()).collect_vec());
        for (places, stored) in places.chunks(batch).zip(points.chunks(batch)) {
            for together in places.chunks(self.finished_together()) {
                for id in needed.iter().positions(|&needed| needed) {
                    evaluator.amend_together(id, together.iter().map(|&place| &points[place]));
                    for &place in together {
                        evaluator.accumulators = accumulators[place * count..][..count].to_vec();
                        evaluator.value(id, &points[place]);
                    }
                }
            }
            let values = nest
                .stores
                .iter()
                .map(|store| stored.iter().map(|point| evaluator.value(store.value, point)).collect());
            let values = values.collect_vec();
            evaluator.store_all(stored, &values);
        }
    }

    /// Without a loop to carry accumulators, each result can leave its register as soon as it is complete.
    fn window_by_window(&self, scope: &mut Scope<'c>, ranges: &[Range], points: &[Point]) {
        let mut ranges = ranges.to_vec();
        self.tiled.reduction_order().iter().for_each(|&axis| ranges[axis].size = self.tiled.tile.sizes[axis]);
        let mut evaluator = self.evaluator(scope, &ranges);
        let points = points
            .iter()
            .cloned()
            .sorted_by_key(|point| self.tiled.tile.vector.map(|vector| point[vector]))
            .collect_vec();
        for together in points.chunks(self.stored_together(&evaluator, &points)) {
            let mut running = self.start(&mut evaluator, together);
            self.fold_windows(&mut evaluator, together, &mut running);
            self.finish(&mut evaluator, together, &running);
        }
    }

    /// How many points to compute before storing them. All but a contiguous store take the tile as a whole.
    fn stored_together(&self, evaluator: &Evaluator<'_, 'c>, points: &[Point]) -> usize {
        let nest = &self.tiled.nest;
        let is_plain = |store: &Store| {
            evaluator.pattern(&store.access, nest.body.ty(store.value), false) == Pattern::Contiguous
        };
        let in_pairs = !evaluator.is_masked()
            && (0..nest.stores.len()).step_by(2).all(|first| evaluator.interleaves(first));
        let shares_branches =
            evaluator.is_masked() && !nest.reductions.is_empty() && !self.tiled.tile.shares_partials;
        if in_pairs || nest.stores.iter().all(is_plain) && !shares_branches {
            self.finished_together()
        } else {
            points.len()
        }
    }

    /// LLVM interleaves what follows a reduction by itself, but not across the branch of an amendment.
    fn finished_together(&self) -> usize {
        let amends = self.tiled.nest.body.ops().any(|op| matches!(op, Opcode::Amend(_)));
        self.tiled.tile.interleave.max(if amends { AMENDED_TOGETHER } else { 1 })
    }

    pub(super) fn reduce(
        &self,
        scope: &mut Scope<'c>,
        ranges: &[Range],
        points: &[Point],
        started: Values<'c>,
    ) -> Values<'c> {
        if started.is_empty() {
            return started;
        }
        let mut run = |scope: &mut Scope<'c>, ranges: &[Range], running| {
            let loops = self.tiled.reduction_order();
            for_each_tile(scope, self.tiled, loops, ranges, running, &mut |scope, ranges, mut running| {
                let mut evaluator = self.evaluator(scope, ranges);
                match self.tiled.tile.shares_partials {
                    true => self.fold_windows(&mut evaluator, points, &mut running),
                    false => self.step(&mut evaluator, points, &mut running),
                }
                running
            })
        };
        match self.runs {
            Some(runs) => runs.reduce(scope, ranges, started, &mut run),
            None => run(scope, ranges, started),
        }
    }

    fn step(&self, evaluator: &mut Evaluator<'_, 'c>, points: &[Point], running: &mut [Value<'c>]) {
        let (nest, tile, across) = (&self.tiled.nest, &self.tiled.tile, self.tiled.reduces_across_lanes());
        let count = nest.reductions.len();
        let offsets = self.points(self.tiled.reduction_order(), evaluator.ranges);
        let steps =
            offsets.iter().cartesian_product(points.iter().enumerate()).map(|(offset, (place, point))| {
                let copy = |vector: usize| {
                    place * (tile.sizes[vector] / tile.lanes) as usize
                        + (offset[vector] / tile.lanes) as usize
                };
                (
                    across.map_or(place, copy) * count,
                    point.iter().zip(offset).map(|(a, b)| a + b).collect_vec(),
                )
            });
        let steps = self.in_streaming_order(steps.collect());
        self.tiled
            .lookahead
            .into_iter()
            .for_each(|load| evaluator.prefetch(load, steps.iter().map(|step| &step.1)));
        let needed = nest.in_step();
        let terms = nest
            .body
            .ids()
            .filter(|&id| needed[id] && self.tiled.dependences[id] != LoopSet::ALL)
            .collect_vec();
        for (place, (slot, point)) in steps.iter().cloned().enumerate() {
            if tile.interleave > 1 && place % tile.interleave == 0 {
                let together = steps[place..].iter().take(tile.interleave);
                for &id in &terms {
                    evaluator.amend_together(id, together.clone().map(|step| &step.1));
                    together.clone().for_each(|step| _ = evaluator.value(id, &step.1));
                }
            }
            evaluator.accumulators = running[slot..][..count].to_vec();
            let mask = across.and_then(|_| evaluator.mask(&evaluator.active(&point)));
            let mask = mask.map(|mask| evaluator.reordered(mask, ElementType::I1));
            for (reduction, value) in nest.reductions.iter().zip(&mut running[slot..]) {
                let next = evaluator.value(reduction.next, &point);
                let next = evaluator.widened(next);
                *value = mask.map_or(next, |mask| {
                    evaluator.apply(Opcode::Select, &[mask, next, *value], nest.body.ty(reduction.next))
                });
            }
        }
    }

    /// Puts all uses of each value of the most varied load together, so that it needs just one register.
    fn in_streaming_order(&self, steps: Vec<(usize, Point)>) -> Vec<(usize, Point)> {
        let nest = &self.tiled.nest;
        let in_order = self.tiled.reduction_order().iter().all(|&axis| self.tiled.tile.sizes[axis] == 1);
        let needed = nest.in_step();
        let keys = nest.body.loads().filter(|load| needed[load.0]).map(|(_, access)| {
            let address = access
                .byte_offset()
                .substitute(&|atom| matches!(atom, Atom::Param(_)).then(|| LARGE_SIZE.into()));
            let at =
                |point: &Point| address.at(&point.iter().map(|&offset| offset.into()).collect_vec()).offset();
            steps.iter().map(|step| at(&step.1)).collect_vec()
        });
        match keys.max_by_key(|keys| keys.iter().unique().count()) {
            Some(keys) if in_order || self.tiled.combiners.is_some() => {
                keys.into_iter().zip(steps).sorted_by_key(|pair| pair.0).map(|pair| pair.1).collect()
            }
            _ => steps,
        }
    }

    /// Overlapping windows have columns in common, which the evaluator then finds already reduced.
    fn fold_windows(&self, evaluator: &mut Evaluator<'_, 'c>, points: &[Point], running: &mut [Value<'c>]) {
        let term = self.tiled.nest.folded_term().expect("windows are folded from a term");
        let op = self.tiled.combiners.as_ref().expect("windows are folded in any order")[0];
        for (point, value) in points.iter().zip(running) {
            let columns = parts(evaluator, op, term, self.tiled.reduction_order(), point);
            *value = evaluator.combine(op, &[vec![*value], columns].concat(), self.tiled.nest.body.ty(term));
        }
    }
}

/// For each iteration of the first unrolled loop, the reduction of the term over the other loops.
fn parts<'c>(
    evaluator: &mut Evaluator<'_, 'c>,
    op: Opcode,
    term: NodeId,
    loops: &[usize],
    point: &Point,
) -> Values<'c> {
    let Some(first) = loops.iter().position(|&axis| evaluator.ranges[axis].size > 1) else {
        return vec![evaluator.value(term, point)];
    };
    let size = evaluator.ranges[loops[first]].size;
    let part = |offset| {
        let inner = parts(evaluator, op, term, &loops[first + 1..], &moved(point, loops[first], offset));
        evaluator.combine(op, &inner, evaluator.tiled.nest.body.ty(term))
    };
    (0..size).map(part).collect()
}
