//! One op, as the pieces of ODS and C++ that the templates place.

use super::rules::{cpp_type, type_maker};
use crate::{
    affine::{BinaryOp, Expr},
    dialect::text::{self, tablegen_string},
    spec::{
        self, AttributeKind, Callee, DataAttribute, DataForm, Function, FunctionKind, Interface, Literal,
        LoopKind, Node, NodeKind, OpSpec, Presence, Type,
    },
    verify::elements_used,
};
use itertools::Itertools;

pub struct OdsOp {
    pub name: String,
    pub class: String,
    pub summary: String,
    pub description: Vec<String>,
    pub interfaces: Vec<String>,
    pub is_casting_fill: bool,
    pub has_canonicalizer: bool,
    pub has_dynamic_maps: bool,
    pub operands: Vec<OdsOperand>,
    pub attributes: Vec<Attribute>,
    pub loops: Vec<LoopKind>,
    /// For each operand, over a `Subscripts s`. `None` for a rank-polymorphic op.
    pub subscripts: Option<Vec<String>>,
    /// The values `v0`, `v1`, ... of the body, over a `Body b`.
    pub values: Vec<String>,
    pub stored: String,
}

pub struct OdsOperand {
    pub name: String,
    pub kind: String,
    pub rank: usize,
    pub fixed_type: String,
    pub type_variable: String,
    pub literal_sizes: String,
}

#[derive(Default)]
pub struct Attribute {
    pub name: String,
    /// Its ODS class.
    pub constraint: String,
    pub cpp_class: String,
    pub kind: String,
    pub required: bool,
    pub element_type: String,
    pub shape: Vec<usize>,
    pub default_elements: String,
    pub default_function: String,
}

impl OdsOp {
    pub fn new(spec: &OpSpec) -> Self {
        let doc = text::doc_lines(spec.doc.as_deref().unwrap_or_default());
        let (summary, description) = doc.split_at(doc.iter().position(String::is_empty).unwrap_or(doc.len()));
        let is_casting_fill = spec.interfaces.contains(&Interface::Fill)
            && spec.operands[0].element != spec.operands[1].element;
        let interface = |interface: &Interface| match interface {
            Interface::Fill if is_casting_fill => "RLinalg_CastingFill".to_owned(),
            _ => interface.to_string(),
        };
        let has_literal_sizes = spec.axes().any(|axis| spec.literal_size(axis).is_some());
        let marks = has_literal_sizes.then(|| "RLinalg_LiteralSizes".to_owned());
        let entry =
            |index: &Expr| format!("{{{}, /*isLoop=*/{}}}", subscript(spec, index), index.as_dim().is_some());
        let map = |access: &spec::Access| access.affine_indices().map(entry).join(", ");
        Self {
            name: spec.name.clone(),
            class: spec.class_name.clone(),
            summary: summary.iter().map(|line| line.trim()).join(" "),
            description: description.iter().skip_while(|line| line.is_empty()).cloned().collect(),
            interfaces: spec.interfaces.iter().map(interface).chain(marks).unique().collect(),
            is_casting_fill,
            has_canonicalizer: spec.has_canonicalizer,
            has_dynamic_maps: spec.has_dynamic_maps(),
            operands: (0..spec.operands.len()).map(|position| OdsOperand::new(spec, position)).collect(),
            attributes: (0..spec.attributes.len()).map(|position| Attribute::new(spec, position)).collect(),
            loops: (0..spec.loops.len()).map(|dim| spec.loop_kind(dim)).collect(),
            subscripts: (!spec.is_rank_polymorphic()).then(|| spec.accesses.iter().map(map).collect()),
            values: spec.body.iter().map(|node| value(spec, node)).collect(),
            stored: spec.assignments.iter().map(|assignment| format!("v{}", assignment.value)).join(", "),
        }
    }
}

impl OdsOperand {
    fn new(spec: &OpSpec, position: usize) -> Self {
        let operand = &spec.operands[position];
        let (fixed, variable) = match &operand.element {
            Type::Fixed(ty) => (Some(*ty), String::new()),
            variable => (None, variable.to_string()),
        };
        let literal = |dimension| {
            let size = spec.literal_size(spec::Axis { operand: position, dimension })?;
            Some(format!("{{{dimension}, {size}}}"))
        };
        Self {
            name: operand.name.clone(),
            kind: format!("{:?}", operand.kind),
            rank: spec.rank(position),
            fixed_type: type_maker(fixed),
            type_variable: variable,
            literal_sizes: (0..spec.rank(position)).filter_map(literal).join(", "),
        }
    }
}

impl Attribute {
    fn new(spec: &OpSpec, position: usize) -> Self {
        let attribute = &spec.attributes[position];
        let unnamed = match &attribute.kind {
            AttributeKind::Data(data) => Self::data(data, elements_used(spec, position)),
            AttributeKind::Function { kind, default } => Self::function(*kind, *default),
        };
        Self { name: attribute.name.clone(), ..unnamed }
    }

