//! Element types for what a call leaves open, by NumPy's rules.

use super::{ArgumentType, booleans, floats, instance::result_type, unknown_name};
use crate::{
    array::{Casting, DType, Kind},
    diagnostic::Diagnostic,
    scalar::{ElementType, FloatType},
    spec::{
        Assignment, Callee, Derivation, Function, FunctionKind, Node, NodeId, NodeKind, OpSpec, OperandKind,
        Type,
    },
    verify::Attributes,
};
use itertools::Itertools;
use std::{cmp::Reverse, collections::BTreeMap};

/// The types of one call.
pub struct Types<'a> {
    op: &'a OpSpec,
    /// For each operand, its argument.
    given: &'a [Option<ArgumentType>],
    settings: &'a BTreeMap<String, DType>,
    attributes: &'a Attributes,
    variables: BTreeMap<&'a str, Typed>,
    /// The outputs that are real although their variable is complex, or the reverse.
    derived: BTreeMap<usize, Derivation>,
    /// See [`booleans::widen`].
    widened: Vec<Option<DType>>,
    /// The outputs that are numbers although their variable is boolean.
    numeric: BTreeMap<usize, DType>,
}

#[derive(Clone, Copy)]
pub struct Typed {
    pub dtype: DType,
    pub origin: Origin,
}

/// Where a value has its type from, the weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// A plain number, a constant or a loop counter. It widens no array of its kind.
    Number,
    /// A type that the op spells out, such as the `I32` of a zero point. An integer widens no float.
    Definition,
    Array,
}

impl<'a> Types<'a> {
    /// Settings decide first, then the arguments. What is left follows from the body.
    pub fn bind(
        op: &'a OpSpec,
        given: &'a [Option<ArgumentType>],
        settings: &'a BTreeMap<String, DType>,
        attributes: &'a Attributes,
    ) -> Result<Self, Diagnostic> {
        let mut dtypes =
            given.iter().flatten().map(|argument| argument.dtype()).chain(settings.values().copied());
        if let Some(dtype) = dtypes.find(|dtype| !dtype.is_valid()) {
            return Err(Diagnostic::error(format!("'{}' cannot compute in the type {dtype:?}", op.name)));
        }
        check_settings(op, settings)?;
        let (variables, derived, widened, numeric) = Default::default();
        let mut types = Self { op, given, settings, attributes, variables, derived, widened, numeric };
        for name in op.operands.iter().filter_map(|operand| variable(&operand.element)).unique() {
            let set = types.setting(name).map(|dtype| Typed { dtype, origin: Origin::Array });
            types.variables.extend(set.or_else(|| types.of_arguments(name)).map(|typed| (name, typed)));
        }
        types.make_floats();
        types.bind_open_outputs();
        types.make_floats();
        types.settle_numbers();
        types.derive_outputs();
        types.widen_booleans();
        (0..op.operands.len()).try_for_each(|operand| types.check_array(operand))?;
        Ok(types)
    }

    /// The type that the body computes in.
    pub fn of(&self, ty: &Type) -> DType {
        self.get(ty).map_or(ty.resolve(ElementType::F32).into(), |typed| typed.dtype)
    }

    /// The type that the body reads and writes an operand in.
    pub fn element(&self, position: usize) -> DType {
        let declared = &self.op.operands[position].element;
        let derived = self.derived.get(&position).map(|&it| self.of(&declared.derive(it)));
        self.numeric.get(&position).copied().or(derived).unwrap_or_else(|| self.of(declared))
    }

    /// The numeric type that a node works in, if its definition has it work on a boolean.
    pub fn widened(&self, node: NodeId) -> Option<DType> {
        self.widened[node]
    }

    /// The type of an operand in memory. The body converts an array whose variable stands for another.
    pub fn operand(&self, position: usize) -> DType {
        let declared = self.element(position);
        self.array(position).filter(|own| own.stored() != declared.stored()).unwrap_or(declared)
    }

