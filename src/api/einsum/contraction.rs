//! One contraction, as an op like any that a user defines.

use super::{Factor, subscripts::Label};
use crate::{
    affine::Expr,
    array::DType,
    diagnostic::{Result, Source, Span},
    infer::BodyBuilder,
    library::Definition,
    spec::{
        Access, Assignment, Callee, Function, Loop, Node, NodeKind, OpSpec, Operand, OperandKind, Subscript,
        Symbol, Type,
    },
};
use itertools::Itertools;

/// `result[labels] += factors[0] * factors[1]`, computed in `dtype`. Each factor is first converted to its
/// `common` type.
pub fn define(factors: &[Factor], labels: &[Label], dtype: DType) -> Result<Definition> {
    let result = Factor { value: 0, dtype, common: dtype, axes: labels.iter().copied().map(Some).collect() };
    let all = factors.iter().chain([&result]).collect_vec();
    let order =
        all.iter().rev().flat_map(|factor| factor.axes.iter().flatten().copied()).unique().collect_vec();
    let span = Span::default();

    let each_axis = |factor: &Factor, labelled: fn(usize) -> Expr, broadcast: i64| {
        let position = |label| order.iter().position(|&other| other == label);
        factor
            .axes
            .iter()
            .map(|axis| axis.and_then(position).map_or(Expr::Const(broadcast), labelled))
            .collect_vec()
    };
    let operand = |(position, factor): (usize, &&Factor)| Operand {
        name: format!("X{position}"),
        kind: if position < factors.len() { OperandKind::Input } else { OperandKind::Output },
        element: Type::Fixed(factor.dtype.element),
        shape: each_axis(factor, Expr::Symbol, 1),
        border: None,
        span,
    };
    let access = |(operand, factor): (usize, &&Factor)| Access {
        operand,
        indices: each_axis(factor, Expr::Dim, 0).into_iter().map(Subscript::Affine).collect(),
        span,
    };
    let reduced = order.iter().positions(|label| !labels.contains(label)).collect();
    let body = body(factors, dtype, order.len() > labels.len());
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
            access: factors.len(),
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

/// The same contraction with a type variable for each operand. It computes in that of its result.
pub fn for_any_types(op: &Definition) -> Result<Definition> {
    let mut spec = OpSpec::clone(op);
    let variable = |operand: usize| Type::Variable(format!("T{operand}"));
    spec.operands.iter_mut().enumerate().for_each(|(position, it)| it.element = variable(position));
    let (result, mut body) = (op.inputs().len(), Vec::new());
    let mut push = |kind, operand| {
        body.push(Node { kind, ty: variable(operand), span: op.span });
        body.len() - 1
    };
    let call = |function, arguments: &[usize]| NodeKind::Call(Callee::Fixed(function), arguments.into());
    let mut product = None;
    for input in 0..result {
        let read = push(NodeKind::Read(input, Vec::new()), input);
        let factor = push(call(Function::CastSigned, &[read]), result);
        product =
            Some(product.map_or(factor, |product| push(call(Function::Mul, &[product, factor]), result)));
    }
    if let Some(product) = product.filter(|_| op.reads_operand(result)) {
        let sum = push(NodeKind::Read(result, Vec::new()), result);
        push(call(Function::Add, &[sum, product]), result);
    }
    spec.assignments[0].value = body.len() - 1;
    Definition::check(OpSpec { body, ..spec })
}

/// The last node is the value to store.
fn body(factors: &[Factor], dtype: DType, sums: bool) -> Vec<Node> {
    let mut body = BodyBuilder::default();
    let mut product = None;
    for (access, factor) in factors.iter().enumerate() {
        let read = body.read(access, factor.dtype);
        let common = body.convert(read, factor.common);
        let factor = body.convert(common, dtype);
        product = Some(product.map_or(factor, |product| body.call(Function::Mul, &[product, factor], dtype)));
    }
    if let Some(product) = product.filter(|_| sums) {
        let sum = body.read(factors.len(), dtype);
        body.call(Function::Add, &[sum, product], dtype);
    }
    body.nodes
}
