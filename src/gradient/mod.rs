//! The gradient of an op, as another op.
//!
//! `forward` reads the op into terms, `reverse` takes the chain rule back to each read of an input, `place` turns
//! those adjoints into updates of the input's gradient, and `assemble` makes an op of them.

mod algebra;
mod assemble;
mod forward;
mod indices;
mod inputs;
mod place;
mod reductions;
mod reverse;
mod shift;
mod sizes;
mod terms;

pub use inputs::{differentiable_inputs, inputs_named};

use crate::{
    diagnostic::{Diagnostic, Result, Span},
    frontend, limits,
    scalar::ElementType,
    spec::{
        Attribute, AttributeKind, Border, Function, FunctionKind, Literal, OpSpec, Operand, OperandKind, Type,
    },
    verify::Definition,
};
use assemble::{Assembly, Slot};
use forward::Share;
use itertools::Itertools;
use place::{Placer, Update};
use reverse::{Arrival, Seed};
use rustc_hash::{FxHashMap, FxHashSet};
use terms::{Kind, Term, Terms};

/// What an input of a gradient is to the op that it is the gradient of. Each has a position among that op's
/// inputs or outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    /// An input of the op.
    Input(usize),
    /// What the op gave for those inputs.
    Output(usize),
    /// The gradient by an output.
    Cotangent(usize),
}

impl Role {
    /// The operand of the op whose shape it has.
    pub(crate) fn operand(self, spec: &OpSpec) -> usize {
        match self {
            Self::Input(input) => input,
            Self::Output(output) | Self::Cotangent(output) => spec.inputs().len() + output,
        }
    }
}

/// It adds the gradient by each wanted input to an output.
pub struct Gradient {
    pub definition: Definition,
    /// One for each of its inputs.
    pub roles: Vec<Role>,
}

/// What a gradient is for. But for a call, it takes each function attribute at its default, unless that is a cast.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// To say what a call takes: each input, the outputs that save work or tell a size, and the cotangents.
    Signature,
    /// To be printed. It takes only what it needs of those.
    Text,
    /// To run one call. The op has fixed types, and a fixed rank.
    Call(&'a Call<'a>),
}

pub struct Call<'a> {
    /// The inputs of the gradient, with their types.
    pub inputs: &'a [(Role, ElementType)],
    /// The shape of each operand of the op.
    pub shapes: &'a [Vec<usize>],
    /// The value of each symbol that an attribute gives.
    pub symbols: &'a [Option<i64>],
}

/// The gradient of `spec` by the inputs `wrt`.
pub fn derive(spec: &OpSpec, wrt: &[usize], purpose: Purpose) -> Result<Gradient> {
    let call = if let Purpose::Call(call) = purpose { Some(call) } else { None };
    let deriver = Deriver { spec, wrt, call, terms: Terms::new(spec, call.map(|call| call.shapes)) };
    stacker::grow(frontend::STACK_BYTES, || deriver.derive(matches!(purpose, Purpose::Text)))
}

struct Deriver<'a> {
    spec: &'a OpSpec,
    wrt: &'a [usize],
    call: Option<&'a Call<'a>>,
    terms: Terms,
}

