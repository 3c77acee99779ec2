//! The `get` and `getChecked` methods of an attribute.

use super::parameter::Parameter;
use crate::dialect::{
    tablegen::{Argument, Def},
    text::fill,
};
use itertools::Itertools;

pub const EMIT_ERROR: &str = "::llvm::function_ref<::mlir::InFlightDiagnostic()> emitError";
const CONTEXT: &str = "::mlir::MLIRContext *context";

#[derive(Clone)]
pub struct Builder {
    pub name: &'static str,
    pub returns: String,
    /// Each as `type name`, with its default value.
    arguments: Vec<(String, Option<String>)>,
    /// `None` if the user defines it.
    pub body: Option<String>,
}

impl Builder {
    /// The one that takes a context and every parameter.
    pub fn standard(class: &str, parameters: &[Parameter]) -> Self {
        let declared =
            parameters.iter().map(|parameter| format!("{} {}", parameter.cpp_type, parameter.name));
        let passed = parameters.iter().map(|parameter| format!(", std::move({})", parameter.name)).join("");
        Self {
            name: "get",
            returns: class.to_owned(),
            arguments: [CONTEXT.to_owned()].into_iter().chain(declared).map(|text| (text, None)).collect(),
            body: Some(format!("return $_get($_ctxt{passed});")),
        }
    }

    pub fn read(class: &str, def: Def) -> Result<Self, String> {
        let mut arguments = Vec::new();
        if !def.flag("hasInferredContextParam") {
            arguments.push((CONTEXT.to_owned(), None));
        }
        for (name, argument) in def.arguments("dagParams") {
            let (cpp_type, default) = match argument {
                Argument::Text(cpp_type) => (Some(cpp_type), None),
                Argument::Def(def) if def.is("CArg") => (def.text("type"), def.text("defaultValue")),
                _ => (None, None),
            };
            let (cpp_type, name) =
                cpp_type.zip(name).ok_or("a builder's argument needs a C++ type and a name")?;
            arguments.push((format!("{cpp_type} {name}"), default));
        }
        let returns = def.text("returnType").unwrap_or_else(|| class.to_owned());
        Ok(Self { name: "get", returns, arguments, body: def.text("body") })
    }

    /// This builder with its placeholders filled, and its `getChecked` twin if there is a verifier.
    pub fn methods(&self, has_verifier: bool) -> Vec<Self> {
        let body = |call| {
            let body = self.body.as_ref()?.trim().replace("$_get(", call);
            Some(fill(&body, &[("_ctxt", "context")]))
        };
        let mut methods = vec![Self { body: body("Base::get("), ..self.clone() }];
        if has_verifier {
            let mut checked =
                Self { name: "getChecked", body: body("Base::getChecked(emitError, "), ..self.clone() };
            checked.arguments.insert(0, (EMIT_ERROR.to_owned(), None));
            methods.push(checked);
        }
        methods
    }

    pub fn declaration(&self) -> String {
        let with_default = |(text, default): &(String, Option<String>)| match default {
            Some(default) => format!("{text} = {default}"),
            None => text.clone(),
        };
        self.arguments.iter().map(with_default).join(", ")
    }

    pub fn definition(&self) -> String {
        self.arguments.iter().map(|argument| &argument.0).join(", ")
    }
}
