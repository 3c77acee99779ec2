//! Builds the scalar body of a `linalg.generic`.

use crate::{
    mlir::{
        builder::{Builder, Value},
        load_dialects,
    },
    scalar::ElementType,
    spec::{
        Function, FunctionKind, Literal, NodeKind,
        meaning::{self, CastMethod, Operands},
    },
    verify::Binding,
};
use melior::ir::{Region, attribute::IntegerAttribute};

pub fn build<'c>(outer: &Builder<'c>, binding: &Binding) -> Region<'c> {
    let types: Vec<_> = binding.accesses.iter().map(|access| outer.element_type(access.element)).collect();
    let (region, builder, arguments) = outer.region(&types);
    let scalars = Scalars(builder);
    let mut values = Vec::new();
    for (id, node) in binding.spec.body.iter().enumerate() {
        let ty = binding.node_type(id);
        if let ElementType::Complex(_) = ty {
            load_dialects(builder.context, &["complex"]);
        }
        values.push(match &node.kind {
            NodeKind::Read(access) => arguments[*access],
            NodeKind::Const(literal) => scalars.constant(*literal, ty),
            NodeKind::Index(dim) => {
                let dim = scalars.i64_attribute(*dim as i64);
                builder.op("linalg.index", &[]).attribute("dim", dim).value(builder.element_type(ty))
            }
            NodeKind::Call(callee, nodes) => {
                let operands: Vec<_> = nodes.iter().map(|&node| values[node]).collect();
                let from = binding.node_type(nodes[nodes.len() - 1]);
                match binding.function(*callee) {
                    cast if cast.kind() == FunctionKind::Type => scalars.cast(cast, operands[0], from, ty),
                    function => scalars.call(function, operands, from, ty),
                }
            }
        });
    }
    let stored: Vec<_> = binding.spec.assignments.iter().map(|assignment| values[assignment.value]).collect();
    builder.op("linalg.yield", &stored).build(&[]);
    region
}

/// Builds scalar ops whose types a binding has checked.
struct Scalars<'c>(Builder<'c>);

impl<'c> Scalars<'c> {
    fn op(&self, name: &str, operands: &[Value<'c>], ty: ElementType) -> Value<'c> {
        self.0.op(name, operands).value(self.0.element_type(ty))
    }

    fn i64_attribute(&self, value: i64) -> IntegerAttribute<'c> {
        IntegerAttribute::new(self.0.element_type(ElementType::I64), value)
    }

    fn constant(&self, literal: Literal, ty: ElementType) -> Value<'c> {
        // MLIR makes constants of real types only, and of a negative one no more than 64 bits.
        let made = match ty {
            ElementType::Complex(part) => ElementType::Float(part),
            ElementType::Int(65..) => ElementType::I64,
            _ => ty,
        };
        let value = match literal.of_type(made).expect("the binding checked the constant") {
            Literal::Int(value) => self.0.int(value, self.0.element_type(made)),
            Literal::Float(value) => self.0.float(value, self.0.element_type(made)),
        };
        self.cast(Function::CastSigned, value, made, ty)
    }

    fn call(
        &self,
        function: Function,
        mut operands: Vec<Value<'c>>,
        from: ElementType,
        to: ElementType,
    ) -> Value<'c> {
        let instruction = meaning::instruction(function, from.into()).expect("the binding checked the call");
        match instruction.operands {
            Operands::Arguments => {}
            Operands::Twice => operands.push(operands[0]),
            Operands::AfterConstant(value) => operands.insert(0, self.constant(Literal::Int(value), from)),
        }
        let mut op = self.0.op(instruction.op, &operands);
        if let Some((_, predicate)) = instruction.predicate {
            op = op.attribute("predicate", self.i64_attribute(predicate));
        }
        op.value(self.0.element_type(to))
    }

    fn cast(&self, cast: Function, value: Value<'c>, from: ElementType, to: ElementType) -> Value<'c> {
        if from == to {
            return value;
        }
        let part = |ty| if let ElementType::Complex(part) = ty { ElementType::Float(part) } else { ty };
        let method = meaning::cast_method(from.into(), to.into(), from.bits().cmp(&to.bits()));
        match method.expect("the binding checked the cast") {
            CastMethod::Op { signed, .. } if cast == Function::CastSigned => self.op(signed, &[value], to),
            CastMethod::Op { unsigned, .. } => self.op(unsigned, &[value], to),
            CastMethod::Through(middle) => self.cast(cast, self.cast(cast, value, from, middle), middle, to),
            CastMethod::RealPart => {
                let parts =
                    [self.cast(cast, value, from, part(to)), self.constant(Literal::Int(0), part(to))];
                self.op("complex.create", &parts, to)
            }
            CastMethod::EachPart => {
                let parts = ["complex.re", "complex.im"].map(|name| self.op(name, &[value], part(from)));
                self.op(
                    "complex.create",
                    &parts.map(|value| self.cast(cast, value, part(from), part(to))),
                    to,
                )
            }
        }
    }
}
