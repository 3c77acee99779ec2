//! One contraction, as an op like any that a user defines.

use super::{Term, subscripts::Label};
use crate::{
    affine::Expr,
    array::DType,
    diagnostic::{Result, Source, Span},
    infer::Body,
    library::Definition,
    spec::{Access, Assignment, Function, Loop, Node, OpSpec, Operand, OperandKind, Subscript, Symbol, Type},
};
use itertools::Itertools;

/// `result[labels] += terms[0] * terms[1]`, computed in `dtype`. Each term is first converted to its
/// `common` type.
pub fn define(terms: &[Term], labels: &[Label], dtype: DType) -> Result<Definition> {
    let result = Term { value: 0, dtype, common: dtype, axes: labels.iter().copied().map(Some).collect() };
    let all = terms.iter().chain([&result]).collect_vec();
    let order = all.iter().rev().flat_map(|term| term.axes.iter().flatten().copied()).unique().collect_vec();
    let span = Span::default();

    let each_axis = |term: &Term, labelled: fn(usize) -> Expr, broadcast: i64| {
        let position = |label| order.iter().position(|&other| other == label);
        term.axes
            .iter()
            .map(|axis| axis.and_then(position).map_or(Expr::Const(broadcast), labelled))
            .collect_vec()
    };
    let operand = |(position, term): (usize, &&Term)| Operand {
        name: format!("X{position}"),
        kind: if position < terms.len() { OperandKind::Input } else { OperandKind::Output },
        element: Type::Fixed(term.dtype.element),
        shape: each_axis(term, Expr::Symbol, 1),
        border: None,
        span,
    };
    let access = |(operand, term): (usize, &&Term)| Access {
        operand,
        indices: each_axis(term, Expr::Dim, 0).into_iter().map(Subscript::Affine).collect(),
        span,
    };
    let reduced = order.iter().positions(|label| !labels.contains(label)).collect();
    let body = body(terms, dtype, order.len() > labels.len());
    Definition::check(OpSpec {
        name: "einsum".into(),
        class_name: "EinsumOp".into(),
        doc: None,
        interfaces: Vec::new(),
        has_canonicalizer: false,
        operands: all.iter().enumerate().map(operand).collect(),
        attributes: Vec::new(),
        symbols: order.iter().map(|&label| Symbol { name: format!("N{label}"), attribute: None }).collect(),
        loops: order.iter().map(|label| Loop { name: format!("d{label}"), span }).collect(),
        accesses: all.iter().enumerate().map(access).collect(),
        assignments: vec![Assignment {
            access: terms.len(),
            computed: Vec::new(),
            value: body.len() - 1,
            reduced,
            span,
        }],
        body,
        source: Source::new("<einsum>", ""),
        span,
    })
}

/// The last node is the value to store.
fn body(terms: &[Term], dtype: DType, sums: bool) -> Vec<Node> {
    let mut body = Body::default();
    let mut product = None;
    for (access, term) in terms.iter().enumerate() {
        let read = body.read(access, term.dtype);
        let common = body.convert(read, term.common);
        let factor = body.convert(common, dtype);
        product = Some(product.map_or(factor, |product| body.call(Function::Mul, &[product, factor], dtype)));
    }
    if let Some(product) = product.filter(|_| sums) {
        let sum = body.read(terms.len(), dtype);
        body.call(Function::Add, &[sum, product], dtype);
    }
    body.nodes
}
