//! What a running Python process is asked about its names, and what it answers.

/// A name that an op uses but does not define.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LiveName {
    /// A variable, with any attributes after it: `config.dt`.
    pub path: String,
    /// Whether the variable is the module's, and not that of a function around the op.
    pub is_global: bool,
}

/// What a name holds in the process, as far as an op can use it.
#[derive(Clone, Debug, PartialEq)]
pub enum LiveValue {
    /// Python's `None`.
    None,
    /// `True` or `False`.
    Bool(bool),
    /// An integer. Any that is past 64 bits is an error where it is used.
    Int(i128),
    /// A float.
    Float(f64),
    /// A complex number, by its real and imaginary parts.
    Complex(f64, f64),
    /// A string.
    Text(String),
    /// A list.
    List(Vec<LiveValue>),
    /// A tuple or a range.
    Tuple(Vec<LiveValue>),
    /// The rows or elements of a NumPy array.
    Array(Vec<LiveValue>),
    /// The keys and values of a dictionary.
    Dictionary(Vec<(LiveValue, LiveValue)>),
    /// A list with more items than an op has evaluation steps.
    TooLarge,
    /// A function, by the name of its module and its own. Also a word of OpDSL, such as `F32` or `UnaryFn.exp`.
    Function(String, String),
    /// Any other object, by the name of its type.
    Other(String),
}

/// Gives the present value of a name, if it has one.
pub type Live<'a> = &'a dyn Fn(&LiveName) -> Option<LiveValue>;
