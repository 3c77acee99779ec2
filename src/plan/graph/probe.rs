//! Lets a minimum or maximum ignore NaN, which makes it one instruction on x86, when its inputs cannot
//! produce one.
//!
//! The test is the sum of the inputs. That is NaN if one of them is, or if both infinities occur, which is
//! the only way for an addition to make a NaN. Factors of a product are multiplied by zero first, so that
//! any infinity shows. If the sum is NaN, a second, exact stage runs instead.

use crate::nest::{
    Access, Body, BufferId, Graph, Guard, Loop, Math, Nest, Node, NodeId, Op, Poly, Reduction, Stage, Store,
};
use itertools::Itertools;

/// How many steps must share each input element, for one more pass over the inputs to pay.
const MIN_REUSE: i64 = 4;
const MIN_ITERATIONS: i64 = 1 << 16;

/// A buffer, and whether it is added, subtracted or a factor.
type Term = (BufferId, Op);

pub fn guard_extrema(graph: &mut Graph) {
    for stage in std::mem::take(&mut graph.stages) {
        let Some(terms) = terms(graph, &stage.nest) else {
            graph.stages.push(stage);
            continue;
        };
        let mut sum = None;
        for term in terms {
            let nest = add_up(graph, term, sum);
            sum = Some(nest.stores[0].access.buffer);
            graph.stages.push(Stage::new(nest, "a test for NaN".into()));
        }
        let guard = |on_nan| sum.map(|probe| Guard { probe, ty: graph.buffers[probe].element, on_nan });
        graph.stages.push(Stage { guard: guard(false), ..stage.with(ignoring_nan(&stage.nest)) });
        graph.stages.push(Stage { guard: guard(true), ..stage });
    }
}

/// The buffers to test, if the nest is an extremum that gains from the test.
fn terms(graph: &Graph, nest: &Nest) -> Option<Vec<Term>> {
    let [reduction] = nest.reductions[..] else { return None };
    let candidate = match nest.combiners()?[..] {
        [Op::MaximumF | Op::MinimumF] => reduction.next,
        _ => return None,
    };
    let mut terms = Vec::new();
    collect(&nest.body, candidate, Op::AddF, true, &mut terms)?;
    let terms = terms.into_iter().unique().collect_vec();
    let inputs = terms
        .iter()
        .map(|term| graph.estimate(&graph.buffers[term.0].elements()))
        .fold(0, i64::saturating_add);
    let worthwhile =
        graph.estimate(&nest.iterations()) >= MIN_ITERATIONS.max(inputs.saturating_mul(MIN_REUSE));
    // A lone input is a pooling window, which shares partial results and has few steps left to save.
    (worthwhile && terms.len() > 1).then_some(terms)
}

/// Finds the loads that a value comes from. It may pass one addition or product: a second could see an overflow.
fn collect(body: &Body, id: NodeId, sign: Op, may_add: bool, terms: &mut Vec<Term>) -> Option<()> {
    let flipped = if sign == Op::AddF { Op::SubF } else { Op::AddF };
    match body.node(id) {
        Node::Accumulator(_) => {}
        Node::Load(access) => terms.push((access.buffer, sign)),
        Node::Apply(op @ (Op::AddF | Op::SubF), operands) if may_add => {
            collect(body, operands[0], sign, false, terms)?;
            collect(body, operands[1], if *op == Op::SubF { flipped } else { sign }, false, terms)?;
        }
        Node::Apply(Op::MulF, operands) if may_add => match operands[..] {
            [a, b] if a == b => collect(body, a, sign, true, terms)?,
            _ => operands.iter().try_for_each(|&factor| collect(body, factor, Op::MulF, false, terms))?,
        },
        Node::Apply(Op::MaximumF | Op::MinimumF | Op::Math(Math::AbsF), operands)
            if may_add && terms.len() < 4 && operands.iter().all_unique() =>
        {
            operands.iter().try_for_each(|&operand| collect(body, operand, sign, true, terms))?;
        }
        _ => return None,
    }
    Some(())
}

/// A nest that adds a whole buffer to the sum so far.
fn add_up(graph: &mut Graph, (buffer, sign): Term, so_far: Option<BufferId>) -> Nest {
    let ty = graph.buffers[buffer].element;
    let loops = graph.buffers[buffer].shape.iter().map(Loop::reduction).collect_vec();
    let mut body = Body::default();
    let init = so_far.map_or(Node::Const(0), |buffer| Node::Load(Access { buffer, indices: Vec::new() }));
    let init = body.add(init, ty);
    let sum = body.add(Node::Accumulator(0), ty);
    let element =
        body.add(Node::Load(Access { buffer, indices: (0..loops.len()).map(Poly::of_loop).collect() }), ty);
    let next = if sign == Op::MulF {
        let zero = body.float(0.0, ty);
        let product = body.apply(Op::MulF, &[element, zero]);
        body.apply(Op::AddF, &[sum, product])
    } else {
        body.apply(sign, &[sum, element])
    };
    let access = Access { buffer: graph.add_temporary(ty, Vec::new()), indices: Vec::new() };
    Nest {
        loops,
        body,
        reductions: vec![Reduction { init, next }],
        stores: vec![Store { access, value: sum }],
    }
}

/// The accumulator goes first, where a NaN that it starts with survives.
fn ignoring_nan(nest: &Nest) -> Nest {
    let running = nest.body.gather(|node| matches!(node, Node::Accumulator(_)).into());
    let mut fast = nest.clone();
    let next = nest.reductions[0].next;
    let needed = nest.body.needed_by([next]);
    let mut copies = nest.body.ids().collect_vec();
    for id in nest.body.ids().filter(|&id| needed[id]) {
        let Some((op, operands)) = nest.body.applied(id) else { continue };
        let (op, operands) = match op {
            Op::MaximumF | Op::MinimumF => {
                let ordered = operands.iter().copied().sorted_by_key(|&operand| running[operand] == 0);
                (if op == Op::MaximumF { Op::RaiseTo } else { Op::LowerTo }, ordered.collect())
            }
            _ => (op, operands.to_vec()),
        };
        copies[id] = fast.body.apply(op, &operands.iter().map(|&operand| copies[operand]).collect_vec());
    }
    fast.reductions[0].next = copies[next];
    fast.pruned()
}
