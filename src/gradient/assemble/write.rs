//! One draft of a gradient's op, from its terms.

use super::{Assembly, Repairs, Slot};
use crate::{
    affine::{Expr, LoopSet},
    diagnostic::Result,
    frontend::Draft,
    gradient::{
        chooses_derivative,
        indices::loops_in,
        place::Update,
        sizes::SizeId,
        terms::{Kind, Term, Terms},
    },
    scalar::ElementType,
    spec::{
        Assignment, AttributeElement, Axis, Callee, Function, NodeId, NodeKind, OpSpec, Operand, OperandKind,
        Subscript, Type,
    },
};
use itertools::Itertools;
use rustc_hash::FxHashMap;

pub struct Built {
    pub spec: OpSpec,
    /// For each operand, its slot.
    pub slots: Vec<usize>,
    /// For each loop, its number among the terms' loops.
    pub loops: Vec<usize>,
    /// For each slot, whether the op reads it.
    pub is_read: Vec<bool>,
}

pub fn op(assembly: &Assembly, repairs: &Repairs) -> Result<Built> {
    Writer::new(assembly, repairs)?.finish()
}

/// In the draft, loops and symbols have the numbers that they have in the terms.
struct Writer<'a> {
    assembly: &'a Assembly<'a>,
    repairs: &'a Repairs,
    draft: Draft,
    /// The terms that the updates need, in order.
    needed: Vec<Term>,
    nodes: FxHashMap<Term, NodeId>,
    slots: Vec<usize>,
    is_read: Vec<bool>,
    /// For each attribute of the op, its position in the gradient.
    attributes: Vec<Option<usize>>,
}

impl<'a> Writer<'a> {
    fn new(assembly: &'a Assembly<'a>, repairs: &'a Repairs) -> Result<Self> {
        let Assembly { spec, terms, slots, .. } = assembly;
        let updates = slots.iter().flat_map(|slot| &slot.updates);
        let needed = terms
            .under(&updates.flat_map(|it| it.subscripts.iter().copied().chain([it.value])).collect_vec());
        let is_read = |slot: &Slot| {
            needed
                .iter()
                .any(|&term| matches!(terms.kind(term), Kind::Read(role, _) if Some(*role) == slot.role))
        };
        let is_read = slots.iter().map(is_read).collect();
        let draft = Draft::new(&spec.source, &format!("{}_grad", spec.name), spec.span);
        let (nodes, slots, attributes) = Default::default();
        let mut writer = Self { assembly, repairs, draft, needed, nodes, slots, is_read, attributes };
        writer.slots = writer.wanted_slots();
        writer.declare().map(|()| writer)
    }

    /// An input that is not read may still give a size, or a type.
    fn wanted_slots(&self) -> Vec<usize> {
        let Assembly { terms, slots, is_printed, .. } = self.assembly;
        let is_wanted = |slot: usize| {
            let lends = self.repairs.lent.iter().any(|(axis, _)| axis.operand == slot);
            !is_printed || self.is_read[slot] || lends || slots[slot].role.is_none()
        };
        let mut wanted = (0..slots.len()).map(is_wanted).collect_vec();
        let in_values =
            self.needed.iter().filter_map(|&term| terms.as_index(term)).flat_map(|it| terms.sizes.within(it));
        let of_outputs =
            slots.iter().filter(|slot| slot.role.is_none()).flat_map(|slot| slot.sizes.iter().copied());
        for size in in_values.chain(of_outputs) {
            if !self.assembly.axes_of(size).any(|axis| wanted[axis.operand]) {
                self.assembly.axes_of(size).take(1).for_each(|axis| wanted[axis.operand] = true);
            }
        }
        for ty in self.needed.iter().map(|&term| terms.ty(term)).filter(|ty| !matches!(ty, Type::Fixed(_))) {
            let binders = || slots.iter().positions(|slot| slot.operand.element == *ty.base());
            if !binders().any(|slot| wanted[slot]) {
                binders().take(1).for_each(|slot| wanted[slot] = true);
            }
        }
        // An op without loops takes its shape from a tensor.
        let is_tensor = |slot: &Slot| slot.operand.kind == OperandKind::Input;
        if !slots.iter().positions(is_tensor).any(|slot| wanted[slot]) {
            slots.iter().rposition(is_tensor).into_iter().for_each(|slot| wanted[slot] = true);
        }
        wanted.into_iter().positions(|is_wanted| is_wanted).collect()
    }

