//! The grammar of `.tc`.

use crate::{
    affine::Expr,
    diagnostic::{Result, Span},
    frontend::syntax::{Cursor, Word},
    scalar::ElementType,
    spec::{DataAttribute, DataForm, Function, Presence},
};
use rustc_hash::FxHashSet;

pub struct ParsedOp<'a> {
    pub class_name: Word<'a>,
    pub interfaces: Vec<Word<'a>>,
    pub name: Word<'a>,
    pub inputs: Vec<Tensor<'a>>,
    pub outputs: Vec<Tensor<'a>>,
    pub attributes: Vec<(Word<'a>, DataAttribute)>,
    pub doc: Option<&'a str>,
    pub targets: Vec<Use<'a>>,
    pub values: Vec<Value<'a>>,
}

pub struct Tensor<'a> {
    pub name: Word<'a>,
    pub element: ElementType,
    pub shape: Indices<'a>,
}

/// Affine expressions in which each symbol is a position in `names`.
pub struct Indices<'a> {
    pub exprs: Vec<Expr>,
    pub names: Vec<Name<'a>>,
}

/// `kw`, `shift` or `steps[0]`.
pub struct Name<'a> {
    pub word: Word<'a>,
    pub subscripts: Vec<i64>,
}

pub struct Use<'a> {
    pub tensor: Word<'a>,
    pub indices: Indices<'a>,
    pub span: Span,
}

pub enum Value<'a> {
    Use(Use<'a>),
    Call {
        function: &'static StdFunction,
        reduced: Option<Vec<Word<'a>>>,
        arguments: Vec<Value<'a>>,
        span: Span,
    },
}

pub struct StdFunction {
    pub name: &'static str,
    pub meaning: Function,
    /// Whether it takes floats or integers, unless it takes both.
    pub takes_floats: Option<bool>,
}

const FUNCTIONS: &[StdFunction] = {
    const fn on(takes_floats: Option<bool>, name: &'static str, meaning: Function) -> StdFunction {
        StdFunction { name, meaning, takes_floats }
    }
    const FLOATS: Option<bool> = Some(true);
    const INTEGERS: Option<bool> = Some(false);
    &[
        on(FLOATS, "std_addf", Function::Add),
        on(FLOATS, "std_subf", Function::Sub),
        on(FLOATS, "std_mulf", Function::Mul),
        on(FLOATS, "std_divf", Function::Div),
        on(FLOATS, "std_cmpf_ogt", Function::Gt),
        on(FLOATS, "std_cmpf_olt", Function::Lt),
        on(INTEGERS, "std_addi", Function::Add),
        on(INTEGERS, "std_subi", Function::Sub),
        on(INTEGERS, "std_muli", Function::Mul),
        on(INTEGERS, "std_divis", Function::Div),
        on(INTEGERS, "std_diviu", Function::DivUnsigned),
        on(INTEGERS, "std_cmpi_sgt", Function::Gt),
        on(INTEGERS, "std_sexti32", Function::CastSigned),
        on(None, "std_select", Function::Select),
    ]
};

pub fn op<'a>(cursor: &mut Cursor<'a>) -> Result<ParsedOp<'a>> {
    cursor.expect("ods_def")?;
    cursor.expect("<")?;
    let class_name = cursor.name()?;
    cursor.expect(">")?;
    let interfaces = optional_list(cursor, "implements_interface", ["<", ">"], Cursor::name)?;
    cursor.expect(":")?;
    cursor.expect("def")?;
    let name = cursor.name()?;
    cursor.expect("(")?;
    let inputs = cursor.list(")", tensor)?;
    cursor.expect("->")?;
    cursor.expect("(")?;
    let outputs = cursor.list(")", tensor)?;
    let attributes = optional_list(cursor, "attr", ["(", ")"], attribute)?;
    let doc = cursor.quoted(r#"""""#)?;
    cursor.expect("{")?;
    let tensors = inputs.iter().chain(&outputs).map(|tensor| tensor.name.text).collect();
    let targets = cursor.list("=", |cursor| cursor.name().and_then(|name| tensor_use(cursor, name)))?;
    let values = cursor.list(";", |cursor| value(cursor, &tensors))?;
    cursor.expect("}")?;
    Ok(ParsedOp { class_name, interfaces, name, inputs, outputs, attributes, doc, targets, values })
}

