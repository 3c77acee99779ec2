//! The functions of a program as C sees them.

use super::symbols;
use crate::{
    diagnostic::{Diagnostic, Result},
    runtime::{Fault, Kind, Layout, Parameter, Program, Signature, ValueType, engine, host::Cpu},
    scalar::{ElementType, FloatType},
};
use askama::Template;
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// The keywords of C and C++, and other names that the header or the wrappers would clash with.
const RESERVED: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char class \
    compl concept const consteval constexpr constinit continue decltype default delete do double else enum \
    explicit export extern false float for friend goto if inline int linux long main mutable namespace new \
    noexcept not not_eq nullptr operator or or_eq private protected public register requires restrict return \
    short signed sizeof static static_assert std struct switch template this throw true try typedef typeid \
    typename typeof union unix unsigned using virtual void volatile while xor xor_eq";

pub struct Prototype {
    name: String,
    /// Its type in MLIR.
    summary: String,
    arguments: Vec<COperand>,
    results: Vec<COperand>,
}

/// The fields but `name` and `parameters` are those of the runtime's operand, as C expressions.
struct COperand {
    name: String,
    /// What it adds to the prototype.
    parameters: Vec<String>,
    data: String,
    shape: Vec<String>,
    strides: Option<Vec<String>>,
    element_bytes: usize,
    /// Whether it is a result that the library allocates.
    is_allocated: bool,
}

/// A function keeps its name if C allows that. If not, and there is no `prefix`, it gets `stem` as one.
pub fn functions(program: &Program<'_>, stem: &str, prefix: Option<&str>) -> Result<Vec<Prototype>> {
    if program.exports.is_empty() {
        return Err(Diagnostic::error("the module has no public function to compile").into());
    }
    let mut taken = FxHashMap::default();
    let convert = |(signature, _): &(Signature, String)| {
        let fault = |message| Diagnostic::error(message).placed(signature.place.clone());
        let mut name = identifier(&format!("{}{}", prefix.unwrap_or_default(), signature.name));
        if !is_free(&name) && prefix.is_none() {
            name = identifier(&format!("{stem}_{name}"));
        }
        let clash = |why| fault(format!("'@{}' would be named '{name}' in C, {why}", signature.name));
        if !is_free(&name) {
            return Err(clash("which is reserved or no identifier".into()).hint("choose a --prefix").into());
        }
        if let Some(other) = taken.insert(name.clone(), signature.name.clone()) {
            return Err(clash(format!("as would '@{other}'")).into());
        }
        let unsupported = |element| fault(format!("'@{}' uses {element}, which C99 lacks", signature.name));
        Ok(Prototype::new(name, signature).map_err(unsupported)?)
    };
    program.exports.iter().map(convert).collect()
}

fn identifier(text: &str) -> String {
    text.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' }).collect()
}

fn is_free(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && !RESERVED.split(' ').contains(&name)
        && !name.to_lowercase().starts_with("rlinalg_")
        && !engine::is_defined_by_the_system(name)
}

impl Prototype {
    fn new(name: String, signature: &Signature) -> Result<Self, ElementType> {
        let Signature { parameters, results, .. } = signature;
        let inputs = parameters.iter().map(|parameter| &parameter.ty).join(", ");
        Ok(Self {
            name,
            summary: format!("({inputs}) -> ({})", results.iter().join(", ")),
            arguments: parameters.iter().enumerate().map(COperand::argument).try_collect()?,
            results: results.iter().enumerate().map(COperand::result).try_collect()?,
        })
    }

    /// The symbol of the compiled code. It has the function's name in it, so that objects link together.
    pub fn entry(&self) -> String {
        format!("rlinalg_entry_of_{}", self.name)
    }

    fn prototype(&self) -> String {
        let operands = self.arguments.iter().chain(&self.results);
        let lines = operands.map(|operand| operand.parameters.join(", ")).join(",\n    ");
        let parameters = if lines.is_empty() { "void".into() } else { format!("\n    {lines}") };
        format!("int {}({parameters})", self.name)
    }
}

