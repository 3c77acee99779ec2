//! The traits and interfaces of an attribute, and the methods that they ask it to declare.

use super::builder::arguments;
use crate::dialect::tablegen::Def;
use itertools::Itertools;

pub const TYPED: &str = "::mlir::TypedAttr::Trait";
pub const ALIASED: &str = "::mlir::OpAsmAttrInterface::Trait";

/// Each interface follows those that it extends.
pub struct Traits<'a>(Vec<Def<'a>>);

/// A method of an interface that is listed through `DeclareAttrInterfaceMethods`.
pub struct Method {
    pub name: String,
    pub has_arguments: bool,
    /// Its line in the class.
    pub declaration: String,
    /// Whether the user is to define it. If not, the interface's default does.
    pub is_users: bool,
}

impl<'a> Traits<'a> {
    pub fn read(owner: Def<'a>) -> Result<Self, String> {
        fn flatten(def: Def) -> Vec<Def> {
            let inner = def.defs(if def.is("TraitList") { "traits" } else { "baseInterfaces" });
            inner.into_iter().flat_map(flatten).chain((!def.is("TraitList")).then_some(def)).collect()
        }
        let defs =
            owner.defs("traits").into_iter().flat_map(flatten).unique_by(|def| def.name()).collect_vec();
        if defs.iter().any(|def| def.text("trait").is_none()) {
            return Err("an attribute takes native traits and interfaces, not predicates; \
                        set `genVerifyDecl`, and check it in `verify`"
                .to_owned());
        }
        Ok(Self(defs))
    }

    pub fn classes(&self) -> impl Iterator<Item = String> {
        self.0.iter().copied().map(class_of)
    }

    /// The code that each has in `field`.
    pub fn code(&self, field: &str) -> impl Iterator<Item = String> {
        self.0.iter().filter_map(move |def| def.text(field))
    }

    /// The classes of the interfaces that have a method of this name.
    pub fn with_method(&self, name: &str) -> impl Iterator<Item = String> {
        let is_named = move |method: &Def| method.text("name").as_deref() == Some(name);
        self.0.iter().copied().filter(move |def| def.defs("methods").iter().any(is_named)).map(class_of)
    }

    /// The methods to declare in `class`. One that has a body belongs to its interface alone.
    pub fn methods(&self, class: &str) -> Result<Vec<Method>, String> {
        let mut methods = Vec::new();
        for &interface in self.0.iter().filter(|def| def.is("DeclareInterfaceMethods")) {
            for method in interface.defs("methods").into_iter().filter(|it| it.text("body").is_none()) {
                methods.push(Method::read(class, interface, method)?);
            }
        }
        // Two interfaces may have one method, under other names for its arguments.
        Ok(methods.into_iter().unique_by(|(signature, _)| signature.clone()).map(|pair| pair.1).collect())
    }
}

impl Method {
    /// With a text that is equal for methods that C++ takes for the same.
    fn read(class: &str, interface: Def, method: Def) -> Result<(String, Self), String> {
        let field = |field| method.text(field).ok_or(format!("an interface's method has no `{field}`"));
        let (name, returns, arguments) =
            (field("name")?, field("returnType")?, arguments(method, "arguments")?);
        let is_users = method.text("defaultBody").is_none()
            || interface.texts("alwaysOverriddenMethods").contains(&name);
        let list = arguments.iter().map(|argument| argument.declaration()).join(", ");
        let declaration = match method.is("StaticInterfaceMethod") {
            // An overload in the class would hide the default.
            _ if !is_users => format!("using {}<{class}>::{name};", class_of(interface)),
            true => format!("static {returns} {name}({list});"),
            false => format!("{returns} {name}({list}) const;"),
        };
        let types = arguments.iter().map(|argument| &argument.cpp_type).join(", ");
        let signature = if is_users { format!("{name}({types})") } else { declaration.clone() };
        Ok((signature, Self { name, has_arguments: !arguments.is_empty(), declaration, is_users }))
    }
}

fn class_of(def: Def) -> String {
    [def.text("cppNamespace"), def.text("trait")].into_iter().flatten().join("::")
}
