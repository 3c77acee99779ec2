//! Ops described for people: on a terminal, and as a Markdown reference.

use super::{
    example::{Example, example},
    opdsl::{self, Spelling, body},
};
use crate::{affine::LoopSet, frontend::Table, spec::*, verify::Definition};
use askama::Template;
use itertools::Itertools;

/// The first paragraph of an op's doc string, on one line.
pub fn summary(spec: &OpSpec) -> String {
    let doc = spec.doc.as_deref().unwrap_or_default().trim();
    doc.lines().take_while(|line| !line.trim().is_empty()).flat_map(words).join(" ")
}

/// All about one op, as plain text.
pub fn describe(op: &Definition) -> String {
    Description { page: Page::of(op), example: example(op) }.to_string()
}

pub fn reference(ops: &[&Definition]) -> String {
    Reference { pages: ops.iter().map(|op| Page::of(op)).collect() }.to_string()
}

#[derive(Template)]
#[template(path = "markdown/op.txt", escape = "none")]
struct Description<'a> {
    page: Page<'a>,
    example: Option<Example>,
}

#[derive(Template)]
#[template(path = "markdown/reference.md", escape = "none")]
struct Reference<'a> {
    pages: Vec<Page<'a>>,
}

struct Page<'a> {
    name: &'a str,
    summary: String,
    paragraphs: Vec<String>,
    parameters: Vec<Parameter<'a>>,
    /// The loops, and the statements inside them.
    formula: String,
}

struct Parameter<'a> {
    name: &'a str,
    role: &'static str,
    declaration: String,
}

impl<'a> Page<'a> {
    fn of(op: &'a Definition) -> Self {
        let lines = op.doc.iter().flat_map(|doc| doc.lines()).map(|line| words(line).join(" ")).collect_vec();
        let paragraphs =
            lines.split(String::is_empty).filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n"));
        let operands = (0..op.operands.len()).map(|operand| Parameter::operand(op, operand));
        let attributes = (0..op.attributes.len()).map(|attribute| Parameter::attribute(op, attribute));
        Self {
            name: &op.name,
            summary: summary(op),
            paragraphs: paragraphs.collect(),
            parameters: operands.chain(attributes).collect(),
            formula: formula(op),
        }
    }

    fn name_width(&self) -> usize {
        self.parameters.iter().map(|parameter| parameter.name.chars().count()).max().unwrap_or_default()
    }
}

impl<'a> Parameter<'a> {
    fn operand(spec: &'a OpSpec, position: usize) -> Self {
        let Operand { name, kind, element, shape, border, .. } = &spec.operands[position];
        let role = match kind {
            OperandKind::Scalar => "scalar",
            OperandKind::Input if spec.reads_operand(position) => "input",
            OperandKind::Input => "shape",
            OperandKind::Output => "output",
        };
        let declaration = match kind {
            OperandKind::Scalar => element.to_string(),
            _ if spec.is_rank_polymorphic() => format!("{element}[...]"),
            _ => format!("{element}[{}]", shape.iter().map(|size| Plain(spec).index(size)).join(", ")),
        };
        let border = border.map(|it| format!(", pad={}", opdsl::border(it))).unwrap_or_default();
        Self { name, role, declaration: declaration + &border }
    }

    fn attribute(spec: &'a OpSpec, position: usize) -> Self {
        let Attribute { name, kind, .. } = &spec.attributes[position];
        let own = spec.symbols_of(position).sorted_by_key(|&(_, element)| element);
        let symbols = own.map(|(symbol, _)| Plain(spec).symbol(symbol)).join(", ");
        let symbols =
            if symbols.is_empty() || symbols == *name { String::new() } else { format!(" ({symbols})") };
        let declaration = match kind {
            AttributeKind::Function { kind, default } => format!("{kind} function, default {default}"),
            AttributeKind::Data(data) => match &data.presence {
                Presence::Required => format!("{data}{symbols}, required"),
                Presence::Optional => format!("{data}, optional"),
                Presence::Default(values) => format!("{data}{symbols}, default {values:?}"),
            },
        };
        Self { name, role: "attribute", declaration }
    }
}

fn formula(spec: &OpSpec) -> String {
    let plain = Plain(spec);
    let dependences = spec.dependences();
    let own = LoopSet::union(spec.assignments.iter().map(|it| spec.own_loops(it, &dependences)));
    let outer = (0..spec.loops.len()).filter(|&dim| spec.is_plain() || own.contains(dim)).collect_vec();
    let loops = if outer.is_empty() { "each element".into() } else { plain.dims(&outer) };
    let statements =
        body(spec, &plain).statements.into_iter().map(|statement| statement.replace("[None]", "[]"));
    format!("for {loops}:\n    {}", statements.format("\n    "))
}

/// The bare names, as one would write them on paper.
struct Plain<'a>(&'a OpSpec);

impl Spelling for Plain<'_> {
    fn dim(&self, dim: usize) -> String {
        one_word(&self.0.loops[dim].name)
    }

    fn symbol(&self, symbol: usize) -> String {
        one_word(&self.0.symbols[symbol].name)
    }

    fn ty(&self, ty: &Type) -> String {
        ty.to_string()
    }

    fn word(&self, word: &str) -> String {
        word.into()
    }

    fn function(&self, table: Table, function: Function) -> String {
        table.member_name(function)
    }
}

/// `DimDef` and `SymbolDef` take any string, which must not end a code block or a table's cell.
fn one_word(name: &str) -> String {
    name.replace(|letter: char| letter.is_control() || "`|".contains(letter), "_")
}

/// Splits at white space and at control characters, which a terminal would obey.
fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|letter: char| letter.is_whitespace() || letter.is_control()).filter(|word| !word.is_empty())
}

/// Escapes text for Markdown, but keeps `code` that stays within a line.
fn markdown(text: &str) -> String {
    let line = |line: &str| {
        let pieces = line.split('`').collect_vec();
        let is_code = |piece: &&str| !piece.is_empty() && !piece.contains('|');
        let keeps_code = pieces.len() % 2 == 1
            && pieces.iter().skip(1).step_by(2).all(is_code)
            && pieces[1..pieces.len().max(2) - 1].iter().all(|piece| !piece.is_empty());
        let piece = |(position, piece): (usize, &&str)| match keeps_code && position % 2 == 1 {
            true => piece.to_string(),
            false => escape(piece, position == 0),
        };
        pieces.iter().enumerate().map(piece).join(if keeps_code { "`" } else { "\\`" })
    };
    text.lines().map(line).join("\n")
}

fn escape(text: &str, starts_line: bool) -> String {
    // A list or a heading's underline could start here.
    let marker = text.find(|letter: char| !letter.is_ascii_digit()).filter(|_| starts_line);
    let escape = |(position, letter): (usize, char)| {
        let is_special =
            "\\*_[]<>#|&~$".contains(letter) || (Some(position) == marker && "-+=.):".contains(letter));
        is_special.then_some('\\').into_iter().chain([letter])
    };
    text.char_indices().flat_map(escape).collect()
}