impl COperand {
    fn argument((index, parameter): (usize, &Parameter)) -> Result<Self, ElementType> {
        let (Parameter { ty, written }, name) = (parameter, format!("arg{index}"));
        let number = number_type(ty)?;
        let (declaration, data) = if ty.kind == Kind::Scalar && !matches!(ty.element, ElementType::Complex(_))
        {
            (format!("{number} {name}"), format!("&{name}"))
        } else {
            (format!("{}{number} *{name}", if *written { "" } else { "const " }), name.clone())
        };
        let mut parameters = vec![declaration];
        let mut list = |noun: &str, values: &[Option<i64>]| -> Vec<_> {
            let mut open = |axis| {
                parameters.push(format!("int64_t {name}_{noun}{axis}"));
                format!("{name}_{noun}{axis}")
            };
            values
                .iter()
                .enumerate()
                .map(|(axis, it)| it.map_or_else(|| open(axis), |n| n.to_string()))
                .collect()
        };
        let shape = list("size", &ty.shape);
        let strides = match &ty.layout {
            Layout::Contiguous => None,
            Layout::Strided { strides, .. } => Some(list("stride", strides)),
        };
        Ok(Self {
            name,
            parameters,
            data,
            shape,
            strides,
            element_bytes: ty.element.bytes(),
            is_allocated: false,
        })
    }

    fn result((index, ty): (usize, &ValueType)) -> Result<Self, ElementType> {
        let (name, number) = (format!("result{index}"), number_type(ty)?);
        let is_allocated = ty.shape.contains(&None);
        let parameters = if is_allocated {
            vec![format!("{number} **{name}"), format!("int64_t {name}_shape[{}]", ty.shape.len())]
        } else {
            vec![format!("{number} *{name}")]
        };
        let shape = ty.shape.iter().map(|size| size.unwrap_or(-1).to_string()).collect();
        let element_bytes = ty.element.bytes();
        Ok(Self { name, parameters, data: "0".into(), shape, strides: None, element_bytes, is_allocated })
    }
}

/// A complex element is two of these numbers, and a 16-bit float is passed as its bits.
fn number_type(ty: &ValueType) -> Result<String, ElementType> {
    let (element, sign) = (ty.element, if ty.dtype().unsigned { "u" } else { "" });
    Ok(match element {
        ElementType::Int(1) => "bool".into(),
        ElementType::Int(65..) => return Err(element),
        ElementType::Int(_) | ElementType::Index => format!("{sign}int{}_t", 8 * element.bytes()),
        ElementType::Float(float) | ElementType::Complex(float) => match float {
            FloatType::F16 | FloatType::BF16 => "uint16_t".into(),
            FloatType::F32 => "float".into(),
            FloatType::F64 => "double".into(),
        },
    })
}

/// Every byte that could mean something to C is escaped.
fn string_literal(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).join(""))
}

pub fn header(functions: &[Prototype], cpu: &Cpu) -> String {
    #[derive(Template)]
    #[template(path = "c/header.h", escape = "none")]
    struct Header<'a> {
        functions: &'a [Prototype],
        cpu: String,
        guard: String,
    }
    // No two libraries in one program can have a function of one name.
    let guard = format!("RLINALG_HEADER_OF_{}", functions[0].name);
    Header { functions, cpu: cpu.baseline(), guard }.to_string()
}

pub fn wrappers(functions: &[Prototype], faults: &[Fault], cpu: &Cpu) -> String {
    #[derive(Template)]
    #[template(path = "c/wrappers.c", escape = "none")]
    struct Wrappers<'a> {
        functions: &'a [Prototype],
        faults: Vec<(String, String)>,
        cpu_level: u32,
        call: String,
    }
    let literals = |fault: &Fault| fault.texts().map(|text| string_literal(&text)).into();
    let (faults, call) = (faults.iter().map(literals).collect(), symbols::versioned(symbols::CALL));
    Wrappers { functions, faults, cpu_level: cpu.level, call }.to_string()
}