    pub fn array(&self, position: usize) -> Option<DType> {
        Some(self.given[position].as_ref()?.array()?.dtype)
    }

    fn get(&self, ty: &Type) -> Option<Typed> {
        match ty {
            Type::Fixed(element) => Some(Typed { dtype: (*element).into(), origin: Origin::Definition }),
            Type::Variable(name) => self.variables.get(name.as_str()).copied(),
            Type::Derived(derivation, inner) => self.get(inner).map(|typed| {
                let element = derivation.apply(typed.dtype.element);
                if element == typed.dtype.element { typed } else { Typed { dtype: element.into(), ..typed } }
            }),
        }
    }

    fn declared_with(&self, name: &str) -> impl Iterator<Item = usize> {
        self.op.operands.iter().positions(move |operand| variable(&operand.element) == Some(name))
    }

    fn setting(&self, name: &str) -> Option<DType> {
        self.declared_with(name).find_map(|operand| declared(self.op, self.settings, operand))
    }

    /// What the arguments that are declared with one variable promote to. An array that is only written,
    /// or only lends its shape, counts if the body reads no other.
    fn of_arguments(&self, name: &str) -> Option<Typed> {
        let reads_array =
            self.declared_with(name).any(|it| self.op.reads_operand(it) && self.array(it).is_some());
        let counted =
            self.declared_with(name).filter(|&operand| !reads_array || self.op.reads_operand(operand));
        let typed = |argument: &ArgumentType| Typed {
            dtype: argument.dtype(),
            origin: if argument.array().is_some() { Origin::Array } else { Origin::Number },
        };
        let all = counted.filter_map(|operand| self.given[operand].as_ref()).map(typed);
        all.sorted_by_key(|typed| Reverse((typed.origin, typed.dtype.kind()))).reduce(Typed::promote)
    }

    /// A variable that only outputs have takes the type of what flows into the first of them.
    fn bind_open_outputs(&mut self) {
        for (operand, assignment) in self.op.outputs().iter().zip(&self.op.assignments) {
            if let Some((name, typed)) = variable(&operand.element).zip(self.natural()[assignment.value]) {
                self.variables.entry(name).or_insert(Typed { dtype: typed.dtype.stored(), ..typed });
            }
        }
    }

    /// As in NumPy, a function such as `exp` takes integers as floats, and `1j` takes them as `f64`.
    fn make_floats(&mut self) {
        let in_double = floats::in_double(self.op, self);
        for node in &self.op.body {
            let is_complex = matches!(node.ty, Type::Derived(Derivation::Complex, _));
            if (is_complex || self.function(node).is_some_and(Function::is_transcendental))
                && let Some(name) = variable(node.ty.base()).filter(|name| self.setting(name).is_none())
                && let Some(typed) = self.variables.get_mut(name)
            {
                let least = match (typed.dtype.kind(), is_complex) {
                    (Kind::Bool | Kind::Integer, false) if !in_double.contains(node.ty.base()) => {
                        ElementType::F16
                    }
                    (Kind::Bool | Kind::Integer, _) => ElementType::F64,
                    (Kind::Real, true) => ElementType::F32,
                    _ => continue,
                };
                typed.dtype = typed.dtype.promote(least.into());
            }
        }
    }

    /// An output whose type is left open is complex if its value is, whatever the inputs of its variable are.
    fn derive_outputs(&mut self) {
        let op = self.op;
        let is_complex = |ty| self.of(ty).kind() == Kind::Complex;
        // A value that only the outputs flow into has no answer.
        let mut answers: Vec<Option<bool>> = Vec::with_capacity(op.body.len());
        for node in &op.body {
            answers.push(match self.function(node).map(|function| (function, function.kind())) {
                _ if node.kind.access().is_some_and(|access| op.accesses_output(access)) => None,
                None | Some((_, FunctionKind::Type | FunctionKind::Comparison | FunctionKind::Search)) => {
                    Some(is_complex(&node.ty))
                }
                Some((function, _)) if function.gives_real() => Some(false),
                Some((function, _)) => function
                    .alike(node.kind.arguments())
                    .iter()
                    .filter_map(|&argument| answers[argument])
                    .max(),
            });
        }
        let derive = |(position, assignment): (usize, &Assignment)| {
            let ty = &op.operands[position].element;
            let is_open =
                declared(op, self.settings, position).is_none() && self.array(position) != Some(self.of(ty));
            let answer = answers[assignment.value].filter(|&answer| is_open && answer != is_complex(ty))?;
            Some((position, if answer { Derivation::Complex } else { Derivation::Real }))
        };
        self.derived =
            (op.inputs().len()..op.operands.len()).zip(&op.assignments).filter_map(derive).collect();
    }

