//! Computes a 3x3 convolution with constant weights by Winograd's F(2x2, 3x3), which takes 16 products for a *tile* of
//! 2 by 2 outputs, and not 36.
//!
//! The 4 by 4 inputs of each tile, and the weights, are each transformed into 16 sums and differences. Those meet in 16
//! matrix products over the channels, and a third transform gives the outputs. A difference turns an infinity into NaN,
//! so the direct form still runs if an input is not finite, or is huge.

use super::{probe, scales::WeightedSum};
use crate::{
    nest::{
        Access, Body, Graph, Guard, Loop, LoopSet, Nest, Node, NodeId, Opcode, Poly, Reduction, Stage, Store,
    },
    scalar::ElementType,
    target::LINE_BYTES,
};
use itertools::{Itertools, iproduct};

const F32: ElementType = ElementType::F32;
const LINE_ELEMENTS: i64 = LINE_BYTES / 4;
/// Inputs stay below two to this power, and the weights of an output add up to less than two to the other.
const INPUT_EXPONENT: i32 = 48;
const WEIGHTS_EXPONENT: i32 = 72;
/// Transforming one channel of a tile, into it or out of it, takes as long as so many products.
const TRANSFORM_PRODUCTS: f64 = 120.0;
/// The 16 weights of each pair of channels take as long to fetch as so many tiles do to multiply.
const FETCH_TILES: f64 = 3.0;
/// The share of the direct form's time above which it is kept.
const MOST_TIME: f64 = 0.85;

pub fn transform(graph: &mut Graph) {
    for stage in std::mem::take(&mut graph.stages) {
        let Some(convolution) = Convolution::find(graph, &stage).filter(|it| it.pays(graph)) else {
            graph.stages.push(stage);
            continue;
        };
        let weights = convolution.transform_weights(graph);
        let inputs = convolution.transform_inputs(graph);
        let products = convolution.multiply(graph, inputs, weights);
        convolution.transform_products(graph, &products);
        let probe = probe::test_below(graph, convolution.input.buffer, &convolution.read, INPUT_EXPONENT);
        graph.stages.push(Stage { guard: Some(Guard { probe, ty: F32, on_nan: true }), ..stage });
    }
}

/// The loops along one side of the image. In the new nests, `position` counts tiles and `tap` counts their four sums.
#[derive(Clone, Copy)]
struct Side {
    position: usize,
    tap: usize,
    outputs: i64,
}

/// Tiles that have the same number of outputs along one side. The last has one, if their number is odd.
#[derive(Clone, Copy)]
struct Stretch {
    first: i64,
    tiles: i64,
    outputs: i64,
}

impl Side {
    fn stretches(self) -> Vec<Stretch> {
        let pairs = self.outputs / 2;
        let both = [
            Stretch { first: 0, tiles: pairs, outputs: 2 },
            Stretch { first: pairs, tiles: self.outputs % 2, outputs: 1 },
        ];
        both.into_iter().filter(|stretch| stretch.tiles > 0).collect()
    }
}

struct Convolution<'a> {
    stage: &'a Stage,
    sides: [Side; 2],
    input: &'a Access,
    /// The first index and the size of what it reads, in each dimension of the input.
    read: Vec<(Poly, Poly)>,
    weight: NodeId,
    weighted_loops: LoopSet,
}

