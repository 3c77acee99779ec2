//! An op as a YAML document of the `kind:` generation.

use super::{Symbols, cannot_express, is_printable, quoted};
use crate::{
    affine::{Expr, map_to_string},
    diagnostic::Result,
    limits,
    scalar::{ElementType, FloatType},
    spec::*,
};
use itertools::Itertools;
use std::{borrow::Cow, fmt::Write};

const LANGUAGE: &str = "YAML";

/// The levels of an expression that fit in the depth that the reader takes.
const EXPRESSION_DEPTH: usize = (limits::YAML_DEPTH - 5) / 3;

pub fn document(spec: &OpSpec) -> Result<String> {
    check_expressible(spec)?;
    let mut writer = Writer { spec, symbols: Symbols::of(spec, LANGUAGE)?, text: String::new() };
    writer.line(0, "--- !LinalgOpConfig");
    writer.metadata();
    writer.line(0, "structured_op: !LinalgStructuredOpConfig");
    writer.arguments();
    writer.loop_nest();
    writer.assignments();
    Ok(writer.text)
}

fn check_expressible(spec: &OpSpec) -> Result<()> {
    if let Some((span, what)) = spec.beyond_named_ops() {
        return Err(cannot_express(LANGUAGE, spec, span, what));
    }
    if let Some((_, second)) = spec.accesses.iter().tuple_windows().find(|(a, b)| a.operand == b.operand) {
        let what = format!("it reads '{}' at several subscripts", spec.operands[second.operand].name);
        return Err(cannot_express(LANGUAGE, spec, second.span, what));
    }
    // The size and the depth of each node, written out as a tree.
    let mut trees = Vec::<(usize, usize)>::new();
    for node in &spec.body {
        let own = match node.kind {
            NodeKind::Call(callee, _) if spec.function(callee).kind() == FunctionKind::Comparison => {
                return Err(cannot_express(LANGUAGE, spec, node.span, "it has a comparison"));
            }
            NodeKind::Call(Callee::Fixed(Function::Neg), _) => (3, 2),
            NodeKind::Call(Callee::Fixed(function), _) if !in_yaml(function, &node.ty).is_mlirs() => {
                let what = format!("it calls '{function}', which is not one of MLIR's functions");
                return Err(cannot_express(LANGUAGE, spec, node.span, what));
            }
            NodeKind::Const(_) if !matches!(node.ty, Type::Fixed(_)) => (2, 1),
            _ => (1, 0),
        };
        let arguments = node.kind.arguments().iter().map(|&argument| trees[argument]);
        let (size, depth) = arguments.fold(own, |(size, depth), tree| (size + tree.0, depth.max(tree.1 + 1)));
        if size > limits::BODY_NODES || depth > EXPRESSION_DEPTH {
            let limit = format!("{} operations or {EXPRESSION_DEPTH} levels", limits::BODY_NODES);
            let what = format!("with each variable written out, this value is past the limit of {limit}");
            return Err(cannot_express(LANGUAGE, spec, node.span, what));
        }
        trees.push((size, depth));
    }
    Ok(())
}

/// `**` is written as `powf`, unless it is known not to be on floats.
fn in_yaml(function: Function, ty: &Type) -> Function {
    let may_be_float = !matches!(ty, Type::Fixed(fixed) if !fixed.is_float());
    if function == Function::Pow && may_be_float { Function::Powf } else { function }
}

struct Writer<'a> {
    spec: &'a OpSpec,
    symbols: Symbols,
    text: String,
}