    /// An output whose type is left open is a number if its value is, although its variable is boolean.
    fn widen_booleans(&mut self) {
        let op = self.op;
        self.widened = booleans::widen(op, self);
        let numeric = |(position, assignment): (usize, &Assignment)| {
            let is_open = declared(op, self.settings, position).or(self.array(position)).is_none();
            let is_boolean = self.element(position).kind() == Kind::Bool;
            let dtype = self.widened[assignment.value].filter(|_| is_open && is_boolean)?;
            let function = self.function(&op.body[assignment.value]);
            Some((position, function.map_or(dtype, |function| result_type(function, dtype)).stored()))
        };
        self.numeric =
            (op.inputs().len()..op.operands.len()).zip(&op.assignments).filter_map(numeric).collect();
    }

    /// A number that is only cast takes the narrowest type that it is cast to, so that each call checks that it fits.
    fn settle_numbers(&mut self) {
        let numbers = self.variables.iter().filter(|(_, typed)| typed.origin == Origin::Number);
        for name in numbers.map(|(name, _)| *name).collect_vec() {
            if let Some(dtype) = self.narrowest_cast(name) {
                self.variables.insert(name, Typed { dtype, origin: Origin::Number });
            }
        }
    }

    /// `None` if the values of this variable have any other use than to be cast.
    fn narrowest_cast(&self, name: &str) -> Option<DType> {
        let (body, is_ours) = (&self.op.body, |ty| variable(ty) == Some(name));
        if self.op.outputs().iter().any(|output| is_ours(&output.element)) {
            return None;
        }
        let users = body.iter().filter(|node| node.kind.arguments().iter().any(|&it| is_ours(&body[it].ty)));
        let targets: Vec<_> = users.map(|user| self.cast_target(user)).collect::<Option<_>>()?;
        let narrowest = *targets.iter().min_by_key(|dtype| (dtype.kind(), dtype.element.bits()))?;
        // A narrow float would round it on its way to the others.
        (narrowest.kind() == Kind::Integer || targets.iter().all_equal()).then_some(narrowest)
    }

    /// The type whose numbers a cast keeps. Any number casts to a boolean.
    fn cast_target(&self, node: &Node) -> Option<DType> {
        let dtype = self.of(&node.ty);
        match (self.function(node)?, dtype.element) {
            (_, ElementType::I1) => None,
            (Function::CastSigned, _) => Some(dtype),
            (Function::CastUnsigned, ElementType::Int(_)) => Some(DType { unsigned: true, ..dtype }),
            _ => None,
        }
    }

    pub fn function(&self, node: &Node) -> Option<Function> {
        node.kind.callee().map(|callee| self.attributes.function(callee))
    }

