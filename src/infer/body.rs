//! Builds the scalar body of an op on arrays, whose values have the signs that MLIR's integers lack.

use crate::{
    array::{DType, Element, Kind},
    diagnostic::Span,
    spec::{Callee, Function, Literal, Node, NodeId, NodeKind, Type},
};

#[derive(Default)]
pub struct BodyBuilder {
    pub nodes: Vec<Node>,
    dtypes: Vec<DType>,
    /// The part of the definition that the next nodes stand for.
    pub span: Span,
}

impl BodyBuilder {
    pub fn dtype(&self, node: NodeId) -> DType {
        self.dtypes[node]
    }

    pub fn push(&mut self, kind: NodeKind, dtype: DType) -> NodeId {
        self.nodes.push(Node { kind, ty: Type::Fixed(dtype.element), span: self.span });
        self.dtypes.push(dtype);
        self.nodes.len() - 1
    }

    pub fn call(&mut self, function: Function, arguments: &[NodeId], dtype: DType) -> NodeId {
        self.push(NodeKind::Call(Callee::Fixed(function), arguments.to_vec()), dtype)
    }

    pub fn read(&mut self, access: usize, dtype: DType) -> NodeId {
        self.push(NodeKind::Read(access, Vec::new()), dtype)
    }

    /// The value as NumPy's `astype` converts it.
    pub fn convert(&mut self, value: NodeId, to: DType) -> NodeId {
        let from = self.dtype(value);
        let unsigned = from.unsigned || from.kind() == Kind::Real && to.unsigned;
        self.cast(if unsigned { Function::CastUnsigned } else { Function::CastSigned }, value, to)
    }

    /// Whatever the sign of `cast`, true is 1 and all but zero is true.
    pub fn cast(&mut self, cast: Function, value: NodeId, to: DType) -> NodeId {
        let from = self.dtype(value);
        match (from.kind(), to.kind()) {
            _ if from == to => value,
            (Kind::Bool, _) => self.call(Function::CastUnsigned, &[value], to),
            (_, Kind::Bool) => {
                let zero = self.push(NodeKind::Const(Literal::Int(0)), from);
                self.call(Function::Ne, &[value, zero], bool::DTYPE)
            }
            _ => self.call(cast, &[value], to),
        }
    }
}
