//! The tables of scalar meaning and the verifier's messages, as C++.

use crate::{
    dialect::text,
    scalar::{ElementType, FloatType},
    spec::{
        Function, FunctionKind,
        meaning::{self, CastMethod, Meaning, Operands, TypeClass},
    },
    verify::AttributeFault,
};
use askama::Template;
use itertools::Itertools;
use strum::IntoEnumIterator;

#[derive(Template)]
#[template(path = "dialect/Rules.h", escape = "none")]
pub struct Rules {
    faults: Vec<AttributeFault>,
    classes: Vec<TypeClass>,
    functions: Vec<FunctionRule>,
    casts: Vec<CastRule>,
}

struct FunctionRule {
    function: Function,
    classes: String,
    op: &'static str,
    operands: &'static str,
    constant: i64,
    gives_bool: bool,
    predicate: String,
}

struct CastRule {
    from: String,
    to: String,
    width: String,
    method: &'static str,
    signed_op: &'static str,
    unsigned_op: &'static str,
    through: String,
}

impl Rules {
    pub fn new() -> Self {
        Self {
            faults: AttributeFault::iter().collect(),
            classes: TypeClass::iter().collect(),
            functions: Function::iter()
                .cartesian_product(TypeClass::iter())
                .filter_map(function_rule)
                .collect(),
            casts: meaning::CAST_RULES.iter().map(cast_rule).collect(),
        }
    }
}

fn function_rule((function, class): (Function, TypeClass)) -> Option<FunctionRule> {
    // The C++ gives each op's result the type of its operands.
    let keeps_type = class != TypeClass::Complex || !function.gives_real();
    let Meaning::Instruction(instruction) = meaning::of(function, class).filter(|_| keeps_type)? else {
        return None;
    };
    let (operands, constant) = match instruction.operands {
        Operands::Arguments => ("Arguments", 0),
        Operands::Twice => ("Twice", 0),
        Operands::AfterConstant(value) => ("AfterConstant", value),
    };
    Some(FunctionRule {
        function,
        classes: class_set(&[class]),
        op: instruction.op,
        operands,
        constant,
        gives_bool: function.kind() == FunctionKind::Comparison,
        predicate: instruction
            .predicate
            .map_or("{}".to_owned(), |(name, number)| format!("/*{name}*/ {number}")),
    })
}

fn cast_rule(rule: &meaning::CastRule) -> CastRule {
    let (method, signed_op, unsigned_op, through) = match rule.method {
        CastMethod::Op { signed, unsigned } => ("Op", signed, unsigned, None),
        CastMethod::Through(ty) => ("Through", "", "", Some(ty)),
        CastMethod::RealPart => ("RealPart", "", "", None),
        CastMethod::EachPart => ("EachPart", "", "", None),
    };
    CastRule {
        from: class_set(rule.from),
        to: class_set(rule.to),
        width: rule.width.map_or("Any".to_owned(), |ordering| format!("{ordering:?}")),
        method,
        signed_op,
        unsigned_op,
        through: type_maker(through),
    }
}

fn class_set(classes: &[TypeClass]) -> String {
    classes.iter().map(|class| format!("{class:?}")).join(" | ")
}

/// An expression for `ty`, given one for an `mlir::Builder`.
pub fn cpp_type(ty: ElementType, builder: &str) -> String {
    let float = |float: FloatType| format!("{builder}.get{float:?}Type()");
    match ty {
        ElementType::Int(bits) => format!("{builder}.getIntegerType({bits})"),
        ElementType::Index => format!("{builder}.getIndexType()"),
        ElementType::Float(kind) => float(kind),
        ElementType::Complex(part) => format!("::mlir::ComplexType::get({})", float(part)),
    }
}

/// A `MakeType`.
pub fn type_maker(ty: Option<ElementType>) -> String {
    ty.map_or("nullptr".to_owned(), |ty| {
        format!("[](::mlir::Builder &b) -> ::mlir::Type {{ return {}; }}", cpp_type(ty, "b"))
    })
}
