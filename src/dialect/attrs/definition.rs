//! An `AttrDef` record, checked and ready for the templates.

use super::{
    builder::{Builder, EMIT_ERROR},
    parameter::Parameter,
    syntax::Syntax,
};
use crate::{
    diagnostic::Diagnostic,
    dialect::{tablegen::Def, text},
};
use itertools::Itertools;

const TYPED: &str = "::mlir::TypedAttr::Trait";
/// Flags, each with the value that asks for something that we do not generate.
const UNSUPPORTED: [(&str, bool); 3] =
    [("genStorageClass", false), ("hasStorageCustomConstructor", true), ("genMnemonicAlias", true)];

pub struct Attr {
    /// `dialect.mnemonic`
    pub name: String,
    pub class: String,
    pub base_class: String,
    pub storage_class: String,
    pub storage_namespace: String,
    pub comment: Vec<String>,
    pub traits: Vec<String>,
    pub parameters: Vec<Parameter>,
    /// What `getType()` returns.
    pub value_type: String,
    pub builders: Vec<Builder>,
    pub has_verifier: bool,
    has_accessors: bool,
    pub syntax: Option<Syntax>,
    pub extra_declarations: Vec<String>,
    pub extra_definitions: Vec<String>,
}

impl Attr {
    pub fn read(def: Def) -> Result<Self, Diagnostic> {
        Self::from_fields(def).map_err(|message| def.error(message))
    }

    fn from_fields(def: Def) -> Result<Self, String> {
        if let Some((flag, value)) = UNSUPPORTED.into_iter().find(|&(flag, value)| def.flag(flag) == value) {
            return Err(format!(
                "gen-attrs does not generate attributes with `{flag} = {}`",
                u8::from(value)
            ));
        }
        let required = |field| def.text(field).ok_or(format!("the attribute's `{field}` is not set"));
        let class = required("cppClassName")?;
        if let Some(fault) = text::identifier_fault(&class) {
            return Err(format!("`{class}` cannot name a C++ class: {fault}"));
        }
        let parameters = parameters(def)?;
        let traits = flattened_traits(def);
        let extra_code = |own, of_trait| {
            let pieces = traits.iter().filter_map(|def| def.text(of_trait)).chain(def.text(own));
            pieces.map(|code| text::fill(&code, &[("cppClass", &class)])).collect()
        };
        let docs = ["summary", "description"].into_iter().filter_map(|field| def.text(field));
        let docs = docs.map(|doc| text::doc_lines(&doc).join("\n")).join("\n\n");
        Ok(Self {
            name: required("attrName")?,
            base_class: required("cppBaseClassName")?,
            storage_class: required("storageClass")?,
            storage_namespace: required("storageNamespace")?,
            comment: docs.lines().map(|line| format!("/// {line}").trim_end().to_owned()).collect(),
            traits: trait_classes(&traits)?,
            value_type: value_type(def, &parameters)?,
            builders: builders(def, &class, &parameters)?,
            has_verifier: def.flag("genVerifyDecl"),
            has_accessors: def.flag("genAccessors"),
            syntax: Syntax::read(def, &parameters)?,
            extra_declarations: extra_code("extraClassDeclaration", "extraConcreteClassDeclaration"),
            extra_definitions: extra_code("extraClassDefinition", "extraConcreteClassDefinition"),
            parameters,
            class,
        })
    }

    pub fn storage(&self) -> String {
        if self.parameters.is_empty() {
            return "::mlir::AttributeStorage".to_owned();
        }
        format!("{}::{}", self.storage_namespace, self.storage_class)
    }

    pub fn value_type_class(&self) -> &str {
        let parameter = self.parameters.iter().find(|parameter| parameter.is_self_type);
        parameter.map_or("::mlir::Type", |parameter| &parameter.accessor_type)
    }

    /// The parameters that get an accessor besides `getType`.
    pub fn accessors(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(|parameter| self.has_accessors && parameter.getter() != "getType")
    }

