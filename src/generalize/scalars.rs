//! Builds scalar ops whose types a binding has checked.

use crate::{
    mlir::{
        builder::{Builder, FloatPredicate, Predicate, Value},
        load_dialects,
    },
    scalar::ElementType,
    spec::{
        Derivation, Function, FunctionKind, Identity, Literal,
        formula::Formula,
        meaning::{self, CastMethod, Instruction, Meaning, Operands},
    },
};

#[derive(Clone, Copy)]
pub struct Scalar<'c> {
    pub value: Value<'c>,
    pub ty: ElementType,
}

impl<'c> Scalar<'c> {
    pub fn index(value: Value<'c>) -> Self {
        Self { value, ty: ElementType::Index }
    }
}

#[derive(Clone, Copy)]
pub struct Scalars<'c>(pub Builder<'c>);

impl<'c> Scalars<'c> {
    pub fn op(&self, name: &str, operands: &[Scalar<'c>], ty: ElementType) -> Scalar<'c> {
        self.instruction(name, operands, None, ty)
    }

    pub fn compare(&self, predicate: Predicate, lhs: Scalar<'c>, rhs: Scalar<'c>) -> Scalar<'c> {
        self.instruction("arith.cmpi", &[lhs, rhs], Some(predicate as i64), ElementType::I1)
    }

    pub fn compare_floats(&self, predicate: FloatPredicate, lhs: Scalar<'c>, rhs: Scalar<'c>) -> Scalar<'c> {
        self.instruction("arith.cmpf", &[lhs, rhs], Some(predicate as i64), ElementType::I1)
    }

    fn instruction(
        &self,
        name: &str,
        operands: &[Scalar<'c>],
        predicate: Option<i64>,
        ty: ElementType,
    ) -> Scalar<'c> {
        if name.starts_with("complex.") {
            load_dialects(self.0.context, &["complex"]);
        }
        let mut op = self.0.op(name, &operands.iter().map(|operand| operand.value).collect::<Vec<_>>());
        if let Some(predicate) = predicate {
            op = op.attribute("predicate", self.0.word_attribute(predicate));
        }
        Scalar { value: op.value(self.0.element_type(ty)), ty }
    }