impl<'a> Convolution<'a> {
    fn find(graph: &Graph, stage: &'a Stage) -> Option<Self> {
        let (nest, extents) = (&stage.nest, stage.nest.extents());
        let WeightedSum { input, weight, largest_weight } = WeightedSum::find(graph, nest)?;
        let (input, weighted_loops) = (nest.body.loaded(input)?, nest.dependences()[weight]);
        let side = |index: &Poly| {
            let (a, b) = index.loops().iter().collect_tuple()?;
            let (position, tap) = if nest.loops[a].reduces { (b, a) } else { (a, b) };
            let is_alone = |axis| input.indices().iter().filter(|index| index.varies(axis)).count() == 1;
            let fits = nest.slides(index)
                && [a, b].into_iter().all(|axis| index.step(axis) == Some(1.into()) && is_alone(axis))
                && extents[tap] == 3.into()
                && !weighted_loops.contains(position);
            fits.then_some(Side { position, tap, outputs: extents[position].constant()? })
        };
        let sides = input.indices().iter().filter_map(side).tail(2).collect_array()?;
        let read = input
            .indices()
            .iter()
            .map(|index| index.extremes(&extents).map(|[low, high]| (low.clone(), high - low + 1)));
        let read = read
            .collect::<Option<_>>()
            .filter(|_| nest.iterations().constant().is_some_and(|steps| steps > 0))?;
        // The direct form starts afresh, so it cannot be one that updates its output.
        let can_repeat =
            stage.guard.is_none() && !stage.reads().any(|buffer| stage.writes().contains(&buffer));
        let is_moderate = largest_weight * (nest.terms().constant()? as f64) < 2f64.powi(WEIGHTS_EXPONENT);
        (can_repeat && is_moderate && !nest.is_indirect() && !nest.body.can_fail()).then_some(Self {
            stage,
            sides,
            input,
            read,
            weight,
            weighted_loops,
        })
    }

    fn pays(&self, graph: &Graph) -> bool {
        let (nest, loops) = (&self.stage.nest, self.product_loops());
        let count = |axes: LoopSet| {
            axes.iter().map(|axis| graph.estimate(&loops[axis].extent) as f64).product::<f64>()
        };
        let all: LoopSet = (0..loops.len()).collect();
        let outputs = nest.parallel_loops().collect::<LoopSet>();
        let transformed = count(self.input.loops().without(self.taps())) + count(outputs);
        let weights = count(self.weighted_loops.without(self.taps()));
        let time = count(all) + TRANSFORM_PRODUCTS * transformed + FETCH_TILES * (16.0 - 9.0) * weights;
        time < MOST_TIME * graph.estimate(&nest.iterations()) as f64
    }

    fn taps(&self) -> LoopSet {
        self.sides.iter().map(|side| side.tap).collect()
    }

    fn product_loops(&self) -> Vec<Loop> {
        let mut loops = self.stage.nest.loops.clone();
        for Side { position, tap, outputs } in self.sides {
            (loops[position], loops[tap]) = (Loop::parallel((outputs + 1) / 2), Loop::parallel(4));
        }
        loops
    }

    /// A temporary with the 16 sums at each point of these loops, and the element that the products' loops pick. Where
    /// channels come last, the sums lie just outside them, so that threads share out rows as they do elsewhere.
    fn temporary(&self, graph: &mut Graph, axes: impl Iterator<Item = usize>) -> Access {
        let (taps, loops) = (self.sides.map(|side| side.tap), self.product_loops());
        let mut order = axes.filter(|axis| !taps.contains(axis)).unique().collect_vec();
        let is_position = |axis: &usize| self.sides.iter().any(|side| side.position == *axis);
        let after_positions = order.iter().rposition(is_position).map(|last| last + 1);
        let place = after_positions.filter(|&first| first < order.len()).unwrap_or(0);
        order.splice(place..place, taps);
        let mut shape = order.iter().map(|&axis| loops[axis].extent.clone()).collect_vec();
        // A tile's sums would otherwise lie a power of two apart, in one set of the cache.
        let row = shape.last_mut().expect("there are taps");
        *row = &*row + if row.modulo(2 * LINE_ELEMENTS) == 0.into() { LINE_ELEMENTS } else { 0 };
        let buffer = graph.add_temporary(F32, shape);
        Access::at_indices(buffer, order.into_iter().map(Poly::of_loop).collect())
    }

    /// Each loop as an index, but with these for the positions and the taps.
    fn at(&self, positions: [Poly; 2], taps: [usize; 2]) -> Vec<Poly> {
        let mut all = self.stage.nest.positions();
        for ((side, position), tap) in self.sides.iter().zip(positions).zip(taps) {
            (all[side.position], all[side.tap]) = (position, (tap as i64).into());
        }
        all
    }

