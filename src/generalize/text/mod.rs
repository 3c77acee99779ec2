//! Reads `.mlir` text that uses ops which MLIR does not know.
//!
//! The C API cannot register an op. So each use of a library's op goes to MLIR's parser as an unregistered op
//! in generic form, a *carrier*: `rlinalg.x` as `"rlinalg.x"`, and under any other prefix `p.x` as `"rlinalg.p.x"`.

mod booleans;
mod draft;
mod hazards;
mod places;
mod stubs;
mod survey;
mod syntax;
mod tokens;
mod weights;

pub use places::Locations;
pub use tokens::Tokens;
pub use weights::Weights;

use super::{
    ReadOptions,
    names::{self, Names},
};
use crate::{
    diagnostic::{Diagnostic, Error, Result, Source},
    mlir::{self, inspect::SEGMENTS, ir},
    scalar::ElementType,
    spec::{OpSpec, Operand, Type},
    verify::op_error,
};
use draft::Draft;
use hazards::WrittenType;
use melior::{Context, ir::Module};
use std::{ops::Range, sync::Arc};
use stubs::Stubs;
use survey::Survey;
use syntax::{Parser, Parts};
use tokens::Token;

/// Text without its long strings of digits, and the bytes that those spelled.
pub struct Text {
    pub source: Arc<Source>,
    pub weights: Weights,
}

/// Whether MLIR's verifier sees those of its own ops that state their indexing maps.
#[derive(Clone, Copy, PartialEq, Eq)]
enum StatedMaps {
    Shown,
    Hidden,
}

pub struct Reader<'a> {
    names: &'a Names<'a>,
    source: &'a Arc<Source>,
    gaps: &'a [weights::Gap],
    range: Range<usize>,
    survey: Survey<'a>,
}

impl<'a> Reader<'a> {
    /// Fails if the text in `range` is past a limit.
    pub fn new(
        names: &'a Names<'a>,
        Text { source, weights }: &'a Text,
        range: Range<usize>,
    ) -> Result<Self> {
        Ok(Self {
            names,
            source,
            gaps: &weights.gaps,
            survey: Survey::of(source, range.clone(), |name| names.has_prefix(name))?,
            range,
        })
    }

    /// Carriers need MLIR to let unknown dialects through, so we refuse their types and attributes for it.
    pub fn check_dialects(&self, context: &Context) -> Result<()> {
        let unknown = self.survey.dialects.iter().filter(|(name, _)| !mlir::has_dialect(context, name));
        let refuse =
            |(_, token): (_, &Token)| names::unregistered(token.text).at(self.source, token.range().into());
        Error::check(unknown.map(refuse).collect())
    }