    pub fn parameter_names(&self) -> String {
        self.parameters.iter().map(|parameter| &parameter.name).join(", ")
    }

    pub fn verifier_signature(&self) -> String {
        let arguments =
            self.parameters.iter().map(|parameter| format!(", {} {}", parameter.cpp_type, parameter.name));
        format!("{EMIT_ERROR}{}", arguments.format(""))
    }
}

fn parameters(def: Def) -> Result<Vec<Parameter>, String> {
    let arguments = def.arguments("parameters").into_iter();
    let parameters: Vec<_> =
        arguments.map(|(name, argument)| Parameter::read(name, argument)).try_collect()?;
    if parameters.iter().filter(|parameter| parameter.is_self_type).count() > 1 {
        return Err("Only one attribute parameter can be marked as AttributeSelfTypeParameter".to_owned());
    }
    match parameters.iter().map(Parameter::getter).duplicates().next() {
        Some(getter) => Err(format!("two parameters would have the accessor `{getter}`")),
        None => Ok(parameters),
    }
}

fn value_type(def: Def, parameters: &[Parameter]) -> Result<String, String> {
    let expression =
        match (parameters.iter().find(|parameter| parameter.is_self_type), def.text("typeBuilder")) {
            (Some(parameter), _) => parameter.stored(),
            (None, Some(code)) => {
                let (code, unknown) = text::substitute(code.trim(), |name| {
                    let parameter =
                        parameters.iter().find(|parameter| name.strip_prefix('_') == Some(&parameter.name));
                    parameter
                        .map(Parameter::stored)
                        .or_else(|| (name == "_ctxt").then(|| "getContext()".to_owned()))
                });
                if let Some(name) = unknown.first() {
                    return Err(format!("`{name}` in `typeBuilder` names no parameter"));
                }
                code
            }
            (None, None) => "::mlir::NoneType::get(getContext())".to_owned(),
        };
    match parameters
        .iter()
        .find(|parameter| parameter.getter() == "getType" && parameter.stored() != expression)
    {
        Some(Parameter { name, .. }) => Err(format!(
            "`getType()` gives the value type, so it cannot be the accessor of parameter `{name}`: rename \
             that, or make it the `AttributeSelfTypeParameter`"
        )),
        None => Ok(expression),
    }
}

fn builders(def: Def, class: &str, parameters: &[Parameter]) -> Result<Vec<Builder>, String> {
    let mut builders: Vec<_> =
        def.defs("builders").into_iter().map(|def| Builder::read(class, def)).try_collect()?;
    if !def.flag("skipDefaultBuilders") {
        builders.insert(0, Builder::standard(class, parameters));
    }
    Ok(builders.iter().flat_map(|builder| builder.methods(def.flag("genVerifyDecl"))).collect())
}

/// Lists are opened, and each interface follows those that it extends.
fn flattened_traits(owner: Def) -> Vec<Def> {
    fn flatten(def: Def) -> Vec<Def> {
        let inner = def.defs(if def.is("TraitList") { "traits" } else { "baseInterfaces" });
        inner.into_iter().flat_map(flatten).chain((!def.is("TraitList")).then_some(def)).collect()
    }
    owner.defs("traits").into_iter().flat_map(flatten).collect()
}

fn trait_classes(traits: &[Def]) -> Result<Vec<String>, String> {
    let mut classes = vec![TYPED.to_owned()];
    for def in traits {
        if !def.is("NativeTrait") {
            return Err("gen-attrs generates only native traits and interfaces, not predicates".to_owned());
        }
        let class = [def.text("cppNamespace"), def.text("trait")].into_iter().flatten().join("::");
        if def.is("DeclareInterfaceMethods") && class != TYPED {
            return Err(
                "gen-attrs does not generate `DeclareAttrInterfaceMethods`: list the interface itself, \
                        and declare its methods in `extraClassDeclaration`"
                    .to_owned(),
            );
        }
        classes.push(class);
    }
    Ok(classes.into_iter().unique().collect())
}