    /// The tile that the loops are at.
    fn tile(&self) -> [Poly; 2] {
        self.sides.map(|side| Poly::of_loop(side.position))
    }

    /// The position of one of its outputs.
    fn output(&self, offsets: [usize; 2]) -> [Poly; 2] {
        [0, 1].map(|side| Poly::of_loop(self.sides[side].position) * 2 + offsets[side] as i64)
    }

    /// Adds a stage for each kind of tile. It runs through `axes`, and `fill` is told the outputs along each side.
    fn for_each_tile(
        &self,
        graph: &mut Graph,
        axes: LoopSet,
        what: &'static str,
        fill: impl Fn(&mut Body, [usize; 2]) -> Vec<Store>,
    ) {
        let loops = self.product_loops().into_iter().enumerate();
        let loops = loops.map(|(axis, each)| {
            Loop::parallel(if axes.without(self.taps()).contains(axis) { each.extent } else { 1.into() })
        });
        let loops = loops.collect_vec();
        let stretches = |side: Side| match axes.contains(side.position) {
            true => side.stretches(),
            false => vec![Stretch { first: 0, tiles: 1, outputs: 2 }],
        };
        for (rows, columns) in iproduct!(stretches(self.sides[0]), stretches(self.sides[1])) {
            let mut body = self.stage.nest.body.clone();
            let stores = fill(&mut body, [rows.outputs as usize, columns.outputs as usize]);
            let mut nest = Nest { loops: loops.clone(), body, reductions: Vec::new(), stores }.pruned();
            for (side, stretch) in self.sides.iter().zip([rows, columns]) {
                nest = nest.restricted(side.position, &stretch.first.into(), stretch.tiles.into());
            }
            graph.stages.push(Stage { part: Some(what), ..self.stage.with(nest) });
        }
    }

    fn store_sums(&self, target: &Access, sums: Vec<([usize; 2], NodeId)>) -> Vec<Store> {
        let store = |(taps, value)| Store {
            access: target.map(|index| index.at(&self.at(self.tile(), taps))),
            value,
        };
        sums.into_iter().map(store).collect()
    }

    fn transform_weights(&self, graph: &mut Graph) -> Access {
        let target = self.temporary(graph, self.weighted_loops.iter());
        graph.buffers[target.buffer].is_constant = true;
        self.for_each_tile(graph, self.weighted_loops, "Winograd's transform of the weights", |body, _| {
            let weight = |body: &mut Body, taps| body.shifted(self.weight, &self.at(self.tile(), taps));
            let sums = on_both_sides(body, weight, |body, [a, b, c]| {
                let (ends, half) = (body.apply(Opcode::AddF, &[a, c]), body.float(0.5, F32));
                let [sum, difference] = [Opcode::AddF, Opcode::SubF].map(|op| {
                    let whole = body.apply(op, &[ends, b]);
                    body.apply(Opcode::MulF, &[whole, half])
                });
                [a, sum, difference, c]
            });
            self.store_sums(&target, sums)
        });
        target
    }

    fn transform_inputs(&self, graph: &mut Graph) -> Access {
        let axes = self.input.indices().iter().flat_map(|index| index.loops().iter());
        let target = self.temporary(graph, axes);
        let fill = |body: &mut Body, outputs: [usize; 2]| {
            let input = |body: &mut Body, taps: [usize; 2]| {
                let element = self.input.map(|index| index.at(&self.at(self.output([0, 0]), taps)));
                // The fourth input is only in the second output's window.
                let exists = (0..2).all(|side| taps[side] < outputs[side] + 2);
                body.add(if exists { Node::Load(element) } else { Node::Const(0) }, F32)
            };
            let sums = on_both_sides(body, input, |body, [a, b, c, d]| {
                let sum = body.apply(Opcode::AddF, &[b, c]);
                let [first, third, last] = [[a, c], [c, b], [b, d]].map(|it| body.apply(Opcode::SubF, &it));
                [first, sum, third, last]
            });
            self.store_sums(&target, sums)
        };
        self.for_each_tile(graph, self.input.loops(), "Winograd's transform of the inputs", fill);
        target
    }

