//! One parameter of an attribute, and the C++ that handles it.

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
    pub is_self_type: bool,
    pub default: Option<String>,
    pub parser: Option<String>,
    printer: Option<String>,
    allocator: Option<String>,
    comparator: Option<String>,
    convert_from_parsed: Option<String>,
}

impl Parameter {
    pub fn read(name: Option<&str>, argument: Argument) -> Result<Self, String> {
        let name = name.ok_or("every parameter needs a name, as in `\"int\":$size`")?;
        let is_ours = name.starts_with("ods") || ["context", "emitError"].contains(&name);
        if let Some(fault) =
            text::identifier_fault(name).or(is_ours.then_some("generated code uses that name"))
        {
            return Err(format!("`{name}` cannot name a parameter: {fault}"));
        }
        let def = match argument {
            Argument::Text(cpp_type) => return Ok(Self::plain(name, cpp_type)),
            Argument::Def(def)
                if ["AttrOrTypeParameter", "AttrOrTypeDef"].iter().any(|class| def.is(class)) =>
            {
                def
            }
            _ => {
                return Err(format!(
                    "gen-attrs does not generate constraints: make parameter `{name}` a C++ type, an \
                     `AttrParameter`, an `AttrDef` or a `TypeDef`"
                ));
            }
        };
        let cpp_type = def.text("cppType").ok_or(format!("parameter `{name}` has no C++ type"))?;
        let plain = Self::plain(name, cpp_type);
        Ok(if def.is("AttrOrTypeDef") { plain } else { plain.refined_by(def) })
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

    pub fn getter(&self) -> String {
        format!("get{}", text::camel_case(&self.name))
    }

    /// Its value, inside a method of the attribute.
    pub fn stored(&self) -> String {
        format!("getImpl()->{}", self.name)
    }

    /// The `FailureOr` that the parser fills in.
    pub fn parsed(&self) -> String {
        format!("odsParsed_{}", self.name)
    }

    pub fn parsed_value(&self) -> String {
        fill(
            self.convert_from_parsed.as_deref().unwrap_or("$_self"),
            &[("_self", &format!("(*{})", self.parsed()))],
        )
    }

    pub fn equals(&self, lhs: &str, rhs: &str) -> String {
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
            _ if qualified => format!("odsPrinter << {};", self.stored()),
            Some(code) => format!("{};", fill(code, &[("_self", &self.stored())]).trim_end_matches(';')),
            None => format!("::rlinalg::attr::write(odsPrinter, {});", self.stored()),
        }
    }
}
