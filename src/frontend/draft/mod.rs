//! An op under construction. Each reader adds parts in the order of its text; `finish` puts them in the
//! model's order, so that one op gives one spec in every language.

mod body;
mod finish;
mod separate;

pub use separate::separate_loops;

use crate::{
    affine::{Expr, Fault, LoopSet},
    diagnostic::{Diagnostic, Result, Source, Span},
    limits,
    scalar::ElementType,
    spec::*,
};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use std::sync::Arc;
use strum::IntoEnumIterator;

type Table<K, V> = IndexMap<K, V, FxBuildHasher>;

pub struct Draft {
    /// Holds all but the symbols, loops, accesses and body, which are interned below until `finish`.
    pub spec: OpSpec,
    symbols: Table<String, Option<AttributeElement>>,
    loops: Table<String, Span>,
    accesses: Table<(usize, Vec<Subscript>), Span>,
    nodes: Table<(NodeKind, Type), Span>,
    /// For each node, the loops that it depends on.
    dependences: Vec<LoopSet>,
    /// The loops that have been [reduced](Self::reduce).
    reduced: LoopSet,
}

impl Draft {
    pub fn new(source: &Arc<Source>, name: &str, span: Span) -> Self {
        let spec = OpSpec {
            name: name.into(),
            class_name: default_class_name(name),
            doc: None,
            interfaces: Vec::new(),
            has_canonicalizer: false,
            operands: Vec::new(),
            attributes: Vec::new(),
            symbols: Vec::new(),
            loops: Vec::new(),
            accesses: Vec::new(),
            body: Vec::new(),
            assignments: Vec::new(),
            source: source.clone(),
            span,
        };
        let (symbols, loops, accesses, nodes, dependences, reduced) = Default::default();
        Self { spec, symbols, loops, accesses, nodes, dependences, reduced }
    }

    pub fn error(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(&self.spec.source, span)
    }

    /// Fails if `count` of `what` is past `limit`.
    pub fn within(&self, count: usize, limit: usize, what: &str, span: Span) -> Result<()> {
        if count > limit {
            return Err(super::past_limit(limit, what).at(&self.spec.source, span).into());
        }
        Ok(())
    }

    /// A name is copied and compared at each of its uses.
    pub fn check_length(&self, name: &str, span: Span) -> Result<()> {
        self.within(name.len(), limits::NAME_BYTES, "bytes in a name", span)
    }

    pub fn implement(&mut self, interface: Interface) {
        if !self.spec.interfaces.contains(&interface) {
            self.spec.interfaces.push(interface);
        }
    }

    pub fn implement_named(&mut self, name: &str, span: Span) -> Result<()> {
        let known = Interface::iter().map(|interface| (interface.to_string(), interface)).collect_vec();
        self.choose("interface", name, &known, span).map(|interface| self.implement(interface))
    }

    /// What `word` stands for among `choices`, each of which is a `what`.
    pub fn choose<T: Copy>(
        &self,
        what: &str,
        word: &str,
        choices: &[(impl AsRef<str>, T)],
        span: Span,
    ) -> Result<T> {
        let names = choices.iter().map(|(name, _)| name.as_ref());
        let Some(position) = names.clone().position(|name| name == word) else {
            let hint = if choices.is_empty() {
                "the op has none".into()
            } else {
                format!("the choices are {}", names.clone().join(", "))
            };
            return Err(self
                .error(span, format!("unknown {what} '{word}'"))
                .hint(hint)
                .suggest(word, names)
                .into());
        };
        Ok(choices[position].1)
    }

    pub fn operand(&mut self, operand: Operand) -> Result<usize> {
        let Operand { name, span, shape, kind, .. } = &operand;
        self.check_length(name, *span)?;
        self.within(self.spec.operands.len() + 1, limits::PARAMETERS, "operands in an op", *span)?;
        self.within(shape.len(), limits::RANK, "dimensions in a tensor", *span)?;
        let after_output = self.spec.operands.last().is_some_and(|last| last.kind == OperandKind::Output);
        if !self.spec.attributes.is_empty() || (after_output && *kind != OperandKind::Output) {
            let error = self.error(*span, format!("operand '{name}' is out of order"));
            return Err(error.hint("list the inputs, then the outputs, then the attributes").into());
        }
        for size in shape {
            if size.has_dims() {
                let error = self.error(*span, format!("the shape of '{name}' holds a loop dimension"));
                return Err(error.hint("a shape is made of symbols and integers").into());
            }
            size.check()
                .and_then(|()| size.simplified().check())
                .map_err(|fault| self.error(*span, format!("the shape of '{name}' {fault}")))?;
            if let Some(size) = size.simplified().as_const().filter(|&size| size < 0) {
                return Err(self
                    .error(*span, format!("the shape of '{name}' has the negative size {size}"))
                    .into());
            }
        }
        self.spec.operands.push(operand);
        Ok(self.spec.operands.len() - 1)
    }

    pub fn operand_named(&self, name: &str, span: Span) -> Result<usize> {
        let operands = self.spec.operands.iter().map(|operand| &operand.name);
        self.choose("operand", name, &operands.zip(0..).collect_vec(), span)
    }

    pub fn attribute(&mut self, name: &str, kind: AttributeKind, span: Span) -> Result<usize> {
        self.check_length(name, span)?;
        self.within(self.spec.attributes.len() + 1, limits::PARAMETERS, "attributes in an op", span)?;
        self.spec.attributes.push(Attribute { name: name.into(), kind, span });
        Ok(self.spec.attributes.len() - 1)
    }