    fn multiply(&self, graph: &mut Graph, inputs: Access, weights: Access) -> Access {
        let mut body = Body::default();
        let factors = [inputs, weights].map(|access| body.add(Node::Load(access), F32));
        let operands = [body.add(Node::Accumulator(0), F32), body.apply(Opcode::MulF, &factors)];
        let sum = Reduction { init: body.float(0.0, F32), next: body.apply(Opcode::AddF, &operands) };
        let access = self.temporary(graph, self.stage.nest.store_order().into_iter());
        let stores = vec![Store { access: access.clone(), value: operands[0] }];
        let nest = Nest { loops: self.product_loops(), body, reductions: vec![sum], stores };
        graph.stages.push(Stage {
            part: Some("Winograd's 16 products for each 2 x 2 outputs"),
            terms: nest.terms(),
            ..self.stage.with(nest)
        });
        access
    }

    fn transform_products(&self, graph: &mut Graph, products: &Access) {
        let fill = |body: &mut Body, outputs: [usize; 2]| {
            let product = |body: &mut Body, taps| {
                body.add(Node::Load(products.map(|index| index.at(&self.at(self.tile(), taps)))), F32)
            };
            let mut sums = on_both_sides(body, product, |body, [a, b, c, d]| {
                let [sum, difference] = [Opcode::AddF, Opcode::SubF].map(|op| body.apply(op, &[b, c]));
                [body.apply(Opcode::AddF, &[a, sum]), body.apply(Opcode::SubF, &[difference, d])]
            });
            sums.retain(|(offsets, _)| (0..2).all(|side| offsets[side] < outputs[side]));
            sums.into_iter().flat_map(|(offsets, sum)| self.store_output(body, offsets, sum)).collect()
        };
        let axes = self.stage.nest.parallel_loops().collect();
        self.for_each_tile(graph, axes, "Winograd's transform of the outputs", fill);
    }

    /// One output of a tile gets the first value of its sum, and goes through all that followed the sum.
    fn store_output(&self, body: &mut Body, offsets: [usize; 2], sum: NodeId) -> Vec<Store> {
        let (nest, positions) = (&self.stage.nest, self.at(self.output(offsets), [0, 0]));
        let operands = [body.shifted(nest.reductions[0].init, &positions), sum];
        let (total, stored) = (body.apply(Opcode::AddF, &operands), nest.stored_nodes().collect_vec());
        let values = nest.body.copy_into(body, &stored, &mut |body, node, ty| match node {
            Node::Accumulator(_) => total,
            other => body.add(other.map_indices(|index| index.at(&positions)), ty),
        });
        let accesses = nest.stores.iter().map(|store| store.access.map(|index| index.at(&positions)));
        accesses.zip(values).map(|(access, value)| Store { access, value }).collect()
    }
}

/// Transforms each column of a square of values, and then each row. Gives the results, each with its place.
fn on_both_sides<const N: usize, const M: usize>(
    body: &mut Body,
    value: impl Fn(&mut Body, [usize; 2]) -> NodeId,
    transform: impl Fn(&mut Body, [NodeId; N]) -> [NodeId; M],
) -> Vec<([usize; 2], NodeId)> {
    let columns: [[NodeId; M]; N] = std::array::from_fn(|column| {
        let values = std::array::from_fn(|row| value(body, [row, column]));
        transform(body, values)
    });
    let row = |row: usize| {
        transform(body, columns.map(|column| column[row]))
            .into_iter()
            .enumerate()
            .map(move |(column, id)| ([row, column], id))
    };
    (0..M).flat_map(row).collect()
}
