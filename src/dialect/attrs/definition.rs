//! An `AttrDef` record, checked and ready for the templates.

use super::{
    builder::{Argument, Builder},
    parameter::Parameter,
    syntax::Syntax,
    traits::{ALIASED, Method, TYPED, Traits},
    value_type::{self, ValueType},
};
use crate::{
    diagnostic::Diagnostic,
    dialect::{tablegen::Def, text},
};
use itertools::Itertools;

pub struct Attr {
    /// `dialect.mnemonic`
    pub name: String,
    pub class: String,
    pub base_class: String,
    pub storage_class: String,
    pub storage_namespace: String,
    /// Whether we write the storage class, and with it the accessors' bodies.
    pub has_storage: bool,
    /// Whether the user writes the storage class's `construct`.
    pub has_custom_constructor: bool,
    pub comment: Vec<String>,
    pub traits: Vec<String>,
    methods: Vec<Method>,
    pub parameters: Vec<Parameter>,
    pub value_type: Option<ValueType>,
    pub builders: Vec<Builder>,
    /// Whether it has `getChecked` and `verifyInvariants`.
    pub is_checked: bool,
    /// Whether the user writes `verify`.
    pub has_verifier: bool,
    has_accessors: bool,
    /// What MLIR's printer is to call it.
    pub alias: Option<String>,
    pub syntax: Option<Syntax>,
    pub extra_declarations: Vec<String>,
    pub extra_definitions: Vec<String>,
}

impl Attr {
    pub fn read(def: Def) -> Result<Self, Diagnostic> {
        Self::from_fields(def).map_err(|message| def.error(message))
    }

    fn from_fields(def: Def) -> Result<Self, String> {
        let required = |field| def.text(field).ok_or(format!("the attribute's `{field}` is not set"));
        let class = required("cppClassName")?;
        if let Some(fault) = text::identifier_fault(&class) {
            return Err(format!("`{class}` cannot name a C++ class: {fault}"));
        }
        let parameters = parameters(def)?;
        let traits = Traits::read(def)?;
        let methods = traits.methods(&class)?;
        let extra_code = |own, of_trait| {
            let pieces = traits.code(of_trait).chain(def.text(own));
            pieces.map(|code| text::fill(&code, &[("cppClass", &class)])).collect_vec()
        };
        let extra_declarations = extra_code("extraClassDeclaration", "extraConcreteClassDeclaration");
        let value_type = ValueType::read(def, &parameters, &traits, &methods, &extra_declarations)?;
        let alias = def.flag("genMnemonicAlias").then(|| required("mnemonic")).transpose()?;

        let is_typed = value_type.is_some() || parameters.iter().any(|parameter| parameter.is_self_type);
        let classes = is_typed.then(|| TYPED.to_owned()).into_iter().chain(traits.classes());
        let classes = classes.chain(alias.is_some().then(|| ALIASED.to_owned()));
        let has_verifier = def.flag("genVerifyDecl");
        let is_checked = has_verifier || parameters.iter().any(|parameter| parameter.is_constrained);
        let docs = ["summary", "description"].into_iter().filter_map(|field| def.text(field));
        let docs = docs.map(|doc| text::doc_lines(&doc).join("\n")).join("\n\n");
        Ok(Self {
            name: required("attrName")?,
            base_class: required("cppBaseClassName")?,
            storage_class: required("storageClass")?,
            storage_namespace: required("storageNamespace")?,
            has_storage: def.flag("genStorageClass") && !parameters.is_empty(),
            has_custom_constructor: def.flag("hasStorageCustomConstructor"),
            comment: docs.lines().map(|line| format!("/// {line}").trim_end().to_owned()).collect(),
            traits: classes.unique_by(|class| class.trim_start_matches("::").to_owned()).collect(),
            builders: builders(def, &class, &parameters)?
                .iter()
                .flat_map(|it| it.methods(is_checked))
                .collect(),
            has_accessors: def.flag("genAccessors"),
            syntax: Syntax::read(def, &parameters)?,
            extra_definitions: extra_code("extraClassDefinition", "extraConcreteClassDefinition"),
            extra_declarations,
            methods,
            value_type,
            is_checked,
            has_verifier,
            alias,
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

    /// The parameters that get an accessor besides that of the value type.
    pub fn accessors(&self) -> impl Iterator<Item = &Parameter> {
        let is_taken = |getter: &str| getter == value_type::GETTER && self.value_type.is_some();
        self.parameters.iter().filter(move |parameter| self.has_accessors && !is_taken(&parameter.getter()))
    }

    /// The declarations of the interfaces' methods, but for those that we define.
    pub fn methods(&self) -> impl Iterator<Item = &str> {
        let is_ours = |method: &Method| match method.has_arguments {
            true => method.name == "getAlias" && self.alias.is_some(),
            false if method.name == value_type::GETTER && self.value_type.is_some() => true,
            false => self.accessors().any(|parameter| parameter.getter() == method.name),
        };
        self.methods.iter().filter(move |it| !(it.is_users && is_ours(it))).map(|it| &*it.declaration)
    }

    pub fn parameter_names(&self) -> String {
        self.parameters.iter().map(|parameter| &parameter.name).join(", ")
    }

    pub fn parameter_list(&self) -> String {
        self.parameters.iter().map(|parameter| Argument::of(parameter).declaration()).join(", ")
    }

    pub fn verifier_signature(&self) -> String {
        let arguments = [Argument::emit_error()].into_iter().chain(self.parameters.iter().map(Argument::of));
        arguments.map(|argument| argument.definition()).join(", ")
    }
}

fn parameters(def: Def) -> Result<Vec<Parameter>, String> {
    let arguments = def.arguments("parameters").into_iter();
    let parameters: Vec<_> =
        arguments.map(|(name, argument)| Parameter::read(def, name, argument)).try_collect()?;
    if parameters.iter().filter(|parameter| parameter.is_self_type).count() > 1 {
        return Err("Only one attribute parameter can be marked as AttributeSelfTypeParameter".to_owned());
    }
    match parameters.iter().map(Parameter::getter).duplicates().next() {
        Some(getter) => Err(format!("two parameters would have the accessor `{getter}`")),
        None => Ok(parameters),
    }
}

fn builders(def: Def, class: &str, parameters: &[Parameter]) -> Result<Vec<Builder>, String> {
    let mut builders: Vec<_> =
        def.defs("builders").into_iter().map(|def| Builder::read(class, def)).try_collect()?;
    // Without parameters, the base class has the standard one, unless others hide it.
    let is_inherited = parameters.is_empty() && builders.is_empty();
    let standard = Builder::standard(class, parameters);
    if !def.flag("skipDefaultBuilders")
        && !is_inherited
        && !builders.iter().any(|it| it.has_types_of(&standard))
    {
        builders.insert(0, standard);
    }
    Ok(builders)
}
