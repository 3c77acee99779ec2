//! The body of a kernel's function: its blocks, its packs and its tile loops.

use super::{
    Faults, Scope,
    evaluate::Environment,
    loops::{Range, for_each_tile},
    runs::{BlockRuns, Totals},
    tile::{Progress, TileEmitter},
};
use crate::{
    mlir::builder::Value,
    nest::{Opcode, Poly, float_bits},
    plan::{Block, Kernel, Pack, PlanOptions, Tiled},
    scalar::ElementType,
};
use itertools::Itertools;
use melior::ir::Attribute;

/// The most lanes of the widest element.
const WIDEST_VECTOR_BYTES: i64 = 64 * 8;

/// What a kernel is called with, besides its parameters.
pub struct Arguments<'c> {
    pub buffers: Vec<Value<'c>>,
    pub scratch: Value<'c>,
    pub kept: Value<'c>,
    pub faults: Faults<'c>,
    /// The first task, and the one after the last.
    pub tasks: [Poly; 2],
}

impl<'c> Arguments<'c> {
    fn environment<'a>(
        &self,
        scope: &mut Scope<'c>,
        kernel: &Kernel,
        options: &'a PlanOptions,
    ) -> Environment<'a, 'c> {
        let parts = kernel.packs.iter().flat_map(|pack| pack.parts.iter().map(|part| (pack.level, &part.1)));
        let packs =
            parts.map(|(level, offset)| scope.offset(level.map_or(self.kept, |_| self.scratch), offset));
        let pointers = self.buffers.iter().copied().chain(packs).collect();
        let nowhere = scope.stack(WIDEST_VECTOR_BYTES, 8);
        let kept = kernel.packs.iter().filter(|pack| pack.level.is_none());
        Environment {
            options,
            pointers,
            packs: kept.flat_map(|pack| &pack.parts).map(|part| (part.0, Vec::new())).collect(),
            one: None,
            faults: self.faults,
            nowhere,
        }
    }
}

fn whole_ranges(kernel: &Kernel) -> Vec<Range> {
    kernel.main.nest.loops.iter().map(|each| Range::new(0.into(), each.extent.clone())).collect()
}

/// Fills the packs of constants.
pub fn prepare<'c>(scope: &mut Scope<'c>, kernel: &Kernel, arguments: Arguments<'c>, options: &PlanOptions) {
    let environment = arguments.environment(scope, kernel, options);
    kernel
        .packs
        .iter()
        .filter(|pack| pack.level.is_none())
        .for_each(|pack| fill(scope, &environment, pack, &whole_ranges(kernel)));
}

pub fn run<'c>(scope: &mut Scope<'c>, kernel: &Kernel, arguments: Arguments<'c>, options: &PlanOptions) {
    let environment =
        Environment { one: hidden_one(scope, &kernel.main), ..arguments.environment(scope, kernel, options) };
    let totals = Totals::new(scope, kernel, arguments.scratch);
    let Arguments { tasks: [first, end], .. } = arguments;
    let loops = &kernel.main.nest.loops;
    let counts =
        kernel.task_order.iter().map(|&axis| kernel.blocks[axis].count(&loops[axis].extent)).collect_vec();
    let [first, end] =
        if counts.is_empty() { [0.into(), 1.into()] } else { [first, end.least(&kernel.tasks())] };
    // A pack is filled outside some loops. If one of those is empty, its source may be too.
    let end = end * kernel.main.nest.outputs().least(&1.into());
    // Where only the call tells whether sums are long, short ones get code of their own, which loses no time.
    let is_long = totals.and_then(|totals| totals.are_needed(scope));
    scope.either(is_long, &mut |scope, is_long| {
        let totals = totals.filter(|_| is_long).inspect(|totals| totals.clear(scope));
        scope.repeat(&first, &end, Vec::new(), &mut |scope, task, none| {
            let mut ranges = whole_ranges(kernel);
            for (&axis, number) in kernel.task_order.iter().zip(scope.digits(&task, &counts)) {
                ranges[axis] = block(scope, kernel, axis, &number);
            }
            reduction_blocks(scope, &environment, kernel, totals, ranges);
            none
        })
    });
}

