//! What an OpDSL expression evaluates to.

use super::{
    math::MathFunction,
    scopes::Environment,
    span,
    words::{Builtin, ListMethod, PythonBuiltin, Table},
};
use crate::{
    affine::Expr,
    diagnostic::Span,
    spec::{Border, Callee, Function, Interface, Literal, NodeId, OperandKind, Type},
};
use ruff_python_ast as ast;
use std::rc::Rc;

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

/// A position in the evaluator's lists. All the names of a list share it, so each sees a change.
#[derive(Clone, Copy)]
pub struct ListId(pub usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ListKind {
    List,
    /// Also a range, and the items of a generator.
    Tuple,
    /// A NumPy array, which takes several subscripts, and whose operators are not a list's.
    Array,
}

pub struct List<'a> {
    pub kind: ListKind,
    pub items: Vec<Located<'a>>,
    /// Whether it was made outside the op, where other ops would see a change.
    pub is_frozen: bool,
}

/// One of a dictionary.
pub struct Entry<'a> {
    pub key: Located<'a>,
    /// `None` if the process holds something there that an op cannot use.
    pub value: Option<Value<'a>>,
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

/// What a value would be if it were computed in `i1`, the best case first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum AsTruth {
    Zero,
    /// The 0 or 1 that it is as a number.
    Same,
    /// True wherever the number is not 0.
    Differs,
    Invalid,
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