fn optional_list<'a, T>(
    cursor: &mut Cursor<'a>,
    keyword: &str,
    [open, close]: [&str; 2],
    item: impl FnMut(&mut Cursor<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    if !cursor.eat(keyword) {
        return Ok(Vec::new());
    }
    cursor.expect(open)?;
    cursor.list(close, item)
}

fn tensor<'a>(cursor: &mut Cursor<'a>) -> Result<Tensor<'a>> {
    let name = cursor.name()?;
    cursor.expect(":")?;
    let element =
        cursor.next_word().parse().map_err(|_| cursor.expected("an element type such as f32 or i8"))?;
    cursor.name()?;
    Ok(Tensor { name, element, shape: indices(cursor)? })
}

fn attribute<'a>(cursor: &mut Cursor<'a>) -> Result<(Word<'a>, DataAttribute)> {
    let name = cursor.name()?;
    let presence = if cursor.eat("?") { Presence::Optional } else { Presence::Required };
    cursor.expect(":")?;
    let mut shape = Vec::new();
    while cursor.at_integer() {
        shape.push(cursor.integer()?.unsigned_abs() as usize);
        if !cursor.next_word().starts_with('x') {
            return Err(cursor.expected("'x'").into());
        }
        cursor.take(1);
    }
    let types = [ElementType::F32, ElementType::I32, ElementType::I64];
    let element = types.into_iter().find(|element| cursor.eat(&element.to_string()));
    let element = element.ok_or_else(|| cursor.expected("f32, i32 or i64"))?;
    let is_array = cursor.eat("[");
    if is_array {
        cursor.expect("]")?;
    }
    let count = shape.iter().try_fold(1_u32, |count, &size| count.checked_mul(size.try_into().ok()?));
    let fault = |what| cursor.error(cursor.since(name.span), format!("attribute '{}' {what}", name.text));
    let form = match (is_array, shape.is_empty(), count) {
        (false, true, _) => DataForm::Scalar,
        (true, true, _) => DataForm::Array,
        (false, false, Some(1..)) => DataForm::Dense(shape),
        (false, false, Some(0)) => return Err(fault("has no elements").into()),
        (false, false, None) => return Err(fault("has 2^32 elements or more").into()),
        (true, false, _) => {
            return Err(fault("is both dense and an array").hint("drop the sizes or the '[]'").into());
        }
    };
    Ok((name, DataAttribute { element, form, presence }))
}

fn indices<'a>(cursor: &mut Cursor<'a>) -> Result<Indices<'a>> {
    let mut names = Vec::new();
    let mut resolve = |word, cursor: &mut Cursor<'a>| {
        let subscripts = if cursor.eat("[") { cursor.list("]", Cursor::integer)? } else { Vec::new() };
        names.push(Name { word, subscripts });
        Ok(Expr::Symbol(names.len() - 1))
    };
    cursor.expect("(")?;
    let exprs = cursor.list(")", |cursor| cursor.affine(&mut resolve))?;
    Ok(Indices { exprs, names })
}

fn tensor_use<'a>(cursor: &mut Cursor<'a>, tensor: Word<'a>) -> Result<Use<'a>> {
    Ok(Use { tensor, indices: indices(cursor)?, span: cursor.since(tensor.span) })
}

fn value<'a>(cursor: &mut Cursor<'a>, tensors: &FxHashSet<&str>) -> Result<Value<'a>> {
    let name = cursor.name()?;
    if tensors.contains(name.text) {
        return tensor_use(cursor, name).map(Value::Use);
    }
    let Some(function) = FUNCTIONS.iter().find(|function| function.name == name.text) else {
        let functions = FUNCTIONS.iter().map(|function| function.name);
        let error = cursor.error(name.span, format!("unknown function or tensor '{}'", name.text));
        let error = error.hint(format!("the functions are {}", itertools::join(functions.clone(), ", ")));
        return Err(error.suggest(name.text, functions.chain(tensors.iter().copied())).into());
    };
    let reduced = cursor.eat("<").then(|| cursor.list(">", Cursor::name)).transpose()?;
    cursor.expect("(")?;
    let arguments = cursor.nested(|cursor| cursor.list(")", |cursor| value(cursor, tensors)))?;
    Ok(Value::Call { function, reduced, arguments, span: cursor.since(name.span) })
}
