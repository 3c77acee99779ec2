//! Index arithmetic and control flow within one region.

use crate::{
    mlir::{
        builder::{Builder, Op, Predicate, Value, results},
        elements::Encoding,
    },
    nest::{Atom, Counter, IndexCondition, Poly},
    scalar::ElementType,
};
use melior::ir::{
    Attribute, Region, Type, TypeLike, ValueLike,
    attribute::{IntegerAttribute, StringAttribute},
};
use rustc_hash::FxHashMap;

/// An insertion point, and the `i64` values that a [`Poly`] may refer to there.
#[derive(Clone)]
pub struct Scope<'c> {
    pub builder: Builder<'c>,
    /// For each [`Atom::Param`].
    params: Vec<Value<'c>>,
    /// For each [`Atom::Computed`].
    computed: Vec<Value<'c>>,
    known: FxHashMap<Poly, Value<'c>>,
}

/// Values that a loop carries or a branch gives.
pub type Values<'c> = Vec<Value<'c>>;

impl<'c> Scope<'c> {
    pub fn new(builder: Builder<'c>, params: Values<'c>) -> Self {
        Self { builder, params, computed: Vec::new(), known: FxHashMap::default() }
    }

    pub fn ty(&self, element: ElementType) -> Type<'c> {
        self.builder.element_type(element)
    }

    pub fn pointer_type(&self) -> Type<'c> {
        self.builder.pointer_type()
    }

    pub fn attribute(&self, text: &str) -> Attribute<'c> {
        self.builder.parse_attribute(text)
    }

    pub fn integer_attribute(&self, value: i64, ty: ElementType) -> IntegerAttribute<'c> {
        IntegerAttribute::new(self.ty(ty), value)
    }

    /// Gives the next parameter its value.
    pub fn add_param(&mut self, value: Value<'c>) {
        self.params.push(value);
    }

    /// Makes a value usable in index arithmetic.
    pub fn name(&mut self, value: Value<'c>) -> Poly {
        self.computed.push(value);
        Atom::Computed(self.computed.len() - 1).into()
    }

    pub fn binary(&self, op: &str, lhs: Value<'c>, rhs: Value<'c>) -> Value<'c> {
        self.builder.op(op, &[lhs, rhs]).value(lhs.r#type())
    }

    /// Computes a polynomial that has no loops in it.
    pub fn index(&mut self, poly: &Poly) -> Value<'c> {
        if let Some(&value) = self.known.get(poly) {
            return value;
        }
        let mut sum = None;
        for (factors, coefficient) in poly.terms().iter().rev() {
            let scale = (*coefficient != 1 || factors.is_empty()).then(|| self.integer(*coefficient));
            let factors: Values = factors.iter().map(|atom| self.atom(atom)).chain(scale).collect();
            let term =
                factors.into_iter().reduce(|product, factor| self.binary("arith.muli", product, factor));
            sum = sum.into_iter().chain(term).reduce(|sum, term| self.binary("arith.addi", sum, term));
        }
        let value = sum.unwrap_or_else(|| self.integer(0));
        self.known.insert(poly.clone(), value);
        value
    }

    pub fn integer(&mut self, value: i64) -> Value<'c> {
        let (builder, ty) = (self.builder, self.ty(ElementType::I64));
        *self.known.entry(value.into()).or_insert_with(|| builder.int(value, ty))
    }

    fn atom(&mut self, atom: &Atom) -> Value<'c> {
        let key = Poly::from(atom.clone());
        let value = match (self.known.get(&key), atom) {
            (Some(&value), _) => value,
            (_, Atom::Param(index)) => self.params[*index],
            (_, Atom::Computed(index)) => self.computed[*index],
            (_, Atom::Loop(_) | Atom::Data(..)) => {
                unreachable!("loops and subscripts are replaced by their values")
            }
            (_, Atom::Min(a, b)) => {
                let (a, b) = (self.index(a), self.index(b));
                self.binary("arith.minsi", a, b)
            }
            (_, Atom::Quotient(a, b)) => {
                let (a, b) = (self.index(a), self.index(&b.greatest(&1.into())));
                self.binary("arith.divsi", a, b)
            }
            (_, Atom::FloorDiv(dividend, divisor)) => self.floor_div(dividend, *divisor),
        };
        self.known.insert(key, value);
        value
    }

    fn floor_div(&mut self, dividend: &Poly, divisor: i64) -> Value<'c> {
        let dividend = self.index(dividend);
        if divisor.count_ones() == 1 {
            let shift = self.integer(divisor.ilog2().into());
            return self.binary("arith.shrsi", dividend, shift);
        }
        // Flipping all bits maps the negative numbers onto the others, and commutes with the division.
        let (top, divisor) = (self.integer(63), self.integer(divisor));
        let sign = self.binary("arith.shrsi", dividend, top);
        let quotient = self.binary("arith.divui", self.binary("arith.xori", dividend, sign), divisor);
        self.binary("arith.xori", quotient, sign)
    }

    /// The digits of `number` in the mixed radix of `counts`, most significant first.
    pub fn digits(&mut self, number: &Poly, counts: &[Poly]) -> Vec<Poly> {
        let mut digits = Vec::new();
        let mut rest = number.clone();
        for count in counts.iter().skip(1).rev() {
            let (dividend, divisor) = (self.index(&rest), self.index(count));
            digits.push(self.name(self.binary("arith.remui", dividend, divisor)));
            rest = self.name(self.binary("arith.divui", dividend, divisor));
        }
        digits.extend(counts.first().map(|_| rest));
        digits.reverse();
        digits
    }

    /// Tests a condition.
    pub fn holds(&mut self, condition: &IndexCondition) -> Value<'c> {
        let (value, zero) = (self.index(condition.margin()), self.integer(0));
        self.builder.compare(Predicate::AtLeast, value, zero)
    }

    /// Makes an `index` an `i64` and a float of 8 bits an `i8`, and leaves any other scalar.
    pub fn word(&self, value: Value<'c>) -> Value<'c> {
        if value.r#type().is_index() {
            self.builder.op("arith.index_cast", &[value]).value(self.ty(ElementType::I64))
        } else if value.r#type().is_float()
            && Encoding::of(value.r#type()).is_some_and(|float| float.bits == 8)
        {
            self.builder.op("arith.bitcast", &[value]).value(self.ty(ElementType::I8))
        } else {
            value
        }
    }

    /// Computes a polynomial as an `index`.
    pub fn size(&mut self, poly: &Poly) -> Value<'c> {
        let value = self.index(poly);
        self.builder.op("arith.index_cast", &[value]).value(self.ty(ElementType::Index))
    }

    pub fn call(&self, function: &str, arguments: &[Value<'c>]) {
        self.builder.call(function, arguments, &[]);
    }

    /// Ends the call with a message, unless the condition holds.
    pub fn require(&self, holds: Value<'c>, message: &str) -> Op<'c> {
        let message = StringAttribute::new(self.builder.context, message);
        self.builder.op("cf.assert", &[holds]).attribute("msg", message).build(&[])
    }

    fn region(
        &self,
        arguments: &[Type<'c>],
        body: impl FnOnce(&mut Self, Values<'c>) -> Values<'c>,
    ) -> (Region<'c>, Vec<Type<'c>>) {
        let (region, builder, arguments) = self.builder.region(arguments);
        let yielded = body(&mut Self { builder, ..self.clone() }, arguments);
        builder.op("scf.yield", &yielded).build(&[]);
        (region, yielded.iter().map(ValueLike::r#type).collect())
    }

    /// Runs `body` for each position from `begin` to below `end`.
    pub fn repeat(
        &mut self,
        begin: &Poly,
        end: &Poly,
        carried: Values<'c>,
        body: &mut dyn FnMut(&mut Self, Poly, Values<'c>) -> Values<'c>,
    ) -> Values<'c> {
        match (end - begin).constant() {
            Some(..=0) => return carried,
            Some(1) => return body(self, begin.clone(), carried),
            _ => {}
        }
        let operands = [vec![self.index(begin), self.index(end), self.integer(1)], carried].concat();
        let arguments: Vec<_> = operands[2..].iter().map(ValueLike::r#type).collect();
        let (region, types) = self.region(&arguments, |scope, mut arguments| {
            let position = scope.name(arguments.remove(0));
            body(scope, position, arguments)
        });
        // The plan has chosen what to unroll. More would cost compile time and registers.
        let as_planned =
            self.attribute("#llvm.loop_annotation<unroll = <disable = true>, vectorize = <disable = true>>");
        results(
            self.builder
                .op("scf.for", &operands)
                .attribute("loop_annotation", as_planned)
                .region(region)
                .build(&types),
        )
    }

    /// Runs `body` with each of these parameters at each position below its extent.
    pub fn for_each(&mut self, loops: &[Counter], body: &mut dyn FnMut(&mut Self)) {
        let Some((Counter { param, count }, inner)) = loops.split_first() else { return body(self) };
        self.repeat(&0.into(), count, Vec::new(), &mut |scope, position, none| {
            scope.params[*param] = scope.index(&position);
            scope.known.retain(|poly, _| !poly.params().contains(param));
            scope.for_each(inner, body);
            none
        });
    }

    /// Runs `body` if the condition holds, or if there is none.
    pub fn when(&mut self, condition: Option<Value<'c>>, body: &mut dyn FnMut(&mut Self)) {
        self.either(condition, &mut |scope, holds| {
            holds.then(|| body(scope));
            Vec::new()
        });
    }

    /// Branches on a condition, or builds the true side alone if there is none.
    pub fn either(
        &mut self,
        condition: Option<Value<'c>>,
        arm: &mut dyn FnMut(&mut Self, bool) -> Values<'c>,
    ) -> Values<'c> {
        match condition {
            Some(condition) => self.branch(condition, arm),
            None => arm(self, true),
        }
    }

    /// `arm` builds both sides, and is told which.
    pub fn branch(
        &mut self,
        condition: Value<'c>,
        arm: &mut dyn FnMut(&mut Self, bool) -> Values<'c>,
    ) -> Values<'c> {
        let [(then, types), (otherwise, _)] =
            [true, false].map(|side| self.region(&[], |scope, _| arm(scope, side)));
        results(self.builder.op("scf.if", &[condition]).region(then).region(otherwise).build(&types))
    }
}