    fn declare(&mut self) -> Result<()> {
        let Assembly { spec, terms, slots, is_printed } = self.assembly;
        for (position, symbol) in spec.symbols.iter().enumerate() {
            // The op's own sizes are not used, and only hold their places.
            let name = symbol.attribute.map_or_else(|| format!("#{position}"), |_| symbol.name.clone());
            self.draft.symbol(&name, spec.span)?;
        }
        terms.sizes.all.iter().try_for_each(|size| self.draft.symbol(&size.name, spec.span).map(drop))?;
        terms.loops.iter().try_for_each(|it| self.draft.dim(&it.name, spec.span).map(drop))?;
        for slot in self.slots.iter().map(|&slot| &slots[slot]) {
            let shape = slot.sizes.iter().map(|&size| terms.sizes.value(size)).collect();
            self.draft.operand(Operand { shape, ..slot.operand.clone() })?;
        }
        for (position, attribute) in spec.attributes.iter().enumerate() {
            let is_kept = !is_printed || !chooses_derivative(attribute);
            let new = is_kept
                .then(|| self.draft.attribute(&attribute.name, attribute.kind.clone(), attribute.span));
            self.attributes.push(new.transpose()?);
            for (symbol, element) in spec.symbols_of(position) {
                let attribute = self.attributes[position].expect("only functions are left out");
                self.draft.bind_symbol(symbol, AttributeElement { attribute, element });
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Built> {
        let slots = &self.assembly.slots;
        for term in self.needed.clone() {
            let node = self.node(term)?;
            self.nodes.insert(term, node);
        }
        let mut used = LoopSet::default();
        for (slot, update) in
            slots.iter().enumerate().flat_map(|(slot, it)| it.updates.iter().map(move |it| (slot, it)))
        {
            used = used | self.assembly.terms.loops_of(&update.subscripts);
            self.update(slot, update)?;
        }
        for &term in &self.needed {
            if let Kind::Reduce(_, bound, _) = self.assembly.terms.kind(term) {
                used = used | bound.iter().copied().collect();
            }
        }
        let (shape_only, loops) = (self.lending_accesses(used)?, self.outermost_first(used));
        let declared = self.draft.spec.operands.iter().flat_map(|it| &it.shape).filter_map(Expr::as_symbol);
        let set = (0..self.draft.symbol_count()).filter(|&symbol| self.draft.is_set(symbol));
        let symbols = declared.chain(set).unique().collect_vec();
        let spec = self.draft.finish_ordered(&shape_only, &loops, &symbols);
        Ok(Built { spec, slots: self.slots, loops, is_read: self.is_read })
    }

    /// A value that is stored has its loops in this order, so those that run along the operands' rows come last. Text
    /// has the op's own order.
    fn outermost_first(&self, used: LoopSet) -> Vec<usize> {
        let terms = &*self.assembly.terms;
        let is_read = |term: &&Term| matches!(terms.kind(**term), Kind::Read(..));
        let rows =
            self.needed.iter().filter(is_read).filter_map(|&read| terms.kind(read).arguments().split_last());
        let along_rows = LoopSet::union(rows.filter(|row| !row.1.is_empty()).map(|row| terms.loops(*row.0)));
        used.iter().sorted_by_key(|&dim| along_rows.contains(dim) && !self.assembly.is_printed).collect()
    }

    fn lending_accesses(&mut self, used: LoopSet) -> Result<Vec<usize>> {
        let Assembly { spec, terms, slots, .. } = self.assembly;
        let mut accesses = Vec::new();
        for (operand, &slot) in self.slots.iter().enumerate().filter(|(_, it)| slots[**it].role.is_some()) {
            let mut lent = self.repairs.lent.iter().filter(|(axis, _)| axis.operand == slot).collect_vec();
            let mut lacks_access = !self.is_read[slot];
            while std::mem::take(&mut lacks_access) || !lent.is_empty() {
                let subscript = |(dimension, &size): (usize, &SizeId)| {
                    let asked = lent
                        .iter()
                        .position(|(axis, _)| axis.dimension == dimension)
                        .map(|it| lent.remove(it).1);
                    let any = || used.iter().find(|&dim| terms.sizes.of_loops[dim] == size);
                    asked.or_else(any).map_or(Subscript::Computed, |dim| Subscript::Affine(Expr::Dim(dim)))
                };
                let indices = slots[slot].sizes.iter().enumerate().map(subscript).collect_vec();
                accesses.push(self.draft.access_at(operand, &indices, spec.span)?);
            }
        }
        Ok(accesses)
    }

    fn update(&mut self, slot: usize, Update { subscripts, value }: &Update) -> Result<()> {
        let (terms, span) = (&*self.assembly.terms, self.assembly.spec.span);
        let (access, computed) = self.access(slot, subscripts)?;
        let target = terms.loops_of(subscripts);
        // Only as a value is a sum of one chosen term found to be a gather.
        let (term, folded) = match terms.kind(*value) {
            Kind::Reduce(Function::Add, bound, term)
                if !self.repairs.nests_sums
                    && !is_choice(terms, *term)
                    && bound.iter().all(|&it| !target.contains(it) && terms.loops(*term).contains(it)) =>
            {
                (*term, bound.iter().copied().collect())
            }
            _ => (*value, LoopSet::default()),
        };
        let old = self.draft.read_at(access, computed.clone(), span)?;
        let value = self.call(Function::Add, vec![old, self.nodes[&term]])?;
        let reduced = folded | target.without(self.draft.access_loops(access));
        self.draft.add_assignment(Assignment { access, computed, value, reduced, span })
    }

    fn access(&mut self, slot: usize, subscripts: &[Term]) -> Result<(usize, Vec<NodeId>)> {
        let Assembly { spec, terms, slots, is_printed } = self.assembly;
        let (mut indices, mut computed) = (Vec::new(), Vec::new());
        for (dimension, &subscript) in subscripts.iter().enumerate() {
            let is_hidden = |index: &Expr| {
                let hides = |dim| self.repairs.hidden.contains(&(Axis { operand: slot, dimension }, dim));
                loops_in(index).iter().any(hides)
                    && terms.as_loop(subscript, slots[slot].sizes[dimension]).is_none()
            };
            let affine = terms
                .as_index(subscript)
                .filter(|it| it.check().is_ok() && terms.sizes.within(it).next().is_none());
            let mut node = self.nodes[&subscript];
            match affine {
                Some(index) if !is_hidden(index) => {
                    indices.push(Subscript::Affine(index.clone()));
                    continue;
                }
                // In text, only a cast keeps it from being affine.
                Some(_) if *is_printed => {
                    let (cast, ty) = (Callee::Fixed(Function::CastSigned), Type::Fixed(ElementType::I64));
                    node = self.draft.call(cast, Some(ty), vec![node], spec.span)?;
                }
                _ => {}
            }
            indices.push(Subscript::Computed);
            computed.push(node);
        }
        let operand = self.slots.iter().position(|&it| it == slot).expect("what is accessed is wanted");
        Ok((self.draft.access_at(operand, &indices, spec.span)?, computed))
    }

    fn node(&mut self, term: Term) -> Result<NodeId> {
        let Assembly { spec, terms, slots, .. } = self.assembly;
        let kind = match terms.kind(term) {
            Kind::Read(role, subscripts) => {
                let slot =
                    slots.iter().position(|slot| slot.role == Some(*role)).expect("what is read has a slot");
                let (access, computed) = self.access(slot, subscripts)?;
                NodeKind::Read(access, computed)
            }
            Kind::Const(literal) => NodeKind::Const(*literal),
            Kind::Index(index) => return self.draft.index_node(index, spec.span),
            Kind::Call(callee, arguments) => {
                let callee = match *callee {
                    Callee::Attribute(old) => {
                        Callee::Attribute(self.attributes[old].expect("casts are kept"))
                    }
                    fixed => fixed,
                };
                NodeKind::Call(callee, arguments.iter().map(|argument| self.nodes[argument]).collect())
            }
            Kind::Reduce(function, bound, part) => {
                NodeKind::Reduce(Callee::Fixed(*function), bound.clone(), self.nodes[part])
            }
        };
        self.draft.node(kind, terms.ty(term), spec.span)
    }

    fn call(&mut self, function: Function, arguments: Vec<NodeId>) -> Result<NodeId> {
        self.draft.call(Callee::Fixed(function), None, arguments, self.assembly.spec.span)
    }
}

/// Whether a term is chosen by comparing a loop's counter with data.
fn is_choice(terms: &Terms, term: Term) -> bool {
    let compares_with_data = |part| match terms.as_call(part) {
        Some((Function::Eq, sides)) => {
            terms.as_index(sides[0]).is_some() && terms.as_index(sides[1]).is_none()
        }
        _ => false,
    };
    let Some((Function::Select, parts)) = terms.as_call(term) else { return false };
    terms.under(&parts[..1]).into_iter().any(compares_with_data)
}