    /// The counter of a loop of the generic that is being built.
    pub fn counter(&self, dim: usize) -> Scalar<'c> {
        Scalar::index(self.0.loop_index(dim))
    }

    pub fn integer(&self, value: i64, ty: ElementType) -> Scalar<'c> {
        self.constant(Literal::Int(value), ty)
    }

    pub fn constant(&self, literal: Literal, ty: ElementType) -> Scalar<'c> {
        // MLIR makes constants of real types only, and of a negative one no more than 64 bits.
        let made =
            if let ElementType::Int(65..) = ty { ElementType::I64 } else { Derivation::Real.apply(ty) };
        let value = match literal.of_type(made).unwrap_or(literal) {
            Literal::Int(value) => self.0.int(value, self.0.element_type(made)),
            Literal::Float(value) => self.0.float(value, self.0.element_type(made)),
            Literal::Complex(re, im) => {
                return self.op(
                    "complex.create",
                    &[re, im].map(|it| self.constant(Literal::Float(it), made)),
                    ty,
                );
            }
        };
        self.cast(Function::CastSigned, Scalar { value, ty: made }, ty)
    }

    /// What a reduction by `function` gives for no terms.
    pub fn identity(&self, function: Function, ty: ElementType) -> Scalar<'c> {
        match (function, function.identity(ty).expect("the binding checked the reduction")) {
            // That is 0, and not the -0 that is the identity of floats.
            (Function::Add, _) => self.integer(0, ty),
            (Function::MinSigned | Function::MaxSigned, _) if matches!(ty, ElementType::Int(65..)) => {
                let greatest = self.op("arith.shrui", &[self.integer(-1, ty), self.integer(1, ty)], ty);
                if function == Function::MinSigned {
                    greatest
                } else {
                    self.call(Function::Invert, &[greatest])
                }
            }
            (_, Identity::Int(value)) => self.integer(value as i64, ty),
            (_, Identity::Float(value)) => self.constant(Literal::Float(value), ty),
        }
    }

    /// A cast to `ty`, or any other call.
    pub fn apply(&self, function: Function, arguments: &[Scalar<'c>], ty: ElementType) -> Scalar<'c> {
        match function.kind() {
            FunctionKind::Type => self.cast(function, arguments[0], ty),
            _ => self.call(function, arguments),
        }
    }

    pub fn call(&self, function: Function, arguments: &[Scalar<'c>]) -> Scalar<'c> {
        const CHECKED: &str = "the binding checked the call";
        let mut operands = arguments.to_vec();
        let alike = &mut operands[usize::from(function == Function::Select)..];
        let common = meaning::common_type(alike[0].ty, alike[alike.len() - 1].ty).expect(CHECKED);
        if let Some(scaled) = self.scale(function, alike) {
            return scaled;
        }
        alike.iter_mut().for_each(|operand| *operand = self.widen(*operand, common));
        let Instruction { op, operands: pattern, predicate } =
            match meaning::of(function, common.into()).expect(CHECKED) {
                Meaning::Instruction(instruction) => instruction,
                Meaning::Formula(formula) => return self.formula(&formula(), &operands, &mut Vec::new()),
            };
        match pattern {
            Operands::Arguments => {}
            Operands::Twice => operands.push(operands[0]),
            Operands::AfterConstant(value) => operands.insert(0, self.integer(value, common)),
        }
        self.instruction(
            op,
            &operands,
            predicate.map(|(_, number)| number),
            meaning::result_type(function, common),
        )
    }

    /// A complex number times or over a real one, part by part.
    fn scale(&self, function: Function, arguments: &[Scalar<'c>]) -> Option<Scalar<'c>> {
        let (z, factor) = match (function, arguments) {
            (Function::Mul | Function::Div, &[z, real]) if z.ty != real.ty && real.ty.is_float() => (z, real),
            (Function::Mul, &[real, z]) if z.ty != real.ty && real.ty.is_float() => (z, real),
            _ => return None,
        };
        let parts = [Function::Real, Function::Imag]
            .map(|part| self.call(function, &[self.call(part, &[z]), factor]));
        Some(self.op("complex.create", &parts, z.ty))
    }

    /// `built` has the parts so far, so that each is built once.
    fn formula<'f>(
        &self,
        formula: &'f Formula,
        arguments: &[Scalar<'c>],
        built: &mut Vec<(&'f Formula, Scalar<'c>)>,
    ) -> Scalar<'c> {
        if let Some((_, known)) = built.iter().find(|(part, _)| *part == formula) {
            return *known;
        }
        let mut each = |parts: &'f [Formula]| -> Vec<_> {
            parts.iter().map(|it| self.formula(it, arguments, built)).collect()
        };
        let ty = arguments[0].ty;
        let value = match formula {
            Formula::X => arguments[0],
            Formula::Y => arguments[1],
            Formula::Number(number) => self.constant(Literal::Float(*number), ty),
            Formula::LastBit => self.integer(i64::from(ty.bits()) - 1, ty),
            Formula::Call(function, parts) => self.call(*function, &each(parts)),
            Formula::Op(name, parts) => self.op(name, &each(parts), ty),
        };
        built.push((formula, value));
        value
    }

    /// Converts a value to a type that it meets, in which true is 1.
    pub fn widen(&self, value: Scalar<'c>, to: ElementType) -> Scalar<'c> {
        self.cast(
            if value.ty == ElementType::I1 { Function::CastUnsigned } else { Function::CastSigned },
            value,
            to,
        )
    }

    fn cast(&self, cast: Function, value: Scalar<'c>, to: ElementType) -> Scalar<'c> {
        let from = value.ty;
        if from == to {
            return value;
        }
        let part = |ty| Derivation::Real.apply(ty);
        let method = meaning::cast_method(from.into(), to.into(), from.bits().cmp(&to.bits()));
        match method.expect("the binding checked the cast") {
            CastMethod::Op { signed, .. } if cast == Function::CastSigned => self.op(signed, &[value], to),
            CastMethod::Op { unsigned, .. } => self.op(unsigned, &[value], to),
            CastMethod::Through(middle) => self.cast(cast, self.cast(cast, value, middle), to),
            CastMethod::RealPart => {
                self.op("complex.create", &[self.cast(cast, value, part(to)), self.integer(0, part(to))], to)
            }
            CastMethod::EachPart => {
                let parts = ["complex.re", "complex.im"].map(|name| self.op(name, &[value], part(from)));
                self.op("complex.create", &parts.map(|value| self.cast(cast, value, part(to))), to)
            }
        }
    }
}
