//! Draws the loops and subscripts of an op that reads an array of a given shape.

use crate::property::{
    choices::Choices,
    model::{Division, Index, Loop},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Elementwise,
    Reduction,
    Contraction,
    Window,
    /// Wide windows without weights.
    Pool,
    Stencil,
    /// Any mixture, with the rarer subscripts.
    Wild,
}

/// How an op runs along one axis of its source.
#[derive(Clone, Copy)]
enum Walk {
    Parallel,
    Reduced,
    Window,
    WideWindow,
    Stencil,
    Strided,
    Divided,
    Fixed,
}

#[derive(Default)]
pub struct Nest {
    pub loops: Vec<Loop>,
    /// The subscripts of the source.
    pub source: Vec<Index>,
    /// For each axis of the source, how far a stencil may reach past its subscript.
    pub halo: Vec<usize>,
    /// The reduced loops that the source does not give a size: a window's taps.
    pub taps: Vec<usize>,
    /// The loops that the source lacks, as a matmul's left operand lacks `n`.
    pub extra: Vec<usize>,
}

impl Nest {
    /// The nest has about `budget` points at most, or else few more than the source has elements.
    pub fn draw(c: &mut Choices, kind: Kind, shape: &[usize], budget: usize, is_full: bool) -> Self {
        let mut nest = Self { halo: vec![0; shape.len()], ..Self::default() };
        // At least one axis is of the op's kind.
        let marked = shape.len().saturating_sub(1 + c.below(shape.len().max(1)));
        for (axis, &size) in shape.iter().enumerate() {
            let walk = if size == 0 {
                c.pick(&[Walk::Parallel, Walk::Reduced])
            } else {
                walk(c, kind, axis == marked)
            };
            let index = nest.index(c, walk, axis, size);
            nest.source.push(index);
        }
        let extra = match kind {
            Kind::Contraction if is_full => 1,
            Kind::Window if is_full => c.percent(25).into(),
            Kind::Contraction => c.weighted(&[(15, 0), (70, 1), (15, 2)]),
            Kind::Window => c.below(2),
            Kind::Pool => 0,
            _ => c.percent(15).into(),
        };
        for left in (1..=extra).rev() {
            let room = (budget / nest.points().max(1)).clamp(3, 400) as f64;
            let size = if c.percent(1) { 0 } else { c.size(room.powf(1.0 / left as f64) as usize, is_full) };
            let counter = nest.add(size, false);
            nest.extra.push(counter);
        }
        nest
    }

    pub fn counters(&self, reduced: bool) -> Vec<usize> {
        (0..self.loops.len()).filter(|&counter| self.loops[counter].reduced == reduced).collect()
    }

    fn points(&self) -> usize {
        self.loops.iter().map(|each| each.size.max(1)).product()
    }

    fn add(&mut self, size: usize, reduced: bool) -> usize {
        self.loops.push(Loop { size, reduced });
        self.loops.len() - 1
    }

    fn index(&mut self, c: &mut Choices, walk: Walk, axis: usize, size: usize) -> Index {
        match walk {
            Walk::Parallel => Index::of(self.add(size, false)),
            Walk::Reduced => Index::of(self.add(size, true)),
            Walk::Window => {
                let most = if self.taps.len() < 2 { c.pick(&[2, 3, 3, 3, 1, 4, 5, 7]) } else { 2 };
                self.window(c, size, most)
            }
            Walk::WideWindow => {
                let most = if self.taps.len() < 2 { c.between(4, 9) } else { 3 };
                self.window(c, size, most)
            }
            Walk::Stencil => {
                self.halo[axis] = c.between(1, 4).min(size - 1);
                Index::of(self.add(size - self.halo[axis], false))
            }
            Walk::Strided => {
                let (step, start) = (c.between(1, 3), c.below(size.min(3)));
                let count = (size - start).div_ceil(step);
                let term = term(self.add(count, false), count, step, c.percent(40));
                Index { offset: term.offset + start as i64, ..term }
            }
            Walk::Divided => self.divided(c, size),
            Walk::Fixed => Index { offset: c.below(size) as i64, ..Index::default() },
        }
    }

    fn window(&mut self, c: &mut Choices, size: usize, most: usize) -> Index {
        let [stride, dilation] = [(); 2].map(|()| c.weighted(&[(70, 1), (22, 2), (8, 3)]));
        let taps = most.min((size - 1) / dilation + 1);
        let count = (size - 1 - (taps - 1) * dilation) / stride + 1;
        let (outer, tap) = (self.add(count, false), self.add(taps, true));
        self.taps.push(tap);
        let (outer, tap) =
            (term(outer, count, stride, c.percent(4)), term(tap, taps, dilation, c.percent(15)));
        Index { terms: [outer.terms, tap.terms].concat(), offset: outer.offset + tap.offset, division: None }
    }

    /// Repeats each element, or wraps around the axis.
    fn divided(&mut self, c: &mut Choices, size: usize) -> Index {
        let (divisor, shift) = (c.between(2, 4), c.below(3));
        let (division, divisor, count, offset) =
            match c.pick(&[Division::Floor, Division::Remainder, Division::Ceil]) {
                Division::Floor => {
                    (Division::Floor, divisor, size * divisor - shift.min(1), shift.min(1) as i64)
                }
                Division::Ceil => (Division::Ceil, divisor, (size - 1) * divisor + 1, 0),
                Division::Remainder => {
                    (Division::Remainder, size, size + c.below(size + 1), shift as i64 - 1)
                }
            };
        Index { offset, division: Some((division, divisor as i64)), ..Index::of(self.add(count, false)) }
    }
}

/// A loop's counter times `step`, perhaps running down to 0.
fn term(counter: usize, count: usize, step: usize, backwards: bool) -> Index {
    let (step, last) = (step as i64, (count as i64 - 1) * step as i64);
    let (coefficient, offset) = if backwards { (-step, last) } else { (step, 0) };
    Index { terms: vec![(counter, coefficient)], offset, division: None }
}

fn walk(c: &mut Choices, kind: Kind, marked: bool) -> Walk {
    use Walk::*;
    match (kind, marked) {
        (Kind::Elementwise, _) => c.weighted(&[(95, Parallel), (5, Strided)]),
        (Kind::Reduction | Kind::Contraction, true) => Reduced,
        (Kind::Reduction | Kind::Contraction, false) => c.weighted(&[(80, Parallel), (20, Reduced)]),
        (Kind::Window, true) => Window,
        (Kind::Window, false) => c.weighted(&[(40, Parallel), (40, Window), (20, Reduced)]),
        (Kind::Pool, _) => c.weighted(&[(80, WideWindow), (20, Parallel)]),
        (Kind::Stencil, true) => Stencil,
        (Kind::Stencil, false) => c.pick(&[Parallel, Stencil]),
        (Kind::Wild, _) => {
            c.pick(&[Parallel, Parallel, Reduced, Window, Stencil, Strided, Divided, Divided, Fixed])
        }
    }
}
