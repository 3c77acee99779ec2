//! Where an attribute's `getType()` comes from.

use super::{
    parameter::Parameter,
    traits::{Method, TYPED, Traits},
};
use crate::dialect::{tablegen::Def, text};

pub const GETTER: &str = "getType";

/// A `getType()` that we declare, and which makes the attribute a `TypedAttr`.
pub struct ValueType {
    pub class: String,
    /// `None` if only the user's own storage class can tell.
    pub expression: Option<String>,
}

impl ValueType {
    /// `None` if the definition gives `getType()` a meaning of its own. `declarations` are the user's part of
    /// the class.
    pub fn read(
        def: Def,
        parameters: &[Parameter],
        traits: &Traits,
        methods: &[Method],
        declarations: &[String],
    ) -> Result<Option<Self>, String> {
        if declarations.iter().any(|code| text::declares(code, GETTER)) {
            return Ok(None);
        }
        let named_type = parameters.iter().find(|it| it.getter() == GETTER && def.flag("genAccessors"));
        let of_any_class = |expression| Self { class: "::mlir::Type".into(), expression: Some(expression) };
        let (value_type, expression) =
            match (parameters.iter().find(|parameter| parameter.is_self_type), def.text("typeBuilder")) {
                (Some(parameter), _) => (Self::of_parameter(parameter), parameter.stored.clone()),
                (None, Some(code)) => {
                    let expression = built(&code, parameters)?;
                    (of_any_class(expression.clone()), expression)
                }
                (None, None) => {
                    let is_declared = methods.iter().any(|method| method.name == GETTER);
                    let has_base = def.text("cppBaseClassName").is_some_and(|it| it != "::mlir::Attribute");
                    let is_inherited = traits.with_method(GETTER).any(|class| class != TYPED || has_base);
                    let is_free = named_type.is_none() && !is_declared && !is_inherited;
                    return Ok(is_free.then(|| of_any_class("::mlir::NoneType::get(getContext())".into())));
                }
            };
        match named_type {
            Some(parameter) if parameter.stored == expression => Ok(Some(Self::of_parameter(parameter))),
            Some(Parameter { name, .. }) => Err(format!(
                "`getType()` gives the value type, so it cannot be the accessor of parameter `{name}`: rename \
                 that, or make it the `AttributeSelfTypeParameter`"
            )),
            None => Ok(Some(value_type)),
        }
    }

    fn of_parameter(parameter: &Parameter) -> Self {
        let is_users = parameter.stored == format!("{GETTER}()");
        Self {
            class: parameter.accessor_type.clone(),
            expression: (!is_users).then(|| parameter.stored.clone()),
        }
    }
}

/// A `typeBuilder` with its placeholders filled.
fn built(code: &str, parameters: &[Parameter]) -> Result<String, String> {
    let (code, unknown) = text::substitute(code.trim(), |name| {
        let parameter = parameters.iter().find(|parameter| name.strip_prefix('_') == Some(&parameter.name));
        let context = || (name == "_ctxt").then(|| "getContext()".to_owned());
        parameter.map(|parameter| parameter.stored.clone()).or_else(context)
    });
    unknown.first().map_or(Ok(code), |name| Err(format!("`{name}` in `typeBuilder` names no parameter")))
}
