//! A whole program as plain data. Its ops are MLIR's, with their operands in MLIR's order.

use rlinalg::target::Target;

#[derive(Clone)]
pub struct Case {
    pub program: Program,
    pub settings: Settings,
}

/// How a program is compiled and called.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub threads: usize,
    pub strict_fp: bool,
    /// `None` is the host.
    pub target: Option<Target>,
    pub arguments: Arguments,
    pub memory: Memory,
    pub also_plain_loops: bool,
}

/// What the compiler knows of the arguments beyond their types.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arguments {
    General,
    Specialized,
    SpecializedColumnMajor,
}

/// Where compiled code gets its blocks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Memory {
    GuardedAtEnd,
    GuardedAtStart,
    Runtime,
}

/// A value: a position in [`Program::types`].
pub type Id = usize;

#[derive(Clone)]
pub struct Program {
    pub types: Vec<Type>,
    /// The first is `@main`.
    pub functions: Vec<Function>,
    /// The arguments of `@main`.
    pub inputs: Vec<Array>,
}

#[derive(Clone, Default)]
pub struct Function {
    pub body: Block,
    pub no_inline: bool,
}

#[derive(Clone, Default)]
pub struct Block {
    pub arguments: Vec<Id>,
    pub ops: Vec<Op>,
    /// The operands of its terminator.
    pub yields: Vec<Id>,
}

#[derive(Clone)]
pub struct Op {
    pub kind: Kind,
    pub operands: Vec<Id>,
    pub results: Vec<Id>,
    pub regions: Vec<Block>,
}

/// Numbers, of which each `None` stands for the op's next operand.
pub type Mixed = Vec<Option<i64>>;

#[derive(Clone)]
pub enum Kind {
    Constant(Array),
    Binary(Binary),
    Compare(Predicate),
    Select,
    /// The cast that the two element types call for.
    Convert {
        is_unsigned: bool,
    },
    Dim,
    /// `tensor.extract` or `memref.load`.
    Extract,
    /// `tensor.insert` or `memref.store`.
    Insert,
    /// `tensor.empty` or `memref.alloc`.
    Empty,
    Splat,
    FromElements,
    Generate,
    Cast,
    /// `bufferization.alloc_tensor` with a `copy`.
    Clone,
    ExtractSlice(Slice),
    InsertSlice(Slice),
    Concat {
        axis: usize,
    },
    /// The low amounts, then the high ones.
    Pad(Mixed),
    /// Merges `axis` with the next.
    Collapse {
        axis: usize,
    },
    /// Splits `axis` in two. The operands after the first are the result's dynamic sizes.
    Expand {
        axis: usize,
    },
    Reshape,
    Gather {
        axis: usize,
    },
    Scatter {
        axis: usize,
    },
    /// For each operand, the loop that subscripts each axis. A loop that the outputs lack is a reduction.
    Generic {
        maps: Vec<Vec<usize>>,
    },
    LoopIndex(usize),
    Fill,
    Matmul,
    /// `linalg.copy` if the permutation moves nothing.
    Transpose(Vec<usize>),
    TransferRead {
        in_bounds: bool,
    },
    TransferWrite {
        in_bounds: bool,
    },
    /// The operands are the bounds, the step and the carried values.
    For,
    /// As `For`. Its block yields a tile of each shared output, and then the operands of the one slice that they go to.
    Forall(Slice),
    /// The first region yields the condition before the values that it forwards.
    While(Spelling),
    If(Spelling),
    /// Region `i` is case `i`, and the last is the default.
    Switch(Spelling),
    ExecuteRegion,
    /// A position in [`Program::functions`].
    Call(usize),
    /// With its attributes.
    ToTensor(&'static str),
    /// Always `read_only`.
    ToBuffer,
    /// `materialize_in_destination`, or `memref.copy` if the source is a memref.
    Materialize,
    Dealloc,
}

/// How control flow is written. Where a region can have only one block, it is always `scf`.
#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    Scf,
    Branches,
    /// As `Branches`, but a loop's body and exit use the values of its head, and take no arguments.
    BareBranches,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Min,
    Max,
    Xor,
    And,
    UnsignedDiv,
    UnsignedRem,
}

#[derive(Clone, Copy)]
pub enum Predicate {
    Less,
    Equal,
    AtLeast,
}

#[derive(Clone)]
pub struct Slice {
    /// The offsets, then the sizes, then the strides.
    pub entries: Mixed,
    /// The axes of size 1 that the slice's type leaves out.
    pub dropped: Vec<usize>,
}

#[derive(Clone, PartialEq)]
pub struct Type {
    pub container: Container,
    pub element: Element,
    pub sizes: Vec<Option<usize>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Container {
    Scalar,
    Tensor,
    Vector,
    Memref,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Element {
    I1,
    I8,
    I32,
    I64,
    Index,
    F32,
    F64,
}

impl Element {
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::I1 | Self::I8 => 1,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::Index | Self::F64 => 8,
        }
    }
}

/// Row-major elements. Floats are whole numbers too, and `None` is undefined.
#[derive(Clone, PartialEq)]
pub struct Array {
    pub shape: Vec<usize>,
    pub elements: Vec<Option<i64>>,
}

impl Array {
    pub fn scalar(number: i64) -> Self {
        Self { shape: Vec::new(), elements: vec![Some(number)] }
    }
}

impl Block {
    /// Its ops and those inside them, each before the ops that it holds.
    pub fn walk(&self) -> Vec<&Op> {
        let with_inner = |op| std::iter::once(op).chain(Op::inner(op));
        self.ops.iter().flat_map(with_inner).collect()
    }
}

impl Op {
    fn inner(&self) -> impl Iterator<Item = &Op> {
        self.regions.iter().flat_map(Block::walk)
    }
}