impl Writer<'_> {
    fn line(&mut self, level: usize, line: impl std::fmt::Display) {
        self.text.extend(std::iter::repeat_n("  ", level));
        writeln!(self.text, "{line}").expect("a string takes any text");
    }

    fn entry(&mut self, level: usize, key: &str, value: impl std::fmt::Display) {
        self.line(level, format_args!("{key}: {value}"));
    }

    fn list(
        &mut self,
        level: usize,
        key: &str,
        items: impl ExactSizeIterator<Item = impl std::fmt::Display>,
    ) {
        self.line(level, format_args!("{key}:{}", if items.len() == 0 { " []" } else { "" }));
        items.for_each(|item| self.line(level, format_args!("- {item}")));
    }

    fn map(&self, dims: usize, results: &[Expr]) -> String {
        map_to_string(dims, self.symbols.names.len(), results)
    }

    fn metadata(&mut self) {
        let spec = self.spec;
        self.line(0, "metadata: !LinalgOpMetadata");
        self.entry(1, "name", word(&spec.name));
        self.entry(1, "cpp_class_name", word(&spec.class_name));
        match &spec.doc {
            None => self.entry(1, "doc", "null"),
            Some(doc)
                if doc.trim() == doc && doc.chars().all(|letter| letter == '\n' || is_printable(letter)) =>
            {
                self.entry(1, "doc", "|-");
                doc.lines().for_each(|line| self.line(if line.is_empty() { 0 } else { 2 }, line));
            }
            Some(doc) => self.entry(1, "doc", quoted(doc)),
        }
        if !spec.interfaces.is_empty() {
            self.list(1, "implements", spec.interfaces.iter());
        }
        if spec.has_canonicalizer {
            self.list(1, "defines", ["hasCanonicalizer"].iter());
        }
    }

    fn arguments(&mut self) {
        self.line(1, "args:");
        for operand in &self.spec.operands {
            let kind = match operand.kind {
                OperandKind::Scalar => "scalar",
                OperandKind::Input => "input_tensor",
                OperandKind::Output => "output_tensor",
            };
            self.argument(&operand.name, kind);
            self.entry(2, "type_var", word(&operand.element.name()));
            if operand.kind != OperandKind::Scalar {
                self.entry(2, "shape_map", self.map(0, &operand.shape));
            }
        }
        for (position, attribute) in self.spec.attributes.iter().enumerate() {
            match &attribute.kind {
                AttributeKind::Function { kind, default } => {
                    self.argument(&attribute.name, &format!("{kind}_fn_attr"));
                    self.entry(2, "default_fn", default);
                }
                AttributeKind::Data(data) => {
                    self.argument(&attribute.name, "index_attr");
                    let symbols = self.symbols.of_attribute[position].iter().copied().map(Expr::Symbol);
                    self.entry(2, "index_attr_map", self.map(0, &symbols.collect_vec()));
                    match &data.presence {
                        Presence::Default(values) => self.list(2, "default_indices", values.iter()),
                        // Without the key, MLIR's generator reads an unset value and may crash.
                        _ => self.entry(2, "default_indices", "null"),
                    }
                }
            }
        }
    }

    fn argument(&mut self, name: &str, kind: &str) {
        self.line(1, "- !LinalgOperandDefConfig");
        self.entry(2, "name", word(name));
        self.entry(2, "kind", kind);
    }

    fn loop_nest(&mut self) {
        let spec = self.spec;
        self.line(1, "indexing_maps: !LinalgIndexingMapsConfig");
        let map =
            |access: &Access| self.map(spec.loops.len(), &access.affine_indices().cloned().collect_vec());
        let maps = spec.accesses.iter().map(map).collect_vec();
        self.list(2, "static_indexing_maps", maps.iter());
        self.list(1, "iterator_types", (0..spec.loops.len()).map(|dim| spec.loop_kind(dim)));
    }

    fn assignments(&mut self) {
        self.line(1, "assignments:");
        for (output, assignment) in self.spec.outputs().iter().zip(&self.spec.assignments) {
            self.line(1, "- !ScalarAssign");
            self.entry(2, "arg", word(&output.name));
            self.entry(2, "value", "!ScalarExpression");
            self.expression(3, assignment.value);
        }
    }

    fn expression(&mut self, level: usize, node: NodeId) {
        let spec = self.spec;
        let Node { kind, ty, .. } = &spec.body[node];
        match kind {
            NodeKind::Read(access, _) => self.entry(level, "scalar_arg", word(spec.accessed_name(*access))),
            NodeKind::Index(dim) => self.entry(level, "scalar_index", dim),
            NodeKind::Const(literal) => self.constant(level, *literal, ty),
            NodeKind::Call(Callee::Fixed(Function::Neg), arguments) => {
                self.call(level, Callee::Fixed(Function::Mul), ty);
                self.operand(level, |writer, level| writer.expression(level, arguments[0]));
                self.operand(level, |writer, level| writer.constant(level, Literal::Int(-1), ty));
            }
            NodeKind::Symbol(_) | NodeKind::Reduce(..) => unreachable!("an op that has these was refused"),
            NodeKind::Call(callee, arguments) => {
                let callee =
                    if let Callee::Fixed(it) = *callee { Callee::Fixed(in_yaml(it, ty)) } else { *callee };
                self.call(level, callee, ty);
                for &argument in arguments {
                    self.operand(level, |writer, level| writer.expression(level, argument));
                }
            }
        }
    }

    /// A call, up to its operands.
    fn call(&mut self, level: usize, callee: Callee, ty: &Type) {
        let kind = self.spec.function(callee).kind();
        let key = if let Callee::Fixed(_) = callee { "fn_name" } else { "attr_name" };
        self.line(level, "scalar_fn:");
        self.entry(level + 1, "kind", kind);
        self.entry(level + 1, key, word(&self.spec.callee_name(callee)));
        if kind == FunctionKind::Type {
            self.entry(level + 1, "type_var", word(&ty.base().name()));
        }
        self.line(level + 1, "operands:");
    }

    fn operand(&mut self, level: usize, write: impl FnOnce(&mut Self, usize)) {
        self.line(level + 1, "- !ScalarExpression");
        write(self, level + 2);
    }

    /// Where the format has no constant of this type, it is a cast of one that it has.
    fn constant(&mut self, level: usize, literal: Literal, ty: &Type) {
        let typed = match *ty {
            Type::Fixed(
                fixed @ (ElementType::Int(_) | ElementType::Index | ElementType::Float(FloatType::F64)),
            ) => literal.of_type(fixed),
            _ => None,
        };
        match typed {
            Some(Literal::Int(value)) => self.entry(level, "scalar_const", format_args!("'{value} : {ty}'")),
            Some(Literal::Float(value)) => {
                self.entry(level, "scalar_const", format_args!("'{} : f64'", float(value)))
            }
            _ => {
                self.call(level, Callee::Fixed(Function::CastSigned), ty);
                self.operand(level, |writer, level| {
                    writer.constant(level, literal, &Type::Fixed(literal.natural_type()))
                });
            }
        }
    }
}

