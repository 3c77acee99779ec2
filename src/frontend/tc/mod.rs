//! The tensor comprehension language, `.tc`.

mod parse;

use super::{
    Accept,
    draft::Draft,
    syntax::{Cursor, Word},
};
use crate::{
    affine::Expr,
    diagnostic::{Result, Source, Span},
    scalar::ElementType,
    spec::*,
};
use itertools::Itertools;
use parse::{Indices, Name, Use, Value};
use std::sync::Arc;

pub fn read(source: &Arc<Source>, accept: Accept) -> Result<()> {
    let mut cursor = Cursor::new(source);
    while !cursor.is_done() && accept(lower(source, &parse::op(&mut cursor)?)) {}
    Ok(())
}

fn lower(source: &Arc<Source>, op: &parse::ParsedOp) -> Result<OpSpec> {
    let mut lowering =
        Lowering { op, draft: Draft::new(source, op.name.text, op.name.span), listed: Vec::new() };
    lowering.header()?;
    lowering.comprehension()?;
    let shape_only = lowering.shape_only_accesses()?;
    Ok(lowering.draft.finish(&shape_only))
}

struct Lowering<'a> {
    op: &'a parse::ParsedOp<'a>,
    draft: Draft,
    /// The dimensions in `<...>`.
    listed: Vec<usize>,
}

