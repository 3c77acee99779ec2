//! The YAML format, in each of its generations.

mod attributes;
mod document;
mod schema;

use super::{Accept, draft::Draft, syntax::Cursor};
use crate::{
    affine::Expr,
    diagnostic::{Diagnostic, Result, Source, Span},
    spec::*,
};
use document::span_at;
use itertools::Itertools;
use schema::{Argument, Document, Expression, Text};
use serde_saphyr::Spanned;
use std::sync::Arc;

pub fn read(source: &Arc<Source>, accept: Accept) -> Result<()> {
    for document in document::read(source) {
        if !accept(lower(source, &document?)) {
            break;
        }
    }
    Ok(())
}

fn lower(source: &Arc<Source>, Document { metadata, structured_op: op }: &Document) -> Result<OpSpec> {
    let draft = Draft::new(source, &metadata.name.value, span_at(source, metadata.name.referenced));
    let mut lowering = Lowering { source, draft };
    lowering.metadata(metadata)?;
    op.iterator_types.iter().try_for_each(|iterator| lowering.iterator(iterator))?;
    op.args.iter().try_for_each(|argument| lowering.argument(argument))?;
    lowering.indexing_maps(&op.indexing_maps.static_indexing_maps)?;
    for assignment in &op.assignments {
        let (output, value) = (lowering.operand(&assignment.arg)?, lowering.expression(&assignment.value)?);
        lowering.draft.assign(output, value, lowering.span(&assignment.arg))?;
    }
    // A tensor that is not read lends its shape, if it has one.
    let shaped =
        (0..lowering.draft.spec.operands.len()).filter(|&access| !lowering.draft.indices(access).is_empty());
    let shaped = shaped.collect_vec();
    Ok(lowering.draft.finish(&shaped))
}

/// Each operand has one access, so the two share their numbers.
struct Lowering<'a> {
    source: &'a Arc<Source>,
    draft: Draft,
}

#[derive(Clone, Copy)]
enum Role {
    Operand(OperandKind),
    /// A tensor if it has a shape, and otherwise a scalar.
    Input,
    IndexAttribute,
    FunctionAttribute(FunctionKind),
}

const KINDS: &[(&str, Role)] = &[
    ("input_tensor", Role::Operand(OperandKind::Input)),
    ("scalar", Role::Operand(OperandKind::Scalar)),
    ("output_tensor", Role::Operand(OperandKind::Output)),
    ("index_attr", Role::IndexAttribute),
    ("unary_fn_attr", Role::FunctionAttribute(FunctionKind::Unary)),
    ("binary_fn_attr", Role::FunctionAttribute(FunctionKind::Binary)),
    ("ternary_fn_attr", Role::FunctionAttribute(FunctionKind::Ternary)),
    ("type_fn_attr", Role::FunctionAttribute(FunctionKind::Type)),
];

const USAGES: &[(&str, Role)] = &[
    ("InputOperand", Role::Input),
    ("OutputOperand", Role::Operand(OperandKind::Output)),
    ("IndexAttribute", Role::IndexAttribute),
    ("input", Role::Input),
    ("output", Role::Operand(OperandKind::Output)),
    ("Input", Role::Input),
    ("Output", Role::Operand(OperandKind::Output)),
    ("IndexAttr", Role::IndexAttribute),
];