    /// Adds an attribute whose elements are the values of `symbols`.
    pub fn index_attribute(
        &mut self,
        name: &str,
        symbols: &[usize],
        default: Option<Vec<i64>>,
        span: Span,
    ) -> Result<()> {
        let count = symbols.len();
        if count == 0 {
            return Err(self.error(span, format!("index attribute '{name}' has no symbols")).into());
        }
        if let Some(given) = default.as_ref().map(Vec::len).filter(|&given| given != count) {
            let message =
                format!("the default of '{name}' must have one value for each symbol: {count}, not {given}");
            return Err(self.error(span, message).into());
        }
        let presence = default.map_or(Presence::Required, Presence::Default);
        let data = DataAttribute { element: ElementType::I64, form: DataForm::Dense(vec![count]), presence };
        let attribute = self.attribute(name, AttributeKind::Data(data), span)?;
        for (element, &symbol) in symbols.iter().enumerate() {
            if let Some(earlier) = self.bind_symbol(symbol, AttributeElement { attribute, element }) {
                let (symbol, earlier) =
                    (self.symbol_name(symbol), &self.spec.attributes[earlier.attribute].name);
                let error =
                    self.error(span, format!("symbol '{symbol}' already takes its value from '{earlier}'"));
                return Err(error.hint("give each element of an attribute a symbol of its own").into());
            }
        }
        Ok(())
    }

    pub fn symbol(&mut self, name: &str, span: Span) -> Result<usize> {
        self.check_length(name, span)?;
        let symbol =
            self.symbols.get_index_of(name).unwrap_or_else(|| self.symbols.insert_full(name.into(), None).0);
        self.within(symbol + 1, limits::SYMBOLS, "symbols in an op", span)?;
        Ok(symbol)
    }

    /// Says where a symbol gets its value, and returns where it did before.
    pub fn bind_symbol(&mut self, symbol: usize, element: AttributeElement) -> Option<AttributeElement> {
        self.symbols[symbol].replace(element)
    }

    /// Makes the attribute that gives a symbol its value required, since a subscript needs it.
    pub fn require(&mut self, symbol: usize) {
        let attribute = self.symbols[symbol].map(|element| &mut self.spec.attributes[element.attribute].kind);
        if let Some(AttributeKind::Data(data)) = attribute {
            data.presence = Presence::Required;
        }
    }

    pub fn find_symbol(&self, name: &str) -> Option<usize> {
        self.symbols.get_index_of(name)
    }

    pub fn symbol_count(&self) -> usize {
        self.symbols.len()
    }

    fn symbol_name(&self, symbol: usize) -> &str {
        self.symbols.get_index(symbol).map_or("", |(name, _)| name)
    }

    /// The loop of this name.
    pub fn dim(&mut self, name: &str, span: Span) -> Result<usize> {
        self.check_length(name, span)?;
        let known = self.loops.get_index_of(name);
        let dim = known.unwrap_or_else(|| self.loops.insert_full(name.into(), span).0);
        self.within(dim + 1, limits::RANK, "loops in an op", span)?;
        Ok(dim)
    }

    pub fn dim_name(&self, dim: usize) -> &str {
        self.loops.get_index(dim).map_or("", |(name, _)| name)
    }

    pub fn dim_count(&self) -> usize {
        self.loops.len()
    }

    /// Notes where a loop is reduced, which is where messages about it point.
    pub fn reduce(&mut self, dim: usize, span: Span) {
        (self.loops[dim], self.reduced) = (span, self.reduced | LoopSet::of(dim));
    }

    pub fn access(&mut self, operand: usize, indices: &[Expr], span: Span) -> Result<usize> {
        self.access_at(operand, &indices.iter().cloned().map(Subscript::Affine).collect_vec(), span)
    }

    pub fn access_at(&mut self, operand: usize, indices: &[Subscript], span: Span) -> Result<usize> {
        self.within(indices.len(), limits::RANK, "dimensions in a tensor", span)?;
        let simplified = indices.iter().map(|index| index.map(Expr::simplified)).collect_vec();
        // Simplifying can hide a fault, as in `i * j * 0`, and can reveal one, as in `i // (s - s)`.
        for index in indices.iter().chain(&simplified).filter_map(Subscript::affine) {
            index.check().map_err(|fault| self.index_fault(fault, span))?;
        }
        let entry = self.accesses.entry((operand, simplified));
        let access = entry.index();
        entry.or_insert(span);
        self.within(access + 1, limits::ACCESSES, "different subscripts in an op", span)?;
        Ok(access)
    }

    pub fn index_fault(&self, fault: Fault, span: Span) -> Diagnostic {
        self.error(span, format!("this index {fault}")).hint(match fault {
            Fault::NotAffine => {
                "a dimension can be multiplied or divided only by an integer or an attribute's symbol"
            }
            Fault::DivisionByZero | Fault::NegativeDivisor => "a divisor must be positive",
            Fault::Overflow => "indices are signed 64-bit integers",
        })
    }

    pub fn indices(&self, access: usize) -> &[Subscript] {
        self.accesses.get_index(access).map_or(&[], |((_, indices), _)| indices)
    }

    /// The loops in the affine subscripts of an access.
    pub fn access_loops(&self, access: usize) -> LoopSet {
        LoopSet::union(self.indices(access).iter().map(Subscript::loops))
    }

    /// Whether an attribute gives a symbol its value.
    pub fn is_set(&self, symbol: usize) -> bool {
        self.symbols[symbol].is_some()
    }

    pub fn operand_of(&self, access: usize) -> usize {
        self.accesses.keys()[access].0
    }

    pub fn element_type(&self, access: usize) -> &Type {
        &self.spec.operands[self.operand_of(access)].element
    }

    pub fn is_accessed(&self, operand: usize) -> bool {
        self.accesses.keys().any(|(accessed, _)| *accessed == operand)
    }
}
