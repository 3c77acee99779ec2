//! Writes a formula as an op. A term that is used twice gets a name.

use super::{affine, call, dimensions, type_variable};
use crate::property::{
    formula::{Border, Formula, Input, Output, Subscript, Symbol, TermId, TermKind, Update},
    model::Index,
};
use itertools::Itertools;
use rlinalg::{scalar::ElementType, spec::Function};

/// Its parameters and its statements.
pub fn definition(formula: &Formula) -> (Vec<String>, Vec<String>) {
    let inputs = formula.inputs.iter().enumerate().map(|(number, input)| parameter(number, input));
    let outputs = formula.outputs.iter().enumerate().map(|(number, Output { ty, axes, .. })| {
        format!("y{number}=TensorDef({}, output=True)", declared(*ty, axes))
    });
    let inner = formula.terms.iter().flat_map(|term| term.kind.arguments());
    let uses = inner.chain(formula.outputs.iter().flat_map(Output::arguments)).counts();
    let (mut writer, mut statements) = (Writer { formula, texts: Vec::new() }, Vec::new());
    for id in 0..formula.terms.len() {
        let mut text = writer.term(id);
        if uses[&id] > 1 {
            statements.push(format!("t{id} = {text}"));
            text = format!("t{id}");
        }
        writer.texts.push(text);
    }
    statements.extend((0..formula.outputs.len()).map(|output| writer.assignment(output)));
    (inputs.chain(outputs).collect(), statements)
}

fn declared(ty: ElementType, axes: &[Symbol]) -> String {
    type_variable(ty) + &axes.iter().map(|symbol| format!(", S.N{symbol}")).collect::<String>()
}

fn parameter(number: usize, Input { ty, axes, border, lends_to }: &Input) -> String {
    let keyword = match (border, lends_to) {
        (Some(Border::Constant(value)), _) => format!(", pad={}", literal(*value)),
        (Some(mode), _) => format!(", pad=\"{mode}\""),
        (_, Some(dim)) => format!(", index_dims=[{}]", dimensions(&[*dim])),
        _ => String::new(),
    };
    format!("x{number}=TensorDef({}{keyword})", declared(*ty, axes))
}

fn literal(value: f64) -> String {
    if value.is_finite() { value.to_string() } else { format!("float(\"{value}\")") }
}

struct Writer<'a> {
    formula: &'a Formula,
    /// Of the terms so far.
    texts: Vec<String>,
}

impl Writer<'_> {
    fn term(&self, id: TermId) -> String {
        let term = &self.formula.terms[id];
        match &term.kind {
            TermKind::Read(input, subscripts) => self.element(&format!("x{input}"), subscripts),
            TermKind::Number(value) => literal(*value),
            TermKind::Imaginary(value) => format!("{value}j"),
            TermKind::Size(symbol) => format!("S.N{symbol}"),
            TermKind::Counter(dim) => format!("index({})", dimensions(&[*dim])),
            TermKind::Call(function, arguments) => {
                let arguments = arguments.iter().map(|&argument| self.texts[argument].clone()).collect_vec();
                call(*function, &self.type_name(term.ty), &arguments)
            }
            TermKind::Reduce(function, dims, term) => self.reduction(*function, dims, *term),
        }
    }

    /// A variable that no operand has would have no value.
    fn type_name(&self, ty: ElementType) -> String {
        let Formula { inputs, outputs, .. } = self.formula;
        let is_bound = inputs.iter().map(|it| it.ty).chain(outputs.iter().map(|it| it.ty)).contains(&ty);
        if is_bound { type_variable(ty) } else { format!("TV.{ty}") }
    }

    fn reduction(&self, function: Function, dims: &[usize], term: TermId) -> String {
        let name = if function == Function::Logaddexp { "logsumexp".into() } else { function.to_string() };
        format!("ReduceFn.{name}[{}]({})", dimensions(dims), self.texts[term])
    }

    fn element(&self, tensor: &str, subscripts: &[Subscript]) -> String {
        let text = |subscript: &Subscript| match subscript.data {
            None => affine(&subscript.affine, false),
            Some(term) if subscript.affine == Index::default() => self.texts[term].clone(),
            Some(term) => format!("{} + {}", affine(&subscript.affine, false), self.texts[term]),
        };
        match subscripts {
            [] => format!("{tensor}[None]"),
            _ => format!("{tensor}[{}]", subscripts.iter().map(text).join(", ")),
        }
    }

    fn assignment(&self, number: usize) -> String {
        let Output { ty, subscripts, value, update, .. } = &self.formula.outputs[number];
        let (target, text) = (self.element(&format!("y{number}"), subscripts), &self.texts[*value]);
        match update {
            Update::Store => format!("{target} = {text}"),
            Update::Add => format!("{target} += {text}"),
            Update::Reduce(function, dims) => {
                format!("{target} = {}", self.reduction(*function, dims, *value))
            }
            Update::Position(comparison, dim) => {
                let best = self.element(&format!("y{}", number - 1), subscripts);
                let wins = call(*comparison, "", &[text.clone(), best]);
                let here =
                    format!("TypeFn.cast_signed({}, index({}))", type_variable(*ty), dimensions(&[*dim]));
                format!("{target} = TernaryFn.select({wins}, {here}, {target})")
            }
        }
    }
}