impl Lowering<'_> {
    fn span<T>(&self, value: &Spanned<T>) -> Span {
        span_at(self.source, value.referenced)
    }

    fn error<T>(&self, at: &Spanned<T>, message: impl Into<String>) -> Diagnostic {
        self.draft.error(self.span(at), message)
    }

    fn choose<T: Copy>(&self, what: &str, word: &Text, choices: &[(impl AsRef<str>, T)]) -> Result<T> {
        self.draft.choose(what, &word.value, choices, self.span(word))
    }

    fn metadata(&mut self, metadata: &schema::Metadata) -> Result<()> {
        self.draft.spec.class_name = metadata.cpp_class_name.clone();
        self.draft.spec.doc = metadata.doc.clone().filter(|doc| !doc.is_empty());
        for interface in metadata.implements.iter().flatten() {
            self.draft.implement_named(&interface.value, self.span(interface))?;
        }
        for definition in metadata.defines.iter().flatten() {
            self.draft.spec.has_canonicalizer =
                self.choose("definition", definition, &[("hasCanonicalizer", true)])?;
        }
        Ok(())
    }

    fn iterator(&mut self, iterator: &Text) -> Result<()> {
        let dim = self.draft.dim(&format!("d{}", self.draft.dim_count()), self.span(iterator))?;
        if self.choose("iterator type", iterator, &[("parallel", false), ("reduction", true)])? {
            self.draft.reduce(dim, self.span(iterator));
        }
        Ok(())
    }

    fn argument(&mut self, argument: &Argument) -> Result<()> {
        let (name, span) = (&argument.name.value, self.span(&argument.name));
        let role = self.role(argument)?;
        self.check_keys(argument, role)?;
        match role {
            Role::IndexAttribute => {
                let map = self.required(argument, "index_attr_map", &argument.index_attr_map)?;
                let symbols: Option<Vec<_>> = self.map(map, 0)?.iter().map(Expr::as_symbol).collect();
                let symbols = symbols
                    .ok_or_else(|| self.error(map, "each result of this map must be a plain symbol"))?;
                self.draft.index_attribute(name, &symbols, argument.default_indices.clone(), span)
            }
            Role::FunctionAttribute(kind) => {
                let default =
                    self.function(self.required(argument, "default_fn", &argument.default_fn)?)?;
                if default.kind() != kind {
                    let message =
                        format!("the default of '{name}' must be a {kind} function, not '{default}'");
                    return Err(self.draft.error(span, message).into());
                }
                self.draft.attribute(name, AttributeKind::Function { kind, default }, span).map(drop)
            }
            Role::Input | Role::Operand(OperandKind::Scalar) => {
                self.add_operand(argument, OperandKind::Scalar, Vec::new())
            }
            Role::Operand(kind) => {
                let shape = self.map(self.required(argument, "shape_map", &argument.shape_map)?, 0)?;
                self.add_operand(argument, kind, shape)
            }
        }
    }

    fn add_operand(&mut self, argument: &Argument, kind: OperandKind, shape: Vec<Expr>) -> Result<()> {
        let element = self.element_type(self.required(argument, "type_var", &argument.type_var)?)?;
        let (name, span) = (argument.name.value.clone(), self.span(&argument.name));
        self.draft.operand(Operand { name, kind, element, shape, border: None, span }).map(drop)
    }

    fn role(&self, argument: &Argument) -> Result<Role> {
        let role = match (&argument.kind, &argument.usage) {
            (Some(kind), None) => self.choose("kind", kind, KINDS)?,
            (None, Some(usage)) => self.choose("usage", usage, USAGES)?,
            _ => return Err(self.error(&argument.name, "an argument needs either 'kind' or 'usage'").into()),
        };
        Ok(match role {
            Role::Input if argument.shape_map.is_some() => Role::Operand(OperandKind::Input),
            _ => role,
        })
    }

    fn check_keys(&self, argument: &Argument, role: Role) -> Result<()> {
        let is_tensor = matches!(role, Role::Operand(OperandKind::Input | OperandKind::Output));
        let keys = [
            ("shape_map", argument.shape_map.is_some(), is_tensor),
            ("index_attr_map", argument.index_attr_map.is_some(), matches!(role, Role::IndexAttribute)),
            ("default_indices", argument.default_indices.is_some(), matches!(role, Role::IndexAttribute)),
            ("default_fn", argument.default_fn.is_some(), matches!(role, Role::FunctionAttribute(_))),
        ];
        let Some((key, ..)) = keys.into_iter().find(|&(_, given, allowed)| given && !allowed) else {
            return Ok(());
        };
        let error =
            self.error(&argument.name, format!("argument '{}' cannot have '{key}'", argument.name.value));
        Err(error.hint("remove the key, or change the argument's kind").into())
    }

    fn required<'t>(&self, argument: &Argument, key: &str, value: &'t Option<Text>) -> Result<&'t Text> {
        let name = &argument.name;
        value
            .as_ref()
            .ok_or_else(|| self.error(name, format!("argument '{}' lacks '{key}'", name.value)).into())
    }

    /// The results of a map, which must have `dims` dimensions.
    fn map(&mut self, text: &Text, dims: usize) -> Result<Vec<Expr>> {
        let span = self.span(text);
        let map = attributes::map(Cursor::embedded(self.source, &text.value, span))?;
        if map.dims != dims {
            let (expected, hint) = match dims == self.draft.dim_count() {
                true => (format!("the op has {dims} iterator types"), "an indexing map has one for each"),
                false => ("may have none".into(), "only an indexing map has dimensions"),
            };
            return Err(self
                .error(text, format!("this map has {} dimensions, but {expected}", map.dims))
                .hint(hint)
                .into());
        }
        for symbol in self.draft.symbol_count()..map.symbols {
            self.draft.symbol(&format!("s{symbol}"), span)?;
        }
        Ok(map.results)
    }

    fn indexing_maps(&mut self, maps: &Spanned<Vec<Text>>) -> Result<()> {
        let (given, operands) = (maps.value.len(), self.draft.spec.operands.len());
        if given != operands {
            let error = self.error(maps, format!("there are {given} indexing maps for {operands} operands"));
            return Err(error.hint("each tensor and each scalar has one map, in the order of 'args'").into());
        }
        for (operand, text) in maps.value.iter().enumerate() {
            let indices = self.map(text, self.draft.dim_count())?;
            self.draft.access(operand, &indices, self.span(text))?;
        }
        Ok(())
    }

    fn operand(&self, name: &Text) -> Result<usize> {
        self.draft.operand_named(&name.value, self.span(name))
    }

    fn element_type(&self, name: &Text) -> Result<Type> {
        self.draft.check_length(&name.value, self.span(name)).map(|()| Type::named(&name.value))
    }

    fn function(&self, name: &Text) -> Result<Function> {
        Function::named(&name.value).map_or_else(
            || {
                let kinds =
                    [FunctionKind::Unary, FunctionKind::Binary, FunctionKind::Ternary, FunctionKind::Type];
                let known = kinds.into_iter().flat_map(FunctionKind::members).map(|f| (f.to_string(), f));
                self.choose("function", name, &known.collect_vec())
            },
            Ok,
        )
    }

    fn expression(&mut self, expression: &Spanned<Expression>) -> Result<NodeId> {
        let Expression { scalar_arg, scalar_const, scalar_index, scalar_fn, symbolic_cast } =
            &expression.value;
        let span = self.span(expression);
        match (scalar_arg, scalar_const, scalar_index, scalar_fn, symbolic_cast) {
            (Some(name), None, None, None, None) => self.draft.read(self.operand(name)?, self.span(name)),
            (None, Some(text), None, None, None) => {
                let (literal, ty) = attributes::constant(&text.value).ok_or_else(|| {
                    self.error(text, "this is not a constant")
                        .hint("write a number and its type, as in '42 : i64'")
                })?;
                self.draft.node(NodeKind::Const(literal), Type::Fixed(ty), self.span(text))
            }
            (None, None, Some(dim), None, None) if dim.value < self.draft.dim_count() => {
                self.draft.loop_counter(dim.value, self.span(dim))
            }
            (None, None, Some(dim), None, None) => {
                let error = self.error(dim, format!("there is no loop {}", dim.value));
                Err(error.hint("loops are numbered from 0, one for each iterator type").into())
            }
            (None, None, None, Some(call), None) => {
                let (callee, span) = self.callee(call, span)?;
                self.call(callee, call.type_var.as_ref(), &call.operands, span)
            }
            (None, None, None, None, Some(cast)) => {
                let function =
                    if cast.is_unsigned_cast { Function::CastUnsigned } else { Function::CastSigned };
                self.call(
                    Callee::Fixed(function),
                    Some(&cast.type_var),
                    &cast.operands,
                    self.span(&cast.type_var),
                )
            }
            _ => Err(self
                .error(expression, "an expression must have exactly one key")
                .hint("the keys are scalar_arg, scalar_const, scalar_index and scalar_fn")
                .into()),
        }
    }

    fn callee(&self, call: &schema::Call, span: Span) -> Result<(Callee, Span)> {
        let (callee, name) = match (&call.fn_name, &call.attr_name) {
            (Some(name), None) => (Callee::Fixed(self.function(name)?), name),
            (None, Some(name)) => {
                let attributes = self.draft.spec.attributes.iter().zip(0..);
                let functions = attributes
                    .filter(|(attribute, _)| matches!(attribute.kind, AttributeKind::Function { .. }));
                let known =
                    functions.map(|(attribute, position)| (&attribute.name, Callee::Attribute(position)));
                (self.choose("function attribute", name, &known.collect_vec())?, name)
            }
            _ => return Err(self.draft.error(span, "a call needs either 'fn_name' or 'attr_name'").into()),
        };
        let actual = self.draft.spec.function(callee).kind();
        if let Some(kind) = call.kind.as_ref().filter(|kind| kind.value != actual.to_string()) {
            let error = self.error(kind, format!("'{}' is not of kind '{}'", name.value, kind.value));
            return Err(error.hint(format!("write 'kind: {actual}'")).into());
        }
        Ok((callee, self.span(name)))
    }

    fn call(
        &mut self,
        callee: Callee,
        target: Option<&Text>,
        operands: &[Spanned<Expression>],
        span: Span,
    ) -> Result<NodeId> {
        if target.is_some() != self.draft.spec.function(callee).is_cast() {
            return Err(self.draft.error(span, "a cast, and only a cast, has a 'type_var'").into());
        }
        let arguments = operands.iter().map(|operand| self.expression(operand)).try_collect()?;
        self.draft.call(callee, target.map(|name| self.element_type(name)).transpose()?, arguments, span)
    }
}
