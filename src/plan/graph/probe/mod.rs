//! Lets a minimum or maximum ignore NaN, which makes it one instruction on x86, when its inputs cannot
//! produce one.
//!
//! The test is a sum over the inputs. If that is NaN, a second, exact stage runs instead.

mod proof;

use crate::{
    nest::{
        Access, Body, BufferId, Graph, Guard, Loop, Nest, Node, NodeId, Opcode, Poly, Reduction, Stage, Store,
    },
    scalar::ElementType,
};
use itertools::Itertools;
use proof::{Term, Test};

/// How many steps must share each input element, for one more pass over the inputs to pay.
const MIN_REUSE: i64 = 4;
const MIN_ITERATIONS: i64 = 1 << 14;
/// Bounds the time that the proofs take.
const MAX_NODES: usize = 64;

/// An extremum, its operands with the one that cannot be NaN last, and the tests that show it.
struct Proven {
    id: NodeId,
    operands: [NodeId; 2],
    terms: Vec<Term>,
}

pub fn guard_extrema(graph: &mut Graph) {
    for stage in std::mem::take(&mut graph.stages) {
        let Some(extrema) = worth_a_test(graph, &stage.nest).filter(|_| stage.guard.is_none()) else {
            graph.stages.push(stage);
            continue;
        };
        let (ty, mut sum) = (stage.nest.body.ty(extrema[0].id), None);
        for term in terms(&extrema) {
            let whole = graph.buffers[term.0].shape.iter().map(|size| (0.into(), size.clone())).collect_vec();
            sum = Some(add_up(graph, term, &whole, ty, sum));
        }
        let guard = |on_nan| sum.map(|probe| Guard { probe, ty, on_nan });
        graph.stages.push(Stage { guard: guard(false), ..stage.with(ignoring_nan(&stage.nest, &extrema)) });
        graph.stages.extend(sum.map(|_| Stage { guard: guard(true), ..stage }));
    }
}

fn terms(extrema: &[Proven]) -> impl Iterator<Item = Term> {
    extrema.iter().flat_map(|proven| proven.terms.iter().copied()).unique()
}

fn elements(graph: &Graph, terms: impl Iterator<Item = Term>) -> i64 {
    terms.map(|term| graph.estimate(&graph.buffers[term.0].elements())).fold(0, i64::saturating_add)
}

/// The extrema of the reduction's step, if tests can serve them all and would pay.
fn worth_a_test(graph: &Graph, nest: &Nest) -> Option<Vec<Proven>> {
    let body = &nest.body;
    // A pool shares partial results, and has few steps left to save.
    if body.ids().len() > MAX_NODES
        || nest.search().is_some()
        || nest.folded_term().is_some_and(|term| body.loaded(term).is_some())
    {
        return None;
    }
    let in_step = nest.in_step();
    let extrema = body.ids().filter(|&id| in_step[id]).filter_map(|id| match body.applied(id)? {
        // A clamp by a constant needs no test.
        (Opcode::MaximumF | Opcode::MinimumF, &[a, b]) if body.constant(a).or(body.constant(b)).is_none() => {
            Some((id, a, b))
        }
        _ => None,
    });
    let proven = extrema.map(|(id, a, b)| {
        let prove =
            |operands: [_; 2]| Some(Proven { id, operands, terms: proof::never_nan(body, operands[1])? });
        let proofs = [[a, b], [b, a]].into_iter().filter_map(prove);
        proofs.min_by_key(|proven| elements(graph, proven.terms.iter().copied()))
    });
    let extrema = proven.collect::<Option<Vec<_>>>()?;
    let ty = extrema.iter().map(|proven| body.ty(proven.id)).all_equal_value().ok()?;
    let least = MIN_ITERATIONS.max(elements(graph, terms(&extrema)).saturating_mul(MIN_REUSE));
    let pays = graph.estimate(&nest.iterations()) >= least;
    (pays && matches!(ty, ElementType::F32 | ElementType::F64)).then_some(extrema)
}

/// Adds a stage whose result is NaN unless each `f32` in a part of a buffer is below two to this power in magnitude.
pub fn test_below(graph: &mut Graph, buffer: BufferId, part: &[(Poly, Poly)], exponent: i32) -> BufferId {
    add_up(graph, (buffer, Test::Scaled(f32::MAX_EXP - exponent)), part, ElementType::F32, None)
}

/// Adds a stage that adds a part of a buffer to the sum so far. `part` has the first index and the size for each dimension.
fn add_up(
    graph: &mut Graph,
    (buffer, test): Term,
    part: &[(Poly, Poly)],
    ty: ElementType,
    so_far: Option<BufferId>,
) -> BufferId {
    let loops = part.iter().map(|dim| Loop::reduction(&dim.1)).collect_vec();
    let mut body = Body::default();
    let init = so_far.map_or(Node::Const(0), |buffer| Node::Load(Access::at_indices(buffer, Vec::new())));
    let init = body.add(init, ty);
    let sum = body.add(Node::Accumulator(0), ty);
    let element = Access::at_indices(
        buffer,
        part.iter().enumerate().map(|(axis, dim)| Poly::of_loop(axis) + &dim.0).collect(),
    );
    let element = body.add(Node::Load(element), graph.buffers[buffer].element);
    let mut term = body.cast(Opcode::ExtF, element, ty);
    if let Test::Scaled(exponent) = test {
        for factor in [2f64.powi(exponent), 0.0] {
            let factor = body.float(factor, ty);
            term = body.apply(Opcode::MulF, &[term, factor]);
        }
    }
    let next = body.apply(if test == Test::Subtracted { Opcode::SubF } else { Opcode::AddF }, &[sum, term]);
    let result = graph.add_temporary(ty, Vec::new());
    let stores = vec![Store { access: Access::at_indices(result, Vec::new()), value: sum }];
    let nest = Nest { loops, body, reductions: vec![Reduction { init, next }], stores };
    graph.stages.push(Stage::new(nest, "a test for NaN".into()));
    result
}

/// The one instruction keeps a NaN in its first operand.
fn ignoring_nan(nest: &Nest, extrema: &[Proven]) -> Nest {
    nest.rewrite_each(&mut |body, id, node, ty| match (extrema.iter().find(|proven| proven.id == id), node) {
        (Some(proven), Node::Apply(op, mut operands)) => {
            if nest.body.node(id).operands() != proven.operands {
                operands.reverse();
            }
            body.apply(if op == Opcode::MaximumF { Opcode::RaiseTo } else { Opcode::LowerTo }, &operands)
        }
        (_, node) => body.add(node, ty),
    })
}
