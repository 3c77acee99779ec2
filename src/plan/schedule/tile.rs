//! The register tile: the part of a nest that becomes straight-line vector code.

use crate::nest::{LoopSet, Nest, NodeId, Opcode};

#[derive(Clone, Debug)]
pub struct Tile {
    /// The loop that runs across the lanes of a vector.
    pub vector: Option<usize>,
    pub lanes: i64,
    /// For each loop, the iterations in one tile.
    pub sizes: Vec<i64>,
    /// Reduce each window by itself, inner loop first, so that neighbouring windows share partial results.
    pub shares_partials: bool,
    /// How many instances of the body advance together, op by op, to hide the latency of a long one.
    pub interleave: usize,
    /// The share of float additions to issue as `a * 1 + b`, which is exact and uses the multipliers.
    pub adds_on_multipliers: f64,
    /// The middle quarters of each vector trade places. AVX2 takes every other element in that order with one
    /// quick shuffle, and only the results then need the slow one that crosses a vector's halves.
    pub swaps_quarters: bool,
    /// The dynamic loops along which every tile is whole, because the last row stands in for those past the end.
    pub stand_ins: LoopSet,
}

/// How a dynamic loop runs the iterations that fill no tile, unless it has stand-ins.
pub struct Tail {
    /// As many smaller tiles as fit, of each of these sizes in turn.
    pub whole: Vec<i64>,
    /// Then one tile of up to this size, which has as few vectors as hold the rest. Its last vector is masked.
    pub masked: i64,
}

/// How the lanes of a vector lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// One element for all.
    Uniform,
    Contiguous,
    /// A few elements apart, or backwards: load the span and shuffle.
    Strided(i64),
    /// Another loop of the tile is contiguous: move short runs along it, and transpose in registers.
    Transposed(usize),
    /// A store whose lanes are a few elements apart, where another loop of the tile fills the gaps.
    Interleaved(usize),
    /// One element at a time.
    Scattered,
}

impl Tile {
    /// Its vector loop, if that is a reduction of the nest, whose lanes then have to be joined.
    pub fn reduces_across_lanes(&self, nest: &Nest) -> Option<usize> {
        self.vector.filter(|&vector| nest.loops[vector].reduces)
    }

    pub fn scalar(loops: usize) -> Self {
        Self {
            vector: None,
            lanes: 1,
            sizes: vec![1; loops],
            shares_partials: false,
            interleave: 1,
            adds_on_multipliers: 0.0,
            swaps_quarters: false,
            stand_ins: LoopSet::default(),
        }
    }

    /// How many iterations of a loop one instruction covers.
    pub fn stride(&self, axis: usize) -> i64 {
        if self.vector == Some(axis) { self.lanes } else { 1 }
    }

    pub fn dynamic_tail(&self, nest: &Nest, axis: usize) -> Tail {
        let (size, has_accumulators) = (self.sizes[axis], !nest.reductions.is_empty());
        match self.vector == Some(axis) {
            true if has_accumulators || size % self.lanes != 0 => Tail { whole: Vec::new(), masked: size },
            true => Tail { whole: vec![self.lanes], masked: self.lanes },
            // Single rows share no loads and wait for their own results, so half a tile goes first.
            false if has_accumulators && !nest.loops[axis].reduces && size >= 4 => {
                Tail { whole: vec![size / 2, 1], masked: 0 }
            }
            false => Tail { whole: vec![1], masked: 0 },
        }
    }

    pub fn is_vector(&self, loops: LoopSet) -> bool {
        self.vector.is_some_and(|vector| loops.contains(vector))
    }

    /// `step` gives the bytes between iterations of a loop, where they are constant.
    pub fn pattern(&self, step: impl Fn(usize) -> Option<i64>, bytes: i64, is_load: bool) -> Pattern {
        let Some(vector) = self.vector else { return Pattern::Uniform };
        match step(vector) {
            Some(0) => Pattern::Uniform,
            Some(step) if step == bytes => Pattern::Contiguous,
            Some(step) if is_load && step % bytes == 0 && (-4..=4).contains(&(step / bytes)) => {
                Pattern::Strided(step / bytes)
            }
            _ => (0..self.sizes.len())
                .filter(|&axis| self.sizes[axis] > 1 && step(axis) == Some(bytes))
                .max_by_key(|&axis| self.sizes[axis])
                .map_or(Pattern::Scattered, |along| {
                    let fills_gaps = self.sizes[along] <= self.run(bytes).min(4)
                        && step(vector) == Some(self.sizes[along] * bytes);
                    if fills_gaps && !is_load {
                        Pattern::Interleaved(along)
                    } else {
                        Pattern::Transposed(along)
                    }
                }),
        }
    }

    /// The length of the runs that a transposed access moves: shuffles are cheap within 16 bytes.
    pub fn run(&self, bytes: i64) -> i64 {
        (16 / bytes).min(self.lanes)
    }
}

/// A tile, and what follows from it.
pub struct Choice {
    pub tile: Tile,
    pub order: Vec<usize>,
    /// The operands to copy into a pack before they are used.
    pub packed: Vec<NodeId>,
    pub cycles: f64,
}

/// A nest with its tile, and the facts about it that code generation reads.
#[derive(Clone, Debug)]
pub struct Tiled {
    pub nest: Nest,
    /// The parallel loops, outermost first, and then the reduction loops.
    pub order: Vec<usize>,
    pub tile: Tile,
    pub dependences: Vec<LoopSet>,
    /// How to join partial results, if the order of the reductions is free.
    pub combiners: Option<Vec<Opcode>>,
    /// A load whose lines each step only asks for.
    pub lookahead: Option<NodeId>,
}

impl Tiled {
    pub fn new(nest: Nest, order: Vec<usize>, tile: Tile, strict_fp: bool) -> Self {
        Self {
            dependences: nest.dependences(),
            combiners: nest.free_order(strict_fp),
            lookahead: None,
            nest,
            order,
            tile,
        }
    }

    pub fn parallel_order(&self) -> &[usize] {
        &self.order[..self.order.partition_point(|&axis| !self.nest.loops[axis].reduces)]
    }

    pub fn reduction_order(&self) -> &[usize] {
        &self.order[self.parallel_order().len()..]
    }

    /// The vector loop, if each lane holds a partial result of its own.
    pub fn reduces_across_lanes(&self) -> Option<usize> {
        self.tile.reduces_across_lanes(&self.nest)
    }
}
