//! The `get` and `getChecked` methods of an attribute.

use super::parameter::Parameter;
use crate::dialect::{
    tablegen::{self, Def},
    text::fill,
};
use itertools::Itertools;

#[derive(Clone)]
pub struct Argument {
    pub cpp_type: String,
    name: String,
    default: Option<String>,
}

impl Argument {
    fn new(cpp_type: &str, name: &str) -> Self {
        Self { cpp_type: cpp_type.to_owned(), name: name.to_owned(), default: None }
    }

    fn context() -> Self {
        Self::new("::mlir::MLIRContext *", "context")
    }

    pub fn emit_error() -> Self {
        Self::new("::llvm::function_ref<::mlir::InFlightDiagnostic()>", "emitError")
    }

    pub fn of(parameter: &Parameter) -> Self {
        Self::new(&parameter.cpp_type, &parameter.name)
    }

    pub fn declaration(&self) -> String {
        let space = if self.cpp_type.ends_with(['*', '&']) { "" } else { " " };
        let default = self.default.as_ref().map(|value| format!(" = {value}")).unwrap_or_default();
        format!("{}{space}{}{default}", self.cpp_type, self.name)
    }

    pub fn definition(&self) -> String {
        format!("[[maybe_unused]] {}", Self { default: None, ..self.clone() }.declaration())
    }
}

/// The arguments of a builder or of an interface's method, from the dag in `field`.
pub fn arguments(def: Def, field: &str) -> Result<Vec<Argument>, String> {
    let read = |(name, argument): (Option<&str>, _)| {
        let (cpp_type, default) = match argument {
            tablegen::Argument::Text(cpp_type) => (cpp_type, None),
            tablegen::Argument::Def(def) if def.is("CArg") => (def.text("type")?, def.text("defaultValue")),
            _ => return None,
        };
        Some(Argument { cpp_type, name: name.unwrap_or_default().to_owned(), default })
    };
    let arguments = def.arguments(field).into_iter().map(read).collect::<Option<_>>();
    arguments.ok_or("each argument of a builder or a method needs a C++ type".to_owned())
}

#[derive(Clone)]
pub struct Builder {
    pub name: &'static str,
    pub returns: String,
    arguments: Vec<Argument>,
    /// `None` if the user defines it.
    pub body: Option<String>,
}

impl Builder {
    /// The one that takes a context and every parameter.
    pub fn standard(class: &str, parameters: &[Parameter]) -> Self {
        let passed = parameters.iter().map(|parameter| format!(", std::move({})", parameter.name)).join("");
        Self {
            name: "get",
            returns: class.to_owned(),
            arguments: [Argument::context()].into_iter().chain(parameters.iter().map(Argument::of)).collect(),
            body: Some(format!("return $_get($_ctxt{passed});")),
        }
    }

    pub fn read(class: &str, def: Def) -> Result<Self, String> {
        let context = (!def.flag("hasInferredContextParam")).then(Argument::context);
        let arguments = context.into_iter().chain(arguments(def, "dagParams")?).collect();
        let returns = def.text("returnType").unwrap_or_else(|| class.to_owned());
        Ok(Self { name: "get", returns, arguments, body: def.text("body") })
    }

    pub fn has_types_of(&self, other: &Self) -> bool {
        itertools::equal(self.types(), other.types())
    }

    fn types(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().map(|argument| argument.cpp_type.trim())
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
            checked.arguments.insert(0, Argument::emit_error());
            methods.push(checked);
        }
        methods
    }

    pub fn declaration(&self) -> String {
        self.arguments.iter().map(Argument::declaration).join(", ")
    }

    pub fn definition(&self) -> String {
        self.arguments.iter().map(Argument::definition).join(", ")
    }
}