    fn data(data: &DataAttribute, used: usize) -> Self {
        let (kind, class, shape) = match (&data.form, data.element.is_float()) {
            (DataForm::Scalar, false) => ("Scalar", "IntegerAttr", Vec::new()),
            (DataForm::Scalar, true) => ("Scalar", "FloatAttr", Vec::new()),
            (DataForm::Dense(shape), false) => ("Dense", "DenseIntElementsAttr", shape.clone()),
            (DataForm::Dense(shape), true) => ("Dense", "DenseFPElementsAttr", shape.clone()),
            (DataForm::Array, _) => ("Array", "ArrayAttr", vec![used]),
        };
        let cpp_class = format!("::mlir::{class}");
        let plain = |presence| format!("RLinalg_Attr<\"{cpp_class}\", \"{data}, {presence}\">");
        let (constraint, default_elements) = match &data.presence {
            Presence::Required => (plain("required"), String::new()),
            Presence::Optional => (plain("optional"), String::new()),
            Presence::Default(values) => {
                let elements = values.iter().map(|&value| integer(value)).join(", ");
                (format!("RLinalg_IndexAttr<\"{elements}\", \"{data}, by default {values:?}\">"), elements)
            }
        };
        Self {
            constraint,
            cpp_class,
            kind: kind.to_owned(),
            required: data.presence == Presence::Required,
            element_type: type_maker(Some(data.element)),
            shape,
            default_elements,
            ..Self::default()
        }
    }

    fn function(kind: FunctionKind, default: Function) -> Self {
        let enumeration = format!("{kind:?}Fn");
        let summary = tablegen_string(format!("#linalg.{kind}_fn, by default {default}"));
        Self {
            constraint: format!("RLinalg_FunctionAttr<\"{enumeration}\", \"{default}\", {summary}>"),
            cpp_class: format!("::mlir::linalg::{enumeration}Attr"),
            kind: enumeration,
            element_type: type_maker(None),
            default_function: default.to_string(),
            ..Self::default()
        }
    }
}

/// C++ reads the least `int64_t` as the negation of a number that is too large.
fn integer(value: i64) -> String {
    if value == i64::MIN { "INT64_MIN".to_owned() } else { value.to_string() }
}

fn subscript(spec: &OpSpec, index: &Expr) -> String {
    match index {
        Expr::Dim(dim) => format!("s.loop({dim})"),
        Expr::Const(value) => format!("s.number({})", integer(*value)),
        Expr::Symbol(symbol) => {
            let source = spec.symbols[*symbol].attribute.expect("a subscript's symbols come from attributes");
            format!("s.element({}, {})", source.attribute, source.element)
        }
        Expr::Binary(op, lhs, rhs) => {
            let (lhs, rhs) = (subscript(spec, lhs), subscript(spec, rhs));
            match op {
                BinaryOp::Add => format!("({lhs} + {rhs})"),
                BinaryOp::Mul => format!("({lhs} * {rhs})"),
                BinaryOp::Mod => format!("({lhs} % s.divisor({rhs}))"),
                BinaryOp::FloorDiv => format!("{lhs}.floorDiv(s.divisor({rhs}))"),
                BinaryOp::CeilDiv => format!("{lhs}.ceilDiv(s.divisor({rhs}))"),
            }
        }
    }
}

fn value(spec: &OpSpec, node: &Node) -> String {
    let ty = || match node.ty.base() {
        Type::Fixed(ty) => cpp_type(*ty, "b.types"),
        variable => {
            let operand = spec.operands.iter().position(|operand| operand.element == *variable);
            format!("b.typeOf({})", operand.expect("an operand binds each type variable"))
        }
    };
    match &node.kind {
        NodeKind::Read(access, _) => format!("b.read({})", spec.accesses[*access].operand),
        NodeKind::Index(dim) => format!("b.index({dim})"),
        NodeKind::Const(Literal::Int(number)) => format!("b.integer({}, {})", integer(*number), ty()),
        NodeKind::Const(Literal::Float(number)) => format!("b.real({}, {})", real(*number), ty()),
        NodeKind::Const(Literal::Complex(..)) | NodeKind::Symbol(_) | NodeKind::Reduce(..) => {
            unreachable!("an op that has these was refused")
        }
        NodeKind::Call(callee, arguments) => {
            let arguments = arguments.iter().map(|argument| format!("v{argument}")).join(", ");
            match function(spec, *callee) {
                (FunctionKind::Type, name) => format!("b.cast({name}, {}, {arguments})", ty()),
                (_, name) => format!("b.call({name}, {{{arguments}}})"),
            }
        }
    }
}

fn real(number: f64) -> String {
    let sign = if number.is_sign_negative() { "-" } else { "" };
    match number {
        _ if number.is_nan() => format!("{sign}NAN"),
        _ if number.is_infinite() => format!("{sign}INFINITY"),
        _ => format!("{number:?}"),
    }
}

/// A callee's kind, and an expression for its name.
fn function(spec: &OpSpec, callee: Callee) -> (FunctionKind, String) {
    match callee {
        Callee::Fixed(function) => (function.kind(), format!("\"{function}\"")),
        Callee::Attribute(attribute) => match spec.attributes[attribute].kind {
            AttributeKind::Function { kind, .. } => (kind, format!("b.chosen({attribute})")),
            AttributeKind::Data(_) => unreachable!("a definition calls only function attributes"),
        },
    }
}
