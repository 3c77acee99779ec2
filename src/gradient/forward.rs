//! An op as terms, with each output as a sum of values at subscripts. No term reads an output.

use super::{
    Role,
    indices::{loops_in, step},
    terms::{Kind, Term, Terms, is_discrete},
};
use crate::{
    affine::{BinaryOp, Expr, LoopSet},
    diagnostic::{Diagnostic, Result},
    scalar::ElementType,
    spec::{
        Assignment, Callee,
        Function::{self, *},
        Identity, NodeId, NodeKind, OpSpec, Subscript, Type,
    },
};
use itertools::Itertools;

/// `output[subscripts] += value`, at each point of `loops`.
pub struct Share {
    pub output: usize,
    pub subscripts: Vec<Term>,
    pub value: Term,
    pub loops: LoopSet,
}

/// What one assignment folds into its output. Without a function, the last value stays.
struct Folded {
    function: Option<Function>,
    share: Share,
}

struct Reader<'a> {
    spec: &'a OpSpec,
    terms: &'a mut Terms,
    /// For each node, its term. In it, an output is the zero that a new one starts from.
    nodes: Vec<Term>,
    attribute: &'a dyn Fn(usize) -> Option<i64>,
}

/// The shares of `outputs`. `attribute` gives the values of the symbols that are known.
pub fn read(
    spec: &OpSpec,
    outputs: &[usize],
    attribute: &dyn Fn(usize) -> Option<i64>,
    terms: &mut Terms,
) -> Result<Vec<Share>> {
    let mut reader = Reader { spec, terms, nodes: Vec::new(), attribute };
    for (node, index) in spec.index_expressions().into_iter().enumerate() {
        let term = match index {
            Some(index) => reader.index(&index),
            None => reader.node(node),
        };
        reader.nodes.push(term);
    }
    let shares = outputs.iter().map(|&output| reader.output(output));
    shares.flatten_ok().collect()
}

