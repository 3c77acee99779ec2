//! One contraction, as an op like any that a user defines.

use super::{
    Term,
    subscripts::{self, Label},
};
use crate::{
    affine::Expr,
    array::DType,
    diagnostic::{Result, Source, Span},
    library::Definition,
    scalar::ElementType,
    spec::{
        Access, Assignment, Callee, Function, Loop, LoopKind, Node, NodeId, NodeKind, OpSpec, Operand,
        OperandKind, Symbol, Type,
    },
};
use itertools::Itertools;

/// `result[labels] += terms[0] * terms[1]`, computed in `dtype`.
pub fn define(terms: &[Term], labels: &[Label], dtype: DType) -> Result<Definition> {
    let result = Term { value: 0, dtype, axes: labels.iter().copied().map(Some).collect() };
    let all = terms.iter().chain([&result]).collect_vec();
    let order = all.iter().rev().flat_map(|term| term.axes.iter().flatten().copied()).unique().collect_vec();
    let span = Span::default();

    let each_axis = |term: &Term, labelled: fn(usize) -> Expr, broadcast: i64| {
        let position = |label| order.iter().position(|&other| other == label);
        term.axes
            .iter()
            .map(|axis| axis.and_then(position).map_or(Expr::Const(broadcast), labelled))
            .collect()
    };
    let operand = |(position, term): (usize, &&Term)| Operand {
        name: format!("X{position}"),
        kind: if position < terms.len() { OperandKind::Input } else { OperandKind::Output },
        element: Type::Fixed(term.dtype.element),
        shape: each_axis(term, Expr::Symbol, 1),
        span,
    };
    let access =
        |(operand, term): (usize, &&Term)| Access { operand, indices: each_axis(term, Expr::Dim, 0), span };
    let kind = |label| if labels.contains(label) { LoopKind::Parallel } else { LoopKind::Reduction };
    let body = body(terms, dtype.element, order.len() > labels.len());
    Definition::check(OpSpec {
        name: "einsum".into(),
        class_name: "EinsumOp".into(),
        doc: None,
        interfaces: Vec::new(),
        has_canonicalizer: false,
        operands: all.iter().enumerate().map(operand).collect(),
        attributes: Vec::new(),
        symbols: order
            .iter()
            .map(|&label| Symbol { name: subscripts::name(label), attribute: None })
            .collect(),
        loops: order
            .iter()
            .map(|label| Loop { name: subscripts::name(*label), kind: kind(label), span })
            .collect(),
        accesses: all.iter().enumerate().map(access).collect(),
        assignments: vec![Assignment { access: terms.len(), value: body.len() - 1, span }],
        body,
        source: Source::new("<einsum>", ""),
        span,
    })
}

/// The last node is the value to store.
fn body(terms: &[Term], element: ElementType, sums: bool) -> Vec<Node> {
    let mut body = Vec::new();
    let mut push = |kind, element| -> NodeId {
        body.push(Node { kind, ty: Type::Fixed(element), span: Span::default() });
        body.len() - 1
    };
    let call = |function, arguments: &[NodeId]| NodeKind::Call(Callee::Fixed(function), arguments.to_vec());
    let mut product = None;
    for (access, Term { dtype, .. }) in terms.iter().enumerate() {
        // As in NumPy, true is 1.
        let unsigned = dtype.unsigned || dtype.element == ElementType::I1;
        let read = push(NodeKind::Read(access), dtype.element);
        let factor = push(
            call(if unsigned { Function::CastUnsigned } else { Function::CastSigned }, &[read]),
            element,
        );
        product =
            Some(product.map_or(factor, |product| push(call(Function::Mul, &[product, factor]), element)));
    }
    if let Some(product) = product.filter(|_| sums) {
        let sum = push(NodeKind::Read(terms.len()), element);
        push(call(Function::Add, &[sum, product]), element);
    }
    body
}
