//! An op as OpDSL. Upstream's OpDSL runs the result, unless the op goes beyond it.

mod body;

pub use body::{Spelling, body, border};

use super::{Symbols, cannot_express, escaped, quoted};
use crate::{
    affine::Expr,
    diagnostic::Result,
    frontend::{Table, is_predefined, is_python_name},
    spec::*,
    verify::Definition,
};
use itertools::Itertools;

const LANGUAGE: &str = "OpDSL";
const MODULE: &str = "mlir.dialects.linalg.opdsl.lang";

/// The module's name, through which a body reaches the words that its parameters hide.
const ALIAS: &str = "_opdsl";

pub fn header(ops: &[&Definition]) -> String {
    let hides_a_word =
        ops.iter().flat_map(|op| parameters(op)).any(|name| name != "cast" && is_predefined(name));
    let alias = if hides_a_word { format!("import {MODULE} as {ALIAS}\n") } else { String::new() };
    format!("{alias}from {MODULE} import *\n")
}

pub fn definition(spec: &OpSpec) -> Result<String> {
    let python = Python { spec, symbols: Symbols::of(spec, LANGUAGE)? };
    let body = body(spec, &python);
    let fault = |what| Err(cannot_express(LANGUAGE, spec, spec.span, what));
    if let Some(name) = parameters(spec).find(|name| !is_python_name(name) || ["float", ALIAS].contains(name))
    {
        return fault(format!("'{name}' cannot name a parameter"));
    }
    let is_lost = |&(dim, _): &(usize, &Loop)| {
        spec.loop_kind(dim) == LoopKind::Reduction && !body.reduced.contains(&dim)
    };
    if let Some((_, lost)) = spec.loops.iter().enumerate().find(is_lost) {
        return fault(format!("its reduction over '{}' is not of the form f(output, value)", lost.name));
    }
    let operands: Vec<_> =
        (0..spec.operands.len()).map(|operand| python.operand(operand, &body)).try_collect()?;
    let attributes = (0..spec.attributes.len()).map(|attribute| python.attribute(attribute));
    let declarations = parameters(spec).zip(operands.into_iter().chain(attributes));
    let parameters = declarations.map(|(name, declaration)| format!("    {name}={declaration},\n")).join("");
    let lines = spec.doc.iter().map(|doc| doc_string(doc)).chain(python.properties()).chain(body.statements);
    Ok(format!("\n\n{}(\n{parameters}):\n    {}\n", heading(spec), lines.format("\n    ")))
}

/// The decorator, `def` and the name.
fn heading(spec: &OpSpec) -> String {
    // The function must not hide a word from the ops after it.
    let is_usable = is_python_name(&spec.name) && !is_predefined(&spec.name) && spec.name != ALIAS;
    let name = (!is_usable).then(|| format!("op_name={}", quoted(&spec.name)));
    let class = (spec.class_name != default_class_name(&spec.name))
        .then(|| format!("op_class_name={}", quoted(&spec.class_name)));
    let options = name.into_iter().chain(class).join(", ");
    let options = if options.is_empty() { options } else { format!("({options})") };
    format!("@linalg_structured_op{options}\ndef {}{}", spec.name, if is_usable { "" } else { "_" })
}

fn doc_string(doc: &str) -> String {
    let keeps_quotes = !doc.contains("\"\"") && !doc.ends_with('"');
    let escape = |letter: char| if letter == '"' && keeps_quotes { letter.into() } else { escaped(letter) };
    let lines = doc.split('\n').map(|line| line.chars().map(escape).collect::<String>()).collect_vec();
    let indented =
        lines.iter().map(|line| if line.is_empty() { String::new() } else { format!("    {line}") });
    match &lines[..] {
        [line] => format!("\"\"\"{line}\"\"\""),
        // From a line of its own, the first line sets the margin, and the others keep their indentation.
        _ => format!("\"\"\"\n{}\n    \"\"\"", indented.format("\n")),
    }
}

fn parameters(spec: &OpSpec) -> impl Iterator<Item = &str> {
    let operands = spec.operands.iter().map(|operand| operand.name.as_str());
    operands.chain(spec.attributes.iter().map(|attribute| attribute.name.as_str()))
}

fn unused_name(spec: &OpSpec, mut name: String) -> String {
    while parameters(spec).contains(name.as_str()) {
        name.push('_');
    }
    name
}

struct Python<'a> {
    spec: &'a OpSpec,
    symbols: Symbols,
}

