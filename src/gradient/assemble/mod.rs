//! The updates of the gradients as an op, in which each loop has the size that it is meant to have.

mod write;

use super::{
    Role,
    place::Update,
    sizes::SizeId,
    terms::{Kind, Terms},
};
use crate::{
    affine::Expr,
    diagnostic::Result,
    spec::{Assignment, Axis, Border, Function, Literal, OpSpec, Operand, Subscript},
};
use itertools::Itertools;
use rustc_hash::FxHashSet;
use write::Built;

/// An operand of the gradient, without its shape.
pub struct Slot {
    /// `None` for an output.
    pub role: Option<Role>,
    pub operand: Operand,
    pub sizes: Vec<SizeId>,
    /// Those of an output.
    pub updates: Vec<Update>,
}

pub struct Assembly<'a> {
    pub spec: &'a OpSpec,
    pub terms: &'a mut Terms,
    pub slots: Vec<Slot>,
    /// Whether it is to be printed, and so takes nothing that it can do without.
    pub is_printed: bool,
}

/// What is done to make a draft mean what it should.
#[derive(Default)]
pub struct Repairs {
    /// On these axes, a subscript with this loop is computed, so that it says nothing of the loop's size.
    pub hidden: FxHashSet<(Axis, usize)>,
    /// These axes lend this loop their size, whether or not the op reads them so.
    pub lent: Vec<(Axis, usize)>,
    /// Whether each sum is a value, and not folded into its output.
    pub nests_sums: bool,
}

impl Assembly<'_> {
    /// The op, and the position among the slots of each of its operands.
    pub fn finish(mut self) -> Result<(OpSpec, Vec<usize>)> {
        let mut repairs = Repairs::default();
        loop {
            let built = write::op(&self, &repairs)?;
            if self.repair_sizes(&built, &mut repairs)
                || self.is_printed && self.read_a_lender(&built, &mut repairs)
            {
                continue;
            }
            if !has_nests_apart(&built.spec) {
                return Ok((built.spec, built.slots));
            }
            // Each output has its own loops only in an op with a nested reduction, a gather or a border.
            if std::mem::replace(&mut repairs.nests_sums, true) {
                let first = built.slots.into_iter().find(|&slot| !self.slots[slot].sizes.is_empty());
                let first =
                    first.filter(|&slot| self.slots[slot].role.is_some()).expect("an input has the loops");
                self.slots[first].operand.border = Some(Border::Constant(Literal::Int(0)));
            }
        }
    }

    /// Tells whether it found something to repair.
    fn repair_sizes(&self, built: &Built, repairs: &mut Repairs) -> bool {
        let before = (repairs.hidden.len(), repairs.lent.len());
        for (axes, &dim) in built.spec.loop_axes().into_iter().zip(&built.loops) {
            let size = self.terms.sizes.of_loops[dim];
            let in_slots = axes.iter().map(|axis| Axis { operand: built.slots[axis.operand], ..*axis });
            let is_wrong = |axis: &Axis| self.slots[axis.operand].sizes[axis.dimension] != size;
            repairs.hidden.extend(in_slots.filter(is_wrong).map(|axis| (axis, dim)));
            if axes.is_empty() && !repairs.lent.iter().any(|&(_, lent)| lent == dim) {
                let axis = self.axes_of(size).min_by_key(|axis| built.is_read[axis.operand]);
                let axis = axis.expect("an input of the gradient has each size");
                repairs.lent.push((axis, dim));
                repairs.hidden.insert((axis, dim));
            }
        }
        before != (repairs.hidden.len(), repairs.lent.len())
    }

    /// In text, an input lends its shape only if it has no other use, and only to loops that are in use. Any other
    /// lending becomes a read, in a term that is zero. Tells whether there was one.
    fn read_a_lender(&mut self, Built { spec, slots, loops, .. }: &Built, repairs: &mut Repairs) -> bool {
        let mut lending = (0..spec.accesses.len()).filter(|&it| !spec.reads(it)).map(|it| &spec.accesses[it]);
        let Some(access) = lending.find(|it| spec.accesses_of(it.operand).len() > 1 || !it.is_affine())
        else {
            return false;
        };
        let (slot, terms) = (slots[access.operand], &mut *self.terms);
        let Slot { role, operand, sizes, .. } = &self.slots[slot];
        let mut subscripts = Vec::new();
        for (dimension, (index, &size)) in access.indices.iter().zip(sizes).enumerate() {
            let dim = match index {
                Subscript::Affine(index) => loops[index.as_dim().expect("it lends to a loop")],
                Subscript::Computed => terms.spare_loop(size, terms.loops_of(&subscripts)),
            };
            repairs.lent.retain(|&lent| lent != (Axis { operand: slot, dimension }, dim));
            subscripts.push(terms.index(Expr::Dim(dim)));
        }
        let read = terms.push(Kind::Read(role.expect("it is an input"), subscripts), operand.element.clone());
        let update =
            self.slots.iter_mut().find_map(|slot| slot.updates.first_mut()).expect("there is an output");
        let (zero, is_nan) = (terms.beside(0.0, update.value), terms.call(Function::Ne, &[read, read]));
        let nothing = terms.call(Function::Select, &[is_nan, zero, zero]);
        let nothing = terms.reduce(Function::Add, terms.loops(read), nothing);
        update.value = terms.call(Function::Add, &[update.value, nothing]);
        true
    }

    /// The axes of the inputs that have a size.
    pub fn axes_of(&self, size: SizeId) -> impl Iterator<Item = Axis> {
        let inputs = self.slots.iter().take_while(|slot| slot.role.is_some()).enumerate();
        inputs.flat_map(move |(operand, slot)| {
            slot.sizes
                .iter()
                .positions(move |&it| it == size)
                .map(move |dimension| Axis { operand, dimension })
        })
    }
}

/// Whether it would be taken for one loop nest, although its outputs run over different loops, or one of them needs a
/// plan of its own.
fn has_nests_apart(spec: &OpSpec) -> bool {
    let dependences = spec.dependences();
    let nest = |it: &Assignment| {
        let own = spec.accesses[it.access].projection().is_none().then_some(it.access);
        (spec.own_loops(it, &dependences), it.reduced, own)
    };
    spec.is_plain() && !spec.assignments.iter().map(nest).all_equal()
}
