//! The values of an op and of its gradient, as one graph in which equal values are one term.
//!
//! A term stands for a tensor over the loops that it depends on.

use super::{
    Role,
    indices::{loops_in, substituted},
    sizes::{SizeId, Sizes},
};
use crate::{
    affine::{Expr, LoopSet},
    limits,
    scalar::ElementType,
    spec::{
        Callee, Derivation, Function, Literal, Loop, Node, OpSpec, Type,
        meaning::{self, TypeClass},
    },
};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

/// A term refers only to those before it.
pub type Term = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Each subscript is an integer term.
    Read(Role, Vec<Term>),
    Const(Literal),
    /// A value of type `index`, over loops, attributes and sizes.
    Index(Expr),
    Call(Callee, Vec<Term>),
    Reduce(Function, Vec<usize>, Term),
}

pub struct Terms {
    nodes: IndexSet<(Kind, Type), FxBuildHasher>,
    dependences: Vec<LoopSet>,
    /// The types of the values that the op gives to a function of real numbers.
    real: Vec<Type>,
    pub sizes: Sizes,
    /// The op's loops, and then those that the gradient adds.
    pub loops: Vec<Loop>,
    /// Set when a loop was wanted past the limit. The terms then mean nothing.
    pub lacks_loops: bool,
}

impl Kind {
    pub fn arguments(&self) -> &[Term] {
        match self {
            Self::Read(_, arguments) | Self::Call(_, arguments) => arguments,
            Self::Reduce(.., term) => std::slice::from_ref(term),
            Self::Const(_) | Self::Index(_) => &[],
        }
    }

    pub fn with_arguments(&self, arguments: Vec<Term>) -> Self {
        match self {
            Self::Read(role, _) => Self::Read(*role, arguments),
            Self::Call(callee, _) => Self::Call(*callee, arguments),
            Self::Reduce(function, loops, _) => Self::Reduce(*function, loops.clone(), arguments[0]),
            Self::Const(_) | Self::Index(_) => self.clone(),
        }
    }
}

/// Whether no use makes it a float or a complex type.
pub fn is_discrete(ty: &Type) -> bool {
    matches!(ty, Type::Fixed(ElementType::Int(_) | ElementType::Index))
}

/// Whether a call on arrays takes complex numbers for it.
pub fn takes_complex(function: Function) -> bool {
    let is_rewritten = matches!(function, Function::Square | Function::Negf);
    is_rewritten || function.is_cast() || meaning::of(function, TypeClass::Complex).is_some()
}

impl Terms {
    pub fn new(spec: &OpSpec, shapes: Option<&[Vec<usize>]>) -> Self {
        let (nodes, dependences) = Default::default();
        let is_for_reals =
            |node: &&Node| matches!(node.kind.callee(), Some(Callee::Fixed(it)) if !takes_complex(it));
        let arguments = spec.body.iter().filter(is_for_reals).flat_map(|node| node.kind.arguments());
        let real = arguments.map(|&argument| spec.body[argument].ty.clone()).unique().collect();
        Self {
            nodes,
            dependences,
            real,
            sizes: Sizes::of(spec, shapes),
            loops: spec.loops.clone(),
            lacks_loops: false,
        }
    }

    /// Whether no use makes it a complex type.
    pub fn is_real(&self, ty: &Type) -> bool {
        match ty {
            Type::Fixed(element) => !matches!(element, ElementType::Complex(_)),
            Type::Derived(derivation, _) => *derivation != Derivation::Complex,
            Type::Variable(_) => self.real.contains(ty),
        }
    }

    /// The type of the parts of `ty`.
    pub fn real_type(&self, ty: &Type) -> Type {
        if self.is_real(ty) { ty.clone() } else { ty.derive(Derivation::Real) }
    }

    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    pub fn kind(&self, term: Term) -> &Kind {
        &self.nodes[term].0
    }

    pub fn ty(&self, term: Term) -> Type {
        self.nodes[term].1.clone()
    }

    /// The loops that it depends on.
    pub fn loops(&self, term: Term) -> LoopSet {
        self.dependences[term]
    }

    pub fn loops_of(&self, terms: &[Term]) -> LoopSet {
        LoopSet::union(terms.iter().map(|&term| self.loops(term)))
    }

    pub fn push(&mut self, kind: Kind, ty: Type) -> Term {
        let loops = match &kind {
            Kind::Index(index) => loops_in(index),
            Kind::Reduce(_, bound, term) => self.loops(*term).without(bound.iter().copied().collect()),
            _ => self.loops_of(kind.arguments()),
        };
        let term = self.nodes.insert_full((kind, ty)).0;
        self.dependences.resize(self.nodes.len(), loops);
        term
    }

    /// A call that is no cast, just as it is given.
    pub fn call(&mut self, function: Function, arguments: &[Term]) -> Term {
        let alike = function.alike(arguments);
        let ty = self.ty(alike[0]).meet(&self.ty(alike[alike.len() - 1])).result_of(Callee::Fixed(function));
        self.push(Kind::Call(Callee::Fixed(function), arguments.into()), ty)
    }

