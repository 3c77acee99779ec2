//! An op has the structure that MLIR's verifier will demand for each interface that it claims.

use super::Checker;
use crate::{
    affine::{BinaryOp, Expr},
    spec::{Access, Callee, Function, FunctionKind, Interface, NodeId, NodeKind, OpSpec, OperandKind},
};
use itertools::Itertools;

/// What the interface needs and the op lacks.
type Verdict = Result<(), &'static str>;

impl Checker<'_> {
    pub(super) fn interfaces(&mut self) {
        let spec = self.spec;
        for interface in &spec.interfaces {
            let verdict = match interface {
                _ if !spec.is_plain() => Err("one loop nest, with affine subscripts and no border"),
                Interface::Contraction => contraction(spec),
                Interface::Convolution => convolution(spec),
                Interface::Fill => fill(spec),
            };
            if let Err(need) = verdict {
                let message = format!("op '{}' does not satisfy {interface}, which needs {need}", spec.name);
                self.fault(spec.span, message, "remove the interface; the op runs as fast without it");
            }
        }
    }
}

fn need(holds: bool, what: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(what) }
}

fn fill(spec: &OpSpec) -> Verdict {
    let kinds = spec.operands.iter().map(|operand| operand.kind);
    need(kinds.eq([OperandKind::Scalar, OperandKind::Output]), "one scalar input and one output")
}

fn contraction(spec: &OpSpec) -> Verdict {
    need(spec.inputs().len() == 2 && spec.accesses.len() == 3, "two inputs, each read once, and one output")?;
    need(!spec.assignments[0].reduced.is_empty(), "a reduction")?;
    need(spec.accesses.iter().all(is_projection), "subscripts that are plain, distinct dimensions")?;
    let is_read = |node, access| spec.body[skip_unary(spec, node)].kind.access() == Some(access);
    let is_product = |node| either_order(spec, node, Function::Mul, |a, b| is_read(a, 0) && is_read(b, 1));
    let is_sum =
        either_order(spec, spec.assignments[0].value, Function::Add, |a, b| is_read(a, 2) && is_product(b));
    need(is_sum, "a body that adds the product of the inputs to the output")
}

/// Whether `node` calls `function` on two arguments that `accept` takes in one order or the other.
fn either_order(
    spec: &OpSpec,
    node: NodeId,
    function: Function,
    accept: impl Fn(NodeId, NodeId) -> bool,
) -> bool {
    match &spec.body[skip_unary(spec, node)].kind {
        NodeKind::Call(callee, arguments) if spec.function(*callee) == function => {
            accept(arguments[0], arguments[1]) || accept(arguments[1], arguments[0])
        }
        _ => false,
    }
}

/// MLIR looks through ops of one operand, such as casts.
fn skip_unary(spec: &OpSpec, mut node: NodeId) -> NodeId {
    while let NodeKind::Call(callee, arguments) = &spec.body[node].kind
        && matches!(spec.function(*callee).kind(), FunctionKind::Type | FunctionKind::Unary)
        && !matches!(callee, Callee::Fixed(Function::Square | Function::Reciprocal))
    {
        node = arguments[0];
    }
    node
}

fn is_projection(access: &Access) -> bool {
    access.projection().is_some()
}

fn convolution(spec: &OpSpec) -> Verdict {
    let read_once = spec.accesses.len() == spec.operands.len();
    need(
        spec.inputs().len() >= 2 && spec.outputs().len() == 1 && read_once,
        "an image, a filter and one output",
    )?;
    let (image, filter, output) = (&spec.accesses[0], &spec.accesses[1], &spec.accesses[spec.inputs().len()]);
    need(
        is_projection(filter) && is_projection(output),
        "plain, distinct dimensions in the filter and the output",
    )?;
    let plain = image.affine_indices().filter_map(Expr::as_dim).collect_vec();
    let windows: Option<Vec<_>> =
        image.affine_indices().filter(|index| index.as_dim().is_none()).map(window).collect();
    let windowed =
        windows.ok_or("each subscript of the image to be 'i' or 'o * stride + k * dilation'")?.concat();
    need(!windowed.is_empty(), "a window, 'o * stride + k * dilation', in the image")?;
    need(plain.iter().chain(&windowed).all_unique(), "each dimension at most once in the image")?;
    let has_role = |dim: usize| {
        let (in_filter, in_output) = (filter.loops().contains(dim), output.loops().contains(dim));
        match (windowed.contains(&dim), plain.contains(&dim)) {
            (true, _) => in_filter != in_output,
            (_, true) => in_filter || in_output,
            _ => in_filter && in_output,
        }
    };
    need(
        (0..spec.loops.len()).all(has_role),
        "each loop to run over a batch, a channel, the output or the window",
    )
}

/// The two dimensions of `o * stride + k * dilation`.
fn window(index: &Expr) -> Option<[usize; 2]> {
    let scaled = |term: &Expr| match term {
        Expr::Binary(BinaryOp::Mul, dim, factor) if !matches!(**factor, Expr::Binary(..)) => dim.as_dim(),
        _ => term.as_dim(),
    };
    let Expr::Binary(BinaryOp::Add, lhs, rhs) = index else { return None };
    Some([scaled(lhs)?, scaled(rhs)?])
}
