//! An op's values with the types of one use, and which of them get a tensor of their own.

use crate::{
    affine::LoopSet,
    scalar::ElementType,
    spec::{Assignment, Callee, Function, Literal, NodeId, NodeKind, Subscript, meaning},
    verify::Binding,
};
use itertools::Itertools;
use rustc_hash::FxHashSet;

/// Each callee is fixed, each computed subscript is an `index`, and `logsumexp` is spelled out. A term that
/// no store needs may remain.
pub struct TermGraph {
    pub terms: Vec<Term>,
    /// One for each assignment.
    pub stores: Vec<Store>,
}

pub struct Term {
    pub kind: NodeKind,
    pub ty: ElementType,
    pub loops: LoopSet,
    /// Whether a generic of its own computes it, from which the others read it.
    pub is_kept: bool,
}

pub struct Store {
    pub access: usize,
    /// Whether no generic can write it: it has computed subscripts, or its loops cover only a part of an axis.
    pub is_scatter: bool,
    /// Whether it shares its generic with no other. One that updates what an earlier store has written cannot, and
    /// one whose steps may meet in an element is planned by its own subscripts.
    pub is_alone: bool,
    pub computed: Vec<NodeId>,
    pub value: NodeId,
    pub loops: LoopSet,
    pub reduced: LoopSet,
    /// A scatter may search the values that land on each element, over these loops.
    pub search: Option<(Function, Vec<usize>)>,
}

/// The generics that need a term.
#[derive(Clone, Copy, PartialEq)]
enum Users {
    None,
    /// The one that computes this term, or for a larger number these outputs.
    One(usize),
    Several,
}

impl TermGraph {
    pub fn new(binding: &Binding) -> Self {
        let mut graph = Self { terms: Vec::new(), stores: Vec::new() };
        let mut moved = Vec::new();
        for (id, node) in binding.spec.body.iter().enumerate() {
            let (mut kind, ty) = (node.kind.clone(), binding.node_type(id));
            kind.arguments_mut().iter_mut().for_each(|argument| *argument = moved[*argument]);
            moved.push(match kind {
                NodeKind::Read(access, computed) => {
                    let computed = computed.into_iter().map(|term| graph.subscript(binding, term)).collect();
                    graph.push(binding, NodeKind::Read(access, computed), ty)
                }
                NodeKind::Call(callee, arguments) => graph.push(
                    binding,
                    NodeKind::Call(Callee::Fixed(binding.function(callee)), arguments),
                    ty,
                ),
                NodeKind::Reduce(callee, loops, term) => {
                    graph.reduce(binding, binding.function(callee), loops, term)
                }
                _ => graph.push(binding, kind, ty),
            });
        }
        for assignment in &binding.spec.assignments {
            let store = graph.store(binding, assignment, &moved);
            graph.stores.push(store);
        }
        graph.choose_kept(binding);
        graph
    }

    fn push(&mut self, binding: &Binding, kind: NodeKind, ty: ElementType) -> NodeId {
        let loops = kind.loops(|access| binding.spec.accesses[access].loops(), |term| self.terms[term].loops);
        self.terms.push(Term { kind, ty, loops, is_kept: false });
        self.terms.len() - 1
    }

    /// A call whose last argument has the type of all but a condition.
    fn call(&mut self, binding: &Binding, function: Function, arguments: &[NodeId]) -> NodeId {
        let ty = meaning::result_type(function, self.terms[arguments[arguments.len() - 1]].ty);
        self.push(binding, NodeKind::Call(Callee::Fixed(function), arguments.into()), ty)
    }

    fn subscript(&mut self, binding: &Binding, term: NodeId) -> NodeId {
        let cast = match self.terms[term].ty {
            ElementType::Index => return term,
            ElementType::I1 => Function::CastUnsigned,
            _ => Function::CastSigned,
        };
        self.push(binding, NodeKind::Call(Callee::Fixed(cast), vec![term]), ElementType::Index)
    }