    pub fn reduce(&mut self, function: Function, loops: LoopSet, term: Term) -> Term {
        let ty = self.ty(term).result_of(Callee::Fixed(function));
        if loops.is_empty() {
            term
        } else {
            self.push(Kind::Reduce(function, loops.iter().collect(), term), ty)
        }
    }

    pub fn number(&mut self, value: f64, ty: &Type) -> Term {
        let literal = if is_discrete(ty) { Literal::Int(value as i64) } else { Literal::Float(value) };
        self.push(Kind::Const(literal), ty.clone())
    }

    /// A number of the type of `term`.
    pub fn beside(&mut self, value: f64, term: Term) -> Term {
        self.number(value, &self.ty(term))
    }

    pub fn index(&mut self, index: Expr) -> Term {
        self.push(Kind::Index(index.simplified()), Type::INDEX)
    }

    pub fn as_call(&self, term: Term) -> Option<(Function, Vec<Term>)> {
        let Kind::Call(Callee::Fixed(function), arguments) = self.kind(term) else { return None };
        Some((*function, arguments.clone()))
    }

    pub fn as_number(&self, term: Term) -> Option<f64> {
        match self.kind(term) {
            Kind::Const(literal @ (Literal::Int(_) | Literal::Float(_))) => Some(literal.to_f64()),
            _ => None,
        }
    }

    pub fn as_index(&self, term: Term) -> Option<&Expr> {
        if let Kind::Index(index) = self.kind(term) { Some(index) } else { None }
    }

    /// The argument of a cast. No other function that an attribute chooses is left in a term.
    pub fn as_cast(&self, term: Term) -> Option<Term> {
        match self.kind(term) {
            Kind::Call(Callee::Fixed(function), _) if !function.is_cast() => None,
            Kind::Call(_, arguments) => Some(arguments[0]),
            _ => None,
        }
    }

    /// The loop that a subscript is, if that has this size.
    pub fn as_loop(&self, subscript: Term, size: SizeId) -> Option<usize> {
        self.as_index(subscript)?.as_dim().filter(|&dim| self.sizes.of_loops[dim] == size)
    }

    pub fn loop_size(&self, dim: usize) -> Expr {
        self.sizes.value(self.sizes.of_loops[dim])
    }

    /// A loop of this size that is not among `taken`.
    pub fn spare_loop(&mut self, size: SizeId, taken: LoopSet) -> usize {
        let known = self.sizes.of_loops.iter().positions(|&it| it == size).find(|&dim| !taken.contains(dim));
        self.lacks_loops |= known.is_none() && self.loops.len() == limits::RANK;
        if known.is_some() || self.lacks_loops {
            return known.unwrap_or(0);
        }
        let mut names = self.loops.iter().map(|it| it.name.clone()).collect();
        let name = super::new_name(self.sizes.all[size].name.to_lowercase(), &mut names);
        self.loops.push(Loop { name, span: Default::default() });
        self.sizes.of_loops.push(size);
        self.loops.len() - 1
    }

    /// The roots and all that they are computed from, in order.
    pub fn under(&self, roots: &[Term]) -> Vec<Term> {
        let (mut found, mut pending) = (FxHashSet::default(), roots.to_vec());
        while let Some(term) = pending.pop() {
            if found.insert(term) {
                pending.extend(self.kind(term).arguments());
            }
        }
        found.into_iter().sorted().collect()
    }

    /// `root` with an expression in place of each of these loops. Where a reduction binds a loop that one of the
    /// expressions uses, it takes another. `known` has the terms whose new values are given.
    pub fn substitute(
        &mut self,
        root: Term,
        values: &[(usize, Expr)],
        known: &mut FxHashMap<Term, Term>,
    ) -> Term {
        if let Some(&new) = known.get(&root) {
            return new;
        }
        let values = values.iter().filter(|(dim, _)| self.loops(root).contains(*dim)).cloned().collect_vec();
        let new = match self.kind(root).clone() {
            _ if values.is_empty() => root,
            Kind::Index(index) => self.index(substituted(&index, &values)),
            Kind::Reduce(function, mut bound, term) => {
                let brought = LoopSet::union(values.iter().map(|(_, value)| loops_in(value)));
                let own: LoopSet = bound.iter().copied().collect();
                let replaced = values.iter().map(|(dim, _)| *dim).collect();
                let (mut taken, mut values) = (brought | own | self.loops(root).without(replaced), values);
                for dim in bound.iter_mut().filter(|dim| brought.contains(**dim)) {
                    let spare = self.spare_loop(self.sizes.of_loops[*dim], taken);
                    values.push((std::mem::replace(dim, spare), Expr::Dim(spare)));
                    taken = taken | LoopSet::of(spare);
                }
                let binders = own | bound.iter().copied().collect();
                let stays = |pair: &(Term, Term)| (self.loops_of(&[pair.0, pair.1]) & binders).is_empty();
                let mut inside = known.iter().map(|(&old, &new)| (old, new)).filter(stays).collect();
                let term = self.substitute(term, &values, &mut inside);
                self.push(Kind::Reduce(function, bound, term), self.ty(root))
            }
            kind => {
                let arguments =
                    kind.arguments().iter().map(|&it| self.substitute(it, &values, known)).collect();
                self.push(kind.with_arguments(arguments), self.ty(root))
            }
        };
        known.insert(root, new);
        new
    }
}
