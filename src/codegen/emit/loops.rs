//! Steps a loop tile by tile.

use super::{Scope, scope::Values};
use crate::{
    nest::Poly,
    plan::{Tail, Tiled},
};

/// The iterations of one loop that are being run: a block, or a tile.
#[derive(Clone, Default)]
pub struct Range {
    pub begin: Poly,
    pub length: Poly,
    /// In a tile: the iterations that the code is written for. Only a tile with masks or stand-ins has fewer.
    pub size: i64,
}

impl Range {
    pub fn new(begin: Poly, length: Poly) -> Self {
        Self { begin, length, size: 0 }
    }

    fn tile(begin: Poly, size: i64) -> Self {
        Self { begin, length: size.into(), size }
    }
}

pub type TileBody<'a, 'c> = &'a mut dyn FnMut(&mut Scope<'c>, &[Range], Values<'c>) -> Values<'c>;

/// Runs `body` for each tile of `loops`, with their ranges narrowed to it.
pub fn for_each_tile<'c>(
    scope: &mut Scope<'c>,
    tiled: &Tiled,
    loops: &[usize],
    ranges: &[Range],
    carried: Values<'c>,
    body: TileBody<'_, 'c>,
) -> Values<'c> {
    let Some((&index, inner)) = loops.split_first() else { return body(scope, ranges, carried) };
    let (Range { begin, length, .. }, size) = (&ranges[index], tiled.tile.sizes[index]);
    let mut run = |scope: &mut Scope<'c>, count: &Poly, carried, tile: &dyn Fn(Poly) -> Range| {
        scope.repeat(&0.into(), count, carried, &mut |scope, position, carried| {
            let mut ranges = ranges.to_vec();
            ranges[index] = tile(position);
            for_each_tile(scope, tiled, inner, &ranges, carried, body)
        })
    };
    if tiled.tile.stand_ins.contains(index) {
        return run(scope, &length.ceil_div(size), carried, &|position| Range {
            begin: begin + &position * size,
            length: length - position * size,
            size,
        });
    }
    let whole = length.floor_div(size);
    let carried = run(scope, &whole, carried, &|position| Range::tile(begin + position * size, size));

    // Blocks hold whole tiles, so a tail is that of the loop, and its size is static if the extent is.
    let (tail, rest) = (begin + whole * size, length.modulo(size));
    match rest.constant().or(tiled.nest.loops[index].extent.modulo(size).constant()) {
        Some(0) => carried,
        Some(fixed) => run(scope, &rest.floor_div(fixed), carried, &|_| Range::tile(tail.clone(), fixed)),
        None => {
            let (Tail { whole, masked }, lanes) =
                (tiled.tile.dynamic_tail(&tiled.nest, index), tiled.tile.lanes);
            let (mut carried, mut first, mut left) = (carried, tail, rest);
            for size in whole.into_iter().filter(|&smaller| smaller < size) {
                let count = left.floor_div(size);
                carried =
                    run(scope, &count, carried, &|position| Range::tile(&first + position * size, size));
                (first, left) = (first + count * size, left.modulo(size));
            }
            let reaches =
                |vectors: i64| (left.ceil_div(lanes) - (vectors - 1)).least(&1.into()).greatest(&0.into());
            for vectors in 1..=(masked + lanes - 1) / lanes {
                let tile =
                    Range { begin: first.clone(), length: left.clone(), size: masked.min(vectors * lanes) };
                carried = run(scope, &(reaches(vectors) - reaches(vectors + 1)), carried, &|_| tile.clone());
            }
            carried
        }
    }
}
