//! What an OpDSL expression evaluates to, and the names that OpDSL predefines.

use super::{
    dictionaries::Entry, lists::ListId, math::MathFunction, scopes::Environment, span, truths::AsTruth,
};
use crate::{
    affine::Expr,
    diagnostic::Span,
    scalar::ElementType,
    spec::{Border, Callee, Function, FunctionKind, Interface, Literal, NodeId, OperandKind, Type},
};
use ruff_python_ast as ast;
use std::rc::Rc;
use strum::VariantNames;

#[derive(Clone)]
pub enum Value<'a> {
    None,
    Bool(bool),
    Number(Literal),
    Text(Rc<str>),
    /// A list or a tuple.
    List(ListId),
    Dictionary(Rc<[Entry<'a>]>),
    /// `append` or `extend` of this list.
    Method(ListId, ListMethod),
    /// Something imported, by its own name.
    Import(&'a str),
    Helper(Rc<Helper<'a>>),
    Table(Table),
    Builtin(Builtin),
    Python(PythonBuiltin),
    Math(MathFunction),
    Type(Type),
    Interface(Interface),
    Canonicalizer,
    /// The value of `TensorDef(..)` and its kin.
    Declaration(Rc<Declaration>),
    Index(Rc<Expr>),
    Tensor(usize),
    Scalar(NodeId),
    Untyped(Rc<Untyped<'a>>),
    Function(Callee),
    /// `ReduceFn.f`, and then `ReduceFn.f[dims]`.
    Reducer(Callee, Option<Rc<[(usize, Span)]>>),
    /// `ReduceFn.f[dims](value)`, which folds into the output if it is assigned as it is.
    Reduction(Callee, Rc<[(usize, Span)]>, Rc<Located<'a>>),
}

#[derive(Clone)]
pub struct Located<'a> {
    pub value: Value<'a>,
    pub span: Span,
}

pub struct Helper<'a> {
    pub parameters: Option<&'a ast::Parameters>,
    /// The values of the defaults, for each parameter that is not `*args`.
    pub defaults: Vec<Option<Located<'a>>>,
    pub body: HelperBody<'a>,
    pub environment: Environment,
}

#[derive(Clone, Copy)]
pub enum HelperBody<'a> {
    Block(&'a [ast::Stmt]),
    Lambda(&'a ast::Expr),
}

pub enum Declaration {
    Operand {
        kind: OperandKind,
        element: Type,
        shape: Vec<Expr>,
        index_dims: Option<Vec<usize>>,
        border: Option<Border>,
    },
    IndexAttribute {
        symbols: Vec<usize>,
        default: Option<Vec<i64>>,
    },
    FunctionAttribute(Function),
}

/// A call on bare literals, dimensions, symbols and truths, such as `0.5 * S.N` or `2 * (a < b)`, which takes
/// its type from where it is used.
pub struct Untyped<'a> {
    pub callee: Callee,
    pub arguments: Vec<Located<'a>>,
    /// Whether it needs a float, where nothing gives it a type.
    pub is_fractional: bool,
    /// Whether it holds a dimension or a symbol.
    pub has_index: bool,
    pub has_truth: bool,
    pub as_truth: AsTruth,
}

/// A name whose attributes are the language's words.
#[derive(
    Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, strum::EnumIter, strum::VariantNames,
)]
pub enum Table {
    D,
    S,
    #[strum(to_string = "TV")]
    Tv,
    UnaryFn,
    BinaryFn,
    TernaryFn,
    TypeFn,
    ReduceFn,
    PrimFn,
    ArithFn,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
pub enum Builtin {
    #[strum(to_string = "linalg_structured_op")]
    Decorator,
    TensorDef,
    ScalarDef,
    IndexAttrDef,
    AttributeDef,
    UnaryFnAttrDef,
    BinaryFnAttrDef,
    TernaryFnAttrDef,
    TypeFnAttrDef,
    DimDef,
    SymbolDef,
    TypeVar,
    #[strum(to_string = "domain")]
    Domain,
    #[strum(to_string = "implements")]
    Implements,
    #[strum(to_string = "defines")]
    Defines,
    #[strum(to_string = "const")]
    Const,
    #[strum(to_string = "index")]
    Index,
    #[strum(to_string = "float")]
    Float,
}

/// A function of Python's own.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum PythonBuiltin {
    Abs,
    Max,
    Min,
    Sum,
    Complex,
    Bool,
    Int,
    Len,
    List,
    Tuple,
    Range,
    Reversed,
    Enumerate,
    Zip,
    #[strum(to_string = "itertools.product")]
    Product,
}

#[derive(Clone, Copy, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum ListMethod {
    Append,
    Extend,
}

impl Table {
    /// Whether `function` is one of its members.
    pub fn holds(self, function: Function) -> bool {
        match (self, function.kind()) {
            (Self::ReduceFn, kind) => function.is_reduction() || kind == FunctionKind::Search,
            (Self::UnaryFn | Self::PrimFn | Self::ArithFn, FunctionKind::Unary)
            | (Self::BinaryFn | Self::PrimFn | Self::ArithFn, FunctionKind::Binary)
            | (Self::TernaryFn, FunctionKind::Ternary)
            | (Self::TypeFn, FunctionKind::Type) => true,
            _ => false,
        }
    }
}