    fn reduce(&mut self, binding: &Binding, function: Function, loops: Vec<usize>, term: NodeId) -> NodeId {
        use Function::*;
        let ty = meaning::result_type(function, self.terms[term].ty);
        if function != Logaddexp {
            return self.push(binding, NodeKind::Reduce(Callee::Fixed(function), loops, term), ty);
        }
        // The terms are shifted by their maximum, unless subtracting that would give NaN.
        let [zero, infinity] =
            [0.0, f64::INFINITY].map(|it| self.push(binding, NodeKind::Const(Literal::Float(it)), ty));
        let greatest = self.reduce(binding, MaxSigned, loops.clone(), term);
        let magnitude = self.call(binding, Abs, &[greatest]);
        let is_finite = self.call(binding, Lt, &[magnitude, infinity]);
        let shift = self.call(binding, Select, &[is_finite, greatest, zero]);
        let shifted = self.call(binding, Sub, &[term, shift]);
        let power = self.call(binding, Exp, &[shifted]);
        let sum = self.reduce(binding, Add, loops, power);
        let logarithm = self.call(binding, Log, &[sum]);
        self.call(binding, Add, &[logarithm, shift])
    }

    fn store(&mut self, binding: &Binding, assignment: &Assignment, moved: &[NodeId]) -> Store {
        let (spec, access) = (binding.spec, assignment.access);
        let computed =
            assignment.computed.iter().map(|&node| self.subscript(binding, moved[node])).collect_vec();
        let target = LoopSet::union(computed.iter().map(|&term| self.terms[term].loops))
            | spec.accesses[access].loops();
        let (mut value, mut reduced, mut search) = (moved[assignment.value], assignment.reduced, None);
        let inner = reduced.without(target);
        match self.terms[value].kind.clone() {
            NodeKind::Reduce(callee, loops, term) if spec.searches_groups(assignment) => {
                (value, search) = (term, Some((binding.function(callee), loops)));
            }
            // The loops that do not move through the output are reduced first, by a generic.
            NodeKind::Call(Callee::Fixed(function), arguments)
                if function.is_reduction()
                    && (function == Function::Logaddexp || !computed.is_empty())
                    && !inner.is_empty()
                    && self.terms[arguments[0]].kind.access() == Some(access)
                    && self.reads_alone(binding, assignment, arguments[1]) =>
            {
                let part = self.reduce(binding, function, inner.iter().collect(), arguments[1]);
                let kind = NodeKind::Call(Callee::Fixed(function), vec![arguments[0], part]);
                (value, reduced) = (self.push(binding, kind, self.terms[value].ty), reduced & target);
            }
            _ => {}
        }
        let is_scatter = !computed.is_empty() || binding.accesses[access].cuts.iter().any(Option::is_some);
        let is_further = self.stores.len() >= spec.outputs().len();
        Store {
            access,
            is_scatter,
            is_alone: is_scatter || is_further || spec.accesses[access].projection().is_none(),
            computed,
            value,
            loops: target | reduced | self.terms[value].loops,
            reduced,
            search,
        }
    }

    /// Whether `term` reads no output, and no other output reads the one that `assignment` writes.
    fn reads_alone(&self, binding: &Binding, assignment: &Assignment, term: NodeId) -> bool {
        let spec = binding.spec;
        let reads = spec.depends_on_read(assignment.access);
        let is_output = |access: usize| spec.accesses[access].operand >= spec.inputs().len();
        let mut accesses =
            self.needed(&[term], |_| false).into_iter().filter_map(|it| self.terms[it].kind.access());
        !accesses.any(is_output)
            && spec.assignments.iter().all(|it| it.access == assignment.access || !reads[it.value])
    }

    /// The roots and the terms that they are computed from, in order, down to the leaves.
    pub fn needed(&self, roots: &[NodeId], is_leaf: impl Fn(NodeId) -> bool) -> Vec<NodeId> {
        let (mut found, mut pending) = (FxHashSet::default(), roots.to_vec());
        while let Some(term) = pending.pop() {
            if found.insert(term) && !is_leaf(term) {
                pending.extend(self.terms[term].kind.arguments());
            }
        }
        found.into_iter().sorted().collect()
    }

    /// The terms that a scatter computes before its loops: all that it needs and that does not depend on the
    /// output, but for constants.
    pub fn scattered(&self, store: &Store) -> Vec<NodeId> {
        let is_element = |term: NodeId| self.terms[term].kind.access() == Some(store.access);
        let mut is_inside = Vec::with_capacity(self.terms.len());
        for (id, Term { kind, .. }) in self.terms.iter().enumerate() {
            is_inside.push(is_element(id) || kind.arguments().iter().any(|&argument| is_inside[argument]));
        }
        let needed = self.needed(&[store.value], |term| !is_inside[term] || is_element(term));
        let outside = needed
            .into_iter()
            .filter(|&it| !is_inside[it] && !matches!(self.terms[it].kind, NodeKind::Const(_)));
        store.computed.iter().copied().chain(outside).unique().collect()
    }

