//! Sums of products of 8- and 16-bit integers, several steps at a time. x86 has instructions that multiply the two
//! halves of each 32-bit word, or its four bytes, by those of another, and add the products.

use crate::{
    nest::{Body, Nest, Node, NodeId, Opcode, Poly},
    scalar::ElementType as Type,
    target::Target,
};
use itertools::Itertools;

/// A loop with fewer words than this runs step by step.
const FEWEST_WORDS: i64 = 4;
pub const BYTES_IN_A_WORD: i64 = 4;

/// A way to take several steps at once.
pub struct Dot {
    pub axis: usize,
    /// The loop's extent has to be a multiple of this.
    pub steps: i64,
    /// Of four steps, the first has no sign.
    factors: [NodeId; 2],
}

/// The ways that suit `sum += a * b` in `i32`, the best first.
pub fn possible(nest: &Nest, typical: &[i64], target: &Target) -> Vec<Dot> {
    let (factors, body) = (nest.factors(Opcode::AddI, Opcode::MulI), &nest.body);
    let Some([a, b]) = factors.filter(|&[a, _]| target.is_x86() && body.ty(a) == Type::I32) else {
        return Vec::new();
    };
    let source = |id, extension| match body.applied(id) {
        Some((op, &[source])) if op == extension => body.ty(source).bits(),
        _ => u32::MAX,
    };
    let fits_half = |id| source(id, Opcode::ExtSI) <= 16 || source(id, Opcode::ExtUI) <= 8;
    let are_bytes = |&[unsigned, signed]: &[NodeId; 2]| {
        target.has_byte_dots && source(unsigned, Opcode::ExtUI) == 8 && source(signed, Opcode::ExtSI) == 8
    };
    let quads = [[a, b], [b, a]].into_iter().find(are_bytes).map(|factors| (BYTES_IN_A_WORD, factors));
    let pairs = (fits_half(a) && fits_half(b)).then_some((2, [a, b]));
    let along_loop = |(steps, factors)| Some(Dot { axis: long_loop(nest, typical, steps)?, steps, factors });
    quads.into_iter().chain(pairs).filter_map(along_loop).collect()
}

/// The innermost reduction loop that is worth taking so many steps at a time.
pub fn long_loop(nest: &Nest, typical: &[i64], steps: i64) -> Option<usize> {
    nest.reduction_loops().rfind(|&axis| nest.loops[axis].extent.estimate(typical) >= FEWEST_WORDS * steps)
}

pub fn in_words(nest: Nest, typical: &[i64], target: &Target) -> Nest {
    let divides = |dot: &Dot| nest.loops[dot.axis].extent.modulo(dot.steps) == 0.into();
    let Some(Dot { axis, steps, factors }) = possible(&nest, typical, target).into_iter().find(divides)
    else {
        return nest;
    };
    let mut dotted = nest.clone();
    dotted.loops[axis].extent = nest.loops[axis].extent.floor_div(steps);
    let body = &mut dotted.body;
    let [a, b] = factors.map(|factor| {
        let parts = (0..steps).map(|step| {
            let mut positions = nest.positions();
            positions[axis] = Poly::of_loop(axis) * steps + step;
            let extended = body.shifted(factor, &positions);
            body.node(extended).operands()[0]
        });
        let parts = parts.collect_vec();
        match body.applied(factor).expect("a factor is extended").0 {
            _ if steps == BYTES_IN_A_WORD => word_of_bytes(body, &parts),
            extension => word_of_halves(body, &parts, extension),
        }
    });
    let sum = body.add(Node::Accumulator(0), Type::I32);
    dotted.reductions[0].next = if steps == BYTES_IN_A_WORD {
        body.apply(Opcode::DotQuads, &[a, b, sum])
    } else {
        let term = body.apply(Opcode::DotPairs, &[a, b]);
        body.apply(Opcode::AddI, &[sum, term])
    };
    dotted.pruned()
}

fn word_of_halves(body: &mut Body, parts: &[NodeId], extension: Opcode) -> NodeId {
    match adjacent(body, parts) {
        Some(both) => body.cast(Opcode::WidenPair { signed: extension == Opcode::ExtSI }, both, Type::I32),
        None => {
            let halves = parts.iter().map(|&part| body.cast(extension, part, Type::I16)).collect_vec();
            joined(body, &halves)
        }
    }
}

/// The bits of all four are flipped at once.
fn word_of_bytes(body: &mut Body, parts: &[NodeId]) -> NodeId {
    if let Some(byte) = body.integer(parts[0]) {
        return body.int(i32::from_le_bytes([byte as u8; 4]).into(), Type::I32);
    }
    if !matches!(body.applied(parts[0]), Some((Opcode::XOrI, _))) {
        return adjacent(body, parts).unwrap_or_else(|| joined(body, parts));
    }
    let words = [0, 1].map(|side| {
        let operands = parts.iter().map(|&part| body.node(part).operands()[side]).collect_vec();
        word_of_bytes(body, &operands)
    });
    body.apply(Opcode::XOrI, &words)
}

/// All the parts by one load, if they are neighbours in memory.
fn adjacent(body: &mut Body, parts: &[NodeId]) -> Option<NodeId> {
    let (first, ty) = (body.loaded(parts[0])?.clone(), body.ty(parts[0]));
    let follows = |(place, &part): (i64, &NodeId)| {
        let distance = body.loaded(part).map(|access| access.byte_offset() - first.byte_offset());
        distance == Some((place * ty.bytes() as i64).into())
    };
    (!first.is_indirect() && ty.bits() >= 8 && (0..).zip(parts).all(follows))
        .then(|| body.add(Node::Load(first), Type::Int(ty.bits() * parts.len() as u32)))
}

/// The word whose lowest bits are the first part.
fn joined(body: &mut Body, parts: &[NodeId]) -> NodeId {
    let mut word = body.cast(Opcode::ExtUI, parts[0], Type::I32);
    for (place, &part) in (1..).zip(&parts[1..]) {
        let shift = place * i64::from(body.ty(part).bits());
        let operands = [body.cast(Opcode::ExtUI, part, Type::I32), body.int(shift, Type::I32)];
        let shifted = body.apply(Opcode::ShLI, &operands);
        word = body.apply(Opcode::OrI, &[word, shifted]);
    }
    word
}