pub fn predefined<'a>(name: &str) -> Option<Value<'a>> {
    let fixed = |element| Value::Type(Type::Fixed(element));
    Some(match name {
        "T" | "U" | "V" | "I32" | "I64" | "F32" | "F64" => Value::Type(Type::named(name)),
        "I8" => fixed(ElementType::I8),
        "I16" => fixed(ElementType::I16),
        "F16" => fixed(ElementType::F16),
        "BF16" => fixed(ElementType::BF16),
        "ContractionOpInterface" => Value::Interface(Interface::Contraction),
        "ConvolutionOpInterface" => Value::Interface(Interface::Convolution),
        "FillOpInterface" => Value::Interface(Interface::Fill),
        "Canonicalizer" => Value::Canonicalizer,
        "cast" | "cast_signed" | "cast_unsigned" => Value::Function(Callee::Fixed(Function::named(name)?)),
        _ => name.parse().map(Value::Table).or_else(|_| name.parse().map(Value::Builtin)).ok()?,
    })
}

/// The predefined names that are long enough to misspell.
pub fn predefined_names<'a>() -> impl Iterator<Item = &'a str> {
    let others = &["ContractionOpInterface", "ConvolutionOpInterface", "FillOpInterface", "Canonicalizer"];
    [Table::VARIANTS, Builtin::VARIANTS, others].into_iter().flatten().copied()
}

/// The member `name` of an imported module. Every root that OpDSL is imported from means the same.
pub fn imported<'a>(module: &str, name: &'a str) -> Value<'a> {
    use std::f64::consts;
    let constant = match (module, name) {
        ("math" | "numpy", "pi") => consts::PI,
        ("math", "tau") => consts::TAU,
        ("math" | "numpy", "e") => consts::E,
        ("math" | "numpy", "inf") => f64::INFINITY,
        ("math" | "numpy", "nan") => f64::NAN,
        _ => {
            return python_function(module, name).or_else(|| predefined(name)).unwrap_or(Value::Import(name));
        }
    };
    Value::Number(Literal::Float(constant))
}

/// The function `name` of NumPy or of one of Python's own modules, if an op can call it.
pub fn python_function<'a>(module: &str, name: &str) -> Option<Value<'a>> {
    match module {
        "builtins" => name.parse().ok().map(Value::Python),
        "itertools" if name == "product" => Some(Value::Python(PythonBuiltin::Product)),
        _ => MathFunction::named(module, name).map(Value::Math),
    }
}

impl<'a> Value<'a> {
    pub fn at(self, node: &impl ruff_text_size::Ranged) -> Located<'a> {
        Located { value: self, span: span(node) }
    }

    pub fn index(expr: Expr) -> Self {
        Self::Index(Rc::new(expr))
    }

    pub fn integer(value: i64) -> Self {
        Self::Number(Literal::Int(value))
    }

    /// The number that it is in Python's arithmetic, where a bool is 0 or 1.
    pub fn as_number(&self) -> Option<Literal> {
        match *self {
            Self::Bool(value) => Some(Literal::Int(value.into())),
            Self::Number(number) => Some(number),
            _ => None,
        }
    }

    pub fn as_integer(&self) -> Option<i64> {
        if let Literal::Int(value) = self.as_number()? { Some(value) } else { None }
    }

    /// Whether it takes its type from where it is used.
    pub fn is_bare(&self) -> bool {
        match self {
            Self::Reduction(callee, _, term) => !callee.is_search() && term.value.is_bare(),
            _ => matches!(self, Self::Number(_) | Self::Index(_) | Self::Untyped(_)),
        }
    }

    pub fn is_fractional(&self) -> bool {
        match self {
            Self::Untyped(call) => call.is_fractional,
            Self::Reduction(_, _, term) => self.is_bare() && term.value.is_fractional(),
            _ => matches!(self, Self::Number(Literal::Float(_) | Literal::Complex(..))),
        }
    }

    pub fn has_index(&self) -> bool {
        matches!(self, Self::Index(_)) || matches!(self, Self::Untyped(call) if call.has_index)
    }

    /// Whether it is plain Python data, which is known when the op is read.
    pub fn is_known(&self) -> bool {
        matches!(self, Self::None | Self::Bool(_) | Self::Number(_) | Self::Text(_) | Self::List(_))
    }

    /// What this is, for "expected x, found y".
    pub fn describe(&self) -> String {
        match self {
            Self::None => "None",
            Self::Bool(_) => "a bool",
            Self::Number(Literal::Int(_)) => "an integer",
            Self::Number(Literal::Float(_)) => "a float",
            Self::Number(Literal::Complex(..)) => "a complex number",
            Self::Text(_) => "a string",
            Self::List(_) => "a list",
            Self::Dictionary(_) => "a dictionary",
            Self::Import(name) => {
                return format!("'{name}', which is imported from Python that is not evaluated");
            }
            Self::Python(builtin) => return format!("'{builtin}'"),
            Self::Helper(_) | Self::Method(..) | Self::Math(_) => "a Python function",
            Self::Table(table) => return format!("'{table}'"),
            Self::Builtin(builtin) => return format!("'{builtin}'"),
            Self::Type(_) => "a type",
            Self::Interface(_) => "an interface",
            Self::Canonicalizer => "'Canonicalizer'",
            Self::Declaration(_) => "a parameter's declaration",
            Self::Index(index) => match **index {
                Expr::Dim(_) => "a dimension",
                Expr::Symbol(_) => "a symbol",
                _ => "an index expression",
            },
            Self::Tensor(_) => "a whole tensor",
            Self::Scalar(_) | Self::Untyped(_) => "a value",
            Self::Function(_) | Self::Reducer(..) => "a function",
            Self::Reduction(..) => "a reduction",
        }
        .into()
    }
}