    /// The stores that one generic does together, by their positions.
    pub fn groups(&self) -> Vec<Vec<usize>> {
        let stage = |output: usize| {
            let Store { is_alone, loops, reduced, .. } = self.stores[output];
            (loops, reduced, is_alone.then_some(output))
        };
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for output in 0..self.stores.len() {
            match groups.iter_mut().find(|group| stage(group[0]) == stage(output)) {
                Some(group) => group.push(output),
                None => groups.push(vec![output]),
            }
        }
        groups
    }

    /// Keeps each reduction, each narrowed position of a search, and each slow value that several generics would compute.
    fn choose_kept(&mut self, binding: &Binding) {
        let mut users = vec![Users::None; self.terms.len()];
        let add = |present: &mut Users, user| {
            *present = if [Users::None, user].contains(present) { user } else { Users::Several }
        };
        for (number, group) in (self.terms.len()..).zip(self.groups()) {
            for store in group.iter().map(|&output| &self.stores[output]) {
                match !store.is_scatter {
                    true => add(&mut users[store.value], Users::One(number)),
                    false => self
                        .scattered(store)
                        .into_iter()
                        .for_each(|term| add(&mut users[term], Users::One(term))),
                }
            }
        }
        let (is_slow, is_gathered_apart) = (self.slow_terms(), self.gathers_beside_windows(binding));
        for id in (0..self.terms.len()).rev() {
            if users[id] == Users::None {
                continue;
            }
            let narrows_position = self.narrows_position(id);
            let term = &mut self.terms[id];
            term.is_kept = matches!(term.kind, NodeKind::Reduce(..))
                || narrows_position
                || is_gathered_apart.contains(&id)
                || users[id] == Users::Several && is_slow[id];
            let user = if term.is_kept { Users::One(id) } else { users[id] };
            term.kind.arguments().iter().for_each(|&argument| add(&mut users[argument], user));
        }
    }

    /// The gathers of the generics whose steps may meet in an element. Those get kernels only if they have none.
    fn gathers_beside_windows(&self, binding: &Binding) -> FxHashSet<NodeId> {
        let may_meet = |store: &&Store| {
            let mut indices = binding.accesses[store.access].indices.iter().filter_map(Subscript::affine);
            !store.is_scatter && indices.any(|index| index.has_dims() && index.as_dim().is_none())
        };
        let values = self.stores.iter().filter(may_meet).map(|store| store.value).collect_vec();
        let is_gather = |term: NodeId| {
            self.terms[term].kind.access().is_some_and(|access| binding.accesses[access].map().is_none())
        };
        let is_leaf = |term: NodeId| is_gather(term) || matches!(self.terms[term].kind, NodeKind::Reduce(..));
        self.needed(&values, is_leaf).into_iter().filter(|&term| is_gather(term)).collect()
    }

    /// A kernel that loaded the wide position would have fewer lanes.
    fn narrows_position(&self, id: NodeId) -> bool {
        let Term { kind: NodeKind::Call(_, arguments), ty: ElementType::I32, .. } = &self.terms[id] else {
            return false;
        };
        let is_search = |kind: &NodeKind| matches!(kind, NodeKind::Reduce(Callee::Fixed(it), ..) if it.extremum().is_some());
        matches!(arguments[..], [only] if is_search(&self.terms[only].kind))
    }

    /// For each term, whether each of its elements takes a slow op. One over fewer loops is kept for itself.
    fn slow_terms(&self) -> Vec<bool> {
        let mut is_slow = Vec::with_capacity(self.terms.len());
        for Term { kind, loops, .. } in &self.terms {
            let inherits = |&argument: &NodeId| is_slow[argument] && self.terms[argument].loops == *loops;
            is_slow.push(match kind {
                _ if loops.is_empty() => false,
                NodeKind::Read(_, computed) => !computed.is_empty(),
                NodeKind::Call(Callee::Fixed(function), arguments) => {
                    self.is_slow_call(*function, arguments) || arguments.iter().any(inherits)
                }
                _ => false,
            });
        }
        is_slow
    }

    fn is_slow_call(&self, function: Function, arguments: &[NodeId]) -> bool {
        match function {
            Function::Pow | Function::Powf => {
                !matches!(self.terms[arguments[1]].kind, NodeKind::Const(it) if [2.0, 3.0, 4.0].contains(&it.to_f64()))
            }
            _ => function.is_transcendental() || function.divides() || function == Function::Reciprocal,
        }
    }
}