impl Reader<'_> {
    fn index(&mut self, index: &Expr) -> Term {
        let (spec, sizes) = (self.spec, &self.terms.sizes);
        let value = |leaf: &Expr| {
            let symbol = leaf.as_symbol()?;
            if spec.symbols[symbol].attribute.is_some() {
                return (self.attribute)(symbol).map(Expr::Const);
            }
            spec.symbol_axis(symbol).map(|axis| sizes.value(sizes.of_axes[axis.operand][axis.dimension]))
        };
        let index = index.substitute(&value);
        self.terms.index(index)
    }

    fn subscripts(&mut self, access: usize, computed: &[NodeId]) -> Vec<Term> {
        let (spec, mut computed) = (self.spec, computed.iter());
        let term = |index: &Subscript| match index {
            Subscript::Affine(index) => self.index(index),
            Subscript::Computed => self.nodes[*computed.next().expect("each computed subscript has a node")],
        };
        spec.accesses[access].indices.iter().map(term).collect()
    }

    fn node(&mut self, node: NodeId) -> Term {
        let (spec, ty) = (self.spec, self.spec.body[node].ty.clone());
        let kind = match &spec.body[node].kind {
            NodeKind::Read(access, computed) => match spec.accesses[*access].operand {
                input if input < spec.inputs().len() => {
                    Kind::Read(Role::Input(input), self.subscripts(*access, computed))
                }
                _ => return self.terms.number(0.0, &ty),
            },
            NodeKind::Const(literal) => Kind::Const(*literal),
            NodeKind::Index(_) | NodeKind::Symbol(_) => unreachable!("these are index expressions"),
            NodeKind::Call(callee, arguments) => {
                let is_cast = spec.function(*callee).is_cast();
                let callee = if is_cast { *callee } else { Callee::Fixed(spec.function(*callee)) };
                Kind::Call(callee, arguments.iter().map(|&argument| self.nodes[argument]).collect())
            }
            NodeKind::Reduce(callee, loops, term) => {
                Kind::Reduce(spec.function(*callee), loops.clone(), self.nodes[*term])
            }
        };
        self.terms.push(kind, ty)
    }

    fn output(&mut self, output: usize) -> Result<Vec<Share>> {
        let (spec, operand) = (self.spec, self.spec.inputs().len() + output);
        let assignments = spec.assignments.iter().filter(|it| spec.accesses[it.access].operand == operand);
        let mut folds: Vec<_> =
            assignments.map(|assignment| self.folded(output, assignment)).try_collect()?;
        if folds[0].function == Some(Add) {
            return Ok(folds.into_iter().map(|fold| fold.share).collect());
        }
        if let [Folded { function, share }] = &folds[..]
            && let Some(kept) = self.distinct_loops(&share.subscripts)
            && (function.is_some() || kept == share.loops)
        {
            let value = function
                .map_or(share.value, |it| self.terms.reduce(it, share.loops.without(kept), share.value));
            return Ok(vec![Share { value, loops: kept, ..folds.remove(0).share }]);
        }
        Ok(vec![self.by_element(operand, &folds)])
    }

    /// The loops in the subscripts, if each of their points has an element of its own.
    fn distinct_loops(&self, subscripts: &[Term]) -> Option<LoopSet> {
        let steps_alone = |&subscript: &Term| {
            let index = self.terms.as_index(subscript)?;
            let dim = loops_in(index).iter().exactly_one().ok()?;
            step(index, dim)?.as_const().filter(|&step| step != 0).map(|_| dim)
        };
        let distinct: LoopSet = subscripts.iter().filter_map(steps_alone).collect();
        (distinct == self.terms.loops_of(subscripts)).then_some(distinct)
    }

    fn folded(&mut self, output: usize, assignment: &Assignment) -> Result<Folded> {
        let spec = self.spec;
        let name = |access: usize| spec.accessed_name(access);
        let obstacle = |why: String| super::no_gradient(spec, assignment.span, why);
        let mut others = spec.assignments.iter().filter(|it| it.access != assignment.access);
        if let Some(other) = others.find(|it| spec.depends_on_read(it.access)[assignment.value]) {
            let why =
                format!("'{}' reads the running value of '{}'", name(assignment.access), name(other.access));
            return Err(obstacle(why).hint(USE_REDUCTIONS).into());
        }
        let loops = spec.nest_loops(assignment);
        let subscripts = self.subscripts(assignment.access, &assignment.computed);
        let depends = spec.depends_on_read(assignment.access);
        let (function, value) = match self.fold(assignment.value, &depends) {
            Some((function, value)) => (Some(function), value),
            None if !depends[assignment.value] || spec.stores_once(assignment) => {
                (None, self.nodes[assignment.value])
            }
            None => return Err(recurrence(obstacle, name(assignment.access)).into()),
        };
        Ok(Folded { function, share: Share { output, subscripts, value, loops } })
    }

    /// `f` and `term`, if a node is `f(output, term)` for a reduction `f`. `depends` says which read the output.
    fn fold(&mut self, node: NodeId, depends: &[bool]) -> Option<(Function, Term)> {
        let spec = self.spec;
        let NodeKind::Call(callee, arguments) = &spec.body[node].kind else { return None };
        let (function, rest, term) = match (spec.function(*callee), &arguments[..]) {
            (Select, &[condition, a, b]) if depends[condition] => {
                let (rest, term) = if depends[a] { (a, b) } else { (b, a) };
                (self.extremum(condition, a, b).filter(|_| !depends[term])?, rest, self.nodes[term])
            }
            (Select, &[condition, a, b]) if depends[a] && depends[b] => {
                let [a, b] = [a, b].map(|branch| match self.fold(branch, depends) {
                    Some((function, term)) => (function == Add).then_some(term),
                    None => spec.body[branch].kind.access().map(|_| self.nodes[branch]),
                });
                return Some((Add, self.terms.call(Select, &[self.nodes[condition], a?, b?])));
            }
            (Sub, &[rest, term]) if depends[rest] && !depends[term] => {
                (Add, rest, self.terms.call(Neg, &[self.nodes[term]]))
            }
            (function, &[a, b]) if function.is_reduction() && depends[a] != depends[b] => {
                if depends[a] {
                    (function, a, self.nodes[b])
                } else {
                    (function, b, self.nodes[a])
                }
            }
            _ => return None,
        };
        if spec.body[rest].kind.access().is_some() {
            return Some((function, term));
        }
        let (_, earlier) = self.fold(rest, depends).filter(|(inner, _)| *inner == function)?;
        Some((function, self.terms.call(function, &[earlier, term])))
    }

    /// The maximum or minimum that `select(condition, a, b)` spells out.
    fn extremum(&self, condition: NodeId, a: NodeId, b: NodeId) -> Option<Function> {
        let (comparison, sides) = self.terms.as_call(self.nodes[condition])?;
        comparison.selected_extremum(sides.try_into().ok()?, [self.nodes[a], self.nodes[b]])
    }

    /// A scatter that is no sum, as a reduction for each element over the terms that land on it.
    fn by_element(&mut self, operand: usize, folds: &[Folded]) -> Share {
        let mut element = Vec::new();
        let mut taken = LoopSet::union(folds.iter().map(|fold| fold.share.loops));
        for (dimension, size) in self.terms.sizes.of_axes[operand].clone().into_iter().enumerate() {
            let own = folds.iter().map(|fold| self.terms.as_loop(fold.share.subscripts[dimension], size));
            let own = own.clone().all_equal_value().ok().flatten().filter(|dim| !element.contains(dim));
            let dim = own.unwrap_or_else(|| self.terms.spare_loop(size, taken));
            taken = taken | LoopSet::of(dim);
            element.push(dim);
        }
        let loops: LoopSet = element.iter().copied().collect();
        let subscripts = self.terms.at(&element);
        let values = folds.iter().map(|fold| self.landed(fold, &subscripts, loops)).collect_vec();
        let join = |a, b| self.terms.call(folds[0].function.expect("only updates share an output"), &[a, b]);
        let value = values.into_iter().reduce(join).expect("each output is assigned");
        Share { output: folds[0].share.output, subscripts, value, loops }
    }

    fn landed(&mut self, Folded { function, share }: &Folded, element: &[Term], kept: LoopSet) -> Term {
        let terms = &mut *self.terms;
        let pairs = share.subscripts.iter().zip(element).filter(|(own, wanted)| own != wanted);
        let matches = pairs.map(|(&own, &wanted)| terms.call(Eq, &[wanted, own])).collect_vec();
        let (lands, inner) = (terms.all(matches), share.loops.without(kept));
        let or_else = |terms: &mut Terms, value, other| {
            lands.map_or(value, |it| terms.call(Select, &[it, value, other]))
        };
        if let Some(function) = *function {
            let Some(Identity::Float(identity)) = function.identity(ElementType::F64) else {
                return terms.beside(0.0, share.value);
            };
            let identity = terms.beside(identity, share.value);
            let term = or_else(terms, share.value, identity);
            return terms.reduce(function, inner, term);
        }
        let (position, nowhere) = (terms.position(inner), terms.index(Expr::Const(i64::MIN)));
        let candidate = or_else(terms, position, nowhere);
        let last = terms.reduce(MaxSigned, inner, candidate);
        let is_last = terms.call(Eq, &[position, last]);
        let value = terms.mask(is_last, share.value);
        let value = lands.map_or(value, |lands| terms.mask(lands, value));
        terms.reduce(Add, inner, value)
    }
}

impl Terms {
    /// The number of a point of these loops, in row-major order.
    pub fn position(&mut self, loops: LoopSet) -> Term {
        let next = |outer, dim| {
            Expr::binary(
                BinaryOp::Add,
                Expr::binary(BinaryOp::Mul, outer, self.loop_size(dim)),
                Expr::Dim(dim),
            )
        };
        let position = loops.iter().fold(Expr::Const(0), next);
        self.push(Kind::Index(position.simplified()), Type::INDEX)
    }
}

const USE_REDUCTIONS: &str = "write it with the members of ReduceFn, which can stand anywhere in a formula";

fn recurrence(obstacle: impl Fn(String) -> Diagnostic, name: &str) -> Diagnostic {
    let why = format!("'{name}' is updated by something other than one sum, product, extremum or logsumexp");
    obstacle(why).hint(USE_REDUCTIONS)
}

/// Whether an output can be a float or a complex number.
pub fn has_cotangent(spec: &OpSpec, output: usize) -> bool {
    let types: [&Type; 2] = [&spec.outputs()[output].element, &spec.body[spec.assignments[output].value].ty];
    !types.into_iter().any(is_discrete)
}