    pub fn parse<'c>(
        &self,
        context: &'c Context,
        options: ReadOptions,
        locations: Locations,
    ) -> Result<Module<'c>> {
        let stubs = Stubs::new(&self.source.text, self.gaps, &self.survey);
        match self.draft(context, &stubs, StatedMaps::Shown)?.parse(context, locations) {
            Ok(module) if stubs.replace(ir::root(&module), options).is_some() => Ok(module),
            Err(error) if !stubs.change_attribute_kinds() => Err(error),
            // What MLIR says of the text as it was written is what counts.
            _ => self.draft(context, &Stubs::none(self.gaps), StatedMaps::Shown)?.parse(context, locations),
        }
    }

    /// MLIR's ops that state their indexing maps become carriers too, without their bodies. That keeps their sizes
    /// from MLIR's verifier, and leaves a module that is good for checking only.
    pub fn parse_hiding_maps<'c>(&self, context: &'c Context) -> Result<Module<'c>> {
        self.draft(context, &Stubs::new(&self.source.text, self.gaps, &self.survey), StatedMaps::Hidden)?
            .parse(context, Locations::Traced)
    }

    fn draft(&self, context: &Context, stubs: &Stubs, maps: StatedMaps) -> Result<Draft<'a>> {
        let mut draft = Draft::new(self.source, stubs.edits(&self.range));
        let (mut copied, mut faults, mut are_all_carried) = (self.range.start, Vec::new(), true);
        for &name in &self.survey.op_names {
            if name.start < copied || !self.is_op(name) {
                continue;
            }
            let parts = self.carried(name, maps).unwrap_or_else(|fault| {
                faults.push(fault);
                Parser::parse(&self.source.text, name, self.range.end)
                    .inspect_err(|_| are_all_carried = false)
                    .ok()
            });
            if let Some(parts) = parts {
                draft.copy(copied..name.start);
                self.write_carrier(&mut draft, name, &parts);
                copied = parts.end;
            }
        }
        draft.copy(copied..self.range.end);
        if faults.is_empty() {
            return Ok(draft);
        }
        // As carriers, the faulty ops can do MLIR's parser no harm, and it tells us their own locations.
        if are_all_carried && let Ok(module) = draft.parse(context, Locations::Traced) {
            places::add_origins(&mut faults, &module);
        }
        Err(Error { diagnostics: faults })
    }

    fn tokens(&self, range: Range<usize>) -> Tokens<'a> {
        Tokens::new(&self.source.text, range)
    }

    /// The same words can name an attribute, a symbol or a location.
    fn is_op(&self, name: Token) -> bool {
        let mut rest = self.tokens(name.range().end..self.range.end);
        match name.text.starts_with('"') {
            true => rest.eat("(") && rest.peek().text.starts_with(['%', ')']),
            false => !["=", ",", "}"].contains(&rest.peek().text),
        }
    }

    /// The op's parts if it needs a carrier; `None` if it is MLIR's to parse.
    fn carried(&self, token: Token<'a>, maps: StatedMaps) -> Result<Option<Parts>, Diagnostic> {
        let name = token.text.trim_matches('"');
        let fault = |error: Diagnostic, at: Token| error.at(self.source, at.range().into());
        let is_mlirs = self.names.is_registered(name);
        if is_mlirs
            && maps == StatedMaps::Shown
            && matches!(name, "linalg.generic" | "linalg.yield" | "linalg.index")
        {
            return Ok(None);
        }
        let definition = self.names.definition(name);
        // A user's dialect may have other ops than a library's, which MLIR reads in generic form.
        if definition.is_none()
            && !names::is_always_ours(name)
            && (token.text != name || self.names.is_of_mlir(name))
        {
            return Ok(None);
        }
        let parsed = Parser::parse(&self.source.text, token, self.range.end);
        let expected = |(what, found): syntax::Unexpected| {
            fault(Diagnostic::error(format!("custom op '{name}' expected {what}")), found)
        };
        let is_fragile = token.text == name && (definition.is_some() || hazards::FRAGILE.contains(&name));
        let parts = match parsed {
            Ok(parts) => parts,
            Err(unexpected) if is_fragile => return Err(expected(unexpected)),
            Err(_) if is_mlirs => return Ok(None),
            Err(_) if definition.is_none() => return Err(fault(self.names.unknown(name), token)),
            Err(unexpected) => return Err(expected(unexpected)),
        };
        let has_maps = self.attribute(&parts, "indexing_maps").is_some();
        if !is_mlirs || maps == StatedMaps::Hidden && has_maps {
            return Ok(Some(parts));
        }
        let types =
            parts.types.iter().map(|ty| WrittenType::read(&self.source.text, &self.survey, ty.clone()));
        let types: Vec<_> = types.collect();
        let is_ours = definition.is_some_and(|spec| {
            self.names.is_replaced(name) || !has_maps && is_plain_use(spec, &parts, &types)
        });
        if !is_ours && parts.inputs.is_some() {
            self.check_hazards(name, &parts, &types)
                .map_err(|message| fault(op_error(name, message), token))?;
        }
        Ok(is_ours.then_some(parts))
    }

    /// For an op in custom form that MLIR will parse.
    fn check_hazards(&self, name: &str, parts: &Parts, types: &[WrittenType]) -> Result<(), String> {
        /// As many tokens as `#linalg.elementwise_kind<add>` has, and a few to spare.
        const KIND_TOKENS: usize = 6;
        let function = |value| {
            self.survey
                .resolve(&self.source.text, value)
                .take(KIND_TOKENS)
                .find_map(|it| it.text.parse().ok())
        };
        let computes = self.names.definition(name).is_some()
            && !matches!(name, "linalg.copy" | "linalg.fill" | "linalg.select");
        hazards::check(names::short(name), types, self.attribute(parts, "kind").and_then(function), computes)
    }

    /// The tokens of an attribute's value.
    fn attribute(&self, parts: &Parts, name: &str) -> Option<Tokens<'a>> {
        parts.attributes.iter().find_map(|entry| {
            let mut tokens = self.tokens(entry.clone());
            (tokens.next()?.text.trim_matches('"') == name && tokens.eat("=")).then_some(tokens)
        })
    }

    /// `"carrier"(values) {attributes} : (types) -> (results)`
    fn write_carrier(&self, draft: &mut Draft, token: Token, parts: &Parts) {
        let name = token.text.trim_matches('"');
        let list = |draft: &mut Draft, items: &[Range<usize>], close: &str| {
            for (position, item) in items.iter().enumerate() {
                if position > 0 {
                    draft.write(",", item.start);
                }
                draft.copy(item.clone());
            }
            draft.write(close, items.last().map_or(token.start, |item| item.end));
        };
        draft.write(&format!("\"{}\"(", names::carrier(name)), token.start);
        list(draft, &parts.values, "){");
        // The carrier says which operands are inputs only if its definition would say otherwise.
        let expected = self.names.definition(name).map(|spec| spec.inputs().len());
        if let Some(inputs) = parts.inputs.filter(|&inputs| Some(inputs) != expected)
            && self.attribute(parts, SEGMENTS).is_none()
        {
            let (outputs, comma) =
                (parts.values.len() - inputs, if parts.attributes.is_empty() { "" } else { "," });
            draft.write(&format!("{} = array<i32: {inputs}, {outputs}>{comma}", SEGMENTS), token.start);
        }
        list(draft, &parts.attributes, "}:(");
        list(draft, &parts.types, ")->(");
        list(draft, &parts.results, ")");
    }
}

/// Whether a use of one of MLIR's ops says no more than `spec` can. MLIR knows more element types than a spec, and
/// does not enforce the fixed ones.
fn is_plain_use(spec: &OpSpec, parts: &Parts, types: &[WrittenType]) -> bool {
    let fits = |(operand, ty): (&Operand, &WrittenType)| match operand.element {
        Type::Fixed(fixed) => ty.element.parse() == Ok(fixed),
        _ => ty.element.parse::<ElementType>().is_ok(),
    };
    !parts.has_keywords && !parts.has_region && spec.operands.iter().zip(types).all(fits)
}