impl Lowering<'_> {
    fn header(&mut self) -> Result<()> {
        let op = self.op;
        self.draft.spec.class_name = op.class_name.text.into();
        self.draft.spec.doc = op.doc.and_then(super::clean_doc);
        for interface in &op.interfaces {
            self.draft.implement_named(interface.text, interface.span)?;
        }
        self.draft.within(
            op.attributes.len(),
            crate::limits::PARAMETERS,
            "attributes in an op",
            op.name.span,
        )?;
        for (tensors, kind) in [(&op.inputs, OperandKind::Input), (&op.outputs, OperandKind::Output)] {
            for tensor in tensors {
                let shape = self.resolve(&tensor.shape, |draft, size| {
                    draft.symbol(size.text, size.span).map(Expr::Symbol)
                })?;
                let (name, element) = (tensor.name.text.into(), Type::Fixed(tensor.element));
                self.draft.operand(Operand {
                    name,
                    kind,
                    element,
                    shape,
                    border: None,
                    span: tensor.name.span,
                })?;
            }
        }
        for (name, data) in &op.attributes {
            self.draft.attribute(name.text, AttributeKind::Data(data.clone()), name.span)?;
        }
        Ok(())
    }

    fn comprehension(&mut self) -> Result<()> {
        let parse::ParsedOp { targets, values, name, .. } = self.op;
        if targets.len() != values.len() {
            let message =
                format!("the left side has {} tensors, and the right {} values", targets.len(), values.len());
            return Err(self
                .draft
                .error(targets.first().map_or(name.span, |target| target.span), message)
                .into());
        }
        let accesses: Vec<_> = targets.iter().map(|target| self.access(target)).try_collect()?;
        for ((target, value), &access) in targets.iter().zip(values).zip(&accesses) {
            let value = self.value(value, Some(access))?;
            self.draft.assign(access, value, target.span)?;
        }
        for (target, &access) in targets.iter().zip(&accesses) {
            let kept = self.draft.access_loops(access);
            for dim in
                (0..self.draft.dim_count()).filter(|dim| !kept.contains(*dim) && !self.listed.contains(dim))
            {
                self.draft.reduce(dim, target.span);
            }
        }
        Ok(())
    }

    /// `output` is the access that the value is stored to, if it is a whole right side.
    fn value(&mut self, value: &Value, output: Option<usize>) -> Result<NodeId> {
        let (function, reduced, arguments, span) = match value {
            Value::Use(read) => {
                return self.access(read).and_then(|access| self.draft.read(access, read.span));
            }
            Value::Call { function, reduced, arguments, span } => (function, reduced, arguments, *span),
        };
        let mut nodes = Vec::new();
        if let Some(reduced) = reduced {
            let output =
                output.ok_or_else(|| self.draft.error(span, "a reduction must be the whole right side"))?;
            for word in reduced {
                let dim = self.dim(word)?;
                self.draft.reduce(dim, word.span);
                self.listed.extend((!self.listed.contains(&dim)).then_some(dim));
            }
            if arguments.len() == 1 && function.meaning.kind() == FunctionKind::Binary {
                nodes.push(self.draft.read(output, span)?);
            }
        }
        for argument in arguments {
            nodes.push(self.value(argument, None)?);
        }
        self.check_types(function, &nodes, span)?;
        let target = (function.meaning == Function::CastSigned).then_some(Type::Fixed(ElementType::I32));
        self.draft.call(Callee::Fixed(function.meaning), target, nodes, span)
    }

    fn check_types(&self, function: &parse::StdFunction, arguments: &[NodeId], span: Span) -> Result<()> {
        let Some(floats) = function.takes_floats else { return Ok(()) };
        let mut types = arguments.iter().map(|&argument| self.draft.type_of(argument));
        let Some(wrong) = types.find(|ty| matches!(ty, Type::Fixed(ty) if ty.is_float() != floats)) else {
            return Ok(());
        };
        let wanted = if floats { "floats" } else { "integers" };
        let error =
            self.draft.error(span, format!("'{}' takes {wanted}, but is given {wrong}", function.name));
        Err(error.hint("the types are those that the tensors are declared with").into())
    }

    fn access(&mut self, read: &Use) -> Result<usize> {
        let operand = self.draft.operand_named(read.tensor.text, read.tensor.span)?;
        let indices = self.resolve(&read.indices, |draft, word| match draft.find_symbol(word.text) {
            Some(symbol) => Ok(Expr::Symbol(symbol)),
            None => draft.dim(word.text, word.span).map(Expr::Dim),
        })?;
        for symbol in indices.iter().flat_map(Expr::symbols) {
            self.draft.require(symbol);
        }
        self.draft.access(operand, &indices, read.span)
    }

    fn dim(&mut self, word: &Word) -> Result<usize> {
        if self.draft.find_symbol(word.text).is_some() {
            return Err(self
                .draft
                .error(word.span, format!("'{}' is a size, not a dimension", word.text))
                .into());
        }
        self.draft.dim(word.text, word.span)
    }

    /// Gives each name its meaning: an attribute's element, or else what `plain` makes of it.
    fn resolve(
        &mut self,
        indices: &Indices,
        plain: impl Fn(&mut Draft, Word) -> Result<Expr>,
    ) -> Result<Vec<Expr>> {
        let mut meanings = Vec::new();
        for name in &indices.names {
            meanings.push(
                match self.op.attributes.iter().position(|(word, _)| word.text == name.word.text) {
                    Some(attribute) => self.attribute_element(attribute, name)?,
                    None if name.subscripts.is_empty() => plain(&mut self.draft, name.word)?,
                    None => {
                        let error = self
                            .draft
                            .error(name.word.span, format!("unknown attribute '{}'", name.word.text));
                        let known = self.op.attributes.iter().map(|(word, _)| word.text);
                        return Err(error
                            .hint("declare it in 'attr(...)'")
                            .suggest(name.word.text, known)
                            .into());
                    }
                },
            );
        }
        let meaning = |leaf: &Expr| leaf.as_symbol().map(|name| meanings[name].clone());
        Ok(indices.exprs.iter().map(|expr| expr.substitute(&meaning)).collect())
    }

    fn attribute_element(&mut self, attribute: usize, Name { word, subscripts }: &Name) -> Result<Expr> {
        let data = &self.op.attributes[attribute].1;
        let fault = |what: &str| {
            self.draft.error(word.span, format!("attribute '{}' of type {data} {what}", word.text))
        };
        if data.element.is_float() {
            return Err(fault("cannot be used in an index").hint("an index needs i32 or i64").into());
        }
        let shape = match &data.form {
            DataForm::Scalar => &[][..],
            DataForm::Dense(shape) => shape,
            DataForm::Array => &[u32::MAX as usize],
        };
        if shape.len() != subscripts.len() {
            return Err(fault(&format!(
                "has rank {}, but is given {} subscripts",
                shape.len(),
                subscripts.len()
            ))
            .into());
        }
        let mut element = 0;
        for (&size, &subscript) in shape.iter().zip(subscripts) {
            let within = usize::try_from(subscript).ok().filter(|&subscript| subscript < size);
            element =
                element * size + within.ok_or_else(|| fault(&format!("has no element {subscripts:?}")))?;
        }
        let name =
            if subscripts.is_empty() { word.text.into() } else { format!("{}{subscripts:?}", word.text) };
        let symbol = self.draft.symbol(&name, word.span)?;
        self.draft.bind_symbol(symbol, AttributeElement { attribute, element });
        Ok(Expr::Symbol(symbol))
    }

    /// An input that the body does not read lends its shape to the dimensions in `<...>`, as a pooling
    /// window does.
    fn shape_only_accesses(&mut self) -> Result<Vec<usize>> {
        let indices = self.listed.iter().copied().map(Expr::Dim).collect_vec();
        let mut accesses = Vec::new();
        for (operand, tensor) in self.op.inputs.iter().enumerate() {
            if !indices.is_empty()
                && tensor.shape.exprs.len() == indices.len()
                && !self.draft.is_accessed(operand)
            {
                accesses.push(self.draft.access(operand, &indices, tensor.name.span)?);
            }
        }
        Ok(accesses)
    }
}