impl Deriver<'_> {
    fn derive(mut self, is_printed: bool) -> Result<Gradient> {
        let spec = self.spec;
        let has_cotangent =
            |&output: &usize| forward::has_cotangent(spec, output) && self.is_given(Role::Cotangent(output));
        let outputs = (0..spec.outputs().len()).filter(has_cotangent).collect_vec();
        let arrivals = self.arrivals(&outputs)?;
        let (updates, padded) = self.updates(&arrivals);
        if self.terms.lacks_loops {
            let why = format!("it would have over {} loops", limits::RANK);
            return Err(no_gradient(spec, spec.span, why).into());
        }
        let roles = self.roles(&outputs, &updates.iter().flatten().map(|update| update.value).collect_vec());
        let slots = self.slots(&roles, &padded, updates);
        let (mut gradient, kept) = Assembly { spec, terms: &mut self.terms, slots, is_printed }.finish()?;
        gradient.doc = Some(self.doc(&gradient));
        let roles = kept.into_iter().filter_map(|slot| roles.get(slot).copied()).collect();
        Ok(Gradient { definition: Definition::check(gradient)?, roles })
    }

    /// What the cotangents of `outputs` bring to each read of a wanted input.
    fn arrivals(&mut self, outputs: &[usize]) -> Result<Vec<Arrival>> {
        let call = self.call;
        let shares = forward::read(self.spec, outputs, &|symbol| call?.symbols[symbol], &mut self.terms)?;
        let seeds = shares.iter().map(|share| self.seed(share)).collect_vec();
        let stored: FxHashMap<_, _> = shares.iter().filter_map(|share| self.stored(share, &shares)).collect();
        Ok(reverse::sweep(&mut self.terms, &seeds, self.wrt, &stored))
    }

    /// The updates of each wanted gradient, and the inputs that they may read past their ends.
    fn updates(&mut self, arrivals: &[Arrival]) -> (Vec<Vec<Update>>, FxHashSet<Role>) {
        let (spec, call) = (self.spec, self.call);
        let mut placer =
            Placer { spec, terms: &mut self.terms, is_for_call: call.is_some(), padded: Default::default() };
        let updates = self.wrt.iter().map(|&input| placer.updates(input, arrivals)).collect();
        let mut padded = placer.padded;
        // What reads an empty operand is masked or never runs, but may have a subscript all the same.
        let given = call.iter().flat_map(|call| call.inputs).map(|&(role, _)| role);
        padded.extend(given.filter(|role| self.terms.sizes.is_empty(role.operand(spec))));
        (updates, padded)
    }

    /// The gradient's inputs, and then its outputs.
    fn slots(&self, roles: &[Role], padded: &FxHashSet<Role>, updates: Vec<Vec<Update>>) -> Vec<Slot> {
        let spec = self.spec;
        let attributes = || spec.attributes.iter().map(|it| it.name.clone());
        let mut names = spec.operands.iter().map(|it| it.name.clone()).chain(attributes()).collect();
        let mut slots =
            roles.iter().map(|&role| self.input(role, padded.contains(&role), &mut names)).collect_vec();
        // The names of the outputs that the gradient does not take are free again.
        names = slots.iter().map(|it| it.operand.name.clone()).chain(attributes()).collect();
        for (&input, updates) in self.wrt.iter().zip(updates) {
            let operand = &spec.operands[input];
            let name = new_name(format!("grad_{}", operand.name), &mut names);
            let operand = Operand { name, kind: OperandKind::Output, border: None, ..operand.clone() };
            slots.push(Slot { role: None, operand, sizes: self.terms.sizes.of_axes[input].clone(), updates });
        }
        slots
    }

    fn is_given(&self, role: Role) -> bool {
        self.call.is_none_or(|call| call.inputs.iter().any(|(given, _)| *given == role))
    }

    fn element(&self, role: Role) -> Type {
        let (spec, operand) = (self.spec, &self.spec.operands[role.operand(self.spec)]);
        if let Some(&(_, element)) = self.call.and_then(|call| call.inputs.iter().find(|it| it.0 == role)) {
            return Type::Fixed(element);
        }
        match role {
            // An output is real or complex as its value is, whatever its variable stands for.
            Role::Cotangent(output) | Role::Output(output)
                if spec.body[spec.assignments[output].value].ty != operand.element =>
            {
                Type::Variable(format!("{}_of_{}", operand.element.name(), operand.name))
            }
            _ => operand.element.clone(),
        }
    }

    fn read(&mut self, role: Role, share: &Share) -> Term {
        self.terms.push(Kind::Read(role, share.subscripts.clone()), self.element(role))
    }

    fn seed(&mut self, share: &Share) -> Seed {
        let cotangent = self.read(Role::Cotangent(share.output), share);
        let gradient = self.terms.project(cotangent, &self.terms.ty(share.value));
        Seed { term: share.value, gradient, loops: share.loops }
    }

    /// The term that an output holds, with its read, if that saves a reduction. An extremum is compared with its
    /// terms, so the gradient relies on no other's value of it.
    fn stored(&mut self, share: &Share, all: &[Share]) -> Option<(Term, Term)> {
        let (role, terms) = (Role::Output(share.output), &mut self.terms);
        let sizes = &terms.sizes.of_axes[role.operand(self.spec)];
        let kept: Vec<_> = share
            .subscripts
            .iter()
            .zip(sizes)
            .map(|(&it, &size)| terms.as_loop(it, size))
            .collect::<Option<_>>()?;
        let loops = kept.iter().copied().collect();
        let value = terms.reduce(Function::Add, share.loops.without(loops), share.value);
        let is_worth_it = terms.loops(value) == loops
            && terms.under(&[value]).into_iter().any(|term| matches!(terms.kind(term), Kind::Reduce(..)))
            && !matches!(terms.kind(value), Kind::Reduce(Function::MaxSigned | Function::MinSigned, ..));
        let is_whole = all.iter().filter(|it| it.output == share.output).count() == 1;
        let fits = self.is_given(role) && self.element(role) == self.terms.ty(value);
        (is_worth_it && is_whole && fits).then(|| (value, self.read(role, share)))
    }

    fn roles(&self, with_cotangents: &[usize], roots: &[Term]) -> Vec<Role> {
        if let Some(call) = self.call {
            return call.inputs.iter().map(|(role, _)| *role).collect();
        }
        let (spec, terms) = (self.spec, &self.terms);
        let read = terms.under(roots).into_iter().filter_map(|term| match terms.kind(term) {
            Kind::Read(role, _) => Some(*role),
            _ => None,
        });
        let inputs = (0..spec.inputs().len()).map(Role::Input);
        let mut roles =
            inputs.chain(read).chain(with_cotangents.iter().copied().map(Role::Cotangent)).collect_vec();
        for role in (0..spec.outputs().len()).map(Role::Output) {
            let sizes = |role: Role| &terms.sizes.of_axes[role.operand(spec)];
            if !sizes(role).iter().all(|size| roles.iter().any(|&it| sizes(it).contains(size))) {
                roles.push(role);
            }
        }
        roles.into_iter().sorted().dedup().collect()
    }

    fn input(&self, role: Role, is_padded: bool, names: &mut Vec<String>) -> Slot {
        let position = role.operand(self.spec);
        let mut operand = Operand { element: self.element(role), ..self.spec.operands[position].clone() };
        if operand.kind == OperandKind::Output {
            operand.kind = OperandKind::Input;
        }
        if let Role::Cotangent(_) = role {
            operand.name = new_name(format!("grad_{}", operand.name), names);
        }
        operand.border = operand.border.or(is_padded.then_some(Border::Constant(Literal::Int(0))));
        Slot {
            role: Some(role),
            operand,
            sizes: self.terms.sizes.of_axes[position].clone(),
            updates: Vec::new(),
        }
    }

    fn doc(&self, gradient: &OpSpec) -> String {
        let (spec, wrt) = (self.spec, self.wrt.iter().map(|&input| &self.spec.operands[input]));
        let mut doc =
            format!("The gradient of `{}` by {}.", spec.name, wrt.clone().map(|it| &it.name).join(", "));
        for attribute in
            spec.attributes.iter().filter(|it| gradient.attributes.iter().all(|kept| kept.name != it.name))
        {
            if let AttributeKind::Function { default, .. } = attribute.kind {
                doc += &format!(" Its `{}` is `{default}`.", attribute.name);
            }
        }
        if spec.is_rank_polymorphic() && wrt.into_iter().any(|it| it.kind == OperandKind::Scalar) {
            doc += " That by a scalar is the sum of the elements of its output.";
        }
        doc
    }
}

/// Whether the derivative depends on the attribute's value. All casts have one.
fn chooses_derivative(attribute: &Attribute) -> bool {
    matches!(attribute.kind, AttributeKind::Function { kind, .. } if kind != FunctionKind::Type)
}

fn no_gradient(spec: &OpSpec, span: Span, why: String) -> Diagnostic {
    Diagnostic::error(format!("'{}' has no gradient: {why}", spec.name)).placed(spec.place(span))
}

/// `name`, or the first like it that is not taken. It is then taken too.
fn new_name(mut name: String, taken: &mut Vec<String>) -> String {
    while taken.contains(&name) {
        name.push('_');
    }
    taken.push(name.clone());
    name
}
