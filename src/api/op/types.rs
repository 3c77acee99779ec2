//! Element types for the operands that a call leaves open.

use super::unknown_name;
use crate::{
    api::Argument,
    array::{DType, Element},
    diagnostic::Diagnostic,
    scalar::{ElementType, FloatType},
    spec::{Callee, Function, NodeKind, OpSpec, Type},
};
use itertools::Itertools;
use std::collections::BTreeMap;

/// The type of each variable.
#[derive(Default)]
pub struct Types<'a>(BTreeMap<&'a str, Binding<'a>>);

#[derive(Clone, Copy)]
struct Binding<'a> {
    dtype: DType,
    /// A plain number's type yields to that of an array of its kind.
    weak: bool,
    /// The operand that bound it, if no setting did.
    operand: Option<&'a str>,
}

impl<'a> Types<'a> {
    pub fn of(&self, ty: &Type) -> DType {
        self.get(ty).map_or(f32::DTYPE, |binding| binding.dtype)
    }

    fn get(&self, ty: &Type) -> Option<Binding<'a>> {
        match ty {
            Type::Fixed(element) => Some(Binding { dtype: (*element).into(), weak: false, operand: None }),
            Type::Variable(name) => self.0.get(name.as_str()).copied(),
        }
    }

    /// Binds `ty`, unless it has a type already.
    fn offer(&mut self, ty: &'a Type, binding: Binding<'a>) {
        if let Type::Variable(name) = ty {
            self.0.entry(name).or_insert(binding);
        }
    }
}

/// The type that the definition or a setting gives an operand.
pub fn declared(op: &OpSpec, settings: &BTreeMap<String, DType>, position: usize) -> Option<DType> {
    let operand = op.operands.get(position)?;
    match &operand.element {
        Type::Fixed(element) => Some((*element).into()),
        Type::Variable(name) => settings.get(name).or(settings.get(&operand.name)).copied(),
    }
}

/// Settings decide first, then arrays, then plain numbers. What is left follows from the body.
pub fn bind<'a>(
    op: &'a OpSpec,
    given: &[Option<&Argument>],
    settings: &BTreeMap<String, DType>,
) -> Result<Types<'a>, Diagnostic> {
    check_settings(op, settings)?;
    let mut types = Types::default();
    for (position, operand) in op.operands.iter().enumerate() {
        if let Some(dtype) = declared(op, settings, position) {
            types.offer(&operand.element, Binding { dtype, weak: false, operand: None });
        }
    }
    let given = op.operands.iter().zip(given).filter_map(|(operand, argument)| Some((operand, (*argument)?)));
    // Among numbers the widest kind goes first, so that `1` and `0.5` can share a variable.
    for (operand, argument) in given.sorted_by_key(|(_, a)| a.view().is_none().then(|| !kind(a.dtype()))) {
        let (dtype, weak) = (argument.dtype(), argument.view().is_none());
        types.offer(&operand.element, Binding { dtype, weak, operand: Some(&operand.name) });
        let bound = types.get(&operand.element).expect("it was just bound");
        if !weak && bound.dtype.stored() != dtype.stored() {
            let reason = match (&operand.element, bound.operand) {
                (Type::Variable(name), Some(other)) => {
                    format!(", as '{other}' is: both are declared with {name}")
                }
                _ => String::new(),
            };
            let (name, wanted) = (&operand.name, bound.dtype);
            let message =
                format!("operand '{name}' of '{}' is {dtype}, but must be {wanted}{reason}", op.name);
            return Err(Diagnostic::error(message));
        }
    }
    for (operand, assignment) in op.outputs().iter().zip(&op.assignments) {
        if let Some(binding) = natural_types(op, &types)[assignment.value] {
            let dtype = binding.dtype.stored();
            types.offer(&operand.element, Binding { dtype, ..binding });
        }
    }
    Ok(types)
}

fn check_settings(op: &OpSpec, settings: &BTreeMap<String, DType>) -> Result<(), Diagnostic> {
    let variables = op.operands.iter().filter_map(|operand| match &operand.element {
        Type::Variable(name) => Some(name.as_str()),
        Type::Fixed(_) => None,
    });
    let known = variables.chain(op.operands.iter().map(|operand| &*operand.name)).unique().collect_vec();
    for (name, &dtype) in settings {
        if !known.contains(&name.as_str()) {
            return Err(unknown_name(&op.name, "type variable or operand", name, &known));
        }
        let Some(operand) = op.operands.iter().find(|operand| operand.name == *name) else { continue };
        let first = op.operands.iter().positions(|other| other.element == operand.element);
        if let Some(other) = first.filter_map(|i| declared(op, settings, i)).find(|other| *other != dtype) {
            return Err(Diagnostic::error(format!(
                "operand '{name}' of '{}' must be {other}, not {dtype}",
                op.name
            )));
        }
    }
    Ok(())
}

/// For each node, its type if that is bound, or else the promoted type of what flows into it.
fn natural_types<'a>(op: &OpSpec, types: &Types<'a>) -> Vec<Option<Binding<'a>>> {
    let mut natural: Vec<Option<Binding>> = Vec::with_capacity(op.body.len());
    for node in &op.body {
        let is_select = matches!(node.kind, NodeKind::Call(Callee::Fixed(Function::Select), _));
        let sources = node.kind.arguments().iter().skip(is_select.into()).filter_map(|&id| natural[id]);
        let binding = types.get(&node.ty).or(sources.reduce(combine));
        // A constant or a loop counter should not widen the array that it meets.
        let weak = matches!(node.kind, NodeKind::Const(_) | NodeKind::Index(_));
        natural.push(binding.map(|binding| Binding { weak: binding.weak || weak, ..binding }));
    }
    natural
}

/// The type that `arguments` promote to.
pub fn common_type(arguments: &[Argument]) -> Option<DType> {
    let binding = |a: &Argument| Binding { dtype: a.dtype(), weak: a.view().is_none(), operand: None };
    arguments.iter().map(binding).reduce(combine).map(|binding| binding.dtype.stored())
}

fn combine<'a>(a: Binding<'a>, b: Binding<'a>) -> Binding<'a> {
    match (a.weak, b.weak) {
        (false, true) if kind(b.dtype) <= kind(a.dtype) => a,
        (true, false) => combine(b, a),
        _ => Binding { dtype: promote(a.dtype, b.dtype), weak: a.weak && b.weak, operand: None },
    }
}

/// Boolean, integer, real, complex.
fn kind(dtype: DType) -> u8 {
    match dtype.element {
        ElementType::I1 => 0,
        ElementType::Int(_) | ElementType::Index => 1,
        ElementType::Float(_) => 2,
        ElementType::Complex(_) => 3,
    }
}

/// The narrowest type that holds both. As in PyTorch and JAX, an integer takes any float's type.
fn promote(a: DType, b: DType) -> DType {
    use ElementType::{Complex, Float};
    let (low, high) = if kind(a) <= kind(b) { (a.stored(), b.stored()) } else { (b.stored(), a.stored()) };
    let wider = |x: FloatType, y: FloatType| if x == y { x } else { x.max(y).max(FloatType::F32) };
    match (low.element, high.element) {
        (Float(x), Float(y)) => Float(wider(x, y)).into(),
        (Float(x) | Complex(x), Complex(y)) => Complex(wider(x, y)).into(),
        _ if kind(low) < kind(high) => high,
        _ => {
            let unsigned = low.unsigned && high.unsigned;
            let bits = |d: DType| (d.element.bits() << u32::from(d.unsigned && !unsigned)).min(64);
            DType { element: ElementType::Int(bits(low).max(bits(high))), unsigned }
        }
    }
}
