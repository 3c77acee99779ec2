//! The values and the assignments of an op under construction.

use super::Draft;
use crate::{
    affine::{BinaryOp, Expr, LoopSet},
    diagnostic::{Result, Span},
    limits,
    spec::*,
};

impl Draft {
    pub fn node(&mut self, kind: NodeKind, ty: Type, span: Span) -> Result<NodeId> {
        let loops = kind.loops(|access| self.access_loops(access), |argument| self.dependences[argument]);
        let entry = self.nodes.entry((kind, ty));
        let node = entry.index();
        entry.or_insert(span);
        self.dependences.resize(self.nodes.len(), loops);
        self.within(node + 1, limits::BODY_NODES, "operations in an op", span)?;
        Ok(node)
    }

    pub fn type_of(&self, node: NodeId) -> &Type {
        &self.node_at(node).1
    }

    pub fn read(&mut self, access: usize, span: Span) -> Result<NodeId> {
        self.read_at(access, Vec::new(), span)
    }

    pub fn read_at(&mut self, access: usize, computed: Vec<NodeId>, span: Span) -> Result<NodeId> {
        self.node(NodeKind::Read(access, computed), self.element_type(access).clone(), span)
    }

    pub fn loop_counter(&mut self, dim: usize, span: Span) -> Result<NodeId> {
        self.node(NodeKind::Index(dim), Type::INDEX, span)
    }

    /// An index expression as a value of type `index`, with the meaning that it has as a subscript.
    pub fn index_node(&mut self, index: &Expr, at: Span) -> Result<NodeId> {
        let (function, lhs, rhs) = match index {
            Expr::Dim(dim) => return self.loop_counter(*dim, at),
            Expr::Symbol(symbol) => return self.node(NodeKind::Symbol(*symbol), Type::INDEX, at),
            Expr::Const(value) => return self.node(NodeKind::Const(Literal::Int(*value)), Type::INDEX, at),
            Expr::Binary(op, lhs, rhs) => match (op, &**rhs) {
                (BinaryOp::Add, &Expr::Const(value @ -0x7fff_ffff_ffff_ffff..0)) => {
                    (Function::Sub, lhs, Expr::Const(-value))
                }
                (BinaryOp::Add, Expr::Binary(BinaryOp::Mul, part, factor)) if **factor == Expr::Const(-1) => {
                    (Function::Sub, lhs, Expr::clone(part))
                }
                _ => (Function::from(*op), lhs, Expr::clone(rhs)),
            },
        };
        let (lhs, rhs) = (self.index_node(lhs, at)?, self.index_node(&rhs, at)?);
        let mut call = |function, arguments| self.call(Callee::Fixed(function), None, arguments, at);
        if function != Function::Div {
            return call(function, vec![lhs, rhs]);
        }
        let negated = call(Function::Neg, vec![lhs])?;
        let quotient = call(Function::FloorDiv, vec![negated, rhs])?;
        call(Function::Neg, vec![quotient])
    }

    /// Fails unless `callee` takes this many values.
    pub fn check_arity(&self, callee: Callee, given: usize, span: Span) -> Result<()> {
        let wanted = self.spec.function(callee).kind().arity();
        if given != wanted {
            let (name, plural) = (self.spec.callee_name(callee), if wanted == 1 { "" } else { "s" });
            let error =
                self.error(span, format!("'{name}' takes {wanted} value{plural}, but is given {given}"));
            return Err(error.hint(format!("write {name}({})", ["a", "b", "c"][..wanted].join(", "))).into());
        }
        Ok(())
    }

    /// Adds a call. `target` is the type to cast to, for a cast.
    pub fn call(
        &mut self,
        callee: Callee,
        target: Option<Type>,
        arguments: Vec<NodeId>,
        span: Span,
    ) -> Result<NodeId> {
        self.check_arity(callee, arguments.len(), span)?;
        let alike = self.spec.function(callee).alike(&arguments);
        let common = self.type_of(alike[0]).meet(self.type_of(alike[alike.len() - 1]));
        let ty = target.unwrap_or_else(|| common.result_of(callee));
        self.node(NodeKind::Call(callee, arguments), ty, span)
    }

    /// Adds a reduction that is a value.
    pub fn reduction(
        &mut self,
        callee: Callee,
        mut loops: Vec<usize>,
        term: NodeId,
        span: Span,
    ) -> Result<NodeId> {
        if !callee.is_search() {
            loops.sort_by(|&a, &b| self.dim_name(a).cmp(self.dim_name(b)));
        }
        let ty = self.type_of(term).result_of(callee);
        self.node(NodeKind::Reduce(callee, loops, term), ty, span)
    }

    /// Adds an assignment of an op that is one loop nest. [`Draft::finish`] says what it reduces.
    pub fn assign(&mut self, access: usize, value: NodeId, span: Span) -> Result<()> {
        self.add_assignment(Assignment {
            access,
            computed: Vec::new(),
            value,
            reduced: LoopSet::default(),
            span,
        })
    }

    pub fn add_assignment(&mut self, assignment: Assignment) -> Result<()> {
        let span = assignment.span;
        self.spec.assignments.push(assignment);
        self.within(self.spec.assignments.len(), limits::PARAMETERS, "assignments in an op", span)
    }

    /// The loops that these nodes depend on.
    pub fn loops_of(&self, nodes: &[NodeId]) -> LoopSet {
        LoopSet::union(nodes.iter().map(|&node| self.dependences[node]))
    }

    /// The nodes that `roots` need.
    pub fn kinds_under(&self, roots: &[NodeId]) -> impl Iterator<Item = &NodeKind> + use<'_> {
        self.nodes_under(roots).into_iter().map(|node| &self.node_at(node).0)
    }

    pub fn reads_under(&self, roots: &[NodeId]) -> Vec<usize> {
        self.kinds_under(roots).filter_map(NodeKind::access).collect()
    }

    /// What the assignments store, and the subscripts that they compute.
    pub fn assigned_values(&self) -> Vec<NodeId> {
        self.spec.assignments.iter().flat_map(Assignment::roots).collect()
    }

    pub(super) fn node_at(&self, node: NodeId) -> &(NodeKind, Type) {
        self.nodes.get_index(node).expect("nodes are never removed").0
    }

    /// Each node that `roots` need, after its arguments.
    pub(super) fn nodes_under(&self, roots: &[NodeId]) -> Vec<NodeId> {
        let mut seen = vec![false; self.nodes.len()];
        let mut order = Vec::new();
        let mut pending: Vec<_> = roots.iter().rev().map(|&root| (root, false)).collect();
        while let Some((node, arguments_done)) = pending.pop() {
            if arguments_done {
                order.push(node);
            } else if !std::mem::replace(&mut seen[node], true) {
                pending.push((node, true));
                pending
                    .extend(self.node_at(node).0.arguments().iter().rev().map(|&argument| (argument, false)));
            }
        }
        order
    }
}