/// A vector of ones that comes from a volatile load, or LLVM would turn `a * 1 + b` back into an addition.
fn hidden_one<'c>(scope: &mut Scope<'c>, tiled: &Tiled) -> Option<(ElementType, Value<'c>)> {
    let body = &tiled.nest.body;
    let add = body.ids().rfind(|&id| matches!(body.applied(id), Some((Opcode::AddF | Opcode::SubF, _))))?;
    let ty = Some(body.ty(add)).filter(|_| tiled.tile.adds_on_multipliers > 0.0)?;
    let slot = scope.stack(8, 8);
    scope.store(scope.constant(float_bits(1.0, ty), ty), slot);
    let load =
        scope.builder.op("llvm.load", &[slot]).attribute("volatile_", Attribute::unit(scope.builder.context));
    Some((ty, scope.splat(load.value(scope.ty(ty)), tiled.tile.lanes)))
}

fn block(scope: &mut Scope, kernel: &Kernel, index: usize, number: &Poly) -> Range {
    let extent = &kernel.main.nest.loops[index].extent;
    let block = &kernel.blocks[index];
    let [begin, end] = [number, &(number + 1)].map(|number| block.begin(extent, number));
    // A dynamic reduction gets one block even if it is empty.
    let may_be_empty = kernel.main.nest.loops[index].reduces && extent.constant().is_none();
    let size = &end - &begin;
    if size.constant().is_some_and(|size| extent.modulo(size) == 0.into()) && !may_be_empty {
        return Range::new(begin, size);
    }
    let length = scope.index(&(extent - &begin).least(&size).greatest(&0.into()));
    // A name keeps a long formula out of every address.
    let begin = match block {
        Block::Parts { .. } => {
            let first = scope.index(&begin);
            scope.name(first)
        }
        _ => begin,
    };
    Range::new(begin, scope.name(length))
}

fn reduction_blocks<'c>(
    scope: &mut Scope<'c>,
    environment: &Environment<'_, 'c>,
    kernel: &Kernel,
    totals: Option<Totals<'_, 'c>>,
    mut ranges: Vec<Range>,
) {
    let first = kernel.main.reduction_order().first().copied();
    let Some(cut) = first.filter(|&axis| kernel.blocks[axis] != Block::Whole) else {
        let runs = totals.map(|totals| totals.for_block(scope, &ranges, None));
        return tiles(scope, environment, kernel, &ranges, 0, None, runs.as_ref());
    };
    // An empty reduction still stores the values that it starts with.
    let count = kernel.blocks[cut].count(&ranges[cut].length).greatest(&1.into());
    scope.repeat(&0.into(), &count, Vec::new(), &mut |scope, number, none| {
        ranges[cut] = block(scope, kernel, cut, &number);
        let progress = Progress { is_first: number.is_at_most(0), is_last: number.is_at_least(&count - 1) };
        let runs = totals.map(|totals| totals.for_block(scope, &ranges, Some([&number, &count])));
        tiles(scope, environment, kernel, &ranges, 0, Some(&progress), runs.as_ref());
        none
    });
}

fn fill<'c>(scope: &mut Scope<'c>, environment: &Environment<'_, 'c>, pack: &Pack, ranges: &[Range]) {
    for_each_tile(scope, &pack.copy, &pack.copy.order, ranges, Vec::new(), &mut |scope, ranges, none| {
        let positions = ranges.iter().map(|range| range.begin.clone()).collect_vec();
        for access in &pack.prefetches {
            let line =
                scope.offset(environment.pointers[access.buffer], &access.byte_offset().at(&positions));
            scope.prefetch(line);
        }
        TileEmitter { environment, tiled: &pack.copy, runs: None }.emit(scope, ranges, None);
        none
    });
}

/// Fills the packs of this level, and runs the next parallel loop, or the tile.
fn tiles<'c>(
    scope: &mut Scope<'c>,
    environment: &Environment<'_, 'c>,
    kernel: &Kernel,
    ranges: &[Range],
    level: usize,
    progress: Option<&Progress>,
    runs: Option<&BlockRuns<'_, 'c>>,
) {
    let mut environment = environment.clone();
    for pack in kernel.packs.iter().filter(|pack| pack.level == Some(level)) {
        let first = ranges.iter().map(|range| range.begin.clone()).collect_vec();
        environment.packs.extend(pack.parts.iter().map(|part| (part.0, first.clone())));
        fill(scope, &environment, pack, ranges);
    }
    let Some(&next) = kernel.main.parallel_order().get(level) else {
        return TileEmitter { environment: &environment, tiled: &kernel.main, runs }
            .emit(scope, ranges, progress);
    };
    for_each_tile(scope, &kernel.main, &[next], ranges, Vec::new(), &mut |scope, ranges, none| {
        tiles(scope, &environment, kernel, ranges, level + 1, progress, runs);
        none
    });
}