impl Python<'_> {
    /// `D.i`, or `DimDef("i")` if the name cannot follow a dot.
    fn member(&self, table: &str, constructor: &str, name: &str) -> String {
        match is_python_name(name) {
            true => format!("{}.{name}", self.word(table)),
            false => format!("{}({})", self.word(constructor), quoted(name)),
        }
    }

    fn operand(&self, position: usize, body: &body::Body) -> Result<String> {
        let spec = self.spec;
        let Operand { kind, element, shape, border, name, span } = &spec.operands[position];
        let mut arguments =
            std::iter::once(self.ty(element)).chain(shape.iter().map(|size| self.index(size))).collect_vec();
        match kind {
            OperandKind::Scalar => return Ok(format!("ScalarDef({})", self.ty(element))),
            OperandKind::Output => arguments.push("output=True".into()),
            OperandKind::Input if spec.reads_operand(position) => {}
            OperandKind::Input => {
                let in_body = spec.loops_in_body() | spec.bound_loops();
                let in_use = |dim: &usize| body.reduced.contains(dim) || in_body.contains(*dim);
                let dims: Option<Vec<_>> = spec.accesses_of(position)[0]
                    .indices
                    .iter()
                    .map(|index| index.as_dim().filter(in_use))
                    .collect();
                let what = format!(
                    "'{name}' lends only its shape, with subscripts that are not plain dimensions in use"
                );
                let dims = dims.ok_or_else(|| cannot_express(LANGUAGE, spec, *span, what))?;
                arguments
                    .push(format!("index_dims=[{}]", dims.into_iter().map(|dim| self.dim(dim)).join(", ")));
            }
        }
        arguments.extend(border.map(|border| format!("pad={}", body::border(border))));
        Ok(format!("TensorDef({})", arguments.join(", ")))
    }

    fn attribute(&self, position: usize) -> String {
        let symbols = self.symbols.of_attribute[position]
            .iter()
            .map(|&symbol| self.index(&Expr::Symbol(symbol)))
            .join(", ");
        match &self.spec.attributes[position].kind {
            AttributeKind::Function { kind, default } => {
                format!("{0}AttrDef(default={0}.{default})", Table::of(*kind))
            }
            AttributeKind::Data(DataAttribute { presence: Presence::Default(values), .. }) => {
                format!("IndexAttrDef({symbols}, default={values:?})")
            }
            AttributeKind::Data(_) => format!("AttributeDef({symbols})"),
        }
    }

    /// The calls of `implements`, `defines` and `domain`.
    fn properties(&self) -> impl Iterator<Item = String> {
        let spec = self.spec;
        let interfaces = spec
            .interfaces
            .iter()
            .map(|interface| self.word(interface.to_string().trim_start_matches("Linalg")));
        let canonicalizer = spec.has_canonicalizer.then(|| self.word("Canonicalizer"));
        let dims = (0..spec.loops.len()).map(|dim| self.dim(dim));
        let calls = [
            ("implements", interfaces.format(", ").to_string()),
            ("defines", canonicalizer.unwrap_or_default()),
            ("domain", dims.format(", ").to_string()),
        ];
        calls
            .into_iter()
            .filter(|(_, arguments)| !arguments.is_empty())
            .map(|(word, arguments)| format!("{}({arguments})", self.word(word)))
    }
}

impl Spelling for Python<'_> {
    fn dim(&self, dim: usize) -> String {
        self.member("D", "DimDef", &self.spec.loops[dim].name)
    }

    fn symbol(&self, symbol: usize) -> String {
        self.member("S", "SymbolDef", &self.symbols.names[symbol])
    }

    fn ty(&self, ty: &Type) -> String {
        if let Type::Derived(derivation, inner) = ty {
            return format!("{}.{derivation}", self.ty(inner));
        }
        match ty.name().as_str() {
            name @ ("T" | "U" | "V" | "I32" | "I64" | "F32" | "F64") => self.word(name),
            name => self.member("TV", "TypeVar", name),
        }
    }

    fn word(&self, word: &str) -> String {
        if parameters(self.spec).contains(word) { format!("{ALIAS}.{word}") } else { word.into() }
    }

    fn function(&self, table: Table, function: Function) -> String {
        format!("{}.{}", self.word(&table.to_string()), table.member_name(function))
    }

    /// Upstream takes a single dimension only as a tuple.
    fn dims(&self, dims: &[usize]) -> String {
        dims.iter().map(|&dim| self.dim(dim)).join(", ") + if dims.len() == 1 { "," } else { "" }
    }
}