/// An identifier, quoted if some reader would take it for a bool, a null or a number.
fn word(name: &str) -> Cow<'_, str> {
    const SPECIAL: [&str; 7] = ["null", "true", "false", "yes", "no", "on", "off"];
    let is_special =
        SPECIAL.iter().any(|special| special.eq_ignore_ascii_case(name)) || name.starts_with('_');
    if is_special { quoted(name).into() } else { name.into() }
}

/// An `f64` as MLIR prints it: in 6 digits if they read back, else in 17 if that has a point, else as bits.
fn float(value: f64) -> String {
    let scientific = |decimals: usize| {
        let text = format!("{value:.decimals$e}");
        let (digits, exponent) = text.split_once('e')?;
        Some((digits.to_string(), exponent.parse::<i32>().ok()?))
    };
    let bits = format!("0x{:016X}", value.to_bits());
    let (Some((short, short_exponent)), Some((long, exponent))) = (scientific(5), scientific(16)) else {
        return bits;
    };
    let short = format!("{short}0e{short_exponent:+03}");
    if short.parse() == Ok(value) {
        return short;
    }
    let long = long.trim_end_matches('0');
    let decimals = long.split_once('.').map_or(0, |(_, decimals)| decimals.len() as i32);
    match exponent {
        -3..=16 if decimals > exponent => format!("{value:.*}", (decimals - exponent) as usize),
        -3..=16 if exponent - decimals <= 3 => bits,
        _ => format!("{long}{}E{exponent:+}", if decimals == 0 { "0" } else { "" }),
    }
}
