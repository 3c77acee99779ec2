//! One parameter of an attribute, and the C++ that handles it.

use super::predicate;
use crate::dialect::{
    tablegen::{Argument, Def},
    text::{self, fill},
};

/// What MLIR's string and array parameters use. It leaves the strings in an array dangling, so ours
/// takes its place.
const SHALLOW_COPY: &str = "$_dst = $_allocator.copyInto($_self);";
/// What generated code calls the things that a parameter's code may mention.
pub const SURROUNDINGS: [(&str, &str); 6] = [
    ("_ctxt", "odsContext"),
    ("_builder", "odsBuilder"),
    ("_parser", "odsParser"),
    ("_printer", "odsPrinter"),
    ("_type", "odsType"),
    ("_allocator", "odsAllocator"),
];

#[derive(Default)]
pub struct Parameter {
    pub name: String,
    pub cpp_type: String,
    pub accessor_type: String,
    /// The type that holds it while an attribute is parsed.
    pub parsed_type: String,
    /// Its value inside a method of the attribute, straight from the storage if we know that.
    pub stored: String,
    /// Its value as the user's code expects it: from its accessor, if it has one.
    pub accessed: String,
    pub is_self_type: bool,
    /// Whether it is an `AttrDef`, a `TypeDef` or a constraint on types, which give the attribute a `getChecked`.
    pub is_constrained: bool,
    /// What its C++ type does not ensure: an expression that must hold, and the words for that.
    pub condition: Option<(String, String)>,
    pub default: Option<String>,
    pub parser: Option<String>,
    printer: Option<String>,
    allocator: Option<String>,
    comparator: Option<String>,
    convert_from_parsed: Option<String>,
}

impl Parameter {
    pub fn read(owner: Def, name: Option<&str>, argument: Argument) -> Result<Self, String> {
        let name = name.ok_or("every parameter needs a name, as in `\"int\":$size`")?;
        let is_ours = name.starts_with("ods") || ["context", "emitError"].contains(&name);
        if let Some(fault) =
            text::identifier_fault(name).or(is_ours.then_some("generated code uses that name"))
        {
            return Err(format!("`{name}` cannot name a parameter: {fault}"));
        }
        let mut parameter = match argument {
            Argument::Text(cpp_type) => Self::plain(name, cpp_type),
            Argument::Def(def) if let Some(cpp_type) = def.text("cppType") => {
                let plain = Self::plain(name, cpp_type);
                if def.is("AttrOrTypeParameter") { plain.refined_by(def) } else { plain.constrained_by(def) }
            }
            _ => {
                return Err(format!(
                    "make parameter `{name}` a C++ type, an `AttrParameter`, an `AttrDef` or a constraint on types"
                ));
            }
        };
        let (member, call) = (format!("getImpl()->{name}"), format!("{}()", parameter.getter()));
        parameter.accessed = if owner.flag("genAccessors") { call } else { member.clone() };
        parameter.stored = if owner.flag("genStorageClass") { member } else { parameter.accessed.clone() };
        Ok(parameter)
    }

    fn plain(name: &str, cpp_type: String) -> Self {
        let unqualified = cpp_type
            .trim()
            .trim_start_matches("::")
            .trim_start_matches("llvm::")
            .trim_start_matches("mlir::");
        let items = unqualified.strip_prefix("ArrayRef<");
        let parsed_type = items.map_or(cpp_type.clone(), |items| format!("::llvm::SmallVector<{items}"));
        Self {
            name: name.to_owned(),
            accessor_type: cpp_type.clone(),
            cpp_type,
            parsed_type,
            ..Self::default()
        }
    }

    fn refined_by(self, def: Def) -> Self {
        let code = |field| def.text(field).map(|code| fill(code.trim(), &SURROUNDINGS));
        Self {
            accessor_type: def.text("cppAccessorType").unwrap_or(self.accessor_type),
            parsed_type: def
                .text("cppStorageType")
                .filter(|ty| *ty != self.cpp_type)
                .unwrap_or(self.parsed_type),
            is_self_type: def.is("AttributeSelfTypeParameter"),
            default: code("defaultValue"),
            parser: code("parser"),
            printer: code("printer"),
            allocator: code("allocator").filter(|code| *code != fill(SHALLOW_COPY, &SURROUNDINGS)),
            comparator: code("comparator"),
            convert_from_parsed: code("convertFromStorage"),
            ..self
        }
    }

    fn constrained_by(self, def: Def) -> Self {
        let predicate = def.def("predicate").filter(|_| def.is("TypeConstraint") && !def.is("TypeDef"));
        let condition = predicate.map(|predicate| {
            let words =
                format!("failed to verify '{}': {}", self.name, def.text("summary").unwrap_or_default());
            (fill(&predicate::expression(predicate), &[("_self", &self.name)]), words)
        });
        Self { is_constrained: def.is("Constraint"), condition, ..self }
    }

    pub fn getter(&self) -> String {
        format!("get{}", text::camel_case(&self.name))
    }

    /// The `FailureOr` that the parser fills in.
    pub fn parsed(&self) -> String {
        format!("odsParsed_{}", self.name)
    }

    /// The statement that gives the parsed value its default, if there is one.
    pub fn reset(&self) -> Option<String> {
        Some(format!("{} = {};", self.parsed(), self.default_value()?))
    }

    fn default_value(&self) -> Option<String> {
        Some(format!("::rlinalg::attr::Named<{}>({})", self.parsed_type, self.default.as_ref()?))
    }

    /// `None` if it has no default.
    pub fn differs_from_default(&self) -> Option<String> {
        Some(format!("!{}", self.equals(&self.stored, &self.default_value()?)))
    }

    pub fn parsed_value(&self) -> String {
        fill(
            self.convert_from_parsed.as_deref().unwrap_or("$_self"),
            &[("_self", &format!("(*{})", self.parsed()))],
        )
    }

    fn equals(&self, lhs: &str, rhs: &str) -> String {
        match &self.comparator {
            Some(code) => format!("({})", fill(code, &[("_lhs", lhs), ("_rhs", rhs)])),
            None => format!("::rlinalg::attr::same<{}>({lhs}, {rhs})", self.cpp_type),
        }
    }

    pub fn equals_key(&self, index: usize) -> String {
        self.equals(&self.name, &format!("std::get<{index}>(odsKey)"))
    }

    /// A statement that makes this part of the key outlive the caller's copy.
    pub fn allocate_key(&self, index: usize) -> String {
        let part = format!("std::get<{index}>(odsKey)");
        match &self.allocator {
            Some(code) => format!("{{ {} }}", fill(code, &[("_dst", &part), ("_self", &part)])),
            None => format!("{part} = ::rlinalg::attr::own(odsAllocator, std::move({part}));"),
        }
    }

    /// A `qualified` attribute or type is printed with its dialect and mnemonic.
    pub fn print(&self, qualified: bool) -> String {
        match &self.printer {
            _ if qualified => format!("odsPrinter << {};", self.accessed),
            Some(code) => format!("{};", fill(code, &[("_self", &self.accessed)]).trim_end_matches(';')),
            None => format!("::rlinalg::attr::write(odsPrinter, {});", self.stored),
        }
    }
}