    /// For each node, its type if that is bound, or else the promoted type of what flows into it.
    fn natural(&self) -> Vec<Option<Typed>> {
        let mut natural: Vec<Option<Typed>> = Vec::with_capacity(self.op.body.len());
        for node in &self.op.body {
            let is_select = matches!(node.kind, NodeKind::Call(Callee::Fixed(Function::Select), _));
            let sources = node.kind.arguments().iter().skip(is_select.into()).filter_map(|&id| natural[id]);
            let inherited = sources.reduce(Typed::promote).filter(|_| node.kind.access().is_none());
            let is_search =
                self.function(node).is_some_and(|function| function.kind() == FunctionKind::Search);
            let is_cast = self.function(node).is_some_and(|function| function.is_cast());
            let origin = |bound: Typed| match node.kind {
                NodeKind::Const(_) | NodeKind::Index(_) | NodeKind::Symbol(_) => Origin::Number,
                NodeKind::Read(access, _) if self.array(self.op.accesses[access].operand).is_some() => {
                    Origin::Array
                }
                NodeKind::Call(..) | NodeKind::Reduce(..) if !is_cast && !is_search => {
                    inherited.map_or(bound.origin, |typed| typed.origin)
                }
                _ => bound.origin,
            };
            natural
                .push(self.get(&node.ty).map(|bound| Typed { origin: origin(bound), ..bound }).or(inherited));
        }
        natural
    }

    /// An array may have another type than its variable, if NumPy would convert between the two. An input
    /// of a fixed integer type may be narrower.
    fn check_array(&self, position: usize) -> Result<(), Diagnostic> {
        let operand = &self.op.operands[position];
        let (name, own, wanted) = (&operand.name, self.operand(position), self.element(position));
        let is_fine = match (variable(&operand.element), operand.kind, self.op.reads_operand(position)) {
            _ if own == wanted => true,
            (None, OperandKind::Input, _) => {
                own.kind() == Kind::Integer && wanted.kind() == Kind::Integer && own.promote(wanted) == wanted
            }
            (None, ..) | (_, OperandKind::Output, true) => false,
            (_, OperandKind::Output, false) => Casting::SameKind.allows(wanted, own),
            _ if self.settings.contains_key(name) => false,
            (_, _, is_read) => !is_read || Casting::SameKind.allows(own, wanted),
        };
        if is_fine {
            return Ok(());
        }
        let error = format!("operand '{name}' of '{}' is {own}, but must be {wanted}", self.op.name);
        let hint = format!("convert the array, as 'astype' does, or declare '{name}' with a type variable");
        Err(Diagnostic::error(error).hint_if_any(variable(&operand.element).is_none().then_some(hint)))
    }
}

impl Typed {
    pub fn promote(self, other: Self) -> Self {
        let (weak, strong) = if self.origin <= other.origin { (self, other) } else { (other, self) };
        let dtype = match (weak.origin, weak.dtype.kind(), strong.dtype.element) {
            _ if weak.origin == Origin::Array => weak.dtype.promote(strong.dtype),
            (Origin::Number, kind, _) if strong.origin == Origin::Number && kind == strong.dtype.kind() => {
                // Of `i64` and `u64`, the second is that of a number which the first cannot hold.
                std::cmp::max_by_key(weak.dtype, strong.dtype, |it| (it.element.bits(), it.unsigned))
            }
            (Origin::Number, kind, _) if kind <= strong.dtype.kind() => strong.dtype,
            (Origin::Number, Kind::Complex, ElementType::Float(part)) => {
                ElementType::Complex(part.max(FloatType::F32)).into()
            }
            (_, Kind::Integer, ElementType::Float(_) | ElementType::Complex(_)) => strong.dtype,
            _ => weak.dtype.promote(strong.dtype),
        };
        Self { dtype, origin: strong.origin }
    }
}

fn variable(ty: &Type) -> Option<&str> {
    if let Type::Variable(name) = ty { Some(name) } else { None }
}

/// The type that the definition or a setting gives an operand.
pub fn declared(op: &OpSpec, settings: &BTreeMap<String, DType>, position: usize) -> Option<DType> {
    let operand = op.operands.get(position)?;
    match &operand.element {
        Type::Fixed(element) => Some((*element).into()),
        other => settings.get(variable(other)?).or(settings.get(&operand.name)).copied(),
    }
}

fn check_settings(op: &OpSpec, settings: &BTreeMap<String, DType>) -> Result<(), Diagnostic> {
    let variables = op.operands.iter().filter_map(|operand| variable(&operand.element));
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
